// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads. Each block is looked up in the queue and then the tree, fetched from
 * staging or the disk into a private buffer, and handed over only once its tag
 * has matched (G2). A read takes the mutex only for a leaf that is not in the
 * cache, or after a failure.
 */
#include "readers.h"

#include "dm-sealed/core/store/sort.h"

/* What strays leave at home. Reading through longer gaps slows a fast disk. */
#define GAP_BLOCKS 2

/* Besides errors. */
enum source {
	HOLE,
	IN_BUFFER,
	ON_DISK,
	IN_TREE /* only during the lookup */
};

static void set_source(struct sealed_wanted_block *wanted,
		       const struct sealed_pointer *pointer)
{
	if (!pointer || sealed_pointer_is_hole(pointer)) {
		wanted->source = HOLE;
	} else if (sealed_pointer_is_lost(pointer)) {
		wanted->source = -SEALED_ERR_CORRUPT; /* R33 */
	} else {
		wanted->pointer = *pointer;
		wanted->source = ON_DISK;
	}
}

static u64 leaf_of(const struct sealed_volume *volume, u64 block)
{
	return block >> volume->shared.geometry.fanout_shift;
}

static struct sealed_stripe *stripe_of(struct sealed_volume *volume, u64 block)
{
	return sealed_stripe_of(&volume->shared,
				sealed_leaf_hash(leaf_of(volume, block)));
}

/*
 * Looks up blocks from @i on, in one hold of a stripe, and returns the next. It
 * ends with the leaf, or with a copy, since a writer may be waiting.
 */
static u32 look_up_in_stripe(struct sealed_reader *reader, u32 i, u32 end)
{
	struct sealed_volume *volume = reader->volume;
	struct sealed_cache *cache = sealed_tree_cache(volume->tree);
	u32 mask = sealed_fanout(&volume->shared.geometry) - 1;
	u64 block = reader->request->block + i;
	struct sealed_stripe *stripe = stripe_of(volume, block);
	const struct sealed_pointer *leaf;

	spin_lock(&stripe->lock);
	leaf = sealed_cache_read_leaf(cache, leaf_of(volume, block));
	do {
		struct sealed_wanted_block *wanted = &reader->blocks[i++];
		const struct sealed_entry *entry = sealed_queue_find_in(
			volume->queue, &stripe->view, block);

		if (!entry && !leaf) {
			wanted->source = IN_TREE;
			continue;
		}
		set_source(wanted,
			   entry ? &entry->pointer : &leaf[block & mask]);
		if (entry && entry->staged &&
		    entry->staged >= stripe->view.staged_tail) {
			memcpy(wanted->buffer,
			       sealed_staging_buffer(volume->staging,
						     entry->staged),
			       SEALED_BLOCK_BYTES);
			wanted->source = IN_BUFFER;
			stripe->staged_reads++;
			break;
		}
	} while (i < end && ++block & mask);
	spin_unlock(&stripe->lock);
	return i;
}

/*
 * For the blocks from @i on that the cache could not answer for. The queue need not
 * be asked again: whatever the tree has by now is no older than this read.
 */
static void look_up_in_tree(struct sealed_reader *reader, u32 i,
			    u32 end) __drops_mutex
{
	struct sealed_volume *volume = reader->volume;
	u32 mask = sealed_fanout(&volume->shared.geometry) - 1;
	const struct sealed_pointer *leaf = NULL;
	u64 leaf_index = U64_MAX, next;
	int error = 0;

	for (; i < end; i++) {
		struct sealed_wanted_block *wanted = &reader->blocks[i];
		u64 block = reader->request->block + i;

		if (wanted->source != IN_TREE)
			continue;
		if (leaf_of(volume, block) != leaf_index) {
			leaf_index = leaf_of(volume, block);
			error = sealed_tree_leaf(volume->tree, reader->transfer,
						 leaf_index, &leaf, &next);
		}
		if (error)
			wanted->source = error;
		else
			set_source(wanted, leaf ? &leaf[block & mask] : NULL);
	}
}

/* No lock. */
static void look_up(struct sealed_reader *reader, u32 first, u32 end)
{
	struct sealed_shared *shared = &reader->volume->shared;

	for (u32 i = first; i < end;)
		i = look_up_in_stripe(reader, i, end);
	while (first < end && reader->blocks[first].source != IN_TREE)
		first++;
	if (first == end)
		return;
	sealed_lock(shared);
	look_up_in_tree(reader, first, end);
	sealed_unlock(shared);
}

/*
 * Reads pin nothing, so a block may be superseded and its address used
 * again under us. Only a failure of the current pointer is the disk's fault
 * (R3), and only the second: @failures counts them.
 */
