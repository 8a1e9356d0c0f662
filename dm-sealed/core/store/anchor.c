// SPDX-License-Identifier: GPL-2.0-or-later
#include "anchor.h"

#include "histogram.h"
#include "memory.h"
#include "scheduler.h"
#include "state.h"

#define FIRST_RETRY_MS 10
#define LAST_RETRY_MS 1000
/* An anchor that does not carry may be replaced by one that does. */
#define ASK_AGAIN_US (60 * 1000000ULL)

/* Open gives each of several addresses a chance, but a dead link only two. */
#define OPEN_TRIES 8
#define DEAD_LINK_TRIES 4

/* What a restore at another anchor adds to the epoch, besides its ticket. */
#define RESTORE_EPOCH_GAP BIT_ULL(32)
#define ATTACH_PATIENCE_US (3 * 1000000ULL)

struct sealed_client {
	struct sealed_shared *shared;
	struct sealed_link *link;
	u8 key[SEALED_KEY_BYTES]; /* for calls, and so read with no lock */
	/* The same, except while an attach tries the next. */
	u8 known_key[SEALED_KEY_BYTES];
	u8 offered_key[SEALED_KEY_BYTES];
	bool has_offer;
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_anchor_message request, reply;
	u64 last_try_us;
	bool link_failed; /* in that try */
	bool busy; /* a request is under way */
	struct sealed_histogram latency;

	struct sealed_parcel *hold;
	bool carries; /* as far as we know */
	u64 ask_again_us; /* if not */
	bool carrying; /* a carry has been sent, and its reply not read */

	bool detached;
	bool must_have_moved, attaching;
	u32 ticket;
	u64 attaches_asked, attaches_tried;
	int attach_error; /* of the last try */
};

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
	if (link)
		client->hold = sealed_alloc_counted(
			&shared->memory_bytes,
			SEALED_MAX_PARCELS * sizeof(*client->hold));
	error = link && !client->hold ?
			-ENOMEM :
			sealed_hkdf(key, uuid, SEALED_ANCHOR_KEY_INFO,
				    client->key);
	memcpy(client->known_key, client->key, SEALED_KEY_BYTES);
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
	sealed_wipe(client->known_key, sizeof(client->known_key));
	sealed_free(client->hold);
	sealed_free(client);
}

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

