// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster.h"

/* A queued write leaves the tree's pointer, which still shows where home is. */
static void locate(struct sealed_cluster *cluster, u32 i)
{
	const struct sealed_volume *volume = cluster->volume;
	const struct sealed_move *move =
		sealed_moves_find(volume->moves, cluster->first + i);
	const struct sealed_entry *entry =
		sealed_queue_find(volume->queue, cluster->first + i);
	const struct sealed_pointer *pointer = &cluster->slots[i];

	if (move)
		pointer = &move->pointer;
	else if (entry && !entry->staged)
		pointer = &entry->pointer;
	if (!sealed_pointer_is_stored(pointer))
		return;

	cluster->addresses[i] = sealed_pointer_address(pointer);
	cluster->stored |= 1 << i;
	if (pointer != &cluster->slots[i])
		cluster->moving |= 1 << i;
	else if (!entry) /* R36 */
		cluster->movable |= 1 << i;
}

static u8 blocks_at(const struct sealed_cluster *cluster, u64 first)
{
	u8 blocks = 0;

	for (u32 i = 0; i < SEALED_CLUSTER_BLOCKS; i++)
		blocks |= (cluster->addresses[i] == first + i) << i;
	return blocks & cluster->stored;
}

/*
 * How good a home the cluster at @first would be, or 0. A block of the log is in its
 * place by chance one time in eight, but among others' blocks.
 */
static u32 rate_as_home(const struct sealed_cluster *cluster, u64 first,
			u32 ours)
{
	const struct sealed_space *space = cluster->volume->space;
	u32 live =
		sealed_space_count_in_cluster(space, first, SEALED_BLOCK_LIVE);

	if (!live &&
	    !sealed_space_count_in_cluster(space, first, SEALED_BLOCK_HELD))
		return 0;
	if (live <= ours)
		ours += SEALED_CLUSTER_BLOCKS / 2;
	if (ours < SEALED_CLUSTER_BLOCKS / 2)
		return 0;
	/* Any home outside the log's zone is better than one inside. */
	return first < sealed_space_zone(space) ?
		       ours + 2 * SEALED_CLUSTER_BLOCKS :
		       ours;
}

void sealed_cluster_survey(struct sealed_cluster *cluster,
			   struct sealed_volume *volume, u64 block,
			   const struct sealed_pointer *leaf)
{
	u64 first = block & -(u64)SEALED_CLUSTER_BLOCKS;
	u32 slot = first & (sealed_fanout(&volume->shared.geometry) - 1);
	u8 at_home = 0;
	u32 best = 0;

	*cluster = (struct sealed_cluster){ .volume = volume,
					    .first = first,
					    .slots = &leaf[slot] };
	for (u32 i = 0; i < SEALED_CLUSTER_BLOCKS; i++)
		locate(cluster, i);

	for (u32 i = 0; i < SEALED_CLUSTER_BLOCKS; i++) {
		u64 place = cluster->addresses[i] - i;
		u32 rating;
		u8 there;

		if (!cluster->addresses[i] || place % SEALED_CLUSTER_BLOCKS ||
		    at_home >> i & 1)
			continue;
		there = blocks_at(cluster, place);
		rating = rate_as_home(cluster, place,
				      sealed_cluster_count(there));
		if (rating > best) {
			best = rating;
			at_home = there;
			cluster->home = place;
		}
	}
	if (sealed_cluster_count(cluster->stored) > 1)
		cluster->strays = cluster->movable & ~at_home;
}

bool sealed_cluster_is_a_run(const struct sealed_cluster *cluster)
{
	u32 i = __ffs64(cluster->stored);

	return blocks_at(cluster, cluster->addresses[i] - i) == cluster->stored;
}

u8 sealed_cluster_can_go_home(const struct sealed_cluster *cluster, u8 blocks)
{
	u8 free = 0;

	for (u32 i = 0; cluster->home && i < SEALED_CLUSTER_BLOCKS; i++)
		free |= (sealed_space_get(cluster->volume->space,
					  cluster->home + i) ==
			 SEALED_BLOCK_FREE)
			<< i;
	return blocks & free;
}

void sealed_cluster_move(const struct sealed_cluster *cluster, u32 index,
			 u64 address)
{
	sealed_moves_plan(cluster->volume->moves, cluster->first + index,
			  &cluster->slots[index], address);
}

static void send(const struct sealed_cluster *cluster, u8 blocks, u64 home)
{
	for (u32 i = 0; i < SEALED_CLUSTER_BLOCKS; i++)
		if (blocks >> i & 1)
			sealed_cluster_move(cluster, i, home + i);
}

void sealed_cluster_send_home(const struct sealed_cluster *cluster, u8 blocks)
{
	send(cluster, blocks, cluster->home);
}

bool sealed_cluster_gather(const struct sealed_cluster *cluster, u64 below)
{
	u32 count = 1;
	u64 home = sealed_allocator_find_clusters(
		cluster->volume->allocators[SEALED_REGION_DATA], &count);

	if (!home || home >= below)
		return false;
	send(cluster, cluster->movable, home);
	return true;
}
