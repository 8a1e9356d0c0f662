// SPDX-License-Identifier: GPL-2.0-or-later
#include "space.h"

#include "memory.h"
#include "state.h"

/*
 * Groups share allocations, which are then so large that in userspace the pages
 * of a group cost no memory, and no time, until it is loaded.
 */
#define GROUPS_PER_ALLOCATION 64
#define NO_GROUP U32_MAX

/*
 * Of 64 blocks. Bit 0 of a state is in the low plane, and bit 1 in the high. Until
 * its group is loaded, the high plane has what the tree was seen to reach.
 */
struct planes {
	u64 low, high;
};

struct group {
	struct planes *planes;
	u32 free[SEALED_REGIONS]; /* 0 until loaded */
	u32 free_clusters;
	u32 next_pinned; /* in space->pinned_groups */
	bool has_pins;
	bool owns_planes; /* and those of the next few groups */
	bool loaded, dirty;
};

struct sealed_space {
	struct sealed_shared *shared;
	const struct sealed_geometry *geometry;
	u64 disk_blocks;
	struct group *groups;
	u32 group_count, unloaded_groups, dirty_groups;
	u32 array_groups,
		reserved_groups; /* in @groups, and those with planes */
	u32 pinned_groups; /* a list of those with PINNED data */
	struct sealed_span spans[SEALED_REGIONS];
	struct sealed_region_counts counts[SEALED_REGIONS];
};

static u32 words_per_group(const struct sealed_space *space)
{
	return 1U << (space->geometry->group_shift - 6);
}

static struct sealed_span span_of(const struct sealed_space *space, u32 group,
				  enum sealed_region region)
{
	struct sealed_span span = space->spans[region];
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

static void add_free(struct sealed_space *space, struct group *group,
		     enum sealed_region region, int count)
{
	group->free[region] += count;
	space->counts[region].free_blocks += count;
}

static_assert(SEALED_CLUSTER_BLOCKS == 8, "a cluster is a byte of each plane");

/* The first bit of each free cluster of data in @word. */
static u64 free_clusters_at(const struct sealed_space *space, u32 group,
			    u32 word)
{
	const struct planes *planes = &space->groups[group].planes[word];
	u64 free = ~(planes->low | planes->high) &
		   span_mask(span_of(space, group, SEALED_REGION_DATA), word);

	free &= free >> 4;
	free &= free >> 2;
	return free & (free >> 1) & 0x0101010101010101ULL;
}

static void add_clusters(struct sealed_space *space, u32 group, int count)
{
	space->groups[group].free_clusters += count;
	space->counts[SEALED_REGION_DATA].free_clusters += (s64)count;
	space->counts[SEALED_REGION_DATA].freed_clusters +=
		max_t(int, count, 0);
}

static void count_clusters(struct sealed_space *space, u32 group)
{
	struct sealed_span span = span_of(space, group, SEALED_REGION_DATA);
	int count = -(int)space->groups[group].free_clusters;

	for (u32 word = span.first / 64; word * 64 < span.end; word++)
		count += hweight64(free_clusters_at(space, group, word));
	add_clusters(space, group, count);
}

/* A block has just been freed or taken. Was it its cluster's only one in use? */
static bool decides_cluster(const struct sealed_space *space, u32 group,
			    u32 offset)
{
	const struct planes *planes = &space->groups[group].planes[offset / 64];
	u64 others = (planes->low | planes->high) & ~BIT_ULL(offset % 64);
	u32 first = offset & -SEALED_CLUSTER_BLOCKS;
	struct sealed_span span;

	if ((u8)(others >> first % 64))
		return false;
	span = span_of(space, group, SEALED_REGION_DATA);
	return first >= span.first && first + SEALED_CLUSTER_BLOCKS <= span.end;
}

struct sealed_space *sealed_space_create(struct sealed_shared *shared,
					 const struct sealed_roots *roots)
{
	struct sealed_space *space =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*space));

	if (!space)
		return NULL;
	space->shared = shared;
	space->geometry = &shared->geometry;
	space->pinned_groups = NO_GROUP;
	for (int region = 0; region < SEALED_REGIONS; region++) {
		struct sealed_region_counts *counts = &space->counts[region];

		space->spans[region] =
			sealed_region_span(space->geometry, region);
		counts->live_blocks = roots->live_blocks[region];
		counts->unloaded_free_blocks = -(s64)counts->live_blocks;
	}
	return space;
}

