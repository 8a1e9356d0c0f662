// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Merkle tree. Anybody may load nodes; only the apply task changes them.
 *
 * A node is in the cache from before its load starts until after its write
 * ends, so nobody ever follows a pointer to a node that is being replaced.
 */
#include "engine.h"

#define TOP_LEVEL (SEALED_TREE_LEVELS - 1)
/* More would save few writes, and lengthen each checkpoint. */
#define MAX_DIRTY_NODES 2048

static struct sealed_identity identity_of(const struct sealed_node *node)
{
	return (struct sealed_identity){ SEALED_KIND_TREE, node->level,
					 node->index };
}

static struct sealed_pointer *pointer_in(struct sealed_volume *volume,
					 struct sealed_node *parent, u64 index)
{
	if (!parent)
		return &volume->root;
	return &parent->slots[index & (sealed_fanout(&volume->geometry) - 1)];
}

struct search {
	u64 leaf;
	u32 level; /* of the node that is wanted, on the path to that leaf */
	bool create;
	bool quiet; /* another search will report corruption */

	struct sealed_node *node;
	u64 next_leaf;
};

static u64 index_at(const struct sealed_volume *volume, u64 leaf, u32 level)
{
	return leaf >> level * volume->geometry.fanout_shift;
}

static int load(struct sealed_volume *volume, struct sealed_transfer *transfer,
		struct sealed_node *node, bool quiet)
{
	struct sealed_pointer *pointer =
		pointer_in(volume, node->parent, node->index);
	int error = 0;

	if (sealed_pointer_is_hole(pointer))
		memset(node->slots, 0, SEALED_BLOCK_BYTES);
	else
		error = sealed_node_read(volume, transfer, identity_of(node),
					 *pointer, node->slots);
	if (error == -SEALED_ERR_CORRUPT && !quiet)
		sealed_corruption(volume, identity_of(node));
	sealed_cache_loaded(&volume->cache, node, !error);
	sealed_cond_broadcast(volume->nodes);
	return error;
}

/*
 * Holds nothing while it waits, and then starts again from whatever is cached.
 * Dirty nodes fill at most half of the cache, so some search can always go on.
 */
static int find(struct sealed_volume *volume, struct sealed_transfer *transfer,
		struct search *search)
{
	search->node = NULL;
	for (;;) {
		struct sealed_node *above = NULL, *node;
		u32 level = search->level;
		u64 index;
		int error;

		for (; level <= TOP_LEVEL; level++) {
			index = index_at(volume, search->leaf, level);
			above = sealed_cache_find(&volume->cache, level, index);
			if (above)
				break;
		}
		if (above && above->loading) {
			sealed_wait(volume, volume->nodes);
			continue;
		}

		if (level == search->level)
			search->node = above;
		else
			level--;
		index = index_at(volume, search->leaf, level);
		search->next_leaf = (index + 1)
				    << level * volume->geometry.fanout_shift;
		if (search->node ||
		    (!search->create &&
		     sealed_pointer_is_hole(pointer_in(volume, above, index))))
			return 0;

		node = sealed_cache_claim(&volume->cache, above, level, index);
		if (!node) {
			sealed_wait(volume, volume->nodes);
			continue;
		}
		error = load(volume, transfer, node, search->quiet);
		if (error)
			return error;
	}
}

int sealed_tree_leaf(struct sealed_volume *volume,
		     struct sealed_transfer *transfer, u64 index,
		     struct sealed_node **leaf, u64 *next)
{
	struct search search = { .leaf = index };
	int error = find(volume, transfer, &search);

	*leaf = search.node;
	*next = search.next_leaf;
	return error;
}

int sealed_tree_edit_leaf(struct sealed_volume *volume, u64 index,
			  struct sealed_node **leaf)
{
	struct sealed_cache *cache = &volume->cache;
	struct search search = { .leaf = index, .create = true };
	int error = 0;

	/* Nothing anchored points to where these go, so no state comes of it. */
	if (cache->dirty_count + SEALED_TREE_LEVELS >
	    min_t(u32, cache->capacity / 2, MAX_DIRTY_NODES)) {
		sealed_count(volume, SEALED_COUNT_EVICTIONS,
			     cache->dirty_count);
		error = sealed_tree_write_dirty(volume);
	}
	if (!error)
		error = find(volume, &volume->apply.transfer, &search);
	if (!error)
		sealed_cache_set_dirty(cache, search.node);
	*leaf = search.node;
	return error;
}

/* Claims the leaves that are on the disk alone, and whose parents are here. */
static u32 claim_ahead(struct sealed_volume *volume, u32 count)
{
	struct sealed_apply *apply = &volume->apply;
	u32 claimed = 0;

	for (u32 i = 0; i < count; i++) {
		u64 index = apply->ahead[i];
		struct sealed_node *parent, *leaf;
		struct sealed_pointer *pointer;

		if (sealed_cache_find(&volume->cache, 0, index))
			continue;
		parent = sealed_cache_find(&volume->cache, 1,
					   index_at(volume, index, 1));
		if (!parent || parent->loading)
			continue;
		pointer = pointer_in(volume, parent, index);
		if (sealed_pointer_is_hole(pointer))
			continue;
		leaf = sealed_cache_claim(&volume->cache, parent, 0, index);
		if (!leaf)
			break;
		apply->loading[claimed++] = leaf;
	}
	return claimed;
}

