// SPDX-License-Identifier: GPL-2.0-or-later
#include "apply.h"

#include "batch.h"
#include "writeback.h"

/* Bounds what open must read where the ring is large and the queue small. */
#define MIN_REPLAY_BLOCKS 2048
#define ENTRIES_PER_REPLAY_BLOCK 32
/* An entry is as much work as the leaf, parent and bitmap that it may change. */
#define WORK_PER_ENTRY 3
#define RATE_SHIFT 24

struct sealed_apply_task {
	struct sealed_volume *volume;
	struct sealed_transfer *transfer;
	struct sealed_mark budget; /* the most that a replay should span */
	bool replaying;
	struct sealed_mark batch_end; /* of the newest batch */

	/* Writers may fill the queue up to here, less so much for each bit of work. */
	u64 pace_end; /* 0 while they are not paced */
	u64 pace_rate;
};

struct sealed_apply_task *
sealed_apply_create(struct sealed_volume *volume,
		    const struct sealed_limits *limits)
{
	struct sealed_shared *shared = &volume->shared;
	struct sealed_apply_task *task =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*task));
	u32 replay_blocks =
		max_t(u32, MIN_REPLAY_BLOCKS,
		      limits->queue_entries / ENTRIES_PER_REPLAY_BLOCK) *
		sealed_journal_copies(sealed_commits_sizing(volume->commits));

	if (!task)
		return NULL;
	task->volume = volume;
	task->budget = (struct sealed_mark){
		.entries = limits->queue_entries,
		.ranges = limits->discard_ranges,
		.position = min_t(u32, sealed_ring_blocks(&shared->geometry),
				  replay_blocks),
	};
	task->transfer =
		sealed_transfer_create(&shared->memory_bytes, shared->disk);
	if (task->transfer)
		return task;
	sealed_free(task);
	return NULL;
}

void sealed_apply_destroy(struct sealed_apply_task *task)
{
	if (task)
		sealed_transfer_destroy(task->transfer);
	sealed_free(task);
}

static u64 work_left(const struct sealed_apply_task *task)
{
	const struct sealed_volume *volume = task->volume;

	return (u64)sealed_queue_batch_left(volume->queue) * WORK_PER_ENTRY +
	       sealed_editor_unwritten(volume->editor);
}

/*
 * Writers can outrun the tree, and would then stand still until the next batch. So
 * their room is handed out bit by bit: as entries are applied, and as nodes are
 * written, to the end of the checkpoint that follows.
 */
static void begin_batch(struct sealed_apply_task *task,
			const struct sealed_mark *end)
{
	struct sealed_volume *volume = task->volume;
	const struct sealed_mark *base =
		&sealed_checkpoints_newest(volume->checkpoints)->mark;
	u64 room = task->budget.entries / 2, work;

	task->batch_end = *end;
	sealed_queue_begin_batch(volume->queue, end->entries);

	/* Past that, a flush would have to wait for the next checkpoint. */
	if (sealed_queue_could_replay(volume->queue, base))
		room = min_t(u64, room,
			     base->entries + task->budget.entries -
				     end->entries);
	work = work_left(task);
	task->pace_end = end->entries + room;
	/* A quarter of the room is theirs at once, and more if the batch is short. */
	task->pace_rate =
		div64_u64((room * 3 / 4) << RATE_SHIFT,
			  max_t(u64, work, room * WORK_PER_ENTRY) ?: 1);
}

bool sealed_apply_lets_in(const struct sealed_apply_task *task, u32 entries)
{
	struct sealed_mark now;

	if (!task->pace_end)
		return true;
	sealed_queue_mark(task->volume->queue, &now);
	return now.entries + entries +
		       (work_left(task) * task->pace_rate >> RATE_SHIFT) <=
	       task->pace_end;
}

void sealed_apply_start(struct sealed_apply_task *task,
			const struct sealed_mark *end)
{
	task->replaying = true;
	begin_batch(task, end);
}

