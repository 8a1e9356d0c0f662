// SPDX-License-Identifier: GPL-2.0-or-later
#include "locks.h"

#include <time.h>

#define CALIBRATIONS 100
#define CALIBRATION_READINGS 1000

#define WRAP(name, ...)                  \
	void __real_##name(__VA_ARGS__); \
	void __wrap_##name(__VA_ARGS__); \
	void __wrap_##name(__VA_ARGS__)

static const struct mutex *_Atomic timed_mutex;
static _Atomic s64 mutex_ns, other_ns;
static s64 reading_ns;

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
	return !--depth && since_ns ? now_ns() - since_ns - reading_ns : 0;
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

/* Between two readings lies the cost of one. */
static void calibrate(void)
{
	reading_ns = U32_MAX;
	for (u32 i = 0; i < CALIBRATIONS; i++) {
		s64 start_ns = now_ns(), end_ns = start_ns;

		for (u32 j = 0; j < CALIBRATION_READINGS; j++)
			end_ns = now_ns();
		reading_ns = min_t(s64, reading_ns,
				   (end_ns - start_ns) / CALIBRATION_READINGS);
	}
}

void locks_start_timing(const struct mutex *volume_mutex)
{
	if (!reading_ns)
		calibrate();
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
