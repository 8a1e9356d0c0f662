// SPDX-License-Identifier: GPL-2.0-or-later
#include "service.h"

#include "register.h"
#include "sealed/anchor_proof.h"

/* A lost swap means that a rival won, after which few calls change anything. */
#define MAX_ATTEMPTS 4

struct exchange {
	const struct sealed_service *service;
	struct sealed_store *store;
	const struct sealed_anchor_message *request;
	/* From the request's envelope, if it has one. */
	u8 enclosed_key[SEALED_KEY_BYTES];
	/* NULL unless it enrolls with one. */
	const struct sealed_named_token *token;
	struct sealed_record record;
};

static bool is_volume_call(const struct sealed_anchor_message *request)
{
	return sealed_anchor_is_volume_call(request->call);
}

/* A rekey with no envelope only asks whether it would be accepted. */
static bool is_trial(const struct sealed_anchor_message *request)
{
	return request->call == SEALED_ANCHOR_REKEY &&
	       sealed_is_zero(&request->envelope, sizeof(request->envelope));
}

static bool has_envelope(const struct sealed_anchor_message *request)
{
	return request->call == SEALED_ANCHOR_ENROLL ||
	       request->call == SEALED_ANCHOR_RESTORE ||
	       (request->call == SEALED_ANCHOR_REKEY && !is_trial(request));
}

static bool has_grant(const struct sealed_anchor_message *request)
{
	return request->call == SEALED_ANCHOR_RESTORE ||
	       request->call == SEALED_ANCHOR_RETIRE;
}

/* A failure of ours must not pass for a verdict on the caller's proof. */
static enum sealed_anchor_status verdict(int error,
					 enum sealed_anchor_status refusal)
{
	if (!error)
		return SEALED_ANCHOR_OK;
	return error == -EBADMSG ? refusal : SEALED_ANCHOR_UNAVAILABLE;
}

enum sealed_anchor_status
sealed_service_check_form(const struct sealed_anchor_message *request)
{
	size_t used = has_grant(request) ? sizeof(request->expires) : 0;

	if (!sealed_equal(request->magic, SEALED_ANCHOR_MAGIC,
			  sizeof(request->magic)) ||
	    sealed_get16(request->version) != SEALED_ANCHOR_VERSION ||
	    request->call < SEALED_ANCHOR_READ ||
	    request->call > SEALED_ANCHOR_LAST_CALL)
		return SEALED_ANCHOR_UNSUPPORTED;
	if (request->direction != SEALED_ANCHOR_REQUEST || request->status ||
	    !sealed_is_zero(request->reserved, sizeof(request->reserved)) ||
	    !sealed_is_zero(request->padding + used,
			    sizeof(request->padding) - used))
		return SEALED_ANCHOR_MALFORMED;
	if (request->call == SEALED_ANCHOR_CARRY &&
	    (!request->cargo.count ||
	     request->cargo.count > SEALED_MAX_PARCELS))
		return SEALED_ANCHOR_MALFORMED;
	return SEALED_ANCHOR_OK;
}

static int check_token(struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;
	const struct sealed_service *service = exchange->service;

	for (size_t i = 0; i < service->named_token_count; i++) {
		int error = sealed_token_verify(request,
						service->named_tokens[i].key);

		if (error != -EBADMSG) {
			exchange->token = &service->named_tokens[i];
			return error;
		}
	}
	if (service->needs_token)
		return sealed_token_verify(request, service->token);
	return service->named_tokens ? -EBADMSG : 0;
}

static int check_grant(const struct sealed_service *service,
		       const struct sealed_anchor_message *request)
{
	u64 expires = sealed_get64(request->expires);
	u64 now = service->clock ? service->clock() : U64_MAX;

	if (expires && now >= expires)
		return -EBADMSG;
	return sealed_grant_verify(request, service->admin,
				   service->identity.public_key);
}

static enum sealed_anchor_status check_authority(struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;
	const struct sealed_service *service = exchange->service;
	int error = 0;

	if (request->call == SEALED_ANCHOR_ENROLL)
		error = check_token(exchange);
	else if (has_grant(request))
		error = check_grant(service, request);
	return verdict(error, SEALED_ANCHOR_DENIED);
}

static enum sealed_anchor_status open_envelope(struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;
	int error;

	if (!has_envelope(request))
		return SEALED_ANCHOR_OK;
	error = sealed_envelope_open(request, &exchange->service->identity,
				     exchange->enclosed_key);
	if (error)
		return verdict(error, SEALED_ANCHOR_MALFORMED);
	error = sealed_anchor_verify_mac(request, exchange->enclosed_key);
	if (request->call != SEALED_ANCHOR_REKEY)
		return verdict(error, SEALED_ANCHOR_MALFORMED);
	/* Its HMAC is under the old key, which must be another. */
	if (error == -EBADMSG)
		return SEALED_ANCHOR_OK;
	return error ? SEALED_ANCHOR_UNAVAILABLE : SEALED_ANCHOR_MALFORMED;
}

/* The old key is gone by then, but only the new one's holder could enclose it. */
static bool repeats_rekey(const struct exchange *exchange)
{
	return exchange->request->call == SEALED_ANCHOR_REKEY &&
	       has_envelope(exchange->request) &&
	       sealed_equal(exchange->enclosed_key, exchange->record.key,
			    SEALED_KEY_BYTES);
}

