/* SPDX-License-Identifier: GPL-2.0-or-later */
	.section .rodata
	.globl machine_vcek
machine_vcek:
	.incbin MACHINE_VCEK, 0, 48

	.globl machine_igvm, machine_boot_keys_igvm
	.balign 8
machine_igvm:
	.incbin MACHINE_IGVM
	.balign 8
machine_boot_keys_igvm:
	.incbin MACHINE_BOOT_KEYS_IGVM

	.section .note.GNU-stack, "", @progbits
