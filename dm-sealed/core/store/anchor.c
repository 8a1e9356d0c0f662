// SPDX-License-Identifier: GPL-2.0-or-later
/* The register: reading it, taking it, advancing it, and watching it. */
#include "anchor_client.h"
#include "memory.h"
#include "scheduler.h"
#include "state.h"

int sealed_client_create(struct sealed_shared *shared, struct sealed_link *link,
			 const u8 key[SEALED_KEY_BYTES],
			 const u8 uuid[SEALED_UUID_BYTES],
			 struct sealed_client **result)
{
	struct sealed_client *client =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*client));
	int error;

	if (!client)
		return -ENOMEM;
	client->shared = shared;
	client->link = link;
	memcpy(client->uuid, uuid, SEALED_UUID_BYTES);
	error = sealed_hkdf(key, uuid, SEALED_ANCHOR_KEY_INFO, client->key);
	if (error)
		sealed_client_destroy(client);
	else
		*result = client;
	return error;
}

void sealed_client_destroy(struct sealed_client *client)
{
	if (!client)
		return;
	sealed_wipe(client->key, sizeof(client->key));
	sealed_free(client->hold);
	sealed_free(client);
}

int sealed_client_read(struct sealed_client *client,
		       struct sealed_register *value) __drops_mutex
{
	return sealed_client_ask(client, SEALED_ANCHOR_READ, value);
}

int sealed_client_acquire(struct sealed_client *client,
			  struct sealed_register *own) __drops_mutex
{
	struct sealed_register value = {};
	int error = sealed_client_call(client, SEALED_ANCHOR_ACQUIRE, own, NULL,
				       &value);

	if (!error)
		own->epoch = value.epoch;
	return error;
}

static int fence(struct sealed_client *client, int error,
		 const struct sealed_register *own,
		 const struct sealed_register *value)
{
	const char *reason =
		"another copy was opened, written or restored; close this one";

	if (error == -SEALED_ERR_RETIRED)
		reason = sealed_error_text(error);
	else if (value->epoch <= own->epoch && value->sequence < own->sequence)
		reason = sealed_error_text(-SEALED_ERR_ANCHOR_BEHIND);
	return sealed_stop(client->shared, SEALED_STATE_FENCED,
			   -SEALED_ERR_FENCED, reason);
}

/* A repeat needs no cargo, since the disk has it by then. */
static int try_advance(struct sealed_client *client,
		       const struct sealed_register *own,
		       const struct sealed_register *next,
		       struct sealed_register *value) __drops_mutex
{
	if (client->carrying)
		return sealed_client_end_carry(client, value);
	return sealed_client_call(client, SEALED_ANCHOR_ADVANCE, own, next,
				  value);
}

static bool timed_out(const struct sealed_client *client, u64 start_us)
{
	u32 timeout_ms = client->shared->options.anchor_timeout_ms;

	return timeout_ms &&
	       client->last_try_us - start_us >= timeout_ms * 1000ULL;
}

/* It is repeated until its outcome is known, and no other is begun (R21). */
int sealed_client_advance(struct sealed_client *client,
			  struct sealed_register *own,
			  struct sealed_register *next) __drops_mutex
{
	struct sealed_shared *shared = client->shared;
	u64 start_us = sealed_clock_us();
	struct sealed_register value = {};
	u32 delay_ms = 0;
	int error;

