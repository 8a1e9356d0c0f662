// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs enclave code in ring 3 of VMPL1. The last entry of its top table maps
 * memory for ring 0, where the RMP lets gate.S reach none of the monitor's keys.
 */
#include "snp.h"

#define GATE_BASE 0xffffff8000000000ULL
#define TSS_RSP0 4
#define TSS_PORT_MAP 102
#define XSAVE_HEADER 512
#define ERROR_NAMES_GATE 0x2
#define NS_PER_MS 1000000

/* What a host may intercept in ring 3, and SGX does not allow there. */
#define EXIT_FIRST_FORBIDDEN 0x66 /* SIDT */
#define EXIT_LAST_FORBIDDEN 0x8f
/* But these run unless it does, and it must not choose whether they fault. */
#define EXIT_PUSHF 0x70
#define EXIT_POPF 0x71
#define EXIT_IRET 0x74

static struct {
	u64 top[PTES_PER_TABLE];
	u64 gigabytes[PTES_PER_TABLE];
	struct x86_gate idt[EXCEPTION_VECTORS];
	u64 gdt[SELECTOR_USER_CODE / 8 + 1];
} __attribute__((aligned(PAGE_BYTES))) tables;

static u64 tsc_per_ms;

static u64 in_gate(const void *memory)
{
	return GATE_BASE + (u64)memory;
}

/* Before the core starts. */
void enclaves_init(void)
{
	memcpy(tables.gigabytes, snp_private_table, PAGE_BYTES);
	snp_config.last_entry = (u64)tables.gigabytes | snp_private_bit |
				PTE_PRESENT | PTE_WRITE | PTE_ACCESSED;
	tables.top[PTES_PER_TABLE - 1] = snp_config.last_entry;
	x86_fill_idt(tables.idt, in_gate(gate_start));
	tables.gdt[SELECTOR_CODE64 / 8] = 0x00af9b000000ffff;
	tables.gdt[SELECTOR_USER_DATA / 8] = 0x00cff3000000ffff;
	tables.gdt[SELECTOR_USER_CODE / 8] = 0x00affb000000ffff;
	rmp_adjust(&tables, sizeof(tables),
		   VMPL_ENCLAVE | RIGHT_READ | RIGHT_WRITE);
	rmp_adjust(gate_start, gate_end - gate_start,
		   VMPL_ENCLAVE | RIGHT_READ | RIGHT_USER_CODE |
			   RIGHT_KERNEL_CODE);

	tsc_per_ms = host_cpuid(LEAF_TIMING, 0);
	if (!tsc_per_ms)
		snp_panic("the host must give the TSC's rate in CPUID 0x%llx",
			  (u64)LEAF_TIMING);
}

/* Its VMSA is one for 64-bit mode already. */
void enclave_init_cpu(struct snp_cpu *cpu)
{
	struct vmsa *vmsa = &cpu->enclave;
	struct gate *gate = &cpu->gate;

	gate->idle_table = (u64)tables.top | snp_private_bit;
	sealed_put64(&gate->tss[TSS_RSP0], in_gate(&gate->runs));
	sealed_put16(&gate->tss[TSS_PORT_MAP], sizeof(gate->tss));
	rmp_adjust(gate, sizeof(*gate),
		   VMPL_ENCLAVE | RIGHT_READ | RIGHT_WRITE);

	vmsa->tr.base = in_gate(gate->tss);
	vmsa->tr.limit = sizeof(gate->tss) - 1;
	vmsa->idtr.base = in_gate(tables.idt);
	vmsa->idtr.limit = sizeof(tables.idt) - 1;
	vmsa->gdtr.base = in_gate(tables.gdt);
	vmsa->gdtr.limit = sizeof(tables.gdt) - 1;
	vmsa->cr3 = gate->idle_table;
	vmsa->rsp = in_gate(gate->registers);
	vmsa->rip = in_gate(gate_wait);
}

static u64 canonical(u64 address)
{
	return (s64)(address << 16) >> 16;
}

static void load_gate(struct gate *gate, const struct platform_context *context)
{
	memcpy(gate->registers, &context->regs, sizeof(gate->registers));
	gate->rip = context->regs.rip;
	gate->cs = SELECTOR_USER_CODE;
	gate->rflags = (context->regs.rflags & RFLAGS_USER) | RFLAGS_FIXED |
		       RFLAGS_IF;
	gate->rsp = context->regs.rsp;
	gate->ss = SELECTOR_USER_DATA;
	gate->page_table = context->page_table | snp_private_bit;
	gate->xfrm = context->xfrm;
	gate->fsbase = canonical(context->fsbase);
	gate->gsbase = canonical(context->gsbase);
	sealed_put64(&gate->vectors[XSAVE_HEADER], 0);
	x86_xsave(gate->vectors, context->xfrm);
}

static void unload_gate(const struct gate *gate,
			struct platform_context *context)
{
	memcpy(&context->regs, gate->registers, sizeof(gate->registers));
	context->regs.rip = gate->rip;
	context->regs.rflags = gate->rflags;
	context->regs.rsp = gate->rsp;
	context->fsbase = gate->fsbase;
	context->gsbase = gate->gsbase;
	x86_xrstor(gate->vectors, context->xfrm);
}

static enum platform_exit report(struct platform_context *context, u32 vector,
				 u32 error_code, u64 address)
{
	context->vector = vector;
	context->error_code = error_code;
	context->fault_address = address;
	return PLATFORM_EXIT_EXCEPTION;
}

/* The host's interrupts come as #HV, and its timer is the only one. */
enum platform_exit platform_run(unsigned int number,
				struct platform_context *context)
{
	struct gate *gate = &snp_cpus[number].gate;
	u64 code;

	/* IRETQ would fault in ring 0. */
	if (context->regs.rip != canonical(context->regs.rip))
		return report(context, VECTOR_GP, 0, 0);
	load_gate(gate, context);
	__atomic_store_n(&gate->runs, true, __ATOMIC_RELEASE);
	while (__atomic_load_n(&gate->runs, __ATOMIC_ACQUIRE))
		host_run(VMPL_ENCLAVE);
	unload_gate(gate, context);

	code = gate->error_code;
	switch (gate->vector) {
	case VECTOR_HV:
		return PLATFORM_EXIT_INTERRUPT;
	case VECTOR_PF:
		return report(context, VECTOR_PF, code, gate->cr2);
	case VECTOR_GP:
		if (code & ERROR_NAMES_GATE)
			return report(context, VECTOR_UD, 0, 0);
		return report(context, VECTOR_GP, code, 0);
	case VECTOR_VC:
		if (code >= EXIT_FIRST_FORBIDDEN &&
		    code <= EXIT_LAST_FORBIDDEN && code != EXIT_PUSHF &&
		    code != EXIT_POPF && code != EXIT_IRET)
			return report(context, VECTOR_UD, 0, 0);
		monitor_lock(number);
		snp_panic("the host has tampered with an enclave (#VC 0x%llx)",
			  code);
	default:
		return report(context, gate->vector, 0, 0);
	}
}

u64 platform_now_ns(void)
{
	u64 tsc = x86_read_tsc();

	return tsc / tsc_per_ms * NS_PER_MS +
	       tsc % tsc_per_ms * NS_PER_MS / tsc_per_ms;
}
