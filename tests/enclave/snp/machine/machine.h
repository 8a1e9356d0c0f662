/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An emulated SEV-SNP machine, for tests: processor, secure processor and host
 * in one Multiboot image, on the monitor's SVM platform. It stops, and says
 * why, at anything that it does not model. See docs/internals/snp.md.
 *
 * The C-bit is an ordinary bit of a guest's address, so a nested page table has
 * two halves: shared pages below, and above them those private pages that the
 * running VMPL may use. Guest and host addresses are equal, but for the hole
 * below 1 MiB, which is memory in a confidential guest.
 */
#ifndef SNP_MACHINE_H
#define SNP_MACHINE_H

#include "enclave-svc/monitor/snp/linux.h"
#include "enclave-svc/monitor/svm/svm.h"

#define C_BIT_POSITION 39
#define C_BIT BIT_ULL(C_BIT_POSITION)
#define PAGE_OF(address) ((address) & ~(PAGE_BYTES - 1ULL))
#define HOLE_START 0x9f000
#define HOLE_END 0x100000
#define MACHINE_XCR0 7
#define VMGEXIT_BYTES 4
#define EXIT_PUSHF 0x70
#define EXIT_POPF 0x71
#define EXIT_IRET 0x74

/* What the host knows of one VMPL of a virtual CPU. */
struct context {
	u8 vectors[MONITOR_XSTATE_BYTES] __attribute__((aligned(64)));
	struct vmsa *vmsa;
	u64 ghcb_msr;
	u64 ghcb;
	bool nmi_masked;
};

struct vcpu {
	struct context contexts[SNP_VMPLS];
	struct svm_cpu *cpu;
	struct context *context; /* NULL while the CPU is held in reset */
	struct context *start; /* another CPU sets this, to end that */
	unsigned int vmpl; /* as the running VMSA says */
	bool is_restricted;
	bool owes_flush;
};

/* rmp.c. Addresses are the guest's, without the C-bit. */
void rmp_allocate(void);
void rmp_fill(void);
bool rmp_is_memory(u64 address);
void *rmp_frame(u64 address);
u64 rmp_root(unsigned int vmpl, bool is_paging);
/* These give NULL unless the page is in that state. */
void *rmp_shared(u64 address);
void *rmp_private(u64 address, unsigned int vmpl, u32 right);
/* The host's RMPUPDATE. The page's contents are lost. */
void rmp_update(u64 address, bool is_large, bool is_private);
/* The same, for a page that is private already. */
void rmp_replace(u64 address);
/* Makes pages private and valid, with what they hold. */
void rmp_launch(u64 start, u64 end);
/* For a VMSA that starts or stops running. */
void rmp_set_busy(const struct vmsa *vmsa, bool is_busy);
void rmp_pvalidate(struct vcpu *vcpu, u64 address);
void rmp_adjust(struct vcpu *vcpu, u64 address);
void rmp_handle_fault(struct vcpu *vcpu);

/* vcpu.c */
extern struct vcpu *vcpus;

void vcpus_allocate(void);
void vcpu_set_vmsa(struct vcpu *vcpu, unsigned int slot, struct vmsa *vmsa);
/* Between these two, the machine may use the vector registers and libraries. */
void vcpu_leave(struct vcpu *vcpu, u64 exit_code);
void vcpu_enter(struct vcpu *vcpu, struct context *context);
__noreturn void vcpu_loop(struct vcpu *vcpu);

