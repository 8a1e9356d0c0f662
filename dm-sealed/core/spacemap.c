// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The stored space map: a tree whose leaves are the groups' bitmaps. A group is
 * loaded when it is first needed, so open reads none (G7). Its nodes have fixed
 * slots, because allocating them would change what they say.
 */
#include "engine.h"

#define TOP_LEVEL (SEALED_MAP_LEVELS - 1)

/* How many groups a node on @level covers. */
static u32 stride(const struct sealed_volume *volume, u32 level)
{
	return 1U << level * volume->geometry.fanout_shift;
}

/* The node on @level that covers @group. */
static struct sealed_map_node *node_over(struct sealed_volume *volume,
					 u32 group, u32 level)
{
	return &volume->space.groups[group & -stride(volume, level)].map[level];
}

static struct sealed_identity identity_over(const struct sealed_volume *volume,
					    u32 group, u32 level)
{
	return (struct sealed_identity){
		SEALED_KIND_MAP, level,
		group >> level * volume->geometry.fanout_shift
	};
}

/* NULL past the last one. */
static struct sealed_map_node *child_of(struct sealed_volume *volume, u32 group,
					u32 level, u32 slot)
{
	u32 first = (group & -stride(volume, level)) +
		    slot * stride(volume, level - 1);

	if (slot == sealed_fanout(&volume->geometry) ||
	    first >= volume->space.group_count)
		return NULL;
	return node_over(volume, first, level - 1);
}

static void take_in(struct sealed_volume *volume, u32 group, u32 level,
		    const void *block)
{
	const struct sealed_pointer *slots = block;
	struct sealed_map_node *child;

	if (!level) {
		sealed_count(volume, SEALED_COUNT_REUSED_BY_REPLAY,
			     sealed_space_load(&volume->space, group, block));
		return;
	}
	for (u32 i = 0; slots && (child = child_of(volume, group, level, i));
	     i++)
		child->pointer = slots[i];
	node_over(volume, group, level)->loaded = true;
}

static int load_node(struct sealed_volume *volume, u32 group, u32 level)
{
	struct sealed_map_loader *loader = &volume->map_loader;
	struct sealed_pointer pointer =
		node_over(volume, group, level)->pointer;
	struct sealed_identity identity = identity_over(volume, group, level);
	int error;

	if (sealed_pointer_is_hole(&pointer)) {
		take_in(volume, group, level, NULL);
		return 0;
	}

	loader->busy = true;
	error = sealed_node_read(volume, &loader->transfer, identity, pointer,
				 *loader->block);
	loader->busy = false;
	sealed_cond_broadcast(volume->progress);

	if (error == -SEALED_ERR_CORRUPT)
		return sealed_corruption(volume, identity);
	if (!error)
		take_in(volume, group, level, *loader->block);
	return error;
}

static int load_group(struct sealed_volume *volume, u32 group)
{
	int error = 0;

	while (!error && !node_over(volume, group, 0)->loaded) {
		u32 level = TOP_LEVEL;

		while (node_over(volume, group, level)->loaded)
			level--;
		if (volume->map_loader.busy)
			sealed_wait(volume, volume->progress);
		else
			error = load_node(volume, group, level);
	}
	return error;
}

int sealed_map_load_block(struct sealed_volume *volume,
			  enum sealed_region region, u64 address)
{
	if (!sealed_space_contains(&volume->space, region, address))
		return -SEALED_ERR_CORRUPT;
	return load_group(volume, sealed_space_group(&volume->space, address));
}

int sealed_map_load_free(struct sealed_volume *volume,
			 enum sealed_region region, u32 count)
{
	for (;;) {
		u32 group = sealed_space_group_to_load(&volume->space, region,
						       count);
		int error;

		if (group == SEALED_NO_GROUP)
			return 0;
		error = load_group(volume, group);
		if (error)
			return error;
	}
}

/*
 * The slot that the anchored checkpoint does not use. A newer version than that
 * belongs to a checkpoint that is being dropped, and may be overwritten (R9).
 */
static u64 free_slot(struct sealed_volume *volume, u32 group, u32 level)
{
	const struct sealed_pointer *old =
		&node_over(volume, group, level)->pointer;
	u64 first = sealed_group_address(&volume->geometry, group) +
		    level * SEALED_MAP_SLOTS;
	bool second = sealed_pointer_address(old) == first;

	if (!sealed_pointer_is_hole(old) &&
	    sealed_born_since(&volume->keys, old,
			      volume->apply.anchored.births))
		second = !second;
	return first + second;
}

static int add_outgoing(struct sealed_volume *volume, u32 group, u32 level)
{
	struct sealed_apply *apply = &volume->apply;
	struct sealed_outgoing *outgoing =
		&apply->outgoing[apply->outgoing_count];
	struct sealed_pointer *slots = apply->buffers[apply->outgoing_count++];
	struct sealed_map_node *child;

	memset(slots, 0, SEALED_BLOCK_BYTES);
	if (!level)
		sealed_space_store(&volume->space, group, (u8 *)slots);
	for (u32 i = 0; level && (child = child_of(volume, group, level, i));
	     i++)
		slots[i] = child->pointer;

	/* Even an empty node is stored: a hole would forget its slot. */
	outgoing->identity = identity_over(volume, group, level);
	outgoing->plaintext = slots;
	return sealed_keys_new_pointer(&volume->keys,
				       free_slot(volume, group, level),
				       &outgoing->pointer);
}

static int write_outgoing(struct sealed_volume *volume, u32 level)
{
	struct sealed_apply *apply = &volume->apply;
	int error = sealed_node_write_outgoing(volume);

	for (u32 i = 0; i < apply->outgoing_count && !error; i++) {
		const struct sealed_outgoing *outgoing = &apply->outgoing[i];
		u32 group = outgoing->identity.index * stride(volume, level);
		struct sealed_map_node *node = node_over(volume, group, level);

		node->pointer = outgoing->pointer;
		node->dirty = false;
		if (level < TOP_LEVEL)
			node_over(volume, group, level + 1)->dirty = true;
	}
	apply->outgoing_count = 0;
	return error;
}

static int store_level(struct sealed_volume *volume, u32 level)
{
	struct sealed_apply *apply = &volume->apply;
	int error = 0;

	apply->outgoing_count = 0;
	for (u32 group = 0; group < volume->space.group_count && !error;
	     group += stride(volume, level)) {
		if (node_over(volume, group, level)->dirty)
			error = add_outgoing(volume, group, level);
		if (!error && apply->outgoing_count == apply->window)
			error = write_outgoing(volume, level);
	}
	if (!error && apply->outgoing_count)
		error = write_outgoing(volume, level);
	return error;
}

int sealed_map_store(struct sealed_volume *volume, struct sealed_pointer *root)
{
	int error = 0;

	for (u32 level = 0; level <= TOP_LEVEL && !error; level++)
		error = store_level(volume, level);
	*root = node_over(volume, 0, TOP_LEVEL)->pointer;
	return error;
}
