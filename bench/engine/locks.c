// SPDX-License-Identifier: GPL-2.0-or-later
#include "locks.h"

#include <time.h>

#define WRAP(name, ...)                  \
	void __real_##name(__VA_ARGS__); \
	void __wrap_##name(__VA_ARGS__); \
	void __wrap_##name(__VA_ARGS__)

static const struct mutex *_Atomic timed_mutex;
static _Atomic s64 mutex_ns, other_ns;

/* Only a thread's outermost lock counts. */
static _Thread_local u32 depth;
static _Thread_local s64 since_ns;

static s64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void taken(void)
{
	if (!depth++)
		since_ns = timed_mutex ? now_ns() : 0;
}

/* Returns for how long it was held, if that counts. */
static s64 leaving(void)
{
	s64 end_ns;

	if (--depth || !since_ns)
		return 0;
	end_ns = now_ns();
	/* Between two readings lies the cost of one, which varies with the load. */
	return end_ns - since_ns - (now_ns() - end_ns);
}

static void add(const void *lock, s64 ns)
{
	if (ns)
		*(lock == timed_mutex ? &mutex_ns : &other_ns) += ns;
}

WRAP(mutex_lock, struct mutex *mutex)
{
	__real_mutex_lock(mutex);
	taken();
}

WRAP(mutex_unlock, struct mutex *mutex)
{
	s64 ns = leaving();

	__real_mutex_unlock(mutex);
	add(mutex, ns);
}

WRAP(spin_lock, spinlock_t *lock)
{
	__real_spin_lock(lock);
	taken();
}

WRAP(spin_unlock, spinlock_t *lock)
{
	s64 ns = leaving();

	__real_spin_unlock(lock);
	add(lock, ns);
}

WRAP(sealed_sleep_on, wait_queue_head_t *queue, struct mutex *mutex, u32 ms)
{
	add(mutex, leaving());
	__real_sealed_sleep_on(queue, mutex, ms);
	taken();
}

void locks_start_timing(const struct mutex *volume_mutex)
{
	mutex_ns = 0;
	other_ns = 0;
	timed_mutex = volume_mutex;
}

struct lock_times locks_stop_timing(void)
{
	struct lock_times times = { max_t(s64, mutex_ns, 0),
				    max_t(s64, mutex_ns + other_ns, 0) };

	timed_mutex = NULL;
	return times;
}
