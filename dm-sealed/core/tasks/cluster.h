/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where one cluster's blocks are, and the moves that would bring them together. No
 * table records homes: a cluster's is where most of its blocks lie in their places.
 * Nothing here drops the mutex, and each mask has a bit for each block.
 */
#ifndef SEALED_TASKS_CLUSTER_H
#define SEALED_TASKS_CLUSTER_H

#include "volume.h"

struct sealed_cluster {
	struct sealed_volume *volume;
	u64 first;
	const struct sealed_pointer *slots;
	/* Where each block is or is going, or 0. */
	u64 addresses[SEALED_CLUSTER_BLOCKS];
	u64 home; /* or 0 */
	u8 stored;
	u8 moving; /* by an earlier plan */
	u8 movable; /* the tree has the last word on these */
	u8 strays; /* those that are not at home. A lone block needs none. */
};

static inline u32 sealed_cluster_count(u8 blocks)
{
	/* The kernel's macro shifts its argument by 32. */
	return hweight64((u64)blocks);
}

/* Of the cluster that has @block. @leaf is that block's. */
void sealed_cluster_survey(struct sealed_cluster *cluster,
			   struct sealed_volume *volume, u64 block,
			   const struct sealed_pointer *leaf);
/* Whether its blocks are in order, as one request would read them. */
bool sealed_cluster_is_a_run(const struct sealed_cluster *cluster);
/* Which of @blocks have a free place at home. */
u8 sealed_cluster_can_go_home(const struct sealed_cluster *cluster, u8 blocks);

/* For these, there must be room for a whole cluster's moves. */
void sealed_cluster_move(const struct sealed_cluster *cluster, u32 index,
			 u64 address);
void sealed_cluster_send_home(const struct sealed_cluster *cluster, u8 blocks);
/* To a new home. False if no cluster is free @below that address. */
bool sealed_cluster_gather(const struct sealed_cluster *cluster, u64 below);

#endif
