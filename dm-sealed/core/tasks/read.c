// SPDX-License-Identifier: GPL-2.0-or-later
#include "read.h"

#include "dm-sealed/core/store/sort.h"

/* Buffers for each reader, on average. */
#define READER_BLOCKS 16
/* What strays leave at home. Reading through longer gaps slows a fast disk. */
#define GAP_BLOCKS 2

/* Besides errors. */
enum source {
	HOLE,
	IN_BUFFER,
	ON_DISK
};

struct wanted_block {
	struct sealed_pointer pointer;
	void *buffer;
	int source;
};

/* Belongs to one read at a time, which needs no lock for it. */
struct sealed_reader {
	struct list_head link;
	struct sealed_volume *volume;
	struct sealed_request *request;
	struct sealed_transfer *transfer;
	void *junk;
	struct wanted_block blocks[SEALED_MAX_REQUEST_BLOCKS];
	u64 order[SEALED_MAX_REQUEST_BLOCKS];
};

struct sealed_readers {
	struct list_head idle;
	void **buffers; /* the first @free_buffers are free */
	u32 free_buffers;
	void **junk;
	const struct sealed_request *priority; /* nobody may pass it */
	u32 count;
	struct sealed_reader all[];
};

struct sealed_readers *sealed_readers_create(struct sealed_volume *volume,
					     u32 count)
{
	u32 largest = sealed_request_blocks(&volume->shared.geometry);
	u32 buffers = count * min_t(u32, largest, READER_BLOCKS);
	u64 *account = &volume->shared.memory_bytes;
	struct sealed_readers *readers = sealed_alloc_counted(
		account, sizeof(*readers) + count * sizeof(*readers->all));

	if (!readers)
		return NULL;
	INIT_LIST_HEAD(&readers->idle);
	readers->free_buffers = max_t(u32, buffers, largest);
	readers->buffers = sealed_blocks_alloc(account, readers->free_buffers);
	readers->junk = sealed_blocks_alloc(account, count);
	if (!readers->buffers || !readers->junk)
		goto fail;

	for (; readers->count < count; readers->count++) {
		struct sealed_reader *reader = &readers->all[readers->count];

		reader->volume = volume;
		reader->junk = readers->junk[readers->count];
		reader->transfer =
			sealed_transfer_create(account, volume->shared.disk);
		if (!reader->transfer)
			goto fail;
		sealed_transfer_set_overlay(reader->transfer, &volume->overlay);
		list_add(&reader->link, &readers->idle);
	}
	return readers;
fail:
	sealed_readers_destroy(readers);
	return NULL;
}

void sealed_readers_destroy(struct sealed_readers *readers)
{
	if (!readers)
		return;
	for (u32 i = 0; i < readers->count; i++)
		sealed_transfer_destroy(readers->all[i].transfer);
	sealed_blocks_free(readers->junk);
	sealed_blocks_free(readers->buffers);
	sealed_free(readers);
}

static struct sealed_reader *
get_reader(struct sealed_volume *volume,
	   struct sealed_request *request) __drops_mutex
{
	struct sealed_readers *readers = volume->readers;
	struct sealed_shared *shared = &volume->shared;
	struct sealed_reader *reader;

	while ((readers->priority && readers->priority != request) ||
	       readers->free_buffers < request->count ||
	       list_empty(&readers->idle)) {
		/* Or small reads could keep a large one out for ever. */
		if (!readers->priority)
			readers->priority = request;
		sealed_wait(shared, &shared->buffers);
	}
	if (readers->priority) {
		readers->priority = NULL;
		sealed_wake(shared, &shared->buffers);
	}

	reader = list_first_entry(&readers->idle, struct sealed_reader, link);
	list_del_init(&reader->link);
	reader->request = request;
	for (u32 i = 0; i < request->count; i++)
		reader->blocks[i].buffer =
			readers->buffers[--readers->free_buffers];
	return reader;
}

static void put_reader(struct sealed_reader *reader)
{
	struct sealed_readers *readers = reader->volume->readers;
	struct sealed_shared *shared = &reader->volume->shared;

	for (u32 i = reader->request->count; i > 0; i--)
		readers->buffers[readers->free_buffers++] =
			reader->blocks[i - 1].buffer;
	list_add(&reader->link, &readers->idle);
	sealed_wake(shared, &shared->buffers);
}

