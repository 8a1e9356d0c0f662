/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The subkeys of the volume key, ready for use; and while that key is changed, those
 * of the old one. Both keys have every key id, and no pointer has a bit to spare. So
 * a block of unknown age is tried with one key and then the other.
 *
 * None of this needs the volume's mutex, and all of it may sleep.
 */
#ifndef SEALED_FORMAT_CIPHERS_H
#define SEALED_FORMAT_CIPHERS_H

#include "sealed/ondisk.h"

struct sealed_ciphers;
/* Of one volume key. */
struct sealed_subkeys;

struct sealed_cipher_choice {
	bool metadata;
	u32 id;
	/* Which nonce since open it is, or U64_MAX for one from before. */
	u64 serial;
};

/* Each destroy accepts NULL. */
int sealed_ciphers_create(const u8 uuid[SEALED_UUID_BYTES],
			  const u8 key[SEALED_KEY_BYTES],
			  struct sealed_ciphers **ciphers);
void sealed_ciphers_destroy(struct sealed_ciphers *ciphers);
int sealed_subkeys_create(const u8 uuid[SEALED_UUID_BYTES],
			  const u8 key[SEALED_KEY_BYTES],
			  struct sealed_subkeys **subkeys);
void sealed_subkeys_destroy(struct sealed_subkeys *subkeys);

/* For open, before any other thread has @ciphers. They take over @old. */
void sealed_ciphers_add_old(struct sealed_ciphers *ciphers,
			    struct sealed_subkeys *old);
/* Waits for the calls that are under way, and holds back others. */
void sealed_ciphers_pause(struct sealed_ciphers *ciphers);
void sealed_ciphers_resume(struct sealed_ciphers *ciphers);
/* In a pause: @subkeys serve the nonces from @serial on, and the present are old. */
void sealed_ciphers_change(struct sealed_ciphers *ciphers,
			   struct sealed_subkeys *subkeys, u64 serial);
void sealed_ciphers_drop_old(struct sealed_ciphers *ciphers);

int sealed_ciphers_encrypt(struct sealed_ciphers *ciphers,
			   struct sealed_cipher_choice choice,
			   const struct sealed_aead_message *message,
			   u8 tag[SEALED_TAG_BYTES]);
/* Returns 1 if a block from before open has turned out to be under the old key. */
int sealed_ciphers_decrypt(struct sealed_ciphers *ciphers,
			   struct sealed_cipher_choice choice,
			   const struct sealed_aead_message *message,
			   const u8 tag[SEALED_TAG_BYTES]);
/* Never sleeps. It may not run beside a change. */
const char *sealed_ciphers_driver(const struct sealed_ciphers *ciphers);

#endif
