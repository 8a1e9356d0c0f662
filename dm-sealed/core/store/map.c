// SPDX-License-Identifier: GPL-2.0-or-later
#include "map.h"

#include "memory.h"
#include "reach.h"

#define TOP_LEVEL (SEALED_MAP_LEVELS - 1)
/* So small a share is not worth a wait for the whole tree, and counts as full. */
#define NEGLIGIBLE_SHARE 256

/* For a bitmap, the space says whether it is loaded or dirty. */
struct node {
	struct sealed_pointer pointer; /* known once the parent is loaded */
	bool loaded, dirty;
};

struct sealed_map {
	struct sealed_shared *shared;
	struct sealed_space *space;
	struct sealed_tree *tree;
	struct sealed_commits *commits;
	struct node root;
	/* For each group, the other nodes that start there. Growing moves them. */
	struct node (*nodes)[TOP_LEVEL];
	u32 reserved_groups;
	bool storing;
	bool renews; /* at the next store */

	bool loading; /* whoever set it owns the rest */
	struct sealed_read_ahead *ahead;
	struct sealed_transfer *transfer;
	void **block;
};

struct sealed_map *sealed_map_create(struct sealed_shared *shared,
				     struct sealed_space *space,
				     struct sealed_tree *tree,
				     struct sealed_commits *commits, u32 window)
{
	u64 *account = &shared->memory_bytes;
	struct sealed_map *map = sealed_alloc_counted(account, sizeof(*map));

	if (!map)
		return NULL;
	map->shared = shared;
	map->space = space;
	map->tree = tree;
	map->commits = commits;
	map->root.pointer = sealed_commits_anchored(commits)->roots.map;
	map->ahead = sealed_read_ahead_create(shared, tree, window);
	map->transfer = sealed_transfer_create(account, shared->disk);
	map->block = sealed_blocks_alloc(account, 1);
	if (map->ahead && map->transfer && map->block)
		return map;
	sealed_map_destroy(map);
	return NULL;
}

void sealed_map_destroy(struct sealed_map *map)
{
	if (!map)
		return;
	sealed_blocks_free(map->block);
	sealed_transfer_destroy(map->transfer);
	sealed_read_ahead_destroy(map->ahead);
	sealed_free(map->nodes);
	sealed_free(map);
}

int sealed_map_reserve(struct sealed_map *map, u32 groups) __drops_mutex
{
	void *nodes;

	if (groups <= map->reserved_groups)
		return 0;
	nodes = sealed_array_grow(map->shared, map->nodes,
				  map->reserved_groups * sizeof(*map->nodes),
				  groups * sizeof(*map->nodes));
	if (!nodes)
		return -ENOMEM;
	map->nodes = nodes;
	map->reserved_groups = groups;
	return 0;
}

/* How many groups a node on @level covers. */
static u32 stride(const struct sealed_map *map, u32 level)
{
	return 1U << level * map->shared->geometry.fanout_shift;
}

/* The node on @level that covers @group. */
static struct node *node_over(struct sealed_map *map, u32 group, u32 level)
{
	if (level == TOP_LEVEL)
		return &map->root;
	return &map->nodes[group & -stride(map, level)][level];
}

static struct sealed_identity identity_over(const struct sealed_map *map,
					    u32 group, u32 level)
{
	return (struct sealed_identity){
		SEALED_KIND_MAP, level,
		group >> level * map->shared->geometry.fanout_shift
	};
}

/* NULL past the last one. */
static struct node *child_of(struct sealed_map *map, u32 group, u32 level,
			     u32 slot)
{
	u32 first =
		(group & -stride(map, level)) + slot * stride(map, level - 1);

	if (slot == sealed_fanout(&map->shared->geometry) ||
	    first >= sealed_space_groups(map->space))
		return NULL;
	return node_over(map, first, level - 1);
}

