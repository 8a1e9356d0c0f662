// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit.h"

#include <stdlib.h>

#include "dm-sealed/core/tasks/apply.h"
#include "dm-sealed/core/tasks/flush.h"
#include "tally.h"

/* Who refers to a block. */
enum {
	ANCHORED = 1,
	PENDING = 2,
	WORKING = 4,
	STORED_MAP = 8
};

struct audit {
	struct sealed_volume *volume;
	const struct sealed_label *label; /* the anchored one */
	u8 *users; /* for each address */
};

/* Every copy must be good. */
static void decrypt(struct audit *audit, struct sealed_identity identity,
		    const struct sealed_pointer *pointer, void *block)
{
	const struct sealed_shared *shared = &audit->volume->shared;
	u32 copy = 0;

	do {
		u64 address = sealed_copy_address(shared, pointer, copy);
		const u8 *stored = sim_disk_peek(shared->disk, address);

		sim_check(stored && !sealed_unseal(&shared->keys, identity,
						   pointer,
						   memcpy(block, stored,
							  SEALED_BLOCK_BYTES)),
			  "R13: the node in block %llu has been lost", address);
	} while (++copy < sealed_pointer_copies(pointer));
}

static void mark(struct audit *audit, u64 address, u8 user)
{
	sim_check(!(audit->users[address] & user),
		  "R13: block %llu is used twice", address);
	audit->users[address] |= user;
}

static void mark_tree(struct audit *audit, u32 level, u64 index,
		      const struct sealed_pointer *pointer, u8 user)
{
	struct sealed_identity identity = { SEALED_KIND_TREE, level, index };
	struct sealed_pointer stored[SEALED_BLOCK_BYTES / sizeof(*pointer)];
	u32 fanout = sealed_fanout(&audit->volume->shared.geometry);
	const struct sealed_pointer *slots = NULL;

	for (u32 copy = 0; sealed_pointer_is_stored(pointer) &&
			   copy < sealed_pointer_copies(pointer);
	     copy++)
		mark(audit,
		     sealed_copy_address(&audit->volume->shared, pointer, copy),
		     user);
	if (user == WORKING)
		slots = sealed_tree_cached(audit->volume->tree, level, index);
	if (!slots && !sealed_pointer_is_stored(pointer))
		return;
	if (!slots) {
		decrypt(audit, identity, pointer, stored);
		slots = stored;
	}

	for (u32 i = 0; i < fanout; i++)
		if (level)
			mark_tree(audit, level - 1, index * fanout + i,
				  &slots[i], user);
		else if (sealed_pointer_is_stored(&slots[i]))
			mark(audit, sealed_pointer_address(&slots[i]), user);
}

static void mark_map(struct audit *audit, u32 level, u64 index,
		     const struct sealed_pointer *pointer)
{
	const struct sealed_geometry *geometry =
		&audit->volume->shared.geometry;
	struct sealed_identity identity = { SEALED_KIND_MAP, level, index };
	struct sealed_pointer slots[SEALED_BLOCK_BYTES / sizeof(*pointer)];
	const u8 *bitmap = (const u8 *)slots;
	u32 fanout = sealed_fanout(geometry);

	if (sealed_pointer_is_hole(pointer))
		return;
	decrypt(audit, identity, pointer, slots);
	for (u32 i = 0; level && i < fanout; i++)
		mark_map(audit, level - 1, index * fanout + i, &slots[i]);
	for (u32 i = 0; !level && i < 1U << geometry->group_shift; i++)
		if (bitmap[i / 8] >> i % 8 & 1)
			mark(audit, sealed_group_address(geometry, index) + i,
			     STORED_MAP);
}

static void check_block(u64 address, enum sealed_region region,
			enum sealed_block_state state, u8 users)
{
	bool kept = region == SEALED_REGION_NODES &&
		    users & (ANCHORED | PENDING);

	sim_check(!(users & ANCHORED) == !(users & STORED_MAP),
		  "R15: the stored map is wrong about block %llu", address);
	sim_check(!(users & WORKING) == (state != SEALED_BLOCK_LIVE),
		  "R15: the map is wrong about block %llu", address);
	if (!(users & WORKING))
		sim_check(kept == (state != SEALED_BLOCK_FREE),
			  "R13: block %llu %s", address,
			  kept ? "is free too soon" : "leaks");
}

