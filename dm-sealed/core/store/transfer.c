// SPDX-License-Identifier: GPL-2.0-or-later
#include "transfer.h"

#include "memory.h"

struct sealed_transfer {
	struct sealed_io *io;
	const struct sealed_overlay *overlay;
	/* The request being built. */
	bool writing;
	u64 address;
	u32 count;
	void *blocks[SEALED_IO_MAX_BLOCKS];
};

struct sealed_transfer *sealed_transfer_create(u64 *account,
					       struct sealed_disk *disk)
{
	struct sealed_transfer *transfer =
		sealed_alloc_counted(account, sizeof(*transfer));

	if (!transfer)
		return NULL;
	transfer->io = sealed_io_create(disk);
	if (transfer->io)
		return transfer;
	sealed_free(transfer);
	return NULL;
}

void sealed_transfer_destroy(struct sealed_transfer *transfer)
{
	if (transfer)
		sealed_io_destroy(transfer->io);
	sealed_free(transfer);
}

void sealed_transfer_submit(struct sealed_transfer *transfer)
{
	if (!transfer->count)
		return;
	if (transfer->writing)
		sealed_io_write(transfer->io, transfer->address,
				transfer->blocks, transfer->count);
	else
		sealed_io_read(transfer->io, transfer->address,
			       transfer->blocks, transfer->count);
	transfer->count = 0;
}

static void add(struct sealed_transfer *transfer, bool writing, u64 address,
		void *block)
{
	if (address != transfer->address + transfer->count)
		sealed_transfer_submit(transfer);
	if (!transfer->count) {
		transfer->writing = writing;
		transfer->address = address;
	}
	transfer->blocks[transfer->count++] = block;
	if (transfer->count == SEALED_IO_MAX_BLOCKS)
		sealed_transfer_submit(transfer);
}

void sealed_transfer_set_overlay(struct sealed_transfer *transfer,
				 const struct sealed_overlay *overlay)
{
	transfer->overlay = overlay;
}

void sealed_transfer_read_public(struct sealed_transfer *transfer, u64 address,
				 void *block)
{
	const struct sealed_overlay *overlay = transfer->overlay;

	for (u32 i = 0; overlay && i < overlay->count; i++) {
		if (overlay->addresses[i] == address) {
			memcpy(block, overlay->blocks[i], SEALED_BLOCK_BYTES);
			return;
		}
	}
	add(transfer, false, address, block);
}

/*
 * A confidential VM does DMA through memory that the host sees, and Linux
 * copies even a read's buffer there first. Ours last held plaintext (R28).
 */
void sealed_transfer_read(struct sealed_transfer *transfer, u64 address,
			  void *block)
{
	memset(block, 0, SEALED_BLOCK_BYTES);
	sealed_transfer_read_public(transfer, address, block);
}

void sealed_transfer_write(struct sealed_transfer *transfer, u64 address,
			   void *block)
{
	add(transfer, true, address, block);
}

void sealed_transfer_bridge(struct sealed_transfer *transfer, u64 address,
			    u32 longest, void *junk)
{
	u64 gap = address - (transfer->address + transfer->count);

	if (!transfer->count || !gap || gap > longest ||
	    transfer->count + gap >= SEALED_IO_MAX_BLOCKS)
		return;
	memset(junk, 0, SEALED_BLOCK_BYTES); /* R28 */
	while (gap--)
		transfer->blocks[transfer->count++] = junk;
}

int sealed_transfer_wait(struct sealed_transfer *transfer)
{
	sealed_transfer_submit(transfer);
	return sealed_io_wait(transfer->io);
}

void sealed_transfer_then(struct sealed_transfer *transfer,
			  void (*done)(void *argument, int error),
			  void *argument)
{
	sealed_transfer_submit(transfer);
	sealed_io_then(transfer->io, done, argument);
}

int sealed_transfer_read_one(struct sealed_transfer *transfer, u64 address,
			     void *block)
{
	sealed_transfer_read(transfer, address, block);
	return sealed_transfer_wait(transfer);
}
