// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the processor does through the guest's page tables. That includes
 * delivering #VC, for which QEMU would push no error code.
 */
#include "machine.h"

#define GATE_PRESENT 0x8000
#define GATE_STACK 7
#define TSS_RSP0 4
#define TSS_FIRST_STACK 36
/* TF, IF, NT and RF */
#define RFLAGS_CLEARED_BY_GATE 0x14300

bool linear_translate(const struct vcpu *vcpu, u64 linear, u64 *address)
{
	const struct vmcb *vmcb = &vcpu->cpu->guest;
	u64 entry = vmcb->cr3;

	*address = (u32)linear | C_BIT;
	if (!(vmcb->cr0 & CR0_PG))
		return true;
	if (!(vmcb->efer & EFER_LMA))
		vcpu_stop(vcpu, "not modelled: 32-bit paging");
	for (int shift = 39;; shift -= 9) {
		const volatile u64 *table = rmp_private(
			entry & PTE_ADDRESS & ~C_BIT, vcpu->vmpl, RIGHT_READ);
		const u64 offset_mask = BIT_ULL(shift) - 1;

		if (!table)
			return false;
		entry = table[(linear >> shift) % PTES_PER_TABLE];
		if (!(entry & PTE_PRESENT))
			return false;
		*address = (entry & PTE_ADDRESS & ~offset_mask) |
			   (linear & offset_mask);
		if (shift == 12 || entry & PTE_LARGE)
			return true;
	}
}

static void *find(const struct vcpu *vcpu, u64 linear, u32 right)
{
	u64 address;

	if (!linear_translate(vcpu, linear, &address) || !(address & C_BIT))
		return NULL;
	return rmp_private(address & ~C_BIT, vcpu->vmpl, right);
}

u32 linear_fetch(const struct vcpu *vcpu)
{
	const struct vmcb *vmcb = &vcpu->cpu->guest;
	const u64 start = vmcb->cs.base + vmcb->rip;
	const u8 *byte = NULL;
	u32 code = 0;

	for (unsigned int i = 0; i < sizeof(code); i++) {
		byte = byte && (start + i) % PAGE_BYTES ?
			       byte + 1 :
			       find(vcpu, start + i, RIGHT_READ);
		code |= byte ? (u32)*byte << 8 * i : 0;
	}
	return code;
}

static void *reach(const struct vcpu *vcpu, u64 linear, u32 right)
{
	void *memory = find(vcpu, linear, right);

	if (!memory)
		vcpu_stop(vcpu, "shutdown: #VC cannot reach 0x%llx", linear);
	return memory;
}

static void push(struct vcpu *vcpu, const u64 *words, unsigned int count,
		 unsigned int bytes)
{
	u64 *rsp = &vcpu->cpu->registers[X86_RSP];

	for (unsigned int i = 0; i < count; i++) {
		*rsp -= bytes;
		memcpy(reach(vcpu, *rsp, RIGHT_WRITE), &words[i], bytes);
	}
}

static u64 stack_in_tss(struct vcpu *vcpu, u64 offset)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;

	vmcb_save(vmcb);
	return sealed_get64(reach(vcpu, vmcb->tr.base + offset, RIGHT_READ));
}

static void deliver_long(struct vcpu *vcpu, const struct x86_gate *gate,
			 u64 exit_code)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;
	u64 *rsp = &vcpu->cpu->registers[X86_RSP];
	const u64 frame[] = { vmcb->ss.selector, *rsp,	    vmcb->rflags,
			      vmcb->cs.selector, vmcb->rip, exit_code };
	const unsigned int stack = gate->type & GATE_STACK;

	if (stack)
		*rsp = stack_in_tss(vcpu, TSS_FIRST_STACK + (stack - 1) * 8);
	else if (vmcb->cpl)
		*rsp = stack_in_tss(vcpu, TSS_RSP0);
	if (vmcb->cpl)
		vmcb->ss = (struct x86_segment){};
	*rsp &= -16;
	push(vcpu, frame, ARRAY_SIZE(frame), sizeof(u64));
	vmcb->cpl = 0;
	vmcb->cs.attributes = SEGMENT_CODE64;
	vmcb->rip = gate->offset_high << 32;
}

/* Linux's decompressor takes a few in ring 0, before it enters long mode. */
static void deliver_protected(struct vcpu *vcpu, u64 exit_code)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;
	const u64 frame[] = { vmcb->rflags, vmcb->cs.selector, vmcb->rip,
			      exit_code };

	if (vmcb->cpl || !(vmcb->cr0 & CR0_PE))
		vcpu_stop(vcpu, "not modelled: #VC 0x%llx in this mode",
			  exit_code);
	push(vcpu, frame, ARRAY_SIZE(frame), sizeof(u32));
	vmcb->cs.attributes = SEGMENT_CODE32;
	vmcb->rip = 0;
}

void linear_raise_vc(struct vcpu *vcpu, u64 exit_code)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;
	const bool is_long = vmcb->efer & EFER_LMA;
	const unsigned int gate_bytes = is_long ? 16 : 8;
	const struct x86_gate *gate = NULL;

	if (vmcb->idtr.limit >= (VECTOR_VC + 1) * gate_bytes - 1)
		gate = reach(vcpu, vmcb->idtr.base + VECTOR_VC * gate_bytes,
			     RIGHT_READ);
	if (!gate || !(gate->type & GATE_PRESENT))
		vcpu_stop(vcpu, "shutdown: no handler for #VC 0x%llx",
			  exit_code);
	if (is_long)
		deliver_long(vcpu, gate, exit_code);
	else
		deliver_protected(vcpu, exit_code);
	vmcb->cs = (struct x86_segment){ gate->selector, vmcb->cs.attributes,
					 U32_MAX, 0 };
	vmcb->rip |= (u32)gate->offset_middle << 16 | gate->offset_low;
	vmcb->rflags &= ~RFLAGS_CLEARED_BY_GATE;
}

void linear_return_to_user(struct vcpu *vcpu)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;
	u64 *rsp = &vcpu->cpu->registers[X86_RSP];
	const struct {
		u64 rip, cs, rflags, rsp, ss;
	} *frame = reach(vcpu, *rsp, RIGHT_READ);

	if (frame->cs != SELECTOR_USER_CODE)
		vcpu_stop(vcpu, "not modelled: an intercepted IRET to ring 0");
	vmcb->cs = (struct x86_segment){ frame->cs, SEGMENT_USER_CODE64,
					 U32_MAX, 0 };
	vmcb->ss = (struct x86_segment){ frame->ss, SEGMENT_USER_DATA, U32_MAX,
					 0 };
	vmcb->cpl = 3;
	vmcb->rip = frame->rip;
	vmcb->rflags = frame->rflags;
	*rsp = frame->rsp;
}
