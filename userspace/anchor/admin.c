// SPDX-License-Identifier: GPL-2.0-or-later
#include "admin.h"

#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <uuid/uuid.h>

#include "userspace/platform/keyfile.h"
#include "userspace/platform/socket.h"

#define DEFAULT_TIMEOUT_MS 15000
#define EVIDENCE_PREFIX "sealed-evidence-v"
#define GRANT_PREFIX "sealed-grant-v"

static enum sealed_anchor_status
check_reply(const struct sealed_admin *admin,
	    const struct sealed_anchor_message *request,
	    const struct sealed_anchor_message *reply)
{
	enum sealed_anchor_status status = sealed_anchor_claim(request, reply);

	if (status == SEALED_ANCHOR_UNAVAILABLE &&
	    reply->reserved[0] == SEALED_ANCHOR_HINT_DAMAGED)
		return SEALED_ANCHOR_DAMAGED;
	if (status == SEALED_ANCHOR_UNAVAILABLE ||
	    status == SEALED_ANCHOR_UNSUPPORTED)
		return status;
	/* R20. The connection is new, so a stray reply is a false one. */
	if (status >= SEALED_ANCHOR_NOT_AUTHENTIC ||
	    sealed_reply_verify(request, reply, admin->public_key))
		return SEALED_ANCHOR_NOT_AUTHENTIC;
	return status;
}

/* Tries the addresses in turn until one gives a signed answer. */
static int exchange(const struct sealed_admin *admin,
		    const struct sealed_anchor_message *request,
		    struct sealed_register *value)
{
	struct sealed_anchor_message reply;
	struct sealed_link *link;
	int result;

	result = sealed_link_create(
		admin->address, admin->timeout_ms ?: DEFAULT_TIMEOUT_MS, &link);
	if (result)
		return result;
	for (unsigned int i = 0; i < sealed_link_addresses(link); i++) {
		result = sealed_link_exchange(link, request, &reply,
					      sizeof(reply));
		if (!result)
			result = check_reply(admin, request, &reply);
		if (result < SEALED_ANCHOR_UNAVAILABLE)
			break;
		sealed_link_reset(link);
	}
	sealed_link_destroy(link);
	if (result >= 0 && sealed_anchor_has_value(result))
		sealed_register_decode(reply.value, value);
	return result;
}

int sealed_admin_ask(const struct sealed_admin *admin,
		     struct sealed_register *value)
{
	struct sealed_anchor_message request;
	int error = sealed_anchor_begin(&request, admin->uuid,
					SEALED_ANCHOR_ASK, NULL, NULL);

	return error ?: exchange(admin, &request, value);
}

int sealed_admin_enroll(const struct sealed_admin *admin,
			const u8 key[SEALED_KEY_BYTES], const u8 *token,
			const struct sealed_register *first,
			struct sealed_register *value)
{
	struct sealed_anchor_message request;
	int error = sealed_anchor_begin(&request, admin->uuid,
					SEALED_ANCHOR_ENROLL, NULL, first);

	if (!error)
		error = sealed_envelope_seal(&request, admin->public_key, key);
	if (!error && token)
		error = sealed_token_add(&request, token);
	if (!error)
		error = sealed_anchor_add_mac(&request, key);
	return error ?: exchange(admin, &request, value);
}

/* The admin key grants to itself, so the service knows only one proof. */
static int authorize(struct sealed_anchor_message *request,
		     const struct sealed_authority *authority)
{
	struct sealed_grant_scope scope = {
		.call = request->call,
		.epoch = sealed_get64(request->value),
	};
	struct sealed_anchor_grant *grant = &request->grant;
	int error = 0;

	memcpy(scope.uuid, request->uuid, sizeof(scope.uuid));
	memcpy(grant->holder, authority->pair.public_key,
	       sizeof(grant->holder));
	sealed_put64(request->expires, authority->scope.expires);
	if (authority->is_grant)
		memcpy(grant->signature, authority->signature,
		       sizeof(grant->signature));
	else
		error = sealed_grant_sign(grant, &scope, &authority->pair);
	return error ?: sealed_request_sign(request, &authority->pair);
}