static void judge_failure(struct sealed_reader *reader, u32 i,
			  struct sealed_identity identity, int error,
			  u32 *failures)
{
	struct sealed_shared *shared = &reader->volume->shared;
	struct sealed_wanted_block *wanted = &reader->blocks[i];
	struct sealed_pointer failed = wanted->pointer;

	look_up(reader, i, i + 1);
	sealed_lock(shared);
	if (wanted->source <= HOLE ||
	    !sealed_pointer_equal(&wanted->pointer, &failed)) {
		sealed_count(shared, SEALED_COUNT_READ_RETRIES, 1);
		*failures = 0;
	} else if (++*failures > 1) {
		/* The disk may have lost a block that is about to be rewritten. */
		wanted->source = shared->rewriting ? -EIO : error;
		if (wanted->source == -SEALED_ERR_CORRUPT)
			sealed_report_bad(shared, identity, error);
	}
	sealed_unlock(shared);
}

/* No lock. Leaves the block's source as HOLE, an error, or IN_BUFFER with @plain. */
static void verify(struct sealed_reader *reader, u32 i, void *plain)
{
	struct sealed_wanted_block *wanted = &reader->blocks[i];
	struct sealed_identity identity = { SEALED_KIND_DATA, 0,
					    reader->request->block + i };
	u32 failures = 0;

	while (wanted->source > HOLE) {
		int error = 0;

		if (wanted->source == ON_DISK)
			error = sealed_transfer_read_one(
				reader->transfer,
				sealed_pointer_address(&wanted->pointer),
				wanted->buffer);
		if (!error)
			error = sealed_unseal_into(&reader->volume->shared.keys,
						   identity, &wanted->pointer,
						   wanted->buffer, plain);
		if (!error) {
			wanted->source = IN_BUFFER;
			return;
		}
		judge_failure(reader, i, identity, error, &failures);
	}
}

/* No lock. After @disk_error, each block is read again to find the bad ones. */
static void finish(void *argument, int disk_error)
{
	struct sealed_reader *reader = argument;
	struct sealed_request *request = reader->request;
	int error = 0;

	for (u32 i = 0; i < request->count && !error; i++) {
		struct sealed_wanted_block *wanted = &reader->blocks[i];
		void *plain = reader->scratch;

		if (wanted->source == ON_DISK && !disk_error)
			wanted->source = IN_BUFFER;
		verify(reader, i, plain);
		if (wanted->source >= HOLE)
			request->copy(request, i,
				      wanted->source == HOLE ? NULL : plain);
		else if (request->bad)
			request->bad(request, i, wanted->source);
		else
			error = wanted->source;
	}

	sealed_reader_put(reader);
	request->done(request, error);
}

/* In the disk's order, and through the places that strays have left at home. */
static void fetch(struct sealed_reader *reader)
{
	u32 count = 0;

	for (u32 i = 0; i < reader->request->count; i++) {
		const struct sealed_wanted_block *wanted = &reader->blocks[i];

		if (wanted->source == ON_DISK)
			sealed_sort_insert(
				reader->order, count++,
				sealed_sort_key(sealed_pointer_address(
							&wanted->pointer),
						i));
	}
	if (!count) {
		finish(reader, 0);
		return;
	}
	for (u32 i = 0; i < count; i++) {
		u64 address = sealed_sort_value(reader->order[i]);

		sealed_transfer_bridge(reader->transfer, address, GAP_BLOCKS,
				       reader->scratch);
		sealed_transfer_read_public(
			reader->transfer, address,
			reader->blocks[sealed_sort_index(reader->order[i])]
				.buffer);
	}
	sealed_transfer_then(reader->transfer, finish, reader);
}

/* For a read past the view's size: the volume may have grown, or only just opened. */
static int check_bounds(struct sealed_volume *volume,
			const struct sealed_request *request)
{
	struct sealed_shared *shared = &volume->shared;
	bool inside;

	sealed_lock(shared);
	inside = sealed_in_bounds(volume, request->block, request->count);
	if (inside) {
		shared->view.size_blocks =
			sealed_commits_shape(volume->commits)->size_blocks;
		sealed_stripes_publish(shared);
	}
	sealed_unlock(shared);
	return inside ? 0 : -EINVAL;
}

static int check_request(struct sealed_volume *volume,
			 const struct sealed_request *request)
{
	struct sealed_stripe *stripe = stripe_of(volume, request->block);
	u64 size;
	int error;

	if (request->count > sealed_request_blocks(&volume->shared.geometry))
		return -EINVAL;
	spin_lock(&stripe->lock);
	stripe->reads++;
	size = stripe->view.size_blocks;
	error = stripe->view.read_error;
	spin_unlock(&stripe->lock);

	if (request->block < size && request->count <= size - request->block)
		return error;
	return check_bounds(volume, request) ?: error;
}

void sealed_volume_read(struct sealed_volume *volume,
			struct sealed_request *request)
{
	struct sealed_reader *reader;
	int error;

	sealed_queue_prefetch(volume->queue, request->block);
	sealed_cache_prefetch(sealed_tree_cache(volume->tree),
			      leaf_of(volume, request->block));
	error = check_request(volume, request);
	if (error) {
		request->done(request, error);
		return;
	}
	reader = sealed_reader_get(volume->readers, request);
	look_up(reader, 0, request->count);
	fetch(reader);
}
