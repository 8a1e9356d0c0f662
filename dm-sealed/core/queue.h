/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Updates that the tree has yet to take, in the order of their acceptance: a
 * ring of block pointers with a hash index, and a ring of discarded ranges.
 *
 * Positions never wrap, so an index link below the tail is simply dead, and
 * removing entries costs nothing. Everything is under the volume's mutex.
 */
#ifndef SEALED_QUEUE_H
#define SEALED_QUEUE_H

#include "encoding.h"

struct sealed_entry {
	u64 block;
	u64 older; /* the next position in this hash chain */
	u64 staged; /* position in staging, which may have moved on */
	struct sealed_pointer pointer;
};

struct sealed_range {
	u64 block, count;
	u64 position; /* of the first entry that is newer */
};

/* Zero is no position. */
#define SEALED_QUEUE_START 1

struct sealed_queue {
	struct sealed_entry *entries;
	u64 *buckets;
	u32 capacity;
	u64 tail, head;
	/* Entries before this never change: they are cut, or being applied. */
	u64 barrier;

	struct sealed_range *ranges;
	u32 range_capacity;
	u64 range_tail, range_head;

	/* For sealed_queue_sort() alone. */
	u64 *order, *scratch;
	u32 digits[256];
};

/* Both capacities are powers of two. Call exit after a failure too. */
int sealed_queue_init(struct sealed_queue *queue, u64 *account, u32 capacity,
		      u32 range_capacity);
void sealed_queue_exit(struct sealed_queue *queue);

static inline struct sealed_entry *
sealed_queue_entry(const struct sealed_queue *queue, u64 position)
{
	return &queue->entries[position & (queue->capacity - 1)];
}

static inline struct sealed_range *
sealed_queue_range(const struct sealed_queue *queue, u64 index)
{
	return &queue->ranges[index & (queue->range_capacity - 1)];
}

static inline bool sealed_queue_is_empty(const struct sealed_queue *queue)
{
	return queue->tail == queue->head &&
	       queue->range_tail == queue->range_head;
}

/* The newest word on @block, a hole if that is a discard; or else NULL. */
const struct sealed_entry *sealed_queue_find(const struct sealed_queue *queue,
					     u64 block);
/* Needs no lock. Takes a cache miss off a later put, which holds the mutex. */
void sealed_queue_prefetch(const struct sealed_queue *queue, u64 block);
/*
 * The entry to fill in for a write: a new one, whose pointer is a hole, or the
 * block's last one if that is past the barrier.
 */
struct sealed_entry *sealed_queue_put(struct sealed_queue *queue, u64 block);
/* A discard that is newer than the entries before @position. */
void sealed_queue_discard(struct sealed_queue *queue, u64 block, u64 count,
			  u64 position);

/*
 * Orders the @count oldest entries by leaf, and by age within one. They must be
 * behind the barrier; the one task that moves the tail needs no lock for this.
 */
const u64 *sealed_queue_sort(struct sealed_queue *queue, u32 count,
			     u32 fanout_shift);

static inline u64 sealed_order_leaf(u64 item)
{
	return item >> 32;
}

static inline u64 sealed_order_position(const struct sealed_queue *queue,
					u64 item)
{
	return queue->tail + (u32)item;
}

#endif
