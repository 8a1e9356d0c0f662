/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The line between the monitor's core and its hardware.
 *
 * The core runs on the calling CPU with interrupts off, under one lock that it
 * drops only around platform_run(). It needs 16 KiB of stack. Every platform
 * call but platform_run(), platform_relax() and platform_now_ns() comes under
 * that lock, so only one CPU at a time ever waits for the others.
 */
#ifndef MONITOR_PLATFORM_H
#define MONITOR_PLATFORM_H

#include "esgx/calls.h"

#define MONITOR_MAX_CPUS 64
#define MONITOR_XSTATE_BYTES 832 /* XSAVE's standard form, up to AVX */

/* What the platform calls. */

struct monitor_config {
	/* Physical address P is at (u8 *)(direct_map + P). */
	uintptr_t direct_map;
	/* Guest RAM ends at or below this page. */
	u64 pages;
	/*
	 * Memory that the guest can never reach, for the EPCM and for enclaves'
	 * page tables. Page-aligned, and of monitor_pool_pages() or more.
	 */
	u64 pool;
	u64 pool_pages;
	/* ESGX_XFRM_LEGACY, and ESGX_XFRM_AVX if the CPU has it. */
	u64 xfrm;
	/* MXCSR bits that the CPU accepts, as FXSAVE reports them. */
	u32 mxcsr_mask;
	/* Until it is provisioned, give sealing keys that last one boot. */
	bool offers_boot_keys;
	/* The bit that makes a page table's entry private, or 0. */
	u64 private_bit;
	/* The last entry of each enclave's top table: the platform's, or 0. */
	u64 last_entry;
};

u64 monitor_pool_pages(u64 guest_pages);
/* Once, before the guest runs. Returns 0 or a negative errno. */
int monitor_init(const struct monitor_config *config);
/*
 * Then for each run of whole pages that is the guest's RAM, and no other. Once
 * the guest runs, this and the next two need the lock.
 */
void monitor_add_ram(u64 address, u64 pages);
/* Refuses, and changes nothing, if an enclave has or can reach any of them. */
bool monitor_remove_ram(u64 address, u64 pages);
/* NULL unless the bytes lie in one page that is the guest's. */
void *monitor_guest_memory(u64 address, size_t size);
void monitor_lock(unsigned int cpu);
void monitor_unlock(void);
/* EAX to EDX of CPUID leaf 0x12, which the guest should see. */
void monitor_cpuid(u32 subleaf, u32 registers[4]);
/*
 * A call that the guest's kernel (CPL 0) made on @cpu, which is below
 * MONITOR_MAX_CPUS. The platform has seen to the calling area and the MSRs.
 * Returns the guest's RAX.
 */
u32 monitor_call(unsigned int cpu, u64 rax, u64 rcx, u64 rdx, u64 r8);

/* What the core calls. */

/* While it spins for the lock. Must answer another CPU's flush. */
void platform_relax(void);

/*
 * Takes a page of RAM from the guest, or gives it back. A page that is given
 * back is usable at once; one that is taken is out of reach after
 * platform_flush_guest(). Returns false if the guest's access is as it was. A
 * platform that cannot tell does not return: the lock stays taken, so no later
 * call does either. Nor does a flush that it cannot complete.
 */
bool platform_guest_access(u64 page, bool allowed);
/* On return, no CPU can use a guest translation from before the call. */
void platform_flush_guest(void);
/*
 * On return, no CPU in the mask can use an enclave translation from before the
 * call. Each is in platform_run(), about to be, or waiting for the lock. The
 * caller is never among them.
 */
void platform_flush_enclaves(u64 cpus);

enum platform_exit {
	/* Nothing happened that concerns the enclave, a flush for example. */
	PLATFORM_EXIT_AGAIN,
	/* An interrupt or NMI for the guest, left pending for it. */
	PLATFORM_EXIT_INTERRUPT,
	/*
	 * An exception. Report an intercepted instruction (CPUID, INT n, INT3,
	 * VMMCALL and so on) as #UD, with RIP still at it: the core decodes.
	 */
	PLATFORM_EXIT_EXCEPTION,
};

struct platform_context {
	struct esgx_regs regs;
	u64 fsbase;
	u64 gsbase;
	/* In: an x86-64 four-level table of host-physical addresses. */
	u64 page_table;
	/* In: XCR0. */
	u64 xfrm;
	/* In: return by this platform_now_ns(), if there is a way to; or 0. */
	u64 deadline_ns;
	/* Out, for an exception. */
	u32 vector;
	u32 error_code;
	u64 fault_address;
};

/*
 * Runs enclave code, from an empty TLB, until something happens: in 64-bit mode
 * at CPL 3, with NX, FSGSBASE and XSAVE on, SYSCALL and debug registers off, no
 * port access and every exception intercepted. It can read no descriptor table.
 *
 * x87, SSE and AVX registers pass untouched between guest, monitor and enclave,
 * so the monitor is built with -mgeneral-regs-only. Where each has registers of
 * its own, the platform copies them.
 */
enum platform_exit platform_run(unsigned int cpu,
				struct platform_context *context);

/*
 * XSAVE64 and XRSTOR64 of the components in @xfrm, whatever the guest's XCR0 and
 * CR0.TS. @area is aligned to 64, and the core has checked it.
 */
void platform_save_xstate(u8 area[MONITOR_XSTATE_BYTES], u64 xfrm);
void platform_load_xstate(const u8 area[MONITOR_XSTATE_BYTES], u64 xfrm);

/* Monotonic on each CPU. */
u64 platform_now_ns(void);

/*
 * Sets @platform, @platform_key and, last, @signature. It may use the
 * cryptographic library: the core has saved the SSE registers. Returns 0 or a
 * negative errno.
 */
int platform_sign_report(struct esgx_platform_report *report);

/* The platform also supplies sealed_random() of sealed/crypto.h. */

#endif