	if (!client->link)
		return shared->stop_error;
	for (;;) {
		if (!client->carrying && sealed_client_attach_is_due(client))
			sealed_client_attach(client, own, next);
		if (shared->stop_error)
			return shared->stop_error;
		next->epoch = own->epoch;
		error = try_advance(client, own, next, &value);
		if (error != -SEALED_ERR_DETACHED) {
			sealed_count(shared, SEALED_COUNT_ANCHOR_ADVANCES, 1);
			sealed_trace(SEALED_TRACE_ANCHOR, shared->name,
				     next->sequence,
				     client->last_try_us - start_us, error);
		}
		if (sealed_is_answer(error))
			break;
		if (timed_out(client, start_us))
			return sealed_stop(
				shared, SEALED_STATE_READ_ONLY,
				-SEALED_ERR_UNREACHABLE,
				"the anchor did not answer within anchor_timeout; reopen the volume once it is back");
		if (client->detached) {
			if (!sealed_client_attach_is_due(client))
				sealed_wait_ms(shared, &shared->progress,
					       LAST_RETRY_MS);
			continue;
		}

		/* The first retry is at once: the anchor may just have hung up. */
		sealed_count(shared, SEALED_COUNT_ANCHOR_RETRIES, 1);
		if (delay_ms)
			sealed_client_show_outcome(client, error);
		sealed_client_rest(client, delay_ms);
		delay_ms = clamp_t(u32, delay_ms * 2, FIRST_RETRY_MS,
				   LAST_RETRY_MS);
	}
	/* Somebody else has the register now (G6). */
	if (error)
		return fence(client, error, own, &value);

	sealed_client_show_outcome(client, 0);
	sealed_histogram_add(&client->latency, client->last_try_us - start_us);
	return 0;
}

static bool is_still_ours(const struct sealed_client *client,
			  const struct sealed_register *own,
			  const struct sealed_register *value)
{
	/* A writer harms a reader only by committing, which frees blocks. */
	if (client->shared->read_only)
		return sealed_equal(value->digest, own->digest,
				    SEALED_DIGEST_BYTES);
	/* An advance that timed out may have taken effect. */
	return value->epoch == own->epoch && value->sequence >= own->sequence;
}

/* Without it, a fenced copy would serve old data until it commits (R23). */
static void ask_if_ours(struct sealed_client *client,
			const struct sealed_register *own) __drops_mutex
{
	struct sealed_register value = {};
	int error = sealed_client_call(client, SEALED_ANCHOR_READ, NULL, NULL,
				       &value);

	if (!sealed_is_answer(error))
		error = sealed_client_call(client, SEALED_ANCHOR_READ, NULL,
					   NULL, &value);
	if (!sealed_is_answer(error))
		sealed_client_show_outcome(client, error);
	else if (error || !is_still_ours(client, own, &value))
		fence(client, error, own, &value);
	else
		sealed_client_show_outcome(client, 0);
}

/* Never longer than the option, which bounds how late a fence is noticed. */
static u32 heartbeat_ms(const struct sealed_client *client)
{
	u32 period_ms = client->shared->options.anchor_heartbeat_ms;

	if (!client->link || sealed_read_error(client->shared))
		return 0;
	return period_ms - sealed_client_jitter(client, period_ms / 4);
}

u32 sealed_client_heartbeat(struct sealed_client *client,
			    const struct sealed_register *own) __drops_mutex
{
	u32 period_ms = heartbeat_ms(client);
	u64 since_ms;

	if (!period_ms)
		return 0;
	since_ms = (sealed_clock_us() - client->last_try_us) / 1000;
	if (since_ms < period_ms)
		return period_ms - since_ms;
	ask_if_ours(client, own);
	return heartbeat_ms(client);
}

void sealed_client_status(const struct sealed_client *client,
			  struct sealed_status *status)
{
	status->anchor_latency = sealed_histogram_latency(&client->latency);
	status->detached = client->detached;
	memcpy(status->uuid, client->uuid, SEALED_UUID_BYTES);
}

int sealed_client_sign(const struct sealed_client *client,
		       const struct sealed_register *evidence,
		       u8 mac[SEALED_DIGEST_BYTES])
{
	u8 key[SEALED_KEY_BYTES];
	int error;

	sealed_lock(client->shared);
	memcpy(key, client->key, sizeof(key));
	sealed_unlock(client->shared);
	error = sealed_evidence_mac(key, client->uuid, evidence, mac);
	sealed_wipe(key, sizeof(key));
	return error;
}
