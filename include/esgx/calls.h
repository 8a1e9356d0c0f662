/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the guest's driver calls the monitor; the numbers are TEEVisor's.
 *
 * With interrupts off, find this CPU's calling area through
 * ESGX_MSR_CALLING_AREA, set its call_pending, write ESGX_GHCB_REQUEST(level)
 * to ESGX_MSR_GHCB and run `rep; vmmcall` with ESGX_CALL(number) in RAX and the
 * arguments in RCX, RDX and R8. The monitor clears call_pending, leaves
 * ESGX_GHCB_RESPONSE in the MSR and returns a status in RAX. Only SEV-SNP's host
 * reads the request: on SVM a driver may leave that MSR alone. That host may also
 * return without running the monitor, so repeat while call_pending is set. Unlike
 * TEEVisor, this monitor takes every call at ESGX_LEVEL_ENCLS.
 *
 * Addresses are guest-physical but for those called linear. A structure lies
 * within one page that the guest owns. A page that is given to an enclave must
 * be the guest's own, and shared with no enclave (ESYNC); the guest loses all
 * access to it until it comes back, zeroed. Calls may come from every CPU at
 * once, and a call that fails has changed nothing unless it says otherwise.
 *
 * The hardware can fail to move a page. A call that cannot take one fails with
 * ESGX_PAGE_NOT_TAKEN, and pages that it was offered may be zeroed. One that
 * cannot give one back does the rest of its work, and returns ESGX_PAGE_STRANDED:
 * the guest must never again touch any page that the call might have returned.
 * EDESTROY says so at its last step, for all of them.
 */
#ifndef ESGX_CALLS_H
#define ESGX_CALLS_H

#include "esgx/arch.h"

#define ESGX_MSR_CALLING_AREA 0xc001f000
#define ESGX_MSR_GHCB 0xc0010130
#define ESGX_LEVEL_ENCLS 0
#define ESGX_LEVEL_ENCLU 1
#define ESGX_GHCB_REQUEST(level) (0x016 | (u64)(level) << 32)
#define ESGX_GHCB_RESPONSE 0x017

struct esgx_calling_area {
	u8 call_pending;
	u8 reserved[7];
	u8 buffer[ESGX_PAGE_BYTES - 8];
};

/*
 * On SEV-SNP each VMPL has its own vector registers. For ESGX_CALL_ENCLU they go
 * in and come out at this offset of the calling area, in XSAVE's standard form.
 */
#define ESGX_CALLING_AREA_VECTORS 64

#define ESGX_PROTOCOL 0x10ULL
#define ESGX_CALL(number) (ESGX_PROTOCOL << 32 | (number))

#define ESGX_OK 0U
#define ESGX_INCOMPLETE 0x80000000U /* progress was made: call again */
#define ESGX_UNSUPPORTED_PROTOCOL 0x80000001U
#define ESGX_UNSUPPORTED_CALL 0x80000002U
#define ESGX_BUSY 0x80000007U /* let others run, then call again */
#define ESGX_ERROR(code) (0x80001000U + (code)) /* enum esgx_error */
#define ESGX_FAULT(vector) ESGX_ERROR(800 + (vector)) /* #GP or #PF */

