// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes and discards. A write reserves its room under the mutex, encrypts
 * without it, and is then accepted whole, so no cut falls inside a request.
 */
#include "admit.h"
#include "clean.h"

/* Of the largest request. */
#define UNTOLD_SHARE 8

static int check_request(const struct sealed_volume *volume, u64 block,
			 u64 count)
{
	if (volume->shared.read_only)
		return -EROFS;
	return sealed_in_bounds(volume, block, count) ? 0 : -EINVAL;
}

/*
 * Needs no lock. Unless the caller vouches for its data by passing it as
 * @stable, the tag is over our copy, whatever the caller does (R3).
 */
static int encrypt(struct sealed_volume *volume, struct sealed_request *request,
		   const u8 *stable, u64 first, void *scratch)
{
	const struct sealed_staging *staging = volume->staging;
	int error = 0;

	for (u32 i = 0; i < request->count && !error; i++) {
		struct sealed_identity identity = { SEALED_KIND_DATA, 0,
						    request->block + i };
		void *buffer = sealed_staging_buffer(staging, first + i);
		void *copy = scratch ?: buffer;
		const void *plain = copy;

		if (request->copy)
			request->copy(request, i, copy);
		else
			plain = stable + (size_t)i * SEALED_BLOCK_BYTES;
		/* The cipher hides what would be misses under the mutex. */
		if (!i)
			sealed_queue_prefetch_chain(volume->queue,
						    identity.index);
		sealed_moves_prefetch_chain(volume->moves, identity.index);
		error = sealed_seal(&volume->shared.keys, identity,
				    sealed_staging_pointer(staging, first + i),
				    plain, buffer);
	}
	return error;
}

/* The entry was of the open transaction, so no commit will need its block. */
static void drop_replaced(struct sealed_volume *volume,
			  const struct sealed_entry *entry)
{
	sealed_count(&volume->shared, SEALED_COUNT_COALESCED, 1);
	if (sealed_staging_holds(volume->staging, entry->staged))
		sealed_staging_supersede(volume->staging, entry->staged);
	else
		sealed_space_set(volume->space,
				 sealed_pointer_address(&entry->pointer),
				 SEALED_BLOCK_FREE);
}

static void accepted(struct sealed_volume *volume, u64 block, u64 count,
		     u32 blocks)
{
	const struct sealed_checkpoint *pending =
		sealed_checkpoints_pending(volume->checkpoints);

	sealed_moves_supersede(volume->moves, block, count); /* R36 */
	volume->requests++;
	sealed_commits_note_change(volume->commits, blocks);
	/* No label could use more records now, and the next ones need the ring. */
	if (pending &&
	    !sealed_queue_could_replay(volume->queue, &pending->mark))
		sealed_journal_overflow(volume->journal);
}

/*
 * Asking every task would be much of a small write's time under the mutex. A few
 * blocks make none of them urgent, and whoever waits wakes them first.
 */
static u32 choose_workers(struct sealed_volume *volume, u32 blocks)
{
	volume->untold_blocks += blocks;
	if (volume->untold_blocks <
	    sealed_request_blocks(&volume->shared.geometry) / UNTOLD_SHARE)
		return 0;
	volume->untold_blocks = 0;
	return sealed_choose_workers(&volume->shared);
}

static void accept_write(struct sealed_volume *volume,
			 const struct sealed_request *request, u64 first)
{
	u32 strays = 0;

	for (u32 i = 0; i < request->count; i++) {
		struct sealed_entry replaced, entry = {
			.block = request->block + i,
			.staged = first + i,
			.pointer = *sealed_staging_pointer(volume->staging,
							   first + i),
		};

		if (sealed_queue_put(volume->queue, &entry, &replaced))
			drop_replaced(volume, &replaced);
		sealed_journal_add_write(volume->journal, entry.block,
					 &entry.pointer);
		if (sealed_staging_is_stray(volume->staging, entry.staged)) {
			sealed_strays_add(volume->strays, entry.block);
			strays++;
		}
	}
	sealed_clean_charge(volume->clean, strays);
	accepted(volume, request->block, request->count, request->count);
}

static int write_admitted(struct sealed_volume *volume,
			  struct sealed_request *request,
			  const u8 *stable) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	u64 first = sealed_staging_head(volume->staging);
	u32 cpu = sealed_cpu();
	void *scratch = sealed_staging_lend_scratch(volume->staging, cpu);
	int error;

	sealed_placement_begin(volume->placement, request->block,
			       request->count);
	for (u32 i = 0; i < request->count; i++) {
		bool is_stray;
		u64 address =
			sealed_placement_take(volume->placement, &is_stray);

		sealed_staging_reserve(volume->staging, address, is_stray);
	}
	error = shared->stop_error;
	sealed_unlock(shared);
	if (!error)
		error = encrypt(volume, request, stable, first, scratch);
	sealed_lock(shared);

	if (scratch)
		sealed_staging_return_scratch(volume->staging, cpu);
	error = error ?: shared->stop_error;
	sealed_staging_finish(volume->staging, first, request->count, !error);
	if (error)
		return sealed_stop_writing(shared, error);

	accept_write(volume, request, first);
	sealed_wake(shared, &shared->room);
	return 0;
}

/* A partial write that has read one of these blocks goes first (R45). */
static int admit_in_turn(struct sealed_volume *volume,
			 struct sealed_request *request,
			 u32 blocks) __drops_mutex
{
	int error = sealed_admit(volume, blocks);

	if (error || sealed_claims_allow(volume->claims, request))
		return error;
	sealed_claims_take(volume->claims, request);
	error = sealed_admit(volume, blocks);
	sealed_claims_drop(volume->claims, request);
	return error;
}

static int write_request(struct sealed_volume *volume,
			 struct sealed_request *request, const u8 *stable)
{
	u32 workers;
	int error;

	if (request->count > sealed_request_blocks(&volume->shared.geometry))
		return -EINVAL;

	/* A read-only volume has no moves. */
	for (u32 i = 0; volume->moves && i < request->count; i++) {
		sealed_queue_prefetch(volume->queue, request->block + i);
		sealed_moves_prefetch(volume->moves, request->block + i);
	}
	sealed_lock(&volume->shared);
	error = check_request(volume, request->block, request->count);
	if (!error && request->count)
		error = admit_in_turn(volume, request, request->count) ?:
				write_admitted(volume, request, stable);
	workers = choose_workers(volume, request->count);
	sealed_unlock(&volume->shared);
	sealed_kick_workers(&volume->shared, workers);
	return error;
}

int sealed_volume_write(struct sealed_volume *volume,
			struct sealed_request *request)
{
	return write_request(volume, request, NULL);
}

int sealed_volume_write_stable(struct sealed_volume *volume, u64 block,
			       u64 count, const void *data)
{
	struct sealed_request request = { .block = block, .count = count };

	return write_request(volume, &request, data);
}

int sealed_volume_discard(struct sealed_volume *volume, u64 block, u64 count)
{
	struct sealed_request request = { .block = block, .count = count };
	int error;

	sealed_lock(&volume->shared);
	error = check_request(volume, block, count);
	if (!error && count)
		error = admit_in_turn(volume, &request, 0);
	if (!error && count) {
		sealed_queue_discard(volume->queue, block, count);
		sealed_journal_add_discard(volume->journal, block, count);
		accepted(volume, block, count, 0);
		sealed_wake_tasks(&volume->shared);
	}
	sealed_unlock(&volume->shared);
	return error;
}
