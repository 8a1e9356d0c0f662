// SPDX-License-Identifier: GPL-2.0-or-later
#include "convert.h"

/* Under a rate limit a stretch is short, so that the progress shows. */
#define STRETCH_SECONDS 4
/* An unreadable block gets so long even where the disk's timeout is shorter. */
#define LEAST_PATIENCE_MS 10000
/* If more of so many samples fail, it is not sectors but a part of the disk. */
#define SAMPLES 256
#define MAX_BAD_SAMPLES 4

enum stage {
	IDLE,
	STARTING, /* until the tree has all that was accepted under the old key */
	PLANNING,
	CHECKING,
	ENDING, /* until a label that needs no old key is anchored */
};

/* What has failed while the anchored label read well. Zeros if nothing has. */
struct suspect {
	u32 failures;
	u64 block;
	bool is_node; /* above that block */
	u64 since_us;
	bool is_alone; /* after the timeout, the rest of the disk could be read */
};

struct sealed_converter {
	struct sealed_volume *volume;
	struct sealed_transfer *transfer;
	struct sealed_read_ahead *ahead;
	void **buffer;
	u32 most_moves, window;

	enum stage stage;
	u64 awaited; /* a commit's sequence number */
	u64 checked, planned;
	u32 moves; /* in this stretch */
	u32 group; /* where the search for an unloaded one goes on */
	u64 read_up_to; /* a leaf */
	u64 renewed_leaf; /* the last that the editor was asked for */
	struct suspect suspect;
};

struct sealed_converter *sealed_converter_create(struct sealed_volume *volume,
						 u32 moves, u32 window)
{
	struct sealed_shared *shared = &volume->shared;
	u64 *account = &shared->memory_bytes;
	struct sealed_converter *converter =
		sealed_alloc_counted(account, sizeof(*converter));

	if (!converter)
		return NULL;
	converter->volume = volume;
	converter->most_moves = moves;
	converter->window = window;
	converter->transfer = sealed_transfer_create(account, shared->disk);
	converter->ahead =
		sealed_read_ahead_create(shared, volume->tree, window);
	converter->buffer = sealed_blocks_alloc(account, 1);
	if (converter->transfer && converter->ahead && converter->buffer)
		return converter;
	sealed_converter_destroy(converter);
	return NULL;
}

void sealed_converter_destroy(struct sealed_converter *converter)
{
	if (!converter)
		return;
	sealed_blocks_free(converter->buffer);
	sealed_read_ahead_destroy(converter->ahead);
	sealed_transfer_destroy(converter->transfer);
	sealed_free(converter);
}

/* Even on a volume with no feature: a command has asked for this work (R35). */
static void await_checkpoint(struct sealed_converter *converter,
			     enum stage stage)
{
	struct sealed_volume *volume = converter->volume;

	converter->stage = stage;
	converter->awaited = sealed_open_sequence(volume);
	sealed_commits_note_repair(volume->commits);
	sealed_commits_ask_upkeep(volume->commits);
}

void sealed_convert_begin(struct sealed_converter *converter,
			  const struct sealed_rekey_info *from)
{
	struct sealed_volume *volume = converter->volume;

	*sealed_commits_rekey(volume->commits) = *from;
	converter->checked = from->position;
	converter->renewed_leaf = U64_MAX;
	/* They would put old pointers where the check takes all for new. */
	sealed_moves_supersede(volume->moves, 0, U64_MAX);
	await_checkpoint(converter, STARTING);
}

bool sealed_convert_is_active(const struct sealed_converter *converter)
{
	return converter->stage != IDLE;
}

bool sealed_convert_is_waiting(const struct sealed_converter *converter)
{
	return sealed_anchored_sequence(converter->volume) <
		       converter->awaited ||
	       sealed_editor_owes_leaf(converter->volume->editor);
}

bool sealed_convert_is_planning(const struct sealed_converter *converter)
{
	return converter->stage == PLANNING;
}

static u64 size_blocks(const struct sealed_converter *converter)
{
	return sealed_commits_shape(converter->volume->commits)->size_blocks;
}

static u32 leaf_shift(const struct sealed_converter *converter)
{
	return converter->volume->shared.geometry.fanout_shift;
}

static const struct sealed_pointer *
slot_of(const struct sealed_converter *converter,
	const struct sealed_pointer *leaf, u64 block)
{
	return &leaf[block & (BIT_ULL(leaf_shift(converter)) - 1)];
}

/* @leaf is @block's. Whatever the queue has is new. */
static bool is_old(const struct sealed_converter *converter,
		   const struct sealed_pointer *leaf, u64 block)
{
	const struct sealed_pointer *pointer = slot_of(converter, leaf, block);
	const struct sealed_volume *volume = converter->volume;

	return sealed_pointer_is_stored(pointer) &&
	       !sealed_keys_is_new(&volume->shared.keys, pointer) &&
	       !sealed_queue_find(volume->queue, block);
}

