// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Decodes the one kind of instruction that the monitor emulates: a MOV, in
 * 64-bit mode, to an interrupt controller or a debug register. The processor has
 * already told us which, so only the value and the length matter.
 */
#include "svm.h"

#define MAX_STORE_BYTES 12
#define REX_MASK 0xf8
#define REX_32_BIT 0x40
#define REX_HIGH_REGISTER 0x04
#define REX_HIGH_OPERAND 0x01
#define TWO_BYTE_OPCODE 0x0f
#define MOV_TO_DEBUG_REGISTER 0x23
#define MOV_FROM_REGISTER 0x89
#define MOV_IMMEDIATE 0xc7
#define RM_HAS_SIB 4
#define RM_NO_BASE 5

static bool translate(const struct vmcb *vmcb, u64 address, u64 *physical)
{
	u64 table = vmcb->cr3 & PTE_ADDRESS;

	for (int shift = vmcb->cr4 & CR4_LA57 ? 48 : 39;; shift -= 9) {
		const volatile u64 *entries = svm_pointer(table);
		u64 entry, offset_mask = BIT_ULL(shift) - 1;

		if (!svm_npt_is_guest_ram(table))
			return false;
		entry = entries[(address >> shift) % PTES_PER_TABLE];
		if (!(entry & PTE_PRESENT))
			return false;
		table = entry & PTE_ADDRESS;
		if (shift == 12 || (entry & PTE_LARGE)) {
			*physical = (table & ~offset_mask) |
				    (address & offset_mask);
			return svm_npt_is_guest_ram(*physical);
		}
	}
}

/* Returns how many bytes could be read. */
static unsigned int fetch(const struct vmcb *vmcb, u8 *code)
{
	unsigned int done = 0;
	u64 physical;

	while (done < MAX_STORE_BYTES &&
	       translate(vmcb, vmcb->rip + done, &physical)) {
		unsigned int size = min_t(u64, MAX_STORE_BYTES - done,
					  PAGE_BYTES - physical % PAGE_BYTES);

		memcpy(code + done, svm_pointer(physical), size);
		done += size;
	}
	return done;
}

/* The length of a ModRM byte with its SIB byte and displacement. */
static unsigned int operand_length(const u8 *modrm)
{
	unsigned int mode = modrm[0] >> 6, base = modrm[0] & 7, length = 1;

	if (base == RM_HAS_SIB) {
		base = modrm[1] & 7;
		length++;
	}
	if (mode == 1)
		return length + 1;
	return mode == 2 || base == RM_NO_BASE ? length + 4 : length;
}

unsigned int svm_decode_move(const struct svm_cpu *cpu, u64 *value)
{
	const struct vmcb *vmcb = &cpu->guest;
	u8 code[MAX_STORE_BYTES] = {}, rex = 0, opcode;
	unsigned int available, length = 0, source;

	if (!(vmcb->efer & EFER_LMA) || !(vmcb->cs.attributes & SEGMENT_LONG))
		return 0;
	available = fetch(vmcb, code);
	if ((code[0] & REX_MASK) == REX_32_BIT)
		rex = code[length++];
	opcode = code[length++];
	if (opcode == TWO_BYTE_OPCODE &&
	    code[length] == MOV_TO_DEBUG_REGISTER) {
		source = (code[length + 1] & 7) +
			 (rex & REX_HIGH_OPERAND ? 8 : 0);
		*value = cpu->registers[source];
		return length + 2 <= available ? length + 2 : 0;
	}
	source = (code[length] >> 3 & 7) + (rex & REX_HIGH_REGISTER ? 8 : 0);
	length += operand_length(&code[length]);

	if (opcode == MOV_FROM_REGISTER) {
		*value = cpu->registers[source];
	} else if (opcode == MOV_IMMEDIATE) {
		*value = sealed_get32(&code[length]);
		length += sizeof(u32);
	} else {
		return 0;
	}
	return length <= available ? length : 0;
}
