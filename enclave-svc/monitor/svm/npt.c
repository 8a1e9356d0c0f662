// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The guest's nested page table, which plays the part of SEV-SNP's VMPL
 * permissions. Guest and host addresses are equal. The last level is one array,
 * with an entry for every page up to the end of RAM, and at least to 4 GiB.
 */
#include "svm.h"

/* Bits that the processor leaves to software. */
#define NPT_RAM 0x200 /* may become enclave memory */
#define NPT_HIDDEN 0x400 /* the monitor's, an enclave's, or removed */

/* Devices with 64-bit addresses sit above RAM. */
#define NPT_GIGABYTES 1024

#define MSI_WINDOW_BYTES 0x100000

static u64 *entries;
static u64 entry_count;
static u64 root;
static u64 abort_page;

static u64 *entry_of(u64 address)
{
	u64 page = address / PAGE_BYTES;

	return page < entry_count ? &entries[page] : NULL;
}

u64 svm_npt_entry(u64 address)
{
	u64 *entry = entry_of(address);

	return entry ? __atomic_load_n(entry, __ATOMIC_ACQUIRE) : 0;
}

static void set_range(u64 start, u64 end, u64 flags)
{
	for (u64 address = start; address < end; address += PAGE_BYTES)
		entries[address / PAGE_BYTES] = address | flags;
}

u64 *svm_npt_add_level(const u64 *below, u64 count, u64 capacity)
{
	u64 *level = svm_allocate(capacity * sizeof(u64));

	for (u64 i = 0; i < count / PTES_PER_TABLE; i++)
		level[i] = (u64)&below[i * PTES_PER_TABLE] | NPT_ALL;
	return level;
}

void svm_npt_allocate(void)
{
	u64 end = max_t(u64, svm_round_up(svm_memory.ram_end, GIB), 4 * GIB);
	u64 directory_count = end / PAGE_BYTES / PTES_PER_TABLE;
	u64 *directories, *gigabytes;

	entry_count = end / PAGE_BYTES;
	entries = svm_allocate(entry_count * sizeof(u64));
	directories = svm_npt_add_level(entries, entry_count, directory_count);
	gigabytes =
		svm_npt_add_level(directories, directory_count, NPT_GIGABYTES);
	for (u64 i = end / GIB; i < NPT_GIGABYTES; i++)
		gigabytes[i] = i * GIB | NPT_ALL | PTE_LARGE;
	root = (u64)svm_npt_add_level(gigabytes, NPT_GIGABYTES, PTES_PER_TABLE);
	abort_page = (u64)memset(svm_allocate(PAGE_BYTES), 0xff, PAGE_BYTES);
}

void svm_npt_fill(void)
{
	set_range(0, entry_count * PAGE_BYTES, NPT_ALL);
	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		const struct svm_region *region = &svm_memory.regions[i];

		if (region->type == REGION_RAM)
			set_range(region->start, region->end,
				  NPT_ALL | NPT_RAM);
	}
	svm_npt_remove((u64)image_start, image_end - image_start);
	svm_npt_remove(svm_memory.heap_start,
		       svm_memory.heap_end - svm_memory.heap_start);

	/* A write to any of these could send a CPU an INIT. */
	svm_npt_protect(APIC_ADDRESS, MSI_WINDOW_BYTES);
	if (svm_firmware.io_apic)
		svm_npt_protect(svm_firmware.io_apic, PAGE_BYTES);
}

static void guard_range(u64 start, u64 bytes, u64 flags)
{
	if (!entry_of(start + bytes - 1))
		svm_panic("cannot guard the device at 0x%llx", start);
	set_range(start, start + bytes, flags);
}

void svm_npt_protect(u64 start, u64 bytes)
{
	guard_range(start, bytes, NPT_READ);
}

void svm_npt_remove(u64 start, u64 bytes)
{
	guard_range(start, bytes, NPT_HIDDEN);
}

u64 svm_npt_root(void)
{
	return root;
}

bool svm_npt_is_guest_ram(u64 address)
{
	return (svm_npt_entry(address) & (NPT_RAM | NPT_HIDDEN)) == NPT_RAM;
}

void svm_npt_hide(u64 page)
{
	sealed_assert(svm_npt_entry(page) & NPT_RAM);
	__atomic_store_n(entry_of(page), NPT_RAM | NPT_HIDDEN,
			 __ATOMIC_RELEASE);
}

void svm_npt_reveal(u64 page)
{
	u64 old;

	sealed_assert(svm_npt_entry(page) & NPT_RAM);
	old = __atomic_exchange_n(entry_of(page), page | NPT_ALL | NPT_RAM,
				  __ATOMIC_SEQ_CST);
	/* Only a mapping of the abort page can be in a TLB. */
	if (old & PTE_PRESENT)
		svm_flush_tlbs(U64_MAX, SVM_IN_GUEST);
}

/*
 * As on SGX, a read of protected memory yields all ones. It must not fault:
 * Linux reads a few bytes past the end of a string into whatever page follows.
 */
bool svm_npt_retry(u64 address, u64 fault)
{
	u64 entry = svm_npt_entry(address), aborting;

	if (!(entry & NPT_HIDDEN))
		return entry & NPT_RAM;
	if (fault &
	    (NESTED_FAULT_WRITE | NESTED_FAULT_FETCH | NESTED_FAULT_IN_WALK))
		return false;
	aborting = abort_page | NPT_READ | PTE_NO_EXECUTE | NPT_HIDDEN |
		   (entry & NPT_RAM);
	svm_replace(*entry_of(address), entry, aborting);
	return true;
}

void svm_npt_wipe_hidden_ram(void)
{
	for (u64 page = 0; page < entry_count; page++)
		if ((entries[page] & NPT_RAM) && (entries[page] & NPT_HIDDEN))
			memset(svm_pointer(page * PAGE_BYTES), 0, PAGE_BYTES);
}
