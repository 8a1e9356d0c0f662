// SPDX-License-Identifier: GPL-2.0-or-later
#include "allocator.h"

#include "memory.h"
#include "state.h"

#define NO_GROUP U32_MAX
/* To one that should have long runs, and then to the emptiest. */
#define MAX_GROUP_CHANGES 2
/* How many bitmaps one write may wait for, in the hope of free clusters. */
#define MAX_HOPEFUL_LOADS 64

struct sealed_allocator {
	struct sealed_shared *shared;
	struct sealed_space *space;
	struct sealed_map *map;
	enum sealed_region region;
	struct sealed_span span;
	const struct sealed_region_counts *counts;

	u32 group, offset; /* where the search for a free block goes on */
	u32 taken; /* since the search entered that group */
	bool wants_runs; /* it passes over short gaps there */
	bool changed_group; /* since group_to_load() looked */
	u64 searched; /* freed_clusters, when it last had to go to the zone */
	u32 twins_group; /* where the search for two goes on */
};

struct sealed_allocator *sealed_allocator_create(struct sealed_shared *shared,
						 struct sealed_space *space,
						 struct sealed_map *map,
						 enum sealed_region region,
						 u64 cursor)
{
	const struct sealed_region_counts *counts =
		sealed_space_counts(space, region);
	struct sealed_allocator *allocator =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*allocator));

	if (!allocator)
		return NULL;
	*allocator = (struct sealed_allocator){
		.shared = shared,
		.space = space,
		.map = map,
		.region = region,
		.span = sealed_region_span(&shared->geometry, region),
		.counts = counts,
		/* No group is loaded yet, so judge the first by the whole disk. */
		.wants_runs = region == SEALED_REGION_DATA &&
			      counts->unloaded_free_blocks >=
				      (s64)counts->live_blocks,
		.changed_group = true,
	};
	allocator->offset = allocator->span.first;
	if (sealed_space_contains(space, region, cursor)) {
		allocator->group = sealed_group_of(&shared->geometry, cursor);
		allocator->offset = sealed_offset_of(&shared->geometry, cursor);
	}
	return allocator;
}

static u32 group_size(const struct sealed_allocator *allocator)
{
	return allocator->span.end - allocator->span.first;
}

/* The emptiest group has the longest free runs. */
static u32 emptiest_group(const struct sealed_allocator *allocator, u32 except,
			  u32 *most_free)
{
	u32 groups = sealed_space_groups(allocator->space);
	u32 best = allocator->group;

	*most_free = 0;
	for (u32 i = 0; i < groups; i++) {
		u32 free = sealed_space_free_in(allocator->space,
						allocator->region, i);

		if (i != except && free > *most_free) {
			*most_free = free;
			best = i;
		}
	}
	return best;
}

/* Whether an average unloaded group would be a better one to go on in. */
static bool worth_loading(const struct sealed_allocator *allocator)
{
	u32 size = group_size(allocator);
	u32 free;

	emptiest_group(allocator, allocator->group, &free);
	return free < size - size / 16 &&
	       allocator->counts->unloaded_free_blocks >
		       (s64)free *
			       sealed_space_unloaded_groups(allocator->space);
}

static bool lacks_clusters(const struct sealed_allocator *allocator, u32 count)
{
	return allocator->region == SEALED_REGION_DATA &&
	       allocator->counts->unloaded_free_blocks >=
		       SEALED_CLUSTER_BLOCKS &&
	       allocator->counts->free_clusters <=
		       count / SEALED_CLUSTER_BLOCKS;
}

static u32 group_to_load(struct sealed_allocator *allocator, u32 count,
			 bool hopeful)
{
	struct sealed_space *space = allocator->space;
	u32 group = allocator->group;

	if (!sealed_space_unloaded_groups(space))
		return NO_GROUP;
	if (sealed_allocator_has(allocator, count) &&
	    sealed_space_is_loaded(space, group) &&
	    !(hopeful && lacks_clusters(allocator, count))) {
		if (!allocator->changed_group)
			return NO_GROUP;
		allocator->changed_group = false;
		if (!worth_loading(allocator))
			return NO_GROUP;
	}
	for (u32 left = sealed_space_groups(space); left; left--) {
		if (!sealed_space_is_loaded(space, group))
			return group;
		group = (group + 1) % sealed_space_groups(space);
	}
	return NO_GROUP;
}

int sealed_allocator_prepare(struct sealed_allocator *allocator,
			     u32 count) __drops_mutex
{
	int error = 0;

	for (u32 loads = 0; !error; loads++) {
		u32 group = group_to_load(allocator, count,
					  loads < MAX_HOPEFUL_LOADS);

		if (group == NO_GROUP)
			break;
		error = sealed_map_load_group(allocator->map, group);
	}
	return error;
}

bool sealed_allocator_has(const struct sealed_allocator *allocator, u32 count)
{
	return allocator->counts->free_blocks >= count;
}

/*
 * Each run costs a disk request. Where there is plenty of room, gaps of under
 * four blocks are left to grow, for as long as that finds a fair share of it.
 */
