// SPDX-License-Identifier: GPL-2.0-or-later
#include "readers.h"

/* Buffers for each reader, on average. */
#define READER_BLOCKS 16
#define MAX_POOLS 8

/* Has buffers enough for the largest request. */
struct sealed_reader_pool {
	u8 apart[SEALED_APART_BYTES];
	struct mutex mutex; /* for the rest */
	wait_queue_head_t returned;
	struct list_head idle;
	void **buffers; /* the first @free_buffers are free */
	u32 free_buffers;
	const struct sealed_request *priority; /* nobody may pass it */
};

struct sealed_readers {
	u32 count, pool_count;
	void **scratch;
	struct sealed_reader_pool pools[MAX_POOLS];
	struct sealed_reader all[];
};

static bool add_pool(struct sealed_readers *readers, u64 *account, u32 buffers)
{
	struct sealed_reader_pool *pool = &readers->pools[readers->pool_count];

	pool->buffers = sealed_blocks_alloc(account, buffers);
	if (!pool->buffers)
		return false;
	pool->free_buffers = buffers;
	mutex_init(&pool->mutex);
	init_waitqueue_head(&pool->returned);
	INIT_LIST_HEAD(&pool->idle);
	readers->pool_count++;
	return true;
}

static bool add_reader(struct sealed_readers *readers,
		       struct sealed_volume *volume)
{
	struct sealed_reader *reader = &readers->all[readers->count];
	struct sealed_shared *shared = &volume->shared;

	reader->transfer =
		sealed_transfer_create(&shared->memory_bytes, shared->disk);
	if (!reader->transfer)
		return false;
	sealed_transfer_set_overlay(reader->transfer, &volume->overlay);
	reader->volume = volume;
	reader->scratch = readers->scratch[readers->count];
	reader->pool = &readers->pools[readers->count++ % readers->pool_count];
	list_add(&reader->link, &reader->pool->idle);
	return true;
}

struct sealed_readers *sealed_readers_create(struct sealed_volume *volume,
					     u32 count)
{
	u32 largest = sealed_request_blocks(&volume->shared.geometry);
	u32 buffers = count * min_t(u32, largest, READER_BLOCKS);
	u32 pools = clamp_t(u32, buffers / largest, 1, MAX_POOLS);
	u64 *account = &volume->shared.memory_bytes;
	struct sealed_readers *readers = sealed_alloc_counted(
		account, sizeof(*readers) + count * sizeof(*readers->all));

	if (!readers)
		return NULL;
	readers->scratch = sealed_blocks_alloc(account, count);
	if (!readers->scratch)
		goto fail;
	while (readers->pool_count < pools)
		if (!add_pool(readers, account,
			      max_t(u32, buffers / pools, largest)))
			goto fail;
	while (readers->count < count)
		if (!add_reader(readers, volume))
			goto fail;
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
	for (u32 i = 0; i < readers->pool_count; i++) {
		sealed_blocks_free(readers->pools[i].buffers);
		mutex_destroy(&readers->pools[i].mutex);
	}
	sealed_blocks_free(readers->scratch);
	sealed_free(readers);
}

static void wake(struct sealed_reader_pool *pool)
{
	/* Waiters join under the pool's mutex, so the cheap test for one is exact. */
	if (waitqueue_active(&pool->returned))
		wake_up_all(&pool->returned);
}

/* NULL if @request must wait. */
static struct sealed_reader *take(struct sealed_reader_pool *pool,
				  struct sealed_request *request)
{
	struct sealed_reader *reader;

	lockdep_assert_held(&pool->mutex);
	if ((pool->priority && pool->priority != request) ||
	    pool->free_buffers < request->count || list_empty(&pool->idle))
		return NULL;
	if (pool->priority) {
		pool->priority = NULL;
		wake(pool);
	}

	reader = list_first_entry(&pool->idle, struct sealed_reader, link);
	list_del_init(&reader->link);
	reader->request = request;
	for (u32 i = 0; i < request->count; i++)
		reader->blocks[i].buffer = pool->buffers[--pool->free_buffers];
	return reader;
}

struct sealed_reader *sealed_reader_get(struct sealed_readers *readers,
					struct sealed_request *request)
{
	struct sealed_reader *reader = NULL;
	u32 first = sealed_cpu();

	/* Each in turn, and then the first again, to wait there. */
	for (u32 i = 0; !reader; i++) {
		struct sealed_reader_pool *pool =
			&readers->pools[(first + i) % readers->pool_count];

		mutex_lock(&pool->mutex);
		while (!(reader = take(pool, request)) &&
		       i == readers->pool_count) {
			/* Or small reads could keep a large one out for ever. */
			if (!pool->priority)
				pool->priority = request;
			sealed_sleep_on(&pool->returned, &pool->mutex,
					SEALED_FOREVER);
		}
		mutex_unlock(&pool->mutex);
	}
	return reader;
}

void sealed_reader_put(struct sealed_reader *reader)
{
	struct sealed_reader_pool *pool = reader->pool;

	mutex_lock(&pool->mutex);
	for (u32 i = reader->request->count; i > 0; i--)
		pool->buffers[pool->free_buffers++] =
			reader->blocks[i - 1].buffer;
	list_add(&reader->link, &pool->idle);
	wake(pool);
	mutex_unlock(&pool->mutex);
}
