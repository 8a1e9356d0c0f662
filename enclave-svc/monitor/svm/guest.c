// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs the guest. It keeps its devices and interrupts, and exits only for what
 * could reach the monitor or an enclave.
 */
#include "svm.h"

#define INVD_BYTES 2
#define REAL_MODE_LIMIT 0xffff

#define GUEST_INTERCEPTS                                                     \
	(INTERCEPT_SVM_INSTRUCTIONS | INTERCEPT(EXIT_NMI) |                  \
	 INTERCEPT(EXIT_CPUID) | INTERCEPT(EXIT_INVD) | INTERCEPT(EXIT_IO) | \
	 INTERCEPT(EXIT_MSR) | INTERCEPT(EXIT_SHUTDOWN) | INTERCEPT(EXIT_SMI))

void svm_guest_reset(struct svm_cpu *cpu)
{
	const struct x86_segment data = { .attributes = SEGMENT_DATA16,
					  .limit = REAL_MODE_LIMIT };
	struct vmcb *vmcb = memset(&cpu->guest, 0, sizeof(*vmcb));

	vmcb->intercepts = GUEST_INTERCEPTS;
	vmcb->intercept_dr = INTERCEPT_WRITE_DR0_TO_DR3;
	vmcb->port_map = svm_port_map();
	vmcb->msr_map = svm_msr_map();
	vmcb->asid = SVM_GUEST_ASID;
	vmcb->nested_paging = 1;
	vmcb->nested_cr3 = svm_npt_root();

	vmcb->ds = vmcb->es = vmcb->ss = vmcb->fs = vmcb->gs = data;
	vmcb->cs = vmcb->tr = data;
	vmcb->cs.attributes = SEGMENT_CODE16;
	vmcb->tr.attributes = SEGMENT_BUSY_TSS;
	vmcb->gdtr.limit = vmcb->idtr.limit = REAL_MODE_LIMIT;
	vmcb->efer = EFER_SVME;
	vmcb->cr0 = CR0_ET;
	vmcb->dr6 = DR6_RESET;
	vmcb->dr7 = DR7_RESET;
	vmcb->rflags = RFLAGS_FIXED;
	vmcb->pat = PAT_RESET;
	vmcb_load(vmcb);

	memset(cpu->registers, 0, sizeof(cpu->registers));
	cpu->guest_nmi_pending = false;
	/* No generation is 0, so the next entry flushes. */
	svm_store(cpu->flushed_generation, 0);
}

void svm_guest_skip(struct svm_cpu *cpu, u64 instruction_bytes)
{
	cpu->guest.rip += instruction_bytes;
	cpu->guest.rflags &= ~RFLAGS_RF;
	cpu->guest.interrupt_shadow = 0;
}

void svm_guest_raise(struct svm_cpu *cpu, u8 vector)
{
	cpu->guest.injected_event = EVENT_VALID | EVENT_EXCEPTION | vector;
	if (vector == VECTOR_GP && (cpu->guest.cr0 & CR0_PE))
		cpu->guest.injected_event |= EVENT_HAS_ERROR;
}

/* Steps over a MOV and gives its value, or returns false. */
static bool take_move(struct svm_cpu *cpu, u64 *value)
{
	u64 generation = svm_flush_generation();
	unsigned int length = svm_decode_move(cpu, value);

	/* What we read may have become an enclave's meanwhile: try again. */
	if (generation != svm_flush_generation())
		return false;
	if (length)
		svm_guest_skip(cpu, length);
	else
		svm_guest_raise(cpu, VECTOR_GP);
	return length;
}

static void emulate_store(struct svm_cpu *cpu, u64 address)
{
	u64 value;

	if (take_move(cpu, &value))
		svm_apic_guest_write(cpu, address, value);
}

/* QEMU leaves a guest's breakpoints armed while the monitor runs. */
static void set_breakpoint(struct svm_cpu *cpu)
{
	u64 address;

	if (!take_move(cpu, &address))
		return;
	if (address >= (u64)image_start && address < (u64)image_end)
		address = 0;
	x86_set_breakpoint(cpu->guest.exit_code - EXIT_WRITE_DR0, address);
}

static __noreturn void triple_fault(struct svm_cpu *cpu)
{
	console_log("the guest crashed at 0x%llx (exit 0x%llx): resetting",
		    cpu->guest.rip, cpu->guest.exit_code);
	svm_reset();
}

/* The firmware's handler would run above us, perhaps from the guest's RAM. */
static __noreturn void refuse_smi(void)
{
	console_log("a device sent an SMI: resetting");
	svm_reset();
}

static void handle_nested_fault(struct svm_cpu *cpu)
{
	u64 fault = cpu->guest.exit_info1, address = cpu->guest.exit_info2;

	/* Its stack or descriptor tables are in memory that is not its own. */
	if (cpu->guest.interrupted_event & EVENT_VALID)
		triple_fault(cpu);
	if (svm_apic_owns(address) && !(fault & NESTED_FAULT_IN_WALK))
		emulate_store(cpu, address);
	else if (!svm_npt_retry(address, fault))
		svm_guest_raise(cpu, VECTOR_GP);
}

static void handle_exit(struct svm_cpu *cpu)
{
	switch (cpu->guest.exit_code) {
	case EXIT_NMI:
		break;
	case EXIT_SMI:
		refuse_smi();
	case EXIT_NESTED_FAULT:
		handle_nested_fault(cpu);
		break;
	case EXIT_VMMCALL:
		svm_handle_call(cpu);
		break;
	case EXIT_MSR:
		svm_handle_msr(cpu);
		break;
	case EXIT_CPUID:
		svm_handle_cpuid(cpu);
		break;
	case EXIT_IO:
		svm_handle_port(cpu);
		break;
	case EXIT_WRITE_DR0 ... EXIT_WRITE_DR3:
		set_breakpoint(cpu);
		break;
	case EXIT_INVD:
		/* It would discard our own writes, a page's scrubbing for one. */
		svm_guest_skip(cpu, INVD_BYTES);
		break;
	case EXIT_INVLPGA:
	case EXIT_VMRUN:
	case EXIT_VMLOAD ... EXIT_SKINIT:
		svm_guest_raise(cpu, VECTOR_UD);
		break;
	default:
		triple_fault(cpu);
	}
}

static void await_startup(struct svm_cpu *cpu)
{
	u32 state;

	while ((state = svm_load(cpu->guest_state)) != GUEST_RUNS) {
		svm_stop_if_asked(cpu);
		if (state == GUEST_AWAITS_STARTUP) {
			svm_await_nmi(cpu);
		} else if (svm_replace(cpu->guest_state, state, GUEST_RUNS)) {
			svm_guest_reset(cpu);
			cpu->guest.cs.base = (u8)state * PAGE_BYTES;
			cpu->guest.cs.selector = cpu->guest.cs.base >> 4;
		}
	}
}

void svm_guest_loop(struct svm_cpu *cpu)
{
	for (;;) {
		await_startup(cpu);
		if (cpu->guest_nmi_pending && !cpu->guest.injected_event) {
			cpu->guest.injected_event = EVENT_VALID | EVENT_NMI |
						    VECTOR_NMI;
			cpu->guest_nmi_pending = false;
		}
		svm_run(cpu, &cpu->guest, cpu->registers);
		handle_exit(cpu);
	}
}
