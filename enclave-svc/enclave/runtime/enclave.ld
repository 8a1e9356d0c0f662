/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * For both programs of an enclave. Each starts with the place of its
 * relocations, which the runtime applies: no base address is ever measured.
 */
ENTRY(_start)

PHDRS {
	rodata PT_LOAD FLAGS(4);
	text PT_LOAD FLAGS(5);
	handler PT_LOAD FLAGS(0x00100005); /* ESGX_PF_HANDLER */
	data PT_LOAD FLAGS(6);
}

SECTIONS {
	. = 0;
	.rodata : {
		HIDDEN(esgx_program = .);
		QUAD(ADDR(.rela.dyn))
		QUAD(SIZEOF(.rela.dyn))
		*(.rodata*)
	} :rodata
	.rela.dyn : { *(.rela*) }
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.gnu.hash : { *(.gnu.hash) }
	.dynamic : { *(.dynamic) }

	. = ALIGN(4096);
	.text : { *(.text*) } :text
	. = ALIGN(4096);
	.handler : { KEEP(*(.handler)) } :handler
	. = ALIGN(4096);
	.data : { *(.data*) *(.got*) } :data
	.bss : { *(.bss*) *(COMMON) } :data

	/DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) *(.interp) }
}
