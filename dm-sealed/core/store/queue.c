// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A ring of entries with a hash index, and a ring of ranges. Positions never
 * wrap, so an index link below the tail is simply dead, and removing entries
 * costs nothing.
 */
#include "queue.h"

#include "memory.h"
#include "state.h"
#include "stripes.h"

#define PREFETCH_DISTANCE 16

struct slot {
	struct sealed_entry entry;
	u64 older; /* the next position in this hash chain */
};

struct sealed_queue {
	/* Constant, and all that a read looks at here. */
	struct sealed_shared *shared;
	struct slot *slots;
	u64 *buckets;
	struct sealed_range *ranges;
	u32 capacity, range_capacity;
	u32 bucket_bits, neighbours_mask;
	u8 apart[SEALED_APART_BYTES];

	u64 tail, head;
	u64 frozen; /* entries before this are cut, or in a batch */
	u64 range_tail, range_head;

	bool wants_batch;
	u64 batch_end;
	u32 batch_left; /* its entries that are not applied yet */

	/* A leaf in the high half of each, and an index from the tail in the low. */
	u64 *sorted, *scratch;
	u32 sorted_count;
	u32 digits[256];
};

static_assert(sizeof(struct slot) + 3 * sizeof(u64) == SEALED_QUEUE_ENTRY_BYTES,
	      "queue_mb is converted by this");

static const struct sealed_entry discarded;

/* Until this returns, a read may still be looking at what has left (R48). */
static void publish(struct sealed_queue *queue)
{
	struct sealed_view *view = &queue->shared->view;

	view->queue_tail = queue->tail;
	view->range_tail = queue->range_tail;
	view->range_head = queue->range_head;
	sealed_stripes_publish(queue->shared);
}

struct sealed_queue *sealed_queue_create(struct sealed_shared *shared,
					 u32 capacity, u32 range_capacity)
{
	u64 *account = &shared->memory_bytes;
	struct sealed_queue *queue =
		sealed_alloc_counted(account, sizeof(*queue));
	u32 stripe_bits = sealed_stripe_bits(shared);
	size_t index_bytes = capacity * sizeof(u64);

	if (!queue)
		return NULL;
	queue->shared = shared;
	queue->capacity = capacity;
	queue->range_capacity = range_capacity;
	queue->bucket_bits = max_t(u32, fls64(capacity - 1), stripe_bits);
	queue->neighbours_mask =
		(sealed_fanout(&shared->geometry) - 1) &
		(BIT_ULL(queue->bucket_bits - stripe_bits) - 1);
	queue->tail = SEALED_QUEUE_START;
	queue->head = SEALED_QUEUE_START;
	queue->frozen = SEALED_QUEUE_START;
	publish(queue);
	queue->slots =
		sealed_alloc_counted(account, capacity * sizeof(*queue->slots));
	queue->ranges = sealed_alloc_counted(
		account, range_capacity * sizeof(*queue->ranges));
	queue->buckets = sealed_alloc_counted(
		account, sizeof(u64) << queue->bucket_bits);
	queue->sorted = sealed_alloc_counted(account, index_bytes);
	queue->scratch = sealed_alloc_counted(account, index_bytes);
	if (queue->slots && queue->ranges && queue->buckets && queue->sorted &&
	    queue->scratch)
		return queue;
	sealed_queue_destroy(queue);
	return NULL;
}

void sealed_queue_destroy(struct sealed_queue *queue)
{
	if (!queue)
		return;
	sealed_free(queue->scratch);
	sealed_free(queue->sorted);
	sealed_free(queue->buckets);
	sealed_free(queue->ranges);
	sealed_free(queue->slots);
	sealed_free(queue);
}

static struct slot *slot_at(const struct sealed_queue *queue, u64 position)
{
	return &queue->slots[position & (queue->capacity - 1)];
}

static struct sealed_range *range_at(const struct sealed_queue *queue,
				     u64 position)
{
	return &queue->ranges[position & (queue->range_capacity - 1)];
}

bool sealed_queue_is_empty(const struct sealed_queue *queue)
{
	return queue->tail == queue->head &&
	       queue->range_tail == queue->range_head;
}

u32 sealed_queue_length(const struct sealed_queue *queue)
{
	return queue->head - queue->tail;
}

bool sealed_queue_is_full(const struct sealed_queue *queue)
{
	return sealed_queue_length(queue) == queue->capacity;
}

const struct sealed_entry *sealed_queue_at(const struct sealed_queue *queue,
					   u32 index)
{
	return &slot_at(queue, queue->tail + index)->entry;
}

static u64 hash_of(const struct sealed_queue *queue, u64 block)
{
	return sealed_leaf_hash(block >> queue->shared->geometry.fanout_shift);
}