int sealed_admin_restore_ticket(const struct sealed_admin *admin,
				const struct sealed_authority *authority,
				const u8 key[SEALED_KEY_BYTES],
				const struct sealed_register *expected,
				const struct sealed_register *next, u32 ticket,
				struct sealed_register *value)
{
	struct sealed_anchor_message request;
	int error = sealed_anchor_begin(&request, admin->uuid,
					SEALED_ANCHOR_RESTORE, expected, next);

	sealed_put32(request.challenge, ticket);
	if (!error)
		error = sealed_envelope_seal(&request, admin->public_key, key);
	if (!error)
		error = authorize(&request, authority);
	if (!error)
		error = sealed_anchor_add_mac(&request, key);
	return error ?: exchange(admin, &request, value);
}

int sealed_admin_restore(const struct sealed_admin *admin,
			 const struct sealed_authority *authority,
			 const u8 key[SEALED_KEY_BYTES],
			 const struct sealed_register *expected,
			 const struct sealed_register *next,
			 struct sealed_register *value)
{
	u32 ticket;
	int error = sealed_random(&ticket, sizeof(ticket));

	if (error)
		return error;
	return sealed_admin_restore_ticket(admin, authority, key, expected,
					   next, ticket, value);
}

int sealed_admin_try_rekey(const struct sealed_admin *admin,
			   const u8 key[SEALED_KEY_BYTES],
			   struct sealed_register *value)
{
	struct sealed_anchor_message request;
	int error = sealed_anchor_build(&request, key, admin->uuid,
					SEALED_ANCHOR_REKEY, NULL, NULL);

	return error ?: exchange(admin, &request, value);
}

int sealed_admin_rekey(const struct sealed_admin *admin,
		       const u8 key[SEALED_KEY_BYTES],
		       const u8 new_key[SEALED_KEY_BYTES],
		       const struct sealed_register *expected,
		       struct sealed_register *value)
{
	struct sealed_anchor_message request;
	int error = sealed_anchor_begin(&request, admin->uuid,
					SEALED_ANCHOR_REKEY, expected, NULL);

	if (!error)
		error = sealed_envelope_seal(&request, admin->public_key,
					     new_key);
	if (!error)
		error = sealed_anchor_add_mac(&request, key);
	return error ?: exchange(admin, &request, value);
}

int sealed_admin_retire(const struct sealed_admin *admin,
			const struct sealed_authority *authority,
			const struct sealed_register *expected,
			struct sealed_register *value)
{
	struct sealed_anchor_message request;
	int error = sealed_anchor_begin(&request, admin->uuid,
					SEALED_ANCHOR_RETIRE, expected, NULL);

	if (!error)
		error = authorize(&request, authority);
	return error ?: exchange(admin, &request, value);
}

const char *sealed_admin_explain(int result)
{
	switch (result) {
	case SEALED_ANCHOR_OK:
		return "the anchor agreed";
	case SEALED_ANCHOR_CONFLICT:
		return "the volume changed at the anchor meanwhile; close it everywhere and try again";
	case SEALED_ANCHOR_RETIRED:
		return "the volume was retired, and its id cannot be used again";
	case SEALED_ANCHOR_UNKNOWN:
		return "the anchor does not know this volume; check --anchor and --uuid";
	case SEALED_ANCHOR_WRONG_KEY:
		return "the id is enrolled with another volume key; choose another --uuid";
	case SEALED_ANCHOR_WRONG_ROUTE:
		return "the volume was enrolled by the other route (directly, or through sealed-enclaved); use that address";
	case SEALED_ANCHOR_DENIED:
		return "the anchor denied it; enrolling needs its --enroll-token, and restore or retire its admin key or an unused grant for that call and volume, issued since the volume was last opened, not expired and not for another anchor";
	case SEALED_ANCHOR_FULL:
		return "the anchor holds as many volumes as it may; raise its --max-volumes, or the enroll token's quota";
	case SEALED_ANCHOR_MALFORMED:
		return "the anchor found the request malformed; it was damaged on its way, or the anchor is too old for a grant that expires";
	case SEALED_ANCHOR_UNAVAILABLE:
		return "the anchor cannot use its store; see its log and try again";
	case SEALED_ANCHOR_DAMAGED:
		return "its record of this volume is damaged; run `sealed-anchorctl repair` there, and then restore the volume";
	case SEALED_ANCHOR_UNSUPPORTED:
		return "the anchor speaks another version of the protocol; upgrade the older side";
	case SEALED_ANCHOR_NOT_AUTHENTIC:
	case SEALED_ANCHOR_STRAY:
		return "the answer is not signed by the anchor's key; check --anchor and the public key given at format";
	default:
		return sealed_socket_explain(result);
	}
}

