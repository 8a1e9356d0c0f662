// SPDX-License-Identifier: GPL-2.0-or-later
/* platform.h's memory, locks, tasks and clock, over POSIX threads. */
#include "sealed/lock.h"
#include "sealed/platform.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define NEVER U64_MAX
#define SPINS_PER_YIELD 2000
#define MUTEX_SPIN_US 30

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

void *sealed_try_alloc(size_t size)
{
	return sealed_alloc(size);
}

void *sealed_block_try_alloc(void)
{
	return sealed_block_alloc();
}

/* Nobody tells a process that memory is short, so only its limits bound it. */
struct sealed_shrinker *sealed_shrinker_create(const char *name,
					       u32 (*shrink)(void *, u32),
					       void *context)
{
	return malloc(1);
}

void sealed_shrinker_destroy(struct sealed_shrinker *shrinker)
{
	free(shrinker);
}

void sealed_shrinker_account(struct sealed_shrinker *shrinker, s32 blocks)
{
}

u32 sealed_cpu(void)
{
	return sched_getcpu();
}

u64 sealed_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

/* A core dump says where. */
void sealed_report_bug(const char *file, int line)
{
	abort();
}

/* Only the kernel has tracepoints. */
void sealed_trace(enum sealed_trace_event event, const char *name, u64 sequence,
		  u64 amount, int error)
{
}

void mutex_init(struct mutex *mutex)
{
	*mutex = (struct mutex){ .posix = PTHREAD_MUTEX_INITIALIZER };
}

void mutex_destroy(struct mutex *mutex)
{
	pthread_mutex_destroy(&mutex->posix);
}

/*
 * It spins first, as the kernel's does: waking an idle CPU takes longer than most
 * holds. glibc's adaptive mutex gives up too soon.
 */
void mutex_lock(struct mutex *mutex)
{
	u64 end_us;

	if (mutex_trylock(mutex))
		return;
	end_us = sealed_clock_us() + MUTEX_SPIN_US;
	while (sealed_clock_us() < end_us)
		if (!READ_ONCE(mutex->owner) && mutex_trylock(mutex))
			return;
	pthread_mutex_lock(&mutex->posix);
	WRITE_ONCE(mutex->owner, mutex);
}

bool mutex_trylock(struct mutex *mutex)
{
	if (pthread_mutex_trylock(&mutex->posix))
		return false;
	WRITE_ONCE(mutex->owner, mutex);
	return true;
}

void mutex_unlock(struct mutex *mutex)
{
	WRITE_ONCE(mutex->owner, NULL);
	pthread_mutex_unlock(&mutex->posix);
}

/* Unlike in the kernel, the holder may have lost its CPU. */
void spin_lock(spinlock_t *lock)
{
	u32 spins = 0;

	while (__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE))
		while (__atomic_load_n(&lock->held, __ATOMIC_RELAXED))
			if (++spins % SPINS_PER_YIELD == 0)
				sched_yield();
}

void spin_unlock(spinlock_t *lock)
{
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

static void each_part(struct percpu_rw_semaphore *semaphore,
		      int (*call)(pthread_rwlock_t *))
{
	for (u32 i = 0; i < ARRAY_SIZE(semaphore->parts); i++)
		call(&semaphore->parts[i].posix);
}

static pthread_rwlock_t *own_part(struct percpu_rw_semaphore *semaphore)
{
	static _Thread_local u32 number;
	static _Atomic u32 threads;

	if (!number)
		number = ++threads;
	return &semaphore->parts[number % ARRAY_SIZE(semaphore->parts)].posix;
}

int percpu_init_rwsem(struct percpu_rw_semaphore *semaphore)
{
	for (u32 i = 0; i < ARRAY_SIZE(semaphore->parts); i++)
		semaphore->parts[i].posix = (pthread_rwlock_t)
			PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	return 0;
}

void percpu_free_rwsem(struct percpu_rw_semaphore *semaphore)
{
	each_part(semaphore, pthread_rwlock_destroy);
}

void percpu_down_read(struct percpu_rw_semaphore *semaphore)
{
	pthread_rwlock_rdlock(own_part(semaphore));
}

void percpu_up_read(struct percpu_rw_semaphore *semaphore)
{
	pthread_rwlock_unlock(own_part(semaphore));
}

void percpu_down_write(struct percpu_rw_semaphore *semaphore)
{
	each_part(semaphore, pthread_rwlock_wrlock);
}

void percpu_up_write(struct percpu_rw_semaphore *semaphore)
{
	each_part(semaphore, pthread_rwlock_unlock);
}

void init_waitqueue_head(wait_queue_head_t *queue)
{
	*queue = (wait_queue_head_t){ .posix = PTHREAD_COND_INITIALIZER };
}

void wake_up_all(wait_queue_head_t *queue)
{
	pthread_cond_broadcast(&queue->posix);
}

static void wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, u64 us)
{
	struct timespec end = { us / 1000000, us % 1000000 * 1000 };

	if (us == NEVER)
		pthread_cond_wait(cond, mutex);
	else
		pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &end);
}

void sealed_sleep_on(wait_queue_head_t *queue, struct mutex *mutex, u32 ms)
{
	queue->waiters++;
	WRITE_ONCE(mutex->owner, NULL);
	wait_until(&queue->posix, &mutex->posix,
		   ms == SEALED_FOREVER ? NEVER :
					  sealed_clock_us() + ms * 1000ULL);
	WRITE_ONCE(mutex->owner, mutex);
	queue->waiters--;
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
				       void *argument, struct sealed_task *host)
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
	pthread_mutex_unlock(&task->mutex);
	/* Only now, or the thread would wake just to wait for the mutex. */
	pthread_cond_signal(&task->changed);
}

void sealed_task_kick_after(struct sealed_task *task, u32 ms)
{
	pthread_mutex_lock(&task->mutex);
	if (task->due_us == NEVER)
		task->due_us = sealed_clock_us() + ms * 1000ULL;
	pthread_cond_signal(&task->changed);
	pthread_mutex_unlock(&task->mutex);
}