enum esgx_call {
	/* RCX esgx_enclu_args. */
	ESGX_CALL_ENCLU = 0,
	/* RCX pageinfo {0, SECS image, secinfo or 0, 0}, RDX new page. */
	ESGX_CALL_ECREATE = 1,
	/* RCX pageinfo {linear, contents, secinfo, SECS}, RDX new page. */
	ESGX_CALL_EADD = 2,
	/* RCX SECS, RDX 256 bytes of an enclave page. */
	ESGX_CALL_EEXTEND = 3,
	/* RCX sigstruct (page-aligned), RDX SECS; R8, the token, is ignored. */
	ESGX_CALL_EINIT = 4,
	/* RCX pageinfo {linear, 0, 0, SECS}, RDX new page. */
	ESGX_CALL_EAUG = 5,
	/* RCX esgx_clone_info, whose child_secs is a new page. */
	ESGX_CALL_ECCREATE = 6,
	/* RCX esgx_clone_request, RDX child's SECS. */
	ESGX_CALL_ECLONEINFO = 7,
	/*
	 * RCX page, RDX its SECS (may be 0 without ESGX_ATTR_CLONE). While a
	 * thread is inside, only a trimmed and accepted page can go. A page that
	 * clones share returns to the guest when the last of them lets go.
	 */
	ESGX_CALL_EREMOVE = 8,
	/*
	 * RCX pageinfo {linear, page, secinfo, SECS}, RDX address space (as in
	 * esgx_enclu_args), R8 number of pages (0 means 1).
	 *
	 * Outside the enclave, flags SYNC | R [| W] map one page of the host's
	 * memory, replacing what was there. Flags 0 unmap the whole range, mapped
	 * or not, and no CPU uses it once the call returns: the MMU notifier
	 * must do that before Linux reuses a page. These mappings are a cache.
	 * The monitor may drop or ignore one, and it then faults again.
	 *
	 * Inside the enclave, the flags' R, W and X stand for the host's page
	 * table: they limit the pages now in the range, in every address space.
	 * Call it from mmap and mprotect. New pages start with no limit, and
	 * runtime enclaves ignore it. A range that unmaps may span the enclave,
	 * which it does not affect: a limit needs SYNC.
	 */
	ESGX_CALL_ESYNC = 9,
	/* RCX secinfo, RDX page. Not for runtime enclaves. No ETRACK follows. */
	ESGX_CALL_EMODPR = 10,
	/* RCX secinfo, RDX page, R8 SECS as for EREMOVE. May copy on write. */
	ESGX_CALL_EMODT = 11,
	/* RCX where to put 8 bytes, RDX where they are in an enclave page. */
	ESGX_CALL_EDBGRD = 12,
	/* RCX 8 bytes, RDX where they go in an enclave page. */
	ESGX_CALL_EDBGWR = 13,
	/* RCX esgx_add_batch, RDX secinfo for all, R8 1 to measure contents. */
	ESGX_CALL_EADDB = 14,
	/* RCX esgx_clone_request, RDX child's SECS. */
	ESGX_CALL_ECADD = 15,
	/* RCX esgx_clone_info, as given to ECCREATE. Thaws the parent. */
	ESGX_CALL_ECINIT = 16,
	/* RCX parent's SECS. Thaws it; a half-made child can only be removed. */
	ESGX_CALL_ECABORT = 17,
	/*
	 * RCX SECS, RDX first page, R8 number of pages: a block that copies on
	 * write take from, in order. ESGX_EPC_PAGE_CONFLICT if the last one is
	 * not used up.
	 */
	ESGX_CALL_ECADDCACHE = 18,
	/* RCX SECS. Gives back the unused rest of the block. */
	ESGX_CALL_ECCLEARCACHE = 19,
	/*
	 * RCX SECS, RDX a zeroed page of esgx_sync_slot, which the guest goes
	 * on using. An enclave with ESGX_ATTR_CLONE, child or not, cannot be
	 * entered without one. EREMOVE of it, or of the SECS, lets it go.
	 */
	ESGX_CALL_ECSYNC = 20,
	/*
	 * Not in TEEVisor. RCX SECS. EREMOVE of everything, the cache block and
	 * the SECS included; call it until it is not ESGX_INCOMPLETE. It aborts
	 * a clone in progress, and refuses only while a thread is inside.
	 */
	ESGX_CALL_EDESTROY = 21,
	ESGX_CALLS
};

struct esgx_pageinfo {
	u64 linear;
	u64 contents;
	u64 secinfo;
	u64 secs;
} __attribute__((aligned(32)));

#define ESGX_BATCH_PAGES 127

/*
 * A whole page. EADDB adds entries from @next up to @count, and leaves @next at
 * the first that failed, if any.
 */
struct esgx_add_batch {
	u16 count;
	u16 next;
	u32 reserved;
	struct esgx_add_entry {
		u64 linear;
		u64 contents;
		u64 page;
		u64 secs;
	} entries[ESGX_BATCH_PAGES];
};

