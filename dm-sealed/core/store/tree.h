/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looking into the Merkle tree, whose leaves point to the data. Anybody may.
 * editor.h changes it.
 */
#ifndef SEALED_STORE_TREE_H
#define SEALED_STORE_TREE_H

#include "cache.h"
#include "node.h"

#define SEALED_TREE_TOP (SEALED_TREE_LEVELS - 1)

struct sealed_tree;

/* How many nodes to read or write at once, with a cache of that size. */
static inline u32 sealed_tree_window(u32 cache_blocks)
{
	return min_t(u32, cache_blocks / 4, SEALED_IO_MAX_BLOCKS);
}

/* Of the node on @level that is over @leaf. */
static inline u64 sealed_tree_index(const struct sealed_shared *shared,
				    u64 leaf, u32 level)
{
	return leaf >> level * shared->geometry.fanout_shift;
}

/* Destroy accepts NULL. */
struct sealed_tree *sealed_tree_create(struct sealed_shared *shared,
				       const struct sealed_pointer *root,
				       const struct sealed_limits *limits);
void sealed_tree_destroy(struct sealed_tree *tree);

/*
 * Finds a leaf's pointers, which are good until the mutex is dropped, or NULL
 * for a hole. *@next is the first leaf past it, or past the subtree that is a
 * hole or bad.
 */
int sealed_tree_leaf(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     u64 index, const struct sealed_pointer **slots,
		     u64 *next) __drops_mutex;
const struct sealed_pointer *sealed_tree_root(const struct sealed_tree *tree);
/* A node's pointers, if it is in memory; or else NULL. */
const struct sealed_pointer *sealed_tree_cached(struct sealed_tree *tree,
						u32 level, u64 index);
/* So that clean nodes are read from the disk again. */
void sealed_tree_forget_clean(struct sealed_tree *tree);

/* The way to a leaf, or as far as the hole or the bad node that ends it. */
struct sealed_path {
	const struct sealed_pointer *slots; /* as from sealed_tree_leaf() */
	u64 next_leaf;
	u32 level; /* where it ends */
	struct sealed_pointer pointers[SEALED_TREE_LEVELS];
	/* Such a node's pointer is to an older version, or to a freed block. */
	bool dirty[SEALED_TREE_LEVELS];
};

/* It reports nothing. */
int sealed_tree_path(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     u64 leaf, struct sealed_path *path) __drops_mutex;
/* Visits each block that @path refers to, before the mutex is dropped. */
void sealed_path_visit(const struct sealed_shared *shared,
		       const struct sealed_path *path,
		       void (*visit)(void *context, u64 address),
		       void *context);

/*
 * Asks the editor to store a node anew, or to give it up if it is damaged. False
 * if too many wait for that already.
 */
bool sealed_tree_want_mend(struct sealed_tree *tree,
			   struct sealed_identity identity);
/* The oldest such node, until the editor drops it; or else NULL. */
const struct sealed_identity *
sealed_tree_next_mend(const struct sealed_tree *tree);
/* Whether a node that was given up since open may have hidden blocks there. */
bool sealed_tree_has_leaked(const struct sealed_tree *tree,
			    enum sealed_region region);

/* The rest is for the editor and the read-ahead. */
struct sealed_search {
	u64 leaf;
	u32 level; /* of the node that is wanted, on the path to that leaf */
	bool create; /* where there is a hole */
	enum {
		SEALED_REPORT_ALL,
		SEALED_REPORT_HEALED, /* another search will meet the rest */
		SEALED_REPORT_NOTHING,
	} reports;

	/* The nodes are good until the mutex is dropped. */
	struct sealed_node *node;
	struct sealed_node *parent; /* of that, the hole or the bad node */
	u32 end_level; /* of the same */
	u64 next_leaf;
};

int sealed_tree_find(struct sealed_tree *tree, struct sealed_transfer *transfer,
		     struct sealed_search *search) __drops_mutex;
struct sealed_cache *sealed_tree_cache(struct sealed_tree *tree);
/* Where @parent, or with NULL the tree, keeps the pointer to child @index. */
struct sealed_pointer *sealed_tree_slot(struct sealed_tree *tree,
					struct sealed_node *parent, u64 index);
void sealed_tree_drop_mend(struct sealed_tree *tree);
void sealed_tree_note_loss(struct sealed_tree *tree, u32 level);

static inline struct sealed_identity
sealed_node_identity(const struct sealed_node *node)
{
	return (struct sealed_identity){ SEALED_KIND_TREE, node->level,
					 node->index };
}

#endif
