// SPDX-License-Identifier: GPL-2.0-or-later
/* A ring with a hash index, whose links below the tail are dead, as the queue's. */
#include "moves.h"

#include "memory.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

struct slot {
	struct sealed_move move;
	u64 older; /* the next position in this hash chain */
	bool dropped;
};

struct sealed_moves {
	struct sealed_shared *shared;
	struct sealed_space *space;
	struct slot *slots;
	u64 *buckets;
	u32 capacity;
	u8 apart[SEALED_APART_BYTES];

	u32 held;
	u64 tail, ready, head;
	bool space_wanted;
};

struct sealed_moves *sealed_moves_create(struct sealed_shared *shared,
					 struct sealed_space *space,
					 u32 capacity)
{
	u64 *account = &shared->memory_bytes;
	struct sealed_moves *moves =
		sealed_alloc_counted(account, sizeof(*moves));

	if (!moves)
		return NULL;
	*moves = (struct sealed_moves){ .shared = shared,
					.space = space,
					.capacity = capacity,
					.tail = 1,
					.ready = 1,
					.head = 1 };
	moves->slots =
		sealed_alloc_counted(account, capacity * sizeof(*moves->slots));
	moves->buckets = sealed_alloc_counted(account, capacity * sizeof(u64));
	if (moves->slots && moves->buckets)
		return moves;
	sealed_moves_destroy(moves);
	return NULL;
}

void sealed_moves_destroy(struct sealed_moves *moves)
{
	if (!moves)
		return;
	sealed_free(moves->buckets);
	sealed_free(moves->slots);
	sealed_free(moves);
}

static struct slot *slot_at(const struct sealed_moves *moves, u64 position)
{
	return &moves->slots[position & (moves->capacity - 1)];
}

static u64 *bucket_of(const struct sealed_moves *moves, u64 block)
{
	return &moves->buckets[block * GOLDEN_RATIO >> 32 &
			       (moves->capacity - 1)];
}

/* 0 if @block has no move. */
static u64 position_of(const struct sealed_moves *moves, u64 block)
{
	u64 position = *bucket_of(moves, block);

	sealed_assert_locked(moves->shared);
	while (position >= moves->tail) {
		const struct slot *slot = slot_at(moves, position);

		if (slot->move.block == block && !slot->dropped)
			return position;
		position = slot->older;
	}
	return 0;
}

u32 sealed_moves_room(const struct sealed_moves *moves)
{
	return moves->space_wanted ?
		       0 :
		       moves->capacity - (moves->head - moves->tail);
}

void sealed_moves_plan(struct sealed_moves *moves, u64 block,
		       const struct sealed_pointer *pointer, u64 address)
{
	struct slot *slot = slot_at(moves, moves->head);
	u64 *bucket = bucket_of(moves, block);

	*slot = (struct slot){
		.move = { block, sealed_pointer_address(pointer), *pointer },
		.older = *bucket,
	};
	sealed_pointer_move(&slot->move.pointer, address);
	sealed_space_set(moves->space, address, SEALED_BLOCK_HELD);
	WRITE_ONCE(*bucket, moves->head);
	moves->head++;
	moves->held++;
}

const struct sealed_move *sealed_moves_find(const struct sealed_moves *moves,
					    u64 block)
{
	u64 position = position_of(moves, block);

	return position ? &slot_at(moves, position)->move : NULL;
}

u32 sealed_moves_planned(const struct sealed_moves *moves)
{
	return moves->head - moves->ready;
}

const struct sealed_move *sealed_moves_at(const struct sealed_moves *moves,
					  u32 index)
{
	return &slot_at(moves, moves->ready + index)->move;
}

void sealed_moves_set_pointer(struct sealed_moves *moves, u32 index,
			      const struct sealed_pointer *pointer)
{
	slot_at(moves, moves->ready + index)->move.pointer = *pointer;
}

static void free_copy(struct sealed_moves *moves, const struct slot *slot)
{
	sealed_space_set(moves->space,
			 sealed_pointer_address(&slot->move.pointer),
			 SEALED_BLOCK_FREE);
	moves->held--;
	sealed_count(moves->shared, SEALED_COUNT_MOVES_DROPPED, 1);
}

/* So that the oldest that is ready, if there is any, has not been dropped. */
static void pass_dropped(struct sealed_moves *moves)
{
	while (moves->tail < moves->ready &&
	       slot_at(moves, moves->tail)->dropped)
		moves->tail++;
}

static void drop(struct sealed_moves *moves, u64 position)
{
	struct slot *slot = slot_at(moves, position);

	/* A copy keeps its block while a write to that may be in flight (R13). */
	if (!slot->dropped && position < moves->ready)
		free_copy(moves, slot);
	slot->dropped = true;
	pass_dropped(moves);
}

void sealed_moves_fail(struct sealed_moves *moves, u32 index)
{
	drop(moves, moves->ready + index);
}

void sealed_moves_finish(struct sealed_moves *moves)
{
	for (; moves->ready < moves->head; moves->ready++)
		if (slot_at(moves, moves->ready)->dropped)
			free_copy(moves, slot_at(moves, moves->ready));
	pass_dropped(moves);
}

u64 sealed_moves_tail(const struct sealed_moves *moves)
{
	return moves->tail;
}

u64 sealed_moves_head(const struct sealed_moves *moves)
{
	return moves->head;
}

u32 sealed_moves_held(const struct sealed_moves *moves)
{
	return moves->held;
}

void sealed_moves_prefetch(const struct sealed_moves *moves, u64 block)
{
	__builtin_prefetch(bucket_of(moves, block));
}

void sealed_moves_prefetch_chain(const struct sealed_moves *moves, u64 block)
{
	const struct slot *slot =
		slot_at(moves, READ_ONCE(*bucket_of(moves, block)));

	__builtin_prefetch(&slot->move.block);
	__builtin_prefetch(&slot->older);
}

void sealed_moves_supersede(struct sealed_moves *moves, u64 block, u64 count)
{
	if (count >= moves->head - moves->tail) {
		for (u64 at = moves->tail; at < moves->head; at++)
			if (slot_at(moves, at)->move.block - block < count)
				drop(moves, at);
		return;
	}
	while (count--) {
		u64 position = position_of(moves, block++);

		if (position)
			drop(moves, position);
	}
}

void sealed_moves_set_space_wanted(struct sealed_moves *moves, bool wanted)
{
	moves->space_wanted = wanted;
}

bool sealed_moves_revoke(struct sealed_moves *moves, u64 *block)
{
	if (moves->tail == moves->ready)
		return false;
	*block = slot_at(moves, moves->tail)->move.block;
	drop(moves, moves->tail);
	return true;
}

const struct sealed_move *sealed_moves_take(struct sealed_moves *moves)
{
	const struct slot *slot = slot_at(moves, moves->tail);

	if (moves->tail == moves->ready)
		return NULL;
	moves->tail++;
	moves->held--;
	pass_dropped(moves);
	return &slot->move;
}
