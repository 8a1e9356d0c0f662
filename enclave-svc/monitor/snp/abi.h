/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * SEV-SNP as a guest meets it: AMD's manual, and its specifications of the GHCB
 * and of the secure processor's firmware.
 */
#ifndef SNP_ABI_H
#define SNP_ABI_H

#include "enclave-svc/monitor/common/x86.h"

#define SNP_VMPLS 4
#define MSR_GHCB 0xc0010130
#define MSR_SEV_STATUS 0xc0010131

/* A request in MSR_GHCB. Its answer's code is the next one, but for the first. */
#define GHCB_CODE_MASK 0xfff
#define GHCB_VERSIONS 0x002
#define GHCB_VERSIONS_ANSWER 0x001
#define GHCB_CPUID 0x004
#define GHCB_REGISTER 0x012
#define GHCB_PAGE_STATE 0x014
#define GHCB_RUN_VMPL 0x016
#define GHCB_FEATURES 0x080
#define GHCB_TERMINATE 0x100
#define GHCB_VERSION 2

#define CPUID_TABLE_ENTRIES 64
#define CPUID_TABLE_FIRST 16
#define CPUID_ENTRY_BYTES 48
#define CPUID_ENTRY_EBX 28
/* Hosts that follow VMware give the TSC's rate here, in kHz. */
#define LEAF_TIMING 0x40000010
#define LEAF_XSAVE 0xd
#define LEAF_ADDRESSES 0x80000008
#define FEATURE_INVLPGB (1U << 3)

#ifndef __ASSEMBLER__

#define LARGE_PAGE_BYTES ((u64)PTES_PER_TABLE * PAGE_BYTES)

/* RMPADJUST's operand, above the VMPL. */
#define RIGHT_READ 0x100
#define RIGHT_WRITE 0x200
#define RIGHT_USER_CODE 0x400
#define RIGHT_KERNEL_CODE 0x800 /* only with the one above */
#define RIGHTS_ALL 0xf00
#define RMP_VMSA 0x10000

enum rmp_result {
	RMP_FAIL_INPUT = 1,
	RMP_FAIL_PERMISSION = 2,
	RMP_FAIL_IN_USE = 3,
	RMP_FAIL_SIZE = 6,
};

#define SEV_FEATURE_SNP 0x1
/* The host can inject nothing but #HV. */
#define SEV_FEATURE_RESTRICTED_INJECTION 0x8

/* A virtual CPU's registers at one VMPL. It starts as a VMCB's save area does. */
struct vmsa {
	struct x86_segment es, cs, ss, ds, fs, gs, gdtr, ldtr, idtr, tr;
	u8 reserved1[0x2a];
	u8 vmpl;
	u8 cpl;
	u32 reserved2;
	u64 efer;
	u8 reserved3[0x70];
	u64 cr4, cr3, cr0, dr7, dr6, rflags, rip;
	u8 reserved4[0x58];
	u64 rsp;
	u8 reserved5[0x18];
	u64 rax;
	u8 reserved6[0x68];
	u64 pat;
	u8 reserved7[0x90];
	u64 registers[X86_REGISTERS]; /* but for RAX and RSP */
	u8 reserved8[0x30];
	u64 features;
	u64 reserved9;
	u64 exit_code;
	u64 reserved10;
	/* By these the processor knows whether its TLB is this VMSA's. */
	u64 tlb_id, last_cpu;
	u64 reserved11;
	u64 xcr0;
	u8 reserved12[0x18];
	u32 mxcsr;
} __attribute__((aligned(PAGE_BYTES)));

_Static_assert(offsetof(struct vmsa, pat) == 0x268, "VMSA layout");
_Static_assert(offsetof(struct vmsa, features) == 0x3b0, "VMSA layout");
_Static_assert(offsetof(struct vmsa, tlb_id) == 0x3d0, "VMSA layout");
_Static_assert(offsetof(struct vmsa, mxcsr) == 0x408, "VMSA layout");