/* As sealed_tree_leaf(), but @block and *@end count blocks, up to @limit. */
static int find_leaf(struct sealed_converter *converter, u64 block, u64 limit,
		     const struct sealed_pointer **leaf, u64 *end) __drops_mutex
{
	u32 shift = leaf_shift(converter);
	int error;

	if (block >> shift >= converter->read_up_to)
		converter->read_up_to = sealed_read_ahead_range(
			converter->ahead, block >> shift,
			((limit - 1) >> shift) + 1);
	error = sealed_tree_leaf(converter->volume->tree, converter->transfer,
				 block >> shift, leaf, end);
	*end = min_t(u64, *end << shift, limit);
	return error;
}

static void enter(struct sealed_converter *converter, enum stage stage)
{
	converter->stage = stage;
	converter->read_up_to = 0;
	converter->moves = 0;
}

static enum sealed_sweep_result plan_again(struct sealed_converter *converter)
{
	converter->planned = converter->checked;
	enter(converter, PLANNING);
	return SEALED_SWEEP_GOES_ON;
}

static enum sealed_sweep_result end_stretch(struct sealed_converter *converter)
{
	enter(converter, CHECKING);
	return SEALED_SWEEP_NEEDS_COMMIT;
}

static u32 stretch_moves(const struct sealed_converter *converter)
{
	u64 rate = sealed_commits_rekey(converter->volume->commits)->rate;

	if (!rate)
		return converter->most_moves;
	return clamp_t(u64, rate / SEALED_BLOCK_BYTES * STRETCH_SECONDS,
		       SEALED_CLUSTER_BLOCKS, converter->most_moves);
}

/* Plans for the blocks from @planned to @end. False if they must wait for space. */
static bool plan_cluster(struct sealed_converter *converter,
			 const struct sealed_pointer *leaf, u64 end)
{
	struct sealed_volume *volume = converter->volume;
	struct sealed_allocator *allocator =
		volume->allocators[SEALED_REGION_DATA];
	u64 first = converter->planned & -(u64)SEALED_CLUSTER_BLOCKS;
	u64 wanted = 0, home = 0;
	bool needs_home;
	u32 one = 1;

	for (u64 block = converter->planned; block < end; block++)
		if (is_old(converter, leaf, block) &&
		    !sealed_moves_find(volume->moves, block))
			wanted |= BIT_ULL(block - first);
	needs_home = hweight64(wanted) > 1 &&
		     sealed_has_clusters(&volume->shared.geometry);
	if (needs_home)
		home = sealed_allocator_find_clusters(allocator, &one);
	/* A commit frees whole clusters, but is not worth it for a few. */
	if (needs_home && !home &&
	    !sealed_allocator_has(allocator, converter->moves + 1))
		return false;

	for (; converter->planned < end; converter->planned++) {
		u64 block = converter->planned, address = home + block - first;

		if (!(wanted & BIT_ULL(block - first)))
			continue;
		if (!home) {
			if (!sealed_allocator_has(allocator, 1))
				return false;
			address = sealed_allocator_take(allocator,
							SEALED_BLOCK_HELD);
			sealed_strays_count(volume->strays, needs_home);
		}
		sealed_moves_plan(volume->moves, block,
				  slot_of(converter, leaf, block), address);
		converter->moves++;
	}
	return true;
}

/* With no move of its own to commit, it can only wait for the user's flush. */
static enum sealed_sweep_result await_space(struct sealed_converter *converter)
{
	return converter->moves ? end_stretch(converter) :
				  SEALED_SWEEP_NEEDS_REST;
}

static enum sealed_sweep_result plan(struct sealed_converter *converter,
				     u32 most) __drops_mutex
{
	const struct sealed_moves *moves = converter->volume->moves;
	u64 size = size_blocks(converter);

	for (u32 reads = converter->window; reads; reads--) {
		const struct sealed_pointer *leaf;
		u64 end;

		/* The second bounds how much a crash undoes, if few blocks are old. */
		if (converter->planned >= size ||
		    (converter->planned - converter->checked) >>
			    leaf_shift(converter) >= converter->most_moves)
			return end_stretch(converter);
		/* A bad node is left to the check. */
		find_leaf(converter, converter->planned, size, &leaf, &end);
		while (leaf && converter->planned < end) {
			u64 next = (converter->planned |
				    (SEALED_CLUSTER_BLOCKS - 1)) +
				   1;

			if (converter->moves + SEALED_CLUSTER_BLOCKS >
			    stretch_moves(converter))
				return end_stretch(converter);
			if (sealed_moves_room(moves) < SEALED_CLUSTER_BLOCKS ||
			    sealed_moves_planned(moves) +
					    SEALED_CLUSTER_BLOCKS >
				    most)
				return SEALED_SWEEP_GOES_ON;
			if (!plan_cluster(converter, leaf,
					  min_t(u64, next, end)))
				return await_space(converter);
		}
		converter->planned = end;
	}
	return SEALED_SWEEP_GOES_ON;
}

