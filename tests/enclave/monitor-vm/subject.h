/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests' enclave: the first argument says what to do with the second. */
#ifndef MONITOR_VM_SUBJECT_H
#define MONITOR_VM_SUBJECT_H

#include "esgx/arch.h"

#define SUBJECT_MARK 0x6b72616d6b72616dULL
#define SUBJECT_OLD 0x3f80
#define SUBJECT_SAVED 0x5f80
#define SUBJECT_WORDS (ESGX_PAGE_BYTES / sizeof(u64))

enum subject_operation {
	SUBJECT_READ, /* the word at an address */
	SUBJECT_MARK_WORD, /* stores SUBJECT_MARK at an address */
	/* Fills a page with the argument's complement; returns its address. */
	SUBJECT_KEEP,
	SUBJECT_RECALL, /* that argument, or 0 if the page has changed */
	SUBJECT_DISCLOSE, /* copies the page to an address */
	/*
	 * With the secret in registers, adds 1 to the word at an address and
	 * spins until it is 0. Returns whether the registers kept their values.
	 */
	SUBJECT_SPIN,
	SUBJECT_COUNT, /* adds 1 that many times; returns the shared total */
	SUBJECT_WHERE, /* the address of code that every call runs */
	SUBJECT_FORK, /* then both overwrite that many pages of the heap */
	/*
	 * XRSTOR from the compacted format, with the argument's low byte in EAX
	 * and its next as the area's bitmap. XMM7 and MXCSR are both SUBJECT_OLD
	 * before, and SUBJECT_SAVED in the area. Returns XMM7 << 32 | MXCSR.
	 */
	SUBJECT_RESTORE,
	SUBJECT_FLAGS, /* runs PUSHF, POPF and IRET */
	SUBJECT_SEALING_KEY, /* its first word, or EGETKEY's error */
};

#endif
