/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is timed: the engine, and the bare cipher with the same copies. */
#ifndef BENCH_SUBJECT_H
#define BENCH_SUBJECT_H

#include "format.h"
#include "locks.h"

#define VOLUME_BLOCKS (256 * 1024)
#define LARGE_REQUEST_BLOCKS 32

/* One thread's memory. */
struct buffers {
	u8 user[LARGE_REQUEST_BLOCKS][SEALED_BLOCK_BYTES];
	u8 private[SEALED_BLOCK_BYTES];
};

/* Each call ends the program if it fails. */
struct subject {
	void (*begin)(void); /* this and end are the engine's alone */
	void (*write)(struct buffers *buffers, u64 block, u32 count);
	void (*read)(struct buffers *buffers, u64 block, u32 count);
	void (*flush)(void);
	void (*pause)(void); /* its background work; it begins and ends so */
	void (*resume)(void);
	void (*end)(void);
};

const struct subject *engine_subject(const char *anchor,
				     const char *public_key_path);
/* Between its begin and its end. */
const struct mutex *engine_mutex(void);
const struct subject *cipher_subject(void);

#endif
