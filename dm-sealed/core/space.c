// SPDX-License-Identifier: GPL-2.0-or-later
#include "space.h"

/*
 * Groups share allocations, which are then so large that in userspace the pages
 * of a group cost no memory, and no time, until it is loaded.
 */
#define GROUPS_PER_ALLOCATION 64

static u32 words_per_group(const struct sealed_space *space)
{
	return 1U << (space->geometry->group_shift - 6);
}

static struct sealed_span span_of(const struct sealed_space *space, u32 group,
				  enum sealed_region region)
{
	struct sealed_span span = space->pools[region].span;
	u64 left = space->disk_blocks -
		   sealed_group_address(space->geometry, group);

	span.end = min_t(u64, span.end, left);
	return span;
}

/* The bits of @word that lie in @span. */
static u64 span_mask(struct sealed_span span, u32 word)
{
	u64 mask = U64_MAX;

	if (word == span.first / 64)
		mask <<= span.first % 64;
	if (word == span.end / 64)
		mask &= BIT_ULL(span.end % 64) - 1;
	return mask;
}

static void add_free(struct sealed_space *space, struct sealed_group *group,
		     enum sealed_region region, int count)
{
	group->free[region] += count;
	space->pools[region].free_blocks += count;
}

static void free_groups(struct sealed_group *groups, u32 count)
{
	for (u32 i = 0; i < count; i++)
		if (groups[i].owns_planes)
			sealed_free(groups[i].planes);
	sealed_free(groups);
}

void sealed_space_cancel_growth(struct sealed_growth *growth)
{
	free_groups(growth->groups, growth->group_count);
}

int sealed_space_prepare_growth(const struct sealed_space *space,
				u64 disk_blocks, struct sealed_growth *growth)
{
	size_t words = words_per_group(space);
	size_t bytes = words * sizeof(struct sealed_planes);
	u32 count = sealed_group_count(space->geometry, disk_blocks);

	*growth = (struct sealed_growth){
		.groups = sealed_alloc(count * sizeof(*growth->groups)),
		.group_count = count,
		.disk_blocks = disk_blocks,
		.bytes = (count - space->group_count) *
			 (bytes + sizeof(*growth->groups)),
	};
	if (!growth->groups)
		return -ENOMEM;
	for (u32 i = space->group_count; i < count;) {
		u32 sharers = min_t(u32, count - i, GROUPS_PER_ALLOCATION);
		struct sealed_planes *planes = sealed_alloc(sharers * bytes);

		if (!planes) {
			sealed_space_cancel_growth(growth);
			return -ENOMEM;
		}
		growth->groups[i].owns_planes = true;
		for (; sharers--; planes += words)
			growth->groups[i++].planes = planes;
	}
	return 0;
}

void sealed_space_grow(struct sealed_space *space, struct sealed_growth *growth)
{
	u32 old_count = space->group_count;
	u32 old_end = 0;

	if (old_count) {
		old_end = span_of(space, old_count - 1, SEALED_REGION_DATA).end;
		memcpy(growth->groups, space->groups,
		       old_count * sizeof(*space->groups));
	}
	for (int region = 0; region < SEALED_REGIONS; region++)
		space->pools[region].unloaded_free_blocks +=
			sealed_region_blocks(space->geometry, region,
					     growth->disk_blocks) -
			sealed_region_blocks(space->geometry, region,
					     space->disk_blocks);
	sealed_free(space->groups);
	space->groups = growth->groups;
	space->group_count = growth->group_count;
	space->unloaded_groups += growth->group_count - old_count;
	space->disk_blocks = growth->disk_blocks;

	/* What was the last group may have become longer. */
	if (old_count && space->groups[old_count - 1].map[0].loaded) {
		u32 added =
			span_of(space, old_count - 1, SEALED_REGION_DATA).end -
			old_end;

		space->pools[SEALED_REGION_DATA].unloaded_free_blocks -= added;
		add_free(space, &space->groups[old_count - 1],
			 SEALED_REGION_DATA, added);
	}
}

