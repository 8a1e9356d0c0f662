// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A node is in the cache from before its load starts until after its write
 * ends, so nobody ever follows a pointer to a node that is being replaced.
 */
#include "tree.h"

#include "memory.h"
#include "scheduler.h"

/* One that is left out is found again by its next load, or by a scrub. */
#define MAX_MENDS 8

struct sealed_tree {
	struct sealed_shared *shared;
	struct sealed_pointer root;
	struct sealed_cache *cache;
	struct sealed_identity mends[MAX_MENDS];
	u32 mend_tail, mend_head;
	bool leaked[SEALED_REGIONS];
};

struct sealed_tree *sealed_tree_create(struct sealed_shared *shared,
				       const struct sealed_pointer *root,
				       const struct sealed_limits *limits)
{
	struct sealed_tree *tree =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*tree));

	if (!tree)
		return NULL;
	tree->shared = shared;
	tree->root = *root;
	tree->cache = sealed_cache_create(shared, limits->cache_blocks,
					  limits->max_cache_blocks);
	if (tree->cache)
		return tree;
	sealed_free(tree);
	return NULL;
}

void sealed_tree_destroy(struct sealed_tree *tree)
{
	if (tree)
		sealed_cache_destroy(tree->cache);
	sealed_free(tree);
}

struct sealed_cache *sealed_tree_cache(struct sealed_tree *tree)
{
	return tree->cache;
}

struct sealed_pointer *sealed_tree_slot(struct sealed_tree *tree,
					struct sealed_node *parent, u64 index)
{
	if (!parent)
		return &tree->root;
	return &parent->slots[index &
			      (sealed_fanout(&tree->shared->geometry) - 1)];
}

/* What lies past the end was not there to be lost, and is a hole after growth. */
static void fill_lost(const struct sealed_tree *tree, struct sealed_node *node,
		      const struct sealed_pointer *lost)
{
	const struct sealed_geometry *geometry = &tree->shared->geometry;
	u64 child = node->index << geometry->fanout_shift;

	for (u32 i = 0; i < sealed_fanout(geometry); i++)
		if ((child + i) << node->level * geometry->fanout_shift <
		    sealed_pointer_lost_end(lost))
			node->slots[i] = *lost;
}

/* A node is damaged only if every copy is. One that is unreadable may return. */
static int read_node(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     struct sealed_node *node, struct sealed_pointer pointer,
		     const struct sealed_search *search) __drops_mutex
{
	struct sealed_identity identity = sealed_node_identity(node);
	struct sealed_shared *shared = tree->shared;
	int first, error;

	first = sealed_node_read(shared, transfer, identity, pointer, 0,
				 node->slots);
	if (!first)
		return 0;
	error = first;
	if (sealed_pointer_copies(&pointer) > 1)
		error = sealed_node_read(shared, transfer, identity, pointer, 1,
					 node->slots);
	if (error == -SEALED_ERR_CORRUPT)
		error = first;

	if (search->reports <=
	    (error ? SEALED_REPORT_ALL : SEALED_REPORT_HEALED))
		sealed_report_bad(shared, identity, first);
	if (!error && search->reports <= SEALED_REPORT_HEALED)
		sealed_tree_want_mend(tree, identity);
	return error;
}

static int load(struct sealed_tree *tree, struct sealed_transfer *transfer,
		struct sealed_node *node,
		const struct sealed_search *search) __drops_mutex
{
	const struct sealed_pointer *pointer =
		sealed_tree_slot(tree, node->parent, node->index);
	int error = 0;

	if (sealed_pointer_is_stored(pointer)) {
		error = read_node(tree, transfer, node, *pointer, search);
	} else {
		memset(node->slots, 0, SEALED_BLOCK_BYTES);
		if (sealed_pointer_is_lost(pointer))
			fill_lost(tree, node, pointer);
	}
	sealed_cache_loaded(tree->cache, node, !error);
	sealed_wake(tree->shared, &tree->shared->nodes);
	return error;
}

/*
 * Holds nothing while it waits, and then starts again from whatever is cached.
 * Dirty nodes fill at most half of the cache, so some search can always go on.
 */
