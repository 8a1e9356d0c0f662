// SPDX-License-Identifier: GPL-2.0-or-later

#include <linux/blkdev.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "worklist.h"

#define PERCPU_WORKERS 64
#define MAX_LANES 16U

struct worker_slot {
	struct work_struct work;
	struct list_head link;
	struct lane *lane;
};

struct lane {
	struct sealed_worklist *list;

	spinlock_t lock; /* for the next three */
	struct list_head items;
	struct list_head idle;
	bool starting; /* a worker is queued and has not looked at @items */

	struct worker_slot workers[];
};

struct sealed_worklist {
	struct workqueue_struct *queue;
	void (*handle)(struct list_head *item);
	struct lane *lanes[MAX_LANES];
};

/* Keeps one worker on its way for as long as items wait. */
static void start_worker(struct lane *lane)
{
	struct worker_slot *worker;

	lockdep_assert_held(&lane->lock);
	if (lane->starting || list_empty(&lane->items) ||
	    list_empty(&lane->idle))
		return;
	worker = list_first_entry(&lane->idle, struct worker_slot, link);
	list_del(&worker->link);
	lane->starting = true;
	queue_work(lane->list->queue, &worker->work);
}

static void drain(struct work_struct *work)
{
	struct worker_slot *worker = container_of(work, typeof(*worker), work);
	struct lane *lane = worker->lane;
	struct blk_plug plug;

	blk_start_plug(&plug);
	spin_lock_irq(&lane->lock);
	lane->starting = false;
	while (!list_empty(&lane->items)) {
		struct list_head *item = lane->items.next;

		list_del(item);
		start_worker(lane);
		spin_unlock_irq(&lane->lock);
		lane->list->handle(item);
		cond_resched();
		spin_lock_irq(&lane->lock);
	}
	list_add(&worker->link, &lane->idle);
	spin_unlock_irq(&lane->lock);
	blk_finish_plug(&plug);
}

void sealed_worklist_add(struct sealed_worklist *list, struct list_head *item)
{
	struct lane *lane = list->lanes[raw_smp_processor_id() % MAX_LANES];
	unsigned long flags;

	spin_lock_irqsave(&lane->lock, flags);
	list_add_tail(item, &lane->items);
	start_worker(lane);
	spin_unlock_irqrestore(&lane->lock, flags);
}

static struct lane *create_lane(struct sealed_worklist *list,
				unsigned int count)
{
	struct lane *lane =
		kzalloc(struct_size(lane, workers, count), GFP_KERNEL);

	if (!lane)
		return NULL;
	lane->list = list;
	spin_lock_init(&lane->lock);
	INIT_LIST_HEAD(&lane->items);
	INIT_LIST_HEAD(&lane->idle);
	for (unsigned int i = 0; i < count; i++) {
		INIT_WORK(&lane->workers[i].work, drain);
		lane->workers[i].lane = lane;
		list_add_tail(&lane->workers[i].link, &lane->idle);
	}
	return lane;
}

struct sealed_worklist *
sealed_worklist_create(const char *name, unsigned int flags,
		       void (*handle)(struct list_head *item))
{
	/* Each lane has them all, since all requests may come from one CPU. */
	unsigned int workers = flags & WQ_UNBOUND ? num_online_cpus() :
						    PERCPU_WORKERS;
	struct sealed_worklist *list = kzalloc(sizeof(*list), GFP_KERNEL);

	if (!list)
		return NULL;
	list->handle = handle;
	for (unsigned int i = 0; i < min_t(unsigned int, nr_cpu_ids, MAX_LANES);
	     i++) {
		list->lanes[i] = create_lane(list, workers);
		if (!list->lanes[i])
			goto fail;
	}
	list->queue =
		alloc_workqueue("sealed-%s", WQ_MEM_RECLAIM | flags, 0, name);
	if (list->queue)
		return list;
fail:
	sealed_worklist_destroy(list);
	return NULL;
}

void sealed_worklist_destroy(struct sealed_worklist *list)
{
	if (!list)
		return;
	if (list->queue)
		destroy_workqueue(list->queue);
	for (unsigned int i = 0; i < MAX_LANES; i++)
		kfree(list->lanes[i]);
	kfree(list);
}