static void parse_hex(const char *text, u8 *bytes, size_t size)
{
	OPENSSL_hexstr2buf_ex(bytes, size, NULL, text, '\0');
}

static void format_grant(const struct sealed_authority *grant,
			 char text[SEALED_GRANT_TEXT_BYTES])
{
	char uuid[UUID_STR_LEN], key[2 * SEALED_PRIVATE_KEY_BYTES + 1];
	char signature[2 * SEALED_SIGNATURE_BYTES + 1], expires[22] = "";

	if (grant->scope.expires)
		snprintf(expires, sizeof(expires), ":%llu",
			 grant->scope.expires);
	uuid_unparse_lower(grant->scope.uuid, uuid);
	sealed_text_hex(grant->pair.private_key, SEALED_PRIVATE_KEY_BYTES, key);
	sealed_text_hex(grant->signature, SEALED_SIGNATURE_BYTES, signature);
	snprintf(text, SEALED_GRANT_TEXT_BYTES,
		 GRANT_PREFIX "%d:%s:%s:%llu:%s:%s%s", *expires ? 2 : 1,
		 sealed_anchor_call_name(grant->scope.call), uuid,
		 grant->scope.epoch, key, signature, expires);
	sealed_wipe(key, sizeof(key));
}

/* Both parsers are lax, and then accept only what formats back to the text. */
static int parse_grant(const char *text, struct sealed_authority *grant)
{
	char call[8] = "", uuid[UUID_STR_LEN] = "", epoch[21] = "";
	char key[65] = "", signature[129] = "", again[SEALED_GRANT_TEXT_BYTES];
	char expires[21] = "";
	bool same;

	sscanf(text, "%*[^:]:%7[^:]:%36[^:]:%20[^:]:%64[^:]:%128[^:]:%20s",
	       call, uuid, epoch, key, signature, expires);
	grant->is_grant = true;
	grant->scope.call = strcasecmp(call, "retire") ? SEALED_ANCHOR_RESTORE :
							 SEALED_ANCHOR_RETIRE;
	uuid_parse(uuid, grant->scope.uuid);
	grant->scope.epoch = strtoull(epoch, NULL, 10);
	grant->scope.expires = strtoull(expires, NULL, 10);
	parse_hex(key, grant->pair.private_key, SEALED_PRIVATE_KEY_BYTES);
	parse_hex(signature, grant->signature, SEALED_SIGNATURE_BYTES);
	format_grant(grant, again);
	same = !strcasecmp(text, again);
	sealed_wipe(again, sizeof(again));
	sealed_wipe(key, sizeof(key));
	return same ? sealed_keypair_complete(&grant->pair) : -EINVAL;
}

int sealed_authority_read(const char *path, struct sealed_authority *authority)
{
	char text[SEALED_TEXT_FILE_BYTES];
	int error = sealed_text_read(path, text);

	memset(authority, 0, sizeof(*authority));
	if (!error && !strncasecmp(text, GRANT_PREFIX, strlen(GRANT_PREFIX)))
		error = parse_grant(text, authority);
	else if (!error)
		error = sealed_keypair_parse(text, &authority->pair);
	sealed_wipe(text, sizeof(text));
	return error;
}