int sealed_space_init(struct sealed_space *space, u64 *account,
		      const struct sealed_geometry *geometry,
		      const struct sealed_label *label)
{
	struct sealed_pool *data = &space->pools[SEALED_REGION_DATA];
	struct sealed_growth growth;
	int error;

	space->geometry = geometry;
	space->first_address = sealed_group_address(geometry, 0);
	space->pinned_groups = SEALED_NO_GROUP;
	for (int region = 0; region < SEALED_REGIONS; region++) {
		struct sealed_pool *pool = &space->pools[region];

		pool->span = sealed_region_span(geometry, region);
		pool->live_blocks = label->roots.live_blocks[region];
		pool->unloaded_free_blocks = -(s64)pool->live_blocks;
		pool->offset = pool->span.first;
		pool->changed_group = true;
	}

	error = sealed_space_prepare_growth(
		space, label->info.shape.disk_blocks, &growth);
	if (error)
		return error;
	sealed_space_grow(space, &growth);
	*account += growth.bytes;
	/* No group is loaded yet, so judge the first by the whole disk. */
	data->wants_runs = data->unloaded_free_blocks >= (s64)data->live_blocks;

	space->groups[0].map[SEALED_MAP_LEVELS - 1].pointer = label->roots.map;
	if (sealed_space_contains(space, SEALED_REGION_DATA, label->cursor)) {
		data->group = sealed_space_group(space, label->cursor);
		data->offset = sealed_space_offset(space, label->cursor);
	}
	return 0;
}

void sealed_space_exit(struct sealed_space *space)
{
	free_groups(space->groups, space->group_count);
}

bool sealed_space_contains(const struct sealed_space *space,
			   enum sealed_region region, u64 address)
{
	struct sealed_span span = space->pools[region].span;
	u32 offset = sealed_space_offset(space, address);

	return address >= space->first_address &&
	       address < space->disk_blocks &&
	       sealed_space_group(space, address) < space->group_count &&
	       offset >= span.first && offset < span.end;
}

static enum sealed_block_state state_at(const struct sealed_group *group,
					u32 offset)
{
	const struct sealed_planes *planes = &group->planes[offset / 64];

	return (planes->low >> offset % 64 & 1) |
	       (planes->high >> offset % 64 & 1) << 1;
}

enum sealed_block_state sealed_space_get(const struct sealed_space *space,
					 u64 address)
{
	return state_at(&space->groups[sealed_space_group(space, address)],
			sealed_space_offset(space, address));
}

void sealed_space_set(struct sealed_space *space, u64 address,
		      enum sealed_block_state state)
{
	u32 index = sealed_space_group(space, address);
	u32 offset = sealed_space_offset(space, address);
	struct sealed_group *group = &space->groups[index];
	struct sealed_planes *planes = &group->planes[offset / 64];
	enum sealed_block_state old = state_at(group, offset);
	enum sealed_region region =
		offset < space->pools[SEALED_REGION_DATA].span.first ?
			SEALED_REGION_NODES :
			SEALED_REGION_DATA;
	struct sealed_pool *pool = &space->pools[region];
	int freed = (state == SEALED_BLOCK_FREE) - (old == SEALED_BLOCK_FREE);
	int lived = (state == SEALED_BLOCK_LIVE) - (old == SEALED_BLOCK_LIVE);

	planes->low ^= (u64)((old ^ state) & 1) << offset % 64;
	planes->high ^= (u64)((old ^ state) >> 1) << offset % 64;

	if (group->map[0].loaded)
		add_free(space, group, region, freed);
	else
		pool->unloaded_free_blocks += freed;
	if (lived) {
		pool->live_blocks += lived;
		group->map[0].dirty = true;
	}
	if (state == SEALED_BLOCK_PINNED && !group->has_pins) {
		group->has_pins = true;
		group->next_pinned = space->pinned_groups;
		space->pinned_groups = index;
	}
}

