/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the boot loader, or from a startup IPI, to long mode and C. */
#include "enclave-svc/monitor/common/x86.h"

#define MULTIBOOT_MAGIC 0x1badb002
/* Aligned modules, a memory map, and load addresses given in this header. */
#define MULTIBOOT_FLAGS 0x00010003
#define SELECTOR_CODE32 0x18
#define MONITOR_PTE (PTE_PRESENT | PTE_WRITE | PTE_ACCESSED | PTE_DIRTY)

	.section .multiboot, "ax"
multiboot_header:
	.long MULTIBOOT_MAGIC, MULTIBOOT_FLAGS
	.long -(MULTIBOOT_MAGIC + MULTIBOOT_FLAGS)
	.long multiboot_header, image_start, image_file_end, image_end
	.long multiboot_entry

	.text
	.code32
	.globl multiboot_entry
multiboot_entry:
	cld
	mov $boot_stack_top, %esp

	/* Physical memory appears at its own addresses, in 1 GiB pages. */
	movl $identity_map + MONITOR_PTE, top_table
	xor %ecx, %ecx
1:	mov %ecx, %eax
	shl $30, %eax
	or $MONITOR_PTE | PTE_LARGE, %eax
	mov %eax, identity_map(, %ecx, 8)
	mov %ecx, %eax
	shr $2, %eax
	mov %eax, identity_map + 4(, %ecx, 8)
	inc %ecx
	cmp $PTES_PER_TABLE, %ecx
	jb 1b

	mov $boot_cpu_entry, %ebp

/* Continues at %ebp, and keeps %ebx. */
enter_long_mode:
	lgdt %cs:gdt_pointer
	mov $SELECTOR_DATA, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	mov $CR4_LONG_MODE, %eax
	mov %eax, %cr4
	mov $top_table, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	mov $EFER_LME | EFER_NXE, %eax
	xor %edx, %edx
	wrmsr
	mov $CR0_LONG_MODE, %eax
	mov %eax, %cr0
	ljmp $SELECTOR_CODE64, $1f
	.code64
1:	mov %ebp, %ebp
	jmp *%rbp

boot_cpu_entry:
	mov %esp, %esp
	mov %ebx, %edi
	call svm_main

/* The other CPUs all start at once, so each draws a number for its stack. */
	.code32
other_cpu_entry32:
	mov $other_cpu_entry, %ebp
	jmp enter_long_mode
	.code64
other_cpu_entry:
	mov $1, %edi
	lock xadd %edi, next_cpu_number
	cmp svm_cpu_count, %edi
	jae svm_halt
	mov svm_cpu_stacks(, %rdi, 8), %rsp
	call svm_cpu_main

/* This part is copied to a page below 1 MiB. */
	.code16
	.globl svm_trampoline, svm_trampoline_end
svm_trampoline:
	cli
	lgdtl %cs:gdt_pointer - svm_trampoline
	mov $CR0_PE | CR0_ET, %eax
	mov %eax, %cr0
	ljmpl $SELECTOR_CODE32, $other_cpu_entry32
gdt_pointer:
	.word gdt_end - gdt - 1
	.long gdt
svm_trampoline_end:

	.section .rodata
	.balign 8
gdt:
	.quad 0
	.quad 0x00af9b000000ffff /* SELECTOR_CODE64 */
	.quad 0x00cf93000000ffff /* SELECTOR_DATA */
	.quad 0x00cf9b000000ffff /* SELECTOR_CODE32 */
gdt_end:

	.data
	.balign 4
next_cpu_number:
	.long 1

	.bss
	.balign 16
	.skip 16 * PAGE_BYTES
boot_stack_top:

	.section .page_tables, "aw", @nobits
	.balign PAGE_BYTES
top_table:
	.skip PAGE_BYTES
identity_map:
	.skip PAGE_BYTES

	.section .note.GNU-stack, "", @progbits