/* Neighbouring blocks get neighbouring buckets, and so share cache lines. */
static u64 *bucket_of(const struct sealed_queue *queue, u64 block)
{
	return &queue->buckets[sealed_hash_top(hash_of(queue, block),
					       queue->bucket_bits) ^
			       (block & queue->neighbours_mask)];
}

/* The link to @block's entry, or the dead link that ends the chain from @link. */
static u64 *find_link(const struct sealed_queue *queue, u64 *link, u64 tail,
		      u64 block)
{
	while (*link >= tail) {
		struct slot *slot = slot_at(queue, *link);

		if (slot->entry.block == block)
			break;
		link = &slot->older;
	}
	return link;
}

const struct sealed_entry *
sealed_queue_find_in(const struct sealed_queue *queue,
		     const struct sealed_view *view, u64 block)
{
	u64 position = *find_link(queue, bucket_of(queue, block),
				  view->queue_tail, block);
	bool found = position >= view->queue_tail;

	/* A discard hides older entries (R2). */
	for (u64 i = view->range_head; i > view->range_tail; i--) {
		const struct sealed_range *range = range_at(queue, i - 1);

		if (found && range->position <= position)
			break;
		if (block - range->block < range->count)
			return &discarded;
	}
	return found ? &slot_at(queue, position)->entry : NULL;
}

const struct sealed_entry *sealed_queue_find(const struct sealed_queue *queue,
					     u64 block)
{
	sealed_assert_locked(queue->shared);
	return sealed_queue_find_in(queue, &queue->shared->view, block);
}

void sealed_queue_mark(const struct sealed_queue *queue,
		       struct sealed_mark *mark)
{
	mark->entries = queue->head;
	mark->ranges = queue->range_head;
}

bool sealed_queue_could_replay(const struct sealed_queue *queue,
			       const struct sealed_mark *mark)
{
	return queue->head - mark->entries <= queue->capacity &&
	       queue->range_head - mark->ranges <= queue->range_capacity;
}

/* Half of the queue is for the batch being applied, and half for the next. */
bool sealed_queue_has_room(const struct sealed_queue *queue, u32 entries)
{
	u64 head = queue->head + entries;

	return head - queue->tail <= queue->capacity &&
	       head - queue->batch_end <= queue->capacity / 2;
}

bool sealed_queue_has_range_room(const struct sealed_queue *queue)
{
	return queue->range_head - queue->range_tail < queue->range_capacity;
}

void sealed_queue_prefetch(const struct sealed_queue *queue, u64 block)
{
	__builtin_prefetch(bucket_of(queue, block));
}

void sealed_queue_prefetch_chain(const struct sealed_queue *queue, u64 block)
{
	const struct slot *slot =
		slot_at(queue, READ_ONCE(*bucket_of(queue, block)));

	__builtin_prefetch(&slot->entry.block);
	__builtin_prefetch(&slot->older);
}

bool sealed_queue_put(struct sealed_queue *queue,
		      const struct sealed_entry *entry,
		      struct sealed_entry *replaced)
{
	struct sealed_stripe *stripe =
		sealed_stripe_of(queue->shared, hash_of(queue, entry->block));
	u64 *bucket = bucket_of(queue, entry->block);
	u64 *link = find_link(queue, bucket, queue->tail, entry->block);

	sealed_assert_locked(queue->shared);
	if (*link >= queue->frozen) {
		*replaced = slot_at(queue, *link)->entry;
		spin_lock(&stripe->lock);
		slot_at(queue, *link)->entry = *entry;
		spin_unlock(&stripe->lock);
		return true;
	}
	if (!sealed_invariant(queue->shared,
			      queue->head - queue->tail < queue->capacity))
		return false;

	spin_lock(&stripe->lock);
	/* The tree still needs the older entry, but lookups never do. */
	if (*link >= queue->tail)
		WRITE_ONCE(*link, slot_at(queue, *link)->older);
	*slot_at(queue, queue->head) = (struct slot){ *entry, *bucket };
	WRITE_ONCE(*bucket, queue->head);
	queue->head++;
	spin_unlock(&stripe->lock);
	__builtin_prefetch(slot_at(queue, queue->head + PREFETCH_DISTANCE), 1);
	return false;
}

static void put_range(struct sealed_queue *queue, struct sealed_range range)
{
	if (!sealed_invariant(queue->shared,
			      sealed_queue_has_range_room(queue)))
		return;
	*range_at(queue, queue->range_head++) = range;
	publish(queue);
	/* A later write must not hide in an entry that this discards (R2). */
	sealed_queue_freeze(queue);
}

