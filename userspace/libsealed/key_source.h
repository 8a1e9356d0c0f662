/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places that a key can be read from. */
#ifndef SEALED_KEY_SOURCE_H
#define SEALED_KEY_SOURCE_H

#include "sealed/base.h"

#define SEALED_MAX_KEY_BYTES (8U << 20)
#define SEALED_CREDENTIAL_STORE "/etc/credstore.encrypted"

struct sealed_handle;
struct sealed_secret;

/* A key file may be one of these two. They return what follows, or NULL. */
static inline const char *sealed_key_socket(const char *file)
{
	return strncmp(file, "unix:", 5) ? NULL : file + 5;
}

static inline const char *sealed_key_credential(const char *file)
{
	return strncmp(file, "credential:", 11) ? NULL : file + 11;
}

struct key_source {
	const char *file, *command; /* one of them */
	u64 offset, size; /* of the part that is the key; 0 for all */
};

/* Asks a socket or a program again within --wait. Wipe @key even if this fails. */
int key_source_read(const struct sealed_handle *handle,
		    const struct key_source *source, struct sealed_secret *key);

#endif
