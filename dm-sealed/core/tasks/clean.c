// SPDX-License-Identifier: GPL-2.0-or-later
#include "clean.h"

#include "convert.h"
#include "copy.h"
#include "limits.h"
#include "planner.h"

/* The volume is idle after so long without a request. */
#define IDLE_US 1000000
/* Otherwise a round rests so many times as long as it works. */
#define BUSY_REST 63
/* Even at full speed it rests this often, for the tasks that share its rescuer. */
#define LONGEST_RUN_US 100000
#define RETRY_US 1000000
#define GENTLE_MOVES 32
#define DEPTH 32

/* Shares of the data. Fewer strays cost reads too little to be worth a commit. */
#define IDLE_SHARE 256
#define BUSY_SHARE 64
#define CATCH_UP_SHARE 1024
/* With this share of the volume free, writers never wait for the cleaner. */
#define AMPLE_SHARE 4

/*
 * In sixteenths of the free space. Writers are paced from when the free clusters
 * fall to the first, which lets a burst have half of the spare. The cleaner then
 * gains on them until it has the second.
 */
#define LOW_CLUSTERS 7
#define HIGH_CLUSTERS 14
#define CHARGE 17
#define PAYMENT 16
/* With more free space than this, a round is too long for a writer to wait. */
#define MAX_CATCH_UP_BLOCKS 65536

/* A round is a list, a sweep and a wait for their commits between. */
enum phase {
	NO_ROUND,
	BEFORE_LIST,
	LIST,
	BEFORE_SWEEP,
	SWEEP,
	AFTER_SWEEP,
	CONVERSION,
};

struct sealed_clean_task {
	struct sealed_volume *volume;
	struct sealed_planner *planner;
	struct sealed_converter *converter;
	struct sealed_copier *copier;
	u32 batch;

	bool paces;
	u32 debt;
	u64 judged_sequence;

	enum phase phase;
	u64 list_end;
	u32 list_passes;
	bool defrags, catches_up; /* either makes it a round at full speed */
	bool restarts;
	u64 defrag_rate;
	/* Waits for the moves before this to be cut, and then to be in the tree. */
	enum {
		SETTLED,
		AWAITING_CUT,
		AWAITING_TREE
	} settling;
	u64 settle_end;
	u64 asked_entries; /* a batch has been asked for, up to here */

	u64 wake_us; /* 0 unless it rests */
	u64 run_us; /* of work since it last did */
	u64 seen_requests, busy_us;
};

struct sealed_clean_task *
sealed_clean_create(struct sealed_volume *volume,
		    const struct sealed_limits *limits)
{
	struct sealed_clean_task *task = sealed_alloc_counted(
		&volume->shared.memory_bytes, sizeof(*task));

	if (!task)
		return NULL;
	task->volume = volume;
	task->batch = sealed_limits_copies(limits);
	task->busy_us = sealed_clock_us();
	task->planner = sealed_planner_create(
		volume, sealed_tree_window(limits->cache_blocks));
	task->converter = sealed_converter_create(
		volume, sealed_limits_moves(limits),
		sealed_tree_window(limits->cache_blocks));
	task->copier = sealed_copier_create(volume, task->batch);
	if (task->planner && task->converter && task->copier)
		return task;
	sealed_clean_destroy(task);
	return NULL;
}

void sealed_clean_destroy(struct sealed_clean_task *task)
{
	if (!task)
		return;
	sealed_copier_destroy(task->copier);
	sealed_converter_destroy(task->converter);
	sealed_planner_destroy(task->planner);
	sealed_free(task);
}

struct sealed_copier *sealed_clean_copier(const struct sealed_clean_task *task)
{
	return task->copier;
}

bool sealed_clean_is_rekeying(const struct sealed_clean_task *task)
{
	return sealed_convert_is_active(task->converter);
}

/* Whether a command has asked for what it is doing. */
static bool is_asked(const struct sealed_clean_task *task)
{
	return task->defrags || sealed_clean_is_rekeying(task);
}

/* It rests inside atomic and a hold, and leaves the last keys to the user. */
static bool may_run(const struct sealed_clean_task *task)
{
	const struct sealed_shared *shared = &task->volume->shared;

	return (shared->options.cleans || is_asked(task)) &&
	       shared->state == SEALED_STATE_OK &&
	       shared->mode == SEALED_MODE_NORMAL &&
	       (sealed_has_clusters(&shared->geometry) ||
		sealed_clean_is_rekeying(task)) &&
	       sealed_keys_allow_data(&shared->keys, 1);
}

/* R35 */
static bool may_commit(const struct sealed_clean_task *task)
{
	return is_asked(task) ||
	       sealed_commits_may_keep_up(task->volume->commits);
}

