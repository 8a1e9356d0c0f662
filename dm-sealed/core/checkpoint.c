// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The apply task: when to take the queue into the tree, and when to write the
 * tree and the space map out as a checkpoint, which a later label publishes.
 * It does one thing at a time, so a checkpoint is exactly a batch's end.
 */
#include "engine.h"

/* Bounds what open must read where the ring is large and the queue small. */
#define MIN_REPLAY_BLOCKS 2048
#define ENTRIES_PER_REPLAY_BLOCK 32

const struct sealed_checkpoint *
sealed_checkpoint_newest(const struct sealed_volume *volume)
{
	const struct sealed_apply *apply = &volume->apply;

	return apply->has_pending ? &apply->pending : &apply->anchored;
}

bool sealed_checkpoint_covers_queue(const struct sealed_volume *volume)
{
	const struct sealed_mark *mark =
		&sealed_checkpoint_newest(volume)->mark;
	const struct sealed_queue *queue = &volume->queue;

	return queue->head - mark->entries <= queue->capacity &&
	       queue->range_head - mark->ranges <= queue->range_capacity;
}

void sealed_checkpoint_anchored(struct sealed_volume *volume)
{
	volume->apply.anchored = volume->apply.pending;
	volume->apply.has_pending = false;
	sealed_space_unpin_nodes(&volume->space);
}

/* Whether the stretch between two marks fills so many eighths of any budget. */
static bool fills(const struct sealed_volume *volume,
		  const struct sealed_mark *from, const struct sealed_mark *to,
		  u32 eighths)
{
	const struct sealed_queue *queue = &volume->queue;
	u32 replay = max_t(u32, MIN_REPLAY_BLOCKS,
			   queue->capacity / ENTRIES_PER_REPLAY_BLOCK);
	u32 ring = min_t(u32, sealed_ring_blocks(&volume->geometry), replay);

	return (to->entries - from->entries) * 8 >= queue->capacity * eighths ||
	       (to->ranges - from->ranges) * 8 >=
		       queue->range_capacity * eighths ||
	       (to->position - from->position) * 8 >= ring * eighths;
}

static bool batch_due(const struct sealed_volume *volume)
{
	const struct sealed_apply *apply = &volume->apply;
	struct sealed_mark now = sealed_mark_now(volume);
	u64 entries = now.entries - apply->frozen.entries;

	if (fills(volume, &apply->frozen, &now, 3))
		return true;
	if (sealed_queue_is_empty(&volume->queue))
		return false;
	/* Superseded and discarded blocks come back only through the tree. */
	return apply->wanted ||
	       volume->commit.anchored_cut.ranges > apply->frozen.ranges ||
	       entries > sealed_space_free_blocks(&volume->space,
						  SEALED_REGION_DATA);
}

/* R9. After an overflow, no label could use it either. */
static bool checkpoint_due(const struct sealed_volume *volume)
{
	const struct sealed_apply *apply = &volume->apply;

	return !apply->has_pending && !volume->journal.overflowed &&
	       fills(volume, &apply->anchored.mark, &apply->applied, 2);
}

static int write_checkpoint(struct sealed_volume *volume)
{
	struct sealed_apply *apply = &volume->apply;
	struct sealed_checkpoint *pending = &apply->pending;
	int error = sealed_gate_enter(volume);

	if (error)
		return error;
	if (apply->has_pending)
		sealed_count(volume, SEALED_COUNT_CHECKPOINTS_DROPPED, 1);
	apply->has_pending = false;

	error = sealed_tree_write_dirty(volume);
	if (!error) {
		apply->frozen_births = volume->keys.births;
		sealed_space_pin_nodes(&volume->space);
		error = sealed_map_store(volume, &pending->roots.map);
	}
	sealed_gate_leave(volume);
	if (error)
		return error;

	pending->roots.tree = volume->root;
	for (int region = 0; region < SEALED_REGIONS; region++)
		pending->roots.live_blocks[region] =
			volume->space.pools[region].live_blocks;
	pending->mark = apply->applied;
	pending->births = volume->keys.births;
	apply->has_pending = true;
	sealed_count(volume, SEALED_COUNT_CHECKPOINTS, 1);
	return 0;
}

/* R15: in a batch of its own, and before any checkpoint. */
static int apply_replay(struct sealed_volume *volume)
{
	struct sealed_mark end = volume->apply.frozen;

	return sealed_apply_batch(volume, &end);
}

static int apply_queue(struct sealed_volume *volume)
{
	struct sealed_mark end = sealed_mark_now(volume);

	return sealed_apply_batch(volume, &end);
}

/* R8: the tree is frozen exactly at the cut. */
static int checkpoint_at_cut(struct sealed_volume *volume)
{
	struct sealed_mark end = volume->commit.cut;
	int error = sealed_apply_batch(volume, &end) ?:
						       write_checkpoint(volume);

	if (!error) {
		volume->commit.checkpoint_ready = true;
		sealed_cond_broadcast(volume->progress);
	}
	return error;
}

typedef int (*job_t)(struct sealed_volume *volume);

static job_t next_job(const struct sealed_volume *volume)
{
	if (volume->stop_error)
		return NULL;
	if (volume->apply.replaying)
		return apply_replay;
	/* Then the tree rests: a dropped checkpoint's nodes are still pinned. */
	if (volume->commit.by_checkpoint)
		return volume->commit.checkpoint_ready ? NULL :
							 checkpoint_at_cut;
	if (checkpoint_due(volume))
		return write_checkpoint;
	if (batch_due(volume))
		return apply_queue;
	return sealed_trim_due(volume) ? sealed_trim_step : NULL;
}

void sealed_checkpoint_run(void *argument)
{
	struct sealed_volume *volume = argument;
	job_t job;

	sealed_lock(volume);
	while ((job = next_job(volume))) {
		int error = job(volume);

		if (error)
			sealed_stop_writing(volume, error);
	}
	volume->apply.running = false;
	sealed_unlock(volume);
}

void sealed_checkpoint_poke(struct sealed_volume *volume)
{
	if (volume->apply.running || !next_job(volume))
		return;
	volume->apply.running = true;
	sealed_task_kick(volume->apply.task);
}
