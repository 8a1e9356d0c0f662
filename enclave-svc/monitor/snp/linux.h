/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts Linux as an SEV-SNP guest, through its 32-bit boot protocol. */
#ifndef SNP_LINUX_H
#define SNP_LINUX_H

#include <asm/bootparam.h>

#include "abi.h"

/* The host leaves Linux's boot parameters here, and the page below free. */
#define LINUX_PARAMETERS 0x10000
#define LINUX_SETUP (LINUX_PARAMETERS - PAGE_BYTES)

enum e820_type {
	E820_RAM = 1,
	E820_RESERVED = 2,
	E820_ACPI = 3,
	E820_FIRMWARE = 4,
};

/* A VMSA as after a reset, but for its segments. */
void snp_vmsa_reset(struct vmsa *vmsa, u8 vmpl, u64 features);
/* Both pages above must be private, and at their own addresses. */
void snp_linux_prepare(struct vmsa *vmsa, u8 vmpl,
		       const struct secrets_page *secrets,
		       const struct cpuid_table *cpuid);

#endif