static void check_region(struct audit *audit, enum sealed_region region)
{
	const struct sealed_space *space = audit->volume->space;
	const struct sealed_region_counts *counts =
		sealed_space_counts(space, region);
	u64 blocks[SEALED_BLOCK_LIVE + 1] = { 0 }, anchored = 0, clusters = 0;

	for (u64 address = 0; address < audit->label->info.shape.disk_blocks;
	     address++) {
		enum sealed_block_state state;

		if (!sealed_space_contains(space, region, address))
			continue;
		state = sealed_space_get(space, address);
		check_block(address, region, state, audit->users[address]);
		blocks[state]++;
		clusters += address % SEALED_CLUSTER_BLOCKS == 0 &&
			    sealed_space_count_in_cluster(space, address,
							  SEALED_BLOCK_FREE) ==
				    SEALED_CLUSTER_BLOCKS;
		anchored += !!(audit->users[address] & ANCHORED);
	}
	sim_check(counts->free_blocks == blocks[SEALED_BLOCK_FREE] &&
			  counts->free_clusters == clusters &&
			  !counts->unloaded_free_blocks &&
			  counts->live_blocks == blocks[SEALED_BLOCK_LIVE] &&
			  audit->label->roots.live_blocks[region] == anchored,
		  "R15: the counts of region %d are wrong", region);
}

/* A host that has damaged the label too makes its disk look like a wrong one. */
static bool is_stuck(const struct sealed_shared *shared)
{
	return shared->stalls && !shared->disk->errors;
}

/* Leaves the queue empty and the whole map loaded, unless the disk fails. */
static bool come_to_rest(struct sealed_volume *volume)
{
	struct sealed_shared *shared = &volume->shared;
	u64 block;

	shared->options.cleans = false;
	if (sealed_allocator_prepare(volume->allocators[SEALED_REGION_DATA],
				     U32_MAX))
		return false;
	while (!shared->stop_error && !is_stuck(shared) &&
	       (sealed_apply_type.is_due(volume->apply) ||
		shared->background_users ||
		sealed_moves_planned(volume->moves) || shared->rewriting ||
		sealed_is_committing(volume) ||
		sealed_flush_wants_cut(volume) ||
		!sealed_queue_is_empty(volume->queue))) {
		sealed_queue_want_batch(volume->queue);
		sealed_wake_tasks(shared);
		sealed_wait_ms(shared, &shared->progress, 10);
	}
	while (sealed_moves_revoke(volume->moves, &block))
		;
	return !shared->stop_error && !is_stuck(shared);
}

static void check_volume(struct sealed_volume *volume)
{
	const struct sealed_label *label =
		sealed_commits_anchored(volume->commits);
	const struct sealed_checkpoint *pending =
		sealed_checkpoints_pending(volume->checkpoints);
	struct audit audit = { volume, label,
			       sim_calloc(label->info.shape.disk_blocks, 1) };
	const u32 top = SEALED_TREE_LEVELS - 1;

	mark_tree(&audit, top, 0, &label->roots.tree, ANCHORED);
	if (pending)
		mark_tree(&audit, top, 0, &pending->roots.tree, PENDING);
	mark_tree(&audit, top, 0, sealed_tree_root(volume->tree), WORKING);
	mark_map(&audit, SEALED_MAP_LEVELS - 1, 0, &label->roots.map);
	check_region(&audit, SEALED_REGION_NODES);
	check_region(&audit, SEALED_REGION_DATA);
	free(audit.users);
	sim_mark(SIM_MARK_AUDITS);
}

/* Scrubs, and leaves the anchored checkpoint equal to the working tree. */
static bool repair(struct sealed_volume *volume)
{
	struct sealed_walk_report findings;
	struct sealed_extent extent;
	struct sealed_walk *walk;
	bool rested;
	int result;

	sim_self()->may_allocate = true;
	sim_check(!sealed_walk_start(volume, true, &walk), "no walk starts");
	do
		result = sealed_walk_next(walk, &extent) ?:
				 sealed_walk_finish(walk, &findings);
	while (result > 0 || result == -EAGAIN);
	sealed_walk_end(walk);
	sim_self()->may_allocate = false;

	sealed_lock(&volume->shared);
	sealed_commits_note_repair(volume->commits);
	sealed_commits_allow_upkeep(volume->commits);
	rested = come_to_rest(volume);
	sealed_unlock(&volume->shared);
	sim_progress();
	return rested && !result && findings.unreadable <= findings.repaired;
}

void sim_audit(struct sim_mount *mount)
{
	struct sealed_volume *volume = sim_enter(mount);
	const struct sim_host *host = mount->host;

	mount->guest.failing_cipher = 0;
	mount->guest.failing_allocation = 0;
	volume->shared.disk->faults = (struct sim_disk_faults){
		.latency_us = volume->shared.disk->faults.latency_us
	};
	/* Twice: the first sees only the map that was anchored before it. */
	if (host->dishonest || host->rotten) {
		repair(volume);
		if (!repair(volume))
			return;
		sim_mark(SIM_MARK_AUDITS_AFTER_REPAIR);
	}
	sealed_lock(&volume->shared);
	if (come_to_rest(volume))
		check_volume(volume);
	else
		sim_check(
			volume->shared.disk->errors != mount->errors_at_open ||
				mount->guest.cipher_failed ||
				(mount->timeouts &&
				 volume->shared.stop_error ==
					 -SEALED_ERR_UNREACHABLE) ||
				volume->shared.stop_error == -EROFS,
			"G5: the volume cannot load its map or apply its queue");
	sealed_unlock(&volume->shared);
}
