/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The virtual machine control block: AMD's manual, volume 2, appendix B. */
#ifndef SVM_VMCB_H
#define SVM_VMCB_H

#include "enclave-svc/monitor/common/x86.h"

enum vmcb_exit {
	EXIT_READ_DR7 = 0x27,
	EXIT_WRITE_DR0 = 0x30,
	EXIT_WRITE_DR3 = 0x33,
	EXIT_WRITE_DR7 = 0x37,
	EXIT_EXCEPTION = 0x40, /* plus the vector */
	EXIT_INTR = 0x60,
	EXIT_NMI = 0x61,
	EXIT_SMI = 0x62,
	EXIT_IDTR_READ = 0x66,
	EXIT_GDTR_READ = 0x67,
	EXIT_LDTR_READ = 0x68,
	EXIT_TR_READ = 0x69,
	EXIT_RDPMC = 0x6f,
	EXIT_CPUID = 0x72,
	EXIT_SOFTWARE_INTERRUPT = 0x75,
	EXIT_INVD = 0x76,
	EXIT_INVLPGA = 0x7a,
	EXIT_IO = 0x7b,
	EXIT_MSR = 0x7c,
	EXIT_SHUTDOWN = 0x7f,
	EXIT_VMRUN = 0x80,
	EXIT_VMMCALL = 0x81,
	EXIT_VMLOAD = 0x82,
	EXIT_VMSAVE = 0x83,
	EXIT_STGI = 0x84,
	EXIT_CLGI = 0x85,
	EXIT_SKINIT = 0x86,
	EXIT_ICEBP = 0x88,
	EXIT_NESTED_FAULT = 0x400,
	EXIT_INVALID = 0xffffffff, /* or all 64 bits */
};

#define INTERCEPT(exit) BIT_ULL((exit)-EXIT_INTR)
#define INTERCEPT_SVM_INSTRUCTIONS                         \
	(INTERCEPT(EXIT_VMRUN) | INTERCEPT(EXIT_VMMCALL) | \
	 INTERCEPT(EXIT_VMLOAD) | INTERCEPT(EXIT_VMSAVE) | \
	 INTERCEPT(EXIT_STGI) | INTERCEPT(EXIT_CLGI) |     \
	 INTERCEPT(EXIT_SKINIT) | INTERCEPT(EXIT_INVLPGA))

#define INTERCEPT_WRITE_DR0_TO_DR3 0xf0000

#define PORT_MAP_BYTES (3 * PAGE_BYTES)

#define TLB_FLUSH_ALL 1
/* Leaves physical interrupts to the monitor's flag instead of the guest's. */
#define INTERRUPT_MASKING_VIRTUAL (1U << 24)

#define EVENT_NMI (2 << 8)
#define EVENT_EXCEPTION (3 << 8)
#define EVENT_HAS_ERROR (1 << 11)
#define EVENT_VALID (1U << 31)

#define IO_IS_READ 0x01
#define IO_IS_STRING 0x04
#define IO_BYTES(info) ((info) >> 4 & 7)
#define IO_PORT(info) ((u16)((info) >> 16))

#define NESTED_FAULT_WRITE BIT_ULL(1)
#define NESTED_FAULT_FETCH BIT_ULL(4)
#define NESTED_FAULT_IN_WALK BIT_ULL(33)

struct vmcb {
	u32 intercept_cr;
	u32 intercept_dr;
	u32 intercept_exceptions;
	u64 intercepts __attribute__((packed));
	u8 reserved1[0x2c];
	u64 port_map;
	u64 msr_map;
	u64 tsc_offset;
	u32 asid;
	u32 tlb_control;
	u32 interrupt_control;
	u32 interrupt_vector;
	u64 interrupt_shadow;
	u64 exit_code;
	u64 exit_info1;
	u64 exit_info2;
	u64 interrupted_event;
	u64 nested_paging;
	u8 reserved2[0x10];
	u64 injected_event;
	u64 nested_cr3;
	u8 reserved3[0x348];

	struct x86_segment es, cs, ss, ds, fs, gs, gdtr, ldtr, idtr, tr;
	u8 reserved4[0x2b];
	u8 cpl;
	u32 reserved5;
	u64 efer;
	u8 reserved6[0x70];
	u64 cr4, cr3, cr0, dr7, dr6, rflags, rip;
	u8 reserved7[0x58];
	u64 rsp;
	u8 reserved8[0x18];
	u64 rax;
	u8 reserved9[0x40];
	u64 cr2;
	u8 reserved10[0x20];
	u64 pat;
} __attribute__((aligned(PAGE_BYTES)));

_Static_assert(offsetof(struct vmcb, port_map) == 0x40, "VMCB layout");
_Static_assert(offsetof(struct vmcb, nested_cr3) == 0xb0, "VMCB layout");
_Static_assert(offsetof(struct vmcb, efer) == 0x4d0, "VMCB layout");
_Static_assert(offsetof(struct vmcb, rax) == 0x5f8, "VMCB layout");
_Static_assert(offsetof(struct vmcb, pat) == 0x668, "VMCB layout");

static inline void vmcb_load(struct vmcb *vmcb)
{
	asm volatile("vmload %0" ::"a"(vmcb) : "memory");
}

static inline void vmcb_save(struct vmcb *vmcb)
{
	asm volatile("vmsave %0" ::"a"(vmcb) : "memory");
}

#endif
