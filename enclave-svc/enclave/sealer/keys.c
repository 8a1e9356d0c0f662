// SPDX-License-Identifier: GPL-2.0-or-later
#include "keys.h"

#include "esgx/runtime.h"

#define SEALING_KEY_INFO "dm-sealed sealing"

/* What follows a record's public bytes. */
struct sealed_part {
	u8 key[SEALED_KEY_BYTES];
	u8 version[2];
	u8 salt[14];
	u8 tag[SEALED_TAG_BYTES];
};

ESGX_SIZE_IS(sealed_part, SEALED_RECORD_BYTES - SEALED_RECORD_PUBLIC_BYTES);

/* Every key that is used with this is used once. */
static const u8 zero_iv[SEALED_IV_BYTES];

static struct sealer_keys keys;
static struct sealed_keypair exchange;
static bool is_attested, is_ready;

const struct sealer_keys *sealer_keys(void)
{
	return is_ready ? &keys : NULL;
}

enum sealer_outcome sealer_attest(struct sealer_mailbox *mailbox)
{
	struct esgx_targetinfo target __attribute__((aligned(512)));
	struct esgx_report report __attribute__((aligned(512)));
	u8 data[ESGX_REPORT_DATA_BYTES] __attribute__((aligned(128))) = {};

	is_attested = false;
	if (sealed_keypair_generate(&exchange) ||
	    sealed_sha256(exchange.public_key, SEALED_PUBLIC_KEY_BYTES, data))
		return SEALER_FAILED;
	esgx_copy_in(&target, &mailbox->target, sizeof(target));
	esgx_enclu(ESGX_EREPORT, (u64)&target, (u64)data, (u64)&report);
	keys.self = report.body;
	is_attested = true;

	mailbox->report = report;
	memcpy(mailbox->exchange_key, exchange.public_key,
	       SEALED_PUBLIC_KEY_BYTES);
	return SEALER_OK;
}

/*
 * By signer and version, not by measurement, so that an upgrade opens old
 * records.
 *
 * Anyone can play the broker to this enclave, with a counter that replays. But
 * only the true broker can supply the private half of enclave.pub, so the key
 * id makes any other's credentials yield a key that opens no true record.
 */
static int get_sealing_key(u16 version, u8 key[SEALED_KEY_BYTES])
{
	struct esgx_keyrequest request __attribute__((aligned(512))) = {
		.name = ESGX_KEY_SEAL,
		.policy = ESGX_POLICY_MRSIGNER,
		.isv_svn = version,
		.attributes_mask = ESGX_ATTR_INIT | ESGX_ATTR_DEBUG,
	};
	u8 secret[SEALED_KEY_BYTES] __attribute__((aligned(16))) = {};
	int error;

	error = sealed_sha256(keys.service.identity.public_key,
			      SEALED_PUBLIC_KEY_BYTES, request.key_id);
	if (!error && esgx_enclu(ESGX_EGETKEY, (u64)&request, (u64)secret, 0))
		error = -ENOKEY;
	if (!error)
		error = sealed_hkdf(secret, NULL, SEALING_KEY_INFO, key);
	sealed_wipe(secret, sizeof(secret));
	return error;
}

static int open_release(const struct sealed_release *release,
			struct sealed_credentials *credentials)
{
	const struct sealed_aead_message message = {
		.iv = zero_iv,
		.in = release->credentials,
		.out = credentials,
		.size = sizeof(*credentials),
	};
	u8 shared[SEALED_KEY_BYTES], key[SEALED_KEY_BYTES];
	int error;

	error = sealed_ecdh(&exchange, release->sender_key, shared);
	if (!error)
		error = sealed_hkdf(shared, NULL, SEALED_CREDENTIALS_KEY_INFO,
				    key);
	if (!error)
		error = sealed_gcm_decrypt(key, &message, release->tag);
	sealed_wipe(shared, sizeof(shared));
	sealed_wipe(key, sizeof(key));
	return error;
}