static int read_old(struct sealed_converter *converter,
		    struct sealed_identity identity,
		    struct sealed_pointer pointer) __drops_mutex
{
	struct sealed_shared *shared = &converter->volume->shared;
	int error;

	sealed_unlock(shared);
	error = sealed_transfer_read_one(converter->transfer,
					 sealed_pointer_address(&pointer),
					 *converter->buffer) ?:
			sealed_unseal(&shared->keys, identity, &pointer,
				      *converter->buffer);
	sealed_lock(shared);
	return error;
}

static bool disk_answers(struct sealed_converter *converter) __drops_mutex
{
	return sealed_disk_answers(&converter->volume->shared,
				   converter->transfer, *converter->buffer);
}

/* Such as one device of several, which need not be the one with the label. */
static bool part_is_away(struct sealed_converter *converter) __drops_mutex
{
	struct sealed_volume *volume = converter->volume;
	u64 blocks = sealed_commits_shape(volume->commits)->disk_blocks;
	struct sealed_shared *shared = &volume->shared;
	u32 bad = 0;

	for (u32 i = 0; i < SAMPLES && bad <= MAX_BAD_SAMPLES; i++) {
		sealed_unlock(shared);
		bad += !!sealed_transfer_read_one(converter->transfer,
						  blocks * i / SAMPLES,
						  *converter->buffer);
		sealed_lock(shared);
		if (sealed_background_yield(shared))
			return true;
	}
	if (bad > MAX_BAD_SAMPLES)
		sealed_log(
			SEALED_LOG_WARNING, shared->name,
			"the change of key waits: much of the disk is unreadable; bring it back, or discard what it held");
	return bad > MAX_BAD_SAMPLES;
}

/* For the block at @checked. Returns how often it has failed before. */
static u32 note_failure(struct sealed_converter *converter, bool is_node)
{
	struct suspect *suspect = &converter->suspect;

	if (!suspect->failures || suspect->block != converter->checked ||
	    suspect->is_node != is_node)
		*suspect = (struct suspect){ .block = converter->checked,
					     .is_node = is_node,
					     .since_us = sealed_clock_us() };
	return suspect->failures++;
}

static enum sealed_sweep_result start_afresh(struct sealed_converter *converter)
{
	converter->suspect = (struct suspect){};
	return SEALED_SWEEP_NEEDS_REST;
}

/* Nobody waits for an unreadable block, so each gets the whole timeout. */
static enum sealed_sweep_result
bear_with(struct sealed_converter *converter) __drops_mutex
{
	u32 timeout_ms = converter->volume->shared.options.disk_timeout_ms;

	if (sealed_clock_us() - converter->suspect.since_us <
	    max_t(u64, timeout_ms, LEAST_PATIENCE_MS) * 1000)
		return SEALED_SWEEP_NEEDS_REST;
	if (part_is_away(converter))
		return start_afresh(converter);
	/* It must fail once more, since that part may just have come back. */
	converter->suspect.is_alone = true;
	return SEALED_SWEEP_GOES_ON;
}

/*
 * A leaf is stored anew when one of its pointers is replaced, also by a replay. This
 * is for a leaf that is bad, or that may have only pointers which stay.
 */
static enum sealed_sweep_result renew(struct sealed_converter *converter,
				      u64 block)
{
	converter->suspect = (struct suspect){};
	converter->renewed_leaf = block >> leaf_shift(converter);
	sealed_editor_want_leaf(converter->volume->editor,
				converter->renewed_leaf);
	return SEALED_SWEEP_GOES_ON;
}

/*
 * For the block at @checked, which is still old. Passing it by is final, since its
 * key will go, and so needs the evidence that giving up a node does (R44).
 */
static enum sealed_sweep_result
examine(struct sealed_converter *converter,
	struct sealed_pointer pointer) __drops_mutex
{
	struct sealed_identity identity = { SEALED_KIND_DATA, 0,
					    converter->checked };
	struct sealed_shared *shared = &converter->volume->shared;
	int error = read_old(converter, identity, pointer);
	const struct sealed_pointer *leaf;
	u64 end;

