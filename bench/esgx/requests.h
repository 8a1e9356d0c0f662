/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the benchmark asks of its enclave. */
#ifndef ESGX_BENCH_REQUESTS_H
#define ESGX_BENCH_REQUESTS_H

#include "esgx/runtime.h"
#include "sealed/crypto.h"

enum request {
	TIME_RUNTIME, /* into the host's array of TIMINGS */
	/* These return the TSC's ticks. */
	TIME_RAISE, /* ERAISE, until the host has resumed it */
	TIME_HASHING,
	FORK,
};

/* The first seven are the rows of the paper's Table 6. */
enum timing {
	EMODP,
	ERAISE,
	ESETUSSA,
	ESWITCH,
	EXCEPTION,
	SYSCALL,
	SYSRET,
	TIMINGS
};

static inline u64 ticks(void)
{
	return __builtin_ia32_rdtsc();
}

#define HASHED_BYTES 0x40000
/* Long enough for several of Linux's ticks, each of which costs an AEX. */
#define HASHES 4

/* The same work, inside or outside. */
static inline u64 time_hashing(u8 buffer[HASHED_BYTES])
{
	u64 start = ticks();

	for (int i = 0; i < HASHES; i++)
		sealed_sha256(buffer, HASHED_BYTES, buffer);
	return ticks() - start;
}

#endif
