// SPDX-License-Identifier: GPL-2.0-or-later
#include "copy.h"

#include "dm-sealed/core/store/sort.h"

/* A whole batch is checked in so many parts, which either of two threads takes. */
#define CHUNKS 16

enum {
	JUNK,
	OWN_PLAINTEXT,
	HELPERS_PLAINTEXT,
	MORE_BUFFERS
};

struct sealed_copier {
	struct sealed_volume *volume;
	struct sealed_transfer *transfer;
	void **buffers; /* and those three more */
	u32 capacity;

	u32 count, depth;
	u32 unchecked; /* the first so many, which nobody has taken yet */
	u32 checkers;
	bool bad[SEALED_IO_MAX_BLOCKS];
	/* For each block that is encrypted anew; otherwise a hole. */
	struct sealed_pointer renewed[SEALED_IO_MAX_BLOCKS];
	u64 order[SEALED_IO_MAX_BLOCKS];
};

struct sealed_copier *sealed_copier_create(struct sealed_volume *volume,
					   u32 capacity)
{
	u64 *account = &volume->shared.memory_bytes;
	struct sealed_copier *copier =
		sealed_alloc_counted(account, sizeof(*copier));

	if (!copier)
		return NULL;
	copier->volume = volume;
	copier->capacity = capacity;
	copier->transfer = sealed_transfer_create(account, volume->shared.disk);
	copier->buffers = sealed_blocks_alloc(account, capacity + MORE_BUFFERS);
	if (copier->transfer && copier->buffers)
		return copier;
	sealed_copier_destroy(copier);
	return NULL;
}

void sealed_copier_destroy(struct sealed_copier *copier)
{
	if (!copier)
		return;
	sealed_blocks_free(copier->buffers);
	sealed_transfer_destroy(copier->transfer);
	sealed_free(copier);
}

/* No lock, like the next two. Moves the blocks in the order of their addresses. */
static int transfer_all(struct sealed_copier *copier, bool writing)
{
	struct sealed_transfer *transfer = copier->transfer;
	u32 gap = writing ? 0 : SEALED_SHORT_GAP_BLOCKS;
	u32 count = 0, requests = 0;
	int error = 0;
	u64 next = 0;

	for (u32 i = 0; i < copier->count; i++) {
		const struct sealed_move *move =
			sealed_moves_at(copier->volume->moves, i);
		u64 address = writing ? sealed_pointer_address(&move->pointer) :
					move->source;

		if (!copier->bad[i])
			sealed_sort_insert(copier->order, count++,
					   sealed_sort_key(address, i));
	}
	for (u32 i = 0; i < count && !error; i++) {
		void *buffer =
			copier->buffers[sealed_sort_index(copier->order[i])];
		u64 address = sealed_sort_value(copier->order[i]);

		if (address - next > gap && requests++ == copier->depth) {
			error = sealed_transfer_wait(transfer);
			requests = 1;
		}
		next = address + 1;
		if (writing) {
			sealed_transfer_write(transfer, address, buffer);
			continue;
		}
		sealed_transfer_bridge(
			transfer, address, gap,
			copier->buffers[copier->capacity + JUNK]);
		sealed_transfer_read(transfer, address, buffer);
	}
	return sealed_transfer_wait(transfer) ?: error;
}

static void read_all(struct sealed_copier *copier)
{
	if (!transfer_all(copier, false))
		return;
	for (u32 i = 0; i < copier->count; i++)
		copier->bad[i] =
			copier->bad[i] ||
			sealed_transfer_read_one(
				copier->transfer,
				sealed_moves_at(copier->volume->moves, i)
					->source,
				copier->buffers[i]);
}

/*
 * A copy of a bad read would take the place of a block that may be good (R36).
 * Reads and scrubs report those that are not.
 */
static bool check_and_renew(struct sealed_copier *copier, u32 i, void *plain)
{
	const struct sealed_move *move =
		sealed_moves_at(copier->volume->moves, i);
	struct sealed_identity identity = { SEALED_KIND_DATA, 0, move->block };
	struct sealed_keys *keys = &copier->volume->shared.keys;

	if (sealed_unseal_into(keys, identity, &move->pointer,
			       copier->buffers[i], plain))
		return false;
	return sealed_pointer_is_hole(&copier->renewed[i]) ||
	       !sealed_seal(keys, identity, &copier->renewed[i], plain,
			    copier->buffers[i]);
}

