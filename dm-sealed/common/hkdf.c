// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * HKDF over the back end's HMAC, since the kernel exports none.
 */
#include "sealed/crypto.h"

#define MAX_INFO_BYTES 63

int sealed_hkdf(const u8 secret[SEALED_KEY_BYTES],
		const u8 salt[SEALED_UUID_BYTES], const char *info,
		u8 key[SEALED_KEY_BYTES])
{
	/* HMAC pads its key with zeros, so a padded salt is the same salt. */
	u8 padded_salt[SEALED_KEY_BYTES] = {};
	u8 extracted[SEALED_DIGEST_BYTES];
	u8 block[MAX_INFO_BYTES + 1];
	size_t size;
	int error;

	for (size = 0; info[size]; size++) {
		if (size == MAX_INFO_BYTES)
			return -EINVAL;
		block[size] = info[size];
	}
	block[size++] = 1;
	if (salt)
		memcpy(padded_salt, salt, SEALED_UUID_BYTES);

	error = sealed_hmac(padded_salt, secret, SEALED_KEY_BYTES, extracted);
	if (!error)
		error = sealed_hmac(extracted, block, size, key);
	sealed_wipe(extracted, sizeof(extracted));
	return error;
}
