// SPDX-License-Identifier: GPL-2.0-or-later
#include "seal.h"

#define NONCE_HIGH_MASK 0xffffff
/* More than an open can draw, even with many changes of key. */
#define MAX_NONCES BIT_ULL(48)
#define JOURNAL_CLEAR_BYTES offsetof(struct sealed_journal_block, previous)

struct associated_data {
	u8 kind;
	u8 level;
	u8 padding[6];
	u8 index[8];
	u8 uuid[SEALED_UUID_BYTES]; /* journal blocks only */
};

struct operation {
	struct sealed_cipher_choice choice;
	struct sealed_aead_message message;
	struct associated_data ad;
	u8 iv[SEALED_IV_BYTES];
};

int sealed_keys_init(struct sealed_keys *keys,
		     const struct sealed_header *header,
		     const u8 key[SEALED_KEY_BYTES])
{
	u8 start[12];
	int error;

	memset(keys, 0, sizeof(*keys));
	memcpy(keys->uuid, header->uuid, SEALED_UUID_BYTES);
	keys->limit = BIT_ULL(header->geometry.key_shift);

	/* G1: nothing that the host could replay has a say in a nonce. */
	error = sealed_random(start, sizeof(start));
	if (error)
		return error;
	keys->start_low = sealed_get64(start);
	keys->start_high = sealed_get32(start + 8) & NONCE_HIGH_MASK;
	return sealed_ciphers_create(keys->uuid, key, &keys->ciphers);
}

void sealed_keys_exit(struct sealed_keys *keys)
{
	sealed_ciphers_destroy(keys->ciphers);
}

int sealed_keys_add_old(struct sealed_keys *keys,
			const struct sealed_header *header,
			const u8 key[SEALED_KEY_BYTES])
{
	struct sealed_subkeys *subkeys;
	u8 old[SEALED_KEY_BYTES];
	int error = sealed_header_get_old_key(header, key, old);

	if (error == -SEALED_ERR_KEY)
		return 0;
	if (!error)
		error = sealed_subkeys_create(keys->uuid, old, &subkeys);
	if (!error)
		sealed_ciphers_add_old(keys->ciphers, subkeys);
	sealed_wipe(old, sizeof(old));
	return error ?: 1;
}

/* The nonces go on counting, so they still tell each block's age. */
void sealed_keys_change(struct sealed_keys *keys,
			struct sealed_subkeys *subkeys)
{
	sealed_ciphers_change(keys->ciphers, subkeys, keys->nonces);
	keys->change_nonces = keys->nonces;
	sealed_keys_set_usage(keys, 0, 0);
}

void sealed_keys_get_usage(const struct sealed_keys *keys, u32 *id, u64 *count)
{
	*id = keys->id;
	*count = keys->count;
}

void sealed_keys_set_usage(struct sealed_keys *keys, u32 id, u64 count)
{
	keys->id = id;
	keys->count = count;
}

const char *sealed_keys_driver(const struct sealed_keys *keys)
{
	return sealed_ciphers_driver(keys->ciphers);
}

bool sealed_keys_allow_data(const struct sealed_keys *keys, u32 blocks)
{
	u64 left = (SEALED_KEY_IDS - keys->id) * keys->limit - keys->count;

	return left >= keys->limit / 2 + blocks;
}

static u32 nonce_high(const struct sealed_keys *keys, u64 low)
{
	return (keys->start_high + (low < keys->start_low)) & NONCE_HIGH_MASK;
}

int sealed_keys_new_pointer(struct sealed_keys *keys, u64 address,
			    struct sealed_pointer *pointer)
{
	u64 low = keys->start_low + keys->nonces;
	u32 high = nonce_high(keys, low);

	if (keys->count == keys->limit) { /* R1 */
		if (keys->id == SEALED_KEY_IDS - 1)
			return -EROFS;
		keys->id++;
		keys->count = 0;
	}
	keys->count++;
	keys->nonces++;

	sealed_put32(pointer->place, address);
	pointer->place[4] = address >> 32 | keys->id << 4;
	sealed_put64(pointer->nonce, low);
	sealed_put16(pointer->nonce + 8, high);
	pointer->nonce[10] = high >> 16;
	return 0;
}

