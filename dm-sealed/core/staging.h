/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Encrypted data on its way to the disk: a ring whose positions never wrap.
 *
 *   tail      issued      ready        head
 *    | writing  | waiting   | encrypting |
 *
 * A slot's buffer belongs to its writer until it is ready, and then never
 * changes, so no write replaces a block from before a cut (R7). The rest is
 * under the volume's mutex.
 */
#ifndef SEALED_STAGING_H
#define SEALED_STAGING_H

#include "encoding.h"
#include "space.h"
#include "transfer.h"

struct sealed_slot {
	struct sealed_pointer pointer;
	bool ready;
	bool written;
	/* Superseded within its transaction: free the address when it leaves. */
	bool dead;
	bool skipped; /* fixed when it is issued */
};

struct sealed_staging {
	struct sealed_slot *slots;
	void **buffers;
	u32 capacity; /* a power of two */
	u64 tail, issued, ready, head;
};

/* Call exit after a failure too. */
int sealed_staging_init(struct sealed_staging *staging, u64 *account,
			u32 capacity);
void sealed_staging_exit(struct sealed_staging *staging);

static inline struct sealed_slot *
sealed_staging_slot(const struct sealed_staging *staging, u64 position)
{
	return &staging->slots[position & (staging->capacity - 1)];
}

static inline void *sealed_staging_buffer(const struct sealed_staging *staging,
					  u64 position)
{
	return staging->buffers[position & (staging->capacity - 1)];
}

/* Replayed entries were never staged, and say so with position 0. */
static inline bool sealed_staging_holds(const struct sealed_staging *staging,
					u64 position)
{
	return position && position >= staging->tail;
}

void sealed_staging_set_ready(struct sealed_staging *staging, u64 first,
			      u32 count);
/* Takes the ready slots before @limit, and returns the new staging->issued. */
u64 sealed_staging_issue(struct sealed_staging *staging, u64 limit);
/* Starts writing issued slots. Needs no lock. */
void sealed_staging_write(const struct sealed_staging *staging,
			  struct sealed_transfer *transfer, u64 first, u64 end);
void sealed_staging_retire(struct sealed_staging *staging,
			   struct sealed_space *space, u64 first, u64 end);

#endif
