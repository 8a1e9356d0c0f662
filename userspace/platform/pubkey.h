/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * P-256 keys as OpenSSL's objects, for reading and writing PEM.
 */
#ifndef SEALED_PLATFORM_PUBKEY_H
#define SEALED_PLATFORM_PUBKEY_H

#include <openssl/evp.h>

#include "sealed/pubkey.h"

/* @private_key may be NULL. Returns NULL for a point that is off the curve. */
EVP_PKEY *sealed_key_import(const u8 public_key[SEALED_PUBLIC_KEY_BYTES],
			    const u8 *private_key);

#endif
