/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Encrypted data on its way to the disk: a ring whose positions never wrap.
 *
 *   tail      issued      ready        head
 *    | writing  | waiting   | encrypting |
 *
 * A slot's buffer and pointer belong to its writer, with no lock, until it is
 * ready. Then they never change, so no write replaces a block from before a cut
 * (R7). A read may copy one that is not before its view's tail, under its stripe.
 */
#ifndef SEALED_STORE_STAGING_H
#define SEALED_STORE_STAGING_H

#include "space.h"
#include "transfer.h"

struct sealed_staging;

/* Slots that one caller writes to the disk. */
struct sealed_issue {
	u64 first, end;
};

/* @capacity is a power of two. Destroy accepts NULL. */
struct sealed_staging *sealed_staging_create(struct sealed_shared *shared,
					     struct sealed_space *space,
					     u32 capacity);
void sealed_staging_destroy(struct sealed_staging *staging);

/* The position that the next block will have. The first is 1. */
u64 sealed_staging_head(const struct sealed_staging *staging);
/* Whether the block that had @position is still here. */
bool sealed_staging_holds(const struct sealed_staging *staging, u64 position);
void *sealed_staging_buffer(const struct sealed_staging *staging, u64 position);
struct sealed_pointer *
sealed_staging_pointer(const struct sealed_staging *staging, u64 position);

/* For writers. */
bool sealed_staging_has_room(const struct sealed_staging *staging, u32 count);
/* Takes the next position for a block that goes to @address, with a nonce. */
void sealed_staging_reserve(struct sealed_staging *staging, u64 address,
			    bool is_stray);
/*
 * A block for plaintext that is likely to be in @cpu's cache, or NULL if another has
 * it. A slot's buffer is not, and only the cipher can hide that in its own time.
 */
void *sealed_staging_lend_scratch(struct sealed_staging *staging, u32 cpu);
void sealed_staging_return_scratch(struct sealed_staging *staging, u32 cpu);
bool sealed_staging_is_stray(const struct sealed_staging *staging,
			     u64 position);
/* Ends that. Slots that are not @encrypted never reach the disk (G1). */
void sealed_staging_finish(struct sealed_staging *staging, u64 first, u32 count,
			   bool encrypted);
/* How many blocks are between those two calls. */
u32 sealed_staging_reserved(const struct sealed_staging *staging);
/* It was superseded within its transaction: free its address when it leaves. */
void sealed_staging_supersede(struct sealed_staging *staging, u64 position);
/* Has writers before @position wake the volume's progress when they finish. */
void sealed_staging_watch(struct sealed_staging *staging, u64 position);
/* Until reads see every write that has been admitted, or the volume stops. */
void sealed_staging_await_writers(struct sealed_staging *staging) __drops_mutex;

/* For writeback. Up to where there are whole large requests, or 0 for none. */
u64 sealed_staging_due(const struct sealed_staging *staging);
bool sealed_staging_can_issue(const struct sealed_staging *staging, u64 limit);
/* Takes the ready slots before @limit. */
struct sealed_issue sealed_staging_issue(struct sealed_staging *staging,
					 u64 limit);
/* Starts writing them. Needs no lock. */
void sealed_staging_write(const struct sealed_staging *staging,
			  struct sealed_transfer *transfer,
			  struct sealed_issue issue);
void sealed_staging_retire(struct sealed_staging *staging,
			   struct sealed_issue issue);
/* All before this position is on the disk. */
u64 sealed_staging_written(const struct sealed_staging *staging);

/* Whether the buffers still have every block from @position on. */
bool sealed_staging_keeps(const struct sealed_staging *staging, u64 position);
/* Starts again the writes of those that have ended. No lock, and no other I/O. */
void sealed_staging_rewrite(const struct sealed_staging *staging,
			    struct sealed_transfer *transfer, u64 position);

#endif
