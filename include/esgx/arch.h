/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an enclave and its loader see: the SGX structures of Intel's SDM, and
 * TEEVisor's extensions. Assembly may include the constants at the top.
 *
 * Every offset (a TCS's, EADD's measured one) counts from SECS.base, for pages
 * in the runtime range too. ECREATE measures size + runtime_size.
 *
 * Runtime mode
 * ------------
 * With ESGX_ATTR_RUNTIME, [base, base + size) is the user range and
 * [runtime_base, runtime_base + runtime_size) the runtime range above it. Each
 * is a power of two, at least 8 KiB, and aligned to its size, but the runtime
 * range may also start where the user range ends. The TCS, SSA, USSA, entry
 * point and handler page lie in the runtime range. A thread enters in runtime
 * mode, which sees both ranges and the host's memory. User mode sees the user
 * range alone, and ENCLU is #UD there.
 *
 * These events go to a slot of the handler page, in runtime mode. FS and GS
 * are reloaded from the TCS and DF, TF and AC are cleared. Other registers
 * keep their values, RSP included: the handler must take its own stack.
 *
 *   event                       context saved in     registers
 *   exception in user mode      USSA                 RAX = 0
 *   timer (user mode only)      USSA                 RAX = 0
 *   exception in runtime mode   SSA[CSSA++]          RAX = the new CSSA
 *   syscall in user mode        nowhere              RCX = RIP, R11 = RFLAGS
 *
 * RAX is thus the index that ESWITCH takes to resume that context. `sysretq`
 * returns to user mode at RCX, with flags from R11 and the FS and GS that user
 * mode last had. Nothing is cleared on the way to user mode.
 *
 * Interrupts, runtime mode's faults on host memory, EACCEPT of a missing page,
 * and runtime mode's exceptions that would leave no SSA frame free take an
 * ordinary AEX into SSA[CSSA++]. So NSSA is at least 2 for a runtime that
 * handles its own exceptions.
 */
#ifndef ESGX_ARCH_H
#define ESGX_ARCH_H

#define ESGX_PAGE_BYTES 4096
#define ESGX_ENCLU_BYTES 3 /* 0f 01 d7 */

/*
 * ENCLU leaves, in EAX. Those that can fail return a code in RAX and set ZF
 * if it is not zero. A misaligned or misplaced operand is #GP.
 */
#define ESGX_EREPORT 0 /* RBX targetinfo, RCX 64 bytes, RDX report */
#define ESGX_EGETKEY 1 /* RBX keyrequest, RCX 16 bytes */
#define ESGX_EENTER 2 /* RBX TCS, RCX AEP; inside: RAX CSSA, RCX return */
#define ESGX_ERESUME 3 /* RBX TCS, RCX AEP */
#define ESGX_EEXIT 4 /* RBX target; outside: RCX AEP */
#define ESGX_EACCEPT 5 /* RBX secinfo, RCX page */
#define ESGX_EMODPE 6 /* RBX secinfo, RCX page; not with ESGX_ATTR_RUNTIME */
/*
 * RBX switch flag. Loads registers, FS, GS and, without SSE_IGNORE, extended
 * state from the USSA (index 0) or from SSA[index - 1], which CSSA falls to.
 * USER needs index 0. The frame's USER and SSE_IGNORE must equal the operand's;
 * the monitor saves frames with SSE_IGNORE clear.
 */
#define ESGX_ESWITCH 0x100
/* RBX raiseinfo in the runtime range. An AEX; ERESUME continues after it. */
#define ESGX_ERAISE 0x101
#define ESGX_ESETUSSA 0x102 /* RBX address of a frame in the runtime range */
#define ESGX_EMODP 0x103 /* RBX secinfo (R, W, X only), RCX page */
/*
 * RBX target, RCX esgx_clone_metadata in host memory, aligned to 64. Saves the
 * context in SSA[CSSA++], freezes the enclave and leaves as EEXIT does. After
 * the host's fork, ERESUME continues in both with RAX 0 and an ESGX_CLONE_*
 * outcome in RDX. ESGX_ENCLAVE_ACT if another thread is inside.
 */
