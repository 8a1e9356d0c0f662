// SPDX-License-Identifier: GPL-2.0-or-later
/* The guest's way into the core, and the rest of what platform.h promises. */
#include "svm.h"

#define CALL_INSTRUCTION_BYTES 4 /* rep; vmmcall */

/* No hardware vouches for this key: see docs/internals/monitor.md. */
extern const u8 svm_development_key[SEALED_PRIVATE_KEY_BYTES];

static struct monitor_config config;

void svm_core_allocate(void)
{
	config.pages = svm_memory.ram_end / PAGE_BYTES;
	config.pool_pages = monitor_pool_pages(config.pages);
	config.pool = (u64)svm_allocate(config.pool_pages * PAGE_BYTES);
}

void svm_core_start(bool offers_boot_keys)
{
	config.offers_boot_keys = offers_boot_keys;
	config.xfrm = svm_enclave_xfrm();
	config.mxcsr_mask = read_mxcsr_mask();
	x86_write_xcr0(config.xfrm);
	if (monitor_init(&config))
		svm_panic("the core did not start");
	x86_write_xcr0(XCR0_RESET);

	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		const struct svm_region *region = &svm_memory.regions[i];

		if (region->type == REGION_RAM)
			monitor_add_ram(region->start,
					(region->end - region->start) /
						PAGE_BYTES);
	}
}

void svm_handle_call(struct svm_cpu *cpu)
{
	u64 *registers = cpu->registers;
	u64 guest_xcr0;

	/* The GHCB MSR's request is for SEV-SNP's host, and we have no use for it. */
	if (cpu->guest.cpl || !svm_load(cpu->calling_area->call_pending)) {
		svm_guest_raise(cpu, VECTOR_UD);
		return;
	}
	/* XSAVE skips what XCR0 omits, which would leave secrets in registers. */
	guest_xcr0 = x86_read_xcr0();
	x86_write_xcr0(guest_xcr0 | config.xfrm);
	vmcb_save(&cpu->guest);
	x86_write_msr(MSR_FS_BASE, (u64)cpu);
	registers[X86_RAX] = monitor_call(cpu->number, registers[X86_RAX],
					  registers[X86_RCX],
					  registers[X86_RDX],
					  registers[X86_R8]);
	vmcb_load(&cpu->guest);
	x86_write_xcr0(guest_xcr0);

	svm_store(cpu->calling_area->call_pending, 0);
	cpu->ghcb_msr = ESGX_GHCB_RESPONSE;
	svm_guest_skip(cpu, CALL_INSTRUCTION_BYTES);
}

bool platform_guest_access(u64 page, bool allowed)
{
	if (allowed)
		svm_npt_reveal(page);
	else
		svm_npt_hide(page);
	return true;
}

void platform_flush_guest(void)
{
	svm_flush_tlbs(U64_MAX, SVM_IN_GUEST);
}

void platform_flush_enclaves(u64 cpus)
{
	svm_flush_tlbs(cpus, SVM_IN_ENCLAVE);
}

int platform_sign_report(struct esgx_platform_report *report)
{
	struct sealed_keypair pair;
	int error;

	memcpy(pair.private_key, svm_development_key, sizeof(pair.private_key));
	error = sealed_keypair_complete(&pair);
	if (!error)
		error = sign_report(report, ESGX_PLATFORM_DEVELOPMENT, &pair);
	sealed_wipe(&pair, sizeof(pair));
	return error;
}
