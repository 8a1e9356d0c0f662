// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which pages are valid. No address is ever validated while it is valid, and no
 * page reaches the guest with what it held before: the host may have taken it
 * from an enclave, and it would still decrypt.
 */
#include "snp.h"

enum page_state {
	PAGE_NOT_RAM, /* or ours */
	PAGE_INVALID,
	PAGE_VALID, /* the core knows whose it is */
	PAGE_GUEST_VMSA,
};

/* A copy, since the host can write to the original. */
static struct boot_params parameters;
static u8 *states;

static u64 end_of(const struct boot_e820_entry *region)
{
	return region->addr + region->size;
}

static bool is_memory(const struct boot_e820_entry *region)
{
	return region->type == E820_RAM || region->type == E820_ACPI ||
	       region->type == E820_FIRMWARE;
}

static bool overlaps(const struct boot_e820_entry *region, u64 start, u64 end)
{
	return is_memory(region) && region->addr < end &&
	       start < end_of(region);
}

/* Returns the largest region of RAM. */
static struct boot_e820_entry *check_map(void)
{
	struct boot_e820_entry *map = parameters.e820_table, *largest = NULL;

	if (parameters.e820_entries >= ARRAY_SIZE(parameters.e820_table))
		snp_panic("the memory map has too many regions");
	for (struct boot_e820_entry *region = map;
	     region < map + parameters.e820_entries; region++) {
		bool is_bad =
			(region->addr | region->size) % PAGE_BYTES ||
			region->addr > SNP_MAX_RAM_END ||
			region->size > SNP_MAX_RAM_END - region->addr ||
			overlaps(region, (u64)image_start, (u64)image_end);

		if (!is_memory(region))
			continue;
		for (struct boot_e820_entry *other = map; other < region;
		     other++)
			is_bad |= overlaps(other, region->addr, end_of(region));
		if (is_bad)
			snp_panic(
				"memory at 0x%llx is unaligned, too high or overlaps",
				(u64)region->addr);
		snp_config.pages = max_t(
			u64, snp_config.pages,
			DIV_ROUND_UP(max_t(u64, end_of(region), (u64)image_end),
				     PAGE_BYTES));
		if (region->type == E820_RAM &&
		    (!largest || region->size > largest->size))
			largest = region;
	}
	if (!largest)
		snp_panic("the host has left no boot parameters at 0x%llx",
			  (u64)LINUX_PARAMETERS);
	return largest;
}

/* Below @kept_end, pages keep what the host has put in them. */
static void accept(u64 address, u64 end, u64 kept_end)
{
	void *bounce = (void *)snp_config.pool;

	while (address < end) {
		const bool is_large = !(address % LARGE_PAGE_BYTES) &&
				      end - address >= LARGE_PAGE_BYTES;
		const u64 bytes = is_large ? LARGE_PAGE_BYTES : PAGE_BYTES;

		if (address < kept_end)
			memcpy(bounce, host_memory(address), bytes);
		host_make_private(address, bytes);
		rmp_validate(address, bytes, true);
		if (address < kept_end)
			memcpy((void *)address, bounce, bytes);
		else
			memset((void *)address, 0, bytes);
		address += bytes;
	}
}

/* From the top of @region. */
static void make_heap(struct boot_e820_entry *region, u64 kept_end)
{
	const u64 end = end_of(region) & -LARGE_PAGE_BYTES;
	const u64 cpu_bytes = MONITOR_MAX_CPUS * sizeof(*snp_cpus);
	u64 bytes, start;

	snp_config.pool_pages = monitor_pool_pages(snp_config.pages);
	bytes = cpu_bytes + snp_config.pool_pages * PAGE_BYTES +
		snp_config.pages;
	start = (end - bytes) & -LARGE_PAGE_BYTES;
	if (bytes > end || start < max_t(u64, region->addr, kept_end))
		snp_panic("too little memory for the monitor and the kernel");
	accept(start, end, 0);
	snp_cpus = (void *)start;
	snp_config.pool = start + cpu_bytes;
	states = (u8 *)snp_config.pool + snp_config.pool_pages * PAGE_BYTES;

	parameters.e820_table[parameters.e820_entries++] =
		(struct boot_e820_entry){ start, end_of(region) - start,
					  E820_RESERVED };
	region->size = start - region->addr;
	console_log("image 0x%llx-0x%llx, heap 0x%llx-0x%llx", (u64)image_start,
		    (u64)private_end, start, end);
}

