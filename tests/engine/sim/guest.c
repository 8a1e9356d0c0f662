// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * platform.h's memory, locks, tasks, clock and log, on fibres.
 */
#include "guest.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "sealed/lock.h"

struct allocation {
	struct list_head link;
	struct sim_guest *guest;
	size_t size;
	void (*release)(void *);
	_Alignas(u64) u8 bytes[];
};

struct sealed_task {
	void (*run)(void *);
	void *argument;
	u64 due_us;
	bool stopping, stopped;
};

struct sealed_shrinker {
	u32 (*shrink)(void *, u32);
	void *context;
	struct sealed_task *task;
	u32 blocks;
};

void sim_guest_init(struct sim_guest *guest)
{
	memset(guest, 0, sizeof(*guest));
	INIT_LIST_HEAD(&guest->allocations);
}

static void release_allocation(struct allocation *allocation)
{
	if (allocation->release)
		allocation->release(allocation->bytes);
	allocation->guest->bytes -= allocation->size;
	list_del_init(&allocation->link);
	free(allocation);
}

void sim_guest_destroy(struct sim_guest *guest)
{
	struct allocation *allocation, *following;

	sim_kill(guest);
	list_for_each_entry_safe(allocation, following, &guest->allocations,
				 link)
		release_allocation(allocation);
}

static void *take_memory(size_t size, int fill, void (*release)(void *))
{
	struct sim_guest *guest = sim_self()->guest;
	struct allocation *allocation;

	allocation = malloc(sizeof(*allocation) + size);
	sim_check(allocation, "the engine asked for %zu bytes", size);
	allocation->guest = guest;
	allocation->size = size;
	allocation->release = release;
	list_add(&allocation->link, &guest->allocations);
	guest->bytes += size;
	return memset(allocation->bytes, fill, size);
}

static void *allocate(size_t size, int fill, void (*release)(void *))
{
	struct sim_guest *guest = sim_self()->guest;

	sim_check(sim_self()->may_allocate, "G7: I/O depends on an allocation");
	if (guest->failing_allocation && !--guest->failing_allocation) {
		guest->allocation_failed = true;
		return NULL;
	}
	return take_memory(size, fill, release);
}

void *sim_guest_alloc(size_t size, void (*release)(void *))
{
	return allocate(size, 0, release);
}

void *sealed_alloc(size_t size)
{
	return allocate(size, 0, NULL);
}

void sealed_free(void *memory)
{
	if (memory)
		release_allocation(
			container_of(memory, struct allocation, bytes));
}

void *sealed_block_alloc(void)
{
	return allocate(SEALED_BLOCK_BYTES, 0xa5, NULL);
}

void sealed_block_free(void *block)
{
	sealed_free(block);
}

static void *try_to_allocate(size_t size, int fill)
{
	enum sim_memory memory = sim_self()->guest->memory;

	if (memory == SIM_MEMORY_SHORT ||
	    (memory == SIM_MEMORY_FICKLE && sim_chance(4)))
		return NULL;
	return take_memory(size, fill, NULL);
}

void *sealed_try_alloc(size_t size)
{
	return try_to_allocate(size, 0);
}

void *sealed_block_try_alloc(void)
{
	return try_to_allocate(SEALED_BLOCK_BYTES, 0xa5);
}

static void plan_pressure(struct sealed_shrinker *shrinker)
{
	if (shrinker->blocks)
		sealed_task_kick_after(shrinker->task,
				       sim_below(1000 >> sim_below(10)) + 1);
}

/* It may ask for more than was borrowed, as the kernel does in a race. */
static void press(void *argument)
{
	struct sealed_shrinker *shrinker = argument;

	if (sim_self()->guest->memory != SIM_MEMORY_AMPLE)
		shrinker->shrink(shrinker->context, 1 << sim_below(8));
	plan_pressure(shrinker);
}

struct sealed_shrinker *sealed_shrinker_create(const char *name,
					       u32 (*shrink)(void *, u32),
					       void *context)
{
	struct sealed_shrinker *shrinker = sealed_alloc(sizeof(*shrinker));

	if (!shrinker)
		return NULL;
	*shrinker = (struct sealed_shrinker){
		.shrink = shrink,
		.context = context,
		.task = sealed_task_create("shrinker", press, shrinker, NULL),
	};
	if (shrinker->task)
		return shrinker;
	sealed_free(shrinker);
	return NULL;
}

void sealed_shrinker_destroy(struct sealed_shrinker *shrinker)
{
	if (shrinker)
		sealed_task_destroy(shrinker->task);
	sealed_free(shrinker);
}

void sealed_shrinker_account(struct sealed_shrinker *shrinker, s32 blocks)
{
	sim_check((s64)shrinker->blocks + blocks >= 0,
		  "R47: more memory went back than was borrowed");
	shrinker->blocks += blocks;
	if (blocks > 0)
		plan_pressure(shrinker);
}

void sim_blocking_call(const char *what)
{
	sim_check(!sim_self()->mutexes_held, "%s under a mutex", what);
	sim_yield();
}

void mutex_init(struct mutex *mutex)
{
	mutex->owner = NULL;
}

