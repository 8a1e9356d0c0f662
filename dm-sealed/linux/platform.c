// SPDX-License-Identifier: GPL-2.0-or-later
/* Memory, locks, tasks, the clock and the log, for the engine in the kernel. */

#include <linux/blkdev.h>
#include <linux/device-mapper.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/ratelimit.h>
#include <linux/sched/mm.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/vmstat.h>
#include <linux/workqueue.h>

#include "sealed/control.h"
#include "sealed/lock.h"
#include "sealed/platform.h"

#define DM_MSG_PREFIX SEALED_TARGET_NAME
#define LOG_BURST 50
#define MAX_HEADROOM_PAGES (SZ_32M >> PAGE_SHIFT)
/* Leaves the reserves alone, and has kswapd weigh us against other caches. */
#define GFP_TRY (GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN)
#define BLOCKS_PER_PAGE (PAGE_SIZE / SEALED_BLOCK_BYTES)

struct sealed_shrinker {
	struct shrinker *kernel;
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
	struct shrinker embedded;
#endif
	u32 (*shrink)(void *context, u32 count);
	void *context;
	atomic_long_t blocks;
};

struct sealed_task {
	struct workqueue_struct *queue;
	bool owns_queue;
	struct delayed_work work;
	void (*run)(void *argument);
	void *argument;
};

/*
 * The allocator would give us its last page, and the OOM killer would then take
 * everybody else's. Open plans ahead, but two opens at once and growing do not.
 */
static bool leaves_headroom(size_t size)
{
	long headroom = min(totalram_pages() / 16, (ulong)MAX_HEADROOM_PAGES);

	return si_mem_available() - headroom > (long)(size >> PAGE_SHIFT);
}

/* Growing allocates while a filesystem's dirty pages depend on the volume. */
void *sealed_alloc(size_t size)
{
	unsigned int scope;
	void *memory;

	if (!leaves_headroom(size))
		return NULL;
	scope = memalloc_noio_save();
	memory = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN);
	memalloc_noio_restore(scope);
	return memory;
}

void sealed_free(void *memory)
{
	kvfree(memory);
}

void *sealed_try_alloc(size_t size)
{
	return kzalloc(size, GFP_TRY);
}

/*
 * A slab holds eight blocks, and is not free until they all are. With larger
 * pages there is no choice; kmalloc aligns a power of two to its size.
 */
static void *alloc_block(gfp_t flags)
{
	if (BLOCKS_PER_PAGE == 1)
		return (void *)__get_free_page(flags);
	return kmalloc(SEALED_BLOCK_BYTES, flags);
}

void *sealed_block_alloc(void)
{
	if (!leaves_headroom(SEALED_BLOCK_BYTES))
		return NULL;
	return alloc_block(GFP_NOIO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
}

void *sealed_block_try_alloc(void)
{
	return alloc_block(GFP_TRY);
}

void sealed_block_free(void *block)
{
	if (BLOCKS_PER_PAGE == 1)
		free_page((unsigned long)block);
	else
		kfree(block);
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define shrinker_of(shrinker) \
	container_of(shrinker, struct sealed_shrinker, embedded)
#else
#define shrinker_of(shrinker) \
	((struct sealed_shrinker *)(shrinker)->private_data)
#endif

static unsigned long count_blocks(struct shrinker *kernel,
				  struct shrink_control *control)
{
	return atomic_long_read(&shrinker_of(kernel)->blocks);
}

/* It needs no I/O, so it suits any allocation. */
static unsigned long scan_blocks(struct shrinker *kernel,
				 struct shrink_control *control)
{
	struct sealed_shrinker *shrinker = shrinker_of(kernel);

	return shrinker->shrink(shrinker->context, control->nr_to_scan) ?:
		       SHRINK_STOP;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)

static int start_shrinker(struct sealed_shrinker *shrinker, const char *name)
{
	shrinker->kernel = &shrinker->embedded;
	shrinker->kernel->count_objects = count_blocks;
	shrinker->kernel->scan_objects = scan_blocks;
	shrinker->kernel->seeks = DEFAULT_SEEKS;
	return register_shrinker(shrinker->kernel, "dm-sealed:%s", name);
}

#define shrinker_free unregister_shrinker

#else

static int start_shrinker(struct sealed_shrinker *shrinker, const char *name)
{
	shrinker->kernel = shrinker_alloc(0, "dm-sealed:%s", name);
	if (!shrinker->kernel)
		return -ENOMEM;
	shrinker->kernel->count_objects = count_blocks;
	shrinker->kernel->scan_objects = scan_blocks;
	shrinker->kernel->private_data = shrinker;
	shrinker_register(shrinker->kernel);
	return 0;
}

#endif

struct sealed_shrinker *sealed_shrinker_create(const char *name,
					       u32 (*shrink)(void *, u32),
					       void *context)
{
	struct sealed_shrinker *shrinker = sealed_alloc(sizeof(*shrinker));

	if (!shrinker)
		return NULL;
	shrinker->shrink = shrink;
	shrinker->context = context;
	if (!start_shrinker(shrinker, name))
		return shrinker;
	sealed_free(shrinker);
	return NULL;
}

void sealed_shrinker_destroy(struct sealed_shrinker *shrinker)
{
	if (!shrinker)
		return;
	shrinker_free(shrinker->kernel);
	sealed_shrinker_account(shrinker, -atomic_long_read(&shrinker->blocks));
	sealed_free(shrinker);
}

/*
 * The blocks count as available memory, or one volume's cache would keep the next
 * from opening. Any block may be the one that goes back, so one NUMA node has the
 * count for all.
 */
void sealed_shrinker_account(struct sealed_shrinker *shrinker, s32 blocks)
{
	unsigned long now = atomic_long_add_return(blocks, &shrinker->blocks);

	mod_node_page_state(
		NODE_DATA(first_online_node), NR_KERNEL_MISC_RECLAIMABLE,
		now / BLOCKS_PER_PAGE - (now - blocks) / BLOCKS_PER_PAGE);
}

/* TASK_IDLE, since a long wait here is neither load nor a hung task. */
void sealed_sleep_on(wait_queue_head_t *queue, struct mutex *mutex, u32 ms)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(queue, &wait, TASK_IDLE);
	mutex_unlock(mutex);
	schedule_timeout(ms == SEALED_FOREVER ? MAX_SCHEDULE_TIMEOUT :
						msecs_to_jiffies(ms));
	finish_wait(queue, &wait);
	mutex_lock(mutex);
}

void sealed_report_bug(const char *file, int line)
{
	WARN_ONCE(true, DM_FMT("the invariant at %s:%d is false"), file, line);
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
				       void *argument, struct sealed_task *host)
{
	struct sealed_task *task = sealed_alloc(sizeof(*task));

	if (!task)
		return NULL;
	/* A work item never runs beside itself, so the queue need not be ordered. */
	task->owns_queue = !host;
	task->queue = host ? host->queue :
			     alloc_workqueue("sealed-%s",
					     WQ_MEM_RECLAIM | WQ_UNBOUND, 0,
					     name);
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
	if (task->owns_queue)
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

u32 sealed_cpu(void)
{
	return raw_smp_processor_id();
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
