/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A block trace in memory. Whatever goes wrong here ends the program. */
#ifndef REPLAY_TRACE_H
#define REPLAY_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BLOCK_BYTES 4096
#define MAX_REQUEST_BYTES (32 << 20)
#define MAX_REQUESTS (1 << 27)

enum {
	EXIT_INPUT = 1,
	EXIT_DEVICE = 4,
	EXIT_MISMATCH = 7
};

struct request {
	uint64_t offset; /* this and @size are in bytes */
	uint32_t size;
	bool write;
};

struct trace {
	const char *format;
	struct request *requests;
	size_t count;
	size_t ignored; /* rows that move no data */
	unsigned int shift_sectors;
};

/* Reads CloudPhysics or MSR Cambridge CSV, compressed or not; "-" is stdin. */
void trace_load(struct trace *trace, const char *path);
/*
 * Moves the whole trace up by the number of sectors that aligns most of it to
 * blocks, since old partitions start at sector 63, and rounds the rest outward.
 */
void trace_align(struct trace *trace);
/* Closes the gaps between the extents of 64 KiB that the trace touches. */
void trace_compact(struct trace *trace);
uint64_t trace_span(const struct trace *trace);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);

#endif