void sealed_space_destroy(struct sealed_space *space)
{
	if (!space)
		return;
	for (u32 i = 0; i < space->reserved_groups; i++)
		if (space->groups[i].owns_planes)
			sealed_free(space->groups[i].planes);
	sealed_free(space->groups);
	sealed_free(space);
}

int sealed_space_reserve(struct sealed_space *space, u32 groups) __drops_mutex
{
	size_t words = words_per_group(space);

	if (groups > space->array_groups) {
		struct group *array =
			sealed_array_grow(space->shared, space->groups,
					  space->array_groups * sizeof(*array),
					  groups * sizeof(*array));

		if (!array)
			return -ENOMEM;
		space->groups = array;
		space->array_groups = groups;
	}
	while (space->reserved_groups < groups) {
		u32 sharers = min_t(u32, groups - space->reserved_groups,
				    GROUPS_PER_ALLOCATION);
		struct planes *planes =
			sealed_array_grow(space->shared, NULL, 0,
					  sharers * words * sizeof(*planes));

		if (!planes)
			return -ENOMEM;
		space->groups[space->reserved_groups].owns_planes = true;
		for (; sharers--; planes += words)
			space->groups[space->reserved_groups++].planes = planes;
	}
	return 0;
}

void sealed_space_grow(struct sealed_space *space, u64 disk_blocks)
{
	u32 count = sealed_group_count(space->geometry, disk_blocks);
	u32 last = space->group_count - 1;
	bool last_is_loaded = space->group_count && space->groups[last].loaded;
	u32 old_end = 0, added;

	if (!sealed_invariant(space->shared,
			      count <= space->reserved_groups &&
				      disk_blocks >= space->disk_blocks))
		return;
	if (last_is_loaded)
		old_end = span_of(space, last, SEALED_REGION_DATA).end;
	for (int region = 0; region < SEALED_REGIONS; region++)
		space->counts[region].unloaded_free_blocks +=
			sealed_region_blocks(space->geometry, region,
					     disk_blocks) -
			sealed_region_blocks(space->geometry, region,
					     space->disk_blocks);
	space->unloaded_groups += count - space->group_count;
	space->group_count = count;
	space->disk_blocks = disk_blocks;
	if (!last_is_loaded)
		return;

	/* What was the last group may have become longer. */
	added = span_of(space, last, SEALED_REGION_DATA).end - old_end;
	space->counts[SEALED_REGION_DATA].unloaded_free_blocks -= added;
	add_free(space, &space->groups[last], SEALED_REGION_DATA, added);
	count_clusters(space, last);
}

bool sealed_space_contains(const struct sealed_space *space,
			   enum sealed_region region, u64 address)
{
	struct sealed_span span = space->spans[region];
	u32 offset = sealed_offset_of(space->geometry, address);

	return address >= sealed_group_address(space->geometry, 0) &&
	       address < space->disk_blocks &&
	       sealed_group_of(space->geometry, address) < space->group_count &&
	       offset >= span.first && offset < span.end;
}

static enum sealed_block_state state_at(const struct group *group, u32 offset)
{
	const struct planes *planes = &group->planes[offset / 64];

	return (planes->low >> offset % 64 & 1) |
	       (planes->high >> offset % 64 & 1) << 1;
}

enum sealed_block_state sealed_space_get(const struct sealed_space *space,
					 u64 address)
{
	return state_at(
		&space->groups[sealed_group_of(space->geometry, address)],
		sealed_offset_of(space->geometry, address));
}

void sealed_space_prefetch(const struct sealed_space *space, u64 address)
{
	u32 index = sealed_group_of(space->geometry, address);

	if (index < space->group_count)
		__builtin_prefetch(
			&space->groups[index]
				 .planes[sealed_offset_of(space->geometry,
							  address) /
					 64],
			1);
}

