/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Entering a guest, and the monitor's own exceptions. The monitor runs with
 * the global interrupt flag clear, except for an instant to take an NMI.
 */
#include "enclave-svc/monitor/common/x86.h"

.macro for_each_register operation
	\operation 1, rcx
	\operation 2, rdx
	\operation 3, rbx
	\operation 5, rbp
	\operation 7, rdi
	.irp number, 8, 9, 10, 11, 12, 13, 14, 15
	\operation \number, r\number
	.endr
.endm

.macro load number, name
	mov 8 * \number(%rsi), %\name
.endm

.macro store number, name
	mov %\name, 8 * \number(%rsi)
.endm

	.text
/* void svm_switch(struct vmcb *, u64 registers[16]) */
	.globl svm_switch
svm_switch:
	.irp name, rbx, rbp, r12, r13, r14, r15, rsi
	push %\name
	.endr
	mov %rdi, %rax
	for_each_register load
	load 6, rsi
	/*
	 * IF lets interrupts stop an enclave. Keep this right before VMRUN:
	 * QEMU does not restore a guest's interrupt shadow, and this one
	 * stands in for it, so that "sti; hlt" cannot miss its wake-up.
	 */
	sti
	vmrun %rax
	cli
	mov %rsi, %rax
	pop %rsi
	mov %rax, 8 * 6(%rsi)
	for_each_register store
	.irp name, r15, r14, r13, r12, rbp, rbx
	pop %\name
	.endr
	ret

/* void svm_take_nmi(void): returns once an NMI has come, perhaps at once. */
	.globl svm_take_nmi
svm_take_nmi:
	stgi
wait_for_nmi:
	hlt
	clgi
	ret

/* void svm_drop_nmi(void): takes an NMI only if one is pending. */
	.globl svm_drop_nmi
svm_drop_nmi:
	stgi
	nop
	clgi
	ret

nmi:
	cmpq $wait_for_nmi, (%rsp)
	jne 1f
	incq (%rsp)
1:	iretq

	.globl svm_exception_stubs
	.balign EXCEPTION_STUB_BYTES
svm_exception_stubs:
	.set vector, 0
	.rept EXCEPTION_VECTORS
	.balign EXCEPTION_STUB_BYTES
	.if vector == VECTOR_NMI
	jmp nmi
	.else
	mov $vector, %edi
	jmp fatal_exception
	.endif
	.set vector, vector + 1
	.endr

/* The frame has five words above the error code, if there is one. */
fatal_exception:
	test $8, %rsp
	jnz 1f
	pop %rsi
1:	pop %rsi
	call svm_fatal_exception

/* The rest of the image is gone by the time this code ends. */
	.section .last_words, "ax"
/* void svm_wipe_and_out(void *heap, u64 heap_bytes, u16 port, u16 value) */
	.globl svm_wipe_and_out
svm_wipe_and_out:
	mov %ecx, %r8d
	xor %eax, %eax
	mov %rsi, %rcx
	shr $3, %rcx
	rep stosq
	mov $image_wipe_start, %edi
	mov $image_wipe_end, %ecx
	sub %edi, %ecx
	shr $3, %ecx
	rep stosq
	wbinvd
	mov %r8d, %eax
	/* The reset port is a byte at an odd address; ACPI's takes a word. */
	test $1, %dl
	jz 1f
	outb %al, %dx
	jmp svm_halt
1:	outw %ax, %dx
	.globl svm_halt
svm_halt:
	cli
	hlt
	jmp svm_halt

	.section .note.GNU-stack, "", @progbits
