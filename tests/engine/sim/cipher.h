/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watches the real cipher, for G1. The linker's --wrap puts it in between. */
#ifndef SIM_CIPHER_H
#define SIM_CIPHER_H

#include "guest.h"

/* Forgets every nonce and ciphertext. */
void sim_cipher_forget(void);
/* And every key, before a new volume. */
void sim_cipher_reset(void);
bool sim_is_ciphertext(const u8 *block);
/* For R28: zeros, ciphertext, and whatever the disk has given. */
void sim_note_from_host(const u8 *block);
bool sim_host_may_see(const u8 *block);
/* The most blocks that any one key has encrypted since the reset. */
u64 sim_most_key_uses(void);
/* Around a copy that is thrown away: what it encrypts is not a key's use. */
void sim_count_key_uses(bool count);

#endif
