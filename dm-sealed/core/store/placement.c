// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement.h"

#include "memory.h"

/* The log takes so many clusters at a time, so that homes do not break it up. */
#define LOG_CLUSTERS (SEALED_IO_MAX_BLOCKS / SEALED_CLUSTER_BLOCKS)
/* Bounds the search of a zone that is full. */
#define ZONE_PROBES 32

struct sealed_placement {
	struct sealed_shared *shared;
	struct sealed_space *space;
	struct sealed_allocator *allocator;
	struct sealed_strays *strays;

	u64 block, end; /* what is left of the request */
	bool in_stream; /* it began where the one before had ended */
	/* The blocks at these addresses are only free, so others may take them. */
	u64 home,
		home_block; /* the next of a home that is being filled, or 0 */
	u64 log, log_end;
	u64 probe; /* where the search of the zone goes on */
	u64 short_runs; /* that the log has had to take elsewhere */
};

struct sealed_placement *sealed_placement_create(
	struct sealed_shared *shared, struct sealed_space *space,
	struct sealed_allocator *allocator, struct sealed_strays *strays)
{
	struct sealed_placement *placement =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*placement));

	if (placement)
		*placement = (struct sealed_placement){ .shared = shared,
							.space = space,
							.allocator = allocator,
							.strays = strays };
	return placement;
}

void sealed_placement_begin(struct sealed_placement *placement, u64 block,
			    u32 count)
{
	placement->in_stream = block == placement->end;
	placement->block = block;
	placement->end = block + count;
}

static void open_home(struct sealed_placement *placement, u64 block)
{
	u32 count = 1;

	/* A stream has stopped halfway, so its cluster is in two places. */
	if (placement->home)
		sealed_strays_add(placement->strays, placement->home_block - 1);
	placement->home =
		sealed_allocator_find_clusters(placement->allocator, &count);
	placement->home_block = block;
}

static bool is_free(const struct sealed_placement *placement, u64 address)
{
	return sealed_space_get(placement->space, address) == SEALED_BLOCK_FREE;
}

static u64 find_home(struct sealed_placement *placement, u64 block)
{
	u64 address;

	if (block % SEALED_CLUSTER_BLOCKS == 0 &&
	    (placement->in_stream ||
	     placement->end - block >= SEALED_CLUSTER_BLOCKS))
		open_home(placement, block);
	address = placement->home;
	if (!address || block != placement->home_block ||
	    !is_free(placement, address))
		return 0;
	placement->home_block++;
	placement->home = (address + 1) % SEALED_CLUSTER_BLOCKS ? address + 1 :
								  0;
	return address;
}

static bool log_goes_on(const struct sealed_placement *placement)
{
	if (placement->log == placement->log_end)
		return false;
	if (placement->log % SEALED_CLUSTER_BLOCKS)
		return is_free(placement, placement->log);
	return sealed_space_free_run(placement->space, placement->log, 1);
}

/* In clusters. With the usual geometry it costs its bytes, and not its request. */
static u32 long_run(const struct sealed_placement *placement)
{
	return max_t(u32, 2,
		     sealed_request_blocks(&placement->shared->geometry) /
			     (4 * SEALED_CLUSTER_BLOCKS));
}

/* The zone is a ring: the cleaner frees it in the order in which it was filled. */
static u64 find_in_zone(struct sealed_placement *placement, u32 *count)
{
	u64 zone = sealed_space_zone(placement->space);
	u32 least = long_run(placement);

	for (u32 i = 0; i < ZONE_PROBES; i++) {
		u64 first = placement->probe;

		if (first < zone ||
		    first >= sealed_space_disk_blocks(placement->space))
			first = zone;
		*count = sealed_space_free_run(placement->space, first,
					       LOG_CLUSTERS);
		placement->probe = first + max_t(u32, *count, least) *
						   SEALED_CLUSTER_BLOCKS;
		if (*count >= least)
			return first;
	}
	return 0;
}

/* Until then it only looks full. */
static bool zone_is_loaded(const struct sealed_placement *placement)
{
	return sealed_space_is_loaded(
		placement->space,
		sealed_group_of(&placement->shared->geometry,
				sealed_space_zone(placement->space)));
}

static u64 find_log(struct sealed_placement *placement)
{
	if (!log_goes_on(placement)) {
		u32 count;
		u64 first;

		/* Or each block would search the zone in vain. */
		if (!sealed_space_counts(placement->space, SEALED_REGION_DATA)
			     ->free_clusters)
			return 0;
		first = find_in_zone(placement, &count);
		if (!first) {
			count = LOG_CLUSTERS;
			first = sealed_allocator_find_clusters(
				placement->allocator, &count);
		}
		if (!first)
			return 0;
		placement->short_runs += count < long_run(placement) &&
					 zone_is_loaded(placement);
		placement->log = first;
		placement->log_end = first + count * SEALED_CLUSTER_BLOCKS;
	}
	return placement->log++;
}

/* A short run costs two requests, and so does moving a home out of the zone. */
bool sealed_placement_wants_zone(const struct sealed_placement *placement)
{
	u64 blocks = sealed_space_disk_blocks(placement->space) -
		     sealed_space_zone(placement->space);

	return placement->short_runs > blocks / SEALED_CLUSTER_BLOCKS;
}

void sealed_placement_note_cleared_zone(struct sealed_placement *placement)
{
	placement->short_runs = 0;
}

u64 sealed_placement_take(struct sealed_placement *placement, bool *is_stray)
{
	u64 address = 0;

	*is_stray = false;
	if (sealed_has_clusters(&placement->shared->geometry)) {
		address = find_home(placement, placement->block++);
		*is_stray = !address;
		address = address ?: find_log(placement);
	}
	if (!address)
		return sealed_allocator_take(placement->allocator,
					     SEALED_BLOCK_HELD);
	sealed_space_set(placement->space, address, SEALED_BLOCK_HELD);
	return address;
}
