/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How a read finds its blocks without the mutex (R48). Each leaf of the tree
 * belongs to one stripe, which has a spinlock. The hash tables of the queue and of
 * the cache are divided likewise, so that no chain spans two stripes.
 *
 * - Changing a chain, an entry in one, or whether a node is loading takes the mutex
 *   and then the stripe. Looking takes either.
 * - Whatever else a lookup depends on is in the view, of which each stripe has a
 *   copy. Whoever changes it publishes it before dropping the mutex. After that no
 *   lookup has the old one, so what only that one reached may be used again.
 * - A cached leaf's pointers change without its stripe, but only those that the
 *   queue hides. So a lookup asks the queue first, and the leaf in the same hold.
 *
 * Nobody has two stripes, or takes another lock with one.
 */
#ifndef SEALED_STORE_STRIPES_H
#define SEALED_STORE_STRIPES_H

#include "shared.h"

static inline u64 sealed_leaf_hash(u64 leaf)
{
	return leaf * 0x9e3779b97f4a7c15ULL;
}

/*
 * A table of 2^@bits buckets must have at least one for each stripe. It takes the
 * top bits of the hash, and may then change those below the stripe's.
 */
static inline u64 sealed_hash_top(u64 hash, u32 bits)
{
	return hash >> (64 - bits);
}

/* Half as many as a node has pointers, so that tests' few leaves share them too. */
static inline u32 sealed_stripe_bits(const struct sealed_shared *shared)
{
	return shared->geometry.fanout_shift - 1;
}

static inline struct sealed_stripe *
sealed_stripe_of(struct sealed_shared *shared, u64 hash)
{
	return &shared->stripes[sealed_hash_top(hash,
						sealed_stripe_bits(shared))];
}

/* No lock. */
void sealed_stripes_init(struct sealed_shared *shared);
/* Gives each stripe the volume's view, and so waits out lookups with the old one. */
void sealed_stripes_publish(struct sealed_shared *shared);
/* Brings the counters up to date. Returns how many reads there have been. */
u64 sealed_stripes_collect(struct sealed_shared *shared);

#endif