static const struct sealed_region_counts *
data_counts(const struct sealed_clean_task *task)
{
	return sealed_space_counts(task->volume->space, SEALED_REGION_DATA);
}

/* Groups that are not loaded get the benefit of the doubt. */
static u64 cluster_blocks(const struct sealed_clean_task *task)
{
	return data_counts(task)->free_clusters * SEALED_CLUSTER_BLOCKS +
	       max_t(s64, data_counts(task)->unloaded_free_blocks, 0);
}

/* What would be free if all were committed; or 0 if that is ample. */
static u64 scarce_room(const struct sealed_clean_task *task)
{
	const struct sealed_shape *shape =
		sealed_commits_shape(task->volume->commits);
	s64 room = shape->size_blocks + shape->spare_blocks -
		   data_counts(task)->live_blocks;

	return room < (s64)(shape->size_blocks / AMPLE_SHARE) ?
		       max_t(s64, room, 1) :
		       0;
}

static u32 anchored_strays(const struct sealed_clean_task *task)
{
	return sealed_strays_listed(
		task->volume->strays,
		sealed_commits_anchored_cut(task->volume->commits)->strays);
}

static u64 unapplied_entries(const struct sealed_clean_task *task)
{
	const struct sealed_commits *commits = task->volume->commits;
	u64 anchored = sealed_commits_anchored_cut(commits)->entries;
	u64 applied = sealed_commits_applied(commits)->entries;

	return anchored > applied ? anchored - applied : 0;
}

/* The strays before this position have free places at home (R13). */
static u64 ready_end(const struct sealed_clean_task *task)
{
	const struct sealed_commits *commits = task->volume->commits;

	return unapplied_entries(task) ?
		       sealed_commits_applied(commits)->strays :
		       sealed_commits_anchored_cut(commits)->strays;
}

static u32 ready_strays(const struct sealed_clean_task *task)
{
	return sealed_strays_listed(task->volume->strays, ready_end(task));
}

static bool has_room(const struct sealed_clean_task *task)
{
	return sealed_moves_room(task->volume->moves) >= SEALED_CLUSTER_BLOCKS;
}

static bool is_catching_up(const struct sealed_clean_task *task)
{
	return task->catches_up &&
	       !sealed_commits_is_changed(task->volume->commits);
}

void sealed_clean_charge(struct sealed_clean_task *task, u32 strays)
{
	u64 room = strays ? scarce_room(task) : 0, clusters;

	if (!room)
		return;
	/* Each move will free its place in the log. */
	clusters =
		cluster_blocks(task) + sealed_moves_held(task->volume->moves);
	task->paces |= clusters * 16 < room * LOW_CLUSTERS;
	if (task->paces && clusters * 16 < room * HIGH_CLUSTERS)
		task->debt = min_t(
			u32, task->debt + strays * CHARGE,
			(2 * task->batch + SEALED_MAX_REQUEST_BLOCKS) * CHARGE);
}

/* The task itself ends the round that it is in, which may have dropped the mutex. */
static void restart(struct sealed_clean_task *task)
{
	task->restarts = true;
	sealed_wake(&task->volume->shared, &task->volume->shared.room);
	sealed_wake_tasks(&task->volume->shared);
}

/*
 * Moves free nothing until a commit, and there can be none inside a transaction. So
 * if a recent one was larger than the free clusters, the next waits for a round.
 */
void sealed_clean_look_ahead(struct sealed_clean_task *task)
{
	struct sealed_volume *volume = task->volume;
	u64 room, strays;

	if (sealed_commits_is_changed(volume->commits) ||
	    sealed_is_committing(volume) || task->catches_up ||
	    task->judged_sequence == sealed_open_sequence(volume))
		return;
	task->judged_sequence = sealed_open_sequence(volume);
	room = scarce_room(task);
	strays = sealed_strays_total(volume->strays) +
		 sealed_moves_held(volume->moves);
	if (room && room <= MAX_CATCH_UP_BLOCKS && strays <= 2 * room &&
	    strays > sealed_sweep_left(task->planner) + room / 32 &&
	    room < strays + sealed_commits_last_blocks(volume->commits) &&
	    may_run(task) && may_commit(task) && !is_asked(task)) {
		task->catches_up = true;
		restart(task);
	}
}

static bool can_take_listed(const struct sealed_clean_task *task)
{
	return ready_strays(task) && has_room(task) &&
	       sealed_has_clusters(&task->volume->shared.geometry);
}