/* Whether the caller has the key of the volume whose record is loaded. */
static enum sealed_anchor_status check_owner(struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;
	const struct sealed_record *record = &exchange->record;

	if (record->route != exchange->service->route)
		return SEALED_ANCHOR_WRONG_ROUTE;
	if (request->call == SEALED_ANCHOR_ASK ||
	    request->call == SEALED_ANCHOR_RETIRE)
		return SEALED_ANCHOR_OK;
	/* R30: a restore has shown the admin's grant, and brings the key. */
	if (sealed_record_is_lost(record))
		return request->call == SEALED_ANCHOR_RESTORE ?
			       SEALED_ANCHOR_OK :
			       SEALED_ANCHOR_DAMAGED;
	if (repeats_rekey(exchange))
		return SEALED_ANCHOR_OK;
	return verdict(sealed_anchor_verify_mac(request, record->key),
		       SEALED_ANCHOR_WRONG_KEY);
}

/* What the request is to the register. */
static enum sealed_anchor_call effect(const struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;

	if (is_trial(request) || repeats_rekey(exchange))
		return SEALED_ANCHOR_READ;
	return request->call == SEALED_ANCHOR_CARRY ? SEALED_ANCHOR_ADVANCE :
						      request->call;
}

/* Adds what the request brings to a record that it has changed. */
static void furnish(struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;
	struct sealed_record *record = &exchange->record;

	if (request->call == SEALED_ANCHOR_CARRY)
		record->cargo = request->cargo;
	if (!has_envelope(request))
		return;
	memcpy(record->key, exchange->enclosed_key, SEALED_KEY_BYTES);
	if (sealed_record_is_lost(record))
		record->lost = false;
}

static enum sealed_anchor_status transition(struct exchange *exchange)
{
	const struct sealed_anchor_message *request = exchange->request;
	struct sealed_record *record = &exchange->record;
	struct sealed_register expected, next;
	enum sealed_anchor_status status;

	if (record->number) {
		status = check_owner(exchange);
		if (status)
			return status;
	} else {
		memset(record, 0, sizeof(*record));
		record->route = exchange->service->route;
		if (exchange->token)
			memcpy(record->token, exchange->token->name,
			       sizeof(record->token));
	}
	sealed_register_decode(request->value, &expected);
	sealed_register_decode(request->next, &next);
	return sealed_register_apply(record, effect(exchange), &expected, &next,
				     sealed_get32(request->challenge));
}

static enum sealed_anchor_status store_failure(int error)
{
	return error == -EOPNOTSUPP ? SEALED_ANCHOR_UNSUPPORTED :
				      SEALED_ANCHOR_UNAVAILABLE;
}

static enum sealed_anchor_status update(struct exchange *exchange)
{
	struct sealed_record *record = &exchange->record;
	struct sealed_store *store = exchange->store;
	const u8 *uuid = exchange->request->uuid;
	int attempt, error = -EAGAIN;

	for (attempt = 0; attempt < MAX_ATTEMPTS && error == -EAGAIN;
	     attempt++) {
		enum sealed_anchor_status status;
		u64 loaded_number;

		error = store->load(store, uuid, record);
		if (error)
			return store_failure(error);
		loaded_number = record->number;
		status = transition(exchange);
		if (record->number == loaded_number)
			return status;
		furnish(exchange);
		error = store->swap(store, uuid, record);
	}
	if (error == -EDQUOT)
		return SEALED_ANCHOR_FULL;
	if (error == -EBADMSG && sealed_record_brings_cargo(record))
		return SEALED_ANCHOR_MALFORMED;
	return error ? store_failure(error) : SEALED_ANCHOR_OK;
}

void sealed_service_answer_damaged(const struct sealed_anchor_message *request,
				   struct sealed_anchor_message *reply)
{
	sealed_anchor_begin_reply(request, reply, SEALED_ANCHOR_UNAVAILABLE);
	reply->reserved[0] = SEALED_ANCHOR_HINT_DAMAGED;
}

static int answer(const struct exchange *exchange,
		  enum sealed_anchor_status status,
		  struct sealed_anchor_message *reply)
{
	const struct sealed_anchor_message *request = exchange->request;

	sealed_anchor_begin_reply(request, reply, status);
	if (status == SEALED_ANCHOR_UNAVAILABLE ||
	    status == SEALED_ANCHOR_UNSUPPORTED)
		return 0;
	if (sealed_anchor_has_value(status))
		sealed_register_encode(&exchange->record.value, reply->value);
	if (!status && request->call == SEALED_ANCHOR_FETCH) {
		reply->cargo = exchange->record.cargo;
		reply->will_carry = exchange->store->carries;
	}

	if (!is_volume_call(request))
		return sealed_reply_sign(request, reply,
					 &exchange->service->identity);
	if (sealed_anchor_has_value(status))
		return sealed_anchor_add_mac(reply, exchange->record.key);
	return 0;
}

enum sealed_anchor_status
sealed_service_handle(const struct sealed_service *service,
		      struct sealed_store *store,
		      const struct sealed_anchor_message *request,
		      struct sealed_anchor_message *reply)
{
	struct exchange exchange = {
		.service = service,
		.store = store,
		.request = request,
	};
	enum sealed_anchor_status status = sealed_service_check_form(request);

	if (request->call == SEALED_ANCHOR_CARRY && !store->carries)
		status = SEALED_ANCHOR_UNSUPPORTED;
	if (!status)
		status = check_authority(&exchange);
	if (!status)
		status = open_envelope(&exchange);
	if (!status)
		status = update(&exchange);
	if (status == SEALED_ANCHOR_DAMAGED)
		sealed_service_answer_damaged(request, reply);
	else if (answer(&exchange, status, reply))
		sealed_anchor_begin_reply(request, reply,
					  SEALED_ANCHOR_UNAVAILABLE);
	sealed_wipe(&exchange, sizeof(exchange));
	return reply->status;
}
