// SPDX-License-Identifier: GPL-2.0-or-later
/* An enclave and the pages that it holds: what the leaves have in common. */
#include "core.h"

_Static_assert(sizeof(struct enclave) <= PAGE, "it lives in the SECS page");

u32 enclave_create(u64 secs, const struct enclave_identity *id,
		   enum enclave_state state)
{
	struct enclave enclave = {
		.id = *id,
		.state = state,
		.handler = NOWHERE,
		.first_tcs = NOWHERE,
	};
	u32 status = epcm_check_free(secs) ?: pagetable_create(&enclave);

	if (status)
		return status;
	status = epcm_take(secs, (struct epcm_entry){ .kind = PAGE_SECS });
	if (status) {
		pagetable_destroy(&enclave);
		return status;
	}
	platform_flush_guest();
	*(struct enclave *)monitor_memory(secs) = enclave;
	return ESGX_OK;
}

u32 enclave_find(struct enclave **enclave, u64 secs)
{
	if (secs % PAGE)
		return FAULT_GP;
	if (epcm_kind(secs) != PAGE_SECS)
		return FAULT_PF;
	*enclave = monitor_memory(secs);
	return ESGX_OK;
}

u32 enclave_find_holder(struct enclave **enclave, u64 page, u64 secs)
{
	u32 status;

	if (page % PAGE)
		return FAULT_GP;
	if (epcm_kind(page) < PAGE_TCS)
		return FAULT_PF;
	status = enclave_find(enclave, secs ?: epcm_of(page)->owner * PAGE);
	if (status)
		return status;
	if ((pagetable_get(*enclave, epcm_of(page)->linear) & PTE_ADDRESS) !=
	    page)
		return FAULT_PF;
	return ESGX_OK;
}

u32 enclave_check_state(const struct enclave *enclave, enum enclave_state state)
{
	if (enclave->state == state)
		return ESGX_OK;
	if (enclave->state == ENCLAVE_FROZEN)
		return ESGX_ERROR(ESGX_ENCLAVE_CLONING);
	return FAULT_GP;
}

static void map_page(struct enclave *enclave, u64 page, u64 *slot)
{
	const struct epcm_entry *record = epcm_of(page);
	u64 entry = page | PTE_ENCLAVE | PTE_USER |
		    (*slot & (PTE_DENIED | PTE_METADATA));
	u64 rights = epcm_rights(record) & ~(entry >> PTE_DENIED_SHIFT);

	if (rights & ESGX_SECINFO_R)
		entry |= PTE_PRESENT;
	if (rights & ESGX_SECINFO_W && record->owner)
		entry |= PTE_WRITE;
	if (!(rights & ESGX_SECINFO_X))
		entry |= PTE_NO_EXECUTE;
	pagetable_store(enclave, record->linear, slot, entry);
}

void enclave_map_page(struct enclave *enclave, u64 page)
{
	map_page(enclave, page, pagetable_slot(enclave, epcm_of(page)->linear));
}

/*
 * The guest can write to the page until the caller flushes, so a thread must
 * not be able to use it yet: the enclave is not ready, or the page is pending.
 */
u32 enclave_add_page(struct enclave *enclave, u64 linear, u64 page,
		     enum page_kind kind, u64 flags)
{
	u32 status = epcm_check_free(page);
	u64 *slot;

	if (status)
		return status;
	if (linear % PAGE || !enclave_has(enclave, linear))
		return FAULT_GP;
	slot = pagetable_make_slot(enclave, linear);
	if (!slot)
		return ESGX_ERROR(ESGX_NO_MEMORY);
	if (*slot)
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);

	if (enclave_is(enclave, ESGX_ATTR_DEBUG))
		flags |= EPCM_DEBUG;
	status = epcm_take(
		page, (struct epcm_entry){ .linear = linear,
					   .kind = kind,
					   .flags = flags,
					   .owner = enclave_number(enclave),
					   .users = 1 });
	if (status)
		return status;
	map_page(enclave, page, slot);
	enclave->pages++;
	return ESGX_OK;
}

static u64 address_of(const struct enclave *enclave, u64 linear)
{
	u64 entry = pagetable_get(enclave, linear);

	sealed_assert(entry & PTE_ENCLAVE);
	return (entry & PTE_ADDRESS) + linear % PAGE;
}

struct epcm_entry *enclave_page(const struct enclave *enclave, u64 linear)
{
	return epcm_of(address_of(enclave, linear));
}

void *enclave_memory(const struct enclave *enclave, u64 linear)
{
	return monitor_memory(address_of(enclave, linear));
}

void enclave_link_tcs(struct enclave *enclave, u64 linear)
{
	tcs_notes(enclave_memory(enclave, linear))->next_tcs =
		enclave->first_tcs;
	enclave->first_tcs = linear;
}

void enclave_unlink_tcs(struct enclave *enclave, u64 linear)
{
	u64 *link = &enclave->first_tcs;

	while (*link != NOWHERE) {
		u64 *next =
			&tcs_notes(enclave_memory(enclave, *link))->next_tcs;

		if (*link == linear) {
			*link = *next;
			return;
		}
		link = next;
	}
}
