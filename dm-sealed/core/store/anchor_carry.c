// SPDX-License-Identifier: GPL-2.0-or-later
/* Blocks that go to the anchor with an advance (R38), and come back (R39). */
#include "anchor_client.h"
#include "memory.h"

#define HOLD_BYTES (SEALED_MAX_PARCELS * sizeof(struct sealed_parcel))

int sealed_client_reserve_hold(struct sealed_client *client) __drops_mutex
{
	if (client->hold || !client->link)
		return 0;
	client->hold = sealed_array_grow(client->shared, NULL, 0, HOLD_BYTES);
	return client->hold ? 0 : -ENOMEM;
}

void sealed_client_free_hold(struct sealed_client *client)
{
	if (client->hold)
		client->shared->memory_bytes -= HOLD_BYTES;
	sealed_free(client->hold);
	client->hold = NULL;
}

int sealed_client_fetch(struct sealed_client *client,
			const struct sealed_register *id) __drops_mutex
{
	struct sealed_register value = {};
	int error = sealed_client_reserve_hold(client);

	if (!error)
		error = sealed_client_ask(client, SEALED_ANCHOR_FETCH, &value);
	/* If a later commit has been made, that one's writer had flushed @id. */
	if (error ||
	    !sealed_equal(value.digest, id->digest, sizeof(id->digest)))
		return error;
	return client->reply.cargo.count;
}

struct sealed_parcel *sealed_client_hold(const struct sealed_client *client)
{
	return client->hold;
}

void sealed_client_ask_if_it_carries(struct sealed_client *client) __drops_mutex
{
	struct sealed_register value = {};

	if (client->link && !client->carries && !client->shared->stop_error &&
	    sealed_clock_us() >= client->ask_again_us)
		sealed_client_call(client, SEALED_ANCHOR_FETCH, NULL, NULL,
				   &value);
}

bool sealed_client_carries(const struct sealed_client *client)
{
	return client->carries && !client->detached;
}

void sealed_client_send_carry(struct sealed_client *client,
			      const struct sealed_register *own,
			      const struct sealed_register *next,
			      u32 count) __drops_mutex
{
	struct sealed_register unused;
	int error;

	if (client->detached || client->shared->stop_error)
		return;
	client->busy = true;
	sealed_unlock(client->shared);
	error = sealed_anchor_build_carry(&client->request, client->key,
					  client->uuid, own, next, client->hold,
					  count);
	if (!error)
		error = sealed_link_send(client->link, client->hold,
					 count * sizeof(*client->hold));
	if (!error)
		error = sealed_link_send(client->link, &client->request,
					 sizeof(client->request));
	if (error)
		sealed_client_end_call(client, client->key, error, &unused);
	else
		sealed_lock(client->shared);
	client->carrying = !error;
}

int sealed_client_end_carry(struct sealed_client *client,
			    struct sealed_register *value) __drops_mutex
{
	int error;

	client->carrying = false;
	sealed_unlock(client->shared);
	error = sealed_link_receive(client->link, &client->reply,
				    sizeof(client->reply));
	error = sealed_client_end_call(client, client->key, error, value);
	sealed_count(client->shared, SEALED_COUNT_CARRIED_COMMITS, !error);
	return error;
}
