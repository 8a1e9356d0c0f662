/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of I/O buffers, and the merging of their blocks into few requests. */
#ifndef SEALED_TRANSFER_H
#define SEALED_TRANSFER_H

#include "sealed/platform.h"

/* These add what they take to *@account, for status. */
void *sealed_alloc_counted(u64 *account, size_t size);
/* A NULL-terminated array of zeroed blocks. */
void **sealed_blocks_alloc(u64 *account, u32 count);
/* Accepts NULL. */
void sealed_blocks_free(void **blocks);

/* One thread's reads, or its writes, until it waits for them. Needs no lock. */
struct sealed_transfer {
	struct sealed_io *io;
	/* The request being built. */
	bool writing;
	u64 address;
	u32 count;
	void *blocks[SEALED_IO_MAX_BLOCKS];
};

int sealed_transfer_init(struct sealed_transfer *transfer,
			 struct sealed_disk *disk);
void sealed_transfer_exit(struct sealed_transfer *transfer);

void sealed_transfer_read(struct sealed_transfer *transfer, u64 address,
			  void *block);
/* Reads a short gap before @address into @junk, if that saves a request. */
void sealed_transfer_bridge(struct sealed_transfer *transfer, u64 address,
			    void *junk);
void sealed_transfer_write(struct sealed_transfer *transfer, u64 address,
			   void *block);
/* Starts the request being built. */
void sealed_transfer_submit(struct sealed_transfer *transfer);
int sealed_transfer_wait(struct sealed_transfer *transfer);
int sealed_transfer_read_one(struct sealed_transfer *transfer, u64 address,
			     void *block);

/* Moving up to so many needless blocks is cheaper than another request. */
#define SEALED_SHORT_GAP_BLOCKS 8

#endif
