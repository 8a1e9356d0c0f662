// SPDX-License-Identifier: GPL-2.0-or-later
#include "linux.h"

#define SETUP_CONFIDENTIAL 7
#define CONFIDENTIAL_MAGIC 0x45444d41
#define BOOT_CODE_SELECTOR 0x10
#define BOOT_DATA_SELECTOR 0x18
#define MXCSR_RESET 0x1f80

/* One item of setup data, so that Linux keeps all of it. */
struct setup {
	u64 next;
	u32 type;
	u32 bytes;
	u64 blob_address;
	struct {
		u32 magic;
		u32 version;
		u64 secrets;
		u64 secrets_bytes;
		u64 cpuid;
		u64 cpuid_bytes;
	} blob;
	u64 gdt[4];
};

void snp_vmsa_reset(struct vmsa *vmsa, u8 vmpl, u64 features)
{
	memset(vmsa, 0, sizeof(*vmsa));
	vmsa->tr.attributes = SEGMENT_BUSY_TSS;
	vmsa->vmpl = vmpl;
	vmsa->features = features;
	vmsa->efer = EFER_SVME;
	vmsa->cr0 = CR0_ET;
	vmsa->dr6 = DR6_RESET;
	vmsa->dr7 = DR7_RESET;
	vmsa->rflags = RFLAGS_FIXED;
	vmsa->pat = PAT_RESET;
	vmsa->xcr0 = XCR0_RESET;
	vmsa->mxcsr = MXCSR_RESET;
}

void snp_linux_prepare(struct vmsa *vmsa, u8 vmpl,
		       const struct secrets_page *secrets,
		       const struct cpuid_table *cpuid)
{
	struct boot_params *parameters = (void *)LINUX_PARAMETERS;
	struct setup *setup = (void *)LINUX_SETUP;

	*setup = (struct setup){
		.type = SETUP_CONFIDENTIAL,
		.bytes = sizeof(*setup) - offsetof(struct setup, blob_address),
		.blob_address = (u64)&setup->blob,
		.blob = { CONFIDENTIAL_MAGIC, 1, (u64)secrets, PAGE_BYTES,
			  (u64)cpuid, PAGE_BYTES },
		.gdt = { [BOOT_CODE_SELECTOR / 8] = 0x00cf9b000000ffff,
			 [BOOT_DATA_SELECTOR / 8] = 0x00cf93000000ffff },
	};
	parameters->hdr.setup_data = LINUX_SETUP;

	snp_vmsa_reset(vmsa, vmpl, SEV_FEATURE_SNP);
	vmsa->gdtr.base = (u64)setup->gdt;
	vmsa->gdtr.limit = sizeof(setup->gdt) - 1;
	vmsa->cs = (struct x86_segment){ BOOT_CODE_SELECTOR, SEGMENT_CODE32,
					 U32_MAX, 0 };
	vmsa->ss = (struct x86_segment){ BOOT_DATA_SELECTOR, SEGMENT_DATA32,
					 U32_MAX, 0 };
	vmsa->ds = vmsa->es = vmsa->ss;
	vmsa->cr0 |= CR0_PE;
	vmsa->rip = parameters->hdr.code32_start;
	vmsa->registers[X86_RSI] = LINUX_PARAMETERS;
}
