// SPDX-License-Identifier: GPL-2.0-or-later

#include <linux/blkdev.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "pool.h"

#define DISPATCH_WORKERS 64

struct pool_worker {
	struct work_struct work;
	struct list_head link;
	struct sealed_pool *pool;
};

struct sealed_pool {
	struct workqueue_struct *queue;
	void (*handle)(struct list_head *item);

	spinlock_t lock; /* for the next three */
	struct list_head items;
	struct list_head idle;
	bool starting; /* a worker is queued and has not looked at @items */

	struct pool_worker workers[];
};

/* Keeps one worker on its way for as long as items wait. */
static void recruit(struct sealed_pool *pool)
{
	struct pool_worker *worker;

	lockdep_assert_held(&pool->lock);
	if (pool->starting || list_empty(&pool->items) ||
	    list_empty(&pool->idle))
		return;
	worker = list_first_entry(&pool->idle, struct pool_worker, link);
	list_del(&worker->link);
	pool->starting = true;
	queue_work(pool->queue, &worker->work);
}

static void drain(struct work_struct *work)
{
	struct pool_worker *worker = container_of(work, typeof(*worker), work);
	struct sealed_pool *pool = worker->pool;
	struct blk_plug plug;

	blk_start_plug(&plug);
	spin_lock_irq(&pool->lock);
	pool->starting = false;
	while (!list_empty(&pool->items)) {
		struct list_head *item = pool->items.next;

		list_del(item);
		recruit(pool);
		spin_unlock_irq(&pool->lock);
		pool->handle(item);
		cond_resched();
		spin_lock_irq(&pool->lock);
	}
	list_add(&worker->link, &pool->idle);
	spin_unlock_irq(&pool->lock);
	blk_finish_plug(&plug);
}

void sealed_pool_push(struct sealed_pool *pool, struct list_head *item)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	list_add_tail(item, &pool->items);
	recruit(pool);
	spin_unlock_irqrestore(&pool->lock, flags);
}

struct sealed_pool *sealed_pool_create(const char *name,
				       enum sealed_pool_kind kind,
				       void (*handle)(struct list_head *item))
{
	bool compute = kind == SEALED_POOL_COMPUTE;
	unsigned int count = compute ? num_online_cpus() : DISPATCH_WORKERS;
	struct sealed_pool *pool;

	pool = kzalloc(struct_size(pool, workers, count), GFP_KERNEL);
	if (!pool)
		return NULL;
	pool->queue = alloc_workqueue(
		"sealed-%s", WQ_MEM_RECLAIM | (compute ? WQ_UNBOUND : 0), 0,
		name);
	if (!pool->queue) {
		kfree(pool);
		return NULL;
	}
	pool->handle = handle;
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->items);
	INIT_LIST_HEAD(&pool->idle);
	for (unsigned int i = 0; i < count; i++) {
		INIT_WORK(&pool->workers[i].work, drain);
		pool->workers[i].pool = pool;
		list_add_tail(&pool->workers[i].link, &pool->idle);
	}
	return pool;
}

void sealed_pool_destroy(struct sealed_pool *pool)
{
	if (!pool)
		return;
	destroy_workqueue(pool->queue);
	kfree(pool);
}