#define ESGX_ECLONE 0x104
/*
 * RBX count of ESGX_TIMER_UNIT_NS, below 2^32, perhaps with ESGX_TIMER_PERIODIC;
 * 0 stops it. It runs while this thread is inside. An expiry in runtime mode
 * waits for user mode.
 */
#define ESGX_ESETTIMER 0x105
/*
 * RBX operation, RCX input, RDX output, each aligned to 64 and within one page
 * of the enclave. Needs ESGX_ATTR_PROVISIONKEY, without DEBUG or RUNTIME.
 */
#define ESGX_ESMPROV 0x106
#define ESGX_PROV_REPORT 0 /* in: 64 bytes; out: esgx_platform_report */
#define ESGX_PROV_INSTALL 1 /* in: esgx_provision; out: unused */

#define ESGX_SWITCH_USER 0x01
#define ESGX_SWITCH_SSE_IGNORE 0x02
#define ESGX_SWITCH_INDEX_SHIFT 4
#define ESGX_RUNTIME_MAX_NSSA 15

#define ESGX_TIMER_UNIT_NS 100000
#define ESGX_TIMER_PERIODIC 0x8000000000000000

#define ESGX_CLONE_PARENT 0
#define ESGX_CLONE_CHILD 1
#define ESGX_CLONE_ABORTED 2

/* The handler page. EADD refuses it if one of these slots is all zero. */
#define ESGX_SLOT_BYTES 128
#define ESGX_SLOT_DEFAULT 0
#define ESGX_SLOT_DE 1
#define ESGX_SLOT_DB 2
#define ESGX_SLOT_BP 3
#define ESGX_SLOT_UD 4
#define ESGX_SLOT_GP 5
#define ESGX_SLOT_PF 6
#define ESGX_SLOT_MF 7
#define ESGX_SLOT_AC 8
#define ESGX_SLOT_XF 9
#define ESGX_SLOT_CP 10
#define ESGX_SLOT_SYSCALL 11
#define ESGX_SLOT_TIMER 12
#define ESGX_SLOTS 13

#ifndef __ASSEMBLER__

#include "sealed/base.h"

