// SPDX-License-Identifier: GPL-2.0-or-later
#include "ring.h"

#define MAX_WINDOW_BLOCKS 128

struct sealed_ring {
	const struct sealed_geometry *geometry;
	const struct sealed_keys *keys;
	struct sealed_transfer transfer;
	void **window;
	u32 window_blocks;
};

int sealed_ring_open(struct sealed_disk *disk,
		     const struct sealed_geometry *geometry,
		     const struct sealed_keys *keys, struct sealed_ring **ring)
{
	struct sealed_ring *new;
	u64 bytes = 0;

	if (sealed_disk_blocks(disk) < sealed_group_address(geometry, 0))
		return -SEALED_ERR_SHORT_DISK;
	new = sealed_alloc(sizeof(*new));
	if (!new)
		return -ENOMEM;

	new->geometry = geometry;
	new->keys = keys;
	new->window_blocks =
		min_t(u32, MAX_WINDOW_BLOCKS, sealed_ring_blocks(geometry) / 2);
	new->window = sealed_blocks_alloc(&bytes, new->window_blocks);
	if (!new->window || sealed_transfer_init(&new->transfer, disk)) {
		sealed_ring_close(new);
		return -ENOMEM;
	}
	*ring = new;
	return 0;
}

void sealed_ring_close(struct sealed_ring *ring)
{
	if (!ring)
		return;
	sealed_transfer_exit(&ring->transfer);
	sealed_blocks_free(ring->window);
	sealed_free(ring);
}

static int read_window(struct sealed_ring *ring, u64 first, u32 count)
{
	for (u32 i = 0; i < count; i++)
		sealed_transfer_read(&ring->transfer,
				     sealed_ring_address(ring->geometry,
							 first + i),
				     ring->window[i]);
	return sealed_transfer_wait(&ring->transfer);
}

/*
 * G5: a power cut can leave a sector unreadable, so a search takes such a block
 * for a blank one. Returns the disk's error if there was any.
 */
static int search_window(struct sealed_ring *ring, u64 first, u32 count)
{
	int result = 0;

	if (!read_window(ring, first, count))
		return 0;
	for (u32 i = 0; i < count; i++) {
		int error = sealed_transfer_read_one(
			&ring->transfer,
			sealed_ring_address(ring->geometry, first + i),
			ring->window[i]);

		if (error) {
			memset(ring->window[i], 0, SEALED_BLOCK_BYTES);
			result = error;
		}
	}
	return result;
}

static bool has_label(const struct sealed_journal_block *block)
{
	return block->flags & SEALED_JOURNAL_HAS_LABEL;
}

static bool claims_position(const struct sealed_ring *ring,
			    const struct sealed_journal_block *block,
			    u64 position)
{
	return sealed_get64(block->position) == position &&
	       sealed_pointer_address(&block->self) ==
		       sealed_ring_address(ring->geometry, position);
}

static int open_block(const struct sealed_ring *ring,
		      struct sealed_journal_block *block, u64 position)
{
	int error;

	if (!claims_position(ring, block, position))
		return -SEALED_ERR_CORRUPT;
	error = sealed_unseal_journal(ring->keys, block);
	if (error)
		return error;
	if (block->count >
	    (has_label(block) ? SEALED_LABEL_RECORDS : SEALED_BLOCK_RECORDS))
		return -SEALED_ERR_CORRUPT;
	return 0;
}

/* -ENODATA if @block is not an authentic label for @position. */
static int open_label(const struct sealed_ring *ring,
		      struct sealed_journal_block *block, u64 position,
		      struct sealed_label *label)
{
	int error;

	if (!claims_position(ring, block, position))
		return -ENODATA;
	error = sealed_sha256(block, sizeof(*block), label->info.id.digest);
	if (!error)
		error = open_block(ring, block, position);
	if (error == -SEALED_ERR_CORRUPT || (!error && !has_label(block)))
		return -ENODATA;
	if (error)
		return error;
	label->info.id.position = position;
	sealed_label_decode(block->label, label);
	return 0;
}

int sealed_ring_read_label(struct sealed_ring *ring,
			   const struct sealed_register *id,
			   struct sealed_label *label,
			   struct sealed_pointer *pointer)
{
	struct sealed_journal_block *block = ring->window[0];
	int error = read_window(ring, id->position, 1);

	if (!error)
		error = open_label(ring, block, id->position, label);
	if (error)
		return error;
	/* R5: a fork's label can have the same sequence and position. */
	if (!sealed_equal(label->info.id.digest, id->digest,
			  SEALED_DIGEST_BYTES) ||
	    label->info.id.sequence != id->sequence)
		return -ENODATA;
	*pointer = block->self;
	return sealed_label_check(label, ring->geometry);
}