/* Whether the stretch between two marks fills so many eighths of any budget. */
static bool fills(const struct sealed_apply_task *task,
		  const struct sealed_mark *from, const struct sealed_mark *to,
		  u32 eighths)
{
	const struct sealed_mark *budget = &task->budget;

	return (to->entries - from->entries) * 8 >= budget->entries * eighths ||
	       (to->ranges - from->ranges) * 8 >= budget->ranges * eighths ||
	       (to->position - from->position) * 8 >=
		       budget->position * eighths;
}

static bool batch_due(const struct sealed_apply_task *task)
{
	const struct sealed_volume *volume = task->volume;
	const struct sealed_mark *last = &task->batch_end;
	struct sealed_mark now;

	sealed_queue_mark(volume->queue, &now);
	sealed_journal_mark(volume->journal, &now);
	if (fills(task, last, &now, 3))
		return true;
	if (now.entries == last->entries && now.ranges == last->ranges)
		return false;
	/* Superseded and discarded blocks come back only through the tree. */
	return sealed_queue_wants_batch(volume->queue) ||
	       sealed_commits_anchored_cut(volume->commits)->ranges >
		       last->ranges ||
	       now.entries - last->entries >
		       sealed_space_free_blocks(volume->space,
						SEALED_REGION_DATA);
}

/* One may be pending (R9). After an overflow, no label could use it either. */
static bool checkpoint_due(const struct sealed_apply_task *task)
{
	const struct sealed_volume *volume = task->volume;

	return fills(task,
		     &sealed_checkpoints_anchored(volume->checkpoints)->mark,
		     &task->batch_end, 2) &&
	       !sealed_checkpoints_pending(volume->checkpoints) &&
	       !sealed_journal_has_overflowed(volume->journal);
}

static int write_checkpoint(struct sealed_apply_task *task) __drops_mutex
{
	struct sealed_checkpoint checkpoint = { .mark = task->batch_end };
	struct sealed_volume *volume = task->volume;
	struct sealed_shared *shared = &volume->shared;
	int error = sealed_background_begin(shared);
	u64 start_us = sealed_clock_us();

	if (error)
		return error;
	sealed_checkpoints_drop_pending(volume->checkpoints);
	error = sealed_editor_checkpoint(volume->editor);
	if (!error)
		error = sealed_map_store(
			volume->map, volume->node_writer,
			sealed_checkpoints_anchored(volume->checkpoints)
				->nonces,
			&checkpoint.roots.map);
	sealed_background_end(shared);
	sealed_trace(SEALED_TRACE_CHECKPOINT, shared->name,
		     checkpoint.mark.sequence, sealed_clock_us() - start_us,
		     error);
	if (error)
		return error;

	checkpoint.roots.tree = *sealed_tree_root(volume->tree);
	for (int region = 0; region < SEALED_REGIONS; region++)
		checkpoint.roots.live_blocks[region] =
			sealed_space_counts(volume->space, region)->live_blocks;
	checkpoint.nonces = sealed_keys_nonces(&shared->keys);
	sealed_checkpoints_set_pending(volume->checkpoints, &checkpoint);
	return 0;
}

/*
 * One bit says that a block is pinned, not by which transaction. So the open
 * one's updates wait while its predecessor is being committed (R21).
 */
static void await_older_commit(struct sealed_volume *volume,
			       u64 sequence) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;

	if (sequence > sealed_anchored_sequence(volume) + 1)
		sealed_count(shared, SEALED_COUNT_APPLY_WAITS, 1);
	while (sequence > sealed_anchored_sequence(volume) + 1 &&
	       !shared->stop_error)
		sealed_wait(shared, &shared->progress);
}

static int apply_up_to(struct sealed_apply_task *task,
		       struct sealed_mark end) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	struct sealed_shared *shared = &volume->shared;
	int error;

	begin_batch(task, &end);

	/* Reads find staged blocks only through the queue. */
	error = sealed_writeback_drain(volume, task->transfer, end.staged, 0);
	await_older_commit(volume, end.sequence);
	if (!error)
		error = sealed_background_begin(shared);
	if (error)
		return error;
	error = sealed_batch_apply(volume, &end, task->replaying);
	sealed_background_end(shared);

	task->replaying = false;
	if (!error)
		sealed_commits_set_applied(volume->commits, &end);
	sealed_wake_tasks(shared);
	sealed_wake(shared, &shared->room);
	return error;
}