static void check_chunk(struct sealed_copier *copier, u32 buffer) __drops_mutex
{
	struct sealed_shared *shared = &copier->volume->shared;
	void *plain = copier->buffers[copier->capacity + buffer];
	u32 end = copier->unchecked;
	u32 first =
		end - min_t(u32, end, DIV_ROUND_UP(copier->capacity, CHUNKS));

	copier->unchecked = first;
	copier->checkers++;
	sealed_unlock(shared);
	for (u32 i = first; i < end; i++)
		copier->bad[i] = copier->bad[i] ||
				 !check_and_renew(copier, i, plain);
	sealed_lock(shared);
	if (!--copier->checkers)
		sealed_wake(shared, &shared->progress);
}

/* Returns whether any is good. It does what the helper has not begun. */
static bool check_all(struct sealed_copier *copier) __drops_mutex
{
	struct sealed_shared *shared = &copier->volume->shared;

	copier->unchecked = copier->count;
	sealed_wake_tasks(shared);
	while (copier->unchecked)
		check_chunk(copier, OWN_PLAINTEXT);
	while (copier->checkers)
		sealed_wait(shared, &shared->progress);
	for (u32 i = 0; i < copier->count; i++)
		if (!copier->bad[i])
			return true;
	return false;
}

/* A gentle cleaner keeps to one CPU. */
static bool helper_is_due(const void *context)
{
	const struct sealed_copier *copier = context;

	return copier->unchecked && copier->depth > 1;
}

static void helper_step(void *context) __drops_mutex
{
	check_chunk(context, HELPERS_PLAINTEXT);
}

const struct sealed_task_type sealed_check_type = {
	.name = "check",
	.shares_rescuer = true,
	.is_due = helper_is_due,
	.step = helper_step,
};

/* With a flush of its own, so that no commit rests on buffers that we reuse (R4). */
static bool write_all(struct sealed_copier *copier) __drops_mutex
{
	struct sealed_volume *volume = copier->volume;
	struct sealed_shared *shared = &volume->shared;
	struct sealed_retry retry = {};
	int error = sealed_background_yield(shared);
	u64 rewrites;

	if (error)
		return false;
	do {
		rewrites = shared->counters[SEALED_COUNT_REWRITES];
		sealed_unlock(shared);
		error = transfer_all(copier, true);
		sealed_lock(shared);
	} while (sealed_write_again(volume->unflushed, &retry, &error));
	return !error && !sealed_unflushed_flush(volume->unflushed) &&
	       rewrites == shared->counters[SEALED_COUNT_REWRITES];
}

/* Every move does this, or it could bring an old block back into the queue (R43). */
static void draw_pointers(struct sealed_copier *copier)
{
	struct sealed_volume *volume = copier->volume;
	struct sealed_keys *keys = &volume->shared.keys;
	bool rekeys = sealed_commits_rekey(volume->commits)->active;

	for (u32 i = 0; i < copier->count; i++) {
		const struct sealed_pointer *pointer =
			&sealed_moves_at(volume->moves, i)->pointer;

		copier->renewed[i] = (struct sealed_pointer){};
		copier->bad[i] = false;
		if (rekeys && !sealed_keys_is_new(keys, pointer))
			copier->bad[i] =
				!sealed_keys_allow_data(keys, 1) ||
				sealed_keys_new_pointer(
					keys, sealed_pointer_address(pointer),
					&copier->renewed[i]);
	}
}

void sealed_copy(struct sealed_copier *copier, u32 depth) __drops_mutex
{
	struct sealed_volume *volume = copier->volume;
	bool written;

	copier->count = sealed_moves_planned(volume->moves);
	copier->depth = depth;
	if (!copier->count)
		return;
	draw_pointers(copier);
	sealed_unlock(&volume->shared);
	read_all(copier);
	sealed_lock(&volume->shared);
	written = check_all(copier) && write_all(copier);

	for (u32 i = 0; i < copier->count; i++) {
		if (copier->bad[i] || !written) {
			sealed_moves_fail(volume->moves, i);
		} else if (!sealed_pointer_is_hole(&copier->renewed[i])) {
			sealed_moves_set_pointer(volume->moves, i,
						 &copier->renewed[i]);
			sealed_count(&volume->shared, SEALED_COUNT_REKEYED, 1);
		}
	}
	sealed_moves_finish(volume->moves);
}