void memory_add_guest_ram(u64 address, u64 bytes)
{
	rmp_give_to_guest(address, bytes);
	memset(&states[address / PAGE_BYTES], PAGE_VALID, bytes / PAGE_BYTES);
	monitor_add_ram(address, bytes / PAGE_BYTES);
}

void memory_init(void)
{
	const struct boot_e820_entry *map = parameters.e820_table;
	const struct setup_header *header = &parameters.hdr;
	u64 kept_end;

	memcpy(&parameters, host_memory(LINUX_PARAMETERS), sizeof(parameters));
	asm volatile("" ::: "memory");
	kept_end = max_t(u64, (u64)header->code32_start + header->init_size,
			 (u64)header->ramdisk_image + header->ramdisk_size);
	make_heap(check_map(), max_t(u64, kept_end, (u64)image_end));
	for (int i = 0; i < parameters.e820_entries; i++)
		if (is_memory(&map[i]))
			accept(map[i].addr, end_of(&map[i]),
			       map[i].type == E820_RAM ? kept_end : U64_MAX);

	if (monitor_init(&snp_config))
		snp_panic("the core did not start");
	for (int i = 0; i < parameters.e820_entries; i++) {
		if (map[i].type == E820_RAM)
			memory_add_guest_ram(map[i].addr, map[i].size);
		else if (is_memory(&map[i]))
			rmp_give_to_guest(map[i].addr, map[i].size);
	}
	memcpy((void *)LINUX_PARAMETERS, &parameters, sizeof(parameters));
}

static bool are_all(u64 address, u64 bytes, enum page_state state)
{
	const u64 first = address / PAGE_BYTES,
		  end = first + bytes / PAGE_BYTES;

	if (address % bytes || end > snp_config.pages)
		return false;
	for (u64 page = first; page < end; page++)
		if (states[page] != state)
			return false;
	return true;
}

static bool take(u64 address, u64 bytes, enum page_state state)
{
	if (!are_all(address, bytes, PAGE_VALID) ||
	    !monitor_remove_ram(address, bytes / PAGE_BYTES))
		return false;
	rmp_take_from_guest(address, bytes);
	memset(&states[address / PAGE_BYTES], state, bytes / PAGE_BYTES);
	return true;
}

u32 memory_validate(u64 address, u64 bytes, bool is_valid)
{
	if (are_all(address, bytes, is_valid ? PAGE_VALID : PAGE_INVALID))
		return SVSM_UNCHANGED;
	if (is_valid ? !are_all(address, bytes, PAGE_INVALID) :
		       !take(address, bytes, PAGE_INVALID))
		return SVSM_INVALID_ADDRESS;
	rmp_validate(address, bytes, is_valid);
	if (is_valid) {
		memset((void *)address, 0, bytes);
		memory_add_guest_ram(address, bytes);
	}
	return ESGX_OK;
}

u32 memory_make_vmsa(u64 address)
{
	struct vmsa *vmsa = (void *)address;

	if (!take(address, PAGE_BYTES, PAGE_GUEST_VMSA))
		return SVSM_INVALID_ADDRESS;
	platform_flush_guest();
	if (vmsa->vmpl != VMPL_GUEST || vmsa->features != SEV_FEATURE_SNP ||
	    !(vmsa->efer & EFER_SVME)) {
		memory_add_guest_ram(address, PAGE_BYTES);
		return SVSM_INVALID_PARAMETER;
	}
	/* Or it might run on what a higher VMPL has left in the TLB. */
	vmsa->tlb_id = vmsa->last_cpu = 0;
	/* Linux goes on reading it. */
	rmp_adjust(vmsa, PAGE_BYTES, VMPL_GUEST | RIGHT_READ | RMP_VMSA);
	return ESGX_OK;
}

u32 memory_release_vmsa(u64 address)
{
	struct vmsa *vmsa = (void *)address;
	u32 result;

	if (!are_all(address, PAGE_BYTES, PAGE_GUEST_VMSA))
		return SVSM_INVALID_PARAMETER;
	/* This waits while it runs, and keeps it from running again. */
	__atomic_and_fetch(&vmsa->efer, ~(u64)EFER_SVME, __ATOMIC_SEQ_CST);
	result = rmp_try_adjust(address, PAGE_BYTES, VMPL_GUEST);
	if (result) {
		__atomic_or_fetch(&vmsa->efer, EFER_SVME, __ATOMIC_SEQ_CST);
		return SVSM_FAILED(result);
	}
	memory_add_guest_ram(address, PAGE_BYTES);
	return ESGX_OK;
}
