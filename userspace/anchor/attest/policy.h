/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an operator demands of an SEV-SNP guest, and its text forms.
 */
#ifndef SEALED_SNP_POLICY_H
#define SEALED_SNP_POLICY_H

#include "report.h"

#define SEALED_SNP_MAX_MEASUREMENTS 32
#define SEALED_SNP_TCB_TEXT_BYTES 80

/* Each has a root of its own, and counts its patch levels on its own. */
enum sealed_snp_family {
	SEALED_SNP_MILAN,
	SEALED_SNP_GENOA,
	SEALED_SNP_TURIN,
	/* Under any root that is not AMD's: a development platform. */
	SEALED_SNP_TEST,
	SEALED_SNP_FAMILIES
};

enum sealed_snp_part {
	/* Turin has it; elsewhere its level is 0. */
	SEALED_SNP_FMC,
	SEALED_SNP_BOOTLOADER,
	SEALED_SNP_TEE,
	SEALED_SNP_FIRMWARE,
	SEALED_SNP_MICROCODE,
	SEALED_SNP_PARTS
};

struct sealed_snp_tcb {
	enum sealed_snp_family family;
	u8 levels[SEALED_SNP_PARTS];
};

/* Zeroed, it accepts nothing. */
struct sealed_snp_policy {
	u8 measurements[SEALED_SNP_MAX_MEASUREMENTS]
		       [SEALED_SNP_MEASUREMENT_BYTES];
	unsigned int measurement_count;
	bool has_floor[SEALED_SNP_FAMILIES];
	u8 floors[SEALED_SNP_FAMILIES][SEALED_SNP_PARTS];
	bool allows_development;
};

/* These return NULL, or what is wrong with @text. */
const char *sealed_snp_policy_add_measurement(struct sealed_snp_policy *policy,
					      const char *text);
/* As "milan:bootloader=3,snp=8". A part that is left out may have any level. */
const char *sealed_snp_policy_add_floor(struct sealed_snp_policy *policy,
					const char *text);

/* Exactly @size bytes, with white space anywhere. */
bool sealed_snp_parse_hex(const char *text, void *bytes, size_t size);

struct sealed_snp_tcb sealed_snp_tcb_decode(enum sealed_snp_family family,
					    const u8 *bytes);
/* In the form of a floor. Returns @text. */
char *sealed_snp_tcb_format(const struct sealed_snp_tcb *tcb,
			    char text[SEALED_SNP_TCB_TEXT_BYTES]);

static inline bool sealed_snp_has_part(enum sealed_snp_family family,
				       enum sealed_snp_part part)
{
	return part != SEALED_SNP_FMC || family == SEALED_SNP_TURIN;
}

#endif
