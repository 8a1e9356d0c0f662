/* SPDX-License-Identifier: GPL-2.0-or-later */
ENTRY(multiboot_entry)

SECTIONS
{
	. = 2M;
	image_start = .;
	.text : {
		KEEP(*(.multiboot))
		*(.last_words)
		. = ALIGN(8);
		image_wipe_start = .;
		*(.text .text.*)
	}
	.rodata : { *(.rodata .rodata.* .data.rel.ro*) }

	/* Writes near code are slow, on hardware and far more in an emulator. */
	. = ALIGN(4K);
	.data : { *(.data .data.* .got*) }
	image_file_end = .;
	.bss : { *(.bss .bss.* COMMON) }

	. = ALIGN(4K);
	image_wipe_end = .;
	.page_tables : { *(.page_tables) }
	image_end = .;

	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
