// SPDX-License-Identifier: GPL-2.0-or-later
#include "journal.h"

#include "memory.h"
#include "state.h"

#define MIN_BUFFERS 128
/* Writeback takes so many at a time, if there are four times as many. */
#define WRITE_BUFFERS 32

struct sealed_journal {
	struct sealed_shared *shared;
	void **buffers; /* and one more, for a detached label */
	u32 buffer_count; /* a power of two */
	u64 twins_from; /* from here on, each block takes two positions */

	u64 tail; /* the oldest block that the anchored label needs */
	u64 written, head;
	u32 count; /* records at the head */
	bool overflowed;

	bool issued; /* whoever set it owns the closed blocks, and the rest */
	u64 sealed; /* blocks before this are encrypted */
	struct sealed_pointer previous;
	u8 label_digest[SEALED_DIGEST_BYTES]; /* of the last chained label */
};

struct sealed_journal *
sealed_journal_create(struct sealed_shared *shared,
		      const struct sealed_label *label,
		      const struct sealed_pointer *pointer, u32 records)
{
	u32 buffers = 1U << fls64(2 * records / SEALED_BLOCK_RECORDS);
	u64 *account = &shared->memory_bytes;
	struct sealed_journal *journal =
		sealed_alloc_counted(account, sizeof(*journal));

	if (!journal)
		return NULL;
	journal->shared = shared;
	journal->twins_from =
		sealed_journal_copies(&label->info.sizing) > 1 ? 0 : U64_MAX;
	journal->head = sealed_label_end(label);
	journal->written = journal->head;
	journal->sealed = journal->head;
	journal->previous = *pointer;
	sealed_journal_release(journal, label);
	journal->buffer_count = min_t(u32, max_t(u32, buffers, MIN_BUFFERS),
				      sealed_ring_blocks(&shared->geometry));
	journal->buffers =
		sealed_blocks_alloc(account, journal->buffer_count + 1);
	if (journal->buffers)
		return journal;
	sealed_free(journal);
	return NULL;
}

void sealed_journal_destroy(struct sealed_journal *journal)
{
	if (journal)
		sealed_blocks_free(journal->buffers);
	sealed_free(journal);
}

void sealed_journal_mark(const struct sealed_journal *journal,
			 struct sealed_mark *mark)
{
	mark->position = journal->head;
	mark->skip = journal->count;
}

static struct sealed_journal_block *
buffer_at(const struct sealed_journal *journal, u64 position)
{
	return journal->buffers[position & (journal->buffer_count - 1)];
}

static u32 copies_at(const struct sealed_journal *journal, u64 position)
{
	return position >= journal->twins_from ? 2 : 1;
}

bool sealed_journal_keeps(const struct sealed_journal *journal, u64 position,
			  u32 records)
{
	u32 blocks =
		DIV_ROUND_UP(journal->count + records, SEALED_BLOCK_RECORDS) +
		1;

	return journal->head - position +
		       blocks * copies_at(journal, journal->head) <=
	       journal->buffer_count;
}

bool sealed_journal_has_room(const struct sealed_journal *journal, u32 records)
{
	return sealed_journal_keeps(journal, journal->written, records);
}

/* Whether the ring has room for so many more blocks, each of @copies. */
static bool ring_has_room(const struct sealed_journal *journal, u32 blocks,
			  u32 copies)
{
	return journal->head + blocks * copies - journal->tail <=
	       sealed_ring_blocks(&journal->shared->geometry);
}

/* The ring's last room is for a detached label, which frees the rest (R10). */
static bool may_chain(const struct sealed_journal *journal, u32 blocks)
{
	return ring_has_room(journal, blocks + 1,
			     copies_at(journal, journal->head));
}

bool sealed_journal_start_twins(struct sealed_journal *journal)
{
	if (!ring_has_room(journal, 1, 2))
		return false;
	journal->twins_from = journal->head;
	/* No replay has blocks of both kinds. */
	journal->overflowed = true;
	return true;
}

/* NULL if it is still being written, which admission rules out. */
static struct sealed_journal_block *head_block(struct sealed_journal *journal)
{
	struct sealed_journal_block *block = buffer_at(journal, journal->head);

	sealed_assert_locked(journal->shared);
	if (!sealed_invariant(journal->shared,
			      journal->head - journal->written <
				      journal->buffer_count))
		return NULL;
	if (!journal->count)
		memset(block, 0, sizeof(*block));
	return block;
}

static int close_head(struct sealed_journal *journal,
		      struct sealed_journal_block *block)
{
	struct sealed_shared *shared = journal->shared;
	int error;

	if (!block)
		return -EIO;
	error = sealed_journal_block_place(block, journal->head,
					   &shared->geometry, &shared->keys);
	if (error)
		return error;
	block->count = journal->count;
	journal->count = 0;
	journal->head += copies_at(journal, journal->head);
	return 0;
}