	if (!error) {
		converter->suspect = (struct suspect){};
		return plan_again(converter);
	}
	if (!disk_answers(converter))
		return start_afresh(converter);
	/* It may have been written meanwhile, and its place used again (R3). */
	find_leaf(converter, identity.index, identity.index + 1, &leaf, &end);
	if (!leaf || !is_old(converter, leaf, identity.index))
		return SEALED_SWEEP_GOES_ON;

	if (!note_failure(converter, false))
		return SEALED_SWEEP_GOES_ON;
	if (error != -SEALED_ERR_CORRUPT && !converter->suspect.is_alone)
		return bear_with(converter);

	sealed_report_bad(shared, identity, error);
	sealed_count(shared, SEALED_COUNT_REKEY_LOSSES, 1);
	return renew(converter, converter->checked++);
}

/* The editor asks for less, since it mostly has a write that cannot wait. */
static enum sealed_sweep_result examine_node(struct sealed_converter *converter,
					     int error) __drops_mutex
{
	if (!disk_answers(converter))
		return start_afresh(converter);
	note_failure(converter, true);
	if (error == -SEALED_ERR_CORRUPT || converter->suspect.is_alone)
		return renew(converter, converter->checked);
	return bear_with(converter);
}

static bool has_lost_block(const struct sealed_converter *converter,
			   const struct sealed_pointer *leaf)
{
	for (u32 i = 0; i < BIT_ULL(leaf_shift(converter)); i++)
		if (sealed_pointer_is_lost(&leaf[i]))
			return true;
	return false;
}

/* The map is stored anew by the very commit whose label needs no old key (R43). */
static enum sealed_sweep_result finish(struct sealed_converter *converter)
{
	struct sealed_volume *volume = converter->volume;

	/* Growth has added a group while the mutex was dropped. */
	if (sealed_space_unloaded_groups(volume->space))
		return SEALED_SWEEP_GOES_ON;
	sealed_map_renew(volume->map);
	*sealed_commits_rekey(volume->commits) = (struct sealed_rekey_info){};
	await_checkpoint(converter, ENDING);
	return SEALED_SWEEP_GOES_ON;
}

static enum sealed_sweep_result
check(struct sealed_converter *converter) __drops_mutex
{
	for (u32 reads = converter->window; reads; reads--) {
		const struct sealed_pointer *leaf;
		u64 first = converter->checked, end;
		int error;

		if (first >= size_blocks(converter))
			return finish(converter);
		if (first >= converter->planned)
			return plan_again(converter);
		error = find_leaf(converter, first, converter->planned, &leaf,
				  &end);
		if (error)
			return examine_node(converter, error);
		if (converter->suspect.is_node)
			converter->suspect = (struct suspect){};
		if (leaf && has_lost_block(converter, leaf) &&
		    converter->renewed_leaf != first >> leaf_shift(converter))
			return renew(converter, first);

		for (; leaf && converter->checked < end; converter->checked++)
			if (is_old(converter, leaf, converter->checked))
				return examine(converter,
					       *slot_of(converter, leaf,
							converter->checked));
		converter->checked = end;
		sealed_commits_rekey(converter->volume->commits)->position =
			end;
	}
	return SEALED_SWEEP_GOES_ON;
}

static enum sealed_sweep_result
load_map(struct sealed_converter *converter) __drops_mutex
{
	struct sealed_volume *volume = converter->volume;
	int error;

	do
		converter->group = (converter->group + 1) %
				   sealed_space_groups(volume->space);
	while (sealed_space_is_loaded(volume->space, converter->group));
	/* It only reads, and may wait for the apply task. */
	sealed_background_end(&volume->shared);
	error = sealed_map_load_group(volume->map, converter->group);
	sealed_background_return(&volume->shared);
	return error ? SEALED_SWEEP_NEEDS_REST : SEALED_SWEEP_GOES_ON;
}

static enum sealed_sweep_result
drop_old_key(struct sealed_converter *converter) __drops_mutex
{
	struct sealed_shared *shared = &converter->volume->shared;

	sealed_unlock(shared);
	sealed_ciphers_drop_old(shared->keys.ciphers);
	sealed_lock(shared);
	converter->stage = IDLE;
	sealed_log(SEALED_LOG_INFO, shared->name, "the key has been changed");
	sealed_notify(shared, SEALED_NOTICE_STATE);
	return SEALED_SWEEP_IS_DONE;
}

enum sealed_sweep_result sealed_convert(struct sealed_converter *converter,
					u32 moves) __drops_mutex
{
	if (converter->stage == ENDING)
		return drop_old_key(converter);
	if (sealed_space_unloaded_groups(converter->volume->space))
		return load_map(converter);
	if (converter->stage == STARTING)
		return plan_again(converter);
	return converter->stage == PLANNING ? plan(converter, moves) :
					      check(converter);
}
