// SPDX-License-Identifier: GPL-2.0-or-later
#include "commit.h"

#include "carry.h"
#include "flush.h"
#include "writeback.h"

struct sealed_commit_task {
	struct sealed_volume *volume;
	struct sealed_transfer *transfer;
	u32 heartbeat_ms; /* the option, as the timer was set by it */
	struct sealed_carry_costs costs;

	/* Of the commit under way. */
	struct sealed_label label;
	bool publishes; /* the pending checkpoint */
	u64 disk_start_us; /* 0 unless it could have been carried */
};

struct sealed_commit_task *sealed_commit_create(struct sealed_volume *volume)
{
	u64 *account = &volume->shared.memory_bytes;
	struct sealed_commit_task *task =
		sealed_alloc_counted(account, sizeof(*task));

	if (!task)
		return NULL;
	task->volume = volume;
	task->transfer = sealed_transfer_create(account, volume->shared.disk);
	if (task->transfer)
		return task;
	sealed_free(task);
	return NULL;
}

void sealed_commit_destroy(struct sealed_commit_task *task)
{
	if (task)
		sealed_transfer_destroy(task->transfer);
	sealed_free(task);
}

static bool should_cut(const struct sealed_volume *volume)
{
	return !volume->shared.stop_error &&
	       sealed_mode_allows_cuts(&volume->shared) &&
	       sealed_flush_wants_cut(volume);
}

/*
 * Waits out the writers that are encrypting, so that one cut holds for the
 * queue, staging and the nonces alike. Their data is in this commit's way anyhow.
 */
static void await_writers(struct sealed_volume *volume) __drops_mutex
{
	struct sealed_staging *staging = volume->staging;

	sealed_staging_watch(staging, sealed_staging_head(staging));
	while (sealed_staging_reserved(staging))
		sealed_wait(&volume->shared, &volume->shared.progress);
}

/*
 * Just before the cut, so that no open transaction ever pins a block for the
 * cleaner's sake (R37). What does not fit waits for the next.
 */
static void take_moves(struct sealed_volume *volume)
{
	while (!volume->shared.rewriting &&
	       !sealed_queue_is_full(volume->queue) &&
	       sealed_journal_has_room(volume->journal, 1)) {
		const struct sealed_move *move =
			sealed_moves_take(volume->moves);
		struct sealed_entry entry = {}, none;

		if (!move)
			break;
		entry.block = move->block;
		entry.pointer = move->pointer;
		sealed_invariant(&volume->shared,
				 !sealed_queue_put(volume->queue, &entry,
						   &none));
		sealed_journal_add_write(volume->journal, entry.block,
					 &entry.pointer);
		sealed_count(&volume->shared, SEALED_COUNT_MOVED, 1);
	}
}

/* Ends the open transaction. */
static void cut(struct sealed_commit_task *task, enum sealed_commit_state state)
{
	struct sealed_volume *volume = task->volume;
	struct sealed_mark mark = sealed_mark_now(volume);

	/* Later writes take new entries, and so spare these blocks (R7). */
	sealed_queue_freeze(volume->queue);
	sealed_commits_cut(volume->commits, &mark, sealed_flush_reason(volume),
			   &task->label);
	task->label.cursor =
		sealed_allocator_cursor(volume->allocators[SEALED_REGION_DATA]);
	task->label.strays = sealed_strays_total(volume->strays) +
			     sealed_moves_held(volume->moves);
	sealed_commits_enter(volume->commits, state);
}

static int write_by_journal(struct sealed_commit_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	const struct sealed_mark *end =
		sealed_commits_last_cut(volume->commits);
	const struct sealed_checkpoint *base =
		sealed_checkpoints_newest(volume->checkpoints);
	struct sealed_label *label = &task->label;
	bool is_small;
	int error;

	cut(task, SEALED_COMMIT_BY_JOURNAL);
	/* What is pending now was frozen before the cut; a later one is not (R8). */
	task->publishes = sealed_checkpoints_pending(volume->checkpoints);
	label->roots = base->roots;
	label->replay_position = base->mark.position;
	label->replay_skip = base->mark.skip;
	label->replay_entries = end->entries - base->mark.entries;
	label->replay_ranges = end->ranges - base->mark.ranges;
	is_small = sealed_carry_is_possible(volume, label);
	if (is_small && sealed_carry_pays(volume, &task->costs))
		label->carried = end->skip + 1;

	error = sealed_journal_add_label(volume->journal, label);
	if (!error && label->carried)
		error = sealed_carry_send(volume, label, &task->costs);
	if (is_small)
		task->disk_start_us = sealed_clock_us();
	if (!error)
		error = sealed_writeback_drain(volume, task->transfer,
					       end->staged,
					       sealed_label_end(label));
	if (!error)
		sealed_journal_get_digest(volume->journal, label);
	return error;
}

static int write_detached_label(struct sealed_commit_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	struct sealed_shared *shared = &volume->shared;
	struct sealed_retry retry = {};
	int error = shared->stop_error;

	/* A change that has begun since the cut gives this label the new key (R43). */
	if (!task->label.info.rekey.active)
		task->label.info.rekey = *sealed_commits_rekey(volume->commits);
	if (!error)
		error = sealed_journal_seal_detached(volume->journal,
						     &task->label);
	if (!error)
		error = sealed_background_begin(shared);
	if (error)
		return error;
	do {
		sealed_unlock(shared);
		sealed_journal_write_detached(volume->journal, task->transfer,
					      task->label.info.id.position);
		error = sealed_transfer_wait(task->transfer);
		sealed_lock(shared);
	} while (sealed_write_again(volume->unflushed, &retry, &error));
	sealed_unflushed_note_unkept(volume->unflushed);
	sealed_background_end(shared);
	return error;
}

