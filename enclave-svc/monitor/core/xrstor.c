// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Instructions that raise #GP here, and do not on SGX. Most are #UD there.
 *
 * One is XRSTOR64 from the compacted format. Every processor with SGX has it, so
 * enclaves use it without asking, and QEMU's refuses it. Up to AVX it lies as
 * the standard format does, and differs in the header and in MXCSR.
 */
#include "thread.h"

#define LONGEST_INSTRUCTION 15
#define MODRM_FAR_CALL 3
#define MODRM_FAR_JUMP 5
#define REX_MASK 0xf8
#define REX_64_BIT 0x48
#define REX_HIGH_INDEX 0x2
#define REX_HIGH_BASE 0x1
#define MODRM_XRSTOR 5
#define MODE_REGISTER 3
#define RM_HAS_SIB 4
#define RM_NO_BASE 5
#define SIB_NO_INDEX 4

#define XFRM_SSE 0x2
#define COMPACTED BIT_ULL(63)
#define AREA_ALIGNMENT 64

/* After a fault it reads nothing more, and gives zeros. */
struct reader {
	struct thread *thread;
	u64 next;
	u32 status;
};

static u8 fetch(struct reader *reader)
{
	void *byte;

	if (!reader->status)
		reader->status = thread_access(reader->thread, reader->next++,
					       ESGX_SECINFO_X, &byte);
	return reader->status ? 0 : *(volatile u8 *)byte;
}

static s64 fetch_signed(struct reader *reader, unsigned int bytes)
{
	u64 value = 0;

	for (unsigned int i = 0; i < bytes; i++)
		value |= (u64)fetch(reader) << 8 * i;
	return bytes == 1 ? (int8_t)value : (int32_t)value;
}

static u64 read_register(const struct thread *thread, u8 number, bool is_high)
{
	return sealed_get64((const u8 *)&thread->context.regs +
			    (number + 8 * is_high) * sizeof(u64));
}

static u64 fetch_address(struct reader *reader, u8 rex, u8 modrm)
{
	const u8 mode = modrm >> 6, rm = modrm & 7;
	u64 address = 0;
	u8 base = rm;

	if (rm == RM_HAS_SIB) {
		const u8 sib = fetch(reader), index = sib >> 3 & 7;

		base = sib & 7;
		if (index != SIB_NO_INDEX || rex & REX_HIGH_INDEX)
			address = read_register(reader->thread, index,
						rex & REX_HIGH_INDEX)
				  << (sib >> 6);
	}
	if (!mode && base == RM_NO_BASE) {
		address += fetch_signed(reader, 4);
		return rm == RM_HAS_SIB ? address : address + reader->next;
	}
	if (mode)
		address += fetch_signed(reader, mode == 1 ? 1 : 4);
	return address +
	       read_register(reader->thread, base, rex & REX_HIGH_BASE);
}

/* As in enclu.c, it reads no byte that the processor did not need too. */
static bool decode(struct reader *reader, u64 *address)
{
	const u8 rex = fetch(reader);
	u8 modrm;

	if ((rex & REX_MASK) != REX_64_BIT || fetch(reader) != 0x0f ||
	    fetch(reader) != 0xae)
		return false;
	modrm = fetch(reader);
	if ((modrm >> 3 & 7) != MODRM_XRSTOR || modrm >> 6 == MODE_REGISTER)
		return false;
	*address = fetch_address(reader, rex, modrm);
	return true;
}

static bool is_prefix(u8 byte)
{
	return (byte & 0xf0) == 0x40 || /* REX */
	       (byte & 0xe7) == 0x26 || /* ES, CS, SS, DS */
	       (byte & 0xfc) == 0x64 || /* FS, GS, the sizes */
	       (byte & 0xfe) == 0xf2; /* REPNE, REP */
}

