/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether a secure processor has just vouched for a monitor's platform key. A
 * challenge has its time and an HMAC, so that nothing is kept, and any daemon
 * of a cluster can check it.
 */
#ifndef ANCHORD_BROKER_SNP_H
#define ANCHORD_BROKER_SNP_H

#include "broker_trust.h"
#include "sealed/attest.h"

int anchord_snp_challenge(const struct anchord_identity *identity,
			  u8 challenge[SEALED_ATTEST_CHALLENGE_BYTES]);

/* Logs why, if it refuses the machine. */
enum sealed_broker_status
anchord_snp_judge(const struct anchord_identity *identity,
		  const struct anchord_trust *trust,
		  const struct sealed_attest_request *request);

#endif
