/* SPDX-License-Identifier: GPL-2.0-or-later */
ENTRY(snp_entry)

SECTIONS
{
	. = 1M;
	image_start = .;
	.text : { *(.gate) *(.text .text.*) }
	.rodata : { *(.rodata .rodata.* .data.rel.ro*) }
	. = ALIGN(4K);
	.data : { *(.data .data.* .got*) }
	.bss : { *(.bss .bss.* COMMON) }

	/* The secure processor fills these two. */
	. = ALIGN(4K);
	snp_secrets = .;
	snp_cpuid = . + 4K;
	. += 8K;

	/* Pages that the monitor gives away. */
	private_end = .;
	.given (NOLOAD) : { *(.bss_given) }
	. = ALIGN(4K);
	image_end = .;

	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
