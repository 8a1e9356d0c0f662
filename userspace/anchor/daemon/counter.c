// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter.h"

#include "broker.h"

_Static_assert(SEALED_COUNTER_RECORD_BYTES == SEALED_RECORD_BYTES,
	       "a message holds one record");

static const u8 *volume(const void *request)
{
	const struct sealed_counter_message *message = request;

	return message->uuid;
}

static bool is_commit(const void *request)
{
	const struct sealed_counter_message *message = request;
	struct sealed_record next;

	return message->preamble.call == SEALED_COUNTER_SWAP &&
	       !sealed_record_decode(message->record, &next) &&
	       next.call == SEALED_ANCHOR_ADVANCE;
}

static bool is_from(const struct anchord_identity *identity,
		    const struct anchord_member *member, bool trusted,
		    const void *request)
{
	const struct sealed_counter_message *message = request;
	u8 key[SEALED_KEY_BYTES];

	if (member->route != SEALED_ROUTE_ENCLAVE)
		return false;
	if (!trusted)
		trusted =
			!anchord_counter_key(identity, &message->ticket, key) &&
			sealed_counter_is_authentic(message, key);
	sealed_wipe(key, sizeof(key));
	return trusted;
}

static enum sealed_anchor_status load(struct sealed_store *store,
				      const u8 *uuid,
				      struct sealed_record *stored,
				      u8 bytes[SEALED_RECORD_BYTES])
{
	if (store->load(store, uuid, stored))
		return SEALED_ANCHOR_UNAVAILABLE;
	/* The guest reads the reply, and a direct volume's key is in clear. */
	if (stored->route != SEALED_ROUTE_ENCLAVE)
		sealed_wipe(stored->key, sizeof(stored->key));
	if (stored->number)
		sealed_record_encode(stored, bytes);
	return SEALED_ANCHOR_OK;
}

static int describe_parcels(struct sealed_store *store,
			    struct sealed_cargo *cargo)
{
	const struct sealed_call *call =
		container_of(store, struct anchord_view, store)->call;

	return sealed_cargo_describe(cargo, call->parcels, call->parcel_count);
}

static enum sealed_anchor_status
swap(struct sealed_store *store, const struct sealed_counter_message *request)
{
	u8 bytes[SEALED_RECORD_BYTES] = {}, digest[SEALED_DIGEST_BYTES];
	bool is_carry = request->preamble.call == SEALED_COUNTER_CARRY;
	struct sealed_record stored, next;
	int error;

	if (is_carry && !store->carries)
		return SEALED_ANCHOR_UNSUPPORTED;
	if (sealed_record_decode(request->record, &next) ||
	    next.route != SEALED_ROUTE_ENCLAVE ||
	    (is_carry && next.call != SEALED_ANCHOR_ADVANCE))
		return SEALED_ANCHOR_MALFORMED;
	if (load(store, request->uuid, &stored, bytes) ||
	    (is_carry && describe_parcels(store, &next.cargo)) ||
	    sealed_counter_replaces(bytes, is_carry ? &next.cargo : NULL,
				    digest))
		return SEALED_ANCHOR_UNAVAILABLE;
	/*
	 * The number alone is not enough. The enclave may have built on a record
	 * that the guest offered, and one that lost a race is as well sealed as
	 * the one that won.
	 */
	if (stored.route == SEALED_ROUTE_DIRECT ||
	    next.number != stored.number + 1 ||
	    !sealed_equal(request->replaces, digest, sizeof(digest)))
		return SEALED_ANCHOR_CONFLICT;

	if (sealed_record_keeps_cargo(&next))
		next.cargo = stored.cargo;
	error = store->swap(store, request->uuid, &next);
	if (error == -EDQUOT)
		return SEALED_ANCHOR_FULL;
	return error ? SEALED_ANCHOR_UNAVAILABLE : SEALED_ANCHOR_OK;
}

/* An enclave fetches before it has checked any key, so not just any volume's. */
static bool gives_cargo(const void *reply)
{
	const struct sealed_counter_message *message = reply;
	struct sealed_record record;

	return message->preamble.call == SEALED_COUNTER_FETCH &&
	       !message->preamble.status &&
	       !sealed_record_decode(message->record, &record) &&
	       record.route == SEALED_ROUTE_ENCLAVE;
}