void sealed_queue_discard(struct sealed_queue *queue, u64 block, u64 count)
{
	put_range(queue, (struct sealed_range){ block, count, queue->head });
}

void sealed_queue_discard_before(struct sealed_queue *queue, u64 block,
				 u64 count)
{
	put_range(queue, (struct sealed_range){ block, count, queue->tail });
}

void sealed_queue_freeze(struct sealed_queue *queue)
{
	sealed_assert_locked(queue->shared);
	queue->frozen = queue->head;
}

void sealed_queue_want_batch(struct sealed_queue *queue)
{
	queue->wants_batch = true;
}

bool sealed_queue_wants_batch(const struct sealed_queue *queue)
{
	return queue->wants_batch;
}

void sealed_queue_begin_batch(struct sealed_queue *queue, u64 end)
{
	queue->wants_batch = false;
	queue->batch_end = end;
	queue->batch_left = end - queue->tail;
	queue->frozen = max_t(u64, queue->frozen, end);
	sealed_wake(queue->shared, &queue->shared->room);
}

u32 sealed_queue_batch_left(const struct sealed_queue *queue)
{
	return queue->batch_left;
}

const struct sealed_range *
sealed_queue_oldest_range(const struct sealed_queue *queue, u64 end,
			  u64 *position)
{
	*position = queue->range_tail;
	return *position < end ? range_at(queue, *position) : NULL;
}

void sealed_queue_drop_range(struct sealed_queue *queue)
{
	queue->range_tail++;
	publish(queue);
}

static void sort_by_byte(u32 *digits, const u64 *from, u64 *to, u32 count,
			 u32 shift)
{
	u32 start = 0;

	memset(digits, 0, 256 * sizeof(*digits));
	for (u32 i = 0; i < count; i++)
		digits[(u8)(from[i] >> shift)]++;
	for (u32 digit = 0; digit < 256; digit++) {
		u32 size = digits[digit];

		digits[digit] = start;
		start += size;
	}
	for (u32 i = 0; i < count; i++)
		to[digits[(u8)(from[i] >> shift)]++] = from[i];
}

/*
 * A radix sort: stable, and several times as fast as the kernel's heapsort. It
 * needs no lock, since the entries are frozen and only we move the tail.
 */
static void sort(struct sealed_queue *queue, u32 count)
{
	u32 fanout_shift = queue->shared->geometry.fanout_shift;
	u64 *from = queue->sorted, *to = queue->scratch;
	u64 differing = 0;

	for (u32 i = 0; i < count; i++) {
		u64 block = sealed_queue_at(queue, i)->block;

		from[i] = block >> fanout_shift << 32 | i;
		differing |= from[i] ^ from[0];
	}
	for (u32 shift = 32; shift < 64; shift += 8) {
		u64 *sorted = to;

		if (!(u8)(differing >> shift))
			continue;
		sort_by_byte(queue->digits, from, to, count, shift);
		to = from;
		from = sorted;
	}
	queue->sorted = from;
	queue->scratch = to;
}

u32 sealed_queue_sort(struct sealed_queue *queue, u64 end) __drops_mutex
{
	queue->sorted_count = 0;
	if (end == queue->tail ||
	    !sealed_invariant(queue->shared,
			      end > queue->tail && end <= queue->frozen))
		return 0;
	queue->sorted_count = end - queue->tail;
	sealed_unlock(queue->shared);
	sort(queue, queue->sorted_count);
	sealed_lock(queue->shared);
	return queue->sorted_count;
}

u64 sealed_queue_sorted_leaf(const struct sealed_queue *queue, u32 index)
{
	return queue->sorted[index] >> 32;
}

const struct sealed_entry *
sealed_queue_peek_sorted(const struct sealed_queue *queue, u32 index)
{
	u32 ahead =
		min_t(u32, index + PREFETCH_DISTANCE, queue->sorted_count - 1);
	const struct sealed_entry *later =
		sealed_queue_at(queue, (u32)queue->sorted[ahead]);

	/* Sorted by leaf, the entries of random writes are each a cache miss. */
	__builtin_prefetch(later);
	__builtin_prefetch(&later->pointer.tag[SEALED_TAG_BYTES - 1]);
	return sealed_queue_at(queue, (u32)queue->sorted[index]);
}

const struct sealed_entry *sealed_queue_take_sorted(struct sealed_queue *queue,
						    u32 index, u64 *position)
{
	queue->batch_left--;
	*position = queue->tail + (u32)queue->sorted[index];
	return &slot_at(queue, *position)->entry;
}

void sealed_queue_drop_sorted(struct sealed_queue *queue)
{
	if (!queue->sorted_count)
		return;
	queue->tail += queue->sorted_count;
	queue->sorted_count = 0;
	publish(queue);
}
