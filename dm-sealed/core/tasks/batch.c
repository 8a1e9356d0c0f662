// SPDX-License-Identifier: GPL-2.0-or-later
#include "batch.h"

/* Of about one entry's work each. */
#define STEPS_PER_YIELD 256
#define STEPS_PER_LOAD 16
#define FEW_ENTRIES 2

struct batch {
	struct sealed_volume *volume;
	const struct sealed_mark *anchored; /* moves on while we wait */
	bool replay;
	u32 steps;
};

/* Cached leaves need no I/O, so this is what lets others have the mutex. */
static int make_way(struct batch *batch, u32 steps) __drops_mutex
{
	struct sealed_shared *shared = &batch->volume->shared;

	batch->steps += steps;
	if (batch->steps >= STEPS_PER_YIELD) {
		batch->steps = 0;
		sealed_wake(shared, &shared->room);
		sealed_unlock(shared);
		sealed_lock(shared);
	}
	return sealed_background_yield(shared);
}

static int load_map_for(struct batch *batch,
			const struct sealed_pointer *pointer) __drops_mutex
{
	struct sealed_volume *volume = batch->volume;

	if (!sealed_pointer_is_stored(pointer) ||
	    sealed_map_has_block(volume->map, SEALED_REGION_DATA,
				 sealed_pointer_address(pointer)))
		return 0;
	batch->steps += STEPS_PER_LOAD;
	return sealed_editor_load_map(volume->editor, SEALED_REGION_DATA,
				      pointer);
}

/*
 * If what supersedes @old is not @anchored, it belongs to the oldest unanchored
 * transaction, and a crash brings back the state before that one (R13).
 */
static int release(struct batch *batch, const struct sealed_pointer *old,
		   bool anchored)
{
	struct sealed_volume *volume = batch->volume;
	u64 address = sealed_pointer_address(old);
	enum sealed_block_state state;
	bool needed;

	if (!sealed_pointer_is_stored(old))
		return 0;
	state = sealed_space_get(volume->space, address);
	/* It was freed before the crash, and a replayed block has it now (R15). */
	if (state == SEALED_BLOCK_HELD && batch->replay)
		return 0;
	if (state != SEALED_BLOCK_LIVE)
		return -SEALED_ERR_CORRUPT;

	needed = !anchored && !sealed_keys_made_since(&volume->shared.keys, old,
						      batch->anchored->nonces);
	sealed_space_set(volume->space, address,
			 needed ? SEALED_BLOCK_PINNED : SEALED_BLOCK_FREE);
	return 0;
}

static void set_live(struct batch *batch, const struct sealed_entry *entry)
{
	u64 address = sealed_pointer_address(&entry->pointer);

	sealed_space_set(batch->volume->space, address, SEALED_BLOCK_LIVE);
	sealed_census_note(batch->volume->census, address);
}

static int apply_entry(struct batch *batch, struct sealed_pointer *leaf,
		       u32 index) __drops_mutex
{
	struct sealed_volume *volume = batch->volume;
	u32 mask = sealed_fanout(&volume->shared.geometry) - 1;
	const struct sealed_entry *entry;
	struct sealed_pointer *slot;
	u64 position;
	int error;

	entry = sealed_queue_take_sorted(volume->queue, index, &position);
	slot = &leaf[entry->block & mask];
	error = load_map_for(batch, slot);
	if (!error && batch->replay)
		error = load_map_for(batch, &entry->pointer);
	if (!error)
		error = release(batch, slot,
				position < batch->anchored->entries);
	if (error)
		return error;

	*slot = entry->pointer;
	if (!batch->replay)
		set_live(batch, entry);
	return 0;
}

/*
 * Needs no lock, since the entries are frozen and only we change a dirty leaf.
 * Brings both into the CPU's cache, and returns where that leaf's entries end.
 */
static u32 warm_up(const struct sealed_volume *volume,
		   const struct sealed_pointer *leaf, u32 first, u32 count)
{
	u32 mask = sealed_fanout(&volume->shared.geometry) - 1;
	const struct sealed_queue *queue = volume->queue;
	u64 index = sealed_queue_sorted_leaf(queue, first);
	u32 end = first;

	for (; end < count && sealed_queue_sorted_leaf(queue, end) == index;
	     end++)
		(void)READ_ONCE(
			leaf[sealed_queue_peek_sorted(queue, end)->block & mask]
				.place[0]);
	return end;
}

/*
 * Returns where the entries for the leaf of entry @first end. Each will miss the
 * CPU's cache several times, so this has those misses overlap. If there are enough
 * to pay for it, writers have the mutex meanwhile.
 */
