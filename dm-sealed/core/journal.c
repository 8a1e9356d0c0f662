// SPDX-License-Identifier: GPL-2.0-or-later
#include "journal.h"

#define MAX_BUFFERS 64

int sealed_journal_init(struct sealed_journal *journal, u64 *account,
			const struct sealed_geometry *geometry,
			struct sealed_keys *keys)
{
	journal->geometry = geometry;
	journal->keys = keys;
	journal->buffer_count =
		min_t(u32, MAX_BUFFERS, sealed_ring_blocks(geometry));
	journal->buffers = sealed_blocks_alloc(account, journal->buffer_count);
	return journal->buffers ? 0 : -ENOMEM;
}

void sealed_journal_exit(struct sealed_journal *journal)
{
	sealed_blocks_free(journal->buffers);
}

void sealed_journal_release(struct sealed_journal *journal,
			    const struct sealed_label *label)
{
	journal->tail =
		min_t(u64, label->replay_position, label->info.id.position);
}

static struct sealed_journal_block *
buffer_at(const struct sealed_journal *journal, u64 position)
{
	return journal->buffers[position & (journal->buffer_count - 1)];
}

bool sealed_journal_has_buffers(const struct sealed_journal *journal,
				u32 records)
{
	u32 filling =
		DIV_ROUND_UP(journal->count + records, SEALED_BLOCK_RECORDS);

	return journal->head - journal->written + filling <
	       journal->buffer_count;
}

/* R10: the ring's last slot is for a detached label, which frees the rest. */
static bool may_chain(const struct sealed_journal *journal, u64 position)
{
	return position - journal->tail <
	       sealed_ring_blocks(journal->geometry) - 1;
}

static struct sealed_journal_block *head_block(struct sealed_journal *journal)
{
	struct sealed_journal_block *block = buffer_at(journal, journal->head);

	sealed_assert(journal->head - journal->written < journal->buffer_count);
	if (!journal->count)
		memset(block, 0, sizeof(*block));
	return block;
}

static int place_block(const struct sealed_geometry *geometry,
		       struct sealed_keys *keys,
		       struct sealed_journal_block *block, u64 position)
{
	sealed_put64(block->position, position);
	return sealed_keys_new_pointer(
		keys, sealed_ring_address(geometry, position), &block->self);
}

static int close_head(struct sealed_journal *journal,
		      struct sealed_journal_block *block)
{
	int error = place_block(journal->geometry, journal->keys, block,
				journal->head);

	if (error)
		return error;
	block->count = journal->count;
	journal->count = 0;
	journal->head++;
	return 0;
}

static void add_record(struct sealed_journal *journal,
		       const struct sealed_journal_record *record)
{
	struct sealed_journal_block *block;

	if (!may_chain(journal, journal->head))
		journal->overflowed = true;
	if (journal->overflowed)
		return;

	block = head_block(journal);
	block->records[journal->count++] = *record;
	if (journal->count == SEALED_BLOCK_RECORDS &&
	    close_head(journal, block))
		journal->overflowed = true;
}

void sealed_journal_add_write(struct sealed_journal *journal, u64 block,
			      const struct sealed_pointer *pointer)
{
	struct sealed_journal_record record = { .pointer = *pointer };

	sealed_put64(record.block, block);
	add_record(journal, &record);
}

void sealed_journal_add_discard(struct sealed_journal *journal, u64 block,
				u64 count)
{
	struct sealed_journal_record record = {};

	sealed_put64(record.block, block | SEALED_RECORD_DISCARD);
	sealed_put64(record.count, count);
	add_record(journal, &record);
}

static bool label_needs_own_block(const struct sealed_journal *journal)
{
	return journal->count > SEALED_LABEL_RECORDS;
}

bool sealed_journal_can_add_label(const struct sealed_journal *journal)
{
	return !journal->overflowed &&
	       may_chain(journal,
			 journal->head + label_needs_own_block(journal));
}

/* After the block has its nonce, so that the count covers it (R1). */
static void insert_label(const struct sealed_keys *keys,
			 struct sealed_journal_block *block,
			 struct sealed_label *label)
{
	label->info.key_id = keys->id;
	label->key_count = keys->count;
	block->flags = SEALED_JOURNAL_HAS_LABEL;
	sealed_label_encode(label, block->label);
}

int sealed_journal_add_label(struct sealed_journal *journal,
			     struct sealed_label *label)
{
	struct sealed_journal_block *block;
	int error;

	if (label_needs_own_block(journal)) {
		error = close_head(journal, head_block(journal));
		if (error)
			return error;
	}
	label->info.id.position = journal->head;
	block = head_block(journal);
	error = close_head(journal, block);
	if (!error)
		insert_label(journal->keys, block, label);
	return error;
}

u64 sealed_journal_detach(struct sealed_journal *journal)
{
	sealed_assert(journal->head - journal->tail <
		      sealed_ring_blocks(journal->geometry));
	journal->overflowed = false;
	journal->count = 0;
	/* The gap is a buffer whose own pointer is a hole. */
	head_block(journal);
	return journal->head++;
}

static int seal_and_write(const struct sealed_keys *keys,
			  struct sealed_transfer *transfer,
			  struct sealed_journal_block *block,
			  u8 label_digest[SEALED_DIGEST_BYTES])
{
	bool has_label = block->flags & SEALED_JOURNAL_HAS_LABEL;
	int error = sealed_seal_journal(keys, block);

	if (!error && has_label) /* R5 */
		error = sealed_sha256(block, sizeof(*block), label_digest);
	if (!error)
		sealed_transfer_write(
			transfer, sealed_pointer_address(&block->self), block);
	return error;
}

int sealed_journal_write(struct sealed_journal *journal,
			 struct sealed_transfer *transfer, u64 end)
{
	for (u64 position = journal->written; position < end; position++) {
		struct sealed_journal_block *block =
			buffer_at(journal, position);

		if (!sealed_pointer_is_hole(&block->self)) {
			int error;

			block->previous = journal->previous;
			error = seal_and_write(journal->keys, transfer, block,
					       journal->label_digest);
			if (error)
				return error;
		}
		journal->previous = block->self;
	}
	return 0;
}

int sealed_detached_label_build(const struct sealed_geometry *geometry,
				struct sealed_keys *keys,
				struct sealed_label *label, void *block)
{
	u64 position = label->info.id.position;
	int error;

	label->replay_position = position + 1;
	label->replay_skip = 0;
	label->replay_entries = 0;
	label->replay_ranges = 0;
	memset(block, 0, SEALED_BLOCK_BYTES);
	error = place_block(geometry, keys, block, position);
	if (!error)
		insert_label(keys, block, label);
	return error;
}

int sealed_detached_label_write(const struct sealed_keys *keys,
				struct sealed_transfer *transfer,
				struct sealed_label *label, void *block)
{
	int error =
		seal_and_write(keys, transfer, block, label->info.id.digest);

	return error ?: sealed_transfer_wait(transfer);
}
