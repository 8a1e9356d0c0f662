/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Blocks that the cleaner has copied, or is copying, to better places. Nothing
 * refers to a copy until a cut takes its move into the transaction that it ends.
 * So until then a move can be dropped at no cost: when its block is written or
 * discarded (R36), or when a writer needs the space (R37).
 *
 *   tail             ready           head
 *    | copied, flushed | being copied |
 */
#ifndef SEALED_STORE_MOVES_H
#define SEALED_STORE_MOVES_H

#include "space.h"

struct sealed_move {
	u64 block;
	u64 source;
	struct sealed_pointer pointer; /* to the copy */
};

struct sealed_moves;

/* @capacity is a power of two. Destroy accepts NULL. */
struct sealed_moves *sealed_moves_create(struct sealed_shared *shared,
					 struct sealed_space *space,
					 u32 capacity);
void sealed_moves_destroy(struct sealed_moves *moves);

/* For the cleaner. How many more it may plan. */
u32 sealed_moves_room(const struct sealed_moves *moves);
/* @pointer is @block's newest, and the block at @address is free. */
void sealed_moves_plan(struct sealed_moves *moves, u64 block,
		       const struct sealed_pointer *pointer, u64 address);
const struct sealed_move *sealed_moves_find(const struct sealed_moves *moves,
					    u64 block);
u32 sealed_moves_planned(const struct sealed_moves *moves);
/* One of those. It may be read with no lock, until the finish. */
const struct sealed_move *sealed_moves_at(const struct sealed_moves *moves,
					  u32 index);
/* Its copy has been encrypted anew, at the same address. */
void sealed_moves_set_pointer(struct sealed_moves *moves, u32 index,
			      const struct sealed_pointer *pointer);
/* Drops that one. */
void sealed_moves_fail(struct sealed_moves *moves, u32 index);
/* The others' copies are durable. */
void sealed_moves_finish(struct sealed_moves *moves);
/* All before this position have been taken or dropped. */
u64 sealed_moves_tail(const struct sealed_moves *moves);
u64 sealed_moves_head(const struct sealed_moves *moves);
/* How many blocks the copies take. */
u32 sealed_moves_held(const struct sealed_moves *moves);

/* These need no lock. In turn, they take two cache misses off the next call. */
void sealed_moves_prefetch(const struct sealed_moves *moves, u64 block);
void sealed_moves_prefetch_chain(const struct sealed_moves *moves, u64 block);
/* For writers: these blocks have new contents. */
void sealed_moves_supersede(struct sealed_moves *moves, u64 block, u64 count);
/* Meanwhile the cleaner has no room. */
void sealed_moves_set_space_wanted(struct sealed_moves *moves, bool wanted);
/* Drops the oldest that is ready, and gives its block; or returns false. */
bool sealed_moves_revoke(struct sealed_moves *moves, u64 *block);

/* For a cut: takes the oldest that is ready, or returns NULL. */
const struct sealed_move *sealed_moves_take(struct sealed_moves *moves);

#endif
