/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One thread's reads, or its writes, merged into few requests until it waits for
 * them. Nothing here needs the mutex, and whatever waits must not have it.
 */
#ifndef SEALED_STORE_TRANSFER_H
#define SEALED_STORE_TRANSFER_H

#include "sealed/platform.h"

/* Moving up to so many needless blocks is cheaper than another request. */
#define SEALED_SHORT_GAP_BLOCKS 8

#define SEALED_OVERLAY_BLOCKS 33

struct sealed_transfer;

/* Blocks that a read takes from memory, in the place of the disk's. */
struct sealed_overlay {
	u32 count;
	u64 addresses[SEALED_OVERLAY_BLOCKS];
	void **blocks;
};

/* @account is as for sealed_alloc_counted(). Destroy accepts NULL. */
struct sealed_transfer *sealed_transfer_create(u64 *account,
					       struct sealed_disk *disk);
void sealed_transfer_destroy(struct sealed_transfer *transfer);

/* @overlay may be NULL, and must not change during a read. */
void sealed_transfer_set_overlay(struct sealed_transfer *transfer,
				 const struct sealed_overlay *overlay);

void sealed_transfer_read(struct sealed_transfer *transfer, u64 address,
			  void *block);
/* The same for a @block that never holds plaintext, and so needs no zeroing (R28). */
void sealed_transfer_read_public(struct sealed_transfer *transfer, u64 address,
				 void *block);
/* Reads a gap of up to @longest before @address into @junk, to save a request. */
void sealed_transfer_bridge(struct sealed_transfer *transfer, u64 address,
			    u32 longest, void *junk);
void sealed_transfer_write(struct sealed_transfer *transfer, u64 address,
			   void *block);
/* Starts the request being built. */
void sealed_transfer_submit(struct sealed_transfer *transfer);
int sealed_transfer_wait(struct sealed_transfer *transfer);
/* Instead of waiting: see sealed_io_then(). */
void sealed_transfer_then(struct sealed_transfer *transfer,
			  void (*done)(void *argument, int error),
			  void *argument);
int sealed_transfer_read_one(struct sealed_transfer *transfer, u64 address,
			     void *block);

#endif
