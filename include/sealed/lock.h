/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's locks and wait queue. Elsewhere the same names are served by the
 * back end of platform.h.
 */
#ifndef SEALED_LOCK_H
#define SEALED_LOCK_H

#include "sealed/base.h"

#ifdef __KERNEL__

#include <linux/lockdep.h>
#include <linux/mutex.h>
#include <linux/percpu-rwsem.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#else

#include <pthread.h>

/* The simulator has no use for the POSIX parts. */
struct mutex {
	pthread_mutex_t posix;
	const void *owner; /* not NULL while it is held */
};

typedef struct {
	pthread_cond_t posix;
	u32 waiters;
} wait_queue_head_t;

void mutex_init(struct mutex *mutex);
void mutex_destroy(struct mutex *mutex);
void mutex_lock(struct mutex *mutex);
bool mutex_trylock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);
void init_waitqueue_head(wait_queue_head_t *queue);
void wake_up_all(wait_queue_head_t *queue);

typedef struct {
	bool held;
} spinlock_t;

#define spin_lock_init(lock) ((lock)->held = false)
void spin_lock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);

/* Each thread reads under one of the parts, and a writer takes them all. */
struct percpu_rw_semaphore {
	struct {
		pthread_rwlock_t posix;
		u8 apart[64];
	} parts[16];
	u32 readers;
	bool writer;
};

int percpu_init_rwsem(struct percpu_rw_semaphore *semaphore);
void percpu_free_rwsem(struct percpu_rw_semaphore *semaphore);
void percpu_down_read(struct percpu_rw_semaphore *semaphore);
void percpu_up_read(struct percpu_rw_semaphore *semaphore);
void percpu_down_write(struct percpu_rw_semaphore *semaphore);
void percpu_up_write(struct percpu_rw_semaphore *semaphore);

#define cond_resched() ((void)0)
#define waitqueue_active(queue) ((queue)->waiters)
#define lockdep_assert_held(mutex) sealed_assert((mutex)->owner)

/* For sparse, which checks only the kernel's build. */
#define __acquires(context)
#define __releases(context)
#define __must_hold(context)
#define __acquire(context) ((void)0)
#define __release(context) ((void)0)

#endif

#define SEALED_FOREVER U32_MAX

/**
 * sealed_sleep_on() - drop a mutex and sleep, missing no wake-up in between
 * @queue: where to be woken
 * @mutex: held by the caller, and again on return
 * @ms: the longest to sleep, or SEALED_FOREVER
 *
 * It may end early, and may rightly last for hours: a volume can be held, and an
 * anchor absent.
 */
void sealed_sleep_on(wait_queue_head_t *queue, struct mutex *mutex, u32 ms);

#endif
