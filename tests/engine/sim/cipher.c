// SPDX-License-Identifier: GPL-2.0-or-later
#include "cipher.h"

#include <stdlib.h>

#include "sealed/crypto.h"

/* A word from the middle stands for a ciphertext, which may follow a header. */
#define SAMPLE_OFFSET 2048
#define MAX_CLEAR_BYTES 128

struct tally {
	struct tally_slot {
		u64 key, count;
	} * slots;
	u64 size, used;
};

/* Deriving and expanding 32 keys would be most of the cost of an open. */
#define MAX_KEYS 256

struct known_key {
	u64 origin, fingerprint;
	u8 key[SEALED_KEY_BYTES];
	struct sealed_aead *real;
};

struct watched_aead {
	const struct known_key *known;
};

typeof(sealed_hkdf) __real_sealed_hkdf, __wrap_sealed_hkdf;
typeof(sealed_aead_create) __real_sealed_aead_create, __wrap_sealed_aead_create;
typeof(sealed_aead_destroy) __real_sealed_aead_destroy,
	__wrap_sealed_aead_destroy;
typeof(sealed_aead_encrypt) __real_sealed_aead_encrypt,
	__wrap_sealed_aead_encrypt;
typeof(sealed_aead_decrypt) __real_sealed_aead_decrypt,
	__wrap_sealed_aead_decrypt;

static struct tally nonces, ciphertexts, from_host, key_uses;
static struct known_key keys[MAX_KEYS];
static u32 key_count;
static u64 most_key_uses;
static bool counting_key_uses;

/* Keys are uniformly random already. */
static struct tally_slot *find(const struct tally *tally, u64 key)
{
	u64 at = key & (tally->size - 1);

	while (tally->slots[at].count && tally->slots[at].key != key)
		at = (at + 1) & (tally->size - 1);
	return &tally->slots[at];
}