void sealed_space_set(struct sealed_space *space, u64 address,
		      enum sealed_block_state state)
{
	u32 index = sealed_group_of(space->geometry, address);
	u32 offset = sealed_offset_of(space->geometry, address);
	enum sealed_region region =
		offset < space->spans[SEALED_REGION_DATA].first ?
			SEALED_REGION_NODES :
			SEALED_REGION_DATA;
	enum sealed_block_state old;
	struct planes *planes;
	struct group *group;
	int freed, lived;

	sealed_assert_locked(space->shared);
	if (!sealed_invariant(space->shared, index < space->group_count))
		return;
	group = &space->groups[index];
	planes = &group->planes[offset / 64];
	old = state_at(group, offset);
	freed = (state == SEALED_BLOCK_FREE) - (old == SEALED_BLOCK_FREE);
	lived = (state == SEALED_BLOCK_LIVE) - (old == SEALED_BLOCK_LIVE);

	planes->low ^= (u64)((old ^ state) & 1) << offset % 64;
	planes->high ^= (u64)((old ^ state) >> 1) << offset % 64;

	if (group->loaded)
		add_free(space, group, region, freed);
	else if (sealed_invariant(space->shared, state == SEALED_BLOCK_HELD))
		space->counts[region].unloaded_free_blocks += freed;
	if (freed && group->loaded && decides_cluster(space, index, offset))
		add_clusters(space, index, freed);
	if (lived) {
		space->counts[region].live_blocks += lived;
		sealed_space_set_dirty(space, index);
	}
	if (state == SEALED_BLOCK_PINNED && !group->has_pins) {
		group->has_pins = true;
		group->next_pinned = space->pinned_groups;
		space->pinned_groups = index;
	}
}

const struct sealed_region_counts *
sealed_space_counts(const struct sealed_space *space, enum sealed_region region)
{
	return &space->counts[region];
}

u64 sealed_space_free_blocks(const struct sealed_space *space,
			     enum sealed_region region)
{
	const struct sealed_region_counts *counts = &space->counts[region];

	return counts->free_blocks +
	       max_t(s64, counts->unloaded_free_blocks, 0);
}

void sealed_space_pin_nodes(struct sealed_space *space)
{
	struct sealed_span span = space->spans[SEALED_REGION_NODES];

	for (u32 i = 0; i < space->group_count; i++) {
		if (!space->groups[i].loaded)
			continue;
		for (u32 word = 0; word * 64 < span.end; word++) {
			struct planes *planes = &space->groups[i].planes[word];
			u64 held = planes->low & ~planes->high &
				   span_mask(span, word);

			planes->low ^= held;
			planes->high ^= held;
		}
	}
}

static void unpin(struct sealed_space *space, u32 index,
		  enum sealed_region region)
{
	struct group *group = &space->groups[index];
	struct sealed_span span = space->spans[region];

	for (u32 word = span.first / 64; word * 64 < span.end; word++) {
		struct planes *planes = &group->planes[word];
		u64 pinned = planes->high & ~planes->low, before = 0;

		if (!pinned)
			continue;
		pinned &= span_mask(span, word);
		if (region == SEALED_REGION_DATA)
			before = free_clusters_at(space, index, word);
		planes->high ^= pinned;
		if (region == SEALED_REGION_DATA)
			add_clusters(
				space, index,
				hweight64(free_clusters_at(space, index, word) &
					  ~before));
		add_free(space, group, region, hweight64(pinned));
	}
}

void sealed_space_unpin_nodes(struct sealed_space *space)
{
	for (u32 i = 0; i < space->group_count; i++)
		if (space->groups[i].loaded)
			unpin(space, i, SEALED_REGION_NODES);
}

void sealed_space_unpin_data(struct sealed_space *space)
{
	while (space->pinned_groups != NO_GROUP) {
		u32 index = space->pinned_groups;
		struct group *group = &space->groups[index];

		space->pinned_groups = group->next_pinned;
		group->has_pins = false;
		unpin(space, index, SEALED_REGION_DATA);
	}
}

u64 sealed_space_disk_blocks(const struct sealed_space *space)
{
	return space->disk_blocks;
}

u32 sealed_space_groups(const struct sealed_space *space)
{
	return space->group_count;
}

