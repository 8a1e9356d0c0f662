// SPDX-License-Identifier: GPL-2.0-or-later
#include "scheduler.h"

#include "memory.h"

#define MAX_TASKS 6

struct worker {
	struct sealed_scheduler *scheduler;
	const struct sealed_task_type *type;
	void *context;
	struct sealed_task *thread;
	enum {
		WORKER_IDLE,
		WORKER_QUEUED,
		WORKER_RUNNING,
	} state;
};

struct task {
	struct worker workers[SEALED_MAX_WORKERS];
	u32 worker_count;
};

struct sealed_scheduler {
	struct sealed_shared *shared;
	bool started;
	struct task tasks[MAX_TASKS];
	u32 task_count;
	struct sealed_task *last_thread;
};

struct sealed_scheduler *sealed_scheduler_create(struct sealed_shared *shared)
{
	struct sealed_scheduler *scheduler =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*scheduler));

	if (scheduler)
		scheduler->shared = shared;
	return scheduler;
}

void sealed_scheduler_destroy(struct sealed_scheduler *scheduler)
{
	if (!scheduler)
		return;
	/* Or one worker could kick another that is gone. */
	sealed_lock(scheduler->shared);
	scheduler->started = false;
	sealed_unlock(scheduler->shared);

	/* Backwards, since a later one may use the rescuer of an earlier one. */
	for (u32 i = scheduler->task_count; i--;) {
		struct task *task = &scheduler->tasks[i];

		for (u32 j = task->worker_count; j--;)
			sealed_task_destroy(task->workers[j].thread);
	}
	sealed_free(scheduler);
}

static bool is_due(const struct worker *worker)
{
	return worker->scheduler->started &&
	       worker->type->is_due(worker->context);
}

static void run(void *argument)
{
	struct worker *worker = argument;
	struct sealed_scheduler *scheduler = worker->scheduler;
	u32 delay_ms = 0;

	sealed_lock(scheduler->shared);
	worker->state = WORKER_RUNNING;
	do {
		while (is_due(worker))
			worker->type->step(worker->context);
		if (worker->type->tick)
			delay_ms = worker->type->tick(worker->context);
	} while (is_due(worker));

	worker->state = WORKER_IDLE;
	if (delay_ms && scheduler->started)
		sealed_task_kick_after(worker->thread, delay_ms);
	sealed_unlock(scheduler->shared);
}

int sealed_scheduler_add(struct sealed_scheduler *scheduler,
			 const struct sealed_task_type *type, void *context)
{
	u32 count = scheduler->task_count;
	struct worker *worker;
	struct task *task;

	if (!count || scheduler->tasks[count - 1].workers[0].type != type)
		count++;
	if (count > MAX_TASKS)
		return -E2BIG;
	task = &scheduler->tasks[count - 1];
	if (task->worker_count == SEALED_MAX_WORKERS)
		return -E2BIG;

	worker = &task->workers[task->worker_count];
	*worker = (struct worker){ .scheduler = scheduler,
				   .type = type,
				   .context = context };
	worker->thread = sealed_task_create(
		type->name, run, worker,
		type->shares_rescuer ? scheduler->last_thread : NULL);
	if (!worker->thread)
		return -ENOMEM;
	scheduler->last_thread = worker->thread;
	task->worker_count++;
	scheduler->task_count = count;
	return 0;
}

void sealed_scheduler_start(struct sealed_scheduler *scheduler)
{
	scheduler->started = true;
	sealed_wake_tasks(scheduler->shared);
}

/* One that is about to run will see the work, and wake the next if need be. */
static struct worker *worker_to_wake(struct task *task)
{
	struct worker *idle = NULL;

	for (u32 i = task->worker_count; i--;) {
		if (task->workers[i].state == WORKER_QUEUED)
			return NULL;
		if (task->workers[i].state == WORKER_IDLE)
			idle = &task->workers[i];
	}
	return idle;
}

u32 sealed_choose_workers(struct sealed_shared *shared)
{
	struct sealed_scheduler *scheduler = shared->scheduler;
	u32 chosen = 0;

	sealed_assert_locked(shared);
	for (u32 i = 0; i < scheduler->task_count; i++) {
		struct task *task = &scheduler->tasks[i];
		struct worker *worker = worker_to_wake(task);

		if (worker && is_due(worker)) {
			worker->state = WORKER_QUEUED;
			chosen |= 1U << (i * SEALED_MAX_WORKERS +
					 (worker - task->workers));
		}
	}
	return chosen;
}

void sealed_kick_workers(struct sealed_shared *shared, u32 chosen)
{
	for (; chosen; chosen &= chosen - 1) {
		u32 bit = __ffs64(chosen);
		struct task *task =
			&shared->scheduler->tasks[bit / SEALED_MAX_WORKERS];

		sealed_task_kick(
			task->workers[bit % SEALED_MAX_WORKERS].thread);
	}
}

void sealed_wake_tasks(struct sealed_shared *shared)
{
	sealed_kick_workers(shared, sealed_choose_workers(shared));
}
