// SPDX-License-Identifier: GPL-2.0-or-later
#include "staging.h"

#include "memory.h"
#include "state.h"
#include "stripes.h"

#define SCRATCH_BLOCKS 16

struct slot {
	struct sealed_pointer pointer;
	bool is_stray;
	bool ready;
	bool written;
	bool superseded;
	bool skipped; /* fixed when it is issued */
};

struct sealed_staging {
	struct sealed_shared *shared;
	struct sealed_space *space;
	struct slot *slots;
	void **buffers, **scratch;
	u32 capacity, scratch_count;
	u8 apart[SEALED_APART_BYTES];

	bool scratch_is_lent[SCRATCH_BLOCKS];
	u32 reserved;
	u64 tail, issued, ready, head;
	u64 watched;
};

struct sealed_staging *sealed_staging_create(struct sealed_shared *shared,
					     struct sealed_space *space,
					     u32 capacity)
{
	u64 *account = &shared->memory_bytes;
	struct sealed_staging *staging =
		sealed_alloc_counted(account, sizeof(*staging));

	if (!staging)
		return NULL;
	*staging = (struct sealed_staging){
		.shared = shared,
		.space = space,
		.capacity = capacity,
		.scratch_count = min_t(u32, capacity / 2, SCRATCH_BLOCKS),
		.tail = 1,
		.issued = 1,
		.ready = 1,
		.head = 1,
	};
	staging->slots = sealed_alloc_counted(
		account, capacity * sizeof(*staging->slots));
	staging->buffers = sealed_blocks_alloc(account, capacity);
	staging->scratch = sealed_blocks_alloc(account, staging->scratch_count);
	if (staging->slots && staging->buffers && staging->scratch)
		return staging;
	sealed_staging_destroy(staging);
	return NULL;
}

void sealed_staging_destroy(struct sealed_staging *staging)
{
	if (!staging)
		return;
	sealed_blocks_free(staging->scratch);
	sealed_blocks_free(staging->buffers);
	sealed_free(staging->slots);
	sealed_free(staging);
}

static struct slot *slot_at(const struct sealed_staging *staging, u64 position)
{
	return &staging->slots[position & (staging->capacity - 1)];
}

u64 sealed_staging_head(const struct sealed_staging *staging)
{
	return staging->head;
}

bool sealed_staging_holds(const struct sealed_staging *staging, u64 position)
{
	return position >= staging->tail;
}

void *sealed_staging_buffer(const struct sealed_staging *staging, u64 position)
{
	return staging->buffers[position & (staging->capacity - 1)];
}

struct sealed_pointer *
sealed_staging_pointer(const struct sealed_staging *staging, u64 position)
{
	return &slot_at(staging, position)->pointer;
}

bool sealed_staging_has_room(const struct sealed_staging *staging, u32 count)
{
	return staging->head + count - staging->tail <= staging->capacity;
}

void sealed_staging_reserve(struct sealed_staging *staging, u64 address,
			    bool is_stray)
{
	struct slot *slot = slot_at(staging, staging->head++);
	struct sealed_shared *shared = staging->shared;
	int error;

	*slot = (struct slot){ .is_stray = is_stray };
	error = sealed_keys_new_pointer(&shared->keys, address, &slot->pointer);
	/* Admission has seen to it that the keys last. */
	sealed_invariant(shared, !error);
	staging->reserved++;
}

void *sealed_staging_lend_scratch(struct sealed_staging *staging, u32 cpu)
{
	u32 index = cpu & (staging->scratch_count - 1);

	if (staging->scratch_is_lent[index])
		return NULL;
	staging->scratch_is_lent[index] = true;
	return staging->scratch[index];
}

void sealed_staging_return_scratch(struct sealed_staging *staging, u32 cpu)
{
	staging->scratch_is_lent[cpu & (staging->scratch_count - 1)] = false;
}

bool sealed_staging_is_stray(const struct sealed_staging *staging, u64 position)
{
	return slot_at(staging, position)->is_stray;
}

void sealed_staging_finish(struct sealed_staging *staging, u64 first, u32 count,
			   bool encrypted)
{
	sealed_assert_locked(staging->shared);
	staging->reserved -= count;
	for (u32 i = 0; i < count; i++)
		slot_at(staging, first + i)->ready = encrypted;
	while (staging->ready < staging->head &&
	       slot_at(staging, staging->ready)->ready)
		staging->ready++;
	if (first < staging->watched)
		sealed_wake(staging->shared, &staging->shared->progress);
}

u32 sealed_staging_reserved(const struct sealed_staging *staging)
{
	return staging->reserved;
}

void sealed_staging_supersede(struct sealed_staging *staging, u64 position)
{
	slot_at(staging, position)->superseded = true;
}