u64 sealed_space_free_blocks(const struct sealed_space *space,
			     enum sealed_region region)
{
	const struct sealed_pool *pool = &space->pools[region];

	return pool->free_blocks + max_t(s64, pool->unloaded_free_blocks, 0);
}

/* The emptiest group has the longest free runs. */
static u32 emptiest_group(const struct sealed_space *space,
			  enum sealed_region region, u32 except, u32 *free)
{
	u32 best = except;

	*free = 0;
	for (u32 i = 0; i < space->group_count; i++) {
		if (i != except && space->groups[i].free[region] > *free) {
			*free = space->groups[i].free[region];
			best = i;
		}
	}
	return best;
}

/* Whether an average unloaded group would be a better one to go on in. */
static bool worth_loading(const struct sealed_space *space,
			  enum sealed_region region)
{
	const struct sealed_pool *pool = &space->pools[region];
	u32 size = pool->span.end - pool->span.first;
	u32 free;

	emptiest_group(space, region, pool->group, &free);
	return free < size - size / 16 &&
	       pool->unloaded_free_blocks > (s64)free * space->unloaded_groups;
}

u32 sealed_space_group_to_load(struct sealed_space *space,
			       enum sealed_region region, u32 count)
{
	struct sealed_pool *pool = &space->pools[region];
	u32 group = pool->group;

	if (!space->unloaded_groups)
		return SEALED_NO_GROUP;
	if (pool->free_blocks >= count && space->groups[group].map[0].loaded) {
		if (!pool->changed_group)
			return SEALED_NO_GROUP;
		pool->changed_group = false;
		if (!worth_loading(space, region))
			return SEALED_NO_GROUP;
	}
	while (space->groups[group].map[0].loaded)
		group = (group + 1) % space->group_count;
	return group;
}

/* Moves the pool's offset to the next free block of its group, if any. */
static bool seek_free(struct sealed_space *space, enum sealed_region region)
{
	struct sealed_pool *pool = &space->pools[region];
	const struct sealed_group *group = &space->groups[pool->group];
	struct sealed_span rest = span_of(space, pool->group, region);

	if (!group->free[region])
		return false;
	rest.first = pool->offset;
	for (u32 word = rest.first / 64; word * 64 < rest.end; word++) {
		const struct sealed_planes *planes = &group->planes[word];
		u64 free = ~(planes->low | planes->high) &
			   span_mask(rest, word);
		bool goes_on = word == rest.first / 64 &&
			       free & BIT_ULL(rest.first % 64);

		if (pool->wants_runs && !goes_on)
			free &= free >> 1 & free >> 2 & free >> 3;
		if (free) {
			pool->offset = word * 64 + __ffs64(free);
			return true;
		}
	}
	return false;
}

/*
 * Each run costs a disk request. Where there is plenty of room, gaps of under
 * four blocks are left to grow, for as long as that finds a fair share of it.
 */
static void change_group(struct sealed_space *space, enum sealed_region region)
{
	struct sealed_pool *pool = &space->pools[region];
	u32 size = pool->span.end - pool->span.first;
	u32 free;

	pool->wants_runs = region == SEALED_REGION_DATA &&
			   pool->taken > size / 64;
	if (pool->wants_runs) {
		pool->group = emptiest_group(space, region, pool->group, &free);
		pool->wants_runs = free >= size / 2;
	}
	if (!pool->wants_runs)
		pool->group =
			emptiest_group(space, region, SEALED_NO_GROUP, &free);
	pool->offset = pool->span.first;
	pool->taken = 0;
	pool->changed_group = true;
}

u64 sealed_space_allocate(struct sealed_space *space, enum sealed_region region,
			  enum sealed_block_state state)
{
	struct sealed_pool *pool = &space->pools[region];
	u64 address;

