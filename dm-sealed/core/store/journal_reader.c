// SPDX-License-Identifier: GPL-2.0-or-later
#include "journal_reader.h"

#include "memory.h"
#include "transfer.h"

#define MAX_WINDOW_BLOCKS 128

struct sealed_journal_reader {
	const struct sealed_geometry *geometry;
	const struct sealed_keys *keys;
	struct sealed_transfer *transfer;
	void **window;
	u32 window_blocks;
	bool unreadable[MAX_WINDOW_BLOCKS];
	struct sealed_walk_report findings;
};

int sealed_journal_reader_open(struct sealed_disk *disk,
			       const struct sealed_geometry *geometry,
			       const struct sealed_keys *keys,
			       struct sealed_journal_reader **reader)
{
	struct sealed_journal_reader *new;

	if (sealed_disk_blocks(disk) < sealed_group_address(geometry, 0))
		return -SEALED_ERR_SHORT_DISK;
	new = sealed_alloc(sizeof(*new));
	if (!new)
		return -ENOMEM;

	new->geometry = geometry;
	new->keys = keys;
	new->window_blocks =
		min_t(u32, MAX_WINDOW_BLOCKS, sealed_ring_blocks(geometry) / 2);
	new->window = sealed_blocks_alloc(NULL, new->window_blocks);
	new->transfer = sealed_transfer_create(NULL, disk);
	if (!new->window || !new->transfer) {
		sealed_journal_reader_close(new);
		return -ENOMEM;
	}
	*reader = new;
	return 0;
}

void sealed_journal_reader_close(struct sealed_journal_reader *reader)
{
	if (!reader)
		return;
	sealed_transfer_destroy(reader->transfer);
	sealed_blocks_free(reader->window);
	sealed_free(reader);
}

void sealed_journal_reader_overlay(struct sealed_journal_reader *reader,
				   const struct sealed_overlay *overlay)
{
	sealed_transfer_set_overlay(reader->transfer, overlay);
	reader->findings = (struct sealed_walk_report){};
}

const struct sealed_walk_report *
sealed_journal_reader_findings(const struct sealed_journal_reader *reader)
{
	return &reader->findings;
}

/*
 * A power cut can leave a sector unreadable, so such a block is taken for a blank
 * one (G5). Returns the disk's error if there was any.
 */
static int read_window(struct sealed_journal_reader *reader, u64 first,
		       u32 count)
{
	int result = 0;

	memset(reader->unreadable, 0, sizeof(reader->unreadable));
	for (u32 i = 0; i < count; i++)
		sealed_transfer_read(reader->transfer,
				     sealed_ring_address(reader->geometry,
							 first + i),
				     reader->window[i]);
	if (!sealed_transfer_wait(reader->transfer))
		return 0;
	for (u32 i = 0; i < count; i++) {
		int error = sealed_transfer_read_one(
			reader->transfer,
			sealed_ring_address(reader->geometry, first + i),
			reader->window[i]);

		if (error) {
			memset(reader->window[i], 0, SEALED_BLOCK_BYTES);
			reader->unreadable[i] = true;
			result = error;
		}
	}
	return result;
}

/* For the window's blocks at @index and after it, before either is opened. */
static bool twins_differ(const struct sealed_journal_reader *reader, u32 index)
{
	return memcmp(reader->window[index], reader->window[index + 1],
		      SEALED_BLOCK_BYTES) != 0;
}

static void count_bad_twin(struct sealed_journal_reader *reader, u32 index)
{
	if (reader->unreadable[index] || reader->unreadable[index + 1])
		reader->findings.unreadable++;
	else
		reader->findings.damaged++;
}

static bool has_label(const struct sealed_journal_block *block)
{
	return block->flags & SEALED_JOURNAL_HAS_LABEL;
}

static bool claims_position(const struct sealed_journal_reader *reader,
			    const struct sealed_journal_block *block,
			    u64 position)
{
	return sealed_get64(block->position) == position &&
	       sealed_pointer_address(&block->self) ==
		       sealed_ring_address(reader->geometry, position);
}

/* Returns 1 if it is under the old key. */
static int open_block(const struct sealed_journal_reader *reader,
		      struct sealed_journal_block *block, u64 position)
{
	int result;

