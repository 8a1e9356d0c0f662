// SPDX-License-Identifier: GPL-2.0-or-later
/* Dynamic memory: changes to a running enclave, with Linux's error codes. */
#include "driver.h"

struct change {
	int (*apply)(struct esgx_enclave *enclave, u64 linear,
		     struct change *change);
	u64 offset;
	u64 length;
	u64 flags;
	u64 result; /* an SGX error code */
	u64 count;
};

int esgx_augment(struct esgx_enclave *enclave, u64 linear)
{
	struct esgx_pageinfo pageinfo = { .linear = linear,
					  .secs = enclave->secs };
	u64 *slot = esgx_pages_slot(enclave, linear);
	struct page *page = slot ? alloc_page(ESGX_GFP) : NULL;
	u32 status;

	if (!page)
		return -ENOMEM;
	status = esgx_call_with(ESGX_CALL_EAUG, &pageinfo, sizeof(pageinfo),
				page_to_phys(page), 0);
	if (status) {
		put_page(page);
		return esgx_errno(status);
	}
	*slot = page_to_phys(page) | ESGX_SECINFO_TYPE(ESGX_PT_REG) |
		ESGX_SECINFO_RWX;
	enclave->augmentations++;
	return 0;
}

static int report(struct change *change, u32 status)
{
	if (!status)
		return 0;
	if (!esgx_is_fault(status))
		change->result = status - ESGX_ERROR(0);
	return -EFAULT;
}

static int restrict_page(struct esgx_enclave *enclave, u64 linear,
			 struct change *change)
{
	u64 entry = esgx_pages_find(enclave, linear);

	if (!esgx_entry_is(entry, ESGX_PT_REG))
		return -EINVAL;
	return report(change,
		      esgx_call_with_flags(ESGX_CALL_EMODPR, change->flags,
					   esgx_entry_page(entry), 0));
}

/* Returns -EAGAIN when a copy on write got in the way. */
static int change_type(struct esgx_enclave *enclave, u64 linear,
		       struct change *change)
{
	const u64 read_write = ESGX_SECINFO_R | ESGX_SECINFO_W;
	bool trims = change->flags == ESGX_SECINFO_TYPE(ESGX_PT_TRIM);
	u64 *slot = esgx_pages_slot(enclave, linear), entry;
	u32 status;

	if (!slot)
		return -ENOMEM;
	entry = *slot;
	if (!esgx_entry_is(entry, ESGX_PT_REG) &&
	    !(trims && esgx_entry_is(entry, ESGX_PT_TCS)))
		return -EINVAL;
	if (!trims && (entry & read_write) != read_write)
		return -EPERM;

	status = esgx_call_with_flags(ESGX_CALL_EMODT, change->flags,
				      esgx_entry_page(entry), enclave->secs);
	if (!status) {
		*slot = esgx_entry_page(entry) | change->flags |
			(trims ? entry & ESGX_SECINFO_RWX : read_write);
		return esgx_sync_page_drain(enclave);
	}
	if (status == ESGX_ERROR(ESGX_NO_CACHE_PAGE) ||
	    status == ESGX_ERROR(ESGX_SYNC_PAGE_FULL))
		return esgx_cache_refill(enclave) ?: -EAGAIN;
	if (!esgx_sync_page_drain(enclave) && *slot != entry)
		return -EAGAIN;
	return report(change, status);
}

static int remove_page(struct esgx_enclave *enclave, u64 linear,
		       struct change *change)
{
	u64 *slot = esgx_pages_slot(enclave, linear), page;
	u32 status;

	if (!slot)
		return -ENOMEM;
	if (!esgx_entry_is(*slot, ESGX_PT_TRIM))
		return -EPERM;
	page = esgx_entry_page(*slot);
	/* This changes nothing, but shows whether the enclave has accepted. */
	if (esgx_call_with_flags(ESGX_CALL_EMODPR, ESGX_SECINFO_RWX, page, 0) ==
	    ESGX_ERROR(ESGX_PAGE_NOT_MODIFIABLE))
		return -EPERM;
	status = esgx_call(ESGX_CALL_EREMOVE, page, enclave->secs, 0);
	/* Linux must never reuse a stranded page. */
	if (!status)
		put_page(esgx_page_at(page));
	else if (status != ESGX_ERROR(ESGX_PAGE_STRANDED))
		return -EPERM;
	*slot = 0;
	return 0;
}

static int change_page(struct esgx_enclave *enclave, struct change *change)
{
	u64 linear = enclave->base + change->offset + change->count;
	int error;

	if (!enclave->initialized)
		return -EINVAL;
	esgx_clone_abort_if_orphaned(enclave);
	if (enclave->cloner)
		return -EBUSY;
	error = esgx_sync_page_drain(enclave);
	if (error)
		return error;
	if (!esgx_pages_find(enclave, linear))
		return -EFAULT;
	return change->apply(enclave, linear, change);
}

static int change_pages(struct esgx_enclave *enclave, struct change *change)
{
	if (change->result || change->count ||
	    !esgx_range_is_valid(enclave, change->offset, change->length))
		return -EINVAL;
	while (change->count < change->length) {
		int error;

		if (fatal_signal_pending(current))
			return -EINTR;
		mutex_lock(&enclave->lock);
		error = change_page(enclave, change);
		mutex_unlock(&enclave->lock);
		if (!error)
			change->count += PAGE_SIZE;
		else if (error != -EAGAIN)
			return error;
		cond_resched();
	}
	return 0;
}

long esgx_ioctl_restrict(struct esgx_enclave *enclave, void __user *argument)
{
	struct sgx_enclave_restrict_permissions request;
	struct change change;
	int error;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if ((request.permissions & ~ESGX_SECINFO_RWX) ||
	    (request.permissions & (ESGX_SECINFO_R | ESGX_SECINFO_W)) ==
		    ESGX_SECINFO_W)
		return -EINVAL;
	change = (struct change){ restrict_page,  request.offset,
				  request.length, request.permissions,
				  request.result, request.count };
	error = change_pages(enclave, &change);
	request.result = change.result;
	request.count = change.count;
	return copy_to_user(argument, &request, sizeof(request)) ? -EFAULT :
								   error;
}

long esgx_ioctl_modify_types(struct esgx_enclave *enclave,
			     void __user *argument)
{
	struct sgx_enclave_modify_types request;
	struct change change;
	int error;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.page_type != ESGX_PT_TCS &&
	    request.page_type != ESGX_PT_TRIM)
		return -EINVAL;
	change = (struct change){
		change_type,	request.offset,
		request.length, ESGX_SECINFO_TYPE(request.page_type),
		request.result, request.count
	};
	error = change_pages(enclave, &change);
	request.result = change.result;
	request.count = change.count;
	return copy_to_user(argument, &request, sizeof(request)) ? -EFAULT :
								   error;
}

long esgx_ioctl_remove(struct esgx_enclave *enclave, void __user *argument)
{
	struct sgx_enclave_remove_pages request;
	struct change change = { .apply = remove_page };
	int error;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	change.offset = request.offset;
	change.length = request.length;
	change.count = request.count;
	error = change_pages(enclave, &change);
	request.count = change.count;
	return copy_to_user(argument, &request, sizeof(request)) ? -EFAULT :
								   error;
}