static int write_by_checkpoint(struct sealed_commit_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	const struct sealed_mark *end =
		sealed_commits_last_cut(volume->commits);
	u64 position = sealed_journal_detach(volume->journal);
	struct sealed_shared *shared = &volume->shared;
	struct sealed_label *label = &task->label;

	cut(task, SEALED_COMMIT_AWAITING_CHECKPOINT);
	sealed_wake_tasks(shared);
	task->publishes = true;
	label->info.id.position = position;

	sealed_writeback_drain(volume, task->transfer, end->staged,
			       end->position);
	while (sealed_commits_state(volume->commits) !=
		       SEALED_COMMIT_BY_CHECKPOINT &&
	       !shared->stop_error)
		sealed_wait(shared, &shared->progress);
	label->roots = sealed_checkpoints_newest(volume->checkpoints)->roots;
	return write_detached_label(task);
}

/* Whether a replay from the newest checkpoint would fit the ring and the queue. */
static bool journal_suffices(const struct sealed_volume *volume)
{
	const struct sealed_checkpoint *base =
		sealed_checkpoints_newest(volume->checkpoints);

	return !sealed_commits_needs_checkpoint(volume->commits) &&
	       sealed_journal_can_add_label(volume->journal) &&
	       sealed_queue_could_replay(volume->queue, &base->mark);
}

static int flush_disk(struct sealed_commit_task *task) __drops_mutex
{
	struct sealed_shared *shared = &task->volume->shared;
	int error = sealed_background_begin(shared);
	u64 start_us = sealed_clock_us();

	if (error)
		return error;
	error = sealed_unflushed_flush(task->volume->unflushed);
	sealed_background_end(shared);

	sealed_trace(SEALED_TRACE_DISK_FLUSH, shared->name,
		     task->label.info.id.sequence, sealed_clock_us() - start_us,
		     error);
	if (!error)
		sealed_commits_set_flushed(task->volume->commits);
	return error;
}

static struct sealed_register *own_register(struct sealed_volume *volume)
{
	return sealed_commits_register(volume->commits);
}

/* Until the anchor has answered, a crash could bring back either state (R21). */
static void release(struct sealed_commit_task *task)
{
	struct sealed_volume *volume = task->volume;

	sealed_commits_set_anchored(volume->commits, &task->label);
	sealed_journal_release(volume->journal, &task->label);
	sealed_space_unpin_data(volume->space);
	if (task->publishes) {
		sealed_checkpoints_publish(volume->checkpoints);
		sealed_space_unpin_nodes(volume->space);
	}
}

static int cut_and_commit(struct sealed_commit_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	int error;

	task->disk_start_us = 0;
	take_moves(volume);
	if (journal_suffices(volume))
		error = write_by_journal(task);
	else
		error = write_by_checkpoint(task);
	if (!error)
		error = flush_disk(task);
	if (task->disk_start_us)
		sealed_carry_note(&task->costs.disk_us,
				  sealed_clock_us() - task->disk_start_us);
	if (!error)
		error = sealed_client_advance(volume->client,
					      own_register(volume),
					      &task->label.info.id);
	if (!error)
		release(task);
	return error;
}

static void commit_once(struct sealed_commit_task *task) __drops_mutex
{
	struct sealed_volume *volume = task->volume;
	int error = 0;

	sealed_commits_enter(volume->commits, SEALED_COMMIT_CUTTING);
	await_writers(volume);
	if (should_cut(volume))
		error = cut_and_commit(task);
	if (error)
		sealed_stop_writing(&volume->shared, error);
	sealed_commits_enter(volume->commits, SEALED_COMMIT_IDLE);
	sealed_wake_tasks(&volume->shared);
	sealed_flushes_complete(volume->shared.flushes, 0,
				sealed_anchored_sequence(volume), 0);
	if (sealed_commits_sizing(volume->commits)->features &
	    SEALED_FEATURE_CARRY)
		sealed_client_ask_if_it_carries(volume->client);
}

static bool is_due(const void *context)
{
	const struct sealed_commit_task *task = context;
	const struct sealed_volume *volume = task->volume;
	const struct sealed_shared *shared = &volume->shared;

	/* Whoever stops a volume has the mutex, and so cannot end its flushes. */
	return should_cut(volume) ||
	       sealed_client_attach_is_due(volume->client) ||
	       (shared->stop_error &&
		sealed_flushes_pending(shared->flushes)) ||
	       task->heartbeat_ms != shared->options.anchor_heartbeat_ms;
}

static void step(void *context) __drops_mutex
{
	struct sealed_commit_task *task = context;
	struct sealed_volume *volume = task->volume;
	struct sealed_shared *shared = &volume->shared;

	task->heartbeat_ms = shared->options.anchor_heartbeat_ms;
	if (sealed_client_attach_is_due(volume->client))
		sealed_client_attach(volume->client, own_register(volume),
				     NULL);
	if (should_cut(volume))
		commit_once(task);
	if (shared->stop_error)
		sealed_flushes_complete(shared->flushes, 0, U64_MAX,
					shared->stop_error);
}

static u32 tick(void *context) __drops_mutex
{
	struct sealed_commit_task *task = context;

	return sealed_client_heartbeat(task->volume->client,
				       own_register(task->volume));
}

const struct sealed_task_type sealed_commit_type = {
	.name = "commit",
	.is_due = is_due,
	.step = step,
	.tick = tick,
};
