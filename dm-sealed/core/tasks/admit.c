// SPDX-License-Identifier: GPL-2.0-or-later
#include "admit.h"

#include "apply.h"
#include "clean.h"
#include "flush.h"

/* Strict turns would cost a context switch a write; these bound starvation. */
#define WAITS_BEFORE_PRIORITY 4

struct sealed_admission {
	u64 tickets;
	u64 priority; /* the ticket that nobody may pass, or 0 */
	bool keys_spent;
	const char *refusal; /* the cure, once a write has had ENOSPC */
	u64 refused_sequence;
};

/* What keeps a write waiting. */
enum obstacle {
	NO_OBSTACLE,
	CUT_IS_BEING_MADE,
	BUFFERS_ARE_NEEDED, /* to write again what the disk may have lost */
	ANOTHER_HAS_PRIORITY,
	QUEUE_IS_FULL,
	BUFFERS_ARE_FULL, /* staging's or the journal's, until writeback */
	CLEANER_IS_BEHIND,
	/* The rest are for lack of space, in the order of R14. */
	SPACE_AWAITS_APPLY,
	SPACE_AWAITS_OTHERS, /* a writer, commit, trim or copy that is under way */
	SPACE_IS_THE_CLEANERS,
	SPARE_IS_FULL,
};

struct sealed_admission *sealed_admission_create(struct sealed_shared *shared)
{
	return sealed_alloc_counted(&shared->memory_bytes,
				    sizeof(struct sealed_admission));
}

/* No key id may serve more than its limit, and there is a last one (R1). */
static bool keys_allow(struct sealed_volume *volume, u32 blocks)
{
	struct sealed_admission *admission = volume->admission;
	struct sealed_shared *shared = &volume->shared;

	if (!admission->keys_spent &&
	    !sealed_keys_allow_data(&shared->keys, blocks)) {
		admission->keys_spent = true;
		sealed_log(SEALED_LOG_ERROR, shared->name, SEALED_KEYS_SPENT);
		sealed_notify(shared, SEALED_NOTICE_STATE);
	}
	return !admission->keys_spent;
}

static bool queue_takes(const struct sealed_volume *volume, u32 entries)
{
	return sealed_queue_has_room(volume->queue, entries) &&
	       sealed_apply_lets_in(volume->apply, entries);
}

static enum obstacle find_obstacle(const struct sealed_volume *volume,
				   u32 blocks, u64 ticket)
{
	u32 reserved = sealed_staging_reserved(volume->staging);
	u64 priority = volume->admission->priority;

	if (sealed_commits_state(volume->commits) == SEALED_COMMIT_CUTTING)
		return CUT_IS_BEING_MADE;
	if (volume->shared.rewriting)
		return BUFFERS_ARE_NEEDED;
	if (priority && priority != ticket)
		return ANOTHER_HAS_PRIORITY;
	if (blocks ? !queue_takes(volume, reserved + blocks) :
		     !sealed_queue_has_range_room(volume->queue))
		return QUEUE_IS_FULL;
	if (!sealed_staging_has_room(volume->staging, blocks) ||
	    !sealed_journal_has_room(volume->journal, reserved + (blocks ?: 1)))
		return BUFFERS_ARE_FULL;
	if (blocks && sealed_clean_holds_writers(volume->clean))
		return CLEANER_IS_BEHIND;
	if (sealed_allocator_has(volume->allocators[SEALED_REGION_DATA],
				 blocks))
		return NO_OBSTACLE;

	if (!sealed_queue_is_empty(volume->queue))
		return SPACE_AWAITS_APPLY;
	if (reserved || sealed_trim_holds_blocks(volume->trim) ||
	    sealed_moves_planned(volume->moves) ||
	    sealed_is_committing(volume) || sealed_flush_wants_cut(volume))
		return SPACE_AWAITS_OTHERS;
	if (sealed_moves_held(volume->moves))
		return SPACE_IS_THE_CLEANERS;
	return SPARE_IS_FULL;
}

/* R37 */
static void take_from_cleaner(struct sealed_volume *volume, u32 blocks)
{
	u64 block;

	while (blocks-- && sealed_moves_revoke(volume->moves, &block))
		sealed_strays_add(volume->strays, block);
}

static bool may_force_commit(const struct sealed_volume *volume)
{
	const struct sealed_shared *shared = &volume->shared;

	if (shared->mode == SEALED_MODE_ATOMIC ||
	    !sealed_commits_is_dirty(volume->commits))
		return false;
	switch (sealed_commits_sizing(volume->commits)->policy) {
	case SEALED_POLICY_AUTO:
		/* A holder flushes when it likes, and cannot survive ENOSPC. */
		return shared->has_holder &&
		       shared->has_holder(shared->context);
	case SEALED_POLICY_COMMIT:
		return true;
	default:
		return false;
	}
}

static int refuse(struct sealed_volume *volume)
{
	struct sealed_admission *admission = volume->admission;
	struct sealed_shared *shared = &volume->shared;
	u64 spare = sealed_commits_shape(volume->commits)->spare_blocks;

	sealed_count(shared, SEALED_COUNT_NO_SPACE, 1);
	if (admission->refused_sequence == sealed_open_sequence(volume))
		return -ENOSPC;
	admission->refused_sequence = sealed_open_sequence(volume);
	if (sealed_commits_sizing(volume->commits)->policy ==
	    SEALED_POLICY_FAIL)
		admission->refusal =
			"a write was refused, as more than the spare was overwritten between two flushes; under a filesystem, run sealedctl resize --on-spare-full auto";
	else
		admission->refusal =
			"a write was refused, as more than the spare was overwritten in one transaction; flush more often, or enlarge the disk and run sealedctl resize --spare";
	sealed_log(SEALED_LOG_ERROR, shared->name,
		   "no space: %s (the spare is %llu KiB)", admission->refusal,
		   spare * (SEALED_BLOCK_BYTES / 1024));
	sealed_notify(shared, SEALED_NOTICE_NO_SPACE);
	return -ENOSPC;
}

