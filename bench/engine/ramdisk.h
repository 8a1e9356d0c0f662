/* SPDX-License-Identifier: GPL-2.0-or-later */
/* platform.h's disk in memory, so that a transfer costs one copy. */
#ifndef BENCH_RAMDISK_H
#define BENCH_RAMDISK_H

#include "sealed/platform.h"

/* Its pages are touched beforehand, unless they cannot all fit. NULL on failure. */
struct sealed_disk *ramdisk_create(u64 blocks);
u8 *ramdisk_block(struct sealed_disk *disk, u64 address);

struct ramdisk_traffic {
	_Atomic u64 requests, blocks, written_blocks;
};

/* From now on, adds each read and write to @traffic. */
void ramdisk_count(struct sealed_disk *disk, struct ramdisk_traffic *traffic);
/* From now on, writing a block takes so long. */
void ramdisk_slow_writes(struct sealed_disk *disk, u32 us);

#endif
