// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes a batch of the queue into the tree, and releases what it supersedes.
 * Discards keep their place in the order (R2); the entries between two of them
 * go by leaf. Entries leave the queue only once the tree has them.
 */
#include "engine.h"

/* Of about one entry's work each. */
#define STEPS_PER_BREATH 256
#define PREFETCH_DISTANCE 8

/* Waits. Cached leaves need no I/O, so this is what lets others in. */
static int breathe(struct sealed_volume *volume, u32 steps)
{
	volume->apply.steps += steps;
	if (volume->apply.steps >= STEPS_PER_BREATH) {
		volume->apply.steps = 0;
		sealed_cond_broadcast(volume->room);
		sealed_unlock(volume);
		sealed_lock(volume);
	}
	return sealed_gate_yield(volume);
}

/* Waits. Makes sure that the map knows the block that @pointer names. */
static int load_map_for(struct sealed_volume *volume,
			const struct sealed_pointer *pointer)
{
	if (sealed_pointer_is_hole(pointer))
		return 0;
	return sealed_map_load_block(volume, SEALED_REGION_DATA,
				     sealed_pointer_address(pointer));
}

/*
 * R13. If what supersedes @old is not @anchored, it belongs to the oldest
 * unanchored transaction, and a crash brings back the state before that one.
 */
static int release(struct sealed_volume *volume,
		   const struct sealed_pointer *old, bool anchored)
{
	u64 address = sealed_pointer_address(old);
	enum sealed_block_state state;
	bool needed;

	if (!address)
		return 0;
	state = sealed_space_get(&volume->space, address);
	/* R15: it was freed before the crash, and a replayed block has it now. */
	if (state == SEALED_BLOCK_HELD && volume->apply.replaying)
		return 0;
	if (state != SEALED_BLOCK_LIVE)
		return -SEALED_ERR_CORRUPT;

	needed = !anchored &&
		 !sealed_born_since(&volume->keys, old,
				    volume->commit.anchored_cut.births);
	sealed_space_set(&volume->space, address,
			 needed ? SEALED_BLOCK_PINNED : SEALED_BLOCK_FREE);
	return 0;
}

static void set_live(struct sealed_volume *volume, u64 position)
{
	const struct sealed_entry *entry =
		sealed_queue_entry(&volume->queue, position);

	sealed_space_set(&volume->space,
			 sealed_pointer_address(&entry->pointer),
			 SEALED_BLOCK_LIVE);
}

static int apply_entry(struct sealed_volume *volume, struct sealed_node *leaf,
		       u64 position)
{
	const struct sealed_entry *entry =
		sealed_queue_entry(&volume->queue, position);
	u32 mask = sealed_fanout(&volume->geometry) - 1;
	struct sealed_pointer *slot = &leaf->slots[entry->block & mask];
	bool replaying = volume->apply.replaying;
	int error = load_map_for(volume, slot);

	if (!error && replaying)
		error = load_map_for(volume, &entry->pointer);
	if (!error)
		error = release(volume, slot,
				position < volume->commit.anchored_cut.entries);
	if (error)
		return error;

	*slot = entry->pointer;
	if (!replaying)
		set_live(volume, position);
	volume->apply.remaining--;
	return 0;
}

/* Reads the next leaves from item @i on, and returns the first item beyond. */
static u32 read_ahead(struct sealed_volume *volume, const u64 *order, u32 i,
		      u32 count)
{
	struct sealed_apply *apply = &volume->apply;
	u32 leaves = 0;

	for (; i < count; i++) {
		u64 leaf = sealed_order_leaf(order[i]);

		if (leaves && apply->ahead[leaves - 1] == leaf)
			continue;
		if (leaves == apply->window)
			break;
		apply->ahead[leaves++] = leaf;
	}
	sealed_tree_read_ahead(volume, leaves);
	return i;
}

/* Sorted by leaf, the entries of random writes are each a cache miss. */
static void prefetch_entry(const struct sealed_queue *queue, u64 item)
{
	const struct sealed_entry *entry =
		sealed_queue_entry(queue, sealed_order_position(queue, item));

	__builtin_prefetch(entry);
	__builtin_prefetch(&entry->pointer.tag[SEALED_TAG_BYTES - 1]);
}