/* SGX forbids ports and loads of segments. A library OS emulates some on #UD. */
static bool is_forbidden(struct reader *reader)
{
	u8 byte = fetch(reader);

	for (unsigned int i = 1; i < LONGEST_INSTRUCTION && is_prefix(byte);
	     i++)
		byte = fetch(reader);
	switch (byte) {
	case 0x6c ... 0x6f: /* INS, OUTS */
	case 0xe4 ... 0xe7: /* IN, OUT */
	case 0xec ... 0xef:
	case 0x8e: /* MOV to a segment */
	case 0xca ... 0xcb: /* far RET */
	case 0xcf: /* IRET */
		return true;
	case 0xff:
		byte = fetch(reader) >> 3 & 7;
		return byte == MODRM_FAR_CALL || byte == MODRM_FAR_JUMP;
	case 0x0f:
		byte = fetch(reader);
		return byte == 0x34 || /* SYSENTER */
		       byte == 0xa1 || byte == 0xa9 || /* POP FS, GS */
		       byte == 0xb2 ||
		       (byte & 0xfe) == 0xb4; /* LSS, LFS, LGS */
	default:
		return false;
	}
}

/* In pieces, because the area may cross a page. */
static u32 read_part(struct thread *thread, u8 *area, u64 address, size_t from,
		     size_t to)
{
	u32 status = ESGX_OK;

	for (; !status && from < to; from += AREA_ALIGNMENT)
		status = thread_read(thread, area + from, address + from,
				     AREA_ALIGNMENT, AREA_ALIGNMENT);
	return status;
}

static u32 restore(struct thread *thread, u64 address)
{
	u8 area[MONITOR_XSTATE_BYTES] __attribute__((aligned(64))) = {};
	const u64 xfrm = thread->enclave->id.xfrm;
	const u64 wanted = thread->context.regs.rax & xfrm;
	u64 saved, format;
	u32 status, mxcsr;

	platform_save_xstate(area, XFRM_SSE);
	mxcsr = sealed_get32(&area[XSAVE_MXCSR]);
	status = read_part(thread, area, address, XSAVE_HEADER, XSAVE_AVX);
	if (status)
		return status;
	saved = sealed_get64(&area[XSAVE_HEADER]);
	format = sealed_get64(&area[XSAVE_FORMAT]);
	sealed_put64(&area[XSAVE_FORMAT], 0);
	if ((format & ~xfrm) != COMPACTED || saved & ~(format & xfrm) ||
	    !sealed_is_zero(&area[XSAVE_FORMAT], XSAVE_AVX - XSAVE_FORMAT))
		return thread_fault(thread, ESGX_GP);

	saved &= wanted;
	sealed_put64(&area[XSAVE_HEADER], saved);
	if (saved & ESGX_XFRM_LEGACY)
		status = read_part(thread, area, address, 0, XSAVE_HEADER);
	if (!status && saved & ESGX_XFRM_AVX)
		status = read_part(thread, area, address, XSAVE_AVX,
				   sizeof(area));
	if (status)
		return status;
	/* Here MXCSR is a part of SSE's state, and nothing to do with AVX's. */
	if (!(saved & XFRM_SSE))
		sealed_put32(&area[XSAVE_MXCSR],
			     wanted & XFRM_SSE ? MXCSR_INITIAL : mxcsr);
	return frame_load_area(area, wanted) ? ESGX_OK :
					       thread_fault(thread, ESGX_GP);
}

u32 thread_explain_protection_fault(struct thread *thread)
{
	struct reader reader = { thread, thread->context.regs.rip, ESGX_OK };
	u64 address = 0;
	bool is_xrstor;
	u32 status;

	if (is_forbidden(&reader))
		return thread_fault(thread, ESGX_UD);
	reader.next = thread->context.regs.rip;
	is_xrstor = decode(&reader, &address);
	/* The guest took the code since: that must not pass for a #GP. */
	if (reader.status)
		return reader.status;
	if (!is_xrstor) {
		status = thread_fault(thread, ESGX_GP);
		thread->fault.error_code = thread->context.error_code;
		return status;
	}
	status = restore(thread, address);
	if (!status)
		thread->context.regs.rip = reader.next;
	return status;
}
