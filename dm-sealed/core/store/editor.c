// SPDX-License-Identifier: GPL-2.0-or-later
#include "editor.h"

#include "memory.h"
#include "scheduler.h"

/* More would save few writes, and lengthen each checkpoint. */
#define MAX_DIRTY_NODES 2048
/* The waits between them double, and add up to the disk's timeout. */
#define UNREADABLE_TRIES 8

struct sealed_editor {
	struct sealed_shared *shared;
	struct sealed_editor_parts parts;
	struct sealed_cache *cache;
	u32 max_dirty;
	u64 checkpoint_nonces; /* older nodes are in some checkpoint */
	bool lacks_twins; /* although the volume has the feature */
	u64 owed_leaf; /* one more than its index, or 0 */
	u64 hasty_until_us; /* a node was unreadable for the whole timeout */
	struct sealed_transfer *transfer;
	void **junk;
};

struct sealed_editor *
sealed_editor_create(struct sealed_shared *shared,
		     const struct sealed_editor_parts *parts, u32 cache_blocks)
{
	u64 *account = &shared->memory_bytes;
	struct sealed_editor *editor =
		sealed_alloc_counted(account, sizeof(*editor));

	if (!editor)
		return NULL;
	editor->shared = shared;
	editor->parts = *parts;
	editor->cache = sealed_tree_cache(parts->tree);
	editor->max_dirty = min_t(u32, cache_blocks / 2, MAX_DIRTY_NODES);
	editor->transfer = sealed_transfer_create(account, shared->disk);
	editor->junk = sealed_blocks_alloc(account, 1);
	if (editor->transfer && editor->junk)
		return editor;
	sealed_editor_destroy(editor);
	return NULL;
}

void sealed_editor_destroy(struct sealed_editor *editor)
{
	if (!editor)
		return;
	sealed_blocks_free(editor->junk);
	sealed_transfer_destroy(editor->transfer);
	sealed_free(editor);
}

int sealed_editor_load_map(struct sealed_editor *editor,
			   enum sealed_region region,
			   const struct sealed_pointer *pointer) __drops_mutex
{
	u64 address = sealed_pointer_address(pointer);
	struct sealed_retry retry = {};
	int error;

	if (!sealed_pointer_is_stored(pointer))
		return 0;
	do
		error = sealed_map_load_block(editor->parts.map, region,
					      address);
	while (error && sealed_read_again(editor->shared, &retry, error));
	sealed_retry_end(editor->shared, &retry);
	return error;
}

/* Its group must be loaded. */
static int release(struct sealed_editor *editor,
		   const struct sealed_pointer *old)
{
	struct sealed_shared *shared = editor->shared;
	struct sealed_space *space = editor->parts.space;
	/* A crash may yet bring that checkpoint back (R13). */
	bool in_checkpoint = !sealed_keys_made_since(&shared->keys, old,
						     editor->checkpoint_nonces);

	if (!sealed_pointer_is_stored(old))
		return 0;
	for (u32 copy = 0; copy < sealed_pointer_copies(old); copy++) {
		u64 address = sealed_copy_address(shared, old, copy);

		if (!sealed_space_contains(space, SEALED_REGION_NODES,
					   address) ||
		    sealed_space_get(space, address) != SEALED_BLOCK_LIVE)
			return -SEALED_ERR_CORRUPT;
		sealed_space_set(space, address,
				 in_checkpoint ? SEALED_BLOCK_HELD :
						 SEALED_BLOCK_FREE);
	}
	return 0;
}

static int take_place(struct sealed_editor *editor, u32 level, u64 *address,
		      u32 *copies) __drops_mutex
{
	struct sealed_allocator *allocator = editor->parts.allocator;
	struct sealed_retry retry = {};
	int error = 0;

	if (level && sealed_commits_sizing(editor->parts.commits)->features &
			     SEALED_FEATURE_TWINS) {
		do
			error = sealed_allocator_take_twins(allocator, address);
		while (sealed_read_again(editor->shared, &retry, error));
	}
	/* If no two free blocks are that far apart, a scrub adds the twin. */
	*copies = *address ? 2 : 1;
	if (error || *address)
		return error;

	do
		error = sealed_allocator_prepare(allocator, 1);
	while (sealed_read_again(editor->shared, &retry, error));
	if (error)
		return error;
	/* The region fits three trees, so only a false map leaves none. */
	if (!sealed_allocator_has(allocator, 1))
		return -SEALED_ERR_CORRUPT;
	*address = sealed_allocator_take(allocator, SEALED_BLOCK_LIVE);
	return 0;
}

static struct sealed_pointer *pointer_to(struct sealed_editor *editor,
					 const struct sealed_node *node)
{
	return sealed_tree_slot(editor->parts.tree, node->parent, node->index);
}

/* Finds a dirty node its next place. One that has become empty needs none. */
static int relocate(struct sealed_editor *editor,
		    struct sealed_node *node) __drops_mutex
{
	const struct sealed_pointer *old = pointer_to(editor, node);
	int error = sealed_editor_load_map(editor, SEALED_REGION_NODES, old);
	u64 address = 0;
	u32 copies = 0;

