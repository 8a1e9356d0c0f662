// SPDX-License-Identifier: GPL-2.0-or-later
#include "queue.h"

#include "transfer.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL
#define NEIGHBOURS_SHIFT 6

_Static_assert(sizeof(struct sealed_entry) + 3 * sizeof(u64) ==
		       SEALED_QUEUE_ENTRY_BYTES,
	       "queue_mb is converted by this");

static const struct sealed_entry discarded;

int sealed_queue_init(struct sealed_queue *queue, u64 *account, u32 capacity,
		      u32 range_capacity)
{
	size_t index_bytes = capacity * sizeof(u64);

	queue->capacity = capacity;
	queue->range_capacity = range_capacity;
	queue->tail = SEALED_QUEUE_START;
	queue->head = SEALED_QUEUE_START;
	queue->barrier = SEALED_QUEUE_START;
	queue->entries = sealed_alloc_counted(
		account, capacity * sizeof(*queue->entries));
	queue->ranges = sealed_alloc_counted(
		account, range_capacity * sizeof(*queue->ranges));
	queue->buckets = sealed_alloc_counted(account, index_bytes);
	queue->order = sealed_alloc_counted(account, index_bytes);
	queue->scratch = sealed_alloc_counted(account, index_bytes);
	if (!queue->entries || !queue->ranges || !queue->buckets ||
	    !queue->order || !queue->scratch)
		return -ENOMEM;
	return 0;
}

void sealed_queue_exit(struct sealed_queue *queue)
{
	sealed_free(queue->scratch);
	sealed_free(queue->order);
	sealed_free(queue->buckets);
	sealed_free(queue->ranges);
	sealed_free(queue->entries);
}

/* Neighbouring blocks get neighbouring buckets, and so share cache lines. */
static u64 *bucket_of(const struct sealed_queue *queue, u64 block)
{
	u64 hash = ((block >> NEIGHBOURS_SHIFT) * GOLDEN_RATIO >> 32) + block;

	return &queue->buckets[hash & (queue->capacity - 1)];
}

/* The link to @block's entry, or the dead link that ends its chain. */
static u64 *find_link(const struct sealed_queue *queue, u64 block)
{
	u64 *link = bucket_of(queue, block);

	while (*link >= queue->tail) {
		struct sealed_entry *entry = sealed_queue_entry(queue, *link);

		if (entry->block == block)
			break;
		link = &entry->older;
	}
	return link;
}

const struct sealed_entry *sealed_queue_find(const struct sealed_queue *queue,
					     u64 block)
{
	u64 position = *find_link(queue, block);
	bool found = position >= queue->tail;

	for (u64 i = queue->range_head; i > queue->range_tail; i--) {
		const struct sealed_range *range =
			sealed_queue_range(queue, i - 1);

		if (found && range->position <= position)
			break;
		if (block - range->block < range->count) /* R2 */
			return &discarded;
	}
	return found ? sealed_queue_entry(queue, position) : NULL;
}

void sealed_queue_prefetch(const struct sealed_queue *queue, u64 block)
{
	__builtin_prefetch(bucket_of(queue, block));
}

struct sealed_entry *sealed_queue_put(struct sealed_queue *queue, u64 block)
{
	u64 *bucket = bucket_of(queue, block);
	u64 *link = find_link(queue, block);
	struct sealed_entry *entry;

	if (*link >= queue->barrier)
		return sealed_queue_entry(queue, *link);
	/* The tree still needs the older entry, but lookups never do. */
	if (*link >= queue->tail)
		*link = sealed_queue_entry(queue, *link)->older;

	sealed_assert(queue->head - queue->tail < queue->capacity);
	entry = sealed_queue_entry(queue, queue->head);
	*entry = (struct sealed_entry){ .block = block, .older = *bucket };
	*bucket = queue->head++;
	return entry;
}

void sealed_queue_discard(struct sealed_queue *queue, u64 block, u64 count,
			  u64 position)
{
	sealed_assert(queue->range_head - queue->range_tail <
		      queue->range_capacity);
	*sealed_queue_range(queue, queue->range_head++) =
		(struct sealed_range){ block, count, position };
	/* R2: a later write must not hide in an entry that this discards. */
	queue->barrier = queue->head;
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

/* A radix sort: stable, and several times as fast as the kernel's heapsort. */
const u64 *sealed_queue_sort(struct sealed_queue *queue, u32 count,
			     u32 fanout_shift)
{
	u64 *from = queue->order, *to = queue->scratch;
	u64 differing = 0;

	for (u32 i = 0; i < count; i++) {
		u64 block = sealed_queue_entry(queue, queue->tail + i)->block;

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
	return from;
}
