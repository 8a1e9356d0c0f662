/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The key that signs platform reports, made anew for each build tree. */
	.section .rodata
	.globl svm_development_key
svm_development_key:
	.incbin PLATFORM_KEY, 0, 32

	.section .note.GNU-stack, "", @progbits