	if (!error)
		error = release(editor, old);
	if (!error && !sealed_is_zero(node->slots, SEALED_BLOCK_BYTES))
		error = take_place(editor, node->level, &address, &copies);
	if (error)
		return error;
	return sealed_node_writer_add(editor->parts.writer,
				      sealed_node_identity(node), address,
				      copies, node->slots);
}

static int write_some(struct sealed_editor *editor, u32 level) __drops_mutex
{
	struct sealed_node_writer *writer = editor->parts.writer;
	struct sealed_node *node = NULL;
	int count;

	while (!sealed_node_writer_is_full(writer) &&
	       (node = sealed_cache_next_dirty(editor->cache, level, node))) {
		int error = relocate(editor, node);

		if (error)
			return error;
	}
	count = sealed_node_writer_write(writer);

	for (int i = 0; i < count; i++) {
		const struct sealed_pointer *pointer =
			&sealed_node_writer_result(writer, i)->pointer;

		node = sealed_cache_next_dirty(editor->cache, level, NULL);
		*pointer_to(editor, node) = *pointer;
		for (u32 copy = 0; copy < sealed_pointer_copies(pointer);
		     copy++)
			sealed_census_note(editor->parts.census,
					   sealed_copy_address(editor->shared,
							       pointer, copy));
		sealed_cache_set_clean(editor->cache, node);
	}
	sealed_wake(editor->shared, &editor->shared->nodes);
	sealed_wake(editor->shared, &editor->shared->room);
	return min_t(int, count, 0);
}

static int write_dirty(struct sealed_editor *editor) __drops_mutex
{
	int error = 0;

	for (u32 level = 0; level <= SEALED_TREE_TOP; level++)
		while (!error &&
		       sealed_cache_next_dirty(editor->cache, level, NULL))
			error = write_some(editor, level);
	return error;
}

/* For one more dirty path. Nothing anchored points to where these go. */
static int make_room(struct sealed_editor *editor) __drops_mutex
{
	u32 dirty = sealed_cache_dirty_count(editor->cache);

	if (dirty + SEALED_TREE_LEVELS <= editor->max_dirty)
		return 0;
	sealed_count(editor->shared, SEALED_COUNT_EVICTIONS, dirty);
	return write_dirty(editor);
}

/* May only load the map, so that nobody sees the node half given up. */
static int give_up(struct sealed_editor *editor,
		   const struct sealed_search *search) __drops_mutex
{
	struct sealed_shared *shared = editor->shared;
	struct sealed_editor_parts *parts = &editor->parts;
	u64 size = sealed_commits_shape(parts->commits)->size_blocks;
	u64 index = sealed_tree_index(shared, search->leaf, search->end_level);
	u32 shift = (search->end_level + 1) * shared->geometry.fanout_shift;
	struct sealed_pointer *slot =
		sealed_tree_slot(parts->tree, search->parent, index);
	int error;

	if (!sealed_map_has_block(parts->map, SEALED_REGION_NODES,
				  sealed_pointer_address(slot)))
		return sealed_editor_load_map(editor, SEALED_REGION_NODES,
					      slot);
	error = release(editor, slot);
	if (error)
		return error;
	sealed_cache_set_dirty(editor->cache, search->parent);
	*slot = sealed_pointer_lost(size);
	sealed_tree_note_loss(parts->tree, search->end_level);
	sealed_commits_note_repair(parts->commits);
	sealed_count(shared, SEALED_COUNT_LOST_NODES, 1);
	sealed_log(
		SEALED_LOG_ERROR, shared->name,
		"bytes %llu to %llu are lost until they are written again; run sealedctl scrub to take back their space",
		index << shift << SEALED_BLOCK_SHIFT,
		min_t(u64, (index + 1) << shift, size) << SEALED_BLOCK_SHIFT);
	return 0;
}

/* How often one node has failed while the rest of the disk answered. */
struct suspicion {
	u32 level, tries;
};

/* A run of unreadable nodes costs one timeout, and not one for each. */
static bool is_convinced(struct sealed_editor *editor,
			 const struct suspicion *suspicion, int error,
			 bool needed)
{
	u64 now_us = sealed_clock_us();

	if (error == -SEALED_ERR_CORRUPT)
		return suspicion->tries;
	if (!needed ||
	    suspicion->tries <
		    (now_us < editor->hasty_until_us ? 1 : UNREADABLE_TRIES))
		return false;
	editor->hasty_until_us =
		now_us + editor->shared->options.disk_timeout_ms * 1000ULL;
	return true;
}

/* Waits until the next try, and returns 0 if there should be one. */
static int bear_with(struct sealed_editor *editor, struct sealed_retry *retry,
		     struct suspicion *suspicion, int error) __drops_mutex
{
	struct sealed_shared *shared = editor->shared;
	u64 timeout_us = shared->options.disk_timeout_ms * 1000ULL;