enum esgx_exit_reason {
	ESGX_EXIT_EEXIT = 0,
	/*
	 * An AEX for the exception in @vector, @error_code and @cr2. Mend a #PF
	 * without ESGX_PF_SGX if the host's mapping allows the access: by ESYNC
	 * outside the enclave, or inside by EAUG where there is no page. Then
	 * return to user space, whose AEP resumes. Deliver all else as Linux
	 * does: the vDSO's fix-up, or a signal.
	 */
	ESGX_EXIT_INTERRUPT = 1,
	/* An AEX for an interrupt, which is still pending: return. */
	ESGX_EXIT_TIMER = 2,
	/* ECLONE: as EEXIT, and the enclave is frozen. */
	ESGX_EXIT_CLONE = 3,
	/* A copy on write needs ECADDCACHE: give it, and return. */
	ESGX_EXIT_CACHE = 4,
	/* A copy on write needs a free sync slot: drain them, and return. */
	ESGX_EXIT_NO_FREE_SLOT = 5,
};

/*
 * EENTER or ERESUME, for a thread that trapped on ENCLU. Pass its registers
 * with @rip at the ENCLU itself, and have its x87, SSE and AVX state loaded in
 * the CPU. The call returns when the thread leaves the enclave.
 *
 * ESGX_OK: copy all registers back, and act on @exit_reason. The CPU holds the
 * extended state to go on with. ESGX_FAULT(): the ENCLU itself faulted, with
 * @vector, @error_code and @cr2 set and the registers unchanged. ESGX_BUSY and
 * ESGX_ERROR(ESGX_ENCLAVE_CLONING): yield, and let the thread try again.
 */
struct esgx_enclu_args {
	u64 tcs_page;
	u64 rax, rbx, rcx, rdx, rsi, rdi, rsp, rbp;
	u64 r8, r9, r10, r11, r12, r13, r14, r15;
	u64 rip, rflags;
	u64 cr2;
	u64 reserved1;
	u64 exit_reason;
	u64 vector;
	u64 error_code;
	u64 reserved2[2];
	u64 address_space; /* any number that tells processes apart */
	/* Unless 0, the TCS must be this enclave's, and not a clone's. */
	u64 secs;
};
ESGX_SIZE_IS(esgx_enclu_args, 224);

/*
 * A clone, after ESGX_EXIT_CLONE: ECCREATE; for each kind of metadata,
 * ECLONEINFO and ECADD until the count is 0; ECINIT; ECSYNC for the child. All
 * other pages are then shared, at the same physical addresses. Until ECINIT or
 * ECABORT, other calls on the parent but ESYNC fail with ESGX_ENCLAVE_CLONING.
 */
struct esgx_clone_info {
	struct esgx_clone_metadata metadata;
	u64 parent_secs;
	u64 child_secs;
};

enum esgx_metadata_kind {
	ESGX_METADATA_TCS = 0,
	ESGX_METADATA_SSA = 1,
};

#define ESGX_CLONE_REQUEST_PAGES 255

/*
 * A whole page. ECLONEINFO takes @kind, and lists in @count and @linear pages
 * that the child still lacks. The driver fills in each new @page, and ECADD
 * copies them, moving @next as EADDB does.
 */
struct esgx_clone_request {
	u16 count;
	u16 kind;
	u16 next;
	u16 reserved;
	struct esgx_clone_entry {
		u64 linear;
		u64 page;
	} entries[ESGX_CLONE_REQUEST_PAGES];
};

#define ESGX_MAX_CACHE_PAGES 1024
#define ESGX_SYNC_SLOTS 128
#define ESGX_SYNC_FREE 0
#define ESGX_SYNC_READY 2

/*
 * One copy on write: the enclave has let go of @old_page. The monitor fills a
 * free slot and stores READY last; the driver stores FREE when it has read it.
 * Drain the slots before naming a page in a call, and before a clone.
 */
struct esgx_sync_slot {
	u64 linear;
	u64 old_page;
	u64 new_page;
	u64 state;
};

#endif
