// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads. Each block is looked up in the queue and then the tree, fetched from
 * staging or the disk into a private buffer, and handed over only once its tag
 * has matched (G2).
 */
#include "engine.h"

/* Buffers for each reader, on average. */
#define READER_BLOCKS 16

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
	struct sealed_transfer transfer;
	struct wanted_block blocks[SEALED_MAX_REQUEST_BLOCKS];
};

int sealed_readers_init(struct sealed_volume *volume, u32 count)
{
	struct sealed_readers *readers = &volume->readers;
	u32 largest = sealed_request_blocks(&volume->geometry);
	u32 buffers = count * min_t(u32, largest, READER_BLOCKS);
	u64 *account = &volume->stats.memory_bytes;

	INIT_LIST_HEAD(&readers->idle);
	readers->free_buffers = max_t(u32, buffers, largest);
	readers->buffers = sealed_blocks_alloc(account, readers->free_buffers);
	readers->all =
		sealed_alloc_counted(account, count * sizeof(*readers->all));
	if (!readers->buffers || !readers->all)
		return -ENOMEM;

	for (; readers->count < count; readers->count++) {
		struct sealed_reader *reader = &readers->all[readers->count];

		if (sealed_transfer_init(&reader->transfer, volume->disk))
			return -ENOMEM;
		reader->volume = volume;
		list_add(&reader->link, &readers->idle);
	}
	return 0;
}

void sealed_readers_exit(struct sealed_volume *volume)
{
	struct sealed_readers *readers = &volume->readers;

	for (u32 i = 0; i < readers->count; i++)
		sealed_transfer_exit(&readers->all[i].transfer);
	sealed_free(readers->all);
	sealed_blocks_free(readers->buffers);
}

/* Waits. */
static struct sealed_reader *get_reader(struct sealed_volume *volume,
					struct sealed_request *request)
{
	struct sealed_readers *readers = &volume->readers;
	struct sealed_reader *reader;

	while ((readers->favoured && readers->favoured != request) ||
	       readers->free_buffers < request->count ||
	       list_empty(&readers->idle)) {
		/* Or small reads could keep a large one out for ever. */
		if (!readers->favoured)
			readers->favoured = request;
		sealed_wait(volume, volume->buffers);
	}
	if (readers->favoured) {
		readers->favoured = NULL;
		sealed_cond_broadcast(volume->buffers);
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
	struct sealed_readers *readers = &reader->volume->readers;

	for (u32 i = reader->request->count; i > 0; i--)
		readers->buffers[readers->free_buffers++] =
			reader->blocks[i - 1].buffer;
	list_add(&reader->link, &readers->idle);
	sealed_cond_broadcast(reader->volume->buffers);
}

static void set_source(struct wanted_block *wanted,
		       const struct sealed_pointer *pointer)
{
	wanted->source = HOLE;
	if (pointer && !sealed_pointer_is_hole(pointer)) {
		wanted->pointer = *pointer;
		wanted->source = ON_DISK;
	}
}

static void take_from_queue(struct sealed_volume *volume,
			    struct wanted_block *wanted,
			    const struct sealed_entry *entry)
{
	set_source(wanted, &entry->pointer);
	if (!sealed_staging_holds(&volume->staging, entry->staged))
		return;
	memcpy(wanted->buffer,
	       sealed_staging_buffer(&volume->staging, entry->staged),
	       SEALED_BLOCK_BYTES);
	wanted->source = IN_BUFFER;
	sealed_count(volume, SEALED_COUNT_STAGED_READS, 1);
}

/*
 * Waits. The queue need not be asked again after a wait for the tree: whatever
 * the tree has by then is no older than this read.
 */
static void look_up(struct sealed_reader *reader, u32 first, u32 end)
{
	struct sealed_volume *volume = reader->volume;
	u32 shift = volume->geometry.fanout_shift;
	u32 mask = sealed_fanout(&volume->geometry) - 1;
	struct sealed_node *leaf = NULL;
	u64 leaf_index = U64_MAX, next;
	int error = 0;

	for (u32 i = first; i < end; i++) {
		struct wanted_block *wanted = &reader->blocks[i];
		u64 block = reader->request->block + i;
		const struct sealed_entry *entry =
			sealed_queue_find(&volume->queue, block);

		if (entry) {
			take_from_queue(volume, wanted, entry);
			continue;
		}
		if (block >> shift != leaf_index) {
			leaf_index = block >> shift;
			error = sealed_tree_leaf(volume, &reader->transfer,
						 leaf_index, &leaf, &next);
		}
		if (error)
			wanted->source = error;
		else
			set_source(wanted,
				   leaf ? &leaf->slots[block & mask] : NULL);
	}
}

/*
 * R3: reads pin nothing, so a block may be superseded and its address used
 * again under us. Only a failure of the current pointer is the disk's fault.
 */
static void judge_failure(struct sealed_reader *reader, u32 i,
			  struct sealed_identity identity, int error)
{
	struct sealed_volume *volume = reader->volume;
	struct wanted_block *wanted = &reader->blocks[i];
	struct sealed_pointer failed = wanted->pointer;

	sealed_lock(volume);
	look_up(reader, i, i + 1);
	if (wanted->source > HOLE &&
	    sealed_pointer_equal(&wanted->pointer, &failed)) {
		wanted->source = error;
		if (error == -SEALED_ERR_CORRUPT)
			sealed_corruption(volume, identity);
	} else {
		sealed_count(volume, SEALED_COUNT_READ_RETRIES, 1);
	}
	sealed_unlock(volume);
}

/* No lock. Leaves the block's source as HOLE, IN_BUFFER or an error. */
static void verify(struct sealed_reader *reader, u32 i)
{
	struct wanted_block *wanted = &reader->blocks[i];
	struct sealed_identity identity = { SEALED_KIND_DATA, 0,
					    reader->request->block + i };

	while (wanted->source > HOLE) {
		int error = 0;

		if (wanted->source == ON_DISK)
			error = sealed_transfer_read_one(
				&reader->transfer,
				sealed_pointer_address(&wanted->pointer),
				wanted->buffer);
		if (!error)
			error = sealed_unseal(&reader->volume->keys, identity,
					      &wanted->pointer, wanted->buffer);
		if (!error) {
			wanted->source = IN_BUFFER;
			return;
		}
		judge_failure(reader, i, identity, error);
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

	sealed_lock(volume);
	put_reader(reader);
	sealed_unlock(volume);
	request->done(request, error);
}

static void fetch(struct sealed_reader *reader)
{
	bool any = false;

	for (u32 i = 0; i < reader->request->count; i++) {
		struct wanted_block *wanted = &reader->blocks[i];

		if (wanted->source != ON_DISK)
			continue;
		sealed_transfer_read(&reader->transfer,
				     sealed_pointer_address(&wanted->pointer),
				     wanted->buffer);
		any = true;
	}
	if (!any) {
		finish(reader, 0);
		return;
	}
	sealed_transfer_submit(&reader->transfer);
	sealed_io_then(reader->transfer.io, finish, reader);
}

void sealed_volume_read(struct sealed_volume *volume,
			struct sealed_request *request)
{
	struct sealed_reader *reader = NULL;
	int error;

	sealed_lock(volume);
	error = sealed_read_error(volume);
	if (request->count > sealed_request_blocks(&volume->geometry) ||
	    !sealed_in_bounds(volume, request->block, request->count))
		error = -EINVAL;
	if (!error) {
		reader = get_reader(volume, request);
		look_up(reader, 0, request->count);
	}
	sealed_unlock(volume);

	if (error)
		request->done(request, error);
	else
		fetch(reader);
}
