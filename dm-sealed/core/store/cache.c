// SPDX-License-Identifier: GPL-2.0-or-later
#include "cache.h"

#include "memory.h"
#include "stripes.h"

/* How many leaves one eviction passes over, for having been read. */
#define MAX_REPRIEVES 16

struct sealed_cache {
	struct sealed_shared *shared;
	struct sealed_node **buckets;
	u32 bucket_bits;
	u8 apart[SEALED_APART_BYTES];

	u32 count, least, most;
	struct sealed_shrinker *shrinker; /* NULL if the size is fixed */

	struct list_head blank;
	/* These two begin with the least recently used. */
	struct list_head idle_leaves, idle_inner;
	u32 clock; /* counts claims */
	struct list_head dirty[SEALED_TREE_LEVELS];
	u32 dirty_count;
};

static void free_node(struct sealed_node *node)
{
	/* The page's next user may read into it: see R28. */
	if (node->slots)
		sealed_wipe(node->slots, SEALED_BLOCK_BYTES);
	sealed_block_free(node->slots);
	sealed_free(node);
}

static void free_nodes(struct list_head *list)
{
	struct sealed_node *node, *following;

	list_for_each_entry_safe(node, following, list, link)
		free_node(node);
}

/* The nodes before their blocks, so that lookups touch few pages. */
static bool take_least(struct sealed_cache *cache)
{
	struct sealed_node *node;

	for (; cache->count < cache->least; cache->count++) {
		node = sealed_alloc(sizeof(*node));
		if (!node)
			return false;
		list_add_tail(&node->link, &cache->blank);
	}
	list_for_each_entry(node, &cache->blank, link) {
		node->slots = sealed_block_alloc();
		if (!node->slots)
			return false;
	}
	return true;
}

static u32 shrink(void *cache, u32 count)
{
	return sealed_cache_shrink(cache, count);
}

struct sealed_cache *sealed_cache_create(struct sealed_shared *shared,
					 u32 least, u32 most)
{
	u64 *account = &shared->memory_bytes;
	struct sealed_cache *cache =
		sealed_alloc_counted(account, sizeof(*cache));
	u32 buckets = sealed_cache_buckets(least, most);

	if (!cache)
		return NULL;
	cache->shared = shared;
	cache->bucket_bits = fls64(buckets - 1);
	cache->least = least;
	cache->most = most;
	INIT_LIST_HEAD(&cache->blank);
	INIT_LIST_HEAD(&cache->idle_leaves);
	INIT_LIST_HEAD(&cache->idle_inner);
	for (u32 level = 0; level < SEALED_TREE_LEVELS; level++)
		INIT_LIST_HEAD(&cache->dirty[level]);

	cache->buckets = sealed_alloc_counted(
		account, buckets * sizeof(*cache->buckets));
	if (!cache->buckets || !take_least(cache))
		goto fail;
	*account +=
		(u64)least * (sizeof(struct sealed_node) + SEALED_BLOCK_BYTES);
	if (most == least)
		return cache;
	cache->shrinker = sealed_shrinker_create(shared->name, shrink, cache);
	if (cache->shrinker)
		return cache;
fail:
	sealed_cache_destroy(cache);
	return NULL;
}

void sealed_cache_destroy(struct sealed_cache *cache)
{
	if (!cache)
		return;
	sealed_shrinker_destroy(cache->shrinker);
	for (u32 i = 0; cache->buckets && i < BIT_ULL(cache->bucket_bits);
	     i++) {
		while (cache->buckets[i]) {
			struct sealed_node *node = cache->buckets[i];

			cache->buckets[i] = node->next;
			free_node(node);
		}
		cond_resched();
	}
	free_nodes(&cache->blank);
	sealed_free(cache->buckets);
	sealed_free(cache);
}

static u64 hash_of(u32 level, u64 index)
{
	/* No index has so many bits, and a leaf's hash must be that of its stripe. */
	return sealed_leaf_hash(index | (u64)level << 40);
}

