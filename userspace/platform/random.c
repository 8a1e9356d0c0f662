// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Alone in its file, so that the simulator can link a seeded one instead.
 */
#include <openssl/rand.h>

#include "sealed/crypto.h"

int sealed_random(void *buffer, size_t size)
{
	return RAND_bytes_ex(NULL, buffer, size, 0) == 1 ? 0 : -EIO;
}
