/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All the runtime that a program in the user range has.
 */
#include "esgx/runtime.h"

	.text
	.globl	_start
_start:
	call	esgx_user_main
	mov	%rax, %rdi
	mov	$ESGX_SYS_EXIT, %eax
	syscall
	ud2

	.globl	esgx_syscall
esgx_syscall:
	mov	%rcx, %rax
	syscall
	ret

	.section .note.GNU-stack, "", @progbits
