// SPDX-License-Identifier: GPL-2.0-or-later
/* What the monitor needs of the processor, and what the guest is told of it. */
#include "svm.h"

#define CPUID_INSTRUCTION_BYTES 2

#define APIC_BASE_ENABLED 0x800
#define APIC_BASE_BOOT_CPU 0x100

static void require(u64 features, u64 wanted, const char *name)
{
	if ((features & wanted) != wanted)
		svm_panic("the processor lacks %s; with QEMU, use -cpu max",
			  name);
}

void svm_check_processor(void)
{
	require(x86_cpuid(LEAF_AMD_FEATURES, 0).ecx, FEATURE_SVM, "AMD SVM");
	require(x86_cpuid(LEAF_SVM, 0).edx, FEATURE_NESTED_PAGING,
		"nested paging");
	require(x86_cpuid(LEAF_FEATURES, 0).ecx, FEATURE_XSAVE | FEATURE_RDRAND,
		"XSAVE or RDRAND");
	require(x86_cpuid(LEAF_MORE_FEATURES, 0).ebx,
		FEATURE_FSGSBASE | FEATURE_SMEP | FEATURE_SMAP,
		"FSGSBASE, SMEP or SMAP");
	if (x86_read_msr(MSR_VM_CR) & VM_CR_SVM_DISABLED)
		svm_panic("SVM is turned off: turn it on in the firmware");
	if (x86_read_msr(MSR_APIC_BASE) !=
	    (APIC_ADDRESS | APIC_BASE_ENABLED | APIC_BASE_BOOT_CPU))
		svm_panic("the APIC must be in xAPIC mode, at 0xfee00000");
}

u64 svm_enclave_xfrm(void)
{
	bool avx = x86_cpuid(LEAF_FEATURES, 0).ecx & FEATURE_AVX;

	return ESGX_XFRM_LEGACY | (avx ? ESGX_XFRM_AVX : 0);
}

static struct cpuid_result sgx_leaf(u32 subleaf)
{
	u32 r[4];

	monitor_cpuid(subleaf, r);
	return (struct cpuid_result){ r[0], r[1], r[2], r[3] };
}

/* This also hides the leaves of a hypervisor above us, and so its MSRs. */
static bool is_hidden(u32 leaf)
{
	if (leaf < LEAF_FIRST_EXTENDED)
		return leaf > x86_cpuid(0, 0).eax;
	return leaf == LEAF_SVM || leaf == LEAF_ENCRYPTION;
}

struct cpuid_result svm_guest_cpuid(u32 leaf, u32 subleaf, u64 cr4)
{
	struct cpuid_result r = {};

	if (is_hidden(leaf))
		return r;
	r = x86_cpuid(leaf, subleaf);
	if (leaf == LEAF_FEATURES) {
		r.ecx &= ~(FEATURE_X2APIC | FEATURE_OSXSAVE);
		r.ecx |= cr4 & CR4_OSXSAVE ? FEATURE_OSXSAVE : 0;
	} else if (leaf == LEAF_MORE_FEATURES && !subleaf) {
		/* Enclaves have four levels, and must reach their host. */
		r.ecx &= ~FEATURE_LA57;
		r.ecx |= cr4 & CR4_PKE ? FEATURE_OSPKE : 0;
	} else if (leaf == LEAF_AMD_FEATURES) {
		r.ecx &= ~(FEATURE_SVM | FEATURE_SKINIT);
	}
	return r;
}

void svm_handle_cpuid(struct svm_cpu *cpu)
{
	u64 *registers = cpu->registers;
	u32 leaf = registers[X86_RAX], subleaf = registers[X86_RCX];
	struct cpuid_result r;

	if (leaf == LEAF_SGX)
		r = sgx_leaf(subleaf);
	else
		r = svm_guest_cpuid(leaf, subleaf, cpu->guest.cr4);
	if (leaf == 0)
		r.eax = max_t(u32, r.eax, LEAF_SGX);
	registers[X86_RAX] = r.eax;
	registers[X86_RBX] = r.ebx;
	registers[X86_RCX] = r.ecx;
	registers[X86_RDX] = r.edx;
	svm_guest_skip(cpu, CPUID_INSTRUCTION_BYTES);
}