	if (!claims_position(reader, block, position))
		return -SEALED_ERR_CORRUPT;
	result = sealed_unseal_journal(reader->keys, block);
	if (result < 0)
		return result;
	if (block->count >
	    (has_label(block) ? SEALED_LABEL_RECORDS : SEALED_BLOCK_RECORDS))
		return -SEALED_ERR_CORRUPT;
	return result;
}

/* -ENODATA if @block is not an authentic label for @position. */
static int open_label(const struct sealed_journal_reader *reader,
		      struct sealed_journal_block *block, u64 position,
		      struct sealed_label *label)
{
	int result;

	if (!claims_position(reader, block, position))
		return -ENODATA;
	result = sealed_sha256(block, sizeof(*block), label->info.id.digest);
	if (!result)
		result = open_block(reader, block, position);
	if (result == -SEALED_ERR_CORRUPT || (result >= 0 && !has_label(block)))
		return -ENODATA;
	if (result < 0)
		return result;
	label->under_old_key = result;
	label->info.id.position = position;
	sealed_label_decode(block->label, label);
	return 0;
}

/* The same, if it is also the one that @id names. */
static int open_named_label(const struct sealed_journal_reader *reader,
			    struct sealed_journal_block *block,
			    const struct sealed_register *id,
			    struct sealed_label *label)
{
	int error = open_label(reader, block, id->position, label);

	if (error)
		return error;
	/* A fork's label can have the same sequence and position (R5). */
	if (!sealed_equal(label->info.id.digest, id->digest,
			  SEALED_DIGEST_BYTES) ||
	    label->info.id.sequence != id->sequence)
		return -ENODATA;
	return 0;
}

/* It says that it belongs in this slot, yet it is not authentic at any position. */
static bool looks_damaged(struct sealed_journal_reader *reader, u64 position)
{
	struct sealed_journal_block *block = reader->window[0];

	if (read_window(reader, position, 2) || !twins_differ(reader, 0))
		return false;
	if (sealed_get64(block->position) != position &&
	    sealed_pointer_address(&block->self) !=
		    sealed_ring_address(reader->geometry, position))
		return false;
	return open_block(reader, block, sealed_get64(block->position)) ==
	       -SEALED_ERR_CORRUPT;
}

/* Only the label says whether it has a twin, so that slot is always read. */
int sealed_journal_read_label(struct sealed_journal_reader *reader,
			      const struct sealed_register *id,
			      struct sealed_label *label,
			      struct sealed_pointer *pointer)
{
	int error = -ENODATA;
	bool differ;

	read_window(reader, id->position, 2);
	differ = twins_differ(reader, 0);
	for (u32 copy = 0; copy < 2 && error == -ENODATA; copy++) {
		struct sealed_journal_block *block = reader->window[copy];

		error = open_named_label(reader, block, id, label);
		*pointer = block->self;
	}
	if (error == -ENODATA && reader->unreadable[0])
		return -EIO;
	if (error == -ENODATA && looks_damaged(reader, id->position))
		return -EILSEQ;
	if (error)
		return error;
	if (differ && sealed_journal_copies(&label->info.sizing) > 1)
		count_bad_twin(reader, 0);
	return sealed_label_check(label, reader->geometry);
}

/* Opens the first good one of the window's @copies at @index. */
static int open_copies(const struct sealed_journal_reader *reader, u32 index,
		       u32 copies, u64 position,
		       const struct sealed_pointer *pointer,
		       struct sealed_journal_block **block)
{
	int error = -SEALED_ERR_CORRUPT;

	for (u32 i = 0; i < copies && error == -SEALED_ERR_CORRUPT; i++) {
		*block = reader->window[index + i];
		/* An abandoned transaction leaves authentic blocks too. */
		if (!pointer || sealed_pointer_equal(&(*block)->self, pointer))
			error = open_block(reader, *block, position);
	}
	return min_t(int, error, 0);
}

