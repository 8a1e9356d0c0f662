// SPDX-License-Identifier: GPL-2.0-or-later

#include <stdlib.h>
#include <string.h>

#include "blocks.h"

#define ODD_CONSTANT 0x9e3779b97f4a7c15ULL
/* Where the digits end in a block's line of text. */
enum {
	OFFSET_END = 30,
	VERSION_END = 47,
	SEED_END = 69
};

static int by_start(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void index_build(struct block_index *index, const struct trace *trace,
		 uint64_t unit_bytes)
{
	struct run *runs = allocate(trace->count, sizeof(*runs)), *last = runs;

	for (size_t i = 0; i < trace->count; i++) {
		const struct request *request = &trace->requests[i];

		runs[i].start = request->offset / unit_bytes;
		runs[i].end =
			(request->offset + request->size - 1) / unit_bytes + 1;
	}
	qsort(runs, trace->count, sizeof(*runs), by_start);
	for (struct run *next = runs + 1; next < runs + trace->count; next++) {
		if (next->start > last->end) {
			next->rank = last->rank + last->end - last->start;
			*++last = *next;
		} else if (next->end > last->end) {
			last->end = next->end;
		}
	}
	index->runs = runs;
	index->run_count = last - runs + 1;
	index->unit_bytes = unit_bytes;
	index->units = last->rank + last->end - last->start;
}

static int locate(const void *key, const void *element)
{
	const struct run *run = element;
	const uint64_t *unit = key;

	return (*unit >= run->end) - (*unit < run->start);
}

uint64_t index_rank(const struct block_index *index, uint64_t offset)
{
	uint64_t unit = offset / index->unit_bytes;
	const struct run *run = bsearch(&unit, index->runs, index->run_count,
					sizeof(*run), locate);

	return run->rank + unit - run->start;
}

static void put_hex(char *end, uint64_t value)
{
	for (; value; value >>= 4)
		*--end = "0123456789abcdef"[value & 15];
}

/* No printf and no strong mixing: an emulated guest does this per block. */
void block_fill(void *block, uint64_t seed, uint64_t offset, uint32_t version)
{
	static const char line[] = "replay offset=0000000000000000 "
				   "request=00000000 seed=0000000000000000\n";
	uint64_t noise =
		(seed * ODD_CONSTANT + offset) * ODD_CONSTANT + version;
	uint64_t *words = block;
	char *text = block;

	for (size_t i = 0; i < BLOCK_BYTES / sizeof(*words); i++)
		words[i] = noise = noise * ODD_CONSTANT + 1;
	memcpy(text, line, sizeof(line));
	put_hex(text + OFFSET_END, offset);
	put_hex(text + VERSION_END, version);
	put_hex(text + SEED_END, seed);
}

uint32_t block_claimed_version(const char *block)
{
	char digits[9] = { 0 };

	memcpy(digits, block + VERSION_END - 8, 8);
	return strtoul(digits, NULL, 16);
}
