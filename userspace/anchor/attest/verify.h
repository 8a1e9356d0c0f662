/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The verifier of SEV-SNP reports. It keeps no state and uses no network.
 */
#ifndef SEALED_SNP_VERIFY_H
#define SEALED_SNP_VERIFY_H

#include "certificates.h"

/* Refusals are in the order of the checks. */
enum sealed_snp_verdict {
	SEALED_SNP_OK,
	SEALED_SNP_UNSUPPORTED,
	SEALED_SNP_NO_CERTIFICATE,
	SEALED_SNP_BROKEN_CHAIN,
	SEALED_SNP_EXPIRED,
	SEALED_SNP_UNCERTIFIED_TCB,
	SEALED_SNP_FALSE_SIGNATURE,
	/* From here on the report is authentic, under some root. */
	SEALED_SNP_DEVELOPMENT,
	SEALED_SNP_DEBUG,
	SEALED_SNP_MIGRATION,
	SEALED_SNP_OTHER_VMPL,
	SEALED_SNP_OLD_TCB,
	SEALED_SNP_OTHER_MEASUREMENT,
	SEALED_SNP_OTHER_DATA,
};

static inline bool sealed_snp_is_authentic(enum sealed_snp_verdict verdict)
{
	return !verdict || verdict >= SEALED_SNP_DEVELOPMENT;
}

/*
 * The report must have the 64 bytes of @data, so it is as fresh as the nonce
 * that went into them; none has NULL. For an authentic report, @tcb gets the
 * family, and the lowest level of each part that the guest has run on or can be
 * put back to.
 */
enum sealed_snp_verdict
sealed_snp_verify(const struct sealed_snp_certificates *certificates,
		  const struct sealed_snp_policy *policy,
		  const struct sealed_snp_report *report, const u8 *data,
		  time_t now, struct sealed_snp_tcb *tcb);

/* One word, for programs. */
const char *sealed_snp_verdict_name(enum sealed_snp_verdict verdict);
/* The cause and the cure. */
const char *sealed_snp_explain(enum sealed_snp_verdict verdict);

#endif
