/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decrypted tree nodes. Only the tree, its editor and its read-ahead change it.
 *
 * It never has fewer nodes than it took at open, and those are enough for any
 * search. Beyond that it borrows memory that is free, and gives it back when the
 * machine asks. A borrowed node is like any other (R47).
 *
 * A cached node's parent is cached, and a dirty node's parent is dirty. A node
 * that is clean, loaded and childless may be taken for another at any time, so
 * a pointer to one is good only until the mutex is dropped.
 */
#ifndef SEALED_STORE_CACHE_H
#define SEALED_STORE_CACHE_H

#include "shared.h"

/* The tree may change what @slots points to, and only reads the rest. */
struct sealed_node {
	/* What a read looks at comes first. */
	struct sealed_node *next; /* in its hash chain */
	struct sealed_pointer *slots;
	u64 index;
	u8 level;
	bool loading; /* its loader owns the slots */
	bool was_read; /* under its stripe alone */

	bool dirty;
	u32 children;
	u32 last_use; /* while it is idle */
	struct sealed_node *parent;
	struct list_head link; /* blank, idle, dirty, or in no list */
};

struct sealed_cache;

/* Each takes a pointer. A cache that has borrowed all it may has longer chains. */
static inline u32 sealed_cache_buckets(u32 least, u32 most)
{
	return 1U << fls64(max_t(u32, least, most / 4) |
			   (SEALED_MAX_STRIPES - 1));
}

/* Of from @least to @most nodes. Destroy accepts NULL. */
struct sealed_cache *sealed_cache_create(struct sealed_shared *shared,
					 u32 least, u32 most);
void sealed_cache_destroy(struct sealed_cache *cache);
/*
 * Gives back up to @count nodes, and returns how many. It takes the mutex itself,
 * and does nothing if another has it.
 */
u32 sealed_cache_shrink(struct sealed_cache *cache, u32 count);

/* Needs no lock. Takes a cache miss off the next call, which has one. */
void sealed_cache_prefetch(const struct sealed_cache *cache, u64 index);
/*
 * With no mutex, but the lock of its stripe: a leaf's pointers, or NULL if it is not
 * here. They are good until that is unlocked, except those that the queue hides.
 */
const struct sealed_pointer *sealed_cache_read_leaf(struct sealed_cache *cache,
						    u64 index);

/* Counts as a use. */
struct sealed_node *sealed_cache_find(struct sealed_cache *cache, u32 level,
				      u64 index);
/* A new node that is loading, or NULL if none is idle. */
struct sealed_node *sealed_cache_claim(struct sealed_cache *cache,
				       struct sealed_node *parent, u32 level,
				       u64 index);
/* Ends the load. A node that failed leaves the cache. */
void sealed_cache_loaded(struct sealed_cache *cache, struct sealed_node *node,
			 bool good);
void sealed_cache_set_dirty(struct sealed_cache *cache,
			    struct sealed_node *node);
void sealed_cache_set_clean(struct sealed_cache *cache,
			    struct sealed_node *node);
u32 sealed_cache_dirty_count(const struct sealed_cache *cache);
/* The dirty node of @level that follows @node, or the first; or else NULL. */
struct sealed_node *sealed_cache_next_dirty(struct sealed_cache *cache,
					    u32 level,
					    struct sealed_node *node);
void sealed_cache_forget_clean(struct sealed_cache *cache);

#endif