int sealed_journal_walk_back(struct sealed_journal_reader *reader,
			     const struct sealed_label *label,
			     struct sealed_pointer pointer,
			     int (*visit)(void *context,
					  const struct sealed_journal_record *),
			     void *context)
{
	u32 copies = sealed_journal_copies(&label->info.sizing);
	u64 position = sealed_label_end(label);
	u64 start = label->replay_position;
	u32 unvisited = 0;
	int error = 0;

	while (position > start && !error) {
		struct sealed_journal_block *block;
		bool differ;
		u32 skip;

		if (!unvisited) {
			unvisited = min_t(u64, position - start,
					  reader->window_blocks);
			read_window(reader, position - unvisited, unvisited);
		}
		unvisited -= copies;
		position -= copies;

		differ = copies > 1 && twins_differ(reader, unvisited);
		error = open_copies(reader, unvisited, copies, position,
				    &pointer, &block);
		if (error && (reader->unreadable[unvisited] ||
			      reader->unreadable[unvisited + copies - 1]))
			return -EIO;
		if (error)
			return error;
		/* The label's own has been counted. */
		if (differ && position != label->info.id.position)
			count_bad_twin(reader, unvisited);

		pointer = block->previous;
		skip = position == start ? label->replay_skip : 0;
		for (u32 i = block->count; visit && !error && i > skip; i--)
			error = visit(context, &block->records[i - 1]);
	}
	return error;
}

static int judge_follower(const struct sealed_journal_block *block,
			  u64 sequence, u64 epoch, u32 *copies,
			  enum sealed_recovery *recovery)
{
	struct sealed_label label;

	if (*recovery == SEALED_RECOVERY_CLEAN)
		*recovery = SEALED_RECOVERY_DROPPED_WRITES;
	if (!has_label(block))
		return 0;

	*recovery = SEALED_RECOVERY_DROPPED_COMMIT;
	sealed_label_decode(block->label, &label);
	*copies = sealed_journal_copies(&label.info.sizing);
	/* Only the anchor hands out epochs, and it never lowers one (R11). */
	if (label.info.id.epoch > epoch)
		return -SEALED_ERR_ANCHOR_BEHIND;
	/* Its writer must have seen the anchor take the one before (R11). */
	if (label.info.id.sequence > sequence + 1 &&
	    label.info.id.epoch >= epoch)
		return -SEALED_ERR_ANCHOR_BEHIND;
	return 0;
}

int sealed_journal_look_ahead(struct sealed_journal_reader *reader,
			      const struct sealed_label *label,
			      struct sealed_pointer pointer, u64 epoch,
			      enum sealed_recovery *recovery)
{
	u32 copies = sealed_journal_copies(&label->info.sizing);
	u64 position = sealed_label_end(label);
	u32 count = 0, index = 0;

	*recovery = SEALED_RECOVERY_CLEAN;
	/* This ends at the latest where the ring wraps to the label's slot. */
	for (;; index += copies, position += copies) {
		struct sealed_journal_block *block;
		int error;

		if (index + copies > count) {
			count = clamp_t(u32, count * 2, copies,
					reader->window_blocks);
			index = 0;
			read_window(reader, position, count);
		}
		error = open_copies(reader, index, copies, position, NULL,
				    &block);
		if (error)
			return error == -SEALED_ERR_CORRUPT ? 0 : error;
		if (!sealed_pointer_is_hole(&block->previous) &&
		    !sealed_pointer_equal(&block->previous, &pointer))
			return 0;
		pointer = block->self;
		error = judge_follower(block, label->info.id.sequence, epoch,
				       &copies, recovery);
		if (error)
			return error;
	}
}

static bool is_newer(const struct sealed_register *a,
		     const struct sealed_register *b)
{
	return a->epoch != b->epoch ? a->epoch > b->epoch :
				      a->sequence > b->sequence;
}

int sealed_journal_find_label(struct sealed_journal_reader *reader, u64 below,
			      struct sealed_label *label)
{
	struct sealed_label candidate;
	bool found = false;
	int absence = -ENODATA;

	for (u32 slot = 0; slot < sealed_ring_blocks(reader->geometry);
	     slot++) {
		u32 index = slot % reader->window_blocks;
		struct sealed_journal_block *block = reader->window[index];
		int error;

		if (!index && read_window(reader, slot, reader->window_blocks))
			absence = -EIO;
		/* It is in its own slot, or a twin. */
		if (((slot - sealed_get64(block->position)) &
		     (sealed_ring_blocks(reader->geometry) - 1)) > 1)
			continue;

		error = open_label(reader, block, sealed_get64(block->position),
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
	return found ? sealed_label_check(label, reader->geometry) : absence;
}