u32 sealed_space_unloaded_groups(const struct sealed_space *space)
{
	return space->unloaded_groups;
}

bool sealed_space_is_loaded(const struct sealed_space *space, u32 group)
{
	return space->groups[group].loaded;
}

u32 sealed_space_free_in(const struct sealed_space *space,
			 enum sealed_region region, u32 group)
{
	return space->groups[group].free[region];
}

bool sealed_space_seek_free(const struct sealed_space *space,
			    enum sealed_region region, u32 group, bool in_runs,
			    u32 *offset)
{
	struct sealed_span rest = span_of(space, group, region);

	if (!space->groups[group].free[region])
		return false;
	rest.first = *offset;
	for (u32 word = rest.first / 64; word * 64 < rest.end; word++) {
		const struct planes *planes =
			&space->groups[group].planes[word];
		u64 free = ~(planes->low | planes->high) &
			   span_mask(rest, word);
		bool goes_on = word == rest.first / 64 &&
			       free & BIT_ULL(rest.first % 64);

		if (in_runs && !goes_on)
			free &= free >> 1 & free >> 2 & free >> 3;
		if (free) {
			*offset = word * 64 + __ffs64(free);
			return true;
		}
	}
	return false;
}

u64 sealed_space_zone(const struct sealed_space *space)
{
	u64 first = sealed_group_address(space->geometry, 0);
	u64 blocks = space->disk_blocks - first;

	return first + ((blocks - blocks / 32) & -(u64)SEALED_CLUSTER_BLOCKS);
}

u32 sealed_space_clusters_in(const struct sealed_space *space, u32 group)
{
	return space->groups[group].free_clusters;
}

bool sealed_space_seek_cluster(const struct sealed_space *space, u32 group,
			       u32 *offset)
{
	struct sealed_span rest = span_of(space, group, SEALED_REGION_DATA);

	if (!space->groups[group].free_clusters)
		return false;
	rest.first = *offset;
	for (u32 word = rest.first / 64; word * 64 < rest.end; word++) {
		u64 free = free_clusters_at(space, group, word) &
			   span_mask(rest, word);

		if (free) {
			*offset = word * 64 + __ffs64(free);
			return true;
		}
	}
	return false;
}

u32 sealed_space_count_in_cluster(const struct sealed_space *space, u64 first,
				  enum sealed_block_state state)
{
	u32 offset = sealed_offset_of(space->geometry, first);
	const struct planes *planes;
	const struct group *group;
	u64 bits;

	if (!sealed_space_contains(space, SEALED_REGION_DATA, first) ||
	    first + SEALED_CLUSTER_BLOCKS > space->disk_blocks)
		return 0;
	group = &space->groups[sealed_group_of(space->geometry, first)];
	planes = &group->planes[offset / 64];
	bits = (state & 1 ? planes->low : ~planes->low) &
	       (state & 2 ? planes->high : ~planes->high);
	return group->loaded ? hweight64(bits >> offset % 64 & 0xff) : 0;
}

u32 sealed_space_free_run(const struct sealed_space *space, u64 first, u32 most)
{
	u32 group = sealed_group_of(space->geometry, first);
	u32 offset = sealed_offset_of(space->geometry, first), run = 0, end;

	if (!sealed_space_contains(space, SEALED_REGION_DATA, first) ||
	    !space->groups[group].free_clusters)
		return 0;
	end = span_of(space, group, SEALED_REGION_DATA).end;
	for (; run < most && offset + SEALED_CLUSTER_BLOCKS <= end; run++) {
		const struct planes *planes =
			&space->groups[group].planes[offset / 64];

		if ((u8)((planes->low | planes->high) >> offset % 64))
			break;
		offset += SEALED_CLUSTER_BLOCKS;
	}
	return run;
}

static void load_region(struct sealed_space *space, u32 index,
			enum sealed_region region, const u8 *bitmap, bool full)
{
	struct sealed_region_counts *counts = &space->counts[region];
	struct sealed_span span = span_of(space, index, region);
	struct group *group = &space->groups[index];
	u32 free = span.end - span.first;
	u32 reused = 0;

