// SPDX-License-Identifier: GPL-2.0-or-later
/* QEMU's processor, with SEV-SNP, and with no state beyond AVX. */
#include "machine.h"

#define LEAF_TOPOLOGY 0xb
#define SUBLEAVES 3
#define FEATURE_MPX (1U << 14)
#define FEATURE_PKU (1U << 3)
#define FEATURES_SNP 0x3a /* SEV, SEV-ES, SEV-SNP and VMPLs */

struct cpuid_result cpuid_of_machine(u32 leaf, u32 subleaf)
{
	struct cpuid_result r = svm_guest_cpuid(leaf, subleaf, 0);

	if (leaf == LEAF_ENCRYPTION)
		return (struct cpuid_result){
			.eax = FEATURES_SNP,
			.ebx = C_BIT_POSITION | 1 << 6 | SNP_VMPLS << 12,
		};
	if (leaf == LEAF_TIMING)
		return (struct cpuid_result){ .eax = svm_tsc_khz() };
	if (leaf > x86_cpuid(LEAF_FIRST_EXTENDED, 0).eax)
		return (struct cpuid_result){};
	if (leaf == LEAF_FIRST_EXTENDED) {
		r.eax = LEAF_ENCRYPTION;
	} else if (leaf == LEAF_ADDRESSES) {
		r.ebx |= FEATURE_INVLPGB;
	} else if (leaf == LEAF_MORE_FEATURES && !subleaf) {
		r.ebx &= ~FEATURE_MPX;
		r.ecx &= ~FEATURE_PKU;
	} else if (leaf == LEAF_XSAVE && !subleaf) {
		r.eax &= MACHINE_XCR0;
		r.ebx = r.ecx = MONITOR_XSTATE_BYTES;
	}
	return r;
}

static void add_leaves(struct cpuid_table *table, u32 first)
{
	for (u32 leaf = first; leaf <= cpuid_of_machine(first, 0).eax; leaf++) {
		bool is_indexed = leaf == LEAF_TOPOLOGY || leaf == LEAF_XSAVE;

		for (u32 i = 0; i < (is_indexed ? SUBLEAVES : 1); i++) {
			struct cpuid_result r = cpuid_of_machine(leaf, i);

			if (sealed_is_zero(&r, sizeof(r)))
				continue;
			sealed_assert(table->count < CPUID_TABLE_ENTRIES);
			table->entries[table->count++] = (struct cpuid_entry){
				.leaf = leaf,
				.subleaf = i,
				.xcr0 = leaf == LEAF_XSAVE && i < 2,
				.result = r,
			};
		}
	}
}

void cpuid_fill_table(struct cpuid_table *table)
{
	memset(table, 0, sizeof(*table));
	add_leaves(table, 0);
	add_leaves(table, LEAF_FIRST_EXTENDED);
}
