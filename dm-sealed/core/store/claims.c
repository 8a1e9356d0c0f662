// SPDX-License-Identifier: GPL-2.0-or-later
/* A list will do: each claim has a thread that waits in the engine. */
#include "claims.h"

#include "memory.h"

struct sealed_claims {
	struct sealed_shared *shared;
	struct list_head line;
	wait_queue_head_t dropped;
};

struct sealed_claims *sealed_claims_create(struct sealed_shared *shared)
{
	struct sealed_claims *claims =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*claims));

	if (claims) {
		claims->shared = shared;
		INIT_LIST_HEAD(&claims->line);
		init_waitqueue_head(&claims->dropped);
	}
	return claims;
}

static bool overlap(const struct sealed_request *a,
		    const struct sealed_request *b)
{
	return a->block < b->block + b->count && b->block < a->block + a->count;
}

bool sealed_claims_allow(const struct sealed_claims *claims,
			 const struct sealed_request *request)
{
	const struct sealed_request *claim;

	sealed_assert_locked(claims->shared);
	list_for_each_entry(claim, &claims->line, link)
		if (overlap(claim, request))
			return claim == request;
	return true;
}

/* A stop or an interrupt ends the waits of those ahead, and so this one. */
void sealed_claims_take(struct sealed_claims *claims,
			struct sealed_request *request) __drops_mutex
{
	list_add_tail(&request->link, &claims->line);
	while (!sealed_claims_allow(claims, request))
		sealed_wait(claims->shared, &claims->dropped);
}

void sealed_claims_drop(struct sealed_claims *claims,
			struct sealed_request *request)
{
	list_del_init(&request->link);
	sealed_wake(claims->shared, &claims->dropped);
}
