/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From the launch's VMSA, in 32-bit mode with paging off, to long mode and C.
 * EDI passes through.
 */
#include "abi.h"

#define MONITOR_PTE (PTE_PRESENT | PTE_WRITE | PTE_ACCESSED | PTE_DIRTY)

	.text
	.code32
	.globl snp_entry
snp_entry:
	/* The secure processor has checked the CPUID page. */
	mov $snp_cpuid + CPUID_TABLE_FIRST - CPUID_ENTRY_BYTES, %esi
	mov snp_cpuid, %ecx
1:	add $CPUID_ENTRY_BYTES, %esi
	sub $1, %ecx
	jc shut_down
	cmpl $LEAF_ENCRYPTION, (%esi)
	jne 1b
	mov CPUID_ENTRY_EBX(%esi), %ecx
	xor %edx, %edx
	btsl %ecx, %edx
	mov %edx, snp_private_bit + 4

	movl $snp_private_table + MONITOR_PTE, snp_top_table
	mov %edx, snp_top_table + 4
	movl $MONITOR_PTE | PTE_LARGE, snp_private_table
	mov %edx, snp_private_table + 4
1:	rdrand %ebx
	jnc 1b
	mov %ebx, witness

	lgdt gdt_pointer
	mov %cr4, %eax
	or $CR4_LONG_MODE, %eax
	mov %eax, %cr4
	mov $snp_top_table, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_LME | EFER_NXE, %eax
	wrmsr
	mov $CR0_LONG_MODE, %eax
	mov %eax, %cr0
	/* With the wrong bit, this would read what the host likes. */
	cmp %ebx, witness
	jne shut_down
	ljmp $SELECTOR_CODE64, $1f
shut_down:
	ud2
	.code64
1:	mov $boot_stack_top, %esp
	call snp_main

	.section .rodata
	.balign 8
gdt:
	.quad 0
	.quad 0x00af9b000000ffff /* SELECTOR_CODE64 */
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long gdt

	.bss
	.globl snp_private_bit, snp_top_table, snp_private_table
	.balign PAGE_BYTES
snp_top_table:
	.skip PAGE_BYTES
snp_private_table:
	.skip PAGE_BYTES
	.skip 8 * PAGE_BYTES
boot_stack_top:
snp_private_bit:
	.skip 8
witness:
	.skip 4

	.section .note.GNU-stack, "", @progbits
