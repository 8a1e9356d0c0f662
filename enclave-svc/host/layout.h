/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Places an enclave's programs and threads as esgx/image.h describes. Only
 * esgx-sign uses this, so bad input ends the process with a message.
 */
#ifndef ESGX_LAYOUT_H
#define ESGX_LAYOUT_H

#include "esgx/image.h"

struct esgx_plan {
	const char *program;
	const char *user_program; /* may be NULL */
	bool runtime_mode;
	unsigned int threads;
	u64 heap_size;
};

struct esgx_draft {
	struct esgx_image image;
	/* Each segment's pages; NULL for the heap. */
	u8 *contents[ESGX_IMAGE_MAX_SEGMENTS];
	u64 total_size;
	u64 file_size;
};

/* Fills in all of @draft but the SIGSTRUCT. */
void esgx_lay_out(const struct esgx_plan *plan, struct esgx_draft *draft);

#endif
