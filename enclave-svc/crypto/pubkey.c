// SPDX-License-Identifier: GPL-2.0-or-later
/* pubkey.h for the monitor and for enclaves. */
#include <bearssl.h>

#include "sealed/pubkey.h"

#define CURVE (&br_ec_p256_m31)

/* BearSSL leaves this check to its caller. It takes the same time for all. */
static bool is_in_range(const u8 scalar[SEALED_PRIVATE_KEY_BYTES])
{
	size_t size;
	const u8 *order = CURVE->order(BR_EC_secp256r1, &size);
	u32 borrow = 0, bits = 0;

	while (size--) {
		borrow = (scalar[size] - order[size] - borrow) >> 31;
		bits |= scalar[size];
	}
	return borrow & (bits != 0);
}

int sealed_keypair_complete(struct sealed_keypair *pair)
{
	if (!is_in_range(pair->private_key))
		return -EINVAL;
	CURVE->mulgen(pair->public_key, pair->private_key,
		      SEALED_PRIVATE_KEY_BYTES, BR_EC_secp256r1);
	return 0;
}

int sealed_ecdh(const struct sealed_keypair *pair,
		const u8 peer[SEALED_PUBLIC_KEY_BYTES],
		u8 secret[SEALED_KEY_BYTES])
{
	u8 point[SEALED_PUBLIC_KEY_BYTES];
	bool valid;

	memcpy(point, peer, sizeof(point));
	valid = CURVE->mul(point, sizeof(point), pair->private_key,
			   SEALED_PRIVATE_KEY_BYTES, BR_EC_secp256r1);
	if (valid)
		memcpy(secret, point + 1, SEALED_KEY_BYTES);
	sealed_wipe(point, sizeof(point));
	return valid ? 0 : -EBADMSG;
}

int sealed_sign(const struct sealed_keypair *pair, const void *data,
		size_t size, u8 signature[SEALED_SIGNATURE_BYTES])
{
	const br_ec_private_key key = {
		.curve = BR_EC_secp256r1,
		.x = (u8 *)pair->private_key,
		.xlen = SEALED_PRIVATE_KEY_BYTES,
	};
	u8 digest[SEALED_DIGEST_BYTES];

	sealed_sha256(data, size, digest);
	if (!br_ecdsa_i31_sign_raw(CURVE, &br_sha256_vtable, digest, &key,
				   signature))
		return -EINVAL;
	return 0;
}

int sealed_verify(const u8 public_key[SEALED_PUBLIC_KEY_BYTES],
		  const void *data, size_t size,
		  const u8 signature[SEALED_SIGNATURE_BYTES])
{
	const br_ec_public_key key = {
		.curve = BR_EC_secp256r1,
		.q = (u8 *)public_key,
		.qlen = SEALED_PUBLIC_KEY_BYTES,
	};
	u8 digest[SEALED_DIGEST_BYTES];

	/* ECDSA forbids an r of zero, which BearSSL documents no check for. */
	if (!is_in_range(signature))
		return -EBADMSG;
	sealed_sha256(data, size, digest);
	if (!br_ecdsa_i31_vrfy_raw(CURVE, digest, sizeof(digest), &key,
				   signature, SEALED_SIGNATURE_BYTES))
		return -EBADMSG;
	return 0;
}
