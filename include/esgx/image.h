/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What esgx-sign, the loader and the enclave's runtime agree on: the image
 * file, a thread's pages, and the registers at entry and exit.
 *
 * In runtime mode the two ranges are equally large, since ECREATE measures only
 * their sum. Without it there is one range, with the heap after the threads.
 *
 *   user range      user program, heap, one stack for each thread
 *   runtime range   program, then for each thread: stack, TCS, thread page,
 *                   USSA, SSA frames, exception stack
 *
 * An unmapped page lies below each stack.
 */
#ifndef ESGX_IMAGE_H
#define ESGX_IMAGE_H

#include "esgx/arch.h"

/* From a thread's TCS, which is also the top of its stack. */
#define ESGX_STACK_BYTES 0x10000
#define ESGX_THREAD_PAGE 0x1000
#define ESGX_THREAD_USSA 0x2000
#define ESGX_THREAD_SSA 0x3000
#define ESGX_THREAD_SSA_FRAMES 2
#define ESGX_THREAD_EXCEPTION_STACK 0x6000
#define ESGX_THREAD_END 0xa000

/* Marks the handler page among an ELF file's segments. */
#define ESGX_PF_HANDLER 0x00100000

/*
 * EENTER takes two arguments in RDI and RSI, and in R8 the host's room for an
 * esgx_clone_metadata. EEXIT gives one of these in RDI, and a value in RSI.
 */
#define ESGX_LEFT_RETURN 0
#define ESGX_LEFT_YIELD \
	1 /* the next EENTER continues, with RDI as the result */
#define ESGX_LEFT_FORK 2 /* by ECLONE: ERESUME continues */
#define ESGX_LEFT_ABORT 3 /* for good */
#define ESGX_LEFT_BUSY 4 /* entered while it was interrupted */

#ifndef __ASSEMBLER__

/* The measured start of a thread page, in offsets from the enclave's base. */
struct esgx_layout {
	u64 tcs;
	u64 size; /* of both ranges together */
	u64 user_size; /* 0 without runtime mode */
	u64 user_entry; /* 0 without a user program */
	u64 user_stack_top;
	u64 canary; /* at 0x28, where compilers look; drawn at first entry */
	u64 heap;
	u64 heap_size;
};
ESGX_OFFSET_IS(esgx_layout, canary, 0x28);

#define ESGX_IMAGE_MAGIC "ESGXIMG1"
#define ESGX_IMAGE_MAX_THREADS 16
#define ESGX_IMAGE_MAX_SEGMENTS 112

struct esgx_segment {
	u64 offset;
	u64 size;
	u64 secinfo;
	/* 0 for the heap, which is neither stored nor measured. */
	u64 file_offset;
};

/* The file starts with this; each segment's pages follow, page-aligned. */
struct esgx_image {
	char magic[8];
	u64 range_size;
	u64 segment_count;
	struct esgx_sigstruct sigstruct;
	struct esgx_segment segments[ESGX_IMAGE_MAX_SEGMENTS];
};

#endif /* __ASSEMBLER__ */
#endif