int sealed_authority_grant(const struct sealed_authority *admin,
			   const struct sealed_grant_scope *scope,
			   char text[SEALED_GRANT_TEXT_BYTES])
{
	struct sealed_authority issued = { .scope = *scope };
	struct sealed_anchor_grant grant;
	int error;

	if (admin->is_grant)
		return -EINVAL;
	error = sealed_keypair_generate(&issued.pair);
	memcpy(grant.holder, issued.pair.public_key, sizeof(grant.holder));
	if (!error)
		error = sealed_grant_sign(&grant, scope, &admin->pair);
	if (!error) {
		memcpy(issued.signature, grant.signature,
		       sizeof(issued.signature));
		format_grant(&issued, text);
	}
	sealed_wipe(&issued, sizeof(issued));
	return error;
}

void sealed_evidence_format(const struct sealed_evidence *evidence,
			    char text[SEALED_EVIDENCE_TEXT_BYTES])
{
	char digest[2 * SEALED_DIGEST_BYTES + 1], mac[sizeof(digest)];
	const struct sealed_register *value = &evidence->value;
	char uuid[UUID_STR_LEN];

	uuid_unparse_lower(evidence->uuid, uuid);
	snprintf(text, SEALED_EVIDENCE_TEXT_BYTES,
		 EVIDENCE_PREFIX "1:%s:%llu:%llu:%llu:%s:%s", uuid,
		 value->epoch, value->sequence, value->position,
		 sealed_text_hex(value->digest, SEALED_DIGEST_BYTES, digest),
		 sealed_text_hex(evidence->mac, SEALED_DIGEST_BYTES, mac));
}

int sealed_evidence_parse(const char *given, struct sealed_evidence *evidence)
{
	char text[SEALED_TEXT_FILE_BYTES], again[SEALED_EVIDENCE_TEXT_BYTES];
	char uuid[UUID_STR_LEN] = "", digest[65] = "", mac[65] = "";
	char numbers[3][21] = {};

	memset(evidence, 0, sizeof(*evidence));
	if (snprintf(text, sizeof(text), "%s", given) >= (int)sizeof(text))
		return -EINVAL;
	sealed_text_trim(text);
	if (!strncasecmp(text, EVIDENCE_PREFIX, strlen(EVIDENCE_PREFIX)) &&
	    strtol(text + strlen(EVIDENCE_PREFIX), NULL, 10) > 1)
		return -EPROTONOSUPPORT;
	sscanf(text, "%*[^:]:%36[^:]:%20[^:]:%20[^:]:%20[^:]:%64[^:]:%64s",
	       uuid, numbers[0], numbers[1], numbers[2], digest, mac);
	uuid_parse(uuid, evidence->uuid);
	evidence->value.epoch = strtoull(numbers[0], NULL, 10);
	evidence->value.sequence = strtoull(numbers[1], NULL, 10);
	evidence->value.position = strtoull(numbers[2], NULL, 10);
	parse_hex(digest, evidence->value.digest, SEALED_DIGEST_BYTES);
	parse_hex(mac, evidence->mac, SEALED_DIGEST_BYTES);
	sealed_evidence_format(evidence, again);
	return strcasecmp(text, again) ? -EINVAL : 0;
}

int sealed_evidence_verify(const struct sealed_evidence *evidence,
			   const u8 key[SEALED_KEY_BYTES],
			   const u8 uuid[SEALED_UUID_BYTES])
{
	u8 mac[SEALED_DIGEST_BYTES];
	int error;

	if (memcmp(evidence->uuid, uuid, SEALED_UUID_BYTES) != 0)
		return -EXDEV;
	error = sealed_evidence_mac(key, uuid, &evidence->value, mac);
	if (error)
		return error;
	return sealed_equal(mac, evidence->mac, sizeof(mac)) ? 0 : -EBADMSG;
}
