// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The memory map, and the monitor's share of it: its image, and a heap that
 * grows down from the top of low memory until the guest starts.
 */
#include "multiboot.h"
#include "svm.h"

struct svm_memory svm_memory;

static void add_region(u64 start, u64 end, u32 type)
{
	if (start == end)
		return;
	if (svm_memory.region_count == ARRAY_SIZE(svm_memory.regions))
		svm_panic("the memory map has too many regions");
	svm_memory.regions[svm_memory.region_count++] =
		(struct svm_region){ start, end, type };
}

static void add_ram(u64 start, u64 end)
{
	start = svm_round_up(start, PAGE_BYTES);
	end &= ~(PAGE_BYTES - 1ULL);
	if (start >= end)
		return;
	if (end > SVM_MAX_RAM_END)
		svm_panic("RAM must end below 512 GiB");
	add_region(start, end, REGION_RAM);
	svm_memory.ram_end = max_t(u64, svm_memory.ram_end, end);
	if (start <= (u64)image_start && (u64)image_end <= end)
		svm_memory.low_ram_end = min_t(u64, end, 4 * GIB);
}

void svm_memory_init(const struct multiboot_info *info)
{
	u64 next = info->memory_map, end = next + info->memory_map_bytes;

	if (!(info->flags & MULTIBOOT_HAS_MEMORY_MAP))
		svm_panic("the boot loader gave no memory map");
	while (next < end) {
		const struct multiboot_region *region = svm_pointer(next);
		u64 region_end = region->start + region->bytes;

		if (region->type == REGION_RAM)
			add_ram(region->start, region_end);
		else
			add_region(region->start, region_end, region->type);
		next += sizeof(u32) + region->following_bytes;
	}
	svm_memory.heap_start = svm_memory.low_ram_end;
	svm_memory.heap_end = svm_memory.low_ram_end;
}

void *svm_allocate(u64 bytes)
{
	bytes = svm_round_up(bytes, PAGE_BYTES);
	if (svm_memory.boot_files_end + bytes > svm_memory.heap_start)
		svm_panic("too little memory for the monitor and the kernel");
	svm_memory.heap_start -= bytes;
	return memset(svm_pointer(svm_memory.heap_start), 0, bytes);
}

void *svm_allocate_public(u64 bytes)
{
	void *memory;

	sealed_assert(svm_memory.heap_start == svm_memory.heap_end);
	memory = svm_allocate(bytes);
	svm_memory.heap_end = svm_memory.heap_start;
	return memory;
}

/* Linux's decompressor does not sort out overlaps, so the RAM is split. */
void svm_memory_set_aside(u64 start, u64 end)
{
	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		struct svm_region old = svm_memory.regions[i];

		if (old.type != REGION_RAM || start < old.start ||
		    end > old.end)
			continue;
		svm_memory.regions[i] =
			(struct svm_region){ start, end, REGION_RESERVED };
		add_region(old.start, start, REGION_RAM);
		add_region(end, old.end, REGION_RAM);
		return;
	}
	svm_panic("the monitor is not in RAM");
}

void svm_memory_reserve(void)
{
	svm_memory_set_aside((u64)image_start, (u64)image_end);
	svm_memory_set_aside(svm_memory.heap_start, svm_memory.low_ram_end);
	svm_memory.boot_files_end = svm_memory.heap_start;
}
