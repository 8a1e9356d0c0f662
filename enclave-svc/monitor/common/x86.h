/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Architectural constants, and the instructions that C cannot spell. */
#ifndef MONITOR_X86_H
#define MONITOR_X86_H

#define CR0_PE 0x00000001
#define CR0_MP 0x00000002
#define CR0_ET 0x00000010
#define CR0_NE 0x00000020
#define CR0_WP 0x00010000
#define CR0_AM 0x00040000
#define CR0_PG 0x80000000
#define CR0_LONG_MODE \
	(CR0_PE | CR0_MP | CR0_ET | CR0_NE | CR0_WP | CR0_AM | CR0_PG)

#define CR4_PSE 0x000010
#define CR4_PAE 0x000020
#define CR4_PGE 0x000080
#define CR4_OSFXSR 0x000200
#define CR4_OSXMMEXCPT 0x000400
#define CR4_UMIP 0x000800
#define CR4_LA57 0x001000
#define CR4_FSGSBASE 0x010000
#define CR4_OSXSAVE 0x040000
#define CR4_SMEP 0x100000
#define CR4_SMAP 0x200000
#define CR4_PKE 0x400000
#define CR4_LONG_MODE \
	(CR4_PSE | CR4_PAE | CR4_PGE | CR4_OSFXSR | CR4_OSXMMEXCPT)
#define CR4_MONITOR (CR4_LONG_MODE | CR4_OSXSAVE | CR4_SMEP | CR4_SMAP)

#define EFER_SCE 0x0001
#define EFER_LME 0x0100
#define EFER_LMA 0x0400
#define EFER_NXE 0x0800
#define EFER_SVME 0x1000
#define EFER_FFXSR 0x4000

#define RFLAGS_FIXED 0x00002
#define RFLAGS_IF 0x00200
#define RFLAGS_RF 0x10000
/* The arithmetic flags, TF, DF, RF, AC and ID. */
#define RFLAGS_USER 0x250dd5

#define PTE_PRESENT 0x01
#define PTE_WRITE 0x02
#define PTE_USER 0x04
#define PTE_ACCESSED 0x20
#define PTE_DIRTY 0x40
#define PTE_LARGE 0x80
#define PTE_NO_EXECUTE (1ULL << 63)
#define PTE_ADDRESS 0x000ffffffffff000ULL
#define PTES_PER_TABLE 512

#define PAGE_BYTES 4096
#define GIB (1ULL << 30)

#define MSR_APIC_BASE 0x0000001b
#define MSR_EFER 0xc0000080
#define MSR_FS_BASE 0xc0000100
#define MSR_GS_BASE 0xc0000101
#define MSR_VM_CR 0xc0010114
#define MSR_VM_HSAVE_PA 0xc0010117
#define VM_CR_LOCK 0x08
#define VM_CR_SVM_DISABLED 0x10

#define LEAF_FEATURES 1
#define FEATURE_X2APIC (1U << 21)
#define FEATURE_XSAVE (1U << 26)
#define FEATURE_OSXSAVE (1U << 27)
#define FEATURE_AVX (1U << 28)
#define FEATURE_RDRAND (1U << 30)

#define LEAF_MORE_FEATURES 7
#define FEATURE_FSGSBASE (1U << 0)
#define FEATURE_SMEP (1U << 7)
#define FEATURE_SMAP (1U << 20)
#define FEATURE_OSPKE (1U << 4)
#define FEATURE_LA57 (1U << 16)

#define LEAF_SGX 0x12
#define LEAF_FIRST_EXTENDED 0x80000000

#define LEAF_AMD_FEATURES 0x80000001
#define FEATURE_SVM (1U << 2)
#define FEATURE_SKINIT (1U << 12)

#define LEAF_SVM 0x8000000a
#define FEATURE_NESTED_PAGING (1U << 0)

#define LEAF_ENCRYPTION 0x8000001f

#define VECTOR_DB 1
#define VECTOR_NMI 2
#define VECTOR_BP 3
#define VECTOR_UD 6
#define VECTOR_GP 13
#define VECTOR_PF 14
#define VECTOR_HV 28
#define VECTOR_VC 29
#define EXCEPTION_VECTORS 32

#define SEGMENT_DATA16 0x093
#define SEGMENT_CODE16 0x09b
#define SEGMENT_DATA32 0xc93
#define SEGMENT_CODE32 0xc9b
#define SEGMENT_CODE64 0xa9b
#define SEGMENT_USER_DATA 0xcf3
#define SEGMENT_USER_CODE64 0xafb
#define SEGMENT_BUSY_TSS 0x08b
#define SEGMENT_LONG 0x200

