// SPDX-License-Identifier: GPL-2.0-or-later
/* Memory, locks, tasks, the clock and the log, for the engine in the kernel. */

#include <linux/blkdev.h>
#include <linux/device-mapper.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/ratelimit.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "sealed/control.h"
#include "sealed/platform.h"

#define DM_MSG_PREFIX SEALED_TARGET_NAME
#define LOG_BURST 50

struct sealed_mutex {
	struct mutex mutex;
	/* Without a class each, lockdep takes nesting for recursion. */
	struct lock_class_key class;
};

struct sealed_cond {
	wait_queue_head_t waiters;
};

struct sealed_task {
	struct workqueue_struct *queue;
	struct delayed_work work;
	void (*run)(void *argument);
	void *argument;
};

/* Growing allocates while a filesystem's dirty pages depend on the volume. */
void *sealed_alloc(size_t size)
{
	unsigned int scope = memalloc_noio_save();
	void *memory = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN);

	memalloc_noio_restore(scope);
	return memory;
}

void sealed_free(void *memory)
{
	kvfree(memory);
}

/* kmalloc aligns a power of two to its size, whatever the size of a page. */
void *sealed_block_alloc(void)
{
	return kmalloc(SEALED_BLOCK_BYTES,
		       GFP_NOIO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
}

void sealed_block_free(void *block)
{
	kfree(block);
}

struct sealed_mutex *sealed_mutex_create(void)
{
	struct sealed_mutex *mutex = sealed_alloc(sizeof(*mutex));

	if (mutex) {
		lockdep_register_key(&mutex->class);
		__mutex_init(&mutex->mutex, "sealed_mutex", &mutex->class);
	}
	return mutex;
}

void sealed_mutex_destroy(struct sealed_mutex *mutex)
{
	if (!mutex)
		return;
	mutex_destroy(&mutex->mutex);
	lockdep_unregister_key(&mutex->class);
	sealed_free(mutex);
}

void sealed_mutex_lock(struct sealed_mutex *mutex)
{
	mutex_lock(&mutex->mutex);
}

void sealed_mutex_unlock(struct sealed_mutex *mutex)
{
	mutex_unlock(&mutex->mutex);
}

struct sealed_cond *sealed_cond_create(void)
{
	struct sealed_cond *cond = sealed_alloc(sizeof(*cond));

	if (cond)
		init_waitqueue_head(&cond->waiters);
	return cond;
}

void sealed_cond_destroy(struct sealed_cond *cond)
{
	sealed_free(cond);
}

/* TASK_IDLE, since a long wait here is neither load nor a hung task. */
static void cond_wait(struct sealed_cond *cond, struct sealed_mutex *mutex,
		      long timeout)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(&cond->waiters, &wait, TASK_IDLE);
	mutex_unlock(&mutex->mutex);
	schedule_timeout(timeout);
	finish_wait(&cond->waiters, &wait);
	mutex_lock(&mutex->mutex);
}

void sealed_cond_wait(struct sealed_cond *cond, struct sealed_mutex *mutex)
{
	cond_wait(cond, mutex, MAX_SCHEDULE_TIMEOUT);
}

void sealed_cond_wait_ms(struct sealed_cond *cond, struct sealed_mutex *mutex,
			 u32 ms)
{
	cond_wait(cond, mutex, msecs_to_jiffies(ms));
}

void sealed_cond_broadcast(struct sealed_cond *cond)
{
	/* Waiters join under the mutex, which the caller holds. */
	if (waitqueue_active(&cond->waiters))
		wake_up_all(&cond->waiters);
}

static void run_task(struct work_struct *work)
{
	struct sealed_task *task = container_of(work, typeof(*task), work.work);
	struct blk_plug plug;

	blk_start_plug(&plug);
	task->run(task->argument);
	blk_finish_plug(&plug);
}

struct sealed_task *sealed_task_create(const char *name, void (*run)(void *),
				       void *argument)
{
	struct sealed_task *task = sealed_alloc(sizeof(*task));

	if (!task)
		return NULL;
	task->queue =
		alloc_ordered_workqueue("sealed-%s", WQ_MEM_RECLAIM, name);
	if (!task->queue) {
		sealed_free(task);
		return NULL;
	}
	INIT_DELAYED_WORK(&task->work, run_task);
	task->run = run;
	task->argument = argument;
	return task;
}

void sealed_task_destroy(struct sealed_task *task)
{
	if (!task)
		return;
	cancel_delayed_work_sync(&task->work);
	destroy_workqueue(task->queue);
	sealed_free(task);
}

void sealed_task_kick(struct sealed_task *task)
{
	mod_delayed_work(task->queue, &task->work, 0);
}

void sealed_task_kick_after(struct sealed_task *task, u32 ms)
{
	queue_delayed_work(task->queue, &task->work, msecs_to_jiffies(ms));
}

u64 sealed_clock_us(void)
{
	return ktime_to_us(ktime_get());
}

void sealed_log(enum sealed_log_level level, const char *name,
		const char *format, ...)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL,
				      LOG_BURST);
	struct va_format line = { .fmt = format };
	va_list arguments;

	if (!__ratelimit(&limit))
		return;
	va_start(arguments, format);
	line.va = &arguments;
	if (level == SEALED_LOG_ERROR)
		DMERR("%s: %pV", name, &line);
	else if (level == SEALED_LOG_WARNING)
		DMWARN("%s: %pV", name, &line);
	else
		DMINFO("%s: %pV", name, &line);
	va_end(arguments);
}