void mutex_destroy(struct mutex *mutex)
{
	sim_check(!mutex->owner, "a mutex was destroyed in use");
}

void mutex_lock(struct mutex *mutex)
{
	sim_check(mutex->owner != sim_self(), "a mutex was locked twice");
	sim_yield();
	while (mutex->owner) {
		sim_self()->guest->mutex_waiters++;
		sim_wait(mutex, SIM_FOREVER);
		sim_self()->guest->mutex_waiters--;
	}
	mutex->owner = sim_self();
	sim_self()->mutexes_held++;
}

bool mutex_trylock(struct mutex *mutex)
{
	sim_yield();
	if (mutex->owner)
		return false;
	mutex->owner = sim_self();
	sim_self()->mutexes_held++;
	return true;
}

static void let_go(struct mutex *mutex)
{
	sim_check(mutex->owner == sim_self(), "the mutex was not held");
	mutex->owner = NULL;
	sim_self()->mutexes_held--;
	if (sim_self()->guest->mutex_waiters)
		sim_wake(mutex);
}

void mutex_unlock(struct mutex *mutex)
{
	let_go(mutex);
	sim_yield();
}

/* Its holder makes no platform call, so nobody ever has to wait for one. */
void spin_lock(spinlock_t *lock)
{
	sim_yield();
	sim_check(!lock->held, "R48: a stripe was held across a wait");
	lock->held = true;
	sim_self()->mutexes_held++;
}

void spin_unlock(spinlock_t *lock)
{
	sim_check(lock->held, "the spinlock was not held");
	lock->held = false;
	sim_self()->mutexes_held--;
	sim_yield();
}

void init_waitqueue_head(wait_queue_head_t *queue)
{
	queue->waiters = 0;
}

void sealed_sleep_on(wait_queue_head_t *queue, struct mutex *mutex, u32 ms)
{
	u64 timeout_us = ms == SEALED_FOREVER ? SIM_FOREVER : ms * SIM_MS;

	let_go(mutex);
	queue->waiters++;
	sim_wait(queue,
		 sim_chance(sim_schedule()->spurious_odds) ? 1 : timeout_us);
	queue->waiters--;
	mutex_lock(mutex);
}

void wake_up_all(wait_queue_head_t *queue)
{
	sim_check(sim_self()->mutexes_held, "a wake-up without the mutex");
	sim_wake(queue);
	sim_yield();
}

void sealed_report_bug(const char *file, int line)
{
	struct sim_guest *guest = sim_self()->guest;

	sim_check(guest->may_break, "the invariant at %s:%d is false", file,
		  line);
	guest->bugs++;
}

void sealed_trace(enum sealed_trace_event event, const char *name, u64 sequence,
		  u64 amount, int error)
{
	static const char *const names[] = {
		[SEALED_TRACE_CUT] = "cut",
		[SEALED_TRACE_DISK_FLUSH] = "disk flush",
		[SEALED_TRACE_ANCHOR] = "advance",
		[SEALED_TRACE_CHECKPOINT] = "checkpoint",
	};

	sim_trace("%s for commit %llu: %d", names[event], sequence, error);
}

static void serve_task(void *argument)
{
	struct sealed_task *task = argument;

	while (!task->stopping) {
		if (task->due_us == SIM_FOREVER) {
			sim_wait(task, SIM_FOREVER);
		} else if (task->due_us > sim_now()) {
			sim_wait(task, task->due_us - sim_now());
		} else {
			task->due_us = SIM_FOREVER;
			task->run(task->argument);
			sim_sleep(0);
		}
	}
	task->stopped = true;
	sim_wake(task);
}

struct sealed_task *sealed_task_create(const char *name, void (*run)(void *),
				       void *argument, struct sealed_task *host)
{
	struct sealed_task *task = sealed_alloc(sizeof(*task));

	if (!task)
		return NULL;
	*task = (struct sealed_task){ .run = run,
				      .argument = argument,
				      .due_us = SIM_FOREVER };
	sim_spawn(name, serve_task, task);
	return task;
}

void sealed_task_destroy(struct sealed_task *task)
{
	if (!task)
		return;
	sim_blocking_call("destroying a task");
	task->stopping = true;
	sim_wake(task);
	sim_wait_until(task, task->stopped);
	sealed_free(task);
}

void sealed_task_kick(struct sealed_task *task)
{
	if (task->due_us) {
		task->due_us = 0;
		sim_wake(task);
	}
	sim_yield();
}

void sealed_task_kick_after(struct sealed_task *task, u32 ms)
{
	if (task->due_us == SIM_FOREVER) {
		task->due_us = sim_now() + ms * SIM_MS;
		sim_wake(task);
	}
	sim_yield();
}

u32 sealed_cpu(void)
{
	return sim_below(4);
}

u64 sealed_clock_us(void)
{
	return sim_now();
}

void sealed_log(enum sealed_log_level level, const char *name,
		const char *format, ...)
{
	va_list arguments;
	char line[512];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (level == SEALED_LOG_ERROR)
		sim_self()->guest->errors_logged++;
	sim_trace("%s logs: %s", name, line);
}
