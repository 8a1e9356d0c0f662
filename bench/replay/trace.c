// SPDX-License-Identifier: GPL-2.0-or-later
/* Fits a trace to a device of 4 KiB sectors. */

#include <err.h>
#include <stdlib.h>

#include "blocks.h"

#define SECTOR_BYTES 512
#define SECTORS (BLOCK_BYTES / SECTOR_BYTES)
#define EXTENT_BYTES (64 << 10)

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (!memory)
		err(EXIT_INPUT, "no memory for the trace");
	return memory;
}

void trace_align(struct trace *trace)
{
	size_t aligned[SECTORS] = { 0 };
	unsigned int shift = 0;

	for (size_t i = 0; i < trace->count; i++)
		aligned[-(trace->requests[i].offset / SECTOR_BYTES) %
			SECTORS]++;
	for (unsigned int i = 0; i < SECTORS; i++)
		if (aligned[i] > aligned[shift])
			shift = i;
	trace->shift_sectors = shift;
	for (size_t i = 0; i < trace->count; i++) {
		struct request *request = &trace->requests[i];
		uint64_t start = request->offset + shift * SECTOR_BYTES;
		uint64_t end = start + request->size + BLOCK_BYTES - 1;

		request->offset = start - start % BLOCK_BYTES;
		request->size = end - end % BLOCK_BYTES - request->offset;
	}
}

void trace_compact(struct trace *trace)
{
	struct block_index extents;

	index_build(&extents, trace, EXTENT_BYTES);
	for (size_t i = 0; i < trace->count; i++) {
		uint64_t *offset = &trace->requests[i].offset;

		*offset = index_rank(&extents, *offset) * EXTENT_BYTES +
			  *offset % EXTENT_BYTES;
	}
	free(extents.runs);
}

uint64_t trace_span(const struct trace *trace)
{
	uint64_t span = 0;

	for (size_t i = 0; i < trace->count; i++) {
		const struct request *request = &trace->requests[i];

		if (request->offset + request->size > span)
			span = request->offset + request->size;
	}
	return span;
}