#define vcpu_stop(vcpu, format, ...)                                \
	svm_panic("VMPL%llu at 0x%llx: " format, (u64)(vcpu)->vmpl, \
		  (vcpu)->cpu->guest.rip, ##__VA_ARGS__)

/* linear.c */
/* With the C-bit, if the mapping has it. */
bool linear_translate(const struct vcpu *vcpu, u64 linear, u64 *address);
/* The four bytes at RIP, with zeros for any that cannot be read. */
u32 linear_fetch(const struct vcpu *vcpu);
void linear_raise_vc(struct vcpu *vcpu, u64 exit_code);
/* IRETQ, from ring 0 to ring 3. */
void linear_return_to_user(struct vcpu *vcpu);

/* cpuid.c */
struct cpuid_result cpuid_of_machine(u32 leaf, u32 subleaf);
void cpuid_fill_table(struct cpuid_table *table);

/* host.c */
void host_allocate(void);
u64 host_port_map(void);
void host_handle_vmgexit(struct vcpu *vcpu);

/* igvm.c */
extern const u8 machine_igvm[], machine_boot_keys_igvm[];
void igvm_launch(const u8 *igvm, struct vmsa *vmsa);

/* attacks.c: the host acts at each of these moments, if a test has asked. */
#define ATTACK_PORT 0x5e0

enum attack {
	NONE,
	/*
	 * Put another page, or an old copy, under an enclave's code. Either takes
	 * an RMPUPDATE, which leaves the page invalid. After an ENCLU the monitor
	 * is the next to read it, and after an interrupt the enclave is.
	 */
	REMAP_AT_ENCLU,
	REMAP_AT_INTERRUPT,
	/* The same just before a page is given up, so that the first stays valid. */
	SWAP,
	/* Back a new page with the monitor's secrets, which still decrypt. */
	ALIAS,
	/* Inject #HV wherever VMPL1 or VMPL0 stops. */
	INTERRUPT_ENCLAVE,
	INTERRUPT_MONITOR,
	/* Tell an enclave of no interrupt, so that Linux gets none either. */
	WITHHOLD,
	/* Intercept an instruction that an enclave may run. */
	INTERCEPT_PUSHF,
	INTERCEPT_POPF,
	INTERCEPT_IRET,
	/* Copy the page that Linux last lost, and later put those bytes back. */
	RECORD,
	REWIND,
	/* One RMPADJUST fails: for VMPL2, for VMPL3, or to give a page back. */
	FAIL_TAKE,
	FAIL_TAKE_BELOW,
	FAIL_RETURN,
	/* Run a VMPL that was not asked for, and say that it was. */
	MISDIRECT,
	/* Of the secure processor's answers: put one off, change it, or repeat the last. */
	DELAY,
	FORGE,
	REPLAY,
	/* Claim one without asking; or ask, and claim an error or a busy processor. */
	SKIP,
	DENY,
	FEIGN_BUSY,
	/* At boot. Claim a change of page state that was not made, or refuse one. */
	KEEP_PRIVATE,
	KEEP_SHARED,
	REFUSE_PAGE,
	/* Give too old a version, a TSC that stands still, or no second VMPL. */
	OLD_VERSION,
	NO_CLOCK,
	REFUSE_VMSA,
	ATTACKS
};

void attack_listen(char letter);
/* Whether that is the chosen one, which the caller must then carry out. */
bool attack_strikes(enum attack attack);
bool attack_fails_adjust(u64 address, u64 operand);
void attack_before_run(struct vcpu *vcpu);
void attack_before_pvalidate(const struct vcpu *vcpu, u64 address);
void attack_after_assign(u64 address);
u64 attack_choose_vmpl(const struct vcpu *vcpu, u64 wanted);
/* Passes a message to the secure processor, and returns GHCB_INFO2. */
u64 attack_relay(const void *request, void *response);

/* processor.c, the secure one */
enum launch_page {
	LAUNCH_NORMAL = 1,
	LAUNCH_VMSA = 2,
	LAUNCH_SECRETS = 5,
	LAUNCH_CPUID = 6,
};

#define LAUNCH_VMSA_ADDRESS 0xfffffffff000ULL
#define LAUNCH_POLICY 0x30000 /* SMT is allowed, and debugging is not */

void processor_launch_page(enum launch_page type, u64 address, void *page);
void processor_finish_launch(u64 policy);
/* Stops the machine if the guest below a monitor could read its message key. */
void processor_check_secrecy(u64 page);
/* The page that the launch put the keys in. */
extern u64 processor_secrets;
/* Returns the firmware's status. */
u32 processor_answer(const void *request, void *response);

#endif