#define DR6_RESET 0xffff0ff0
#define DR6_SINGLE_STEP 0x4000
#define DR7_RESET 0x400
#define XCR0_RESET 1
#define PAT_RESET 0x0007040600070406ULL

#define SELECTOR_CODE64 0x08
#define SELECTOR_DATA 0x10
#define SELECTOR_USER_DATA 0x2b
#define SELECTOR_USER_CODE 0x33
#define GATE_INTERRUPT 0x8e00
#define EXCEPTION_STUB_BYTES 16

#ifndef __ASSEMBLER__

#include "sealed/base.h"

/* In the order of their encoding, which is also the order of an SSA frame. */
enum x86_register {
	X86_RAX,
	X86_RCX,
	X86_RDX,
	X86_RBX,
	X86_RSP,
	X86_RBP,
	X86_RSI,
	X86_RDI,
	X86_R8,
	X86_REGISTERS = 16,
};

struct x86_segment {
	u16 selector;
	u16 attributes;
	u32 limit;
	u64 base;
};

struct x86_gate {
	u16 offset_low;
	u16 selector;
	u16 type; /* with the number of its stack, if any, in the low bits */
	u16 offset_middle;
	u64 offset_high;
};

static inline void x86_fill_idt(struct x86_gate *idt, u64 stub)
{
	for (int i = 0; i < EXCEPTION_VECTORS; i++) {
		idt[i] = (struct x86_gate){ stub, SELECTOR_CODE64,
					    GATE_INTERRUPT, stub >> 16,
					    stub >> 32 };
		stub += EXCEPTION_STUB_BYTES;
	}
}

struct cpuid_result {
	u32 eax, ebx, ecx, edx;
};

static inline struct cpuid_result x86_cpuid(u32 leaf, u32 subleaf)
{
	struct cpuid_result r;

	asm volatile("cpuid"
		     : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx)
		     : "a"(leaf), "c"(subleaf));
	return r;
}

static inline u64 x86_read_msr(u32 msr)
{
	u32 low, high;

	asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (u64)high << 32 | low;
}

static inline void x86_write_msr(u32 msr, u64 value)
{
	asm volatile("wrmsr" ::"c"(msr), "a"((u32)value), "d"(value >> 32)
		     : "memory");
}

static inline u64 x86_read_xcr0(void)
{
	u32 low, high;

	asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (u64)high << 32 | low;
}

static inline void x86_write_xcr0(u64 value)
{
	asm volatile("xsetbv" ::"c"(0), "a"((u32)value), "d"(value >> 32));
}

static inline void x86_xsave(void *area, u64 features)
{
	asm volatile("xsave64 (%0)" ::"r"(area), "a"((u32)features),
		     "d"(features >> 32)
		     : "memory");
}

static inline void x86_xrstor(const void *area, u64 features)
{
	asm volatile("xrstor64 (%0)" ::"r"(area), "a"((u32)features),
		     "d"(features >> 32)
		     : "memory");
}

static inline void x86_set_breakpoint(unsigned int number, u64 address)
{
	if (number == 0)
		asm volatile("mov %0, %%dr0" ::"r"(address));
	else if (number == 1)
		asm volatile("mov %0, %%dr1" ::"r"(address));
	else if (number == 2)
		asm volatile("mov %0, %%dr2" ::"r"(address));
	else
		asm volatile("mov %0, %%dr3" ::"r"(address));
}

static inline void x86_write_fs_base(const void *base)
{
	asm volatile("wrfsbase %0" ::"r"(base));
}

static inline u64 x86_read_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

static inline void x86_pause(void)
{
	asm volatile("pause" ::: "memory");
}

static inline u32 x86_in(u16 port, unsigned int bytes)
{
	u32 value = 0;

	if (bytes == 1)
		asm volatile("inb %1, %b0" : "+a"(value) : "d"(port));
	else if (bytes == 2)
		asm volatile("inw %1, %w0" : "+a"(value) : "d"(port));
	else
		asm volatile("inl %1, %0" : "+a"(value) : "d"(port));
	return value;
}

static inline void x86_out(u16 port, unsigned int bytes, u32 value)
{
	if (bytes == 1)
		asm volatile("outb %b0, %1" ::"a"(value), "d"(port));
	else if (bytes == 2)
		asm volatile("outw %w0, %1" ::"a"(value), "d"(port));
	else
		asm volatile("outl %0, %1" ::"a"(value), "d"(port));
}

#endif
#endif