int sealed_tree_find(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     struct sealed_search *search) __drops_mutex
{
	struct sealed_shared *shared = tree->shared;

	search->node = NULL;
	for (;;) {
		struct sealed_node *above = NULL, *node;
		u32 level = search->level;
		u64 index;
		int error;

		for (; level <= SEALED_TREE_TOP; level++) {
			index = sealed_tree_index(shared, search->leaf, level);
			above = sealed_cache_find(tree->cache, level, index);
			if (above)
				break;
		}
		if (above && above->loading) {
			sealed_wait(shared, &shared->nodes);
			continue;
		}

		if (above && level == search->level) {
			search->node = above;
			above = above->parent;
		} else {
			level--;
		}
		index = sealed_tree_index(shared, search->leaf, level);
		search->parent = above;
		search->end_level = level;
		search->next_leaf = (index + 1)
				    << level * shared->geometry.fanout_shift;
		if (search->node ||
		    (!search->create && sealed_pointer_is_hole(sealed_tree_slot(
						tree, above, index))))
			return 0;

		node = sealed_cache_claim(tree->cache, above, level, index);
		if (!node) {
			sealed_wait(shared, &shared->nodes);
			continue;
		}
		error = load(tree, transfer, node, search);
		if (error)
			return error;
	}
}

int sealed_tree_leaf(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     u64 index, const struct sealed_pointer **slots,
		     u64 *next) __drops_mutex
{
	struct sealed_search search = { .leaf = index };
	int error = sealed_tree_find(tree, transfer, &search);

	*slots = search.node ? search.node->slots : NULL;
	*next = search.next_leaf;
	return error;
}

int sealed_tree_path(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     u64 leaf, struct sealed_path *path) __drops_mutex
{
	struct sealed_search search = { .leaf = leaf,
					.reports = SEALED_REPORT_NOTHING };
	int error = sealed_tree_find(tree, transfer, &search);
	struct sealed_node *node = search.node, *parent = search.parent;

	path->slots = node ? node->slots : NULL;
	path->next_leaf = search.next_leaf;
	path->level = search.end_level;
	for (u32 level = path->level; level <= SEALED_TREE_TOP; level++) {
		path->pointers[level] = *sealed_tree_slot(
			tree, parent,
			sealed_tree_index(tree->shared, leaf, level));
		path->dirty[level] = node && node->dirty;
		node = parent;
		parent = node ? node->parent : NULL;
	}
	return error;
}

void sealed_path_visit(const struct sealed_shared *shared,
		       const struct sealed_path *path,
		       void (*visit)(void *context, u64 address), void *context)
{
	for (u32 level = path->level; level <= SEALED_TREE_TOP; level++) {
		const struct sealed_pointer *pointer = &path->pointers[level];

		for (u32 copy = 0; sealed_pointer_is_stored(pointer) &&
				   copy < sealed_pointer_copies(pointer);
		     copy++)
			visit(context,
			      sealed_copy_address(shared, pointer, copy));
	}
	for (u32 i = 0; path->slots && i < sealed_fanout(&shared->geometry);
	     i++)
		if (sealed_pointer_is_stored(&path->slots[i]))
			visit(context, sealed_pointer_address(&path->slots[i]));
}

const struct sealed_pointer *sealed_tree_root(const struct sealed_tree *tree)
{
	return &tree->root;
}

const struct sealed_pointer *sealed_tree_cached(struct sealed_tree *tree,
						u32 level, u64 index)
{
	struct sealed_node *node = sealed_cache_find(tree->cache, level, index);

	return node && !node->loading ? node->slots : NULL;
}

void sealed_tree_forget_clean(struct sealed_tree *tree)
{
	sealed_cache_forget_clean(tree->cache);
}

bool sealed_tree_want_mend(struct sealed_tree *tree,
			   struct sealed_identity identity)
{
	if (tree->mend_head - tree->mend_tail == MAX_MENDS)
		return false;
	tree->mends[tree->mend_head++ % MAX_MENDS] = identity;
	sealed_wake_tasks(tree->shared);
	return true;
}

const struct sealed_identity *
sealed_tree_next_mend(const struct sealed_tree *tree)
{
	if (tree->mend_tail == tree->mend_head)
		return NULL;
	return &tree->mends[tree->mend_tail % MAX_MENDS];
}

void sealed_tree_drop_mend(struct sealed_tree *tree)
{
	tree->mend_tail++;
	sealed_wake(tree->shared, &tree->shared->progress);
}

void sealed_tree_note_loss(struct sealed_tree *tree, u32 level)
{
	tree->leaked[SEALED_REGION_DATA] = true;
	tree->leaked[SEALED_REGION_NODES] |= level > 0;
}

bool sealed_tree_has_leaked(const struct sealed_tree *tree,
			    enum sealed_region region)
{
	return tree->leaked[region];
}
