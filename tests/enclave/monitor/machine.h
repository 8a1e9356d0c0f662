/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A platform for the monitor's core on the host. Each CPU's ENCLU call is a
 * coroutine that pauses in platform_run(), so a test plays the enclave's
 * instructions one by one and chooses how CPUs interleave.
 *
 * Memory accesses walk the real page tables, through a TLB that only a flush
 * empties. A page that the guest loses is scribbled on until it is flushed.
 */
#ifndef TESTS_MACHINE_H
#define TESTS_MACHINE_H

#include <ucontext.h>

#include "enclave-svc/monitor/core/thread.h"

#define CPUS 2
#define TLB_ENTRIES 8
#define MAX_RAM_PAGES 2048
/* Not RAM: it stands for the monitor's image. */
#define HOLE (1 * PAGE)
/* For the arguments of calls. */
#define ARGUMENTS(n) ((2 + (n)) * PAGE)
#define ENCLU_ARGUMENTS(cpu) ARGUMENTS(4 + (cpu))
#define FIRST_FREE_PAGE ARGUMENTS(4 + CPUS)

/* Ends the program, from any coroutine. */
#define require(condition) \
	((condition) ? (void)0 : machine_fail(#condition, __FILE__, __LINE__))

struct translation {
	u64 linear;
	u64 page;
	u64 rights; /* SECINFO's; 0 if there is none */
};

struct cpu {
	/* The enclave's registers, or NULL while the guest runs. */
	struct platform_context *inside;
	/* The ENCLU call's arguments and, once it returns, its results. */
	struct esgx_enclu_args host;
	u32 status;
	u8 vectors[MONITOR_XSTATE_BYTES];
	struct translation tlb[TLB_ENTRIES];

	enum platform_exit exit;
	ucontext_t coroutine;
};

struct machine {
	u64 ram_pages;
	u64 tables;
	u64 now_ns;
	u64 next_free; /* where the guest's allocator looks next */
	/* While it is set, check_invariants() does nothing. */
	bool is_unchecked;
	/* A bit for each call that has succeeded. */
	u64 successful_calls;
	bool hidden[MAX_RAM_PAGES];
	bool unflushed[MAX_RAM_PAGES];
	/* Which calls of the platform fail. A page that did once, need not again. */
	bool fails_to_take, fails_to_return, fails_to_sign, lacks_randomness;
	bool was_refused[MAX_RAM_PAGES];
	bool stranded[MAX_RAM_PAGES];
	u64 failures;
	/* If set, encls() goes on after them, and notes a bit for the call. */
	bool persists;
	u64 failed_calls;
	struct cpu cpus[CPUS];
};

extern struct machine machine;

_Noreturn void machine_fail(const char *condition, const char *file, int line);
void machine_boot(u64 ram_pages, u64 tables);
struct translation machine_translate(u64 root, u64 linear);

/* These check the invariants before they return. */
u32 encls(enum esgx_call number, u64 rcx, u64 rdx, u64 r8);
/* Makes the ENCLU call in @cpu->host. ESGX_OK if it is now inside. */
u32 cpu_call(struct cpu *cpu);
void cpu_exit(struct cpu *cpu, enum platform_exit exit);
void cpu_raise(struct cpu *cpu, u32 vector, u32 error_code, u64 address);
/* NULL if the access faulted, and the monitor did not just mend it. */
void *cpu_access(struct cpu *cpu, u64 linear, u64 right);

/* invariants.c: those at the top of core.h. */
void check_invariants(void);
/* With no enclave left, the guest has every page and the pool every table. */
void check_nothing_leaked(void);

#endif