static void take_in(struct sealed_map *map, u32 group, u32 level,
		    const void *block)
{
	const struct sealed_pointer *slots = block;
	struct node *child;

	if (!level) {
		sealed_space_load(map->space, group, block);
		return;
	}
	for (u32 i = 0; slots && (child = child_of(map, group, level, i)); i++)
		child->pointer = slots[i];
	node_over(map, group, level)->loaded = true;
}

/* Loads down to @group's bitmap. If it fails, *@level is the bad node's. */
static int load_path(struct sealed_map *map, u32 group,
		     u32 *level) __drops_mutex
{
	while (!sealed_space_is_loaded(map->space, group)) {
		struct sealed_pointer pointer;
		int error;

		*level = TOP_LEVEL;
		while (*level && node_over(map, group, *level)->loaded)
			--*level;
		pointer = node_over(map, group, *level)->pointer;
		if (sealed_pointer_is_hole(&pointer)) {
			take_in(map, group, *level, NULL);
			continue;
		}
		error = sealed_node_read(map->shared, map->transfer,
					 identity_over(map, group, *level),
					 pointer, 0, *map->block);
		if (error)
			return error;
		take_in(map, group, *level, *map->block);
	}
	return 0;
}

static bool disk_answers(struct sealed_map *map) __drops_mutex
{
	return sealed_disk_answers(map->shared, map->transfer, *map->block);
}

/* Loads all that can be, so that only the bad groups are left. */
static int load_the_rest(struct sealed_map *map) __drops_mutex
{
	for (u32 group = 0; group < sealed_space_groups(map->space); group++) {
		u32 level;
		int error = load_path(map, group, &level);

		if (map->shared->stop_error)
			return map->shared->stop_error;
		if (!error)
			continue;
		if (!disk_answers(map))
			return -EIO;
		sealed_report_bad(map->shared, identity_over(map, group, level),
				  error);
		group |= stride(map, level) - 1;
	}
	return 0;
}

static int rebuild(struct sealed_map *map) __drops_mutex
{
	struct sealed_shared *shared = map->shared;
	struct sealed_space *space = map->space;
	struct sealed_reach reach = { .shared = shared,
				      .tree = map->tree,
				      .space = space,
				      .ahead = map->ahead,
				      .transfer = map->transfer,
				      .junk = *map->block };
	int error = disk_answers(map) ? load_the_rest(map) : -EIO;
	u32 bad = sealed_space_unloaded_groups(space);

	if (error || !bad)
		return error;
	if (bad > sealed_space_groups(space) / NEGLIGIBLE_SHARE)
		error = sealed_reach_scan(&reach);
	else
		memset(reach.unsure, true, sizeof(reach.unsure));
	if (error)
		return error;

	/* Or a checkpoint would store some of these groups, and call others empty. */
	while (map->storing) {
		if (sealed_wait_error(shared))
			return -EIO;
		sealed_wait(shared, &shared->progress);
	}
	for (u32 group = 0; group < sealed_space_groups(space); group++)
		for (u32 level = 1; level <= TOP_LEVEL; level++)
			node_over(map, group, level)->loaded = true;
	sealed_space_load_reached(space, reach.unsure);
	sealed_commits_note_repair(map->commits);
	sealed_count(shared, SEALED_COUNT_MAP_REBUILDS, 1);
	sealed_log(SEALED_LOG_WARNING, shared->name,
		   "the space map was made again%s",
		   reach.unsure[SEALED_REGION_DATA] ?
			   "; run sealedctl scrub to take back its free space" :
			   "");
	return 0;
}

int sealed_map_load_group(struct sealed_map *map, u32 group) __drops_mutex
{
	struct sealed_shared *shared = map->shared;
	int error = 0;
	u32 level;

	while (!error && !sealed_space_is_loaded(map->space, group)) {
		if (map->loading) {
			sealed_wait(shared, &shared->progress);
			continue;
		}
		map->loading = true;
		if (load_path(map, group, &level))
			error = rebuild(map);
		map->loading = false;
		sealed_wake(shared, &shared->progress);
	}
	return error;
}

