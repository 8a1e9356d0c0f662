/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ATTESTATION_REPORT of AMD's SEV-SNP firmware ABI (publication 56860).
 * Integers are little-endian, the signature's too.
 */
#ifndef SEALED_SNP_REPORT_H
#define SEALED_SNP_REPORT_H

#include "sealed/base.h"

#define SEALED_SNP_MIN_VERSION 2
#define SEALED_SNP_MAX_VERSION 5
#define SEALED_SNP_ECDSA_P384_SHA384 1

#define SEALED_SNP_POLICY_MIGRATION BIT_ULL(18)
#define SEALED_SNP_POLICY_DEBUG BIT_ULL(19)

#define SEALED_SNP_DATA_BYTES 64
#define SEALED_SNP_MEASUREMENT_BYTES 48
#define SEALED_SNP_TCB_BYTES 8

enum sealed_snp_signer {
	/* A chip's own key. */
	SEALED_SNP_VCEK = 0,
	/* The key that a cloud loads into all its chips. */
	SEALED_SNP_VLEK = 1,
};

struct sealed_snp_report {
	u8 version[4];
	u8 guest_svn[4];
	u8 policy[8];
	u8 family_id[16];
	u8 image_id[16];
	u8 vmpl[4];
	u8 algorithm[4];
	u8 current_tcb[SEALED_SNP_TCB_BYTES];
	u8 platform_info[8];
	u8 key_info[4];
	u8 reserved1[4];
	u8 data[SEALED_SNP_DATA_BYTES];
	u8 measurement[SEALED_SNP_MEASUREMENT_BYTES];
	u8 host_data[32];
	u8 id_key_digest[48];
	u8 author_key_digest[48];
	u8 report_id[32];
	u8 migration_agent_id[32];
	/* The one that the signing key is derived from. */
	u8 reported_tcb[SEALED_SNP_TCB_BYTES];
	u8 reserved2[24];
	u8 chip_id[64];
	u8 committed_tcb[SEALED_SNP_TCB_BYTES];
	u8 firmware_versions[8];
	u8 launch_tcb[SEALED_SNP_TCB_BYTES];
	u8 reserved3[168];
	/* Of all the above. */
	u8 r[72], s[72];
	u8 padding[368];
};

_Static_assert(offsetof(struct sealed_snp_report, r) == 0x2a0 &&
		       sizeof(struct sealed_snp_report) == 0x4a0,
	       "the firmware's layout");

static inline unsigned int
sealed_snp_signer(const struct sealed_snp_report *report)
{
	return report->key_info[0] >> 2 & 7;
}

#endif
