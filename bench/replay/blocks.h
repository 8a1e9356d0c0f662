/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which blocks a trace touches, and what a replay puts in them. */
#ifndef REPLAY_BLOCKS_H
#define REPLAY_BLOCKS_H

#include "trace.h"

/* In units; @rank is how many touched units lie below @start. */
struct run {
	uint64_t start, end, rank;
};

/* Numbers the touched units densely, in order of address. */
struct block_index {
	struct run *runs;
	size_t run_count;
	uint64_t unit_bytes, units;
};

void index_build(struct block_index *index, const struct trace *trace,
		 uint64_t unit_bytes);
uint64_t index_rank(const struct block_index *index, uint64_t offset);

/* A version is the number of the request that wrote it, from 1, or: */
#define VERSION_NONE 0
#define VERSION_PREFILL UINT32_MAX

/* A line of text that names all three arguments, and then noise from them. */
void block_fill(void *block, uint64_t seed, uint64_t offset, uint32_t version);
/* What that line says, if it is there. Compare the block to be sure. */
uint32_t block_claimed_version(const char *block);

#endif
