/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * P-256, for enrollment, signed answers and attestation. The back end is
 * OpenSSL or BearSSL; the kernel has none. Calls may run on many threads at
 * once, and return 0 or a negative errno.
 */
#ifndef SEALED_PUBKEY_H
#define SEALED_PUBKEY_H

#include "sealed/crypto.h"

/* A big-endian scalar, from 1 to the group's order less one. */
#define SEALED_PRIVATE_KEY_BYTES 32
/* SEC 1's uncompressed point: 4, then x and y, big-endian. */
#define SEALED_PUBLIC_KEY_BYTES 65
/* ECDSA's r and s, big-endian. */
#define SEALED_SIGNATURE_BYTES 64

struct sealed_keypair {
	u8 private_key[SEALED_PRIVATE_KEY_BYTES];
	u8 public_key[SEALED_PUBLIC_KEY_BYTES];
};

/* Sets the public key from the private; -EINVAL if that is out of range. */
int sealed_keypair_complete(struct sealed_keypair *pair);

/* The shared point's x; -EBADMSG if @peer is not on the curve. */
int sealed_ecdh(const struct sealed_keypair *pair,
		const u8 peer[SEALED_PUBLIC_KEY_BYTES],
		u8 secret[SEALED_KEY_BYTES]);

/* ECDSA over the SHA-256 of @data. */
int sealed_sign(const struct sealed_keypair *pair, const void *data,
		size_t size, u8 signature[SEALED_SIGNATURE_BYTES]);
/* -EBADMSG for a wrong signature, or a key that is not on the curve. */
int sealed_verify(const u8 public_key[SEALED_PUBLIC_KEY_BYTES],
		  const void *data, size_t size,
		  const u8 signature[SEALED_SIGNATURE_BYTES]);

static inline int sealed_keypair_generate(struct sealed_keypair *pair)
{
	int error;

	/* One draw in 2^32 is out of range. */
	do {
		error = sealed_random(pair->private_key,
				      sizeof(pair->private_key));
		if (error)
			return error;
		error = sealed_keypair_complete(pair);
	} while (error == -EINVAL);
	return error;
}

#endif