/* On OK, @reply has the record that the store now holds. */
static enum sealed_anchor_status
serve(struct sealed_store *store, const struct sealed_counter_message *request,
      struct sealed_counter_message *reply)
{
	u8 call = request->preamble.call, *notes = reply->preamble.reserved;
	enum sealed_anchor_status status;
	struct sealed_record stored;

	if (call == SEALED_COUNTER_SWAP || call == SEALED_COUNTER_CARRY) {
		status = swap(store, request);
		if (!status)
			memcpy(reply->record, request->record,
			       SEALED_RECORD_BYTES);
		return status;
	}
	status = load(store, request->uuid, &stored, reply->record);
	if (!status && gives_cargo(reply)) {
		notes[SEALED_COUNTER_PARCELS] = stored.cargo.count;
		notes[SEALED_COUNTER_WILL_CARRY] = store->carries;
		memcpy(reply->cargo_digest, stored.cargo.digest,
		       SEALED_DIGEST_BYTES);
	}
	return status;
}

static void begin_reply(const struct sealed_counter_message *request,
			struct sealed_counter_message *reply,
			enum sealed_anchor_status status)
{
	sealed_preamble_set(&reply->preamble, SEALED_COUNTER_MAGIC,
			    SEALED_ANCHOR_REPLY, request->preamble.call,
			    status);
	reply->ticket = request->ticket;
	memcpy(reply->uuid, request->uuid, sizeof(reply->uuid));
	memcpy(reply->challenge, request->challenge, sizeof(reply->challenge));
}

static void handle(const struct anchord_identity *identity,
		   struct sealed_store *store, const void *in, void *out)
{
	const struct sealed_counter_message *request = in;
	struct sealed_counter_message *reply = out;
	u8 key[SEALED_KEY_BYTES], call = request->preamble.call;

	if (call < SEALED_COUNTER_LOAD || call > SEALED_COUNTER_CARRY ||
	    !sealed_preamble_is(&request->preamble, SEALED_COUNTER_MAGIC,
				SEALED_ANCHOR_REQUEST, call)) {
		begin_reply(request, reply, SEALED_ANCHOR_UNSUPPORTED);
	} else if (anchord_counter_key(identity, &request->ticket, key) ||
		   !sealed_counter_is_authentic(request, key)) {
		sealed_daemon_log_limited(
			"refused a call to the counter: it is not from a trusted enclave");
		begin_reply(request, reply, SEALED_ANCHOR_DENIED);
	} else {
		begin_reply(request, reply, SEALED_ANCHOR_OK);
		reply->preamble.status = serve(store, request, reply);
		if (sealed_counter_mac(reply, key, reply->mac))
			reply->preamble.status = SEALED_ANCHOR_UNAVAILABLE;
	}
	sealed_wipe(key, sizeof(key));
}

static void unavailable(const void *request, void *reply)
{
	begin_reply(request, reply, SEALED_ANCHOR_UNAVAILABLE);
}

const struct anchord_protocol anchord_counter_protocol = {
	.framing = { SEALED_COUNTER_MAGIC,
		     sizeof(struct sealed_counter_message),
		     sizeof(struct sealed_counter_message) },
	.volume = volume,
	.is_from = is_from,
	.is_commit = is_commit,
	.handle = handle,
	.gives_cargo = gives_cargo,
	.unavailable = unavailable,
};

static void refuse_quote(const void *request, void *reply)
{
	sealed_quote_refuse(reply, SEALED_ANCHOR_WRONG_ROUTE);
}

static void handle_quote(const struct anchord_identity *identity,
			 struct sealed_store *store, const void *request,
			 void *reply)
{
	refuse_quote(request, reply);
}

const struct anchord_protocol anchord_quote_protocol = {
	.framing = { SEALED_QUOTE_MAGIC, sizeof(struct sealed_quote),
		     sizeof(struct sealed_quote) },
	.volume = anchord_no_volume,
	.handle = handle_quote,
	.unavailable = refuse_quote,
};
