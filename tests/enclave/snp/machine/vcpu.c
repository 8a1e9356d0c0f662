// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A virtual CPU: one VMCB, which takes on the state of each VMSA in turn. The
 * real APIC is the guest's, and interrupts reach any VMPL that enables them and
 * does not restrict injection.
 */
#include "machine.h"

#define SAVE_AREA_BYTES offsetof(struct vmsa, reserved7)
#define INTERCEPT_DR7 0x800080
#define CPUID_BYTES 2
#define MSR_BYTES 2
#define SEV_STATUS_ES 0x3
#define XSAVE_MXCSR 24

/* As little-endian words. */
#define PVALIDATE 0xff010ff2
#define RMPADJUST 0xfe010ff3
#define VMGEXIT 0xd9010ff3
#define INVLPGB 0xfe010f
#define TLBSYNC 0xff010f
#define THREE_BYTES 0xffffff

struct vcpu *vcpus;

void vcpus_allocate(void)
{
	vcpus = svm_allocate(svm_cpu_count * sizeof(*vcpus));
	for (unsigned int i = 0; i < svm_cpu_count; i++)
		vcpus[i].cpu = &svm_cpus[i];
	svm_msr_intercept(MSR_SEV_STATUS);
}

void vcpu_set_vmsa(struct vcpu *vcpu, unsigned int slot, struct vmsa *vmsa)
{
	struct context *context = &vcpu->contexts[slot];

	*context = (struct context){ .vmsa = vmsa };
	sealed_put32(&context->vectors[XSAVE_MXCSR], vmsa->mxcsr);
}

void vcpu_leave(struct vcpu *vcpu, u64 exit_code)
{
	struct svm_cpu *cpu = vcpu->cpu;
	struct vmsa *vmsa = vcpu->context->vmsa;

	vmcb_save(&cpu->guest);
	x86_write_msr(MSR_FS_BASE, (u64)cpu);
	memcpy(vmsa, &cpu->guest.es, SAVE_AREA_BYTES);
	memcpy(vmsa->registers, cpu->registers, sizeof(cpu->registers));
	vmsa->rax = cpu->registers[X86_RAX];
	vmsa->rsp = cpu->registers[X86_RSP];
	vmsa->exit_code = exit_code;
	vmsa->xcr0 = x86_read_xcr0();
	x86_write_xcr0(MACHINE_XCR0);
	x86_xsave(vcpu->context->vectors, MACHINE_XCR0);
	rmp_set_busy(vmsa, false);
	vcpu->context = NULL;
}

void vcpu_enter(struct vcpu *vcpu, struct context *context)
{
	const u64 known = SEV_FEATURE_SNP | SEV_FEATURE_RESTRICTED_INJECTION;
	struct svm_cpu *cpu = vcpu->cpu;
	const struct vmsa *vmsa = context->vmsa;

	rmp_set_busy(vmsa, true);
	if (!(vmsa->efer & EFER_SVME) || vmsa->vmpl >= SNP_VMPLS ||
	    !(vmsa->features & SEV_FEATURE_SNP) || vmsa->features & ~known)
		svm_panic("VMRUN refuses the state in 0x%llx", (u64)vmsa);
	vcpu->context = context;
	vcpu->vmpl = vmsa->vmpl;
	vcpu->is_restricted = vmsa->features & SEV_FEATURE_RESTRICTED_INJECTION;

	memcpy(&cpu->guest.es, vmsa, SAVE_AREA_BYTES);
	memcpy(cpu->registers, vmsa->registers, sizeof(cpu->registers));
	cpu->registers[X86_RAX] = vmsa->rax;
	cpu->registers[X86_RSP] = vmsa->rsp;
	x86_xrstor(context->vectors, MACHINE_XCR0);
	x86_write_xcr0(vmsa->xcr0);
	vmcb_load(&cpu->guest);
	cpu->guest.intercepts &= ~INTERCEPT(EXIT_INTR);
	if (vcpu->is_restricted)
		cpu->guest.intercepts |= INTERCEPT(EXIT_INTR);
	svm_store(cpu->flushed_generation, 0);
}

/* The operand of PVALIDATE or RMPADJUST. */
static bool find_page(struct vcpu *vcpu, u64 *address)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;
	u64 linear = PAGE_OF(vcpu->cpu->registers[X86_RAX]);

	if (!linear_translate(vcpu, linear, address)) {
		vmcb->cr2 = linear;
		vmcb->injected_event = EVENT_VALID | EVENT_EXCEPTION |
				       EVENT_HAS_ERROR | VECTOR_PF;
		return false;
	}
	if (!(*address & C_BIT))
		vcpu_stop(vcpu, "0x%llx is mapped as shared", linear);
	*address &= ~C_BIT;
	return true;
}

static void handle_undefined(struct vcpu *vcpu)
{
	u32 code = vcpu->cpu->guest.cpl ? 0 : linear_fetch(vcpu);
	u64 address;

	if (code == PVALIDATE) {
		if (find_page(vcpu, &address))
			rmp_pvalidate(vcpu, address);
	} else if (code == RMPADJUST) {
		if (find_page(vcpu, &address))
			rmp_adjust(vcpu, address);
	} else if ((code & THREE_BYTES) == INVLPGB) {
		/* It need not have finished before TLBSYNC. */
		vcpu->owes_flush = true;
		svm_guest_skip(vcpu->cpu, 3);
	} else if ((code & THREE_BYTES) == TLBSYNC) {
		if (vcpu->owes_flush)
			svm_flush_tlbs(U64_MAX, SVM_IN_GUEST);
		vcpu->owes_flush = false;
		svm_guest_skip(vcpu->cpu, 3);
	} else {
		svm_guest_raise(vcpu->cpu, VECTOR_UD);
	}
}

