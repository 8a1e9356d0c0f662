/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The monitor's platform on SEV-SNP: an SVSM at VMPL0, with enclaves at VMPL1
 * and Linux at VMPL2. See docs/internals/snp.md.
 *
 * The host chooses which VMPL runs, and when, and may lie in every answer. So a
 * VMPL learns of work only from private memory, and nothing waits for an
 * interrupt. VMPL0 has no IDT: any exception there, a #VC for a page that the
 * host has replaced among them, shuts the CPU down.
 *
 * Private memory is at its own addresses. Once Linux runs, the core's lock also
 * protects all that is here, but for each CPU's gate.
 */
#ifndef SNP_H
#define SNP_H

#include "enclave-svc/monitor/common/common.h"
#include "gate.h"
#include "linux.h"

#define VMPL_MONITOR 0
#define VMPL_ENCLAVE 1
#define VMPL_GUEST 2
#define SNP_MAX_RAM_END (PTES_PER_TABLE * GIB)
#define SNP_FEATURES (SEV_FEATURE_SNP | SEV_FEATURE_RESTRICTED_INJECTION)
#define SNP_CR4 (CR4_MONITOR | CR4_FSGSBASE | CR4_UMIP)

/* The SVSM specification's results, beside those of esgx/calls.h. */
#define SVSM_INVALID_ADDRESS 0x80000003U
#define SVSM_INVALID_PARAMETER 0x80000005U
#define SVSM_INVALID_REQUEST 0x80000006U
#define SVSM_FAILED(result) (0x80001000U + (result))
#define SVSM_UNCHANGED SVSM_FAILED(0x10)

/* An even number of pages, so that no VMSA starts a large page (an erratum). */
struct snp_cpu {
	unsigned int number;
	u64 apic_id;
	struct vmsa *guest;
	/* The VMSA whose call is being answered, which cannot be deleted. */
	struct vmsa *caller;
	u64 calling_area;

	struct vmsa monitor;
	/* Its stack overflows into a page that VMPL1 cannot reach. */
	struct gate gate;
	struct vmsa enclave;
	u8 stack[8 * PAGE_BYTES];
};
_Static_assert(sizeof(struct snp_cpu) % (2ULL * PAGE_BYTES) == 0, "CPU");

/* boot.S and monitor.ld */
extern u8 image_start[], private_end[], image_end[];
#define __given __attribute__((section(".bss_given"), aligned(PAGE_BYTES)))
extern struct secrets_page snp_secrets;
extern struct cpuid_table snp_cpuid;
extern u64 snp_private_bit, snp_top_table[], snp_private_table[];

/* main.c */
extern struct monitor_config snp_config;
extern struct snp_cpu *snp_cpus;

/* The argument is in the launch's VMSA, and so in the measurement. */
__noreturn void snp_main(bool offers_boot_keys);
/* Sets it up if it is new. NULL if the host has none such, or there are too many. */
struct snp_cpu *snp_find_cpu(u32 apic_id);

/* host.c */
void host_init(void);
/* Where the host's view of an address is. */
void *host_memory(u64 address);
__noreturn void host_terminate(void);
#define snp_panic(...) (console_log("stopping: " __VA_ARGS__), host_terminate())
/* None of these can be believed. */
u32 host_cpuid(u32 leaf, u64 index); /* 0 for EAX, 1 for EBX */
void host_run(unsigned int vmpl);
void host_make_private(u64 address, u64 bytes);
bool host_add_vmsa(u32 apic_id, const struct vmsa *vmsa);
/* Replaces the message with the secure processor's answer. */
bool host_exchange(struct guest_message *message);

/* rmp.c. Ranges are of whole pages, and a failure is the machine's end. */
void rmp_validate(u64 address, u64 bytes, bool is_valid);
/* Returns RMPADJUST's result. */
u32 rmp_try_adjust(u64 address, u64 bytes, u64 operand);
void rmp_adjust(const void *memory, u64 bytes, u64 operand);
void rmp_give_to_guest(u64 address, u64 bytes);
void rmp_take_from_guest(u64 address, u64 bytes);

/* memory.c */
/* Makes all RAM private, and sets up the core with what is left for the guest. */
void memory_init(void);
void memory_add_guest_ram(u64 address, u64 bytes);
/* These return an SVSM's result. */
u32 memory_validate(u64 address, u64 bytes, bool is_valid);
u32 memory_make_vmsa(u64 address);
u32 memory_release_vmsa(u64 address);

/* calls.c */
__noreturn void calls_serve(struct snp_cpu *cpu);

/* enclave.c */
void enclaves_init(void);
void enclave_init_cpu(struct snp_cpu *cpu);

/* attest.c */
void attest_init(void);
u32 attest_call(u64 *registers);

#endif