static int adopt(const struct sealed_credentials *credentials)
{
	struct sealed_service *service = &keys.service;
	int error;

	is_ready = false;
	keys.ticket = credentials->ticket;
	memcpy(keys.counter, credentials->counter_key, sizeof(keys.counter));
	service->route = SEALED_ROUTE_ENCLAVE;
	service->needs_token = credentials->needs_token;
	memcpy(service->token, credentials->token, sizeof(service->token));
	memcpy(service->admin, credentials->admin, sizeof(service->admin));
	memcpy(service->identity.private_key, credentials->identity,
	       sizeof(credentials->identity));

	error = sealed_keypair_complete(&service->identity);
	if (!error)
		error = get_sealing_key(keys.self.isv_svn, keys.sealing);
	is_ready = !error;
	return error;
}

enum sealer_outcome sealer_accept(const struct sealer_mailbox *mailbox)
{
	struct sealed_credentials credentials;
	struct sealed_release release;
	int error;

	if (!is_attested)
		return SEALER_BAD_CALL;
	esgx_copy_in(&release, &mailbox->release, sizeof(release));
	error = open_release(&release, &credentials) ?: adopt(&credentials);
	is_attested = false;
	sealed_wipe(&exchange, sizeof(exchange));
	sealed_wipe(&credentials, sizeof(credentials));
	return error ? SEALER_FAILED : SEALER_OK;
}

/*
 * Each record has a key of its own, which covers the volume's id, the record's
 * number and all else that is in clear. So there is no limit on commits.
 */
static int get_record_key(const u8 *uuid, const u8 *bytes, u8 *key)
{
	const struct sealed_part *part =
		(const void *)(bytes + SEALED_RECORD_PUBLIC_BYTES);
	u16 version = sealed_get16(part->version);
	u8 older[SEALED_KEY_BYTES];
	struct {
		u8 uuid[SEALED_UUID_BYTES];
		u8 record[SEALED_RECORD_PUBLIC_BYTES];
		u8 salt[sizeof(part->salt)];
	} context;
	int error;

	memcpy(context.uuid, uuid, sizeof(context.uuid));
	memcpy(context.record, bytes, sizeof(context.record));
	memcpy(context.salt, part->salt, sizeof(context.salt));
	if (version == keys.self.isv_svn)
		return sealed_hmac(keys.sealing, &context, sizeof(context),
				   key);

	error = get_sealing_key(version, older);
	if (!error)
		error = sealed_hmac(older, &context, sizeof(context), key);
	sealed_wipe(older, sizeof(older));
	return error;
}

enum sealer_outcome sealer_seal(const u8 uuid[SEALED_UUID_BYTES],
				const struct sealed_record *record,
				u8 bytes[SEALED_RECORD_BYTES])
{
	struct sealed_part *part = (void *)(bytes + SEALED_RECORD_PUBLIC_BYTES);
	const struct sealed_aead_message message = {
		.iv = zero_iv,
		.in = record->key,
		.out = part->key,
		.size = sizeof(part->key),
	};
	u8 key[SEALED_KEY_BYTES];
	int error;

	sealed_record_encode(record, bytes);
	sealed_put16(part->version, keys.self.isv_svn);
	error = sealed_random(part->salt, sizeof(part->salt));
	if (!error)
		error = get_record_key(uuid, bytes, key);
	if (!error)
		error = sealed_gcm_encrypt(key, &message, part->tag);
	sealed_wipe(key, sizeof(key));
	return error ? SEALER_FAILED : SEALER_OK;
}

enum sealer_outcome sealer_unseal(const u8 uuid[SEALED_UUID_BYTES],
				  const u8 bytes[SEALED_RECORD_BYTES],
				  struct sealed_record *record)
{
	const struct sealed_part *part =
		(const void *)(bytes + SEALED_RECORD_PUBLIC_BYTES);
	const struct sealed_aead_message message = {
		.iv = zero_iv,
		.in = part->key,
		.out = record->key,
		.size = sizeof(part->key),
	};
	u8 key[SEALED_KEY_BYTES];
	int error;

	if (sealed_get16(part->version) > keys.self.isv_svn)
		return SEALER_RECORD_NEWER;
	error = sealed_record_decode(bytes, record);
	if (!error)
		error = get_record_key(uuid, bytes, key);
	if (!error)
		error = sealed_gcm_decrypt(key, &message, part->tag);
	sealed_wipe(key, sizeof(key));
	return error ? SEALER_RECORD_FALSE : SEALER_OK;
}