	sealed_assert(pool->free_blocks);
	while (!seek_free(space, region))
		change_group(space, region);
	pool->taken++;
	address = sealed_group_address(space->geometry, pool->group) +
		  pool->offset++;
	sealed_space_set(space, address, state);
	return address;
}

u64 sealed_space_cursor(const struct sealed_space *space)
{
	const struct sealed_pool *pool = &space->pools[SEALED_REGION_DATA];

	return sealed_group_address(space->geometry, pool->group) +
	       pool->offset;
}

void sealed_space_pin_nodes(struct sealed_space *space)
{
	struct sealed_span span = space->pools[SEALED_REGION_NODES].span;

	for (u32 i = 0; i < space->group_count; i++) {
		if (!space->groups[i].map[0].loaded)
			continue;
		for (u32 word = 0; word * 64 < span.end; word++) {
			struct sealed_planes *planes =
				&space->groups[i].planes[word];
			u64 held = planes->low & ~planes->high &
				   span_mask(span, word);

			planes->low ^= held;
			planes->high ^= held;
		}
	}
}

static void unpin(struct sealed_space *space, struct sealed_group *group,
		  enum sealed_region region)
{
	struct sealed_span span = space->pools[region].span;

	for (u32 word = span.first / 64; word * 64 < span.end; word++) {
		struct sealed_planes *planes = &group->planes[word];
		u64 pinned = planes->high & ~planes->low;

		if (!pinned)
			continue;
		pinned &= span_mask(span, word);
		planes->high ^= pinned;
		add_free(space, group, region, hweight64(pinned));
	}
}

void sealed_space_unpin_nodes(struct sealed_space *space)
{
	for (u32 i = 0; i < space->group_count; i++)
		if (space->groups[i].map[0].loaded)
			unpin(space, &space->groups[i], SEALED_REGION_NODES);
}

void sealed_space_unpin_data(struct sealed_space *space)
{
	while (space->pinned_groups != SEALED_NO_GROUP) {
		struct sealed_group *group =
			&space->groups[space->pinned_groups];

		space->pinned_groups = group->next_pinned;
		group->has_pins = false;
		unpin(space, group, SEALED_REGION_DATA);
	}
}

static u32 load_region(struct sealed_space *space, u32 index,
		       enum sealed_region region, const u8 *bitmap)
{
	struct sealed_group *group = &space->groups[index];
	struct sealed_pool *pool = &space->pools[region];
	struct sealed_span span = span_of(space, index, region);
	u32 free = span.end - span.first;
	u32 reused = 0;

	for (u32 word = span.first / 64; word * 64 < span.end; word++) {
		struct sealed_planes *planes = &group->planes[word];
		u64 mask = span_mask(span, word);
		u64 stored = bitmap ? sealed_get64(bitmap + word * 8) & mask :
				      0;
		u64 held = planes->low & mask;

		if (!(stored | held))
			continue;
		/* R15: a replayed pointer outranks the checkpoint's. */
		planes->low |= stored;
		planes->high |= stored & ~held;
		free -= hweight64(stored | held);
		reused += hweight64(stored & held);
	}
	pool->live_blocks -= reused;
	pool->unloaded_free_blocks -= (s64)free - reused;
	add_free(space, group, region, free);
	return reused;
}

u32 sealed_space_load(struct sealed_space *space, u32 group, const u8 *bitmap)
{
	space->groups[group].map[0].loaded = true;
	space->unloaded_groups--;
	load_region(space, group, SEALED_REGION_NODES, bitmap);
	return load_region(space, group, SEALED_REGION_DATA, bitmap);
}

void sealed_space_store(const struct sealed_space *space, u32 group, u8 *bitmap)
{
	const struct sealed_planes *planes = space->groups[group].planes;

	for (u32 word = 0; word < words_per_group(space); word++)
		sealed_put64(bitmap + word * 8,
			     planes[word].low & planes[word].high);
}