#define ESGX_SIZE_IS(type, size) \
	_Static_assert(sizeof(struct type) == (size), #type)
#define ESGX_OFFSET_IS(type, member, offset) \
	_Static_assert(offsetof(struct type, member) == (offset), #member)

/* The SDM's codes, then TEEVisor's 29 and 33 to 35 among ours. */
enum esgx_error {
	ESGX_INVALID_SIG_STRUCT = 1,
	ESGX_INVALID_ATTRIBUTE = 2,
	ESGX_INVALID_MEASUREMENT = 4,
	ESGX_EPC_PAGE_CONFLICT = 7,
	ESGX_INVALID_SIGNATURE = 8,
	ESGX_MAC_COMPARE_FAIL = 9,
	ESGX_CHILD_PRESENT = 13,
	ESGX_ENCLAVE_ACT = 14,
	ESGX_PAGE_ATTRIBUTES_MISMATCH = 19,
	ESGX_PAGE_NOT_MODIFIABLE = 20,
	ESGX_PAGE_NOT_DEBUGGABLE = 21,
	ESGX_INVALID_USSA = 29,
	ESGX_INVALID_SWITCH_FLAG = 30,
	ESGX_INVALID_EXCEPTION = 31,
	ESGX_INVALID_CPUSVN = 32,
	ESGX_SYNC_PAGE_FULL = 33,
	ESGX_NO_CACHE_PAGE = 34,
	ESGX_ENCLAVE_CLONING = 35,
	ESGX_NO_MEMORY = 40, /* the monitor's pool of page tables is empty */
	ESGX_NOT_PROVISIONED = 41,
	ESGX_ALREADY_PROVISIONED = 42, /* with another secret */
	ESGX_PAGE_NOT_TAKEN = 43, /* these two: see calls.h */
	ESGX_PAGE_STRANDED = 44,
	ESGX_INVALID_ISVSVN = 64,
	ESGX_INVALID_KEYNAME = 256,
};

enum esgx_vector {
	ESGX_DE = 0,
	ESGX_DB = 1,
	ESGX_BP = 3,
	ESGX_BR = 5,
	ESGX_UD = 6,
	ESGX_GP = 13,
	ESGX_PF = 14,
	ESGX_MF = 16,
	ESGX_AC = 17,
	ESGX_XF = 19,
	ESGX_CP = 21,
};

#define ESGX_PF_PRESENT 0x0001
#define ESGX_PF_WRITE 0x0002
#define ESGX_PF_USER 0x0004
#define ESGX_PF_FETCH 0x0010
#define ESGX_PF_SGX 0x8000 /* the EPCM forbids it */

#define ESGX_ATTR_INIT BIT_ULL(0)
#define ESGX_ATTR_DEBUG BIT_ULL(1)
#define ESGX_ATTR_MODE64BIT BIT_ULL(2)
#define ESGX_ATTR_PROVISIONKEY BIT_ULL(4)
#define ESGX_ATTR_RUNTIME BIT_ULL(11)
#define ESGX_ATTR_CLONE BIT_ULL(12)

#define ESGX_XFRM_LEGACY 0x3ULL /* x87 and SSE: always set */
#define ESGX_XFRM_AVX 0x4ULL
#define ESGX_MISC_EXINFO 0x1U

#define ESGX_MAX_SIZE_BITS 40
#define ESGX_HASH_BYTES 32
#define ESGX_KEY_BYTES 16
#define ESGX_REPORT_DATA_BYTES 64
#define ESGX_MODULUS_BYTES 384
#define ESGX_EEXTEND_BYTES 256

/* The first eight bytes of each 64-byte block that MRENCLAVE hashes. */
#define ESGX_MEASURE_ECREATE 0x0045544145524345ULL
#define ESGX_MEASURE_EADD 0x0000000044444145ULL
#define ESGX_MEASURE_EEXTEND 0x00444e4554584545ULL

struct esgx_secs {
	u64 size;
	u64 base;
	u32 ssa_frame_pages;
	u32 miscselect;
	u8 reserved1[24];
	u64 attributes;
	u64 xfrm;
	u8 mrenclave[ESGX_HASH_BYTES];
	u8 reserved2[32];
	u8 mrsigner[ESGX_HASH_BYTES];
	u8 reserved3[96];
	u16 isv_prod_id;
	u16 isv_svn;
	u16 config_svn;
	u64 runtime_size;
	u64 runtime_base;
	u8 reserved4[3818];
} __attribute__((packed));
ESGX_SIZE_IS(esgx_secs, ESGX_PAGE_BYTES);
ESGX_OFFSET_IS(esgx_secs, runtime_size, 262);

#define ESGX_TCS_DBGOPTIN 0x1ULL

struct esgx_tcs {
	u64 state;
	u64 flags;
	u64 ossa;
	u32 cssa;
	u32 nssa;
	u64 oentry;
	u64 aep;
	u64 ofsbase;
	u64 ogsbase;
	u32 fslimit;
	u32 gslimit;
	u8 reserved1[16];
	u64 oussa;
	u8 reserved2[4000];
};
ESGX_SIZE_IS(esgx_tcs, ESGX_PAGE_BYTES);
ESGX_OFFSET_IS(esgx_tcs, oussa, 88);

enum esgx_page_type {
	ESGX_PT_SECS = 0,
	ESGX_PT_TCS = 1,
	ESGX_PT_REG = 2,
	ESGX_PT_TRIM = 4,
	ESGX_PT_HANDLER = 7, /* exactly R and X; one to an enclave */
};

#define ESGX_SECINFO_R 0x01ULL
#define ESGX_SECINFO_W 0x02ULL
#define ESGX_SECINFO_X 0x04ULL
#define ESGX_SECINFO_RWX 0x07ULL
#define ESGX_SECINFO_PENDING 0x08ULL
#define ESGX_SECINFO_MODIFIED 0x10ULL
#define ESGX_SECINFO_PR 0x20ULL
#define ESGX_SECINFO_TYPE(type) ((u64)(type) << 8)
#define ESGX_SECINFO_TYPE_MASK 0xff00ULL
#define ESGX_SECINFO_SYNC 0x10000ULL

struct esgx_secinfo {
	u64 flags;
	u8 reserved[56];
} __attribute__((aligned(64)));

#define ESGX_SIGSTRUCT_HEADER1        \
	{                             \
		0xe100000006, 0x10000 \
	}
#define ESGX_SIGSTRUCT_HEADER2            \
	{                                 \
		0x6000000101, 0x100000060 \
	}

/*
 * RSA-3072, exponent 3, PKCS #1 v1.5 over the SHA-256 of @header and @body.
 * Numbers are little-endian. @q1 and @q2 only speed up Intel's microcode, and
 * are ignored.
 */
struct esgx_sigstruct {
	struct esgx_sigstruct_header {
		u64 header1[2];
		u32 vendor;
		u32 date;
		u64 header2[2];
		u32 swdefined;
		u8 reserved[84];
	} __attribute__((packed)) header;
	u8 modulus[ESGX_MODULUS_BYTES];
	u32 exponent;
	u8 signature[ESGX_MODULUS_BYTES];
	struct esgx_sigstruct_body {
		u32 miscselect;
		u32 miscselect_mask;
		u8 reserved1[20];
		u64 attributes;
		u64 xfrm;
		u64 attributes_mask;
		u64 xfrm_mask;
		u8 mrenclave[ESGX_HASH_BYTES];
		u8 reserved2[32];
		u16 isv_prod_id;
		u16 isv_svn;
	} __attribute__((packed)) body;
	u8 reserved[12];
	u8 q1[ESGX_MODULUS_BYTES];
	u8 q2[ESGX_MODULUS_BYTES];
};
ESGX_SIZE_IS(esgx_sigstruct, 1808);
ESGX_OFFSET_IS(esgx_sigstruct, body, 900);

struct esgx_regs {
	u64 rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi;
	u64 r8, r9, r10, r11, r12, r13, r14, r15;
	u64 rflags, rip;
};

/* The vector is in the low byte. */
#define ESGX_EXITINFO_HARDWARE (3U << 8)
#define ESGX_EXITINFO_SOFTWARE (6U << 8)
#define ESGX_EXITINFO_VALID (1U << 31)

/* An SSA frame starts with an XSAVE area and ends with these two. */
struct esgx_exinfo {
	u64 address;
	u32 error_code;
	u32 reserved;
};

struct esgx_gprsgx {
	struct esgx_regs regs;
	u64 ursp;
	u64 urbp;
	u32 exitinfo;
	u8 switch_flag;
	u8 reserved[3];
	u64 fsbase;
	u64 gsbase;
};
ESGX_SIZE_IS(esgx_gprsgx, 184);
ESGX_OFFSET_IS(esgx_gprsgx, switch_flag, 164);

struct esgx_raiseinfo {
	u32 exitinfo; /* only the vector is read */
	u64 address;
	u32 error_code;
} __attribute__((packed, aligned(16)));
ESGX_SIZE_IS(esgx_raiseinfo, 16);

struct esgx_clone_metadata {
	u8 token[ESGX_HASH_BYTES];
	u64 total_pages;
	u64 metadata_pages; /* TCS and SSA pages, which are copied at once */
};
ESGX_SIZE_IS(esgx_clone_metadata, 48);

struct esgx_report_body {
	u8 cpu_svn[16];
	u32 miscselect;
	u8 reserved1[28];
	u64 attributes;
	u64 xfrm;
	u8 mrenclave[ESGX_HASH_BYTES];
	u8 reserved2[32];
	u8 mrsigner[ESGX_HASH_BYTES];
	u8 reserved3[96];
	u16 isv_prod_id;
	u16 isv_svn;
	u8 reserved4[60];
	u8 data[ESGX_REPORT_DATA_BYTES];
};
ESGX_SIZE_IS(esgx_report_body, 384);

/*
 * EREPORT wants the targetinfo and the report aligned to 512, and the data to
 * 128. @mac is AES-128-CMAC of @body under the target's report key for @key_id.
 */
struct esgx_report {
	struct esgx_report_body body;
	u8 key_id[32];
	u8 mac[16];
};
ESGX_SIZE_IS(esgx_report, 432);

struct esgx_targetinfo {
	u8 mrenclave[ESGX_HASH_BYTES];
	u64 attributes;
	u64 xfrm;
	u8 reserved1[4];
	u32 miscselect;
	u8 reserved2[456];
};
ESGX_SIZE_IS(esgx_targetinfo, 512);

/*
 * Report keys last one boot. The others derive from the provisioned secret, and
 * fail with ESGX_NOT_PROVISIONED before it comes, unless the monitor offers keys
 * for one boot. INIT and DEBUG always count, whatever the mask.
 */
enum esgx_key_name {
	ESGX_KEY_EINITTOKEN = 0, /* never granted: there is no launch control */
	ESGX_KEY_PROVISION = 1,
	ESGX_KEY_PROVISION_SEAL = 2,
	ESGX_KEY_REPORT = 3,
	ESGX_KEY_SEAL = 4,
};

#define ESGX_POLICY_MRENCLAVE 0x1
#define ESGX_POLICY_MRSIGNER 0x2

/* Aligned to 512, and the key to 16. */
struct esgx_keyrequest {
	u16 name;
	u16 policy;
	u16 isv_svn; /* at most the caller's */
	u16 reserved1;
	u8 cpu_svn[16]; /* zero */
	u64 attributes_mask;
	u64 xfrm_mask;
	u8 key_id[32];
	u32 miscselect_mask;
	u8 reserved2[436];
};
ESGX_SIZE_IS(esgx_keyrequest, 512);

#define ESGX_POINT_BYTES 65 /* P-256, uncompressed */
#define ESGX_SIGNATURE_BYTES 64 /* ECDSA with SHA-256: r, then s */
#define ESGX_PLATFORM_REPORT_VERSION 1
#define ESGX_PLATFORM_DEVELOPMENT 1 /* no hardware vouches for the key */
#define ESGX_PLATFORM_SNP 2 /* an SEV-SNP report at VMPL0 does */

/* The monitor vouches for its own key and its caller; the broker judges. */
struct esgx_platform_report {
	u32 version;
	u32 platform;
	struct esgx_report_body enclave; /* the caller, with its 64 bytes */
	/* Zero, or sealed_hkdf(secret, NULL, ESGX_PROVISION_ID_INFO). */
	u8 provision_id[ESGX_HASH_BYTES];
	u8 monitor_key[ESGX_POINT_BYTES]; /* new at each boot */
	u8 platform_key[ESGX_POINT_BYTES];
	u8 reserved[6];
	u8 signature[ESGX_SIGNATURE_BYTES]; /* of all the above */
};
ESGX_SIZE_IS(esgx_platform_report, 624);

#define ESGX_PROVISION_ID_INFO "esgx provision id v1"
#define ESGX_PROVISION_KEY_INFO "esgx provision key v1"

/*
 * The secret under AES-256-GCM, with a zero IV and no associated data. The key
 * is sealed_hkdf(x, NULL, ESGX_PROVISION_KEY_INFO), where x comes from ECDH
 * between @sender_key, which is used once, and the report's @monitor_key. A boot
 * takes one secret: the same again succeeds.
 */
struct esgx_provision {
	u8 sender_key[ESGX_POINT_BYTES];
	u8 secret[32];
	u8 tag[16];
};

#endif /* __ASSEMBLER__ */
#endif