static bool is_answer(int error)
{
	return !error || error == -SEALED_ERR_FENCED ||
	       error == -SEALED_ERR_RETIRED;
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

/* Takes the mutex back, after the link has given the reply or @error. */
static int end_call(struct sealed_client *client, int error,
		    struct sealed_register *value) __acquires(sealed_mutex)
{
	bool fetches = client->request.call == SEALED_ANCHOR_FETCH;
	enum sealed_anchor_status status = SEALED_ANCHOR_UNAVAILABLE;

	client->link_failed = error;
	if (!error)
		status = sealed_anchor_check(&client->request, &client->reply,
					     client->key, value);
	error = status_error(status);
	if (fetches && !error)
		error = receive_cargo(client);
	if (fetches && status == SEALED_ANCHOR_UNSUPPORTED)
		error = -SEALED_ERR_UNSUPPORTED;
	else if (!is_answer(error) && !client->link_failed)
		sealed_link_reset(client->link);
	client->last_try_us = sealed_clock_us();

	sealed_lock(client->shared);
	if (fetches || !is_answer(error)) {
		client->carries = fetches && !error && client->reply.will_carry;
		client->ask_again_us =
			fetches ? client->last_try_us + ASK_AGAIN_US : 0;
	}
	client->busy = false;
	if (client->detached)
		sealed_wake(client->shared, &client->shared->progress);
	return error;
}

static int round_trip(struct sealed_client *client,
		      enum sealed_anchor_call call,
		      const struct sealed_register *own,
		      const struct sealed_register *next,
		      struct sealed_register *value) __drops_mutex
{
	int error;

	client->busy = true;
	sealed_unlock(client->shared);
	error = sealed_anchor_build(&client->request, client->key, client->uuid,
				    call, own, next);
	if (!error)
		error = sealed_link_exchange(client->link, &client->request,
					     &client->reply,
					     sizeof(client->reply));
	return end_call(client, error, value);
}

static int call(struct sealed_client *client, enum sealed_anchor_call call,
		const struct sealed_register *own,
		const struct sealed_register *next,
		struct sealed_register *value) __drops_mutex
{
	if (!client->detached)
		return round_trip(client, call, own, next, value);
	client->last_try_us = sealed_clock_us();
	return -SEALED_ERR_DETACHED;
}

/*
 * From 0 to @most. Volumes that lost their anchor together must not all come
 * back together, and the last challenge is random already.
 */
static u32 jitter(const struct sealed_client *client, u32 most)
{
	return sealed_get32(client->request.challenge) % (most + 1);
}

/* For @ms, on average. */
static void rest(struct sealed_client *client, u32 ms) __drops_mutex
{
	sealed_rest(client->shared, ms * 500 + jitter(client, ms * 1000));
}

/* For open, which does not wait for an anchor that is away. */
static int ask(struct sealed_client *client, enum sealed_anchor_call question,
	       struct sealed_register *value) __drops_mutex
{
	int verdict = -SEALED_ERR_UNREACHABLE;

	for (u32 tries = 0; tries < OPEN_TRIES;
	     tries += client->link_failed ? DEAD_LINK_TRIES : 1) {
		int error;

		if (tries)
			rest(client, FIRST_RETRY_MS);
		error = call(client, question, NULL, NULL, value);
		if (is_answer(error))
			return error;
		if (error != -SEALED_ERR_UNREACHABLE)
			verdict = error;
	}
	return verdict;
}

int sealed_client_read(struct sealed_client *client,
		       struct sealed_register *value) __drops_mutex
{
	return ask(client, SEALED_ANCHOR_READ, value);
}

int sealed_client_fetch(struct sealed_client *client,
			const struct sealed_register *id) __drops_mutex
{
	struct sealed_register value = {};
	int error = ask(client, SEALED_ANCHOR_FETCH, &value);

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

int sealed_client_acquire(struct sealed_client *client,
			  struct sealed_register *own) __drops_mutex
{
	struct sealed_register value = {};
	int error = call(client, SEALED_ANCHOR_ACQUIRE, own, NULL, &value);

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

static void show_outcome(struct sealed_client *client, int error)
{
	sealed_set_waiting(client->shared,
			   client->detached ? -SEALED_ERR_DETACHED : error);
}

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
		show_outcome(client, 0);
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
	return sealed_equal(client->known_key, key, SEALED_KEY_BYTES);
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
static bool can_account_for(const struct sealed_client *client,
			    const struct sealed_register *own,
			    const struct sealed_register *next,
			    struct sealed_register value)
{
	struct sealed_register restored = *own;

	restored.epoch += RESTORE_EPOCH_GAP + client->ticket;
	/* The change of key has raised it, and an open would have done so again. */
	if (!has_key(client, client->key))
		value.epoch--;
	else if (sealed_register_equal(&value, &restored))
		return true;
	return sealed_register_equal(&value, own) ||
	       (next && sealed_register_equal(&value, next));
}

void sealed_client_attach(struct sealed_client *client,
			  struct sealed_register *own,
			  const struct sealed_register *next) __drops_mutex
{
	struct sealed_shared *shared = client->shared;
	u64 turn = client->attaches_asked;
	struct sealed_register value = {};
	int error = 0;

	client->attaching = true;
	if (client->has_offer)
		memcpy(client->key, client->offered_key, SEALED_KEY_BYTES);
	if (client->detached)
		error = round_trip(client, SEALED_ANCHOR_READ, NULL, NULL,
				   &value);
	/* The old anchor has the same subkey, and the host chooses who answers. */
	if (client->detached && !error && client->must_have_moved &&
	    value.epoch == own->epoch)
		error = -SEALED_ERR_FALSE_ANCHOR;
	if (client->detached && !error) {
		if (can_account_for(client, own, next, value)) {
			memcpy(client->known_key, client->key,
			       SEALED_KEY_BYTES);
			own->epoch = value.epoch;
			client->detached = false;
			client->carries = false;
			client->ask_again_us = 0;
			show_outcome(client, 0);
		} else {
			error = -SEALED_ERR_FENCED;
		}
	}
	memcpy(client->key, client->known_key, SEALED_KEY_BYTES);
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

void sealed_client_ask_if_it_carries(struct sealed_client *client) __drops_mutex
{
	struct sealed_register value = {};

	if (client->link && !client->carries && !client->shared->stop_error &&
	    sealed_clock_us() >= client->ask_again_us)
		call(client, SEALED_ANCHOR_FETCH, NULL, NULL, &value);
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
		end_call(client, error, &unused);
	else
		sealed_lock(client->shared);
	client->carrying = !error;
}

/* A repeat needs no cargo, since the disk has it by then. */
static int try_advance(struct sealed_client *client,
		       const struct sealed_register *own,
		       const struct sealed_register *next,
		       struct sealed_register *value) __drops_mutex
{
	int error;

	if (!client->carrying)
		return call(client, SEALED_ANCHOR_ADVANCE, own, next, value);
	client->carrying = false;
	sealed_unlock(client->shared);
	error = sealed_link_receive(client->link, &client->reply,
				    sizeof(client->reply));
	error = end_call(client, error, value);
	sealed_count(client->shared, SEALED_COUNT_CARRIED_COMMITS, !error);
	return error;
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
		if (is_answer(error))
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
			show_outcome(client, error);
		rest(client, delay_ms);
		delay_ms = clamp_t(u32, delay_ms * 2, FIRST_RETRY_MS,
				   LAST_RETRY_MS);
	}
	/* Somebody else has the register now (G6). */
	if (error)
		return fence(client, error, own, &value);

	show_outcome(client, 0);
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
	int error = call(client, SEALED_ANCHOR_READ, NULL, NULL, &value);

	if (!is_answer(error))
		error = call(client, SEALED_ANCHOR_READ, NULL, NULL, &value);
	if (!is_answer(error))
		show_outcome(client, error);
	else if (error || !is_still_ours(client, own, &value))
		fence(client, error, own, &value);
	else
		show_outcome(client, 0);
}

/* Never longer than the option, which bounds how late a fence is noticed. */
static u32 heartbeat_ms(const struct sealed_client *client)
{
	u32 period_ms = client->shared->options.anchor_heartbeat_ms;

	if (!client->link || sealed_read_error(client->shared))
		return 0;
	return period_ms - jitter(client, period_ms / 4);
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
	memcpy(key, client->known_key, sizeof(key));
	sealed_unlock(client->shared);
	error = sealed_evidence_mac(key, client->uuid, evidence, mac);
	sealed_wipe(key, sizeof(key));
	return error;
}
