/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All of ring 0 at VMPL1. It runs a thread until its first exception, and hands
 * the registers back. The host can run this at any time, and can inject #HV
 * between any two instructions, so nothing lives below the stack pointer.
 */
#include "gate.h"

#define VECTORS_WITH_ERROR_CODE 0x60227d00

	.section .gate, "ax"
	.globl gate_start, gate_wait, gate_end
	.balign PAGE_BYTES
gate_start:
	.set vector, 0
	.rept EXCEPTION_VECTORS
	.balign EXCEPTION_STUB_BYTES
	.if !(VECTORS_WITH_ERROR_CODE >> vector & 1)
	push $0
	.endif
	push $vector
	jmp exception
	.set vector, vector + 1
	.endr

exception:
	testb $3, 24(%rsp)
	jnz leave_enclave
	cmpq $VECTOR_HV, (%rsp)
	je resume
	/* An enclave can have its single step held back until here. */
	cmpq $VECTOR_DB, (%rsp)
	je resume
1:	hlt
	jmp 1b

leave_enclave:
	.irp name, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rax, rbx, rdx, rcx, rax
	push %\name
	.endr
	mov %cr2, %rax
	mov %rax, GATE_CR2(%rsp)
	rdfsbase %rax
	mov %rax, GATE_FSBASE(%rsp)
	rdgsbase %rax
	mov %rax, GATE_GSBASE(%rsp)
	mov GATE_XFRM(%rsp), %eax
	xor %edx, %edx
	xsave64 GATE_VECTORS(%rsp)
	/* The enclave's tables may be freed from here on. */
	mov GATE_IDLE_TABLE(%rsp), %rax
	mov %rax, %cr3
	movq $0, GATE_RUNS(%rsp)

run_monitor:
	mov $MSR_GHCB, %ecx
	mov $GHCB_RUN_VMPL, %eax
	xor %edx, %edx
	wrmsr
	rep; vmmcall
gate_wait:
	cmpq $0, GATE_RUNS(%rsp)
	je run_monitor

	mov GATE_PAGE_TABLE(%rsp), %rax
	mov %rax, %cr3
	mov GATE_XFRM(%rsp), %eax
	xor %ecx, %ecx
	xor %edx, %edx
	xsetbv
	xrstor64 GATE_VECTORS(%rsp)
	.irp name, ds, es, fs, gs
	mov %ecx, %\name
	.endr
	mov GATE_FSBASE(%rsp), %rax
	wrfsbase %rax
	mov GATE_GSBASE(%rsp), %rax
	wrgsbase %rax
	.irp name, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	pop %\name
	.endr
resume:
	add $16, %rsp
	iretq
	.balign PAGE_BYTES
gate_end:

	.section .note.GNU-stack, "", @progbits
