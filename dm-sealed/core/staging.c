// SPDX-License-Identifier: GPL-2.0-or-later
#include "staging.h"

int sealed_staging_init(struct sealed_staging *staging, u64 *account,
			u32 capacity)
{
	staging->capacity = capacity;
	staging->tail = 1;
	staging->issued = 1;
	staging->ready = 1;
	staging->head = 1;
	staging->slots = sealed_alloc_counted(
		account, capacity * sizeof(*staging->slots));
	staging->buffers = sealed_blocks_alloc(account, capacity);
	return staging->slots && staging->buffers ? 0 : -ENOMEM;
}

void sealed_staging_exit(struct sealed_staging *staging)
{
	sealed_blocks_free(staging->buffers);
	sealed_free(staging->slots);
}

void sealed_staging_set_ready(struct sealed_staging *staging, u64 first,
			      u32 count)
{
	for (u32 i = 0; i < count; i++)
		sealed_staging_slot(staging, first + i)->ready = true;
	while (staging->ready < staging->head &&
	       sealed_staging_slot(staging, staging->ready)->ready)
		staging->ready++;
}

/* Dead blocks are left out, unless writing them keeps a request whole. */
u64 sealed_staging_issue(struct sealed_staging *staging, u64 limit)
{
	u64 end = clamp_t(u64, limit, staging->issued, staging->ready);
	u64 position = staging->issued;

	while (position < end) {
		u64 live = position;
		bool skip;

		while (live < end && sealed_staging_slot(staging, live)->dead)
			live++;
		skip = position == staging->issued || live == end ||
		       live - position > SEALED_SHORT_GAP_BLOCKS;
		for (; position < live; position++)
			sealed_staging_slot(staging, position)->skipped = skip;
		position++;
	}
	staging->issued = end;
	return end;
}

void sealed_staging_write(const struct sealed_staging *staging,
			  struct sealed_transfer *transfer, u64 first, u64 end)
{
	for (u64 position = first; position < end; position++) {
		const struct sealed_slot *slot =
			sealed_staging_slot(staging, position);

		if (!slot->skipped)
			sealed_transfer_write(
				transfer,
				sealed_pointer_address(&slot->pointer),
				sealed_staging_buffer(staging, position));
	}
	sealed_transfer_submit(transfer);
}

void sealed_staging_retire(struct sealed_staging *staging,
			   struct sealed_space *space, u64 first, u64 end)
{
	for (u64 position = first; position < end; position++)
		sealed_staging_slot(staging, position)->written = true;

	for (; staging->tail < staging->issued; staging->tail++) {
		struct sealed_slot *slot =
			sealed_staging_slot(staging, staging->tail);

		if (!slot->written)
			break;
		/* R13: only now can no write to it be in flight. */
		if (slot->dead)
			sealed_space_set(space,
					 sealed_pointer_address(&slot->pointer),
					 SEALED_BLOCK_FREE);
	}
}
