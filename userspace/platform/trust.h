/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * enclave.trust, which says whose enclaves and monitors the key broker
 * believes, and the folder in which a build ships it beside their images.
 */
#ifndef SEALED_TRUST_H
#define SEALED_TRUST_H

#include <limits.h>

#include "sealed/enclave.h"

#define SEALED_TRUST_FILE "enclave.trust"
#define SEALED_MAX_PLATFORMS 32

struct sealed_trust {
	u8 signer[ESGX_HASH_BYTES];
	u16 min_version;
	/* The SHA-256 of each platform key. */
	u8 platforms[SEALED_MAX_PLATFORMS][SEALED_DIGEST_BYTES];
	unsigned int platform_count;
};

/* Takes a line with any other keyword. Returns NULL, or what is wrong. */
typedef const char *sealed_trust_other(void *context, const char *keyword,
				       const char *value);

/* Changes @text. Returns NULL, or what is wrong and on which @line (0: none). */
const char *sealed_trust_parse(char *text, struct sealed_trust *trust,
			       unsigned int *line, sealed_trust_other *other,
			       void *context);

/* ../lib/dm-sealed, seen from this program: so in build/ as under a prefix. */
int sealed_library_folder(char folder[PATH_MAX]);

#endif
