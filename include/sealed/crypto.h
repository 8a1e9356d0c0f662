/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The symmetric cryptography that shared code may use. The linker picks the
 * back end: the kernel's crypto API, OpenSSL or BearSSL. Calls may sleep, may
 * run on many threads at once, and return 0 or a negative errno.
 */
#ifndef SEALED_CRYPTO_H
#define SEALED_CRYPTO_H

#include "sealed/base.h"

#define SEALED_KEY_BYTES 32
#define SEALED_IV_BYTES 12
#define SEALED_TAG_BYTES 16
#define SEALED_DIGEST_BYTES 32
#define SEALED_AEAD_MAX_AD_BYTES 64

/* AES-256-GCM with an expanded key, for bulk work. */
struct sealed_aead;

/*
 * One message. @in and @out are equal or do not overlap. In the kernel both
 * lie inside blocks from sealed_block_alloc() and nothing beyond @size is
 * touched; @iv, @ad and the tag may be anywhere, the stack included.
 */
struct sealed_aead_message {
	const u8 *iv;
	const void *ad;
	size_t ad_size;
	const void *in;
	void *out;
	size_t size;
};

int sealed_aead_create(const u8 key[SEALED_KEY_BYTES],
		       struct sealed_aead **aead);
/* Accepts NULL. */
void sealed_aead_destroy(struct sealed_aead *aead);
int sealed_aead_encrypt(struct sealed_aead *aead,
			const struct sealed_aead_message *message,
			u8 tag[SEALED_TAG_BYTES]);
/* -EBADMSG if the tag does not match; @out then holds unverified bytes. */
int sealed_aead_decrypt(struct sealed_aead *aead,
			const struct sealed_aead_message *message,
			const u8 tag[SEALED_TAG_BYTES]);
/* The implementation's name, for status. */
const char *sealed_aead_driver(const struct sealed_aead *aead);

/* The same for a key that is used once, with no allocation. Not in the kernel. */
int sealed_gcm_encrypt(const u8 key[SEALED_KEY_BYTES],
		       const struct sealed_aead_message *message,
		       u8 tag[SEALED_TAG_BYTES]);
int sealed_gcm_decrypt(const u8 key[SEALED_KEY_BYTES],
		       const struct sealed_aead_message *message,
		       const u8 tag[SEALED_TAG_BYTES]);

int sealed_sha256(const void *data, size_t size,
		  u8 digest[SEALED_DIGEST_BYTES]);
/* HMAC-SHA-256. */
int sealed_hmac(const u8 key[SEALED_KEY_BYTES], const void *data, size_t size,
		u8 mac[SEALED_DIGEST_BYTES]);
/* XXH64 with seed 0: tells torn from whole, never honest from forged. */
u64 sealed_checksum(const void *data, size_t size);
int sealed_random(void *buffer, size_t size);
/* Constant-time. */
bool sealed_equal(const void *a, const void *b, size_t size);
void sealed_wipe(void *buffer, size_t size);

/*
 * HKDF-SHA-256 (RFC 5869) with one block of output, in common/hkdf.c. The salt
 * is a volume's id, or NULL for none; @info is text of at most 63 bytes.
 */
int sealed_hkdf(const u8 secret[SEALED_KEY_BYTES],
		const u8 salt[SEALED_UUID_BYTES], const char *info,
		u8 key[SEALED_KEY_BYTES]);

#endif