static void handle_msr(struct vcpu *vcpu)
{
	struct svm_cpu *cpu = vcpu->cpu;
	u64 *registers = cpu->registers, value;
	const bool is_write = cpu->guest.exit_info1;
	const u32 msr = registers[X86_RCX];

	if (msr == MSR_EFER) {
		svm_handle_msr(cpu);
		return;
	}
	if (msr != MSR_GHCB && (msr != MSR_SEV_STATUS || is_write)) {
		linear_raise_vc(vcpu, EXIT_MSR);
		return;
	}
	if (is_write) {
		vcpu->context->ghcb_msr = registers[X86_RDX] << 32 |
					  (u32)registers[X86_RAX];
	} else {
		value = vcpu->context->ghcb_msr;
		if (msr == MSR_SEV_STATUS)
			value = vcpu->context->vmsa->features << 2 |
				SEV_STATUS_ES;
		registers[X86_RAX] = (u32)value;
		registers[X86_RDX] = value >> 32;
	}
	svm_guest_skip(cpu, MSR_BYTES);
}

/*
 * Linux's #VC handler rejects this one subleaf unless it offers XSAVEC or
 * XSAVES, as all silicon with SEV-SNP does and QEMU does not.
 */
static void handle_cpuid(struct vcpu *vcpu)
{
	u64 *registers = vcpu->cpu->registers;

	if ((u32)registers[X86_RAX] != LEAF_XSAVE ||
	    (u32)registers[X86_RCX] != 1) {
		linear_raise_vc(vcpu, EXIT_CPUID);
		return;
	}
	registers[X86_RAX] = cpuid_of_machine(LEAF_XSAVE, 1).eax;
	registers[X86_RBX] = MONITOR_XSTATE_BYTES;
	registers[X86_RCX] = registers[X86_RDX] = 0;
	svm_guest_skip(vcpu->cpu, CPUID_BYTES);
}

static void handle_exit(struct vcpu *vcpu)
{
	struct svm_cpu *cpu = vcpu->cpu;

	switch (cpu->guest.exit_code) {
	case EXIT_NMI:
		break;
	case EXIT_INTR:
		/* It stays pending, for the VMPL that can take it. */
		if (attack_strikes(WITHHOLD))
			cpu->guest.rflags &= ~RFLAGS_IF;
		else
			svm_guest_raise(cpu, VECTOR_HV);
		break;
	case EXIT_IRET:
		/* A real host would wait until the enclave runs. */
		if (cpu->guest.cpl)
			linear_raise_vc(vcpu, EXIT_IRET);
		else
			linear_return_to_user(vcpu);
		break;
	case EXIT_EXCEPTION + VECTOR_UD:
		handle_undefined(vcpu);
		break;
	case EXIT_NESTED_FAULT:
		rmp_handle_fault(vcpu);
		break;
	case EXIT_MSR:
		handle_msr(vcpu);
		break;
	case EXIT_CPUID:
		handle_cpuid(vcpu);
		break;
	case EXIT_VMMCALL:
		if (linear_fetch(vcpu) != VMGEXIT)
			linear_raise_vc(vcpu, EXIT_VMMCALL);
		else if (cpu->guest.cpl) /* legal, but it can name no request */
			svm_guest_skip(cpu, VMGEXIT_BYTES);
		else
			host_handle_vmgexit(vcpu);
		break;
	case EXIT_IO:
	case EXIT_INVD:
	case EXIT_PUSHF:
	case EXIT_POPF:
	case EXIT_READ_DR7:
	case EXIT_WRITE_DR7:
		linear_raise_vc(vcpu, cpu->guest.exit_code);
		break;
	case EXIT_INVLPGA:
	case EXIT_VMRUN:
	case EXIT_VMLOAD ... EXIT_SKINIT:
		svm_guest_raise(cpu, VECTOR_UD);
		break;
	case EXIT_SHUTDOWN:
		vcpu_stop(vcpu, "shutdown");
	default:
		vcpu_stop(vcpu, "not modelled: exit 0x%llx",
			  cpu->guest.exit_code);
	}
}

static void await_start(struct vcpu *vcpu)
{
	while (!vcpu->context) {
		struct context *start = __atomic_exchange_n(&vcpu->start, NULL,
							    __ATOMIC_SEQ_CST);

		svm_stop_if_asked(vcpu->cpu);
		if (start) {
			vcpu->cpu->guest_nmi_pending = false;
			vcpu_enter(vcpu, start);
		} else {
			svm_await_nmi(vcpu->cpu);
		}
	}
}

static void offer_nmi(struct vcpu *vcpu)
{
	struct svm_cpu *cpu = vcpu->cpu;

	if (!cpu->guest_nmi_pending || cpu->guest.injected_event ||
	    vcpu->is_restricted || vcpu->context->nmi_masked)
		return;
	cpu->guest.injected_event = EVENT_VALID | EVENT_NMI | VECTOR_NMI;
	cpu->guest_nmi_pending = false;
	vcpu->context->nmi_masked = true;
}

void vcpu_loop(struct vcpu *vcpu)
{
	struct svm_cpu *cpu = vcpu->cpu;

	svm_guest_reset(cpu);
	cpu->guest.intercept_dr = INTERCEPT_DR7;
	cpu->guest.intercept_exceptions = 1 << VECTOR_UD;
	cpu->guest.port_map = host_port_map();
	x86_write_xcr0(MACHINE_XCR0);
	for (;;) {
		await_start(vcpu);
		offer_nmi(vcpu);
		attack_before_run(vcpu);
		cpu->guest.nested_cr3 =
			rmp_root(vcpu->vmpl, cpu->guest.cr0 & CR0_PG);
		svm_run(cpu, &cpu->guest, cpu->registers);
		handle_exit(vcpu);
	}
}