	for (u32 word = span.first / 64; word * 64 < span.end; word++) {
		struct planes *planes = &group->planes[word];
		u64 mask = span_mask(span, word);
		u64 stored = bitmap ? sealed_get64(bitmap + word * 8) :
				      planes->high;
		u64 held = planes->low & mask;

		stored = full ? mask : stored & mask;
		if (!(stored | held | planes->high))
			continue;
		/* A replayed pointer outranks the checkpoint's (R15). */
		planes->low |= stored;
		planes->high = (planes->high & ~mask) | (stored & ~held);
		free -= hweight64(stored | held);
		reused += hweight64(stored & held);
	}
	counts->live_blocks -= reused;
	counts->unloaded_free_blocks -= (s64)free - reused;
	add_free(space, group, region, free);
	if (region == SEALED_REGION_DATA)
		count_clusters(space, index);
	sealed_count(space->shared, SEALED_COUNT_REUSED_BY_REPLAY, reused);
}

void sealed_space_load(struct sealed_space *space, u32 group, const u8 *bitmap)
{
	if (!sealed_invariant(space->shared, !space->groups[group].loaded))
		return;
	space->groups[group].loaded = true;
	space->unloaded_groups--;
	for (int region = 0; region < SEALED_REGIONS; region++)
		load_region(space, group, region, bitmap, false);
}

void sealed_space_note_reached(struct sealed_space *space, u64 address)
{
	u32 offset = sealed_offset_of(space->geometry, address);
	struct group *group;

	if (!sealed_space_contains(space, SEALED_REGION_DATA, address) &&
	    !sealed_space_contains(space, SEALED_REGION_NODES, address))
		return;
	group = &space->groups[sealed_group_of(space->geometry, address)];
	if (!group->loaded)
		group->planes[offset / 64].high |= BIT_ULL(offset % 64);
}

static u32 count_live(const struct sealed_space *space, u32 group,
		      enum sealed_region region)
{
	const struct planes *planes = space->groups[group].planes;
	struct sealed_span span = span_of(space, group, region);
	u32 count = 0;

	for (u32 word = span.first / 64; word * 64 < span.end; word++)
		count += hweight64(planes[word].low & planes[word].high &
				   span_mask(span, word));
	return count;
}

void sealed_space_load_reached(struct sealed_space *space,
			       const bool unsure[SEALED_REGIONS])
{
	for (int region = 0; region < SEALED_REGIONS; region++) {
		/* The label's counts took in bitmaps that we have not seen. */
		u64 live = 0;

		for (u32 i = 0; i < space->group_count; i++) {
			if (!space->groups[i].loaded)
				load_region(space, i, region, NULL,
					    unsure[region]);
			live += count_live(space, i, region);
		}
		space->counts[region].live_blocks = live;
		space->counts[region].unloaded_free_blocks = 0;
	}
	for (u32 i = 0; i < space->group_count; i++) {
		if (!space->groups[i].loaded)
			sealed_space_set_dirty(space, i);
		space->groups[i].loaded = true;
	}
	space->unloaded_groups = 0;
}

u64 sealed_space_live_word(const struct sealed_space *space, u64 word)
{
	const struct planes *planes =
		&space->groups[word >> (space->geometry->group_shift - 6)]
			 .planes[word & (words_per_group(space) - 1)];

	return planes->low & planes->high;
}

void sealed_space_set_dirty(struct sealed_space *space, u32 group)
{
	space->dirty_groups += !space->groups[group].dirty;
	space->groups[group].dirty = true;
}

u32 sealed_space_dirty_groups(const struct sealed_space *space)
{
	return space->dirty_groups;
}

bool sealed_space_is_dirty(const struct sealed_space *space, u32 group)
{
	return space->groups[group].dirty;
}

void sealed_space_store(struct sealed_space *space, u32 group, u8 *bitmap)
{
	const struct planes *planes = space->groups[group].planes;

	for (u32 word = 0; word < words_per_group(space); word++)
		sealed_put64(bitmap + word * 8,
			     planes[word].low & planes[word].high);
	space->dirty_groups -= space->groups[group].dirty;
	space->groups[group].dirty = false;
}
