/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The key broker. It gives a trusted monitor its secret, and a trusted sealing
 * enclave on such a monitor its credentials.
 */
#ifndef ANCHORD_BROKER_H
#define ANCHORD_BROKER_H

#include "protocol.h"
#include "sealed/enclave.h"

extern const struct anchord_protocol anchord_broker_protocol;
/* The same for monitors on SEV-SNP. The one above starts both. */
extern const struct anchord_protocol anchord_attest_protocol;

/* -EACCES if the broker would not issue @ticket today. */
int anchord_counter_key(const struct anchord_identity *identity,
			const struct sealed_ticket *ticket,
			u8 key[SEALED_KEY_BYTES]);

static inline const u8 *anchord_no_volume(const void *request)
{
	return NULL;
}

#endif
