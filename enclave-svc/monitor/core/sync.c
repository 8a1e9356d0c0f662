// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * ESYNC: what an enclave's page table repeats of the host's. A guest page that
 * is mapped here counts a user, so it cannot become another enclave's memory
 * while this one can still reach it.
 */
#include "core.h"

/* Up to 1 GiB of the host's memory. Past it, the enclave starts afresh. */
#define MAX_HOST_TABLES 512

static u64 end_of_range_at(const struct enclave *enclave, u64 linear)
{
	const struct range *user = &enclave->id.user;

	return range_has(user, linear) ? user->base + user->size :
					 enclave_end(enclave);
}

/* The caller flushes before it lets go of the lock. */
static bool unmap(struct enclave *enclave, u64 linear, u64 end)
{
	u64 before = enclave->host_pages;
	u64 *slot;

	while (enclave->host_pages &&
	       (slot = pagetable_next(enclave, &linear, end))) {
		if (*slot & PTE_ENCLAVE) {
			linear = end_of_range_at(enclave, linear);
			continue;
		}
		epcm_of(*slot & PTE_ADDRESS)->users--;
		enclave->host_pages--;
		pagetable_store(enclave, linear, slot, 0);
	}
	return enclave->host_pages != before;
}

void sync_forget_host(struct enclave *enclave)
{
	if (!enclave->host_pages && !enclave->host_tables)
		return;
	unmap(enclave, 0, LINEAR_END);
	pagetable_prune(enclave);
	enclave->host_tables = 0;
	pagetable_flush(enclave);
}

bool sync_switch_host(struct enclave *enclave, u64 address_space)
{
	if (enclave->address_space == address_space)
		return true;
	if (enclave->cpus)
		return false;
	sync_forget_host(enclave);
	enclave->address_space = address_space;
	return true;
}

static u64 *make_slot(struct enclave *enclave, u64 linear)
{
	u64 before = monitor.free_tables;
	u64 *slot = pagetable_make_slot(enclave, linear);

	enclave->host_tables += before - monitor.free_tables;
	return slot;
}

static u32 map(struct enclave *enclave, const struct esgx_pageinfo *info,
	       u64 flags, u64 address_space)
{
	u32 status = guest_check(info->contents, PAGE, PAGE);
	u64 *slot = NULL;
	bool replaced;

	if (status || !sync_switch_host(enclave, address_space))
		return status;
	if (enclave->host_tables < MAX_HOST_TABLES)
		slot = make_slot(enclave, info->linear);
	if (!slot) {
		sync_forget_host(enclave);
		slot = make_slot(enclave, info->linear);
	}
	if (!slot)
		return ESGX_ERROR(ESGX_NO_MEMORY);

	replaced = unmap(enclave, info->linear, info->linear + PAGE);
	epcm_of(info->contents)->users++;
	enclave->host_pages++;
	pagetable_store(enclave, info->linear, slot,
			info->contents | PTE_PRESENT | PTE_USER |
				PTE_NO_EXECUTE |
				(flags & ESGX_SECINFO_W ? PTE_WRITE : 0));
	if (replaced)
		pagetable_flush(enclave);
	return ESGX_OK;
}

static void limit(struct enclave *enclave, u64 linear, u64 end, u64 flags)
{
	u64 allowed = flags & ESGX_SECINFO_RWX ? flags | ESGX_SECINFO_R : 0;
	u64 denied = ~allowed << PTE_DENIED_SHIFT & PTE_DENIED;
	u64 *slot;

	end = min_t(u64, end, enclave_end(enclave));
	for (; (slot = pagetable_next(enclave, &linear, end)); linear += PAGE) {
		pagetable_store(enclave, linear, slot,
				(*slot & ~PTE_DENIED) | denied);
		enclave_map_page(enclave, *slot & PTE_ADDRESS);
	}
	pagetable_flush(enclave);
}

u32 monitor_esync(const struct call_args *args)
{
	u64 flags, end, pages = args->r8 ?: 1;
	struct esgx_pageinfo info;
	struct enclave *enclave;
	u32 status = guest_get(&info, args->rcx);

	if (!status)
		status =
			guest_get_secinfo(&flags, info.secinfo,
					  ESGX_SECINFO_RWX | ESGX_SECINFO_SYNC |
						  ESGX_SECINFO_TYPE_MASK);
	if (!status)
		status = enclave_find(&enclave, info.secs);
	if (status)
		return status;
	if (info.linear % PAGE || info.linear >= LINEAR_END)
		return FAULT_GP;
	end = info.linear +
	      min_t(u64, pages, (LINEAR_END - info.linear) / PAGE) * PAGE;

	if (!(flags & ESGX_SECINFO_SYNC)) {
		if (flags & ESGX_SECINFO_RWX)
			return FAULT_GP;
		if (enclave->address_space == args->rdx &&
		    unmap(enclave, info.linear, end))
			pagetable_flush(enclave);
		return ESGX_OK;
	}
	if (enclave_has(enclave, info.linear)) {
		if (!enclave_is(enclave, ESGX_ATTR_RUNTIME))
			limit(enclave, info.linear, end, flags);
		return ESGX_OK;
	}
	if (pages != 1 || !(flags & ESGX_SECINFO_R))
		return FAULT_GP;
	return map(enclave, &info, flags, args->rdx);
}
