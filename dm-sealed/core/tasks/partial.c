// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes that keep part of their outer blocks: a claim, a read of each such block,
 * and then one ordinary write (R45).
 */
#include "volume.h"

#define RETRY_US 250000

struct kept_block {
	struct sealed_request read;
	struct partial_write *partial;
	void *contents; /* NULL if the block is not kept */
};

struct partial_write {
	struct sealed_request write;
	struct sealed_request *caller;
	struct sealed_shared *shared;
	struct kept_block first, last;

	/* Under the mutex. */
	wait_queue_head_t read_ended;
	u32 reads;
	int error;
};

static void keep(struct sealed_request *read, u32 index, void *data)
{
	struct kept_block *kept = container_of(read, typeof(*kept), read);

	if (data)
		memcpy(kept->contents, data, SEALED_BLOCK_BYTES);
	else
		memset(kept->contents, 0, SEALED_BLOCK_BYTES);
}

static void end_read(struct sealed_request *read, int error)
{
	struct kept_block *kept = container_of(read, typeof(*kept), read);
	struct partial_write *partial = kept->partial;
	struct sealed_shared *shared = partial->shared;

	sealed_lock(shared);
	partial->error = partial->error ?: error;
	partial->reads--;
	sealed_wake(shared, &partial->read_ended);
	sealed_unlock(shared);
}

static void start_read(struct sealed_volume *volume,
		       struct partial_write *partial, struct kept_block *kept,
		       u64 block) __drops_mutex
{
	if (!kept->contents)
		return;
	kept->partial = partial;
	kept->read = (struct sealed_request){
		.block = block,
		.count = 1,
		.copy = keep,
		.done = end_read,
	};
	partial->reads++;
	sealed_unlock(partial->shared);
	sealed_volume_read(volume, &kept->read);
	sealed_lock(partial->shared);
}

static int read_kept(struct sealed_volume *volume,
		     struct partial_write *partial) __drops_mutex
{
	const struct sealed_request *write = &partial->write;
	struct sealed_shared *shared = partial->shared;
	u64 start_us = sealed_clock_us();

	/* Those came too early to meet the claim, and no read sees them yet. */
	sealed_staging_await_writers(volume->staging);
	for (;;) {
		start_read(volume, partial, &partial->first, write->block);
		start_read(volume, partial, &partial->last,
			   write->block + write->count - 1);
		while (partial->reads)
			sealed_wait(shared, &partial->read_ended);
		/* It sits out an outage, but one bad sector must stall nobody else. */
		if (!sealed_may_retry(shared, partial->error) ||
		    sealed_clock_us() - start_us >=
			    shared->options.disk_timeout_ms * 1000ULL)
			return partial->error;
		if (sealed_wait_error(shared))
			return sealed_wait_error(shared);
		partial->error = 0;
		sealed_rest(shared, RETRY_US);
	}
}

static void merge(struct sealed_request *write, u32 index, void *data)
{
	struct partial_write *partial =
		container_of(write, typeof(*partial), write);

	if (!index && partial->first.contents)
		memcpy(data, partial->first.contents, SEALED_BLOCK_BYTES);
	if (index == write->count - 1 && partial->last.contents)
		memcpy(data, partial->last.contents, SEALED_BLOCK_BYTES);
	partial->caller->copy(partial->caller, index, data);
}

static int write_in_turn(struct sealed_volume *volume,
			 struct partial_write *partial) __drops_mutex
{
	int error;

	sealed_claims_take(volume->claims, &partial->write);
	error = read_kept(volume, partial);
	if (!error) {
		sealed_unlock(&volume->shared);
		error = sealed_volume_write(volume, &partial->write);
		sealed_lock(&volume->shared);
	}
	sealed_claims_drop(volume->claims, &partial->write);
	return error;
}

int sealed_volume_write_partial(struct sealed_volume *volume,
				struct sealed_request *request, void *first,
				void *last)
{
	struct partial_write partial = {
		.write = { .block = request->block,
			   .count = request->count,
			   .copy = merge },
		.caller = request,
		.shared = &volume->shared,
		.first.contents = first,
		/* One block needs one read. */
		.last.contents = first && request->count == 1 ? NULL : last,
	};
	int error = -EINVAL;

	if (volume->shared.read_only)
		return -EROFS;
	init_waitqueue_head(&partial.read_ended);
	sealed_lock(&volume->shared);
	if (request->count &&
	    sealed_in_bounds(volume, request->block, request->count))
		error = write_in_turn(volume, &partial);
	sealed_unlock(&volume->shared);
	return error;
}