static void set_source(struct wanted_block *wanted,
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

static void take_from_queue(struct sealed_volume *volume,
			    struct wanted_block *wanted,
			    const struct sealed_entry *entry)
{
	set_source(wanted, &entry->pointer);
	if (!entry->staged ||
	    !sealed_staging_holds(volume->staging, entry->staged))
		return;
	memcpy(wanted->buffer,
	       sealed_staging_buffer(volume->staging, entry->staged),
	       SEALED_BLOCK_BYTES);
	wanted->source = IN_BUFFER;
	sealed_count(&volume->shared, SEALED_COUNT_STAGED_READS, 1);
}

/*
 * The queue need not be asked again after a wait for the tree: whatever
 * the tree has by then is no older than this read.
 */
static void look_up(struct sealed_reader *reader, u32 first,
		    u32 end) __drops_mutex
{
	struct sealed_volume *volume = reader->volume;
	u32 shift = volume->shared.geometry.fanout_shift;
	u32 mask = sealed_fanout(&volume->shared.geometry) - 1;
	const struct sealed_pointer *leaf = NULL;
	u64 leaf_index = U64_MAX, next;
	int error = 0;

	for (u32 i = first; i < end; i++) {
		struct wanted_block *wanted = &reader->blocks[i];
		u64 block = reader->request->block + i;
		const struct sealed_entry *entry =
			sealed_queue_find(volume->queue, block);

		if (entry) {
			take_from_queue(volume, wanted, entry);
			continue;
		}
		if (block >> shift != leaf_index) {
			leaf_index = block >> shift;
			error = sealed_tree_leaf(volume->tree, reader->transfer,
						 leaf_index, &leaf, &next);
		}
		if (error)
			wanted->source = error;
		else
			set_source(wanted, leaf ? &leaf[block & mask] : NULL);
	}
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
	struct wanted_block *wanted = &reader->blocks[i];
	struct sealed_pointer failed = wanted->pointer;

	sealed_lock(shared);
	look_up(reader, i, i + 1);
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

/* No lock. Leaves the block's source as HOLE, IN_BUFFER or an error. */
static void verify(struct sealed_reader *reader, u32 i)
{
	struct wanted_block *wanted = &reader->blocks[i];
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
			error = sealed_unseal(&reader->volume->shared.keys,
					      identity, &wanted->pointer,
					      wanted->buffer);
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
	struct sealed_volume *volume = reader->volume;
	struct sealed_request *request = reader->request;
	int error = 0;

	for (u32 i = 0; i < request->count && !error; i++) {
		struct wanted_block *wanted = &reader->blocks[i];

		if (wanted->source == ON_DISK && !disk_error)
			wanted->source = IN_BUFFER;
		verify(reader, i);
		if (wanted->source >= HOLE)
			request->copy(request, i,
				      wanted->source == HOLE ? NULL :
							       wanted->buffer);
		else if (request->bad)
			request->bad(request, i, wanted->source);
		else
			error = wanted->source;
	}

	sealed_lock(&volume->shared);
	put_reader(reader);
	sealed_unlock(&volume->shared);
	request->done(request, error);
}

/* In the disk's order, and through the places that strays have left at home. */
static void fetch(struct sealed_reader *reader)
{
	u32 count = 0;

	for (u32 i = 0; i < reader->request->count; i++) {
		const struct wanted_block *wanted = &reader->blocks[i];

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
				       reader->junk);
		sealed_transfer_read(
			reader->transfer, address,
			reader->blocks[sealed_sort_index(reader->order[i])]
				.buffer);
	}
	sealed_transfer_then(reader->transfer, finish, reader);
}

void sealed_volume_read(struct sealed_volume *volume,
			struct sealed_request *request)
{
	struct sealed_reader *reader = NULL;
	int error;

	sealed_lock(&volume->shared);
	error = sealed_read_error(&volume->shared);
	if (request->count > sealed_request_blocks(&volume->shared.geometry) ||
	    !sealed_in_bounds(volume, request->block, request->count))
		error = -EINVAL;
	if (!error) {
		volume->requests++;
		reader = get_reader(volume, request);
		look_up(reader, 0, request->count);
	}
	sealed_unlock(&volume->shared);

	if (error)
		request->done(request, error);
	else
		fetch(reader);
}
