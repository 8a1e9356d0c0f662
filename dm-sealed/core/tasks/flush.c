// SPDX-License-Identifier: GPL-2.0-or-later
#include "flush.h"

/* How often a patient waiter looks at the clock. */
#define PATIENCE_STEP_MS 100

static bool is_awaited(const struct sealed_volume *volume)
{
	return sealed_flushes_await(volume->shared.flushes,
				    sealed_open_sequence(volume));
}

bool sealed_flush_wants_cut(const struct sealed_volume *volume)
{
	return volume->shared.mode != SEALED_MODE_ATOMIC &&
	       (is_awaited(volume) ||
		sealed_commits_wants_upkeep(volume->commits));
}

enum sealed_reason sealed_flush_reason(const struct sealed_volume *volume)
{
	return is_awaited(volume) ?
		       sealed_flushes_reason(volume->shared.flushes) :
		       SEALED_REASON_UPKEEP;
}

/* With nothing new a flush needs no commit of its own, but the last one (R6). */
static u64 sequence_to_await(const struct sealed_volume *volume)
{
	return sealed_open_sequence(volume) -
	       !sealed_commits_is_dirty(volume->commits);
}

static bool must_wait(const struct sealed_volume *volume)
{
	return sequence_to_await(volume) > sealed_anchored_sequence(volume);
}

static void enlist(struct sealed_volume *volume, struct sealed_request *request,
		   enum sealed_reason reason)
{
	request->sequence = sequence_to_await(volume);
	if (sealed_commits_is_dirty(volume->commits) &&
	    (reason != SEALED_REASON_FLUSH || !is_awaited(volume)))
		sealed_flushes_set_reason(volume->shared.flushes, reason);
	sealed_flushes_add(volume->shared.flushes, request);
	sealed_wake_tasks(&volume->shared);
}

void sealed_volume_flush(struct sealed_volume *volume,
			 struct sealed_request *request)
{
	struct sealed_shared *shared = &volume->shared;
	bool waits = false;
	int error;

	sealed_lock(shared);
	/* After a failed write, success would be a lie (R4). */
	error = shared->stop_error;
	if (!error && shared->mode != SEALED_MODE_ATOMIC &&
	    !shared->ephemeral && must_wait(volume)) {
		error = sealed_wait_error(shared);
		waits = !error;
	}
	if (waits)
		enlist(volume, request, SEALED_REASON_FLUSH);
	sealed_unlock(shared);

	if (!waits)
		request->done(request, error);
}

int sealed_wait_patiently(struct sealed_shared *shared, u64 start_us,
			  u32 patience_ms) __drops_mutex
{
	if (shared->stalls)
		return -EIO;
	if (!patience_ms || shared->state != SEALED_STATE_WAITING) {
		sealed_wait(shared, &shared->progress);
		return 0;
	}
	if (sealed_clock_us() - start_us >= patience_ms * 1000ULL)
		return shared->waiting_error;
	sealed_wait_ms(shared, &shared->progress,
		       min_t(u32, patience_ms, PATIENCE_STEP_MS));
	return 0;
}

static int await_sequence(struct sealed_volume *volume, u64 sequence,
			  enum sealed_reason reason,
			  u32 patience_ms) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	u64 start_us = sealed_clock_us();
	int error = 0;

	while (!error && sealed_anchored_sequence(volume) < sequence) {
		/* An advance that is under way may yet succeed. */
		if (shared->stop_error && !sealed_is_committing(volume))
			return shared->stop_error;
		if (shared->mode == SEALED_MODE_ATOMIC &&
		    sequence >= sealed_open_sequence(volume))
			return -EBUSY;
		if (reason == SEALED_REASON_FORCED && shared->interrupt)
			return shared->interrupt;
		error = sealed_wait_patiently(shared, start_us, patience_ms);
	}
	return error;
}

int sealed_flush_wait(struct sealed_volume *volume, enum sealed_reason reason,
		      u32 patience_ms) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	struct sealed_request waiter = {};
	int error = shared->stop_error;

	if (error || !must_wait(volume))
		return error;
	enlist(volume, &waiter, reason);
	error = await_sequence(volume, waiter.sequence, reason, patience_ms);
	list_del_init(&waiter.link);
	/* A writer may have counted on our commit for space. */
	sealed_wake(shared, &shared->room);
	return error;
}

void sealed_volume_interrupt(struct sealed_volume *volume, int error)
{
	sealed_lock(&volume->shared);
	sealed_set_interrupt(&volume->shared, error);
	if (error)
		sealed_flushes_complete(volume->shared.flushes, 0, U64_MAX,
					error);
	sealed_unlock(&volume->shared);
}
