/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every part of an open volume shares: its constants, its mutex and its
 * state. All other structures are opaque.
 *
 * The mutex guards them all, and is never held across I/O or a cipher. Reads do
 * without it, as stripes.h says. Unless a comment says otherwise, a function needs
 * it, but for those that create and destroy. One that is marked __drops_mutex lets
 * go of it for a time, so that what the caller has seen may have changed when it
 * returns.
 */
#ifndef SEALED_STORE_SHARED_H
#define SEALED_STORE_SHARED_H

#include "sealed/lock.h"

#include "dm-sealed/core/format/label.h"

/* What an operator has asked for. Only sealed_set_mode() changes it. */
enum sealed_mode {
	SEALED_MODE_NORMAL,
	SEALED_MODE_PREPARING, /* for one of the next; other commands are refused */
	SEALED_MODE_ATOMIC, /* flushes succeed without a cut */
	/* In the rest, flushes wait, for there is no cut. */
	SEALED_MODE_RESHAPING, /* until the commit under way has ended */
	SEALED_MODE_ENTERING_HOLD, /* the same, and until the disk is quiet */
	SEALED_MODE_HELD, /* the disk does not change, for a backup */
};

#define SEALED_MAX_STRIPES 64
/* Keeps what different CPUs write apart, however it is aligned. */
#define SEALED_APART_BYTES 64

/* What a read must know of the volume: see stripes.h. */
struct sealed_view {
	u64 queue_tail;
	u64 range_tail, range_head;
	u64 staged_tail;
	u64 size_blocks; /* or less: reads bring it up to date themselves */
	int read_error;
};

struct sealed_stripe {
	u8 apart[SEALED_APART_BYTES];
	spinlock_t lock; /* for the rest */
	struct sealed_view view;
	u64 reads, staged_reads;
};

struct sealed_flushes;
struct sealed_scheduler;

struct sealed_shared {
	/* Constant. */
	const char *name;
	struct sealed_disk *disk;
	struct sealed_geometry geometry;
	bool read_only;
	bool ephemeral;
	struct sealed_scheduler *scheduler;
	struct sealed_flushes *flushes;
	const struct sealed_register *anchored; /* which needs the mutex */

	struct sealed_stripe stripes[SEALED_MAX_STRIPES];
	u8 apart[SEALED_APART_BYTES];

	struct mutex mutex; /* for the rest, and all the other structures */
	wait_queue_head_t room; /* for writers */
	wait_queue_head_t progress; /* of a task, or of a load of the map */
	wait_queue_head_t nodes; /* one was loaded, or became clean */

	struct sealed_view view;
	struct sealed_keys keys;
	struct sealed_options options;
	u64 memory_bytes;
	u64 counters[SEALED_COUNTERS];

	/* Anybody may read the rest, and only state.c writes it. */
	enum sealed_state state;
	const char *state_reason;
	int stop_error; /* not 0 in a lasting state */
	int waiting_error; /* why the anchor is out of reach */
	int interrupt; /* see sealed_volume_interrupt() */
	enum sealed_mode mode;
	u32 pauses, background_users;
	u32 stalls; /* callers whom the disk has failed for too long */
	bool doubted; /* the disk may have lost what was not flushed */
	bool rewriting; /* and that is being written again */
	void (*notify)(void *context, enum sealed_notice notice);
	bool (*has_holder)(void *context);
	void *context;
};

#define __drops_mutex __must_hold(sealed_mutex)

static inline void sealed_lock(struct sealed_shared *shared)
	__acquires(sealed_mutex)
{
	mutex_lock(&shared->mutex);
	__acquire(sealed_mutex);
}

static inline void sealed_unlock(struct sealed_shared *shared)
	__releases(sealed_mutex)
{
	__release(sealed_mutex);
	mutex_unlock(&shared->mutex);
}

static inline void sealed_assert_locked(const struct sealed_shared *shared)
{
	lockdep_assert_held(&shared->mutex);
}

static inline void sealed_wait_ms(struct sealed_shared *shared,
				  wait_queue_head_t *queue,
				  u32 ms) __drops_mutex
{
	sealed_assert_locked(shared);
	__release(sealed_mutex);
	sealed_sleep_on(queue, &shared->mutex, ms);
	__acquire(sealed_mutex);
}

static inline void sealed_wait(struct sealed_shared *shared,
			       wait_queue_head_t *queue) __drops_mutex
{
	sealed_wait_ms(shared, queue, SEALED_FOREVER);
}

static inline void sealed_wake(struct sealed_shared *shared,
			       wait_queue_head_t *queue)
{
	sealed_assert_locked(shared);
	/* Waiters join under the mutex, so the cheap test for one is exact. */
	if (waitqueue_active(queue))
		wake_up_all(queue);
}

static inline void sealed_count(struct sealed_shared *shared,
				enum sealed_counter counter, u64 amount)
{
	sealed_assert_locked(shared);
	shared->counters[counter] += amount;
}

#endif