int sealed_ring_walk_back(struct sealed_ring *ring,
			  const struct sealed_label *label,
			  struct sealed_pointer pointer,
			  int (*visit)(void *context,
				       const struct sealed_journal_record *),
			  void *context)
{
	u64 start = label->replay_position;
	u64 position = label->info.id.position + 1;
	u32 unvisited = 0;
	int error = 0;

	while (position > start && !error) {
		struct sealed_journal_block *block;
		u32 skip;

		if (!unvisited) {
			unvisited = min_t(u64, position - start,
					  ring->window_blocks);
			error = read_window(ring, position - unvisited,
					    unvisited);
			if (error)
				break;
		}
		block = ring->window[--unvisited];
		position--;

		/* An abandoned transaction leaves authentic blocks too. */
		if (!sealed_pointer_equal(&block->self, &pointer))
			return -SEALED_ERR_CORRUPT;
		error = open_block(ring, block, position);
		pointer = block->previous;
		skip = position == start ? label->replay_skip : 0;
		for (u32 i = block->count; visit && !error && i > skip; i--)
			error = visit(context, &block->records[i - 1]);
	}
	return error;
}

static int judge_follower(const struct sealed_journal_block *block,
			  u64 sequence, u64 epoch,
			  enum sealed_recovery *recovery)
{
	struct sealed_label label;

	if (*recovery == SEALED_RECOVERY_CLEAN)
		*recovery = SEALED_RECOVERY_DROPPED_WRITES;
	if (!has_label(block))
		return 0;

	*recovery = SEALED_RECOVERY_DROPPED_COMMIT;
	sealed_label_decode(block->label, &label);
	/* R11: only the anchor hands out epochs, and it never lowers one. */
	if (label.info.id.epoch > epoch)
		return -SEALED_ERR_ANCHOR_BEHIND;
	/* R11: its writer must have seen the anchor take the one before. */
	if (label.info.id.sequence > sequence + 1 &&
	    label.info.id.epoch >= epoch)
		return -SEALED_ERR_ANCHOR_BEHIND;
	return 0;
}

int sealed_ring_look_ahead(struct sealed_ring *ring,
			   const struct sealed_label *label,
			   struct sealed_pointer pointer, u64 epoch,
			   enum sealed_recovery *recovery)
{
	u64 position = label->info.id.position + 1;
	u32 count = 1;

	*recovery = SEALED_RECOVERY_CLEAN;
	/* This ends at the latest where the ring wraps to the label's slot. */
	for (;; count = min_t(u32, count * 2, ring->window_blocks)) {
		search_window(ring, position, count);
		for (u32 i = 0; i < count; i++, position++) {
			struct sealed_journal_block *block = ring->window[i];
			int error = open_block(ring, block, position);

			if (error)
				return error == -SEALED_ERR_CORRUPT ? 0 : error;
			if (!sealed_pointer_is_hole(&block->previous) &&
			    !sealed_pointer_equal(&block->previous, &pointer))
				return 0;
			pointer = block->self;
			error = judge_follower(block, label->info.id.sequence,
					       epoch, recovery);
			if (error)
				return error;
		}
	}
}

static bool is_newer(const struct sealed_register *a,
		     const struct sealed_register *b)
{
	return a->epoch != b->epoch ? a->epoch > b->epoch :
				      a->sequence > b->sequence;
}

int sealed_ring_find_label(struct sealed_ring *ring, u64 below,
			   struct sealed_label *label)
{
	struct sealed_label candidate;
	bool found = false;
	int absence = -ENODATA;

	for (u32 slot = 0; slot < sealed_ring_blocks(ring->geometry); slot++) {
		u32 index = slot % ring->window_blocks;
		struct sealed_journal_block *block = ring->window[index];
		int error;

		if (!index && search_window(ring, slot, ring->window_blocks))
			absence = -EIO;
		if (sealed_pointer_address(&block->self) !=
		    sealed_ring_address(ring->geometry, slot))
			continue;

		error = open_label(ring, block, sealed_get64(block->position),
				   &candidate);
		if (error == -ENODATA)
			continue;
		if (error)
			return error;
		if (candidate.info.id.sequence < below &&
		    (!found || is_newer(&candidate.info.id, &label->info.id))) {
			*label = candidate;
			found = true;
		}
	}
	return found ? sealed_label_check(label, ring->geometry) : absence;
}
