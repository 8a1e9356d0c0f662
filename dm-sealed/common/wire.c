// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Encodes, decodes and authenticates anchor messages.
 */
#include "sealed/anchor.h"

/* R20: the HMAC covers every byte before it. */
#define AUTHENTICATED_BYTES offsetof(struct sealed_anchor_message, mac)

const char *sealed_anchor_call_name(enum sealed_anchor_call call)
{
	/* Not pointers, which an enclave would have to relocate. */
	static const char names[][8] = {
		"invalid", "read",   "acquire", "advance", "ask",   "enroll",
		"restore", "retire", "carry",	"fetch",   "rekey",
	};

	return names[(size_t)call < ARRAY_SIZE(names) ? call : 0];
}

const char *sealed_anchor_status_name(enum sealed_anchor_status status)
{
	static const char names[][16] = {
		[SEALED_ANCHOR_OK] = "ok",
		[SEALED_ANCHOR_CONFLICT] = "conflict",
		[SEALED_ANCHOR_RETIRED] = "retired",
		[SEALED_ANCHOR_UNKNOWN] = "unknown",
		[SEALED_ANCHOR_WRONG_KEY] = "wrong-key",
		[SEALED_ANCHOR_WRONG_ROUTE] = "wrong-route",
		[SEALED_ANCHOR_DENIED] = "denied",
		[SEALED_ANCHOR_FULL] = "full",
		[SEALED_ANCHOR_MALFORMED] = "malformed",
		[SEALED_ANCHOR_UNAVAILABLE] = "unavailable",
		[SEALED_ANCHOR_UNSUPPORTED] = "unsupported",
		[SEALED_ANCHOR_NOT_AUTHENTIC] = "not-authentic",
		[SEALED_ANCHOR_STRAY] = "stray",
	};

	return (size_t)status < ARRAY_SIZE(names) ? names[status] : "invalid";
}

void sealed_register_encode(const struct sealed_register *value,
			    u8 bytes[SEALED_REGISTER_BYTES])
{
	sealed_put64(bytes, value->epoch);
	sealed_put64(bytes + 8, value->sequence);
	sealed_put64(bytes + 16, value->position);
	memcpy(bytes + 24, value->digest, SEALED_DIGEST_BYTES);
}

void sealed_register_decode(const u8 bytes[SEALED_REGISTER_BYTES],
			    struct sealed_register *value)
{
	value->epoch = sealed_get64(bytes);
	value->sequence = sealed_get64(bytes + 8);
	value->position = sealed_get64(bytes + 16);
	memcpy(value->digest, bytes + 24, SEALED_DIGEST_BYTES);
}

bool sealed_register_equal(const struct sealed_register *a,
			   const struct sealed_register *b)
{
	return a->epoch == b->epoch && a->sequence == b->sequence &&
	       a->position == b->position &&
	       !memcmp(a->digest, b->digest, SEALED_DIGEST_BYTES);
}

static void begin_message(struct sealed_anchor_message *message, u8 direction,
			  u8 call, const u8 uuid[SEALED_UUID_BYTES])
{
	memset(message, 0, sizeof(*message));
	memcpy(message->magic, SEALED_ANCHOR_MAGIC, sizeof(message->magic));
	sealed_put16(message->version, SEALED_ANCHOR_VERSION);
	message->direction = direction;
	message->call = call;
	memcpy(message->uuid, uuid, SEALED_UUID_BYTES);
}

int sealed_anchor_begin(struct sealed_anchor_message *request,
			const u8 uuid[SEALED_UUID_BYTES],
			enum sealed_anchor_call call,
			const struct sealed_register *expected,
			const struct sealed_register *next)
{
	begin_message(request, SEALED_ANCHOR_REQUEST, call, uuid);
	if (expected)
		sealed_register_encode(expected, request->value);
	if (next)
		sealed_register_encode(next, request->next);
	return sealed_random(request->challenge, SEALED_CHALLENGE_BYTES);
}

void sealed_anchor_begin_reply(const struct sealed_anchor_message *request,
			       struct sealed_anchor_message *reply,
			       enum sealed_anchor_status status)
{
	begin_message(reply, SEALED_ANCHOR_REPLY, request->call, request->uuid);
	memcpy(reply->challenge, request->challenge, SEALED_CHALLENGE_BYTES);
	reply->status = status;
}

int sealed_anchor_add_mac(struct sealed_anchor_message *message,
			  const u8 key[SEALED_KEY_BYTES])
{
	return sealed_hmac(key, message, AUTHENTICATED_BYTES, message->mac);
}

int sealed_anchor_verify_mac(const struct sealed_anchor_message *message,
			     const u8 key[SEALED_KEY_BYTES])
{
	u8 mac[SEALED_DIGEST_BYTES];
	int error;

	error = sealed_hmac(key, message, AUTHENTICATED_BYTES, mac);
	if (!error && !sealed_equal(mac, message->mac, sizeof(mac)))
		error = -EBADMSG;
	sealed_wipe(mac, sizeof(mac));
	return error;
}