bool sealed_clean_holds_writers(const struct sealed_clean_task *task)
{
	if (task->debt <= 2 * task->batch * PAYMENT && !task->catches_up)
		return false;
	return may_run(task) && (is_catching_up(task) ||
				 (task->debt > 2 * task->batch * PAYMENT &&
				  can_take_listed(task)));
}

static bool is_urgent(const struct sealed_clean_task *task)
{
	return task->debt >= task->batch * PAYMENT && can_take_listed(task);
}

/* Small batches would rewrite a leaf for each entry. */
static bool wants_batch(const struct sealed_clean_task *task)
{
	const struct sealed_commits *commits = task->volume->commits;
	u64 entries = unapplied_entries(task), room;

	if (!entries ||
	    task->asked_entries > sealed_commits_applied(commits)->entries)
		return false;
	if (task->settling == AWAITING_TREE)
		return true;
	room = scarce_room(task);
	return room &&
	       (entries >= room / 8 ||
		(task->paces &&
		 entries >= sealed_commits_shape(commits)->size_blocks / 256));
}

static bool wants_commit(const struct sealed_clean_task *task)
{
	const struct sealed_volume *volume = task->volume;

	if (!sealed_moves_held(volume->moves) || !may_commit(task) ||
	    sealed_commits_upkeep_is_asked(volume->commits))
		return false;
	return task->settling == AWAITING_CUT ||
	       (task->phase != NO_ROUND && !has_room(task));
}

static bool has_settled(const struct sealed_clean_task *task)
{
	const struct sealed_commits *commits = task->volume->commits;

	if (task->settling == AWAITING_CUT)
		return sealed_moves_tail(task->volume->moves) >=
		       task->settle_end;
	return sealed_commits_anchored_cut(commits)->entries >=
		       task->settle_end &&
	       sealed_commits_applied(commits)->entries >= task->settle_end;
}

static bool exceeds(const struct sealed_clean_task *task, u64 strays, u32 share)
{
	return strays > sealed_request_blocks(&task->volume->shared.geometry) &&
	       strays * share > data_counts(task)->live_blocks;
}

static bool wants_zone(const struct sealed_clean_task *task)
{
	return sealed_placement_wants_zone(task->volume->placement) &&
	       scarce_room(task);
}

static bool is_worth_a_sweep(const struct sealed_clean_task *task, u32 share)
{
	u64 unlisted = sealed_strays_unlisted(task->volume->strays);
	u64 left = sealed_sweep_left(task->planner);

	return (unlisted > left && exceeds(task, unlisted - left, share)) ||
	       wants_zone(task);
}

/* An evacuation would be short, and the next flush will make room for a long one. */
static bool lacks_space(const struct sealed_clean_task *task)
{
	const struct sealed_volume *volume = task->volume;

	return (sealed_commits_is_changed(volume->commits) ||
		sealed_is_committing(volume)) &&
	       sealed_space_free_blocks(volume->space, SEALED_REGION_DATA) <
		       sealed_commits_shape(volume->commits)->spare_blocks / 2;
}

static bool round_is_due(const struct sealed_clean_task *task)
{
	if (task->restarts)
		return true;
	if (task->wake_us)
		return false;
	if (task->settling != SETTLED)
		return has_settled(task);
	if (task->phase == LIST)
		return has_room(task);
	if (task->phase == SWEEP)
		return has_room(task) && !lacks_space(task);
	if (task->phase == CONVERSION)
		return !sealed_convert_is_waiting(task->converter) &&
		       (!sealed_convert_is_planning(task->converter) ||
			(has_room(task) && !lacks_space(task)));
	return task->phase != NO_ROUND ||
	       exceeds(task, anchored_strays(task), IDLE_SHARE) ||
	       is_worth_a_sweep(task, IDLE_SHARE);
}

static bool is_due(const void *context)
{
	const struct sealed_clean_task *task = context;

	return may_run(task) && (round_is_due(task) || is_urgent(task) ||
				 wants_batch(task) || wants_commit(task));
}

static void settle(struct sealed_clean_task *task, enum phase phase)
{
	task->phase = phase;
	task->settling = AWAITING_CUT;
	task->settle_end = sealed_moves_head(task->volume->moves);
}

static bool is_gentle(const struct sealed_clean_task *task)
{
	return !is_asked(task) && !is_catching_up(task);
}

static bool is_idle(struct sealed_clean_task *task, u64 now_us)
{
	u64 requests = task->volume->requests +
		       sealed_stripes_collect(&task->volume->shared);

	if (task->seen_requests != requests) {
		task->seen_requests = requests;
		task->busy_us = now_us;
	}
	return now_us - task->busy_us >= IDLE_US;
}

