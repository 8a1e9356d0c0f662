/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Key ids and nonces, and the encryption of one block.
 *
 * Nonces count up from a random start, so a pointer also tells when its block
 * was written. That is how the engine knows what no commit can refer to.
 */
#ifndef SEALED_SEAL_H
#define SEALED_SEAL_H

#include "sealed/errors.h"
#include "sealed/ondisk.h"

#include "ciphers.h"
#include "journal_block.h"

enum sealed_kind {
	SEALED_KIND_DATA = 1,
	SEALED_KIND_TREE = 2,
	SEALED_KIND_MAP = 3,
	SEALED_KIND_JOURNAL = 4,
};

/* What a block is, wherever it lies: its associated data. */
struct sealed_identity {
	enum sealed_kind kind;
	u32 level;
	u64 index;
};

/* Only seal.c looks past the first two members. */
struct sealed_keys {
	/* Constant once created. */
	struct sealed_ciphers *ciphers;
	u8 uuid[SEALED_UUID_BYTES];
	u64 start_low;
	u32 start_high;
	u64 limit;

	/* Under the volume's mutex. */
	u64 nonces; /* drawn since open */
	u64 change_nonces; /* that count when the volume key last changed */
	u32 id;
	u64 count; /* blocks that this id has served */
};

/* Call exit after a failure too. */
int sealed_keys_init(struct sealed_keys *keys,
		     const struct sealed_header *header,
		     const u8 key[SEALED_KEY_BYTES]);
void sealed_keys_exit(struct sealed_keys *keys);
/* Before other threads have @keys. Returns 1 if @header has one under @key. */
int sealed_keys_add_old(struct sealed_keys *keys,
			const struct sealed_header *header,
			const u8 key[SEALED_KEY_BYTES]);
/* While the ciphers are paused: all later pointers are for @subkeys. */
void sealed_keys_change(struct sealed_keys *keys,
			struct sealed_subkeys *subkeys);

/* A label keeps these: the key id in use, and the blocks that it has served. */
void sealed_keys_get_usage(const struct sealed_keys *keys, u32 *id, u64 *count);
void sealed_keys_set_usage(struct sealed_keys *keys, u32 id, u64 count);
const char *sealed_keys_driver(const struct sealed_keys *keys);

/* Half of the last key is kept for the metadata that commits the rest. */
bool sealed_keys_allow_data(const struct sealed_keys *keys, u32 blocks);
/* Fills in all but the tag. -EROFS once the last key is used up. */
int sealed_keys_new_pointer(struct sealed_keys *keys, u64 address,
			    struct sealed_pointer *pointer);
/* How many nonces have been drawn since open. */
static inline u64 sealed_keys_nonces(const struct sealed_keys *keys)
{
	return keys->nonces;
}

/* Whether @pointer was made after that count was @nonces. */
bool sealed_keys_made_since(const struct sealed_keys *keys,
			    const struct sealed_pointer *pointer, u64 nonces);

/* Whether it is known to be under the present key: one from before open is not. */
static inline bool sealed_keys_is_new(const struct sealed_keys *keys,
				      const struct sealed_pointer *pointer)
{
	return sealed_keys_made_since(keys, pointer, keys->change_nonces);
}

/* These need no lock, and may sleep. */
int sealed_seal(const struct sealed_keys *keys, struct sealed_identity identity,
		struct sealed_pointer *pointer, const void *in, void *out);
/* In place. After SEALED_ERR_CORRUPT, @block holds unverified bytes. */
int sealed_unseal(const struct sealed_keys *keys,
		  struct sealed_identity identity,
		  const struct sealed_pointer *pointer, void *block);
/* The same, but it leaves @block as it is. */
int sealed_unseal_into(const struct sealed_keys *keys,
		       struct sealed_identity identity,
		       const struct sealed_pointer *pointer, const void *block,
		       void *out);
int sealed_seal_journal(const struct sealed_keys *keys,
			struct sealed_journal_block *block);
/* Returns as sealed_ciphers_decrypt(). */
int sealed_unseal_journal(const struct sealed_keys *keys,
			  struct sealed_journal_block *block);

#endif
