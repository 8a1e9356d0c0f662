/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The key broker's protocol for a monitor on SEV-SNP, where a report from the
 * secure processor vouches for the platform key. docs/reference/attestation.md
 * gives every byte.
 */
#ifndef SEALED_ATTEST_H
#define SEALED_ATTEST_H

#include "sealed/enclave.h"

#define SEALED_ATTEST_MAGIC "SLDS"
/* Beside enum sealed_broker_call. Its reply starts with the challenge. */
#define SEALED_ATTEST_CHALLENGE 3
#define SEALED_ATTEST_CHALLENGE_BYTES 64
#define SEALED_ATTEST_REPORT_BYTES 1184
/* The monitor's service, for an SVSM. Its manifest is the platform key. */
#define SEALED_ATTEST_SERVICE "6d3f8a52-1c7e-4b09-9a44-e5c1d0b7f263"

/* The reply is a struct sealed_broker_reply. */
struct sealed_attest_request {
	struct sealed_broker_request broker;
	u8 challenge[SEALED_ATTEST_CHALLENGE_BYTES];
	/* Its data is the SHA-512 of the challenge and the platform key. */
	u8 report[SEALED_ATTEST_REPORT_BYTES];
};

ESGX_SIZE_IS(sealed_attest_request, 2352);

#endif