	if (!sealed_disk_answers(shared, editor->transfer, *editor->junk)) {
		suspicion->tries = 0;
		return sealed_read_again(shared, retry, -EIO) ? 0 : -EIO;
	}
	sealed_retry_end(shared, retry);
	suspicion->tries++;
	if (error == -SEALED_ERR_CORRUPT)
		return 0;
	if (!sealed_may_retry(shared, error))
		return error;
	sealed_background_end(shared);
	sealed_rest(shared,
		    timeout_us >> (UNREADABLE_TRIES + 1 - suspicion->tries));
	return sealed_background_return(shared);
}

/*
 * Damage is believed the second time. An unreadable node is given up only if it
 * is @needed, and only after the disk's timeout: it may yet come back. If it is
 * not needed, the search ends there as at a hole.
 */
static int find(struct sealed_editor *editor, struct sealed_search *search,
		bool needed) __drops_mutex
{
	struct suspicion suspicion = {};
	struct sealed_retry retry = {};
	int error = make_room(editor);

	while (!error) {
		error = sealed_tree_find(editor->parts.tree, editor->transfer,
					 search);
		if (!error)
			break;
		if (suspicion.level != search->end_level)
			suspicion = (struct suspicion){ search->end_level, 0 };

		if (is_convinced(editor, &suspicion, error, needed)) {
			error = give_up(editor, search);
			continue;
		}
		if (suspicion.tries && !needed) {
			error = 0;
			break;
		}
		error = bear_with(editor, &retry, &suspicion, error);
	}
	sealed_retry_end(editor->shared, &retry);
	return error;
}

int sealed_editor_peek(struct sealed_editor *editor, u64 index,
		       const struct sealed_pointer **slots,
		       u64 *next) __drops_mutex
{
	struct sealed_search search = { .leaf = index };
	int error = find(editor, &search, true);

	*slots = search.node ? search.node->slots : NULL;
	*next = search.next_leaf;
	return error;
}

int sealed_editor_edit(struct sealed_editor *editor, u64 index,
		       struct sealed_pointer **slots) __drops_mutex
{
	struct sealed_search search = { .leaf = index, .create = true };
	int error = find(editor, &search, true);

	if (error)
		return error;
	sealed_cache_set_dirty(editor->cache, search.node);
	*slots = search.node->slots;
	return 0;
}

/* Its ancestors are stored anew with it, or without it if it cannot be read. */
static int renew(struct sealed_editor *editor,
		 struct sealed_search *search) __drops_mutex
{
	int error = find(editor, search, false);

	if (!error)
		sealed_cache_set_dirty(editor->cache,
				       search->node ?: search->parent);
	return error;
}

int sealed_editor_mend(struct sealed_editor *editor) __drops_mutex
{
	struct sealed_identity node =
		*sealed_tree_next_mend(editor->parts.tree);
	struct sealed_search search = {
		.leaf = node.index
			<< node.level * editor->shared->geometry.fanout_shift,
		.level = node.level,
		.reports = SEALED_REPORT_NOTHING,
	};
	int error = renew(editor, &search);

	sealed_tree_drop_mend(editor->parts.tree);
	if (error)
		return error;
	sealed_count(editor->shared, SEALED_COUNT_REPAIRS, 1);
	sealed_commits_note_repair(editor->parts.commits);
	return 0;
}

void sealed_editor_want_leaf(struct sealed_editor *editor, u64 index)
{
	editor->owed_leaf = index + 1;
	sealed_wake_tasks(editor->shared);
}

bool sealed_editor_owes_leaf(const struct sealed_editor *editor)
{
	return editor->owed_leaf;
}

int sealed_editor_renew_leaf(struct sealed_editor *editor) __drops_mutex
{
	struct sealed_pointer *slots;
	int error = sealed_editor_edit(editor, editor->owed_leaf - 1, &slots);

	if (error)
		return error;
	editor->owed_leaf = 0;
	sealed_commits_note_repair(editor->parts.commits);
	sealed_wake_tasks(editor->shared);
	return 0;
}

void sealed_editor_start_twins(struct sealed_editor *editor)
{
	editor->lacks_twins = true;
}

int sealed_editor_add_twins(struct sealed_editor *editor) __drops_mutex
{
	u64 size = sealed_commits_shape(editor->parts.commits)->size_blocks;
	struct sealed_search search = { .level = 1 };
	int error = 0;

	while (editor->lacks_twins && !error) {
		search.leaf = search.next_leaf;
		error = renew(editor, &search);
		editor->lacks_twins =
			search.next_leaf
				<< editor->shared->geometry.fanout_shift <
			size;
	}
	return error;
}

u32 sealed_editor_unwritten(const struct sealed_editor *editor)
{
	return sealed_cache_dirty_count(editor->cache) +
	       sealed_space_dirty_groups(editor->parts.space);
}

int sealed_editor_checkpoint(struct sealed_editor *editor) __drops_mutex
{
	int error = write_dirty(editor);

	if (error)
		return error;
	editor->checkpoint_nonces = sealed_keys_nonces(&editor->shared->keys);
	sealed_space_pin_nodes(editor->parts.space);
	return 0;
}