static void convert(struct sealed_clean_task *task) __drops_mutex
{
	switch (sealed_convert(task->converter, task->batch)) {
	case SEALED_SWEEP_GOES_ON:
		break;
	case SEALED_SWEEP_NEEDS_COMMIT:
		settle(task, CONVERSION);
		break;
	case SEALED_SWEEP_NEEDS_REST:
		/* What it lacks may be space that the queue or a move holds. */
		settle(task, CONVERSION);
		task->wake_us = sealed_clock_us() + RETRY_US;
		break;
	case SEALED_SWEEP_IS_DONE:
		task->phase = AFTER_SWEEP;
		break;
	}
}

/* Plans and copies one batch, and returns how many moves it had. */
static u32 work(struct sealed_clean_task *task, bool in_round) __drops_mutex
{
	struct sealed_effort effort = { .gentle = in_round && is_gentle(task) };
	struct sealed_volume *volume = task->volume;
	u32 listed, moves;

	if (sealed_background_begin(&volume->shared))
		return 0;
	effort.moves = effort.gentle ? min_t(u32, task->batch, GENTLE_MOVES) :
				       task->batch;
	listed = ready_strays(task);
	if (in_round && task->phase == CONVERSION) {
		convert(task);
	} else if (in_round && task->phase == SWEEP) {
		enum sealed_sweep_result result =
			sealed_sweep(task->planner, effort);

		if (result != SEALED_SWEEP_GOES_ON)
			settle(task, result == SEALED_SWEEP_IS_DONE ?
					     AFTER_SWEEP :
					     SWEEP);
	} else if (listed && has_room(task)) {
		listed = sealed_plan_listed(task->planner, listed, effort);
		task->debt -= min_t(u32, task->debt, listed * PAYMENT);
	}
	moves = sealed_moves_planned(volume->moves);
	sealed_copy(task->copier, effort.gentle ? 1 : DEPTH);
	sealed_background_end(&volume->shared);
	return moves;
}

static u64 rate_limit(const struct sealed_clean_task *task)
{
	if (task->phase == CONVERSION)
		return sealed_commits_rekey(task->volume->commits)->rate;
	return task->defrags ? task->defrag_rate :
			       task->volume->shared.options.cleaner_rate;
}

static void work_and_rest(struct sealed_clean_task *task) __drops_mutex
{
	u64 start_us = sealed_clock_us(), now_us;
	u64 bytes = (u64)work(task, true) * SEALED_BLOCK_BYTES;
	u64 wake_us = task->wake_us, rate = rate_limit(task);

	now_us = sealed_clock_us();
	/* For good, or writers could come to wait for a cleaner that rests. */
	task->catches_up = is_catching_up(task);
	if (rate && !is_catching_up(task))
		wake_us =
			max_t(u64, wake_us, start_us + bytes * 1000000 / rate);
	/* A pause may have made it look long. */
	if (!is_idle(task, now_us) && is_gentle(task))
		wake_us =
			max_t(u64, wake_us,
			      now_us + min_t(u64, now_us - start_us, IDLE_US) *
					       BUSY_REST);
	task->run_us += now_us - start_us;
	if (task->run_us >= LONGEST_RUN_US)
		wake_us = max_t(u64, wake_us, now_us + 1000);
	task->wake_us = wake_us > now_us ? wake_us : 0;
	if (task->wake_us)
		task->run_us = 0;
}

static void consider_a_round(struct sealed_clean_task *task)
{
	u64 now_us = sealed_clock_us();

	if (is_idle(task, now_us) || is_worth_a_sweep(task, BUSY_SHARE))
		settle(task, BEFORE_LIST);
	else
		task->wake_us = task->busy_us + IDLE_US;
}

static void end_round(struct sealed_clean_task *task)
{
	if (task->defrags || is_idle(task, sealed_clock_us())) {
		task->paces = false;
		task->debt = 0;
	}
	task->phase = NO_ROUND;
	task->list_passes = 0;
	task->catches_up = false;
	task->judged_sequence = sealed_open_sequence(task->volume);
	if (task->defrags)
		sealed_notify(&task->volume->shared, SEALED_NOTICE_STATE);
	task->defrags = false;
}