/* In a batch of its own, and before any checkpoint (R15). */
static int apply_replay(struct sealed_apply_task *task) __drops_mutex
{
	return apply_up_to(task, task->batch_end);
}

static int apply_queue(struct sealed_apply_task *task) __drops_mutex
{
	return apply_up_to(task, sealed_mark_now(task->volume));
}

/* Runs a job that needs nothing but to be in background I/O. */
static int in_background(struct sealed_apply_task *task,
			 int (*job)(struct sealed_editor *)) __drops_mutex
{
	struct sealed_shared *shared = &task->volume->shared;
	int error = sealed_background_begin(shared);

	if (error)
		return error;
	error = job(task->volume->editor);
	sealed_background_end(shared);
	return error;
}

static int mend(struct sealed_apply_task *task) __drops_mutex
{
	return in_background(task, sealed_editor_mend);
}

static int renew_leaf(struct sealed_apply_task *task) __drops_mutex
{
	return in_background(task, sealed_editor_renew_leaf);
}

/* A quiet volume might otherwise keep nodes unflushed until its disk fails. */
static int checkpoint_ahead(struct sealed_apply_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	int error = write_checkpoint(task);

	if (error || !sealed_unflushed_is_worth_a_flush(volume->unflushed))
		return error;
	error = sealed_background_begin(&volume->shared);
	if (error)
		return error;
	error = sealed_unflushed_flush(volume->unflushed);
	sealed_background_end(&volume->shared);
	return error;
}

/* With no replay, the tree must hold the cut's state and no later one (R8). */
static int checkpoint_at_cut(struct sealed_apply_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	struct sealed_mark end = *sealed_commits_last_cut(volume->commits);
	int error = apply_up_to(task, end);

	if (!error)
		error = in_background(task, sealed_editor_add_twins);
	if (error)
		return error;
	sealed_census_reclaim(volume->census);
	error = write_checkpoint(task);
	/* The commit task does not wait for us once the volume has stopped. */
	if (!error && !volume->shared.stop_error)
		sealed_commits_enter(volume->commits,
				     SEALED_COMMIT_BY_CHECKPOINT);
	return error;
}

static int trim(struct sealed_apply_task *task) __drops_mutex
{
	return sealed_trim_step(task->volume->trim,
				sealed_anchored_sequence(task->volume));
}

typedef int (*job_t)(struct sealed_apply_task *task);

static job_t next_job(const struct sealed_apply_task *task)
{
	const struct sealed_volume *volume = task->volume;

	if (volume->shared.stop_error)
		return NULL;
	if (task->replaying)
		return apply_replay;
	switch (sealed_commits_state(volume->commits)) {
	case SEALED_COMMIT_AWAITING_CHECKPOINT:
		return checkpoint_at_cut;
	case SEALED_COMMIT_BY_CHECKPOINT:
		/* A dropped checkpoint's nodes are still pinned. */
		return NULL;
	default:
		break;
	}
	if (checkpoint_due(task))
		return checkpoint_ahead;
	if (sealed_tree_next_mend(volume->tree))
		return mend;
	if (sealed_editor_owes_leaf(volume->editor))
		return renew_leaf;
	if (batch_due(task))
		return apply_queue;
	if (volume->shared.options.allow_discards &&
	    sealed_trim_is_due(volume->trim, sealed_anchored_sequence(volume)))
		return trim;
	return NULL;
}

static bool is_due(const void *context)
{
	return next_job(context);
}

static void step(void *context) __drops_mutex
{
	struct sealed_apply_task *task = context;
	struct sealed_shared *shared = &task->volume->shared;
	job_t job = next_job(task);
	int error = job ? job(task) : 0;

	if (error)
		sealed_stop_writing(shared, error);
	if (task->pace_end && !checkpoint_due(task)) {
		task->pace_end = 0;
		sealed_wake(shared, &shared->room);
	}
}

const struct sealed_task_type sealed_apply_type = {
	.name = "apply",
	.is_due = is_due,
	.step = step,
};