static void change_group(struct sealed_allocator *allocator)
{
	u32 size = group_size(allocator);
	u32 free;

	allocator->wants_runs = allocator->region == SEALED_REGION_DATA &&
				allocator->taken > size / 64;
	if (allocator->wants_runs) {
		allocator->group =
			emptiest_group(allocator, allocator->group, &free);
		allocator->wants_runs = free >= size / 2;
	}
	if (!allocator->wants_runs)
		allocator->group = emptiest_group(allocator, NO_GROUP, &free);
	allocator->offset = allocator->span.first;
	allocator->taken = 0;
	allocator->changed_group = true;
}

u64 sealed_allocator_take(struct sealed_allocator *allocator,
			  enum sealed_block_state state)
{
	u32 changes = 0;
	u64 address;

	while (!sealed_space_seek_free(allocator->space, allocator->region,
				       allocator->group, allocator->wants_runs,
				       &allocator->offset)) {
		if (!sealed_invariant(allocator->shared,
				      changes++ < MAX_GROUP_CHANGES))
			return 0;
		change_group(allocator);
	}
	address = sealed_allocator_cursor(allocator);
	allocator->offset++;
	allocator->taken++;
	sealed_space_set(allocator->space, address, state);
	return address;
}

static bool seek_cluster(struct sealed_allocator *allocator)
{
	return sealed_space_seek_cluster(allocator->space, allocator->group,
					 &allocator->offset);
}

/* To the group with the most that are surely outside the zone, or else the lowest. */
static void go_to_clusters(struct sealed_allocator *allocator, u64 zone)
{
	const struct sealed_geometry *geometry = &allocator->shared->geometry;
	const struct sealed_space *space = allocator->space;
	u32 border = sealed_group_of(geometry, zone);
	u32 in_zone = (allocator->span.end - sealed_offset_of(geometry, zone)) /
		      SEALED_CLUSTER_BLOCKS;
	u32 most = sealed_space_clusters_in(space, border);

	most -= min_t(u32, most, in_zone);
	allocator->group = border;
	for (u32 i = 0; i < border; i++) {
		if (sealed_space_clusters_in(space, i) > most) {
			most = sealed_space_clusters_in(space, i);
			allocator->group = i;
		}
	}
	while (allocator->group + 1 < sealed_space_groups(space) &&
	       !sealed_space_clusters_in(space, allocator->group))
		allocator->group++;
	allocator->offset = allocator->span.first;
	allocator->taken = 0;
	allocator->changed_group = true;
}

u64 sealed_allocator_find_clusters(struct sealed_allocator *allocator,
				   u32 *count)
{
	u64 zone = sealed_space_zone(allocator->space);
	u64 freed = allocator->counts->freed_clusters, first;

	if (!allocator->counts->free_clusters)
		return 0;
	/* It stays in the zone only until a cluster is freed somewhere. */
	if (!seek_cluster(allocator) ||
	    (sealed_allocator_cursor(allocator) >= zone &&
	     freed != allocator->searched)) {
		go_to_clusters(allocator, zone);
		if (!sealed_invariant(allocator->shared,
				      seek_cluster(allocator)))
			return 0;
	}
	first = sealed_allocator_cursor(allocator);
	allocator->searched = first >= zone ? freed : 0;
	*count = sealed_space_free_run(allocator->space, first, *count);
	allocator->offset += *count * SEALED_CLUSTER_BLOCKS;
	allocator->taken += *count * SEALED_CLUSTER_BLOCKS;
	return first;
}

static u64 find_twins(const struct sealed_allocator *allocator, u32 group)
{
	const struct sealed_geometry *geometry = &allocator->shared->geometry;
	const struct sealed_space *space = allocator->space;
	u64 base = sealed_group_address(geometry, group);
	u32 distance = sealed_twin_distance(geometry);

	for (u32 offset = allocator->span.first;
	     sealed_space_seek_free(space, allocator->region, group, false,
				    &offset) &&
	     offset + distance < allocator->span.end;
	     offset++)
		if (sealed_space_get(space, base + offset + distance) ==
		    SEALED_BLOCK_FREE)
			return base + offset;
	return 0;
}

int sealed_allocator_take_twins(struct sealed_allocator *allocator,
				u64 *address) __drops_mutex
{
	struct sealed_space *space = allocator->space;

	*address = 0;
	for (u32 left = sealed_space_groups(space); left; left--) {
		int error = sealed_map_load_group(allocator->map,
						  allocator->twins_group);

		if (error)
			return error;
		*address = find_twins(allocator, allocator->twins_group);
		if (*address)
			break;
		allocator->twins_group = (allocator->twins_group + 1) %
					 sealed_space_groups(space);
	}
	if (*address) {
		sealed_space_set(space, *address, SEALED_BLOCK_LIVE);
		sealed_space_set(space,
				 *address +
					 sealed_twin_distance(
						 &allocator->shared->geometry),
				 SEALED_BLOCK_LIVE);
	}
	return 0;
}

u64 sealed_allocator_cursor(const struct sealed_allocator *allocator)
{
	return sealed_group_address(&allocator->shared->geometry,
				    allocator->group) +
	       allocator->offset;
}
