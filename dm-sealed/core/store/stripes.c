// SPDX-License-Identifier: GPL-2.0-or-later
#include "stripes.h"

void sealed_stripes_init(struct sealed_shared *shared)
{
	for (u32 i = 0; i < SEALED_MAX_STRIPES; i++)
		spin_lock_init(&shared->stripes[i].lock);
}

void sealed_stripes_publish(struct sealed_shared *shared)
{
	for (u32 i = 0; i < 1U << sealed_stripe_bits(shared); i++) {
		struct sealed_stripe *stripe = &shared->stripes[i];

		spin_lock(&stripe->lock);
		stripe->view = shared->view;
		spin_unlock(&stripe->lock);
	}
}

u64 sealed_stripes_collect(struct sealed_shared *shared)
{
	u64 reads = 0;

	for (u32 i = 0; i < 1U << sealed_stripe_bits(shared); i++) {
		struct sealed_stripe *stripe = &shared->stripes[i];

		spin_lock(&stripe->lock);
		reads += stripe->reads;
		sealed_count(shared, SEALED_COUNT_STAGED_READS,
			     stripe->staged_reads);
		stripe->staged_reads = 0;
		spin_unlock(&stripe->lock);
	}
	return reads;
}
