// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * crypto.h for the monitor and for enclaves. It names BearSSL's constant-time
 * implementations, since choosing at run time takes CPUID, which an enclave may
 * not run. AES-NI is older than RDRAND, which both need anyway.
 */
#include <bearssl.h>

#include "sealed/crypto.h"

struct gcm {
	br_aes_x86ni_ctr_keys aes;
	br_gcm_context mode;
};

static void run_gcm(struct gcm *gcm, const u8 key[SEALED_KEY_BYTES],
		    const struct sealed_aead_message *message, bool encrypt)
{
	br_aes_x86ni_ctr_init(&gcm->aes, key, SEALED_KEY_BYTES);
	br_gcm_init(&gcm->mode, &gcm->aes.vtable, br_ghash_ctmul64);
	br_gcm_reset(&gcm->mode, message->iv, SEALED_IV_BYTES);
	if (message->ad_size)
		br_gcm_aad_inject(&gcm->mode, message->ad, message->ad_size);
	br_gcm_flip(&gcm->mode);
	if (!message->size)
		return;
	memmove(message->out, message->in, message->size);
	br_gcm_run(&gcm->mode, encrypt, message->out, message->size);
}

int sealed_gcm_encrypt(const u8 key[SEALED_KEY_BYTES],
		       const struct sealed_aead_message *message,
		       u8 tag[SEALED_TAG_BYTES])
{
	struct gcm gcm;

	run_gcm(&gcm, key, message, true);
	br_gcm_get_tag(&gcm.mode, tag);
	sealed_wipe(&gcm, sizeof(gcm));
	return 0;
}

int sealed_gcm_decrypt(const u8 key[SEALED_KEY_BYTES],
		       const struct sealed_aead_message *message,
		       const u8 tag[SEALED_TAG_BYTES])
{
	struct gcm gcm;
	bool matches;

	run_gcm(&gcm, key, message, false);
	matches = br_gcm_check_tag(&gcm.mode, tag);
	sealed_wipe(&gcm, sizeof(gcm));
	return matches ? 0 : -EBADMSG;
}

int sealed_sha256(const void *data, size_t size, u8 digest[SEALED_DIGEST_BYTES])
{
	br_sha256_context hash;

	br_sha256_init(&hash);
	br_sha256_update(&hash, data, size);
	br_sha256_out(&hash, digest);
	sealed_wipe(&hash, sizeof(hash));
	return 0;
}

int sealed_hmac(const u8 key[SEALED_KEY_BYTES], const void *data, size_t size,
		u8 mac[SEALED_DIGEST_BYTES])
{
	br_hmac_key_context expanded;
	br_hmac_context hmac;

	br_hmac_key_init(&expanded, &br_sha256_vtable, key, SEALED_KEY_BYTES);
	br_hmac_init(&hmac, &expanded, 0);
	br_hmac_update(&hmac, data, size);
	br_hmac_out(&hmac, mac);
	sealed_wipe(&expanded, sizeof(expanded));
	sealed_wipe(&hmac, sizeof(hmac));
	return 0;
}

/* BearSSL exports no comparison of its own. */
bool sealed_equal(const void *a, const void *b, size_t size)
{
	const volatile u8 *left = a, *right = b;
	u8 difference = 0;

	while (size--)
		difference |= left[size] ^ right[size];
	return !difference;
}

void sealed_wipe(void *buffer, size_t size)
{
	memset(buffer, 0, size);
	asm volatile("" : : "r"(buffer) : "memory");
}
