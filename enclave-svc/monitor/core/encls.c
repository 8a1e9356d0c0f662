// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The guest's leaves that change, inspect and remove an enclave's pages. Each
 * flushes before it returns, which is why there is no ETRACK.
 */
#include "clone.h"

/* Bounds the time that EDESTROY holds the lock with interrupts off. */
#define DESTROY_BATCH_PAGES 512

u32 monitor_eaug(const struct call_args *args)
{
	struct esgx_pageinfo info;
	struct enclave *enclave;
	u32 status = guest_get(&info, args->rcx);

	if (status)
		return status;
	if (info.contents || info.secinfo)
		return FAULT_GP;
	status = enclave_find(&enclave, info.secs) ?:
			 enclave_check_state(enclave, ENCLAVE_READY);
	if (!status)
		status = enclave_add_page(enclave, info.linear, args->rdx,
					  PAGE_REG,
					  SECINFO_RW | ESGX_SECINFO_PENDING);
	if (status)
		return status;
	platform_flush_guest();
	memset(monitor_memory(args->rdx), 0, PAGE);
	return ESGX_OK;
}

static u32 check_modifiable(u64 page)
{
	if (page % PAGE)
		return FAULT_GP;
	if (epcm_kind(page) < PAGE_TCS)
		return FAULT_PF;
	if (epcm_of(page)->flags & SECINFO_UNACCEPTED)
		return ESGX_ERROR(ESGX_PAGE_NOT_MODIFIABLE);
	return ESGX_OK;
}

/* Linux asks this whether a trim has been accepted, and relies on the order. */
u32 monitor_emodpr(const struct call_args *args)
{
	struct enclave *enclave;
	struct epcm_entry *page;
	u64 flags;
	u32 status = guest_get_secinfo(
		&flags, args->rcx, ESGX_SECINFO_RWX | ESGX_SECINFO_TYPE_MASK);

	if (!status)
		status = rights_are_valid(flags) ? check_modifiable(args->rdx) :
						   FAULT_GP;
	if (status)
		return status;
	page = epcm_of(args->rdx);
	if (page->kind != PAGE_REG)
		return FAULT_PF;
	if (enclave_find_holder(&enclave, args->rdx, 0) ||
	    enclave_is(enclave, ESGX_ATTR_RUNTIME) ||
	    enclave->state != ENCLAVE_READY)
		return FAULT_GP;
	if (~flags & SECINFO_RW && frame_is_pinned(enclave, page->linear))
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);

	page->flags &= flags | ~ESGX_SECINFO_RWX;
	page->flags |= ESGX_SECINFO_PR;
	enclave_map_page(enclave, args->rdx);
	pagetable_flush(enclave);
	return ESGX_OK;
}

u32 monitor_emodt(const struct call_args *args)
{
	struct enclave *enclave;
	struct epcm_entry *page;
	enum page_kind kind;
	u64 flags, linear;
	u32 status = guest_get_secinfo(
		&flags, args->rcx, ESGX_SECINFO_RWX | ESGX_SECINFO_TYPE_MASK);

	if (status)
		return status;
	kind = epcm_kind_of_secinfo(flags);
	if (kind != PAGE_TCS && kind != PAGE_TRIM)
		return FAULT_GP;
	status = enclave_find_holder(&enclave, args->rdx, args->r8) ?:
			 enclave_check_state(enclave, ENCLAVE_READY);
	if (status)
		return status;
	page = epcm_of(args->rdx);
	linear = page->linear;
	if (page->kind != PAGE_REG &&
	    (page->kind != PAGE_TCS || kind != PAGE_TRIM))
		return FAULT_PF;
	if (frame_is_pinned(enclave, linear))
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);
	status = check_modifiable(args->rdx) ?: clone_unshare(enclave, linear);
	if (status)
		return status;

	page = enclave_page(enclave, linear);
	if (page->kind == PAGE_TCS)
		enclave_unlink_tcs(enclave, linear);
	page->kind = kind;
	page->flags = (page->flags & EPCM_DEBUG) | ESGX_SECINFO_MODIFIED;
	enclave_map_page(enclave, pagetable_get(enclave, linear) & PTE_ADDRESS);
	pagetable_flush(enclave);
	return ESGX_OK;
}

static u32 check_debuggable(u64 address)
{
	enum page_kind kind = epcm_kind(address);
	const struct epcm_entry *page;
	struct enclave *enclave;

	if (address % sizeof(u64))
		return FAULT_GP;
	if (kind < PAGE_TCS || kind == PAGE_TRIM)
		return FAULT_PF;
	page = epcm_of(address);
	if (page->flags & SECINFO_UNACCEPTED)
		return ESGX_ERROR(ESGX_PAGE_NOT_DEBUGGABLE);
	if (!(page->flags & EPCM_DEBUG) ||
	    (kind == PAGE_TCS &&
	     address % PAGE >= offsetof(struct esgx_tcs, reserved2)))
		return FAULT_GP;
	if (!enclave_find(&enclave, page->owner * PAGE) &&
	    enclave->state == ENCLAVE_FROZEN)
		return ESGX_ERROR(ESGX_ENCLAVE_CLONING);
	return ESGX_OK;
}