static void grow(struct tally *tally)
{
	struct tally old = *tally;

	tally->size = old.size * 4 ?: 256;
	tally->slots = sim_calloc(tally->size, sizeof(*tally->slots));
	for (u64 i = 0; i < old.size; i++)
		if (old.slots[i].count)
			*find(tally, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

static u64 add(struct tally *tally, u64 key)
{
	struct tally_slot *slot;

	if (tally->used >= tally->size / 2)
		grow(tally);
	slot = find(tally, key);
	slot->key = key;
	tally->used += !slot->count;
	return ++slot->count;
}

static void clear(struct tally *tally)
{
	free(tally->slots);
	memset(tally, 0, sizeof(*tally));
	grow(tally);
}

void sim_cipher_reset(void)
{
	while (key_count)
		__real_sealed_aead_destroy(keys[--key_count].real);
	sim_cipher_forget();
}

void sim_cipher_forget(void)
{
	clear(&nonces);
	clear(&ciphertexts);
	clear(&from_host);
	clear(&key_uses);
	most_key_uses = 0;
	counting_key_uses = true;
}

bool sim_is_ciphertext(const u8 *block)
{
	const u8 *sample = block + SAMPLE_OFFSET;

	for (int clear_bytes = 0; clear_bytes <= MAX_CLEAR_BYTES; clear_bytes++)
		if (find(&ciphertexts, sealed_get64(sample + clear_bytes))
			    ->count)
			return true;
	return false;
}

void sim_note_from_host(const u8 *block)
{
	if (!sim_host_may_see(block))
		add(&from_host, sealed_checksum(block, SEALED_BLOCK_BYTES));
}

bool sim_host_may_see(const u8 *block)
{
	return sealed_is_zero(block, SEALED_BLOCK_BYTES) ||
	       sim_is_ciphertext(block) ||
	       find(&from_host, sealed_checksum(block, SEALED_BLOCK_BYTES))
		       ->count;
}

u64 sim_most_key_uses(void)
{
	return most_key_uses;
}

void sim_count_key_uses(bool count)
{
	counting_key_uses = count;
}

int __wrap_sealed_hkdf(const u8 secret[SEALED_KEY_BYTES],
		       const u8 salt[SEALED_UUID_BYTES], const char *info,
		       u8 key[SEALED_KEY_BYTES])
{
	u64 origin = sealed_checksum(secret, SEALED_KEY_BYTES) ^
		     sealed_checksum(salt, SEALED_UUID_BYTES) ^
		     sealed_checksum(info, strlen(info));
	struct known_key *known = keys;

	while (known < keys + key_count && known->origin != origin)
		known++;
	if (known == keys + key_count) {
		sim_check(key_count++ < MAX_KEYS, "too many keys");
		*known = (struct known_key){ .origin = origin };
		sim_check(!__real_sealed_hkdf(secret, salt, info, known->key) &&
				  !__real_sealed_aead_create(known->key,
							     &known->real),
			  "the cipher has failed");
		known->fingerprint =
			sealed_checksum(known->key, SEALED_KEY_BYTES);
	}
	memcpy(key, known->key, SEALED_KEY_BYTES);
	return 0;
}

int __wrap_sealed_aead_create(const u8 key[SEALED_KEY_BYTES],
			      struct sealed_aead **aead)
{
	struct watched_aead *watched = sealed_alloc(sizeof(*watched));
	u64 fingerprint = sealed_checksum(key, SEALED_KEY_BYTES);

	if (!watched)
		return -ENOMEM;
	for (u32 i = 0; i < key_count; i++)
		if (keys[i].fingerprint == fingerprint)
			watched->known = &keys[i];
	sim_check(watched->known, "G1: a key that HKDF did not derive");
	*aead = (struct sealed_aead *)watched;
	return 0;
}

void __wrap_sealed_aead_destroy(struct sealed_aead *aead)
{
	sealed_free(aead);
}

static bool cipher_breaks(void)
{
	struct sim_guest *guest = sim_self()->guest;

	sim_yield();
	if (!guest->failing_cipher || --guest->failing_cipher)
		return false;
	guest->cipher_failed = true;
	return true;
}

static void record_nonce(const struct watched_aead *watched, const u8 *iv)
{
	u8 pair[8 + SEALED_IV_BYTES];

	sealed_put64(pair, watched->known->fingerprint);
	memcpy(pair + 8, iv, SEALED_IV_BYTES);
	sim_check(add(&nonces, sealed_checksum(pair, sizeof(pair))) == 1,
		  "G1: a nonce repeats");
	if (counting_key_uses) {
		u64 uses = add(&key_uses, watched->known->fingerprint);

		most_key_uses = max_t(u64, most_key_uses, uses);
	}
}

int __wrap_sealed_aead_encrypt(struct sealed_aead *aead,
			       const struct sealed_aead_message *message,
			       u8 tag[SEALED_TAG_BYTES])
{
	struct watched_aead *watched = (struct watched_aead *)aead;
	int error;

	if (cipher_breaks())
		return -EIO;
	record_nonce(watched, message->iv);
	error = __real_sealed_aead_encrypt(watched->known->real, message, tag);
	if (message->size >= SAMPLE_OFFSET + 8)
		add(&ciphertexts,
		    sealed_get64((u8 *)message->out + SAMPLE_OFFSET));
	sim_yield();
	return error;
}

int __wrap_sealed_aead_decrypt(struct sealed_aead *aead,
			       const struct sealed_aead_message *message,
			       const u8 tag[SEALED_TAG_BYTES])
{
	struct watched_aead *watched = (struct watched_aead *)aead;

	if (cipher_breaks())
		return -EIO;
	return __real_sealed_aead_decrypt(watched->known->real, message, tag);
}

int sealed_random(void *buffer, size_t size)
{
	u8 *bytes = buffer;

	while (size--)
		*bytes++ = sim_random();
	return 0;
}
