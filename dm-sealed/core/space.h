/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state of every block, two bits each, and the allocator. spacemap.h loads
 * and stores it. Everything is under the volume's mutex, and nothing here drops
 * it; growing moves the groups, so keep no pointer to one across a wait.
 *
 * Data:   FREE -> HELD     accepted, and in the queue
 *              -> LIVE     applied to the working tree
 *              -> PINNED   superseded by the oldest unanchored transaction
 *              -> FREE     when that is anchored
 * Nodes:  FREE -> LIVE     written
 *              -> HELD     superseded, but part of the newest checkpoint
 *              -> PINNED   when the next checkpoint is frozen
 *              -> FREE     when that is anchored
 *
 * A superseded block that no commit or checkpoint can refer to is FREE at once.
 * A checkpoint stores the LIVE blocks, which are what its tree reaches (R15).
 */
#ifndef SEALED_SPACE_H
#define SEALED_SPACE_H

#include "encoding.h"

/* Bit 0 is in the low plane, and bit 1 in the high one. */
enum sealed_block_state {
	SEALED_BLOCK_FREE = 0,
	SEALED_BLOCK_HELD = 1,
	SEALED_BLOCK_PINNED = 2,
	SEALED_BLOCK_LIVE = 3,
};

/* Of 64 blocks. */
struct sealed_planes {
	u64 low, high;
};

struct sealed_map_node {
	struct sealed_pointer pointer; /* known once the parent is loaded */
	bool loaded;
	bool dirty;
};

struct sealed_group {
	struct sealed_planes *planes;
	u32 free[SEALED_REGIONS]; /* 0 until loaded */
	u32 next_pinned; /* in space->pinned_groups */
	bool has_pins;
	bool owns_planes; /* and those of the next few groups */
	/* What to discard from the disk, once which sequence is anchored. */
	struct sealed_span trim;
	u64 trim_sequence;
	/* The stored map's nodes that start here. The first is this bitmap. */
	struct sealed_map_node map[SEALED_MAP_LEVELS];
};

struct sealed_pool {
	struct sealed_span span;
	u64 live_blocks;
	u64 free_blocks; /* in loaded groups */
	s64 unloaded_free_blocks; /* at least so many in the others */
	u32 group, offset; /* where the search for a free block goes on */
	u32 taken; /* since the search entered that group */
	bool wants_runs; /* it passes over short gaps there */
	bool changed_group; /* since sealed_space_group_to_load() looked */
};

struct sealed_space {
	const struct sealed_geometry *geometry;
	u64 first_address, disk_blocks;
	struct sealed_group *groups;
	u32 group_count, unloaded_groups;
	u32 pinned_groups; /* a list of those with PINNED data */
	struct sealed_pool pools[SEALED_REGIONS];
};

#define SEALED_NO_GROUP U32_MAX

/* Memory for more groups, which is found without the mutex. */
struct sealed_growth {
	struct sealed_group *groups;
	u32 group_count;
	u64 disk_blocks;
	u64 bytes;
};

int sealed_space_prepare_growth(const struct sealed_space *space,
				u64 disk_blocks, struct sealed_growth *growth);
void sealed_space_cancel_growth(struct sealed_growth *growth);
void sealed_space_grow(struct sealed_space *space,
		       struct sealed_growth *growth);

/* With no group loaded. Call exit after a failure too. */
int sealed_space_init(struct sealed_space *space, u64 *account,
		      const struct sealed_geometry *geometry,
		      const struct sealed_label *label);
void sealed_space_exit(struct sealed_space *space);

static inline u32 sealed_space_group(const struct sealed_space *space,
				     u64 address)
{
	return (address - space->first_address) >> space->geometry->group_shift;
}

static inline u32 sealed_space_offset(const struct sealed_space *space,
				      u64 address)
{
	return (address - space->first_address) &
	       ((1U << space->geometry->group_shift) - 1);
}

bool sealed_space_contains(const struct sealed_space *space,
			   enum sealed_region region, u64 address);
enum sealed_block_state sealed_space_get(const struct sealed_space *space,
					 u64 address);
/* The group must be loaded, unless replay is marking a block HELD. */
void sealed_space_set(struct sealed_space *space, u64 address,
		      enum sealed_block_state state);

/* A lower bound, which is exact once every group is loaded. */
u64 sealed_space_free_blocks(const struct sealed_space *space,
			     enum sealed_region region);
/* A group to load before allocating @count blocks, or SEALED_NO_GROUP. */
u32 sealed_space_group_to_load(struct sealed_space *space,
			       enum sealed_region region, u32 count);
/* The pool's free_blocks must not be 0. */
u64 sealed_space_allocate(struct sealed_space *space, enum sealed_region region,
			  enum sealed_block_state state);
u64 sealed_space_cursor(const struct sealed_space *space);

void sealed_space_pin_nodes(struct sealed_space *space);
void sealed_space_unpin_nodes(struct sealed_space *space);
void sealed_space_unpin_data(struct sealed_space *space);

/* A NULL @bitmap is all zeros. Returns how many of its blocks replay holds. */
u32 sealed_space_load(struct sealed_space *space, u32 group, const u8 *bitmap);
void sealed_space_store(const struct sealed_space *space, u32 group,
			u8 *bitmap);

#endif