static struct sealed_node **bucket_of(const struct sealed_cache *cache,
				      u32 level, u64 index)
{
	return &cache->buckets[sealed_hash_top(hash_of(level, index),
					       cache->bucket_bits)];
}

static spinlock_t *lock_of(struct sealed_cache *cache,
			   const struct sealed_node *node)
{
	return &sealed_stripe_of(cache->shared,
				 hash_of(node->level, node->index))
			->lock;
}

static struct sealed_node *look_up(const struct sealed_cache *cache, u32 level,
				   u64 index)
{
	struct sealed_node *node = *bucket_of(cache, level, index);

	while (node && (node->index != index || node->level != level))
		node = node->next;
	return node;
}

void sealed_cache_prefetch(const struct sealed_cache *cache, u64 index)
{
	__builtin_prefetch(bucket_of(cache, 0, index));
}

const struct sealed_pointer *sealed_cache_read_leaf(struct sealed_cache *cache,
						    u64 index)
{
	struct sealed_node *node = look_up(cache, 0, index);

	if (!node || node->loading)
		return NULL;
	/* Or each read would take the cache line from the other CPUs. */
	if (!node->was_read)
		node->was_read = true;
	return node->slots;
}

static bool is_idle(const struct sealed_node *node)
{
	return !node->children && !node->loading && !node->dirty;
}

static void note_use(struct sealed_cache *cache, struct sealed_node *node)
{
	if (!is_idle(node))
		return;
	node->last_use = cache->clock;
	list_move_tail(&node->link,
		       node->level ? &cache->idle_inner : &cache->idle_leaves);
}

struct sealed_node *sealed_cache_find(struct sealed_cache *cache, u32 level,
				      u64 index)
{
	struct sealed_node *node = look_up(cache, level, index);

	sealed_assert_locked(cache->shared);
	if (node)
		note_use(cache, node);
	return node;
}

static void drop_child(struct sealed_cache *cache, struct sealed_node *parent)
{
	if (!parent)
		return;
	parent->children--;
	note_use(cache, parent);
}

static void make_blank(struct sealed_cache *cache, struct sealed_node *node)
{
	struct sealed_node **link = bucket_of(cache, node->level, node->index);

	while (*link != node)
		link = &(*link)->next;
	spin_lock(lock_of(cache, node));
	*link = node->next;
	spin_unlock(lock_of(cache, node));
	list_move(&node->link, &cache->blank);
	drop_child(cache, node->parent);
}

/*
 * An inner node serves as many reads as all of its children, so it may go unused
 * for that many times as long as a leaf. Preferring it for ever would leave no room
 * for leaves, once a large volume had been read through.
 */
static struct sealed_node *least_useful(struct sealed_cache *cache)
{
	struct sealed_node *leaf = list_first_entry_or_null(
		&cache->idle_leaves, struct sealed_node, link);
	struct sealed_node *inner = list_first_entry_or_null(
		&cache->idle_inner, struct sealed_node, link);
	u32 shift = cache->shared->geometry.fanout_shift;

	if (!leaf || !inner)
		return leaf ?: inner;
	return (cache->clock - inner->last_use) >> shift >
			       cache->clock - leaf->last_use ?
		       inner :
		       leaf;
}

static bool take_read_mark(struct sealed_cache *cache, struct sealed_node *node)
{
	bool was_read;

	spin_lock(lock_of(cache, node));
	was_read = node->was_read;
	node->was_read = false;
	spin_unlock(lock_of(cache, node));
	return was_read;
}

/* Reads cannot change the lists, so their use of a leaf counts only now. */
static bool evict(struct sealed_cache *cache)
{
	for (u32 reprieves = 0;; reprieves++) {
		struct sealed_node *node = least_useful(cache);

		if (!node)
			return false;
		if (reprieves == MAX_REPRIEVES ||
		    !take_read_mark(cache, node)) {
			make_blank(cache, node);
			return true;
		}
		note_use(cache, node);
	}
}

/* NULL if none is blank or idle. */
static struct sealed_node *take_node(struct sealed_cache *cache)
{
	struct sealed_node *node;

