/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * For writing an enclave: define esgx_main(), link the runtime, and sign the
 * result with esgx-sign. enclave-svc/enclave/example/ has a short one.
 *
 * In runtime mode an enclave may hold a second, unprivileged program in its
 * user range. The runtime runs it as a hypervisor runs a guest: a call enters
 * user mode, and returns at the next syscall, exception or timer.
 */
#ifndef ESGX_RUNTIME_H
#define ESGX_RUNTIME_H

#include "esgx/image.h"

#define ESGX_EVENT_SYSCALL 0
#define ESGX_EVENT_EXCEPTION 1
#define ESGX_EVENT_TIMER 2

/* The syscall that carries esgx_user_main()'s result. The rest are free. */
#define ESGX_SYS_EXIT 0

#ifndef __ASSEMBLER__

/* One SSA frame, or the USSA. */
struct esgx_frame {
	u8 xsave[ESGX_PAGE_BYTES - sizeof(struct esgx_exinfo) -
		 sizeof(struct esgx_gprsgx)];
	struct esgx_exinfo exinfo;
	struct esgx_gprsgx gpr;
};

/* The enclave defines this. The arguments are the host's, and hostile. */
u64 esgx_main(u64 first, u64 second);
/*
 * It may define this, for exceptions in runtime mode. True resumes from @frame
 * and false, the default, aborts the enclave. It must not yield or fork.
 */
bool esgx_exception(struct esgx_frame *frame);

/* Gives @value to the host, and returns its next call's first argument. */
u64 esgx_yield(u64 value);
/* No thread can enter again. */
_Noreturn void esgx_abort(void);
/* Clones the enclave and its process. Returns an ESGX_CLONE_* outcome. */
int esgx_fork(void);

/* NULL unless all @size bytes at @address lie outside the enclave. */
void *esgx_host_memory(u64 address, size_t size);

/* A copy from the host's memory, which the compiler cannot read again later. */
static inline void esgx_copy_in(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	asm volatile("" : : "r"(to) : "memory");
}

/* NULL unless they lie in the user range; they may still be unmapped. */
void *esgx_user_memory(u64 address, size_t size);
/* Not measured: the host chose what it holds at first. */
void *esgx_heap(size_t *size);

/* Sets @regs to call esgx_user_main(@argument) on an empty stack. */
void esgx_user_prepare(struct esgx_regs *regs, u64 argument);
/*
 * Enters user mode with @regs and cleared vector registers, and returns an
 * ESGX_EVENT_*. A syscall updates @regs: RAX is its number and later its
 * result, and RDI, RSI and RDX are its arguments. An exception or the timer
 * leaves the context in esgx_user_frame() instead.
 */
int esgx_user_run(struct esgx_regs *regs);
/* The same, but continues from esgx_user_frame(). */
int esgx_user_resume(struct esgx_regs *regs);
struct esgx_frame *esgx_user_frame(void);

/* Any ENCLU leaf that stays inside; arch.h gives the operands. */
static inline u64 esgx_enclu(u64 leaf, u64 rbx, u64 rcx, u64 rdx)
{
	asm volatile("enclu"
		     : "+a"(leaf), "+b"(rbx), "+c"(rcx), "+d"(rdx)
		     :
		     : "memory", "cc");
	return leaf;
}

/* A user program defines the first and may call the second. */
u64 esgx_user_main(u64 argument);
u64 esgx_syscall(u64 first, u64 second, u64 third, u64 number);

#endif /* __ASSEMBLER__ */
#endif
