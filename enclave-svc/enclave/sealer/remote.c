// SPDX-License-Identifier: GPL-2.0-or-later
#include "remote.h"

#include "esgx/runtime.h"

static int fail(struct sealer_remote *remote, enum sealer_outcome outcome)
{
	remote->failure = outcome;
	return outcome ? -EIO : 0;
}

/* The challenge is new, so the host cannot answer with an old record. */
static bool is_reply_to(const struct sealed_counter_message *request,
			const struct sealed_counter_message *reply)
{
	struct sealed_preamble preamble = reply->preamble;

	if (preamble.call == SEALED_COUNTER_FETCH) {
		preamble.reserved[SEALED_COUNTER_PARCELS] = 0;
		preamble.reserved[SEALED_COUNTER_WILL_CARRY] = 0;
	}
	return sealed_counter_is_authentic(reply, sealer_keys()->counter) &&
	       sealed_preamble_is(&preamble, SEALED_COUNTER_MAGIC,
				  SEALED_ANCHOR_REPLY,
				  request->preamble.call) &&
	       !memcmp(reply->uuid, request->uuid, sizeof(reply->uuid)) &&
	       !memcmp(reply->challenge, request->challenge,
		       sizeof(reply->challenge));
}

/*
 * Completes @request. After OK, @reply is the counter's own answer to it, or says
 * UNSUPPORTED: an older counter does not authenticate that, and it goes on to the
 * client as a mere claim.
 */
static enum sealer_outcome exchange(struct sealer_remote *remote,
				    enum sealed_counter_call call,
				    const u8 *uuid,
				    struct sealed_counter_message *request,
				    struct sealed_counter_message *reply)
{
	const struct sealer_keys *keys = sealer_keys();

	sealed_preamble_set(&request->preamble, SEALED_COUNTER_MAGIC,
			    SEALED_ANCHOR_REQUEST, call, 0);
	request->ticket = keys->ticket;
	memcpy(request->uuid, uuid, sizeof(request->uuid));
	if (sealed_random(request->challenge, sizeof(request->challenge)) ||
	    sealed_counter_mac(request, keys->counter, request->mac))
		return SEALER_FAILED;

	remote->mailbox->counter = *request;
	if (esgx_yield(0))
		return SEALER_COUNTER_SILENT;
	esgx_copy_in(reply, &remote->mailbox->counter, sizeof(*reply));

	if (reply->preamble.status == SEALED_ANCHOR_DENIED)
		return SEALER_COUNTER_DENIED;
	if (reply->preamble.status == SEALED_ANCHOR_UNAVAILABLE)
		return SEALER_COUNTER_UNAVAILABLE;
	if (reply->preamble.status == SEALED_ANCHOR_UNSUPPORTED &&
	    call >= SEALED_COUNTER_FETCH)
		return SEALER_OK;
	return is_reply_to(request, reply) ? SEALER_OK : SEALER_COUNTER_FALSE;
}

static enum sealer_outcome open_record(const u8 *uuid, const u8 *bytes,
				       struct sealed_record *record)
{
	memset(record, 0, sizeof(*record));
	if (sealed_is_zero(bytes, SEALED_RECORD_BYTES))
		return SEALER_OK;
	if (sealed_record_decode(bytes, record))
		return SEALER_RECORD_FALSE;
	/* The other route's comes without a key, only to be refused. */
	if (record->route != SEALED_ROUTE_ENCLAVE)
		return SEALER_OK;
	return sealer_unseal(uuid, bytes, record);
}

static int ask_counter(struct sealer_remote *remote, const u8 *uuid,
		       struct sealed_record *record)
{
	struct sealed_counter_message request = {}, reply;
	const u8 *notes = reply.preamble.reserved;
	enum sealer_outcome outcome;

	outcome = exchange(remote,
			   remote->fetches ? SEALED_COUNTER_FETCH :
					     SEALED_COUNTER_LOAD,
			   uuid, &request, &reply);
	if (outcome)
		return fail(remote, outcome);
	if (reply.preamble.status == SEALED_ANCHOR_UNSUPPORTED)
		return -EOPNOTSUPP;
	if (reply.preamble.status)
		return fail(remote, SEALER_COUNTER_UNAVAILABLE);

	memcpy(remote->loaded, reply.record, sizeof(remote->loaded));
	outcome = open_record(uuid, reply.record, record);
	if (remote->fetches) {
		remote->store.carries = notes[SEALED_COUNTER_WILL_CARRY];
		record->cargo.count = notes[SEALED_COUNTER_PARCELS];
		memcpy(record->cargo.digest, reply.cargo_digest,
		       SEALED_DIGEST_BYTES);
	}
	return fail(remote, outcome);
}

static int load(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		struct sealed_record *record)
{
	struct sealer_remote *remote =
		container_of(store, struct sealer_remote, store);

	remote->is_guessing = false;
	if (remote->may_guess) {
		remote->may_guess = false;
		esgx_copy_in(remote->loaded, remote->mailbox->hint,
			     sizeof(remote->loaded));
		remote->is_guessing =
			!sealer_unseal(uuid, remote->loaded, record);
	}
	return remote->is_guessing ? 0 : ask_counter(remote, uuid, record);
}

static int swap(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		const struct sealed_record *record)
{
	struct sealer_remote *remote =
		container_of(store, struct sealer_remote, store);
	struct sealed_counter_message request = {}, reply;
	bool is_carry = sealed_record_brings_cargo(record);
	enum sealer_outcome outcome;

	if (sealed_counter_replaces(remote->loaded,
				    is_carry ? &record->cargo : NULL,
				    request.replaces))
		return fail(remote, SEALER_FAILED);
	outcome = sealer_seal(uuid, record, request.record);
	if (!outcome)
		outcome = exchange(remote,
				   is_carry ? SEALED_COUNTER_CARRY :
					      SEALED_COUNTER_SWAP,
				   uuid, &request, &reply);
	if (outcome)
		return fail(remote, outcome);

	switch (reply.preamble.status) {
	case SEALED_ANCHOR_OK:
		remote->is_guessing = false;
		return 0;
	case SEALED_ANCHOR_CONFLICT:
		return -EAGAIN;
	case SEALED_ANCHOR_FULL:
		return -EDQUOT;
	case SEALED_ANCHOR_UNSUPPORTED:
		return -EOPNOTSUPP;
	default:
		return fail(remote, SEALER_COUNTER_UNAVAILABLE);
	}
}

void sealer_remote_init(struct sealer_remote *remote,
			struct sealer_mailbox *mailbox)
{
	*remote = (struct sealer_remote){
		/* If the counter does not, it says so. */
		.store = { .load = load, .swap = swap, .carries = true },
		.mailbox = mailbox,
	};
}