static int apply_entries(struct sealed_volume *volume, u64 end)
{
	struct sealed_queue *queue = &volume->queue;
	u32 count = end - queue->tail;
	u32 i = 0, read_up_to = 0;
	const u64 *order;

	if (!count)
		return 0;
	sealed_unlock(volume);
	order = sealed_queue_sort(queue, count, volume->geometry.fanout_shift);
	sealed_lock(volume);

	while (i < count) {
		u64 index = sealed_order_leaf(order[i]);
		struct sealed_node *leaf;
		u32 first = i;
		int error;

		if (i == read_up_to)
			read_up_to = read_ahead(volume, order, i, count);
		error = sealed_tree_edit_leaf(volume, index, &leaf);
		for (; !error && i < count &&
		       sealed_order_leaf(order[i]) == index;
		     i++) {
			prefetch_entry(queue,
				       order[min_t(u32, i + PREFETCH_DISTANCE,
						   count - 1)]);
			error = apply_entry(volume, leaf,
					    sealed_order_position(queue,
								  order[i]));
		}
		if (!error)
			error = breathe(volume, i - first);
		if (error)
			return error;
	}

	/* Only now, or release() could take one for the block that it replaced. */
	if (volume->apply.replaying)
		for (u64 position = queue->tail; position < end; position++)
			set_live(volume, position);
	queue->tail = end;
	return 0;
}

static int discard_slot(struct sealed_volume *volume,
			struct sealed_pointer *slot)
{
	int error = load_map_for(volume, slot);
	bool anchored = volume->queue.range_tail <
			volume->commit.anchored_cut.ranges;

	if (!error)
		error = release(volume, slot, anchored);
	if (error || sealed_pointer_is_hole(slot))
		return error;
	sealed_trim_note(volume, sealed_pointer_address(slot),
			 sealed_anchored_sequence(volume) + !anchored);
	memset(slot, 0, sizeof(*slot));
	return 0;
}

static int discard_in_leaf(struct sealed_volume *volume,
			   const struct sealed_range *range, u64 index,
			   u64 *next)
{
	u32 fanout = sealed_fanout(&volume->geometry);
	u64 base = index * fanout;
	u32 first = max_t(u64, range->block, base) - base;
	u32 end = min_t(u64, range->block + range->count - base, fanout);
	struct sealed_node *leaf;
	int error;

	error = sealed_tree_leaf(volume, &volume->apply.transfer, index, &leaf,
				 next);
	if (error || !leaf ||
	    sealed_is_zero(&leaf->slots[first],
			   (end - first) * sizeof(*leaf->slots)))
		return error;

	error = sealed_tree_edit_leaf(volume, index, &leaf);
	for (u32 i = first; i < end && !error; i++)
		error = discard_slot(volume, &leaf->slots[i]);
	volume->apply.steps += end - first;
	return error;
}

static int apply_range(struct sealed_volume *volume,
		       const struct sealed_range *range)
{
	struct sealed_apply *apply = &volume->apply;
	u32 shift = volume->geometry.fanout_shift;
	u64 end = ((range->block + range->count - 1) >> shift) + 1;
	u64 index = range->block >> shift;
	u64 read_up_to = index;
	int error = 0;

	while (index < end && !error) {
		if (index >= read_up_to) {
			u32 count = min_t(u64, end - index, apply->window);

			for (u32 i = 0; i < count; i++)
				apply->ahead[i] = index + i;
			sealed_tree_read_ahead(volume, count);
			read_up_to = index + count;
		}
		error = discard_in_leaf(volume, range, index, &index) ?:
				breathe(volume, 1);
	}
	return error;
}

static int apply_in_order(struct sealed_volume *volume,
			  const struct sealed_mark *end)
{
	struct sealed_queue *queue = &volume->queue;

	for (; queue->range_tail < end->ranges; queue->range_tail++) {
		const struct sealed_range *range =
			sealed_queue_range(queue, queue->range_tail);
		int error = apply_entries(volume, range->position) ?:
				    apply_range(volume, range);

		if (error)
			return error;
	}
	return apply_entries(volume, end->entries);
}

/*
 * One bit says that a block is pinned, not by which transaction. So the open
 * one's updates wait while its predecessor is being committed (R21).
 */
static void await_older_commit(struct sealed_volume *volume,
			       const struct sealed_mark *end)
{
	if (end->sequence > sealed_anchored_sequence(volume) + 1)
		sealed_count(volume, SEALED_COUNT_APPLY_WAITS, 1);
	while (end->sequence > sealed_anchored_sequence(volume) + 1 &&
	       !volume->stop_error)
		sealed_wait(volume, volume->progress);
}

int sealed_apply_batch(struct sealed_volume *volume,
		       const struct sealed_mark *end)
{
	struct sealed_apply *apply = &volume->apply;
	struct sealed_queue *queue = &volume->queue;
	int error;

	apply->frozen = *end;
	apply->remaining = end->entries - queue->tail;
	apply->wanted = false;
	queue->barrier = max_t(u64, queue->barrier, end->entries);
	sealed_cond_broadcast(volume->room);

	/* Reads find staged blocks only through the queue. */
	error = sealed_writeback_drain(volume, &apply->transfer, end->staged,
				       0);
	await_older_commit(volume, end);
	if (!error)
		error = sealed_gate_enter(volume);
	if (error)
		return error;
	error = apply_in_order(volume, end);
	sealed_gate_leave(volume);
	if (error)
		return error;

	apply->applied = *end;
	apply->replaying = false;
	sealed_cond_broadcast(volume->room);
	return 0;
}
