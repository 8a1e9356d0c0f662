// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Who owns each page, and the only ways to touch the guest's. Other CPUs go on
 * writing to those, so arguments are copied before they are checked.
 */
#include "core.h"

enum page_kind epcm_kind(u64 address)
{
	if (address / PAGE >= monitor.config.pages)
		return PAGE_ABSENT;
	return epcm_of(address)->kind;
}

enum page_kind epcm_kind_of_secinfo(u64 flags)
{
	switch (flags & ESGX_SECINFO_TYPE_MASK) {
	case ESGX_SECINFO_TYPE(ESGX_PT_TCS):
		return PAGE_TCS;
	case ESGX_SECINFO_TYPE(ESGX_PT_REG):
		return PAGE_REG;
	case ESGX_SECINFO_TYPE(ESGX_PT_TRIM):
		return PAGE_TRIM;
	case ESGX_SECINFO_TYPE(ESGX_PT_HANDLER):
		return PAGE_HANDLER;
	default:
		return PAGE_ABSENT;
	}
}

u64 epcm_rights(const struct epcm_entry *page)
{
	u64 rights = page->flags & ESGX_SECINFO_RWX;

	/* A page table cannot say execute-only. */
	if (!rights || page->flags & SECINFO_UNACCEPTED)
		return 0;
	return rights | ESGX_SECINFO_R;
}

u32 epcm_check_free(u64 address)
{
	u32 status = guest_check(address, PAGE, PAGE);

	if (!status && epcm_of(address)->users)
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);
	return status;
}

u32 epcm_take(u64 address, struct epcm_entry entry)
{
	sealed_assert(!epcm_check_free(address));
	if (!platform_guest_access(address, false))
		return ESGX_ERROR(ESGX_PAGE_NOT_TAKEN);
	*epcm_of(address) = entry;
	return ESGX_OK;
}

/* It must be scrubbed first, so after a failure its enclave cannot keep it. */
void epcm_give_back(u64 address)
{
	sealed_assert(epcm_kind(address) >= PAGE_CACHE);
	memset(monitor_memory(address), 0, PAGE);
	*epcm_of(address) = (struct epcm_entry){ .kind = PAGE_GUEST };
	if (!platform_guest_access(address, true)) {
		epcm_of(address)->kind = PAGE_ABSENT;
		monitor.has_stranded_page = true;
	}
}

u32 guest_check(u64 address, size_t size, size_t alignment)
{
	if (address % alignment || size > PAGE - address % PAGE)
		return FAULT_GP;
	return epcm_kind(address) == PAGE_GUEST ? ESGX_OK : FAULT_PF;
}

u32 guest_read(void *to, u64 address, size_t size, size_t alignment)
{
	u32 status = guest_check(address, size, alignment);

	if (status)
		return status;
	memcpy(to, monitor_memory(address), size);
	/* Or the compiler might read the original again in place of the copy. */
	asm volatile("" : : "r"(to) : "memory");
	return ESGX_OK;
}

u32 guest_write(u64 address, const void *from, size_t size, size_t alignment)
{
	u32 status = guest_check(address, size, alignment);

	if (!status)
		memcpy(monitor_memory(address), from, size);
	return status;
}

u32 secinfo_parse(u64 *flags, const struct esgx_secinfo *secinfo, u64 allowed)
{
	if (secinfo->flags & ~allowed ||
	    !sealed_is_zero(secinfo->reserved, sizeof(secinfo->reserved)))
		return FAULT_GP;
	*flags = secinfo->flags;
	return ESGX_OK;
}

u32 guest_get_secinfo(u64 *flags, u64 address, u64 allowed)
{
	struct esgx_secinfo secinfo;

	return guest_get(&secinfo, address) ?:
		       secinfo_parse(flags, &secinfo, allowed);
}
