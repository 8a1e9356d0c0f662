// SPDX-License-Identifier: GPL-2.0-or-later
#include "state.h"

#include "scheduler.h"
#include "stripes.h"

void sealed_connect_callbacks(struct sealed_shared *shared,
			      const struct sealed_config *config)
{
	shared->notify = config->notify;
	shared->has_holder = config->has_holder;
	shared->context = config->context;
}

void sealed_notify(struct sealed_shared *shared, enum sealed_notice notice)
{
	if (shared->notify)
		shared->notify(shared->context, notice);
}

/* Whoever waits for anything may have to give up, or may go on. */
static void wake_all(struct sealed_shared *shared)
{
	sealed_wake(shared, &shared->progress);
	sealed_wake(shared, &shared->room);
	sealed_wake_tasks(shared);
}

static void enter_state(struct sealed_shared *shared, enum sealed_state state,
			enum sealed_log_level level, const char *reason)
{
	shared->state = state;
	/* Before anybody is told (R48). */
	shared->view.read_error = sealed_read_error(shared);
	sealed_stripes_publish(shared);
	shared->state_reason = reason;
	sealed_log(level, shared->name, "%s%s%s", sealed_state_name(state),
		   *reason ? ": " : "", reason);
	sealed_notify(shared, SEALED_NOTICE_STATE);
	wake_all(shared);
}

int sealed_stop(struct sealed_shared *shared, enum sealed_state state,
		int error, const char *reason)
{
	bool atomic = shared->mode == SEALED_MODE_ATOMIC;

	/* What atomic wrote will never commit, so it must not be read (R12). */
	if (atomic && state == SEALED_STATE_READ_ONLY)
		state = SEALED_STATE_FAILED;
	if (state <= shared->state)
		return shared->stop_error;

	shared->stop_error = error;
	if (atomic)
		shared->mode = SEALED_MODE_NORMAL;
	enter_state(shared, state, SEALED_LOG_ERROR, reason);
	return error;
}

int sealed_stop_writing(struct sealed_shared *shared, int error)
{
	const char *reason = "the disk failed; check it, and reopen the volume";

	if (shared->stop_error)
		return shared->stop_error;
	if (error == -SEALED_ERR_CORRUPT)
		reason = "metadata is damaged or forged; run sealedctl verify";
	else if (error == -EROFS)
		reason = SEALED_KEYS_SPENT;
	return sealed_stop(shared, SEALED_STATE_READ_ONLY, error, reason);
}

void sealed_stop_for_close(struct sealed_shared *shared)
{
	shared->state = SEALED_STATE_FAILED;
	shared->stop_error = -ESHUTDOWN;
	sealed_wake(shared, &shared->progress);
}

static void show_waiting(struct sealed_shared *shared)
{
	const char *reason = sealed_error_text(shared->waiting_error);

	if (shared->stalls)
		reason =
			"the disk keeps failing; check it, and the volume carries on once it works";
	if (reason && shared->state == SEALED_STATE_OK)
		enter_state(shared, SEALED_STATE_WAITING, SEALED_LOG_WARNING,
			    reason);
	else if (reason && shared->state == SEALED_STATE_WAITING)
		shared->state_reason = reason;
	else if (shared->state == SEALED_STATE_WAITING)
		enter_state(shared, SEALED_STATE_OK, SEALED_LOG_INFO, "");
}

void sealed_set_waiting(struct sealed_shared *shared, int error)
{
	shared->waiting_error = error;
	show_waiting(shared);
}

void sealed_count_stall(struct sealed_shared *shared, int change)
{
	shared->stalls += change;
	show_waiting(shared);
	wake_all(shared);
}

void sealed_doubt_disk(struct sealed_shared *shared)
{
	shared->doubted = true;
}

void sealed_set_rewriting(struct sealed_shared *shared, bool rewriting)
{
	shared->doubted = rewriting;
	shared->rewriting = rewriting;
	wake_all(shared);
}

void sealed_rest(struct sealed_shared *shared, u64 us) __drops_mutex
{
	u64 now_us = sealed_clock_us(), end_us = now_us + us;

	while (now_us < end_us && !shared->stop_error) {
		sealed_wait_ms(shared, &shared->progress,
			       DIV_ROUND_UP(end_us - now_us, 1000));
		now_us = sealed_clock_us();
	}
}

void sealed_set_interrupt(struct sealed_shared *shared, int error)
{
	shared->interrupt = error;
	wake_all(shared);
}

void sealed_set_mode(struct sealed_shared *shared, enum sealed_mode mode)
{
	shared->mode = mode;
	wake_all(shared);
}

int sealed_report_bad(struct sealed_shared *shared,
		      struct sealed_identity identity, int error)
{
	static const char *const kinds[] = {
		[SEALED_KIND_DATA] = "data",
		[SEALED_KIND_TREE] = "tree",
		[SEALED_KIND_MAP] = "space map",
		[SEALED_KIND_JOURNAL] = "journal",
	};
	bool damaged = error == -SEALED_ERR_CORRUPT;

	sealed_log(SEALED_LOG_ERROR, shared->name,
		   "%s block %llu (level %u) is %s", kinds[identity.kind],
		   identity.index, identity.level,
		   damaged ? "damaged, forged or stale" : "unreadable");
	if (damaged) {
		sealed_count(shared, SEALED_COUNT_AUTH_FAILURES, 1);
		sealed_notify(shared, SEALED_NOTICE_CORRUPTION);
	}
	return error;
}

void sealed_broken(struct sealed_shared *shared, const char *file, int line)
{
	sealed_report_bug(file, line);
	sealed_stop(
		shared, SEALED_STATE_FAILED, -EIO,
		"an internal check failed; reopen the volume, and report the kernel's log");
}

static int await_resume(struct sealed_shared *shared) __drops_mutex
{
	while ((shared->pauses || shared->rewriting) && !shared->stop_error)
		sealed_wait(shared, &shared->progress);
	return shared->stop_error;
}

int sealed_background_begin(struct sealed_shared *shared) __drops_mutex
{
	int error = await_resume(shared);

	if (!error)
		shared->background_users++;
	return error;
}

void sealed_background_end(struct sealed_shared *shared)
{
	sealed_assert_locked(shared);
	if (sealed_invariant(shared, shared->background_users))
		shared->background_users--;
	if (shared->pauses || shared->rewriting)
		sealed_wake(shared, &shared->progress);
}

int sealed_background_return(struct sealed_shared *shared) __drops_mutex
{
	int error = await_resume(shared);

	shared->background_users++;
	return error;
}

int sealed_background_yield(struct sealed_shared *shared) __drops_mutex
{
	sealed_background_end(shared);
	return sealed_background_return(shared);
}

int sealed_background_begin_alone(struct sealed_shared *shared) __drops_mutex
{
	while ((shared->pauses || shared->background_users) &&
	       !shared->stop_error)
		sealed_wait(shared, &shared->progress);
	if (!shared->stop_error)
		shared->background_users++;
	return shared->stop_error;
}

void sealed_background_pause(struct sealed_shared *shared) __drops_mutex
{
	shared->pauses++;
	while (shared->background_users)
		sealed_wait(shared, &shared->progress);
}

void sealed_background_resume(struct sealed_shared *shared)
{
	if (sealed_invariant(shared, shared->pauses))
		shared->pauses--;
	sealed_wake(shared, &shared->progress);
}
