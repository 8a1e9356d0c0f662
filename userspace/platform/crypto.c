// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * crypto.h over OpenSSL 3 and xxHash.
 */
#include "sealed/crypto.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#define CACHE_LINE_BYTES 64
#define LANES 64

/*
 * An OpenSSL context holds one message's state beside the expanded key, so
 * threads cannot share one. Each thread keeps to a lane of its own, whose
 * context is made on first use, and moves on if it finds another thread there.
 */
struct lane {
	_Alignas(CACHE_LINE_BYTES) atomic_bool busy;
	EVP_CIPHER_CTX *context;
};

struct sealed_aead {
	struct lane lanes[LANES];
	u8 key[SEALED_KEY_BYTES];
};

static _Thread_local unsigned int own_lane;

static EVP_CIPHER_CTX *expand_key(const u8 key[SEALED_KEY_BYTES])
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();

	if (context &&
	    EVP_EncryptInit_ex2(context, EVP_aes_256_gcm(), key, NULL, NULL))
		return context;
	EVP_CIPHER_CTX_free(context);
	return NULL;
}

/* Writes @tag when encrypting and only reads it when decrypting. */
static int run_gcm(EVP_CIPHER_CTX *context,
		   const struct sealed_aead_message *message, u8 *tag,
		   bool encrypt)
{
	OSSL_PARAM tag_parameter[] = {
		OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, tag,
					SEALED_TAG_BYTES),
		OSSL_PARAM_END,
	};
	u8 no_output[1];
	int size;

	if (!context)
		return -ENOMEM;
	if (!EVP_CipherInit_ex2(context, NULL, NULL, message->iv, encrypt,
				encrypt ? NULL : tag_parameter))
		return -EIO;
	if (message->ad_size &&
	    !EVP_CipherUpdate(context, NULL, &size, message->ad,
			      message->ad_size))
		return -EIO;
	if (message->size && !EVP_CipherUpdate(context, message->out, &size,
					       message->in, message->size))
		return -EIO;
	if (!EVP_CipherFinal_ex(context, no_output, &size))
		return encrypt ? -EIO : -EBADMSG;
	if (encrypt && !EVP_CIPHER_CTX_get_params(context, tag_parameter))
		return -EIO;
	return 0;
}

static int run_in_lane(struct sealed_aead *aead,
		       const struct sealed_aead_message *message, u8 *tag,
		       bool encrypt)
{
	struct lane *lane = &aead->lanes[own_lane];
	int error;

	while (atomic_exchange_explicit(&lane->busy, true,
					memory_order_acquire)) {
		own_lane = (own_lane + 1) % LANES;
		if (!own_lane)
			sched_yield();
		lane = &aead->lanes[own_lane];
	}
	if (!lane->context)
		lane->context = expand_key(aead->key);
	error = run_gcm(lane->context, message, tag, encrypt);
	atomic_store_explicit(&lane->busy, false, memory_order_release);
	return error;
}

int sealed_aead_create(const u8 key[SEALED_KEY_BYTES],
		       struct sealed_aead **aead)
{
	*aead = aligned_alloc(CACHE_LINE_BYTES, sizeof(**aead));
	if (!*aead)
		return -ENOMEM;
	memset(*aead, 0, sizeof(**aead));
	memcpy((*aead)->key, key, SEALED_KEY_BYTES);
	return 0;
}

void sealed_aead_destroy(struct sealed_aead *aead)
{
	if (!aead)
		return;
	for (int i = 0; i < LANES; i++)
		EVP_CIPHER_CTX_free(aead->lanes[i].context);
	sealed_wipe(aead->key, sizeof(aead->key));
	free(aead);
}

int sealed_aead_encrypt(struct sealed_aead *aead,
			const struct sealed_aead_message *message,
			u8 tag[SEALED_TAG_BYTES])
{
	return run_in_lane(aead, message, tag, true);
}

int sealed_aead_decrypt(struct sealed_aead *aead,
			const struct sealed_aead_message *message,
			const u8 tag[SEALED_TAG_BYTES])
{
	return run_in_lane(aead, message, (u8 *)tag, false);
}

const char *sealed_aead_driver(const struct sealed_aead *aead)
{
	return "openssl";
}

static int run_once(const u8 key[SEALED_KEY_BYTES],
		    const struct sealed_aead_message *message, u8 *tag,
		    bool encrypt)
{
	EVP_CIPHER_CTX *context = expand_key(key);
	int error = run_gcm(context, message, tag, encrypt);

	EVP_CIPHER_CTX_free(context);
	return error;
}

int sealed_gcm_encrypt(const u8 key[SEALED_KEY_BYTES],
		       const struct sealed_aead_message *message,
		       u8 tag[SEALED_TAG_BYTES])
{
	return run_once(key, message, tag, true);
}

int sealed_gcm_decrypt(const u8 key[SEALED_KEY_BYTES],
		       const struct sealed_aead_message *message,
		       const u8 tag[SEALED_TAG_BYTES])
{
	return run_once(key, message, (u8 *)tag, false);
}

int sealed_sha256(const void *data, size_t size, u8 digest[SEALED_DIGEST_BYTES])
{
	return EVP_Digest(data, size, digest, NULL, EVP_sha256(), NULL) ? 0 :
									  -EIO;
}

int sealed_hmac(const u8 key[SEALED_KEY_BYTES], const void *data, size_t size,
		u8 mac[SEALED_DIGEST_BYTES])
{
	if (!HMAC(EVP_sha256(), key, SEALED_KEY_BYTES, data, size, mac, NULL))
		return -EIO;
	return 0;
}

u64 sealed_checksum(const void *data, size_t size)
{
	return XXH64(data, size, 0);
}

bool sealed_equal(const void *a, const void *b, size_t size)
{
	return !CRYPTO_memcmp(a, b, size);
}

void sealed_wipe(void *buffer, size_t size)
{
	explicit_bzero(buffer, size);
}
