// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Copy on write. New pages come from a block that the driver gave beforehand,
 * and the sync page tells it where they went, so a copy needs no exit.
 */
#include "clone.h"

_Static_assert(ESGX_SYNC_SLOTS * sizeof(struct esgx_sync_slot) == PAGE, "");

static u32 find_clonable(struct enclave **enclave, u64 secs)
{
	u32 status = enclave_find(enclave, secs);

	if (status)
		return status;
	if (!enclave_is(*enclave, ESGX_ATTR_CLONE))
		return FAULT_GP;
	if ((*enclave)->state == ENCLAVE_BUILDING)
		return ESGX_OK;
	return enclave_check_state(*enclave, ENCLAVE_READY);
}

u32 monitor_ecaddcache(const struct call_args *args)
{
	const u64 first = args->rdx, pages = args->r8;
	struct enclave *enclave;
	u32 status = find_clonable(&enclave, args->rcx);
	u64 i;

	if (status)
		return status;
	if (!pages || pages > ESGX_MAX_CACHE_PAGES)
		return FAULT_GP;
	if (enclave->clone.cache_pages)
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);
	for (i = 0; !status && i < pages; i++)
		status = epcm_check_free(first + i * PAGE);
	if (status)
		return status;

	enclave->clone.cache = first;
	for (i = 0; !status && i < pages; i++) {
		status = epcm_take(first + i * PAGE,
				   (struct epcm_entry){
					   .kind = PAGE_CACHE,
					   .owner = enclave_number(enclave) });
		enclave->clone.cache_pages += !status;
	}
	platform_flush_guest();
	if (status)
		clone_drop_cache(enclave);
	return status;
}

static u64 take_cache_page(struct enclave *enclave)
{
	enclave->clone.cache_pages--;
	enclave->clone.cache += PAGE;
	return enclave->clone.cache - PAGE;
}

void clone_drop_cache(struct enclave *enclave)
{
	while (enclave->clone.cache_pages)
		epcm_give_back(take_cache_page(enclave));
}

u32 monitor_ecclearcache(const struct call_args *args)
{
	struct enclave *enclave;
	u32 status = find_clonable(&enclave, args->rcx);

	if (!status)
		clone_drop_cache(enclave);
	return status;
}

u32 monitor_ecsync(const struct call_args *args)
{
	struct enclave *enclave;
	u32 status = find_clonable(&enclave, args->rcx) ?:
			     epcm_check_free(args->rdx);

	if (status)
		return status;
	if (enclave->clone.slots)
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);
	*epcm_of(args->rdx) = (struct epcm_entry){
		.kind = PAGE_SYNC,
		.owner = enclave_number(enclave),
	};
	enclave->clone.slots = monitor_memory(args->rdx);
	return ESGX_OK;
}

void clone_drop_sync_page(struct enclave *enclave)
{
	if (enclave->clone.slots)
		*epcm_of(monitor_address(enclave->clone.slots)) =
			(struct epcm_entry){ .kind = PAGE_GUEST };
	enclave->clone.slots = NULL;
}

/* The guest can scribble here, but misleads only itself. */
static struct esgx_sync_slot *find_free_slot(const struct enclave *enclave)
{
	struct esgx_sync_slot *slots = enclave->clone.slots;
	unsigned int i;

	for (i = 0; slots && i < ESGX_SYNC_SLOTS; i++)
		if (__atomic_load_n(&slots[i].state, __ATOMIC_ACQUIRE) ==
		    ESGX_SYNC_FREE)
			return &slots[i];
	return NULL;
}

static u32 copy_page(struct enclave *enclave, u64 old)
{
	struct esgx_sync_slot *slot = find_free_slot(enclave);
	u64 new;

	if (!slot)
		return ESGX_ERROR(ESGX_SYNC_PAGE_FULL);
	if (!enclave->clone.cache_pages)
		return ESGX_ERROR(ESGX_NO_CACHE_PAGE);
	new = take_cache_page(enclave);
	memcpy(monitor_memory(new), monitor_memory(old), PAGE);
	*epcm_of(new) = *epcm_of(old);
	epcm_of(new)->owner = enclave_number(enclave);
	epcm_of(new)->users = 1;
	epcm_of(old)->users--;

	/*
	 * Break before make: no thread may write to the copy while another still
	 * reads the original.
	 */
	pagetable_store(enclave, epcm_of(new)->linear,
			pagetable_slot(enclave, epcm_of(new)->linear), 0);
	pagetable_flush(enclave);
	enclave_map_page(enclave, new);

	slot->linear = epcm_of(new)->linear;
	slot->old_page = old;
	slot->new_page = new;
	__atomic_store_n(&slot->state, ESGX_SYNC_READY, __ATOMIC_RELEASE);
	return ESGX_OK;
}

u32 clone_unshare(struct enclave *enclave, u64 linear)
{
	u64 address = pagetable_get(enclave, linear) & PTE_ADDRESS;
	struct epcm_entry *page = epcm_of(address);

	if (page->users > 1)
		return copy_page(enclave, address);
	/* The last holder needs no copy. */
	page->owner = enclave_number(enclave);
	enclave_map_page(enclave, address);
	return ESGX_OK;
}
