/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Updates that the tree has yet to take, in the order of their acceptance:
 * entries, which are written blocks, and ranges, which are discards. They leave
 * oldest first, in batches, and only once the tree has them.
 */
#ifndef SEALED_STORE_QUEUE_H
#define SEALED_STORE_QUEUE_H

#include "mark.h"
#include "shared.h"

/* The position of the first entry. */
#define SEALED_QUEUE_START 1

struct sealed_entry {
	u64 block;
	u64 staged; /* its position in staging, or 0 if it was replayed or moved */
	struct sealed_pointer pointer;
};

struct sealed_range {
	u64 block, count;
	u64 position; /* of the first entry that is newer */
};

struct sealed_queue;

/* Both capacities are powers of two. Destroy accepts NULL. */
struct sealed_queue *sealed_queue_create(struct sealed_shared *shared,
					 u32 capacity, u32 range_capacity);
void sealed_queue_destroy(struct sealed_queue *queue);

bool sealed_queue_is_empty(const struct sealed_queue *queue);
u32 sealed_queue_length(const struct sealed_queue *queue);
bool sealed_queue_is_full(const struct sealed_queue *queue);
/* Counting from the oldest entry. */
const struct sealed_entry *sealed_queue_at(const struct sealed_queue *queue,
					   u32 index);
/* The newest word on @block, a hole if that is a discard; or else NULL. */
const struct sealed_entry *sealed_queue_find(const struct sealed_queue *queue,
					     u64 block);
/* The same with no mutex, but the lock of @block's stripe, whose view this is. */
const struct sealed_entry *
sealed_queue_find_in(const struct sealed_queue *queue,
		     const struct sealed_view *view, u64 block);
/* Fills in the queue's part of @mark. */
void sealed_queue_mark(const struct sealed_queue *queue,
		       struct sealed_mark *mark);
/* Whether a replay from @mark up to now would fit a queue like this (G7). */
bool sealed_queue_could_replay(const struct sealed_queue *queue,
			       const struct sealed_mark *mark);

/* For writers. */
bool sealed_queue_has_room(const struct sealed_queue *queue, u32 entries);
bool sealed_queue_has_range_room(const struct sealed_queue *queue);
/* Needs no lock. Takes a cache miss off a later put or find, which has one. */
void sealed_queue_prefetch(const struct sealed_queue *queue, u64 block);
/* Nor this, which some time after that takes off the next miss. */
void sealed_queue_prefetch_chain(const struct sealed_queue *queue, u64 block);
/* True if it took the place of an entry that was not frozen: *@replaced. */
bool sealed_queue_put(struct sealed_queue *queue,
		      const struct sealed_entry *entry,
		      struct sealed_entry *replaced);
void sealed_queue_discard(struct sealed_queue *queue, u64 block, u64 count);
/* For replay, which goes backwards: a discard that is older than every entry. */
void sealed_queue_discard_before(struct sealed_queue *queue, u64 block,
				 u64 count);
/* No later write takes the place of an entry that is there now. */
void sealed_queue_freeze(struct sealed_queue *queue);
/* Asks for a batch, however short. That lasts until the next one begins. */
void sealed_queue_want_batch(struct sealed_queue *queue);
bool sealed_queue_wants_batch(const struct sealed_queue *queue);

/* For the one task that takes batches. It freezes the entries before @end. */
void sealed_queue_begin_batch(struct sealed_queue *queue, u64 end);
/* How many of those are not applied yet. */
u32 sealed_queue_batch_left(const struct sealed_queue *queue);
/* The oldest range and its position, if that is before @end; or else NULL. */
const struct sealed_range *
sealed_queue_oldest_range(const struct sealed_queue *queue, u64 end,
			  u64 *position);
void sealed_queue_drop_range(struct sealed_queue *queue);
/*
 * Orders the batch's entries before @end by leaf, and by age within a leaf, and
 * returns how many there are. The next four calls are about those.
 */
u32 sealed_queue_sort(struct sealed_queue *queue, u64 end) __drops_mutex;
u64 sealed_queue_sorted_leaf(const struct sealed_queue *queue, u32 index);
const struct sealed_entry *
sealed_queue_peek_sorted(const struct sealed_queue *queue, u32 index);
/* Counts it as applied, which gives writers room. It stays until the drop. */
const struct sealed_entry *sealed_queue_take_sorted(struct sealed_queue *queue,
						    u32 index, u64 *position);
void sealed_queue_drop_sorted(struct sealed_queue *queue);

#endif
