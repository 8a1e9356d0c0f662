// SPDX-License-Identifier: GPL-2.0-or-later
/* One request and its reply, and the pauses between tries. */
#include "anchor_client.h"
#include "scheduler.h"
#include "state.h"

/* An anchor that does not carry may be replaced by one that does. */
#define ASK_AGAIN_US (60 * 1000000ULL)

/* Open gives each of several addresses a chance, but a dead link only two. */
#define OPEN_TRIES 8
#define DEAD_LINK_TRIES 4

static int status_error(enum sealed_anchor_status status)
{
	switch (status) {
	case SEALED_ANCHOR_OK:
		return 0;
	case SEALED_ANCHOR_CONFLICT:
		return -SEALED_ERR_FENCED;
	case SEALED_ANCHOR_RETIRED:
		return -SEALED_ERR_RETIRED;
	case SEALED_ANCHOR_UNKNOWN:
		return -SEALED_ERR_NOT_ENROLLED;
	case SEALED_ANCHOR_UNAVAILABLE:
	case SEALED_ANCHOR_FULL:
	case SEALED_ANCHOR_STRAY:
		return -SEALED_ERR_UNREACHABLE;
	default:
		return -SEALED_ERR_FALSE_ANCHOR;
	}
}

/* No lock. After the reply to a fetch. */
static int receive_cargo(struct sealed_client *client)
{
	u32 count = sealed_anchor_parcels_after(&client->reply);
	int error = 0;

	if (count)
		error = sealed_link_receive(client->link, client->hold,
					    count * sizeof(*client->hold));
	if (!error)
		error = sealed_cargo_verify(&client->reply.cargo, client->hold,
					    count);
	return error ? -SEALED_ERR_UNREACHABLE : 0;
}

int sealed_client_end_call(struct sealed_client *client, const u8 *key,
			   int error, struct sealed_register *value)
	__acquires(sealed_mutex)
{
	bool fetches = client->request.call == SEALED_ANCHOR_FETCH;
	enum sealed_anchor_status status = SEALED_ANCHOR_UNAVAILABLE;

	client->link_failed = error;
	if (!error)
		status = sealed_anchor_check(&client->request, &client->reply,
					     key, value);
	error = status_error(status);
	if (fetches && !error)
		error = receive_cargo(client);
	if (fetches && status == SEALED_ANCHOR_UNSUPPORTED)
		error = -SEALED_ERR_UNSUPPORTED;
	else if (!sealed_is_answer(error) && !client->link_failed)
		sealed_link_reset(client->link);
	client->last_try_us = sealed_clock_us();

	sealed_lock(client->shared);
	if (fetches || !sealed_is_answer(error)) {
		client->carries = fetches && !error && client->reply.will_carry;
		client->ask_again_us =
			fetches ? client->last_try_us + ASK_AGAIN_US : 0;
	}
	client->busy = false;
	if (client->detached)
		sealed_wake(client->shared, &client->shared->progress);
	return error;
}

int sealed_client_round_trip(struct sealed_client *client, const u8 *key,
			     enum sealed_anchor_call call,
			     const struct sealed_register *own,
			     const struct sealed_register *next,
			     struct sealed_register *value) __drops_mutex
{
	int error;

	client->busy = true;
	sealed_unlock(client->shared);
	error = sealed_anchor_build(&client->request, key, client->uuid, call,
				    own, next);
	if (!error)
		error = sealed_link_exchange(client->link, &client->request,
					     &client->reply,
					     sizeof(client->reply));
	return sealed_client_end_call(client, key, error, value);
}

int sealed_client_call(struct sealed_client *client,
		       enum sealed_anchor_call call,
		       const struct sealed_register *own,
		       const struct sealed_register *next,
		       struct sealed_register *value) __drops_mutex
{
	if (!client->detached)
		return sealed_client_round_trip(client, client->key, call, own,
						next, value);
	client->last_try_us = sealed_clock_us();
	return -SEALED_ERR_DETACHED;
}

/*
 * Volumes that lost their anchor together must not all come back together, and
 * the last challenge is random already.
 */
u32 sealed_client_jitter(const struct sealed_client *client, u32 most)
{
	return sealed_get32(client->request.challenge) % (most + 1);
}

void sealed_client_rest(struct sealed_client *client, u32 ms) __drops_mutex
{
	sealed_rest(client->shared,
		    ms * 500 + sealed_client_jitter(client, ms * 1000));
}

int sealed_client_ask(struct sealed_client *client,
		      enum sealed_anchor_call question,
		      struct sealed_register *value) __drops_mutex
{
	int verdict = -SEALED_ERR_UNREACHABLE;

	for (u32 tries = 0; tries < OPEN_TRIES;
	     tries += client->link_failed ? DEAD_LINK_TRIES : 1) {
		int error;

		if (tries)
			sealed_client_rest(client, FIRST_RETRY_MS);
		error = sealed_client_call(client, question, NULL, NULL, value);
		if (sealed_is_answer(error))
			return error;
		if (error != -SEALED_ERR_UNREACHABLE)
			verdict = error;
	}
	return verdict;
}

void sealed_client_show_outcome(struct sealed_client *client, int error)
{
	sealed_set_waiting(client->shared,
			   client->detached ? -SEALED_ERR_DETACHED : error);
}
