// SPDX-License-Identifier: GPL-2.0-or-later
/* platform.h's memory, locks, tasks and clock, over POSIX threads. */
#include "sealed/platform.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define NEVER U64_MAX

void *sealed_alloc(size_t size)
{
	return calloc(1, size ?: 1);
}

void sealed_free(void *memory)
{
	free(memory);
}

/*
 * A cache line, not a page: glibc wastes nearly a page on each page-aligned
 * block, and disk.c does not use direct I/O.
 */
void *sealed_block_alloc(void)
{
	return aligned_alloc(64, SEALED_BLOCK_BYTES);
}

void sealed_block_free(void *block)
{
	free(block);
}

u64 sealed_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

struct sealed_mutex {
	pthread_mutex_t mutex;
};

struct sealed_cond {
	pthread_cond_t cond;
};

/* It spins a little first, as the kernel's does: holds are short. */
struct sealed_mutex *sealed_mutex_create(void)
{
	struct sealed_mutex *mutex = malloc(sizeof(*mutex));

	if (mutex)
		*mutex = (struct sealed_mutex){
			PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
		};
	return mutex;
}

void sealed_mutex_destroy(struct sealed_mutex *mutex)
{
	free(mutex);
}

void sealed_mutex_lock(struct sealed_mutex *mutex)
{
	pthread_mutex_lock(&mutex->mutex);
}

void sealed_mutex_unlock(struct sealed_mutex *mutex)
{
	pthread_mutex_unlock(&mutex->mutex);
}

struct sealed_cond *sealed_cond_create(void)
{
	struct sealed_cond *cond = malloc(sizeof(*cond));

	if (cond)
		*cond = (struct sealed_cond){ PTHREAD_COND_INITIALIZER };
	return cond;
}

void sealed_cond_destroy(struct sealed_cond *cond)
{
	free(cond);
}

static void wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, u64 us)
{
	struct timespec end = { us / 1000000, us % 1000000 * 1000 };

	if (us == NEVER)
		pthread_cond_wait(cond, mutex);
	else
		pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &end);
}

void sealed_cond_wait(struct sealed_cond *cond, struct sealed_mutex *mutex)
{
	wait_until(&cond->cond, &mutex->mutex, NEVER);
}

void sealed_cond_wait_ms(struct sealed_cond *cond, struct sealed_mutex *mutex,
			 u32 ms)
{
	wait_until(&cond->cond, &mutex->mutex,
		   sealed_clock_us() + ms * 1000ULL);
}

void sealed_cond_broadcast(struct sealed_cond *cond)
{
	pthread_cond_broadcast(&cond->cond);
}

struct sealed_task {
	pthread_t thread;
	void (*run)(void *);
	void *argument;

	pthread_mutex_t mutex; /* for the rest */
	pthread_cond_t changed;
	u64 due_us;
	bool ending;
};

static void *serve(void *argument)
{
	struct sealed_task *task = argument;

	pthread_mutex_lock(&task->mutex);
	while (!task->ending) {
		if (task->due_us > sealed_clock_us()) {
			wait_until(&task->changed, &task->mutex, task->due_us);
			continue;
		}
		task->due_us = NEVER;
		pthread_mutex_unlock(&task->mutex);
		task->run(task->argument);
		pthread_mutex_lock(&task->mutex);
	}
	pthread_mutex_unlock(&task->mutex);
	return NULL;
}

struct sealed_task *sealed_task_create(const char *name, void (*run)(void *),
				       void *argument)
{
	struct sealed_task *task = malloc(sizeof(*task));
	sigset_t all, saved;
	int error;

	if (!task)
		return NULL;
	*task = (struct sealed_task){
		.run = run,
		.argument = argument,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.due_us = NEVER,
	};

	/* Signals are for the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &saved);
	error = pthread_create(&task->thread, NULL, serve, task);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (error) {
		free(task);
		return NULL;
	}
	pthread_setname_np(task->thread, name);
	return task;
}

void sealed_task_destroy(struct sealed_task *task)
{
	pthread_mutex_lock(&task->mutex);
	task->ending = true;
	pthread_cond_signal(&task->changed);
	pthread_mutex_unlock(&task->mutex);
	pthread_join(task->thread, NULL);
	free(task);
}

void sealed_task_kick(struct sealed_task *task)
{
	pthread_mutex_lock(&task->mutex);
	task->due_us = 0;
	pthread_cond_signal(&task->changed);
	pthread_mutex_unlock(&task->mutex);
}

void sealed_task_kick_after(struct sealed_task *task, u32 ms)
{
	pthread_mutex_lock(&task->mutex);
	if (task->due_us == NEVER)
		task->due_us = sealed_clock_us() + ms * 1000ULL;
	pthread_cond_signal(&task->changed);
	pthread_mutex_unlock(&task->mutex);
}
