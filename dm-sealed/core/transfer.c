// SPDX-License-Identifier: GPL-2.0-or-later
#include "transfer.h"

#include "sealed/crypto.h"

void *sealed_alloc_counted(u64 *account, size_t size)
{
	*account += size;
	return sealed_alloc(size);
}

void **sealed_blocks_alloc(u64 *account, u32 count)
{
	void **blocks;

	blocks = sealed_alloc_counted(account, (count + 1UL) * sizeof(*blocks));
	if (!blocks)
		return NULL;
	for (u32 i = 0; i < count; i++) {
		blocks[i] = sealed_block_alloc();
		if (!blocks[i]) {
			sealed_blocks_free(blocks);
			return NULL;
		}
		memset(blocks[i], 0, SEALED_BLOCK_BYTES);
	}
	*account += (u64)count * SEALED_BLOCK_BYTES;
	return blocks;
}

void sealed_blocks_free(void **blocks)
{
	for (void **block = blocks; block && *block; block++) {
		/* The page's next user may read into it: see start_read(). */
		sealed_wipe(*block, SEALED_BLOCK_BYTES);
		sealed_block_free(*block);
	}
	sealed_free(blocks);
}

int sealed_transfer_init(struct sealed_transfer *transfer,
			 struct sealed_disk *disk)
{
	transfer->io = sealed_io_create(disk);
	transfer->count = 0;
	return transfer->io ? 0 : -ENOMEM;
}

void sealed_transfer_exit(struct sealed_transfer *transfer)
{
	if (transfer->io)
		sealed_io_destroy(transfer->io);
}

/*
 * R28: a confidential VM does DMA through memory that the host sees, and Linux
 * copies even a read's buffer there first. Ours last held plaintext.
 */
static void start_read(struct sealed_transfer *transfer)
{
	for (u32 i = 0; i < transfer->count; i++)
		memset(transfer->blocks[i], 0, SEALED_BLOCK_BYTES);
	sealed_io_read(transfer->io, transfer->address, transfer->blocks,
		       transfer->count);
}

void sealed_transfer_submit(struct sealed_transfer *transfer)
{
	if (!transfer->count)
		return;
	if (transfer->writing)
		sealed_io_write(transfer->io, transfer->address,
				transfer->blocks, transfer->count);
	else
		start_read(transfer);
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

void sealed_transfer_read(struct sealed_transfer *transfer, u64 address,
			  void *block)
{
	add(transfer, false, address, block);
}

void sealed_transfer_write(struct sealed_transfer *transfer, u64 address,
			   void *block)
{
	add(transfer, true, address, block);
}

void sealed_transfer_bridge(struct sealed_transfer *transfer, u64 address,
			    void *junk)
{
	u64 gap = address - (transfer->address + transfer->count);

	if (!transfer->count || gap > SEALED_SHORT_GAP_BLOCKS ||
	    transfer->count + gap >= SEALED_IO_MAX_BLOCKS)
		return;
	while (gap--)
		transfer->blocks[transfer->count++] = junk;
}

int sealed_transfer_wait(struct sealed_transfer *transfer)
{
	sealed_transfer_submit(transfer);
	return sealed_io_wait(transfer->io);
}

int sealed_transfer_read_one(struct sealed_transfer *transfer, u64 address,
			     void *block)
{
	sealed_transfer_read(transfer, address, block);
	return sealed_transfer_wait(transfer);
}