/* No lock. A nonce from an earlier open falls in our range only if it collides. */
static u64 serial_of(const struct sealed_keys *keys,
		     const struct sealed_pointer *pointer)
{
	u64 low = sealed_get64(pointer->nonce);
	u32 high = sealed_get16(pointer->nonce + 8) | pointer->nonce[10] << 16;
	u64 serial = low - keys->start_low;

	return high == nonce_high(keys, low) && serial < MAX_NONCES ? serial :
								      U64_MAX;
}

bool sealed_keys_made_since(const struct sealed_keys *keys,
			    const struct sealed_pointer *pointer, u64 nonces)
{
	u64 serial = serial_of(keys, pointer);

	return serial >= nonces && serial < keys->nonces;
}

static void prepare(struct operation *op, const struct sealed_keys *keys,
		    struct sealed_identity identity,
		    const struct sealed_pointer *pointer, const void *in,
		    void *out)
{
	/* Part by part, or the compiler first zeroes the whole, and slowly. */
	op->choice = (struct sealed_cipher_choice){
		.metadata = identity.kind != SEALED_KIND_DATA,
		.id = sealed_pointer_key_id(pointer),
		.serial = serial_of(keys, pointer),
	};
	op->message = (struct sealed_aead_message){
		.iv = op->iv,
		.ad = &op->ad,
		.ad_size = offsetof(struct associated_data, uuid),
		.in = in,
		.out = out,
		.size = SEALED_BLOCK_BYTES,
	};
	op->ad = (struct associated_data){ .kind = identity.kind,
					   .level = identity.level };
	memset(op->iv, 0, sizeof(op->iv));
	sealed_put64(op->ad.index, identity.index);
	memcpy(op->iv, pointer->nonce, sizeof(pointer->nonce));
}

int sealed_seal(const struct sealed_keys *keys, struct sealed_identity identity,
		struct sealed_pointer *pointer, const void *in, void *out)
{
	struct operation op;

	prepare(&op, keys, identity, pointer, in, out);
	return sealed_ciphers_encrypt(keys->ciphers, op.choice, &op.message,
				      pointer->tag);
}

int sealed_unseal_into(const struct sealed_keys *keys,
		       struct sealed_identity identity,
		       const struct sealed_pointer *pointer, const void *block,
		       void *out)
{
	struct operation op;
	int result;

	prepare(&op, keys, identity, pointer, block, out);
	result = sealed_ciphers_decrypt(keys->ciphers, op.choice, &op.message,
					pointer->tag);
	return min_t(int, result, 0);
}

int sealed_unseal(const struct sealed_keys *keys,
		  struct sealed_identity identity,
		  const struct sealed_pointer *pointer, void *block)
{
	return sealed_unseal_into(keys, identity, pointer, block, block);
}

static void prepare_journal(struct operation *op,
			    const struct sealed_keys *keys,
			    struct sealed_journal_block *block)
{
	struct sealed_identity identity = {
		.kind = SEALED_KIND_JOURNAL,
		.index = sealed_get64(block->position),
	};
	u8 *body = (u8 *)block + JOURNAL_CLEAR_BYTES;

	prepare(op, keys, identity, &block->self, body, body);
	memcpy(op->ad.uuid, keys->uuid, SEALED_UUID_BYTES);
	op->message.ad_size = sizeof(op->ad);
	op->message.size -= JOURNAL_CLEAR_BYTES;
}

int sealed_seal_journal(const struct sealed_keys *keys,
			struct sealed_journal_block *block)
{
	struct operation op;

	prepare_journal(&op, keys, block);
	return sealed_ciphers_encrypt(keys->ciphers, op.choice, &op.message,
				      block->self.tag);
}

int sealed_unseal_journal(const struct sealed_keys *keys,
			  struct sealed_journal_block *block)
{
	struct operation op;

	prepare_journal(&op, keys, block);
	return sealed_ciphers_decrypt(keys->ciphers, op.choice, &op.message,
				      block->self.tag);
}