int sealed_anchor_build(struct sealed_anchor_message *request,
			const u8 key[SEALED_KEY_BYTES],
			const u8 uuid[SEALED_UUID_BYTES],
			enum sealed_anchor_call call,
			const struct sealed_register *expected,
			const struct sealed_register *next)
{
	return sealed_anchor_begin(request, uuid, call, expected, next) ?:
		       sealed_anchor_add_mac(request, key);
}

enum sealed_anchor_status
sealed_anchor_claim(const struct sealed_anchor_message *request,
		    const struct sealed_anchor_message *reply)
{
	if (memcmp(reply->magic, request->magic, sizeof(reply->magic)) != 0 ||
	    reply->direction != SEALED_ANCHOR_REPLY)
		return SEALED_ANCHOR_NOT_AUTHENTIC;
	if (sealed_get16(reply->version) != SEALED_ANCHOR_VERSION)
		return SEALED_ANCHOR_UNSUPPORTED;
	if (!sealed_equal(reply->challenge, request->challenge,
			  SEALED_CHALLENGE_BYTES))
		return SEALED_ANCHOR_STRAY;
	if (reply->call != request->call ||
	    memcmp(reply->uuid, request->uuid, SEALED_UUID_BYTES) != 0 ||
	    reply->status >= SEALED_ANCHOR_NOT_AUTHENTIC)
		return SEALED_ANCHOR_NOT_AUTHENTIC;
	return reply->status;
}

enum sealed_anchor_status
sealed_anchor_check(const struct sealed_anchor_message *request,
		    const struct sealed_anchor_message *reply,
		    const u8 key[SEALED_KEY_BYTES],
		    struct sealed_register *value)
{
	enum sealed_anchor_status status = sealed_anchor_claim(request, reply);
	int error;

	if (!sealed_anchor_has_value(status))
		return status;
	error = sealed_anchor_verify_mac(reply, key);
	if (error)
		return error == -EBADMSG ? SEALED_ANCHOR_NOT_AUTHENTIC :
					   SEALED_ANCHOR_UNAVAILABLE;
	sealed_register_decode(reply->value, value);
	return status;
}

void sealed_parcel_init(struct sealed_parcel *parcel, u64 address)
{
	memcpy(parcel->magic, SEALED_PARCEL_MAGIC, sizeof(parcel->magic));
	memset(parcel->reserved, 0, sizeof(parcel->reserved));
	sealed_put64(parcel->address, address);
}

int sealed_cargo_describe(struct sealed_cargo *cargo,
			  const struct sealed_parcel *parcels,
			  unsigned int count)
{
	memset(cargo, 0, sizeof(*cargo));
	if (count > SEALED_MAX_PARCELS)
		return -EINVAL;
	if (!count)
		return 0;
	cargo->count = count;
	return sealed_sha256(parcels, count * sizeof(*parcels), cargo->digest);
}

int sealed_cargo_verify(const struct sealed_cargo *cargo,
			const struct sealed_parcel *parcels, unsigned int count)
{
	struct sealed_cargo found;
	int error = sealed_cargo_describe(&found, parcels, count);

	if (error)
		return error;
	return sealed_equal(&found, cargo, sizeof(found)) ? 0 : -EBADMSG;
}

int sealed_anchor_build_carry(struct sealed_anchor_message *request,
			      const u8 key[SEALED_KEY_BYTES],
			      const u8 uuid[SEALED_UUID_BYTES],
			      const struct sealed_register *expected,
			      const struct sealed_register *next,
			      const struct sealed_parcel *parcels,
			      unsigned int count)
{
	int error = sealed_anchor_begin(request, uuid, SEALED_ANCHOR_CARRY,
					expected, next);

	if (!error)
		error = sealed_cargo_describe(&request->cargo, parcels, count);
	return error ?: sealed_anchor_add_mac(request, key);
}

unsigned int
sealed_anchor_parcels_after(const struct sealed_anchor_message *reply)
{
	if (reply->call != SEALED_ANCHOR_FETCH ||
	    reply->status != SEALED_ANCHOR_OK)
		return 0;
	return min_t(unsigned int, reply->cargo.count, SEALED_MAX_PARCELS);
}

int sealed_evidence_mac(const u8 key[SEALED_KEY_BYTES],
			const u8 uuid[SEALED_UUID_BYTES],
			const struct sealed_register *value,
			u8 mac[SEALED_DIGEST_BYTES])
{
	/* Its own magic and size keep it from passing for a message. */
	u8 statement[8 + SEALED_UUID_BYTES + SEALED_REGISTER_BYTES] = "SLDE\1";

	memcpy(statement + 8, uuid, SEALED_UUID_BYTES);
	sealed_register_encode(value, statement + 8 + SEALED_UUID_BYTES);
	return sealed_hmac(key, statement, sizeof(statement), mac);
}