bool sealed_map_has_block(const struct sealed_map *map,
			  enum sealed_region region, u64 address)
{
	return sealed_space_contains(map->space, region, address) &&
	       sealed_space_is_loaded(map->space,
				      sealed_group_of(&map->shared->geometry,
						      address));
}

int sealed_map_load_block(struct sealed_map *map, enum sealed_region region,
			  u64 address) __drops_mutex
{
	if (!sealed_space_contains(map->space, region, address))
		return -SEALED_ERR_CORRUPT;
	return sealed_map_load_group(
		map, sealed_group_of(&map->shared->geometry, address));
}

/*
 * The slot that the anchored checkpoint does not use. A newer version than that
 * belongs to a checkpoint that is being dropped, and may be overwritten (R9).
 */
static u64 free_slot(struct sealed_map *map, u32 group, u32 level,
		     u64 anchored_nonces)
{
	const struct sealed_pointer *old =
		&node_over(map, group, level)->pointer;
	u64 first = sealed_group_address(&map->shared->geometry, group) +
		    level * SEALED_MAP_SLOTS;
	bool second = sealed_pointer_address(old) == first;

	if (!sealed_pointer_is_hole(old) &&
	    sealed_keys_made_since(&map->shared->keys, old, anchored_nonces))
		second = !second;
	return first + second;
}

static void build_node(struct sealed_map *map, u32 group, u32 level,
		       void *block)
{
	struct sealed_pointer *slots = block;
	struct node *child;

	memset(block, 0, SEALED_BLOCK_BYTES);
	if (!level)
		sealed_space_store(map->space, group, block);
	for (u32 i = 0; level && (child = child_of(map, group, level, i)); i++)
		slots[i] = child->pointer;
	node_over(map, group, level)->dirty = false;
}

static int write_nodes(struct sealed_map *map,
		       struct sealed_node_writer *writer,
		       u32 level) __drops_mutex
{
	int count = sealed_node_writer_write(writer);

	for (int i = 0; i < count; i++) {
		const struct sealed_written_node *written =
			sealed_node_writer_result(writer, i);
		u32 group = written->identity.index * stride(map, level);

		node_over(map, group, level)->pointer = written->pointer;
		if (level < TOP_LEVEL)
			node_over(map, group, level + 1)->dirty = true;
	}
	sealed_wake(map->shared, &map->shared->room);
	return min_t(int, count, 0);
}

static int store_level(struct sealed_map *map,
		       struct sealed_node_writer *writer, u32 level,
		       u64 anchored_nonces) __drops_mutex
{
	int error = 0;

	for (u32 group = 0; group < sealed_space_groups(map->space) && !error;
	     group += stride(map, level)) {
		void *block = sealed_node_writer_buffer(writer);

		if (level ? !node_over(map, group, level)->dirty :
			    !sealed_space_is_dirty(map->space, group))
			continue;
		/* Even an empty node is stored: a hole would forget its slot. */
		build_node(map, group, level, block);
		error = sealed_node_writer_add(
			writer, identity_over(map, group, level),
			free_slot(map, group, level, anchored_nonces), 1,
			block);
		if (!error && sealed_node_writer_is_full(writer))
			error = write_nodes(map, writer, level);
	}
	return error ?: write_nodes(map, writer, level);
}

void sealed_map_renew(struct sealed_map *map)
{
	map->renews = true;
	sealed_commits_note_repair(map->commits);
}

int sealed_map_store(struct sealed_map *map, struct sealed_node_writer *writer,
		     u64 anchored_nonces,
		     struct sealed_pointer *root) __drops_mutex
{
	int error = 0;

	for (u32 i = 0; map->renews && i < sealed_space_groups(map->space); i++)
		if (!sealed_pointer_is_hole(&node_over(map, i, 0)->pointer))
			sealed_space_set_dirty(map->space, i);
	map->renews = false;
	map->storing = true;
	for (u32 level = 0; level <= TOP_LEVEL && !error; level++)
		error = store_level(map, writer, level, anchored_nonces);
	map->storing = false;
	sealed_wake(map->shared, &map->shared->progress);
	*root = map->root.pointer;
	return error;
}
