// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * SGX fixes a report's MAC as CMAC, which BearSSL lacks. Over whole blocks,
 * CMAC is BearSSL's CBC-MAC with a subkey added to the last (RFC 4493).
 */
#include <bearssl.h>

#include "cmac.h"
#include "sealed/crypto.h"

#define BLOCK br_aes_ct64_BLOCK_SIZE
#define REDUCTION 0x87

_Static_assert(sizeof(struct esgx_report_body) % BLOCK == 0, "no padding");

void esgx_report_mac(const u8 key[ESGX_KEY_BYTES],
		     const struct esgx_report_body *body,
		     u8 mac[ESGX_KEY_BYTES])
{
	const size_t last = sizeof(*body) - BLOCK;
	static const u8 zeros[BLOCK];
	br_aes_ct64_ctrcbc_keys aes;
	u8 half_subkey[BLOCK] = {};
	int i;

	br_aes_ct64_ctrcbc_init(&aes, key, ESGX_KEY_BYTES);
	br_aes_ct64_ctrcbc_mac(&aes, half_subkey, zeros, BLOCK);

	memset(mac, 0, BLOCK);
	br_aes_ct64_ctrcbc_mac(&aes, mac, body, last);
	for (i = 0; i < BLOCK - 1; i++)
		mac[i] ^= half_subkey[i] << 1 | half_subkey[i + 1] >> 7;
	mac[i] ^= half_subkey[i] << 1 ^ (-(half_subkey[0] >> 7) & REDUCTION);
	br_aes_ct64_ctrcbc_mac(&aes, mac, (const u8 *)body + last, BLOCK);

	sealed_wipe(&aes, sizeof(aes));
	sealed_wipe(half_subkey, sizeof(half_subkey));
}
