// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs enclave code: a second guest that only ever has user mode. The core owns
 * its page table, so it needs no nested one.
 */
#include "svm.h"

#define ENCLAVE_INTERCEPTS                                            \
	(INTERCEPT_SVM_INSTRUCTIONS | INTERCEPT(EXIT_INTR) |          \
	 INTERCEPT(EXIT_NMI) | INTERCEPT(EXIT_IDTR_READ) |            \
	 INTERCEPT(EXIT_GDTR_READ) | INTERCEPT(EXIT_LDTR_READ) |      \
	 INTERCEPT(EXIT_TR_READ) | INTERCEPT(EXIT_RDPMC) |            \
	 INTERCEPT(EXIT_CPUID) | INTERCEPT(EXIT_SOFTWARE_INTERRUPT) | \
	 INTERCEPT(EXIT_ICEBP) | INTERCEPT(EXIT_SHUTDOWN) |           \
	 INTERCEPT(EXIT_SMI))

_Static_assert(offsetof(struct esgx_regs, r8) == X86_R8 * sizeof(u64),
	       "svm_switch() takes the registers as an array");

/* The descriptor tables stay empty, so no segment or privilege can change. */
void svm_enclave_init(struct svm_cpu *cpu)
{
	struct vmcb *vmcb = &cpu->enclave;

	vmcb->intercept_exceptions = U32_MAX;
	vmcb->intercepts = ENCLAVE_INTERCEPTS;
	vmcb->interrupt_control = INTERRUPT_MASKING_VIRTUAL;
	vmcb->asid = SVM_ENCLAVE_ASID;

	vmcb->cs = (struct x86_segment){ SELECTOR_USER_CODE,
					 SEGMENT_USER_CODE64, U32_MAX, 0 };
	vmcb->ss = (struct x86_segment){ SELECTOR_USER_DATA, SEGMENT_USER_DATA,
					 U32_MAX, 0 };
	vmcb->tr.attributes = SEGMENT_BUSY_TSS;
	vmcb->cpl = 3;
	vmcb->efer = EFER_LME | EFER_LMA | EFER_NXE | EFER_SVME;
	vmcb->cr0 = CR0_LONG_MODE;
	vmcb->cr4 = CR4_MONITOR | CR4_FSGSBASE;
	vmcb->dr7 = DR7_RESET;
}

static void load_context(struct vmcb *vmcb,
			 const struct platform_context *context)
{
	const struct x86_segment null = {};

	vmcb->ds = vmcb->es = vmcb->fs = vmcb->gs = null;
	vmcb->fs.base = context->fsbase;
	vmcb->gs.base = context->gsbase;
	vmcb->cr3 = context->page_table;
	vmcb->rip = context->regs.rip;
	vmcb->rflags = (context->regs.rflags & RFLAGS_USER) | RFLAGS_FIXED |
		       RFLAGS_IF;
	vmcb->dr6 = DR6_RESET;
	vmcb->interrupt_shadow = 0;
}

static enum platform_exit report_exception(const struct vmcb *vmcb,
					   struct platform_context *context)
{
	u64 vector = vmcb->exit_code - EXIT_EXCEPTION;

	/* QEMU leaves the guest's breakpoints armed in here too. */
	if (vector == VECTOR_DB && !(vmcb->dr6 & DR6_SINGLE_STEP)) {
		context->regs.rflags |= RFLAGS_RF;
		return PLATFORM_EXIT_AGAIN;
	}
	if (vector >= EXCEPTION_VECTORS || vector == VECTOR_BP)
		vector = VECTOR_UD;
	context->vector = vector;
	context->error_code = 0;
	context->fault_address = 0;
	if (vector == VECTOR_GP || vector == VECTOR_PF)
		context->error_code = vmcb->exit_info1;
	if (vector == VECTOR_PF)
		context->fault_address = vmcb->exit_info2;
	return PLATFORM_EXIT_EXCEPTION;
}

enum platform_exit platform_run(unsigned int number,
				struct platform_context *context)
{
	struct svm_cpu *cpu = &svm_cpus[number];
	struct vmcb *vmcb = &cpu->enclave;
	struct svm_alarm alarm = {};
	u64 xcr0 = x86_read_xcr0();

	load_context(vmcb, context);
	if (context->deadline_ns)
		alarm = svm_alarm_set(context->deadline_ns);
	x86_write_xcr0(context->xfrm);
	vmcb_load(vmcb);
	svm_run(cpu, vmcb, (u64 *)&context->regs);
	context->fsbase = x86_read_msr(MSR_FS_BASE);
	context->gsbase = x86_read_msr(MSR_GS_BASE);
	x86_write_msr(MSR_FS_BASE, (u64)cpu);
	x86_write_xcr0(xcr0);
	svm_alarm_cancel(alarm);

	if (vmcb->exit_code >= EXIT_INVALID)
		svm_panic("the processor refused an enclave's state");
	context->regs.rip = vmcb->rip;
	context->regs.rflags = vmcb->rflags;
	/* Either stays pending, and meets the guest next. */
	if (vmcb->exit_code == EXIT_INTR || vmcb->exit_code == EXIT_SMI)
		return PLATFORM_EXIT_INTERRUPT;
	if (vmcb->exit_code != EXIT_NMI)
		return report_exception(vmcb, context);
	if (cpu->guest_nmi_pending || svm_load(cpu->guest_state) != GUEST_RUNS)
		return PLATFORM_EXIT_INTERRUPT;
	return PLATFORM_EXIT_AGAIN;
}
