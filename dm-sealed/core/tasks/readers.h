/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state and the buffers of reads that are under way. They come from pools, each
 * with a lock of its own, and each CPU tries another pool first. Nothing here needs
 * the mutex, and no other lock is taken with a pool's.
 */
#ifndef SEALED_TASKS_READERS_H
#define SEALED_TASKS_READERS_H

#include "volume.h"

struct sealed_wanted_block {
	struct sealed_pointer pointer;
	void *buffer; /* only ever holds ciphertext (R28) */
	int source;
};

/* Belongs to one read at a time, which needs no lock for it. */
struct sealed_reader {
	struct list_head link;
	struct sealed_reader_pool *pool;
	struct sealed_volume *volume;
	struct sealed_request *request;
	struct sealed_transfer *transfer;
	void *scratch; /* for gaps while the disk reads, and then for plaintext */
	struct sealed_wanted_block blocks[SEALED_MAX_REQUEST_BLOCKS];
	u64 order[SEALED_MAX_REQUEST_BLOCKS];
};

/* For @count reads at a time. Destroy accepts NULL. */
struct sealed_readers *sealed_readers_create(struct sealed_volume *volume,
					     u32 count);
void sealed_readers_destroy(struct sealed_readers *readers);

/* Waits for one with a buffer for each block of @request. */
struct sealed_reader *sealed_reader_get(struct sealed_readers *readers,
					struct sealed_request *request);
void sealed_reader_put(struct sealed_reader *reader);

#endif