/* In a VMSA, a GHCB, or the error code of a #VC; beside SVM's own. */
enum snp_exit {
	SNP_EXIT_IO = 0x7b,
	SNP_EXIT_VMGEXIT = 0x403,
	SNP_EXIT_NOT_VALIDATED = 0x404,
	SNP_EXIT_MMIO_READ = 0x80000001,
	SNP_EXIT_MMIO_WRITE = 0x80000002,
	SNP_EXIT_NMI_COMPLETE = 0x80000003,
	SNP_EXIT_RESET_HOLD = 0x80000004,
	SNP_EXIT_PAGE_STATE = 0x80000010,
	SNP_EXIT_GUEST_REQUEST = 0x80000011,
	SNP_EXIT_EXTENDED_REQUEST = 0x80000012,
	SNP_EXIT_CREATE_CPU = 0x80000013,
	SNP_EXIT_RUN_VMPL = 0x80000018,
};

/* Of SNP_EXIT_CREATE_CPU: name the VMSA, or also run it. */
#define CREATE_CPU_LATER 0
#define CREATE_CPU_NOW 1
/* Of SNP_EXIT_GUEST_REQUEST: send the same message again. */
#define GUEST_REQUEST_BUSY (2ULL << 32)

/* The page in which a guest and its host talk, as 64-bit words. */
enum ghcb_field {
	GHCB_RAX = 0x1f8 / 8,
	GHCB_RCX = 0x308 / 8,
	GHCB_RDX,
	GHCB_RBX,
	GHCB_EXIT_CODE = 0x390 / 8,
	GHCB_INFO1,
	GHCB_INFO2,
	GHCB_SCRATCH,
	GHCB_FIELDS = 0x3f0 / 8,
};

struct ghcb {
	u64 fields[GHCB_FIELDS];
	u64 valid[2];
	u8 reserved1[0x400];
	u64 buffer[254];
	u8 reserved2[10];
	u16 version;
	u32 usage;
};
_Static_assert(sizeof(struct ghcb) == PAGE_BYTES, "GHCB layout");

static inline void ghcb_set(volatile struct ghcb *ghcb, enum ghcb_field field,
			    u64 value)
{
	ghcb->fields[field] = value;
	ghcb->valid[field / 64] |= BIT_ULL(field % 64);
}

/*
 * A change of page state is an address with these. In a GHCB's buffer, a list of
 * them follows a word with the 16-bit indexes of the next and of the last.
 */
#define PAGE_STATE_PRIVATE BIT_ULL(52)
#define PAGE_STATE_SHARED BIT_ULL(53)
#define PAGE_STATE_LARGE BIT_ULL(56)

struct cpuid_table {
	u32 count;
	u32 reserved[3];
	struct cpuid_entry {
		u32 leaf;
		u32 subleaf;
		u64 xcr0;
		u64 xss;
		struct cpuid_result result;
		u64 reserved;
	} entries[CPUID_TABLE_ENTRIES];
} __attribute__((aligned(PAGE_BYTES)));

#define VMPCK_BYTES 32

struct secrets_page {
	u32 version;
	u8 reserved1[0x1c];
	/* The keys of messages to the secure processor, one for each VMPL. */
	u8 keys[SNP_VMPLS][VMPCK_BYTES];
	u8 reserved2[0xa0];
	u64 svsm_base;
	u64 svsm_bytes;
	u64 calling_area;
	u32 svsm_version;
	u8 guest_vmpl;
} __attribute__((aligned(PAGE_BYTES)));
_Static_assert(offsetof(struct secrets_page, svsm_base) == 0x140, "secrets");

#define MESSAGE_AES_256_GCM 1
#define MESSAGE_REPORT_REQUEST 5
#define MESSAGE_REPORT_RESPONSE 6
#define SNP_REPORT_BYTES 1184
#define SNP_REPORT_DATA_BYTES 64

struct report_request {
	u8 data[SNP_REPORT_DATA_BYTES];
	u32 vmpl;
	u8 reserved[28];
};

struct report_response {
	u32 status;
	u32 report_bytes;
	u8 reserved[24];
	u8 report[SNP_REPORT_BYTES];
};

struct guest_message {
	u8 tag[32];
	u64 sequence;
	u64 reserved1; /* zero, and the end of the IV */
	struct message_header {
		u8 algorithm;
		u8 header_version;
		u16 header_bytes;
		u8 type;
		u8 version;
		u16 bytes;
		u32 reserved2;
		u8 key;
		u8 reserved3[35];
	} header; /* authenticated */
	union {
		struct report_request request;
		struct report_response response;
	};
};
_Static_assert(offsetof(struct guest_message, request) == 0x60, "message");

#endif
#endif
