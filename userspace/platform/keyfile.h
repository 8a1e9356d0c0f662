/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The small files that hold an anchor's keys. Calls return 0 or a negative
 * errno: -EINVAL for a file that holds something else. Readers accept "-" for
 * standard input, a byte order mark and CRLF.
 */
#ifndef SEALED_KEYFILE_H
#define SEALED_KEYFILE_H

#include <sys/types.h>

#include "sealed/pubkey.h"

#define SEALED_TEXT_FILE_BYTES 4096
#define SEALED_MIN_TOKEN_BYTES 16

/* Drops a byte order mark and white space at either end, in place. */
char *sealed_text_trim(char *text);
int sealed_text_read(const char *path, char text[SEALED_TEXT_FILE_BYTES]);
/* Lower case; @text has room for 2 * @size + 1. Returns @text. */
char *sealed_text_hex(const void *data, size_t size, char *text);

/* Replaces @path atomically and durably. */
int sealed_file_write(const char *path, const void *data, size_t size,
		      mode_t mode);

/* PEM, as `openssl pkey` reads and writes it. */
int sealed_public_key_read(const char *path, u8 key[SEALED_PUBLIC_KEY_BYTES]);
int sealed_public_key_write(const char *path,
			    const u8 key[SEALED_PUBLIC_KEY_BYTES]);
/*
 * The key behind quotes. A line above it says if only real hardware can get its
 * private half: a quote's own word for that is worth nothing.
 */
int sealed_enclave_key_read(const char *path, u8 key[SEALED_PUBLIC_KEY_BYTES],
			    bool *is_for_hardware);
int sealed_enclave_key_write(const char *path,
			     const u8 key[SEALED_PUBLIC_KEY_BYTES],
			     bool is_for_hardware);
int sealed_keypair_parse(const char *text, struct sealed_keypair *pair);
int sealed_keypair_read(const char *path, struct sealed_keypair *pair);
int sealed_keypair_write(const char *path, const struct sealed_keypair *pair);

/* An enroll token is text of SEALED_MIN_TOKEN_BYTES or more; this is its hash. */
int sealed_token_read(const char *path, u8 token[SEALED_KEY_BYTES]);

#endif