	if (list_empty(&cache->blank) && !evict(cache))
		return NULL;
	node = list_first_entry(&cache->blank, struct sealed_node, link);
	list_del_init(&node->link);
	return node;
}

static void try_to_borrow(struct sealed_cache *cache)
{
	struct sealed_node *node = NULL;

	if (cache->count < cache->most)
		node = sealed_try_alloc(sizeof(*node));
	if (!node)
		return;
	node->slots = sealed_block_try_alloc();
	if (!node->slots) {
		free_node(node);
		return;
	}
	list_add(&node->link, &cache->blank);
	cache->count++;
	sealed_count(cache->shared, SEALED_COUNT_BORROWED, 1);
	sealed_shrinker_account(cache->shrinker, 1);
}

u32 sealed_cache_shrink(struct sealed_cache *cache, u32 count)
{
	struct sealed_shared *shared = cache->shared;
	struct list_head leaving;
	u32 taken = 0;

	if (!cache->shrinker || !mutex_trylock(&shared->mutex))
		return 0;
	INIT_LIST_HEAD(&leaving);
	/* What open took is what lets every search go on (R47). */
	count = min_t(u32, count, cache->count - cache->least);
	for (; taken < count; taken++) {
		struct sealed_node *node = take_node(cache);

		if (!node)
			break;
		list_add(&node->link, &leaving);
	}
	cache->count -= taken;
	sealed_count(shared, SEALED_COUNT_RETURNED, taken);
	sealed_shrinker_account(cache->shrinker, -(s32)taken);
	mutex_unlock(&shared->mutex);

	free_nodes(&leaving);
	return taken;
}

struct sealed_node *sealed_cache_claim(struct sealed_cache *cache,
				       struct sealed_node *parent, u32 level,
				       u64 index)
{
	struct sealed_node **bucket = bucket_of(cache, level, index);
	struct sealed_node *node;

	/* First, or the parent could be the one that makes way. */
	if (parent) {
		if (is_idle(parent))
			list_del_init(&parent->link);
		parent->children++;
	}
	if (list_empty(&cache->blank))
		try_to_borrow(cache);
	node = take_node(cache);
	if (!node) {
		drop_child(cache, parent);
		return NULL;
	}

	cache->clock++;
	node->parent = parent;
	node->level = level;
	node->index = index;
	node->loading = true;
	node->was_read = false;
	node->next = *bucket;
	spin_lock(lock_of(cache, node));
	*bucket = node;
	spin_unlock(lock_of(cache, node));
	return node;
}

void sealed_cache_loaded(struct sealed_cache *cache, struct sealed_node *node,
			 bool good)
{
	/* No read may see it loaded, with bytes that have failed (R48). */
	if (!good) {
		make_blank(cache, node);
		return;
	}
	spin_lock(lock_of(cache, node));
	node->loading = false;
	spin_unlock(lock_of(cache, node));
	note_use(cache, node);
}

void sealed_cache_set_dirty(struct sealed_cache *cache,
			    struct sealed_node *node)
{
	for (; node && !node->dirty; node = node->parent) {
		node->dirty = true;
		list_move_tail(&node->link, &cache->dirty[node->level]);
		cache->dirty_count++;
	}
}

void sealed_cache_set_clean(struct sealed_cache *cache,
			    struct sealed_node *node)
{
	node->dirty = false;
	cache->dirty_count--;
	list_del_init(&node->link);
	note_use(cache, node);
}

u32 sealed_cache_dirty_count(const struct sealed_cache *cache)
{
	return cache->dirty_count;
}

struct sealed_node *sealed_cache_next_dirty(struct sealed_cache *cache,
					    u32 level, struct sealed_node *node)
{
	struct list_head *head = &cache->dirty[level];
	struct list_head *next = node ? node->link.next : head->next;

	return next == head ? NULL : list_entry(next, struct sealed_node, link);
}

void sealed_cache_forget_clean(struct sealed_cache *cache)
{
	struct sealed_node *node;

	/* Parents become idle as their last children leave. */
	while ((node = least_useful(cache)))
		make_blank(cache, node);
}
