// SPDX-License-Identifier: GPL-2.0-or-later
#include "ciphers.h"

#include "sealed/errors.h"
#include "sealed/lock.h"

/* So many threads can try the old key at once. */
#define TRIALS 8

struct sealed_subkeys {
	struct sealed_aead *data[SEALED_KEY_IDS], *metadata[SEALED_KEY_IDS];
};

/* A decryption that fails leaves no ciphertext, so the first goes elsewhere. */
struct trial {
	struct mutex mutex; /* for the block */
	void *block;
};

struct sealed_ciphers {
	struct percpu_rw_semaphore in_use; /* for the next three */
	struct sealed_subkeys *present, *old;
	u64 first_serial; /* of the present key */
	struct trial trials[TRIALS];
};

/* @info ends in a character to be replaced by the key id, in hex. */
static int create_aead(const u8 *uuid, const u8 *key, char *info, u32 id,
		       struct sealed_aead **aead)
{
	u8 subkey[SEALED_KEY_BYTES];
	int error;

	info[strlen(info) - 1] = "0123456789abcdef"[id];
	error = sealed_hkdf(key, uuid, info, subkey);
	if (!error)
		error = sealed_aead_create(subkey, aead);
	if (error)
		*aead = NULL;
	sealed_wipe(subkey, sizeof(subkey));
	return error;
}

int sealed_subkeys_create(const u8 uuid[SEALED_UUID_BYTES],
			  const u8 key[SEALED_KEY_BYTES],
			  struct sealed_subkeys **result)
{
	struct sealed_subkeys *subkeys = sealed_alloc(sizeof(*subkeys));
	char data_info[] = "dm-sealed data 0";
	char metadata_info[] = "dm-sealed metadata 0";
	int error = subkeys ? 0 : -ENOMEM;

	/* All at once, so that the I/O path never allocates. */
	for (u32 id = 0; id < SEALED_KEY_IDS && !error; id++) {
		error = create_aead(uuid, key, data_info, id,
				    &subkeys->data[id]);
		if (!error)
			error = create_aead(uuid, key, metadata_info, id,
					    &subkeys->metadata[id]);
	}
	if (error)
		sealed_subkeys_destroy(subkeys);
	else
		*result = subkeys;
	return error;
}

void sealed_subkeys_destroy(struct sealed_subkeys *subkeys)
{
	for (u32 id = 0; subkeys && id < SEALED_KEY_IDS; id++) {
		sealed_aead_destroy(subkeys->data[id]);
		sealed_aead_destroy(subkeys->metadata[id]);
	}
	sealed_free(subkeys);
}

int sealed_ciphers_create(const u8 uuid[SEALED_UUID_BYTES],
			  const u8 key[SEALED_KEY_BYTES],
			  struct sealed_ciphers **result)
{
	struct sealed_ciphers *ciphers = sealed_alloc(sizeof(*ciphers));
	int error;

	if (!ciphers)
		return -ENOMEM;
	error = percpu_init_rwsem(&ciphers->in_use);
	for (u32 i = 0; i < TRIALS; i++) {
		mutex_init(&ciphers->trials[i].mutex);
		ciphers->trials[i].block = sealed_block_alloc();
		if (!ciphers->trials[i].block)
			error = -ENOMEM;
	}
	if (!error)
		error = sealed_subkeys_create(uuid, key, &ciphers->present);
	if (error)
		sealed_ciphers_destroy(ciphers);
	else
		*result = ciphers;
	return error;
}

void sealed_ciphers_destroy(struct sealed_ciphers *ciphers)
{
	if (!ciphers)
		return;
	sealed_subkeys_destroy(ciphers->present);
	sealed_subkeys_destroy(ciphers->old);
	for (u32 i = 0; i < TRIALS; i++) {
		sealed_block_free(ciphers->trials[i].block);
		mutex_destroy(&ciphers->trials[i].mutex);
	}
	percpu_free_rwsem(&ciphers->in_use);
	sealed_free(ciphers);
}

void sealed_ciphers_add_old(struct sealed_ciphers *ciphers,
			    struct sealed_subkeys *old)
{
	ciphers->old = old;
}

void sealed_ciphers_pause(struct sealed_ciphers *ciphers)
{
	percpu_down_write(&ciphers->in_use);
}

void sealed_ciphers_resume(struct sealed_ciphers *ciphers)
{
	percpu_up_write(&ciphers->in_use);
}

void sealed_ciphers_change(struct sealed_ciphers *ciphers,
			   struct sealed_subkeys *subkeys, u64 serial)
{
	ciphers->old = ciphers->present;
	ciphers->present = subkeys;
	ciphers->first_serial = serial;
}

void sealed_ciphers_drop_old(struct sealed_ciphers *ciphers)
{
	struct sealed_subkeys *old;

	sealed_ciphers_pause(ciphers);
	old = ciphers->old;
	ciphers->old = NULL;
	sealed_ciphers_resume(ciphers);
	sealed_subkeys_destroy(old);
}

static struct sealed_aead *choose(const struct sealed_subkeys *subkeys,
				  struct sealed_cipher_choice choice)
{
	return choice.metadata ? subkeys->metadata[choice.id] :
				 subkeys->data[choice.id];
}

/* The nonce was counted for the key of its time (R1). */
static const struct sealed_subkeys *
subkeys_of(const struct sealed_ciphers *ciphers, u64 serial)
{
	return ciphers->old && serial < ciphers->first_serial ?
		       ciphers->old :
		       ciphers->present;
}

int sealed_ciphers_encrypt(struct sealed_ciphers *ciphers,
			   struct sealed_cipher_choice choice,
			   const struct sealed_aead_message *message,
			   u8 tag[SEALED_TAG_BYTES])
{
	int error;

	percpu_down_read(&ciphers->in_use);
	error = sealed_aead_encrypt(choose(subkeys_of(ciphers, choice.serial),
					   choice),
				    message, tag);
	percpu_up_read(&ciphers->in_use);
	return error;
}

static int try_old(struct sealed_ciphers *ciphers,
		   struct sealed_cipher_choice choice,
		   const struct sealed_aead_message *message, const u8 *tag)
{
	struct trial *trial = &ciphers->trials[tag[0] % TRIALS];
	struct sealed_aead_message aside = *message;
	int error;

	aside.out = trial->block;
	mutex_lock(&trial->mutex);
	error = sealed_aead_decrypt(choose(ciphers->old, choice), &aside, tag);
	if (!error)
		memcpy(message->out, aside.out, message->size);
	mutex_unlock(&trial->mutex);
	return error ?: 1;
}

int sealed_ciphers_decrypt(struct sealed_ciphers *ciphers,
			   struct sealed_cipher_choice choice,
			   const struct sealed_aead_message *message,
			   const u8 tag[SEALED_TAG_BYTES])
{
	int error = -SEALED_ERR_CORRUPT;

	percpu_down_read(&ciphers->in_use);
	if (ciphers->old && choice.serial == U64_MAX)
		error = try_old(ciphers, choice, message, tag);
	if (error == -SEALED_ERR_CORRUPT)
		error = sealed_aead_decrypt(
			choose(subkeys_of(ciphers, choice.serial), choice),
			message, tag);
	percpu_up_read(&ciphers->in_use);
	return error;
}

const char *sealed_ciphers_driver(const struct sealed_ciphers *ciphers)
{
	return sealed_aead_driver(ciphers->present->data[0]);
}
