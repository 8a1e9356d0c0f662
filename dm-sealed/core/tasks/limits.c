// SPDX-License-Identifier: GPL-2.0-or-later
#include "limits.h"

#include "dm-sealed/core/store/cache.h"

#define DEFAULT_CACHE_BLOCKS 16384
/* Half may be dirty, and the rest must hold a path and the read-ahead. */
#define MIN_CACHE_BLOCKS 16
/* The cache may borrow for at least so many, in case the volume is grown. */
#define GROWN_CACHE_BLOCKS (2 * DEFAULT_CACHE_BLOCKS)
#define DEFAULT_MIN_ENTRIES 4096
#define DEFAULT_MAX_ENTRIES (512 * 1024)
#define BLOCKS_PER_DEFAULT_ENTRY 4
#define MAX_ENTRIES BIT_ULL(28)
#define DEFAULT_STAGING_BLOCKS 2048
#define DEFAULT_RANGES 512
#define DEFAULT_READERS 128
/* How often a small machine may halve the defaults. */
#define MAX_HALVINGS 5

/* A reader's own state, and its share of the read buffers. */
#define BLOCKS_PER_READER 22
/* A move itself, and its record in the journal's buffers. */
#define BYTES_PER_MOVE 200
/* Journal buffers, scratch, nodes being written, and one largest read. */
#define OTHER_BLOCKS 720

static u32 round_down_to_power(u32 value)
{
	return 1U << (fls64(value) - 1);
}

static u32 round_up_to_power(u32 value)
{
	return value > 1 ? 1U << fls64(value - 1) : 1;
}

static struct sealed_limits defaults(const struct sealed_geometry *geometry,
				     const struct sealed_commit_info *info,
				     bool read_only)
{
	u64 size_blocks = info->shape.size_blocks;
	u64 whole_tree = size_blocks / (sealed_fanout(geometry) - 1) +
			 SEALED_TREE_LEVELS;
	u32 half_ring = sealed_ring_blocks(geometry) /
			sealed_journal_copies(&info->sizing) *
			SEALED_BLOCK_RECORDS / 2;
	/* The larger it is, the more updates share each leaf that is rewritten. */
	u32 entries = clamp_t(u64, size_blocks / BLOCKS_PER_DEFAULT_ENTRY,
			      DEFAULT_MIN_ENTRIES, DEFAULT_MAX_ENTRIES);

	return (struct sealed_limits){
		/* Twice, since only half may be dirty. */
		.cache_blocks =
			min_t(u64, 2 * whole_tree, DEFAULT_CACHE_BLOCKS),
		.max_cache_blocks =
			clamp_t(u64, whole_tree, GROWN_CACHE_BLOCKS, U32_MAX),
		.queue_entries = read_only ? 0 : min_t(u32, entries, half_ring),
		.staging_blocks = read_only ? 0 : DEFAULT_STAGING_BLOCKS,
		.readers = DEFAULT_READERS,
	};
}

static void raise_to_least(struct sealed_limits *limits,
			   const struct sealed_geometry *geometry,
			   const struct sealed_label *label)
{
	u32 two_requests = 2 * sealed_request_blocks(geometry);
	u32 entries = clamp_t(u32, limits->queue_entries,
			      max_t(u32, two_requests, 8), MAX_ENTRIES);

	limits->cache_blocks =
		max_t(u32, limits->cache_blocks, MIN_CACHE_BLOCKS);
	limits->max_cache_blocks =
		max_t(u32, limits->max_cache_blocks, limits->cache_blocks);
	limits->queue_entries = max_t(u32, round_down_to_power(entries),
				      round_up_to_power(label->replay_entries));
	limits->staging_blocks = round_down_to_power(
		max_t(u32, limits->staging_blocks, two_requests));
	limits->discard_ranges = round_up_to_power(
		max_t(u32, limits->discard_ranges, label->replay_ranges));
}

static u64 bytes_for(const struct sealed_limits *limits, u64 disk_blocks,
		     bool read_only)
{
	u64 blocks = (u64)limits->readers * BLOCKS_PER_READER +
		     limits->cache_blocks + OTHER_BLOCKS;
	u64 bytes = ((u64)limits->queue_entries + limits->discard_ranges) *
		    SEALED_QUEUE_ENTRY_BYTES;

	bytes += sealed_cache_buckets(limits->cache_blocks,
				      limits->max_cache_blocks) *
		 sizeof(void *);
	/* A writer keeps two bits for each block of the disk. */
	if (!read_only) {
		blocks += limits->staging_blocks +
			  sealed_limits_copies(limits) +
			  disk_blocks / (4 * SEALED_BLOCK_BYTES);
		bytes += limits->queue_entries * sizeof(u64) +
			 sealed_limits_moves(limits) * BYTES_PER_MOVE;
	}
	/* What describes each block takes a little too. */
	return bytes + (blocks + blocks / 32) * SEALED_BLOCK_BYTES;
}

u64 sealed_limits_fit(struct sealed_limits *limits,
		      const struct sealed_geometry *geometry,
		      const struct sealed_label *label, bool read_only)
{
	const struct sealed_shape *shape = &label->info.shape;
	const struct sealed_limits wanted = *limits;
	const struct sealed_limits usual =
		defaults(geometry, &label->info, read_only);
	u64 available = wanted.available_bytes ?: U64_MAX;
	u32 halvings = 0;
	u64 bytes;

	if (!wanted.max_cache_blocks && !wanted.cache_blocks)
		limits->max_cache_blocks =
			min_t(u64, usual.max_cache_blocks,
			      available / SEALED_BLOCK_BYTES);
	do {
		limits->cache_blocks = wanted.cache_blocks ?:
					       usual.cache_blocks >> halvings;
		limits->queue_entries = wanted.queue_entries ?:
						usual.queue_entries >> halvings;
		limits->staging_blocks = wanted.staging_blocks ?:
						 usual.staging_blocks >>
							 halvings;
		limits->readers = wanted.readers ?: usual.readers >> halvings;
		limits->discard_ranges = wanted.discard_ranges ?:
								 DEFAULT_RANGES;
		raise_to_least(limits, geometry, label);
		bytes = bytes_for(limits, shape->disk_blocks, read_only);
	} while (bytes > available / 2 && halvings++ < MAX_HALVINGS);
	return bytes;
}
