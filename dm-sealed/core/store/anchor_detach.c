// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaving an anchor, and attaching to another, or under another subkey. */
#include "anchor_client.h"
#include "scheduler.h"
#include "state.h"

/* What a restore at another anchor adds to the epoch, besides its ticket. */
#define RESTORE_EPOCH_GAP BIT_ULL(32)
#define ATTACH_PATIENCE_US (3 * 1000000ULL)

bool sealed_client_is_detached(const struct sealed_client *client)
{
	return client->detached;
}

int sealed_client_detach(struct sealed_client *client,
			 u32 *ticket) __drops_mutex
{
	struct sealed_shared *shared = client->shared;

	for (;;) {
		if (!client->detached)
			client->ticket = *ticket;
		client->detached = true;
		if (shared->stop_error)
			return shared->stop_error;
		sealed_client_show_outcome(client, 0);
		/* Its answer may yet move our register, or fence us (R40). */
		if (!client->busy)
			break;
		/* A carry also waits for the disk. */
		if (sealed_wait_error(shared))
			return sealed_wait_error(shared);
		sealed_wait(shared, &shared->progress);
	}
	*ticket = client->ticket;
	return 0;
}

int sealed_client_await_attach(struct sealed_client *client,
			       bool moved) __drops_mutex
{
	struct sealed_shared *shared = client->shared;
	u64 start_us = sealed_clock_us(), turn;

	if (!client->detached)
		return shared->stop_error;
	turn = ++client->attaches_asked;
	client->must_have_moved = moved;
	sealed_wake(shared, &shared->progress);
	sealed_wake_tasks(shared);
	while (client->attaches_tried < turn && !shared->stop_error) {
		/* A commit waits for the resume, and the resume may wait for us. */
		if (shared->pauses && !client->attaching &&
		    sealed_clock_us() - start_us > ATTACH_PATIENCE_US) {
			client->attaches_tried = client->attaches_asked;
			client->attach_error = -EAGAIN;
			break;
		}
		sealed_wait_ms(shared, &shared->progress, LAST_RETRY_MS);
	}
	return shared->stop_error ?: client->attach_error;
}

static bool has_key(const struct sealed_client *client, const u8 *key)
{
	return sealed_equal(client->key, key, SEALED_KEY_BYTES);
}

int sealed_client_offer_key(struct sealed_client *client,
			    const u8 key[SEALED_KEY_BYTES])
{
	if (client->has_offer)
		return -EBUSY;
	if (has_key(client, key))
		return -EALREADY;
	memcpy(client->offered_key, key, SEALED_KEY_BYTES);
	client->has_offer = true;
	return 0;
}

int sealed_client_await_new_key(struct sealed_client *client) __drops_mutex
{
	int error = sealed_client_await_attach(client, false);

	return has_key(client, client->offered_key) ? 0 : error ?: -EINVAL;
}

void sealed_client_end_offer(struct sealed_client *client)
{
	sealed_wipe(client->offered_key, sizeof(client->offered_key));
	client->has_offer = false;
}

bool sealed_client_attach_is_due(const struct sealed_client *client)
{
	return client->attaches_tried < client->attaches_asked &&
	       !client->shared->stop_error;
}

/* Any other epoch may be that of a copy that was opened meanwhile (R41). */
static bool can_account_for(const struct sealed_client *client, const u8 *key,
			    const struct sealed_register *own,
			    const struct sealed_register *next,
			    struct sealed_register value)
{
	struct sealed_register restored = *own;

	restored.epoch += RESTORE_EPOCH_GAP + client->ticket;
	/* The change of key has raised it, and an open would have done so again. */
	if (!has_key(client, key))
		value.epoch--;
	else if (sealed_register_equal(&value, &restored))
		return true;
	return sealed_register_equal(&value, own) ||
	       (next && sealed_register_equal(&value, next));
}

static int try_attach(struct sealed_client *client, const u8 *key,
		      struct sealed_register *own,
		      const struct sealed_register *next) __drops_mutex
{
	struct sealed_register value = {};
	int error = sealed_client_round_trip(client, key, SEALED_ANCHOR_READ,
					     NULL, NULL, &value);

	if (error)
		return error;
	/* The old anchor has the same subkey, and the host chooses who answers. */
	if (client->must_have_moved && value.epoch == own->epoch)
		return -SEALED_ERR_FALSE_ANCHOR;
	if (!can_account_for(client, key, own, next, value))
		return -SEALED_ERR_FENCED;

	memcpy(client->key, key, SEALED_KEY_BYTES);
	own->epoch = value.epoch;
	client->detached = false;
	client->carries = false;
	client->ask_again_us = 0;
	sealed_client_show_outcome(client, 0);
	return 0;
}

void sealed_client_attach(struct sealed_client *client,
			  struct sealed_register *own,
			  const struct sealed_register *next) __drops_mutex
{
	struct sealed_shared *shared = client->shared;
	u64 turn = client->attaches_asked;
	u8 key[SEALED_KEY_BYTES];
	int error;

	client->attaching = true;
	/* A copy, since the offer may end while the request is under way. */
	memcpy(key, client->has_offer ? client->offered_key : client->key,
	       sizeof(key));
	error = client->detached ? try_attach(client, key, own, next) : 0;
	sealed_wipe(key, sizeof(key));
	/* The link may have another address, which is the new anchor's. */
	if (error && !client->link_failed) {
		sealed_unlock(shared);
		sealed_link_reset(client->link);
		sealed_lock(shared);
	}
	client->attaching = false;
	client->attach_error = error;
	client->attaches_tried = turn;
	sealed_wake(shared, &shared->progress);
}