static u32 look_over(struct sealed_volume *volume,
		     const struct sealed_pointer *leaf, u32 first,
		     u32 count) __drops_mutex
{
	u32 mask = sealed_fanout(&volume->shared.geometry) - 1;
	const struct sealed_queue *queue = volume->queue;
	u32 end;

	if (first + FEW_ENTRIES < count &&
	    sealed_queue_sorted_leaf(queue, first + FEW_ENTRIES) ==
		    sealed_queue_sorted_leaf(queue, first)) {
		sealed_unlock(&volume->shared);
		end = warm_up(volume, leaf, first, count);
		sealed_lock(&volume->shared);
	} else {
		end = warm_up(volume, leaf, first, count);
	}
	/* Where a leaf has more, they are neighbours and share their lines. */
	for (u32 i = first; end - first <= mask / 2 && i < end; i++) {
		const struct sealed_entry *entry =
			sealed_queue_peek_sorted(queue, i);

		sealed_space_prefetch(volume->space,
				      sealed_pointer_address(&entry->pointer));
		sealed_space_prefetch(
			volume->space,
			sealed_pointer_address(&leaf[entry->block & mask]));
	}
	return end;
}

/* Reads the next leaves from entry @i on, and returns the first entry beyond. */
static u32 read_ahead(struct sealed_volume *volume, u32 i,
		      u32 count) __drops_mutex
{
	while (i < count && sealed_read_ahead_want(
				    volume->read_ahead,
				    sealed_queue_sorted_leaf(volume->queue, i)))
		i++;
	sealed_read_ahead_load(volume->read_ahead);
	return i;
}

static int apply_entries(struct batch *batch, u64 end) __drops_mutex
{
	struct sealed_volume *volume = batch->volume;
	struct sealed_queue *queue = volume->queue;
	u32 count = sealed_queue_sort(queue, end);
	u32 i = 0, read_up_to = 0;

	while (i < count) {
		u64 index = sealed_queue_sorted_leaf(queue, i);
		struct sealed_pointer *leaf;
		u32 first = i, leaf_end;
		int error;

		if (i == read_up_to)
			read_up_to = read_ahead(volume, i, count);
		error = sealed_editor_edit(volume->editor, index, &leaf);
		if (error)
			return error;
		leaf_end = look_over(volume, leaf, first, count);
		while (!error && i < leaf_end)
			error = apply_entry(batch, leaf, i++);
		if (!error)
			error = make_way(batch, i - first);
		if (error)
			return error;
	}

	/* Only now, or release() could take one for the block that it replaced. */
	for (i = 0; batch->replay && i < count; i++)
		set_live(batch, sealed_queue_at(queue, i));
	sealed_queue_drop_sorted(queue);
	return 0;
}

static int discard_slot(struct batch *batch, struct sealed_pointer *slot,
			u64 position) __drops_mutex
{
	int error = load_map_for(batch, slot);
	bool anchored = position < batch->anchored->ranges;

	if (!error)
		error = release(batch, slot, anchored);
	if (error)
		return error;
	if (sealed_pointer_is_stored(slot))
		sealed_trim_note(batch->volume->trim,
				 sealed_pointer_address(slot),
				 batch->anchored->sequence + !anchored);
	memset(slot, 0, sizeof(*slot));
	return 0;
}

/* Moves *@index on to the next leaf that could hold anything. */
static int discard_in_leaf(struct batch *batch,
			   const struct sealed_range *range, u64 position,
			   u64 *index) __drops_mutex
{
	struct sealed_editor *editor = batch->volume->editor;
	u32 fanout = sealed_fanout(&batch->volume->shared.geometry);
	u64 leaf_index = *index, base = leaf_index * fanout;
	u32 first = max_t(u64, range->block, base) - base;
	u32 end = min_t(u64, range->block + range->count - base, fanout);
	const struct sealed_pointer *seen;
	struct sealed_pointer *leaf;
	int error;

	error = sealed_editor_peek(editor, leaf_index, &seen, index);
	if (error || !seen ||
	    sealed_is_zero(&seen[first], (end - first) * sizeof(*seen)))
		return error;

	error = sealed_editor_edit(editor, leaf_index, &leaf);
	for (u32 i = first; i < end && !error; i++)
		error = discard_slot(batch, &leaf[i], position);
	batch->steps += end - first;
	return error;
}

static int apply_range(struct batch *batch, const struct sealed_range *range,
		       u64 position) __drops_mutex
{
	u32 shift = batch->volume->shared.geometry.fanout_shift;
	u64 end = ((range->block + range->count - 1) >> shift) + 1;
	u64 index = range->block >> shift;
	u64 read_up_to = index;
	int error = 0;

	while (index < end && !error) {
		if (index >= read_up_to)
			read_up_to = sealed_read_ahead_range(
				batch->volume->read_ahead, index, end);
		error = discard_in_leaf(batch, range, position, &index) ?:
				make_way(batch, 1);
	}
	return error;
}

int sealed_batch_apply(struct sealed_volume *volume,
		       const struct sealed_mark *end, bool replay) __drops_mutex
{
	struct batch batch = {
		.volume = volume,
		.anchored = sealed_commits_anchored_cut(volume->commits),
		.replay = replay,
	};
	const struct sealed_range *range;
	u64 position;

	while ((range = sealed_queue_oldest_range(volume->queue, end->ranges,
						  &position))) {
		int error = apply_entries(&batch, range->position) ?:
				    apply_range(&batch, range, position);

		if (error)
			return error;
		sealed_queue_drop_range(volume->queue);
	}
	return apply_entries(&batch, end->entries);
}
