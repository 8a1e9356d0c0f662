/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state of every block of the disk. map.h loads and stores it, a group at a
 * time, and allocator.h chooses among what is free.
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
#ifndef SEALED_STORE_SPACE_H
#define SEALED_STORE_SPACE_H

#include "shared.h"

enum sealed_block_state {
	SEALED_BLOCK_FREE = 0,
	SEALED_BLOCK_HELD = 1,
	SEALED_BLOCK_PINNED = 2,
	SEALED_BLOCK_LIVE = 3,
};

struct sealed_region_counts {
	u64 live_blocks;
	u64 free_blocks; /* in loaded groups */
	u64 free_clusters; /* likewise, and only of data */
	u64 freed_clusters; /* ever, or found free */
	s64 unloaded_free_blocks; /* at least so many in the others */
};

struct sealed_space;

/* Of no groups, until it is grown. Destroy accepts NULL. */
struct sealed_space *sealed_space_create(struct sealed_shared *shared,
					 const struct sealed_roots *roots);
void sealed_space_destroy(struct sealed_space *space);
/* Finds the memory, so that growing to so many groups cannot fail. */
int sealed_space_reserve(struct sealed_space *space, u32 groups) __drops_mutex;
void sealed_space_grow(struct sealed_space *space, u64 disk_blocks);

bool sealed_space_contains(const struct sealed_space *space,
			   enum sealed_region region, u64 address);
enum sealed_block_state sealed_space_get(const struct sealed_space *space,
					 u64 address);
/* Takes a cache miss off a later get or set. Any address will do. */
void sealed_space_prefetch(const struct sealed_space *space, u64 address);
/* The group must be loaded, unless replay is marking a block HELD. */
void sealed_space_set(struct sealed_space *space, u64 address,
		      enum sealed_block_state state);

const struct sealed_region_counts *
sealed_space_counts(const struct sealed_space *space,
		    enum sealed_region region);
/* A lower bound, which is exact once every group is loaded. */
u64 sealed_space_free_blocks(const struct sealed_space *space,
			     enum sealed_region region);

void sealed_space_pin_nodes(struct sealed_space *space);
void sealed_space_unpin_nodes(struct sealed_space *space);
void sealed_space_unpin_data(struct sealed_space *space);

u64 sealed_space_disk_blocks(const struct sealed_space *space);
u32 sealed_space_groups(const struct sealed_space *space);
u32 sealed_space_unloaded_groups(const struct sealed_space *space);
bool sealed_space_is_loaded(const struct sealed_space *space, u32 group);
/* 0 until it is loaded. */
u32 sealed_space_free_in(const struct sealed_space *space,
			 enum sealed_region region, u32 group);
/*
 * Moves *@offset up to the next free block of @group, if there is one. With
 * @in_runs it stays, if that block is free, or else finds four in a row.
 */
bool sealed_space_seek_free(const struct sealed_space *space,
			    enum sealed_region region, u32 group, bool in_runs,
			    u32 *offset);

/* Where the log's zone begins. It is the last 1/32 of the disk. */
u64 sealed_space_zone(const struct sealed_space *space);
u32 sealed_space_clusters_in(const struct sealed_space *space, u32 group);
/* Moves *@offset up to the next free cluster of @group, if there is one. */
bool sealed_space_seek_cluster(const struct sealed_space *space, u32 group,
			       u32 *offset);
/* How many of a cluster's blocks are in @state. 0 unless it is loaded data. */
u32 sealed_space_count_in_cluster(const struct sealed_space *space, u64 first,
				  enum sealed_block_state state);
/* How many clusters in a row are free from @first on, up to @most. */
u32 sealed_space_free_run(const struct sealed_space *space, u64 first,
			  u32 most);

/* A NULL @bitmap is all zeros. */
void sealed_space_load(struct sealed_space *space, u32 group, const u8 *bitmap);
/* In the place of a bitmap: the tree reaches this block. Unloaded groups count. */
void sealed_space_note_reached(struct sealed_space *space, u64 address);
/* Loads all other groups from that, or as full in a region that is @unsure. */
void sealed_space_load_reached(struct sealed_space *space,
			       const bool unsure[SEALED_REGIONS]);
/* Which of 64 blocks are LIVE. Words count from the start of the first group. */
u64 sealed_space_live_word(const struct sealed_space *space, u64 word);
/* Whether a block has become LIVE, or ceased to be, since the last store. */
bool sealed_space_is_dirty(const struct sealed_space *space, u32 group);
void sealed_space_set_dirty(struct sealed_space *space, u32 group);
u32 sealed_space_dirty_groups(const struct sealed_space *space);
void sealed_space_store(struct sealed_space *space, u32 group, u8 *bitmap);

#endif