static void add_record(struct sealed_journal *journal,
		       const struct sealed_journal_record *record)
{
	struct sealed_journal_block *block;

	if (!may_chain(journal, 1))
		journal->overflowed = true;
	block = journal->overflowed ? NULL : head_block(journal);
	if (!block)
		return;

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

void sealed_journal_overflow(struct sealed_journal *journal)
{
	journal->overflowed = true;
}

bool sealed_journal_has_overflowed(const struct sealed_journal *journal)
{
	return journal->overflowed;
}

static bool label_needs_own_block(const struct sealed_journal *journal)
{
	return journal->count > SEALED_LABEL_RECORDS;
}

bool sealed_journal_can_add_label(const struct sealed_journal *journal)
{
	return !journal->overflowed &&
	       may_chain(journal, 1 + label_needs_own_block(journal));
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
		sealed_label_insert(label, block, &journal->shared->keys);
	return error;
}

void sealed_journal_get_digest(const struct sealed_journal *journal,
			       struct sealed_label *label)
{
	memcpy(label->info.id.digest, journal->label_digest,
	       SEALED_DIGEST_BYTES);
}

int sealed_journal_seal_label(struct sealed_journal *journal,
			      struct sealed_label *label,
			      void *copy) __drops_mutex
{
	struct sealed_shared *shared = journal->shared;
	int error;

	if (!sealed_invariant(shared, !journal->issued))
		return -EIO;
	journal->issued = true;
	sealed_unlock(shared);
	error = sealed_journal_seal(journal, sealed_label_end(label));
	memcpy(copy, buffer_at(journal, label->info.id.position),
	       SEALED_BLOCK_BYTES);
	sealed_lock(shared);
	sealed_journal_get_digest(journal, label);
	journal->issued = false;
	return error;
}

u64 sealed_journal_detach(struct sealed_journal *journal)
{
	struct sealed_shared *shared = journal->shared;
	u64 position = journal->head;
	u32 copies = copies_at(journal, position);

	sealed_invariant(shared, ring_has_room(journal, 1, copies));
	sealed_count(shared, SEALED_COUNT_RING_OVERFLOWS, journal->overflowed);
	journal->overflowed = false;
	journal->count = 0;
	/* The gap is a buffer whose own pointer is a hole. */
	head_block(journal);
	journal->head += copies;
	return position;
}

/* A twin follows its block, so that one request writes both (R32). */
static void write_block(const struct sealed_journal *journal,
			struct sealed_transfer *transfer, u64 position,
			void *block)
{
	for (u32 copy = 0; copy < copies_at(journal, position); copy++)
		sealed_transfer_write(
			transfer,
			sealed_ring_address(&journal->shared->geometry,
					    position + copy),
			block);
}

int sealed_journal_seal_detached(struct sealed_journal *journal,
				 struct sealed_label *label) __drops_mutex
{
	void *block = journal->buffers[journal->buffer_count];
	struct sealed_shared *shared = journal->shared;
	int error;

	error = sealed_label_detach(label, block, &shared->geometry,
				    &shared->keys);
	if (error)
		return error;
	sealed_unlock(shared);
	error = sealed_journal_block_seal(block, &shared->keys,
					  label->info.id.digest);
	sealed_lock(shared);
	return error;
}

void sealed_journal_write_detached(const struct sealed_journal *journal,
				   struct sealed_transfer *transfer,
				   u64 position)
{
	write_block(journal, transfer, position,
		    journal->buffers[journal->buffer_count]);
}

void sealed_journal_release(struct sealed_journal *journal,
			    const struct sealed_label *label)
{
	journal->tail =
		min_t(u64, label->replay_position, label->info.id.position);
}

u64 sealed_journal_due(const struct sealed_journal *journal)
{
	if (journal->issued ||
	    journal->head - journal->written <
		    min_t(u32, journal->buffer_count / 4, WRITE_BUFFERS))
		return 0;
	return journal->head;
}

bool sealed_journal_can_issue(const struct sealed_journal *journal, u64 end)
{
	return !journal->issued && journal->written < end;
}

void sealed_journal_issue(struct sealed_journal *journal)
{
	sealed_assert_locked(journal->shared);
	journal->issued = true;
}

int sealed_journal_seal(struct sealed_journal *journal, u64 end)
{
	for (; journal->sealed < end;
	     journal->sealed += copies_at(journal, journal->sealed)) {
		struct sealed_journal_block *block =
			buffer_at(journal, journal->sealed);

		if (!sealed_pointer_is_hole(&block->self)) {
			int error;

			block->previous = journal->previous;
			error = sealed_journal_block_seal(
				block, &journal->shared->keys,
				journal->label_digest);
			if (error)
				return error;
		}
		journal->previous = block->self;
	}
	return 0;
}

void sealed_journal_write(const struct sealed_journal *journal,
			  struct sealed_transfer *transfer, u64 position,
			  u64 end)
{
	for (; position < end; position += copies_at(journal, position)) {
		struct sealed_journal_block *block =
			buffer_at(journal, position);

		if (!sealed_pointer_is_hole(&block->self))
			write_block(journal, transfer, position, block);
	}
}

void sealed_journal_retire(struct sealed_journal *journal, u64 end)
{
	sealed_assert_locked(journal->shared);
	journal->written = end;
	journal->issued = false;
}

u64 sealed_journal_written(const struct sealed_journal *journal)
{
	return journal->written;
}