static void go_on_with_round(struct sealed_clean_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;

	switch (task->phase) {
	case NO_ROUND:
		consider_a_round(task);
		break;
	case BEFORE_LIST:
		task->list_end = ready_end(task);
		task->phase = LIST;
		break;
	case LIST:
		if (sealed_strays_listed(volume->strays, task->list_end) &&
		    ready_strays(task))
			work_and_rest(task);
		else if (task->list_passes++)
			settle(task, BEFORE_SWEEP);
		else /* Again, for those whose homes were in use. */
			settle(task, BEFORE_LIST);
		break;
	case BEFORE_SWEEP:
		if (!task->defrags &&
		    !is_worth_a_sweep(task, task->catches_up ? CATCH_UP_SHARE :
							       IDLE_SHARE)) {
			end_round(task);
			break;
		}
		sealed_sweep_begin(task->planner, task->defrags,
				   wants_zone(task));
		task->phase = SWEEP;
		break;
	case SWEEP:
	case CONVERSION:
		work_and_rest(task);
		break;
	case AFTER_SWEEP:
		end_round(task);
		break;
	}
}

static enum phase first_phase(const struct sealed_clean_task *task)
{
	if (sealed_clean_is_rekeying(task))
		return CONVERSION;
	return task->defrags || task->catches_up ? BEFORE_LIST : AFTER_SWEEP;
}

static void step(void *context) __drops_mutex
{
	struct sealed_clean_task *task = context;
	struct sealed_volume *volume = task->volume;

	if (task->restarts) {
		task->restarts = false;
		task->list_passes = 0;
		task->wake_us = 0;
		settle(task, first_phase(task));
	} else if (wants_batch(task)) {
		task->asked_entries =
			sealed_commits_anchored_cut(volume->commits)->entries;
		sealed_queue_want_batch(volume->queue);
	} else if (wants_commit(task)) {
		sealed_commits_ask_upkeep(volume->commits);
	} else if (is_urgent(task)) {
		work(task, false);
	} else if (task->settling == AWAITING_CUT) {
		task->settling = AWAITING_TREE;
		task->settle_end =
			sealed_commits_last_cut(volume->commits)->entries;
	} else if (task->settling == AWAITING_TREE) {
		task->settling = SETTLED;
	} else {
		go_on_with_round(task);
	}
	sealed_wake(&volume->shared, &volume->shared.room);
	sealed_wake_tasks(&volume->shared);
	/* A step over cached leaves has no I/O to let others have the mutex. */
	sealed_unlock(&volume->shared);
	sealed_lock(&volume->shared);
}

static u32 tick(void *context)
{
	struct sealed_clean_task *task = context;
	u64 now_us = sealed_clock_us();

	if (task->wake_us > now_us)
		return min_t(u64, DIV_ROUND_UP(task->wake_us - now_us, 1000),
			     U32_MAX / 2);
	task->wake_us = 0;
	return 0;
}

const struct sealed_task_type sealed_clean_type = {
	.name = "clean",
	/* It never waits for apply or writeback, only returns until they are done. */
	.shares_rescuer = true,
	.is_due = is_due,
	.step = step,
	.tick = tick,
};

int sealed_clean_defrag(struct sealed_clean_task *task, u64 rate)
{
	const struct sealed_shared *shared = &task->volume->shared;

	if (is_asked(task))
		return -EBUSY;
	if (!sealed_keys_allow_data(&shared->keys, 1))
		return -EROFS;
	task->defrag_rate = rate;
	task->defrags = sealed_has_clusters(&shared->geometry);
	task->catches_up = false;
	restart(task);
	return 0;
}

void sealed_clean_stop_defrag(struct sealed_clean_task *task)
{
	if (!task->defrags)
		return;
	task->defrags = false;
	restart(task);
}

void sealed_clean_rekey(struct sealed_clean_task *task,
			const struct sealed_rekey_info *from)
{
	sealed_convert_begin(task->converter, from);
	task->defrags = false;
	task->catches_up = false;
	restart(task);
}

void sealed_clean_set_rekey_rate(struct sealed_clean_task *task, u64 rate)
{
	struct sealed_rekey_info *rekey =
		sealed_commits_rekey(task->volume->commits);

	if (!rekey->active)
		return;
	rekey->rate = rate;
	restart(task);
}

void sealed_clean_status(const struct sealed_clean_task *task,
			 struct sealed_status *status)
{
	const struct sealed_volume *volume = task->volume;
	u64 size = status->anchored.shape.size_blocks;

	status->scattered_blocks =
		min_t(u64, size,
		      sealed_strays_total(volume->strays) +
			      sealed_moves_held(volume->moves));
	/* All but the last commit is done. */
	if (sealed_clean_is_rekeying(task) && !status->rekey.active)
		status->rekey = (struct sealed_rekey_info){ true, size, 0 };
	status->defragging = task->defrags && !volume->shared.stop_error &&
			     sealed_keys_allow_data(&volume->shared.keys, 1);
	if (task->defrags && !task->restarts && task->phase >= SWEEP)
		status->defrag_position =
			min_t(u64, size, sealed_sweep_position(task->planner));
}
