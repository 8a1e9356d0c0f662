// SPDX-License-Identifier: GPL-2.0-or-later
#include "ramdisk.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct sealed_disk {
	u8 *memory;
	u64 blocks;
	struct ramdisk_traffic *traffic;
	u32 write_us;
};

struct sealed_io {
	struct sealed_disk *disk;
};

struct sealed_disk *ramdisk_create(u64 blocks)
{
	size_t bytes = blocks * SEALED_BLOCK_BYTES;
	bool sparse = bytes / getpagesize() > (size_t)sysconf(_SC_PHYS_PAGES);
	u8 *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct sealed_disk *disk;

	if (memory == MAP_FAILED)
		return NULL;
	/* A real disk takes no room in the TLB. */
	madvise(memory, bytes, sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
	if (!sparse)
		madvise(memory, bytes, MADV_POPULATE_WRITE);
	disk = malloc(sizeof(*disk));
	if (disk)
		*disk = (struct sealed_disk){ .memory = memory,
					      .blocks = blocks };
	return disk;
}

u8 *ramdisk_block(struct sealed_disk *disk, u64 address)
{
	sealed_assert(address < disk->blocks);
	return disk->memory + address * SEALED_BLOCK_BYTES;
}

void ramdisk_count(struct sealed_disk *disk, struct ramdisk_traffic *traffic)
{
	disk->traffic = traffic;
}

void ramdisk_slow_writes(struct sealed_disk *disk, u32 us)
{
	disk->write_us = us;
}

static void note_request(const struct sealed_disk *disk, u32 blocks)
{
	if (!disk->traffic)
		return;
	disk->traffic->requests++;
	disk->traffic->blocks += blocks;
}

u64 sealed_disk_blocks(struct sealed_disk *disk)
{
	return disk->blocks;
}

int sealed_disk_flush(struct sealed_disk *disk)
{
	return 0;
}

void sealed_disk_discard(struct sealed_disk *disk, u64 address, u64 count)
{
}

struct sealed_io *sealed_io_create(struct sealed_disk *disk)
{
	struct sealed_io *io = malloc(sizeof(*io));

	if (io)
		io->disk = disk;
	return io;
}

void sealed_io_destroy(struct sealed_io *io)
{
	free(io);
}

void sealed_io_read(struct sealed_io *io, u64 address, void *const *blocks,
		    u32 count)
{
	note_request(io->disk, count);
	for (u32 i = 0; i < count; i++)
		memcpy(blocks[i], ramdisk_block(io->disk, address + i),
		       SEALED_BLOCK_BYTES);
}

void sealed_io_write(struct sealed_io *io, u64 address, void *const *blocks,
		     u32 count)
{
	note_request(io->disk, count);
	if (io->disk->traffic)
		io->disk->traffic->written_blocks += count;
	if (io->disk->write_us)
		usleep(count * io->disk->write_us);
	for (u32 i = 0; i < count; i++)
		memcpy(ramdisk_block(io->disk, address + i), blocks[i],
		       SEALED_BLOCK_BYTES);
}

int sealed_io_wait(struct sealed_io *io)
{
	return 0;
}

void sealed_io_then(struct sealed_io *io, void (*done)(void *, int error),
		    void *argument)
{
	done(argument, 0);
}
