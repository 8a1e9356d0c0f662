/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A guest that starts in a moment, for what needs no Linux or ends the machine.
 * It has just enough of a bzImage's header.
 */
#include "enclave-svc/monitor/common/x86.h"

#define MONITOR_IMAGE 0x200000
#define SERIAL_PORT 0x3f8
#define COMMAND_LINE 0x228 /* in the boot parameters */
#define PAGES (PTE_PRESENT | PTE_WRITE)

	.section .header, "a"
	.org 0x1f1
	.byte 1 /* setup sectors */
	.org 0x202
	.ascii "HdrS"
	.word 0x20a
	.org 0x230
	.long 0x200000 /* alignment */
	.byte 1 /* relocatable */
	.org 0x238
	.long 255 /* longest command line */
	.org 0x258
	.quad start /* preferred address */
	.long 0x10000 /* size in memory */
	.org 0x400

	.code32
	.globl start
start:
	mov COMMAND_LINE(%esi), %edi
	cmpb $0, (%edi)
	je unpaged

	lgdt gdt_pointer
	mov $CR4_LONG_MODE, %eax
	mov %eax, %cr4
	mov $top_table, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	mov $EFER_LME, %eax
	xor %edx, %edx
	wrmsr
	mov $CR0_LONG_MODE, %eax
	mov %eax, %cr0
	ljmp $SELECTOR_CODE64, $long_mode

/* With paging off, an emulator could forget the nested table. */
unpaged:
	mov $SERIAL_PORT, %dx
	mov $'=', %al
	out %al, %dx
	/* 0 if the read gave all ones, as it should. */
	cmpl $-1, MONITOR_IMAGE
	setne %al
	add $'0', %al
	out %al, %dx
	/* This must fault. There is no handler, so the monitor resets. */
	movl $0, MONITOR_IMAGE
	mov $'1', %al
	out %al, %dx
	ud2

	.code64
long_mode:
	mov $SELECTOR_DATA, %eax
	mov %eax, %ss
	mov $stack_top, %esp
	mov $store_faulted, %eax
	mov %ax, gp_gate
	shr $16, %eax
	mov %ax, gp_gate + 6
	lidt idt_pointer
	mov %edi, %edi
	call run_scenario

/* bool store(u64 address, u32 value): false if that gave #GP. */
	.globl store
store:
	mov $1, %eax
	mov %esi, (%rdi)
stored:
	ret
store_faulted:
	pop %rax
	movq $stored, (%rsp)
	xor %eax, %eax
	iretq

	.data
	.balign 8
gdt:
	.quad 0, 0x00af9b000000ffff, 0x00cf93000000ffff
gdt_pointer:
	.word . - gdt - 1
	.long gdt
idt:
	.skip 16 * VECTOR_GP
gp_gate:
	.word 0, SELECTOR_CODE64, 0x8e00, 0, 0, 0, 0, 0
idt_pointer:
	.word . - idt - 1
	.quad idt

	.balign PAGE_BYTES
top_table:
	.quad gigabytes + PAGES
	.balign PAGE_BYTES
gigabytes:
	.irp number, 0, 1, 2, 3
	.quad (\number << 30) + (PAGES | PTE_LARGE)
	.endr
	.balign PAGE_BYTES
	.skip PAGE_BYTES
stack_top:

	.section .note.GNU-stack, "", @progbits