/* Returns 0 if it is worth looking for room again. */
static int overflow_spare(struct sealed_volume *volume) __drops_mutex
{
	int error;

	if (!may_force_commit(volume))
		return refuse(volume);
	error = sealed_flush_wait(volume, SEALED_REASON_FORCED, 0);
	return error == -EBUSY ? 0 : error;
}

static int check_writable(struct sealed_volume *volume,
			  u32 blocks) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	struct sealed_retry retry = {};
	int error = 0;

	while (blocks && !shared->stop_error) {
		error = sealed_allocator_prepare(
			volume->allocators[SEALED_REGION_DATA], blocks);
		if (!sealed_may_retry(shared, error) ||
		    sealed_wait_error(shared))
			break;
		sealed_retry_rest(shared, &retry);
	}
	sealed_retry_end(shared, &retry);
	if (sealed_may_retry(shared, error))
		return shared->interrupt ?: error;
	if (error || shared->stop_error)
		return sealed_stop_writing(shared, error);
	return keys_allow(volume, blocks) ? 0 : -EROFS;
}

static int await_room(struct sealed_volume *volume, u32 blocks,
		      u64 ticket) __drops_mutex
{
	struct sealed_admission *admission = volume->admission;
	struct sealed_shared *shared = &volume->shared;
	u32 waits = 0;

	for (;;) {
		int error = check_writable(volume, blocks);
		enum obstacle obstacle;

		if (error)
			return error;
		if (blocks)
			sealed_clean_look_ahead(volume->clean);
		obstacle = find_obstacle(volume, blocks, ticket);
		if (obstacle == NO_OBSTACLE)
			return 0;

		/* With others let in, the queue might never be empty. */
		if (obstacle >= SPACE_AWAITS_APPLY && !admission->priority) {
			sealed_count(shared, SEALED_COUNT_SPACE_WAITS, 1);
			admission->priority = ticket;
		}
		if (obstacle >= CLEANER_IS_BEHIND) {
			sealed_moves_set_space_wanted(
				volume->moves, obstacle != CLEANER_IS_BEHIND);
			sealed_wake_tasks(shared);
		}
		if (obstacle == SPACE_IS_THE_CLEANERS) {
			take_from_cleaner(volume, blocks);
			continue;
		}
		if (obstacle == SPARE_IS_FULL) {
			error = overflow_spare(volume);
			if (error)
				return error;
			continue;
		}
		if (obstacle == QUEUE_IS_FULL || obstacle == SPACE_AWAITS_APPLY)
			sealed_queue_want_batch(volume->queue);
		sealed_wake_tasks(shared);

		if (sealed_wait_error(shared))
			return sealed_wait_error(shared);
		if (obstacle == CLEANER_IS_BEHIND && !waits)
			sealed_count(shared, SEALED_COUNT_CLEANER_WAITS, 1);
		if (!waits++)
			sealed_count(shared, SEALED_COUNT_WRITE_WAITS, 1);
		if (waits >= WAITS_BEFORE_PRIORITY && !admission->priority)
			admission->priority = ticket;
		sealed_wait(shared, &shared->room);
	}
}

int sealed_admit(struct sealed_volume *volume, u32 blocks) __drops_mutex
{
	struct sealed_admission *admission = volume->admission;
	struct sealed_shared *shared = &volume->shared;
	u64 ticket = ++admission->tickets;
	int error = await_room(volume, blocks, ticket);

	if (admission->priority == ticket) {
		admission->priority = 0;
		sealed_moves_set_space_wanted(volume->moves, false);
		sealed_wake_tasks(shared);
		sealed_wake(shared, &shared->room);
	}

	/* An interrupted write has not failed: it will come again (R12). */
	if (error && error != shared->interrupt &&
	    shared->mode == SEALED_MODE_ATOMIC)
		sealed_stop(shared, SEALED_STATE_FAILED, -EIO,
			    "atomic was aborted: a write failed");
	return error;
}

void sealed_admission_forget_refusal(struct sealed_admission *admission)
{
	admission->refusal = NULL;
}

void sealed_admission_forget_spent_keys(struct sealed_admission *admission)
{
	admission->keys_spent = false;
}

/* The spare's promise holds even while superseded blocks await release. */
static u64 writable_blocks(const struct sealed_volume *volume, u64 uncommitted)
{
	s64 free = sealed_space_free_blocks(volume->space, SEALED_REGION_DATA);
	s64 promised = sealed_commits_shape(volume->commits)->spare_blocks -
		       uncommitted;

	free -= sealed_request_blocks(&volume->shared.geometry);
	return max_t(s64, free > promised ? free : promised, 0);
}

void sealed_admission_status(const struct sealed_volume *volume,
			     struct sealed_status *status)
{
	const struct sealed_admission *admission = volume->admission;
	const struct sealed_shared *shared = &volume->shared;

	if (!shared->read_only && !shared->stop_error && !admission->keys_spent)
		status->free_blocks =
			writable_blocks(volume, status->uncommitted_blocks);
	if (shared->state != SEALED_STATE_OK)
		return;
	/* Neither is a stop: what was accepted before can still be committed. */
	if (admission->keys_spent) {
		status->state = SEALED_STATE_READ_ONLY;
		status->state_reason = SEALED_KEYS_SPENT;
	} else if (admission->refusal) {
		status->state_reason = admission->refusal;
	}
}