void sealed_staging_watch(struct sealed_staging *staging, u64 position)
{
	staging->watched = max_t(u64, staging->watched, position);
}

void sealed_staging_await_writers(struct sealed_staging *staging) __drops_mutex
{
	struct sealed_shared *shared = staging->shared;
	u64 head = staging->head;

	sealed_staging_watch(staging, head);
	while (staging->ready < head && !shared->stop_error)
		sealed_wait(shared, &shared->progress);
}

/*
 * Counts whole requests, so that a steady stream is never cut short. And it leaves
 * half to another worker, so that writers do not wait for all of it to end.
 */
u64 sealed_staging_due(const struct sealed_staging *staging)
{
	u32 unit = clamp_t(u32, staging->capacity / 4, 1, SEALED_IO_MAX_BLOCKS);
	u64 count = (staging->ready - staging->issued) & -(u64)unit;

	count = min_t(u64, count, staging->capacity / 2);
	return count ? staging->issued + count : 0;
}

bool sealed_staging_can_issue(const struct sealed_staging *staging, u64 limit)
{
	return staging->issued < min_t(u64, limit, staging->ready);
}

/* Superseded blocks are left out, unless writing them keeps a request whole. */
struct sealed_issue sealed_staging_issue(struct sealed_staging *staging,
					 u64 limit)
{
	u64 first = staging->issued, position = first;
	u64 end = clamp_t(u64, limit, first, staging->ready);

	sealed_assert_locked(staging->shared);
	while (position < end) {
		u64 live = position;
		bool skip;

		while (live < end && slot_at(staging, live)->superseded)
			live++;
		skip = position == first || live == end ||
		       live - position > SEALED_SHORT_GAP_BLOCKS;
		for (; position < live; position++)
			slot_at(staging, position)->skipped = skip;
		position++;
	}
	staging->issued = end;
	return (struct sealed_issue){ first, end };
}

static void write_kind(const struct sealed_staging *staging,
		       struct sealed_transfer *transfer,
		       struct sealed_issue issue, bool strays)
{
	for (u64 position = issue.first; position < issue.end; position++) {
		const struct slot *slot = slot_at(staging, position);

		if (!slot->skipped && slot->is_stray == strays)
			sealed_transfer_write(
				transfer,
				sealed_pointer_address(&slot->pointer),
				sealed_staging_buffer(staging, position));
	}
}

/* The homes lie in one run and the log in another, however the writes came. */
void sealed_staging_write(const struct sealed_staging *staging,
			  struct sealed_transfer *transfer,
			  struct sealed_issue issue)
{
	write_kind(staging, transfer, issue, false);
	write_kind(staging, transfer, issue, true);
	sealed_transfer_submit(transfer);
}

void sealed_staging_retire(struct sealed_staging *staging,
			   struct sealed_issue issue)
{
	struct sealed_shared *shared = staging->shared;

	sealed_assert_locked(shared);
	for (u64 position = issue.first; position < issue.end; position++)
		slot_at(staging, position)->written = true;

	for (; staging->tail < staging->issued; staging->tail++) {
		struct slot *slot = slot_at(staging, staging->tail);

		if (!slot->written)
			break;
		/* Only now can no write to it be in flight (R13). */
		if (slot->superseded)
			sealed_space_set(staging->space,
					 sealed_pointer_address(&slot->pointer),
					 SEALED_BLOCK_FREE);
	}
	/* Reads copy from these buffers until then (R48). */
	if (shared->view.staged_tail != staging->tail) {
		shared->view.staged_tail = staging->tail;
		sealed_stripes_publish(shared);
	}
}

u64 sealed_staging_written(const struct sealed_staging *staging)
{
	return staging->tail;
}

bool sealed_staging_keeps(const struct sealed_staging *staging, u64 position)
{
	return staging->head - position <= staging->capacity;
}

static u64 address_at(const struct sealed_staging *staging, u64 position)
{
	return sealed_pointer_address(&slot_at(staging, position)->pointer);
}

/* Its block was superseded, and a later one has been given the address. */
static bool is_overwritten(const struct sealed_staging *staging, u64 position)
{
	for (u64 later = position + 1; later < staging->issued; later++)
		if (address_at(staging, later) == address_at(staging, position))
			return true;
	return false;
}

void sealed_staging_rewrite(const struct sealed_staging *staging,
			    struct sealed_transfer *transfer, u64 position)
{
	for (; position < staging->issued; position++) {
		const struct slot *slot = slot_at(staging, position);

		if (slot->written && !slot->skipped &&
		    !is_overwritten(staging, position))
			sealed_transfer_write(
				transfer, address_at(staging, position),
				sealed_staging_buffer(staging, position));
	}
}