u32 monitor_edbgrd(const struct call_args *args)
{
	return check_debuggable(args->rdx) ?:
		       guest_write(args->rcx, monitor_memory(args->rdx),
				   sizeof(u64), 1);
}

u32 monitor_edbgwr(const struct call_args *args)
{
	u64 word;
	u32 status = check_debuggable(args->rdx) ?:
			     guest_read(&word, args->rcx, sizeof(word), 1);

	if (status)
		return status;
	if (epcm_kind(args->rdx) == PAGE_TCS &&
	    args->rdx % PAGE != offsetof(struct esgx_tcs, flags))
		return FAULT_GP;
	/* The call does not say which clone is meant. */
	if (epcm_of(args->rdx)->users > 1)
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);
	memcpy(monitor_memory(args->rdx), &word, sizeof(word));
	return ESGX_OK;
}

/* No TLB holds it: no thread is inside, or it has not been present since EMODT. */
static void remove_page(struct enclave *enclave, u64 linear, u64 *slot)
{
	u64 address = *slot & PTE_ADDRESS;

	pagetable_store(enclave, linear, slot, 0);
	enclave->pages--;
	if (!--epcm_of(address)->users)
		epcm_give_back(address);
}

static void remove_secs(struct enclave *enclave)
{
	clone_abandon(enclave);
	clone_drop_sync_page(enclave);
	sync_forget_host(enclave);
	pagetable_destroy(enclave);
	epcm_give_back(monitor_address(enclave));
}

static u32 check_removable(const struct enclave *enclave, bool is_trimmed)
{
	if (enclave->state == ENCLAVE_FROZEN)
		return ESGX_ERROR(ESGX_ENCLAVE_CLONING);
	if (enclave->cpus && !is_trimmed)
		return ESGX_ERROR(ESGX_ENCLAVE_ACT);
	return ESGX_OK;
}

static u32 eremove_page(u64 address, u64 secs)
{
	const struct epcm_entry *page;
	struct enclave *enclave;
	u32 status = enclave_find_holder(&enclave, address, secs);

	if (status)
		return status;
	page = epcm_of(address);
	status = check_removable(enclave,
				 page->kind == PAGE_TRIM &&
					 !(page->flags & SECINFO_UNACCEPTED));
	if (status)
		return status;
	if (page->kind == PAGE_TCS)
		enclave_unlink_tcs(enclave, page->linear);
	if (page->kind == PAGE_HANDLER)
		enclave->handler = NOWHERE;
	remove_page(enclave, page->linear,
		    pagetable_slot(enclave, page->linear));
	return ESGX_OK;
}

u32 monitor_eremove(const struct call_args *args)
{
	struct enclave *enclave;
	u32 status;

	if (args->rcx % PAGE)
		return FAULT_GP;
	switch (epcm_kind(args->rcx)) {
	case PAGE_GUEST:
		return ESGX_OK;
	case PAGE_SYNC:
		enclave = monitor_memory(epcm_of(args->rcx)->owner * PAGE);
		status = check_removable(enclave, false);
		if (!status)
			clone_drop_sync_page(enclave);
		return status;
	case PAGE_SECS:
		enclave = monitor_memory(args->rcx);
		if (enclave->pages || enclave->clone.cache_pages)
			return ESGX_ERROR(ESGX_CHILD_PRESENT);
		remove_secs(enclave);
		return ESGX_OK;
	default:
		return eremove_page(args->rcx, args->rdx);
	}
}

u32 monitor_edestroy(const struct call_args *args)
{
	unsigned int budget = DESTROY_BATCH_PAGES;
	struct enclave *enclave;
	u32 status = enclave_find(&enclave, args->rcx);

	if (status)
		return status;
	if (enclave->cpus)
		return ESGX_ERROR(ESGX_ENCLAVE_ACT);
	clone_abandon(enclave);
	clone_drop_cache(enclave);
	sync_forget_host(enclave);
	monitor.has_stranded_page |= enclave->has_stranded_page;
	enclave->state = ENCLAVE_DYING;
	enclave->first_tcs = enclave->handler = NOWHERE;

	while (enclave->pages) {
		u64 *slot;

		/* Only the last step may tell, or the guest would stop early. */
		if (!budget--) {
			enclave->has_stranded_page = monitor.has_stranded_page;
			monitor.has_stranded_page = false;
			return ESGX_INCOMPLETE;
		}
		slot = pagetable_next(enclave, &enclave->destroyed, LINEAR_END);
		remove_page(enclave, enclave->destroyed, slot);
	}
	remove_secs(enclave);
	return ESGX_OK;
}