/* Needs no lock: a loading leaf keeps its parent, which only we change. */
static u32 read_claimed(struct sealed_volume *volume, u32 count)
{
	struct sealed_apply *apply = &volume->apply;
	u32 good = 0;

	for (u32 i = 0; i < count; i++) {
		struct sealed_node *leaf = apply->loading[i];
		u64 address = sealed_pointer_address(
			pointer_in(volume, leaf->parent, leaf->index));

		sealed_transfer_bridge(&apply->transfer, address,
				       apply->buffers[0]);
		sealed_transfer_read(&apply->transfer, address, leaf->slots);
	}
	if (sealed_transfer_wait(&apply->transfer))
		return 0;

	for (; good < count; good++) {
		struct sealed_node *leaf = apply->loading[good];

		if (sealed_unseal(&volume->keys, identity_of(leaf),
				  pointer_in(volume, leaf->parent, leaf->index),
				  leaf->slots))
			break;
	}
	return good;
}

void sealed_tree_read_ahead(struct sealed_volume *volume, u32 count)
{
	struct sealed_apply *apply = &volume->apply;
	struct search parent = { .level = 1, .quiet = true };
	u32 claimed, good;

	/* Parents first: waiting for one while holding leaves could deadlock. */
	for (u32 i = 0; i < count; i++) {
		if (apply->ahead[i] < parent.next_leaf)
			continue;
		parent.leaf = apply->ahead[i];
		find(volume, &apply->transfer, &parent);
	}
	claimed = claim_ahead(volume, count);
	if (!claimed)
		return;

	sealed_unlock(volume);
	good = read_claimed(volume, claimed);
	sealed_lock(volume);

	for (u32 i = 0; i < claimed; i++)
		sealed_cache_loaded(&volume->cache, apply->loading[i],
				    i < good);
	sealed_count(volume, SEALED_COUNT_NODE_READS, claimed);
	sealed_cond_broadcast(volume->nodes);
}

static int release_node(struct sealed_volume *volume, struct sealed_node *node)
{
	const struct sealed_pointer *old =
		pointer_in(volume, node->parent, node->index);
	u64 address = sealed_pointer_address(old);
	bool in_checkpoint;
	int error;

	if (!address)
		return 0;
	error = sealed_map_load_block(volume, SEALED_REGION_NODES, address);
	if (error)
		return error;
	if (sealed_space_get(&volume->space, address) != SEALED_BLOCK_LIVE)
		return -SEALED_ERR_CORRUPT;

	/* R13: a checkpoint pins its nodes. */
	in_checkpoint = !sealed_born_since(&volume->keys, old,
					   volume->apply.frozen_births);
	sealed_space_set(&volume->space, address,
			 in_checkpoint ? SEALED_BLOCK_HELD : SEALED_BLOCK_FREE);
	return 0;
}

/* Finds a dirty node its next place. One that has become empty needs none. */
static int relocate(struct sealed_volume *volume, struct sealed_node *node,
		    struct sealed_outgoing *outgoing)
{
	struct sealed_space *space = &volume->space;
	int error = release_node(volume, node);
	u64 address;

	*outgoing = (struct sealed_outgoing){ .identity = identity_of(node),
					      .plaintext = node->slots };
	if (error || sealed_is_zero(node->slots, SEALED_BLOCK_BYTES))
		return error;

	error = sealed_map_load_free(volume, SEALED_REGION_NODES, 1);
	if (error)
		return error;
	/* The region fits three trees, so only a false map leaves none. */
	if (!space->pools[SEALED_REGION_NODES].free_blocks)
		return -SEALED_ERR_CORRUPT;
	address = sealed_space_allocate(space, SEALED_REGION_NODES,
					SEALED_BLOCK_LIVE);
	return sealed_keys_new_pointer(&volume->keys, address,
				       &outgoing->pointer);
}

static int write_some(struct sealed_volume *volume, struct list_head *dirty)
{
	struct sealed_apply *apply = &volume->apply;
	struct sealed_node *node;
	int error;

	apply->outgoing_count = 0;
	list_for_each_entry(node, dirty, link) {
		error = relocate(volume, node,
				 &apply->outgoing[apply->outgoing_count++]);
		if (error)
			return error;
		if (apply->outgoing_count == apply->window)
			break;
	}
	error = sealed_node_write_outgoing(volume);
	if (error)
		return error;

	for (u32 i = 0; i < apply->outgoing_count; i++) {
		node = list_first_entry(dirty, struct sealed_node, link);
		*pointer_in(volume, node->parent, node->index) =
			apply->outgoing[i].pointer;
		sealed_cache_set_clean(&volume->cache, node);
	}
	sealed_cond_broadcast(volume->nodes);
	return 0;
}

int sealed_tree_write_dirty(struct sealed_volume *volume)
{
	int error = 0;

	for (u32 level = 0; level <= TOP_LEVEL; level++)
		while (!error && !list_empty(&volume->cache.dirty[level]))
			error = write_some(volume, &volume->cache.dirty[level]);
	return error;
}
