/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every way into and out of an enclave's privileged code. On the way in, no
 * register is trusted, the stack pointer and the flags included. On the way
 * out, to the host or to user mode, no register keeps a secret.
 */
#include "thread.h"

.macro park slot
	.irp register, rbx, rbp, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, %gs:\slot
.endm

/* Returns from the function that parked, once RSP is back. */
.macro unpark
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop	%\register
	.endr
	ret
.endm

/* Needs a stack of ours. */
.macro reset_flags_and_vectors
	pushq	$0
	popfq
	fxrstor64 clean_vectors(%rip)
.endm

/* All but RDI and RSI, which say why, and RAX and RCX, for the leaf. */
.macro prepare_to_leave
	fxrstor64 clean_vectors(%rip)
	mov	%gs:THREAD_HOST_RIP, %rbx
	mov	%gs:THREAD_HOST_RSP, %rsp
	mov	%gs:THREAD_HOST_RBP, %rbp
	.irp register, edx, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
	xor	%\register, %\register
	.endr
.endm

	.text
	.globl	_start
_start:
	cmpb	$0, aborted(%rip)
	jne	.Lrefuse_aborted
	test	%rax, %rax
	jnz	.Lrefuse_busy
	mov	%rbx, %gs:THREAD_TCS
	mov	%rcx, %gs:THREAD_HOST_RIP
	mov	%rsp, %gs:THREAD_HOST_RSP
	mov	%rbp, %gs:THREAD_HOST_RBP
	mov	%r8, %gs:THREAD_HOST_METADATA
	mov	%gs:THREAD_YIELD_RSP, %rsp
	test	%rsp, %rsp
	jnz	.Lafter_yield

	mov	%rbx, %rsp
	reset_flags_and_vectors
1:	cmpq	$0, %gs:THREAD_CANARY
	jne	2f
	rdrand	%rax
	mov	%rax, %gs:THREAD_CANARY
	jmp	1b
2:	call	esgx_dispatch
	mov	%rax, %rsi
	mov	$ESGX_LEFT_RETURN, %edi
.Lleave:
	prepare_to_leave
	xor	%ecx, %ecx
	mov	$ESGX_EEXIT, %eax
	enclu

/* The thread page belongs to the interrupted call: leave it alone. */
.Lrefuse_busy:
	mov	$ESGX_LEFT_BUSY, %edi
	jmp	1f
.Lrefuse_aborted:
	mov	$ESGX_LEFT_ABORT, %edi
1:	mov	%rcx, %rbx
	mov	$ESGX_EEXIT, %eax
	enclu

	.globl	esgx_yield
esgx_yield:
	park	THREAD_YIELD_RSP
	mov	%rdi, %rsi
	mov	$ESGX_LEFT_YIELD, %edi
	jmp	.Lleave
.Lafter_yield:
	movq	$0, %gs:THREAD_YIELD_RSP
	reset_flags_and_vectors
	mov	%rdi, %rax
	unpark

	.globl	esgx_abort
esgx_abort:
	movb	$1, aborted(%rip)
	xor	%esi, %esi
	mov	$ESGX_LEFT_ABORT, %edi
	jmp	.Lleave

	.globl	esgx_fork
esgx_fork:
	park	THREAD_PARKED_RSP
	xor	%esi, %esi
	mov	$ESGX_LEFT_FORK, %edi
	prepare_to_leave
	mov	%gs:THREAD_HOST_METADATA, %rcx
	mov	$ESGX_ECLONE, %eax
	enclu
	mov	%gs:THREAD_PARKED_RSP, %rsp
	test	%rax, %rax
	mov	$ESGX_CLONE_ABORTED, %eax
	cmovz	%edx, %eax
	unpark

#define REGS_RSP 0x20
#define REGS_RDI 0x38
#define REGS_RFLAGS 0x80
#define REGS_RIP 0x88

/* The registers of struct esgx_regs that need no special care. */
.macro each_plain_register action
	\action	rax, 0x00
	\action	rdx, 0x10
	\action	rbx, 0x18
	\action	rbp, 0x28
	\action	rsi, 0x30
	\action	r8, 0x40
	\action	r9, 0x48
	\action	r10, 0x50
	\action	r12, 0x60
	\action	r13, 0x68
	\action	r14, 0x70
	\action	r15, 0x78
.endm

.macro load_register register, offset
	mov	\offset(%rdi), %\register
.endm

.macro save_register register, offset
	mov	%\register, \offset(%rdi)
.endm

	.globl	esgx_user_run
esgx_user_run:
	park	THREAD_PARKED_RSP
	mov	%rdi, %gs:THREAD_USER_REGS
	fxrstor64 clean_vectors(%rip)
	each_plain_register load_register
	mov	REGS_RIP(%rdi), %rcx
	mov	REGS_RFLAGS(%rdi), %r11
	mov	REGS_RSP(%rdi), %rsp
	mov	REGS_RDI(%rdi), %rdi
	sysretq

	.globl	esgx_user_resume
esgx_user_resume:
	park	THREAD_PARKED_RSP
	mov	%rdi, %gs:THREAD_USER_REGS
	mov	$ESGX_SWITCH_USER, %ebx
.Lswitch:
	mov	$ESGX_ESWITCH, %eax
	enclu
	jmp	esgx_abort

on_syscall:
	mov	%rsp, %gs:THREAD_USER_RSP
	mov	%gs:THREAD_PARKED_RSP, %rsp
	push	%rdi
	mov	%gs:THREAD_USER_REGS, %rdi
	popq	REGS_RDI(%rdi)
	each_plain_register save_register
	mov	%rcx, REGS_RIP(%rdi)
	mov	%r11, REGS_RFLAGS(%rdi)
	mov	%gs:THREAD_USER_RSP, %rax
	mov	%rax, REGS_RSP(%rdi)
	mov	$ESGX_EVENT_SYSCALL, %eax
	jmp	.Lafter_user_mode

on_timer:
	mov	$ESGX_EVENT_TIMER, %eax
	jmp	.Lafter_user_mode

on_exception:
	test	%rax, %rax
	jnz	.Lown_exception
	mov	$ESGX_EVENT_EXCEPTION, %eax
.Lafter_user_mode:
	mov	%gs:THREAD_PARKED_RSP, %rsp
	reset_flags_and_vectors
	unpark

/* On a stack of its own: the exception may be that the other overflowed. */
.Lown_exception:
	mov	%gs:THREAD_TCS, %rsp
	add	$ESGX_THREAD_END, %rsp
	reset_flags_and_vectors
	mov	%rax, %rbx
	mov	%rax, %rdi
	call	esgx_dispatch_exception
	shl	$ESGX_SWITCH_INDEX_SHIFT, %rbx
	jmp	.Lswitch

.macro slot target
	jmp	\target
	.balign	ESGX_SLOT_BYTES, 0xcc
.endm

	.section .handler, "ax"
	.rept	ESGX_SLOT_SYSCALL
	slot	on_exception
	.endr
	slot	on_syscall
	slot	on_timer

/* An FXSAVE area as after reset: the x87 control word, MXCSR, and zeros. */
	.section .rodata
	.balign	16
clean_vectors:
	.word	0x037f
	.skip	22
	.long	0x1f80
	.skip	484

	.bss
aborted:
	.byte	0

	.section .note.GNU-stack, "", @progbits
