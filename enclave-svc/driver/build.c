// SPDX-License-Identifier: GPL-2.0-or-later
/* The ioctls that build an enclave. */
#include "driver.h"

/* Operands, each within a page of its own alignment. */
struct addition {
	struct esgx_add_batch batch;
	struct esgx_secinfo secinfo __aligned(PAGE_SIZE);
	struct page *sources[ESGX_BATCH_PAGES];
	u64 *slots[ESGX_BATCH_PAGES];
	bool measure;
};

/* The monitor wants a SECS and a SIGSTRUCT at the start of a page. */
static void *copy_to_page(u64 source, size_t size)
{
	void *copy = (void *)get_zeroed_page(ESGX_GFP);

	if (!copy)
		return ERR_PTR(-ENOMEM);
	if (!copy_from_user(copy, u64_to_user_ptr(source), size))
		return copy;
	free_page((unsigned long)copy);
	return ERR_PTR(-EFAULT);
}

static int create(struct esgx_enclave *enclave, const struct esgx_secs *secs)
{
	struct esgx_pageinfo pageinfo = { .contents = __pa(secs) };
	struct page *page;
	u32 status;

	if (enclave->secs)
		return -EINVAL;
	page = alloc_page(ESGX_GFP);
	if (!page)
		return -ENOMEM;
	status = esgx_call_with(ESGX_CALL_ECREATE, &pageinfo, sizeof(pageinfo),
				page_to_phys(page), 0);
	if (status) {
		put_page(page);
		return esgx_errno(status);
	}

	enclave->base = secs->base;
	enclave->size = secs->size;
	enclave->attributes = secs->attributes;
	if (secs->attributes & ESGX_ATTR_RUNTIME) {
		enclave->runtime_base = secs->runtime_base;
		enclave->runtime_size = secs->runtime_size;
	}
	/* Whoever sees this without the lock also sees the ranges. */
	smp_store_release(&enclave->secs, page_to_phys(page));
	return 0;
}

long esgx_ioctl_create(struct esgx_enclave *enclave, void __user *argument)
{
	struct sgx_enclave_create request;
	struct esgx_secs *secs;
	int error;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	secs = copy_to_page(request.src, sizeof(*secs));
	if (IS_ERR(secs))
		return PTR_ERR(secs);
	mutex_lock(&enclave->lock);
	error = create(enclave, secs);
	mutex_unlock(&enclave->lock);
	free_page((unsigned long)secs);
	return error;
}

/* An enclave must be no way around a noexec mount. */
static int check_source(unsigned long start, unsigned long end)
{
	struct vm_area_struct *vma;
	int error = 0;

	mmap_read_lock(current->mm);
	while (!error && start < end) {
		vma = vma_lookup(current->mm, start);
		if (!vma)
			error = -EFAULT;
		else if (!(vma->vm_flags & VM_MAYEXEC))
			error = -EACCES;
		else
			start = vma->vm_end;
	}
	mmap_read_unlock(current->mm);
	return error;
}

static int append_page(struct esgx_enclave *enclave, struct addition *addition,
		       u64 linear)
{
	unsigned int i = addition->batch.count;
	u64 *slot = esgx_pages_slot(enclave, linear);
	struct page *page;

	if (!slot)
		return -ENOMEM;
	if (*slot)
		return -EBUSY;
	page = alloc_page(ESGX_GFP);
	if (!page)
		return -ENOMEM;
	addition->slots[i] = slot;
	addition->batch.entries[i] = (struct esgx_add_entry){
		.linear = linear,
		.contents = page_to_phys(addition->sources[i]),
		.page = page_to_phys(page),
		.secs = enclave->secs,
	};
	addition->batch.count++;
	return 0;
}

/* Leaves the number of pages that were added in batch.next. */
static int add_batch(struct esgx_enclave *enclave, struct addition *addition,
		     u64 linear, unsigned int count)
{
	struct esgx_add_batch *batch = &addition->batch;
	u64 flags = addition->secinfo.flags & ~PAGE_MASK;
	u32 status = ESGX_INCOMPLETE;
	int error = 0;

	if (enclave->initialized)
		return -EINVAL;
	while (!error && batch->count < count)
		error = append_page(enclave, addition,
				    linear + batch->count * PAGE_SIZE);
	if (!batch->count)
		return error;
	while (status == ESGX_INCOMPLETE)
		status = esgx_call(ESGX_CALL_EADDB, __pa(batch),
				   __pa(&addition->secinfo), addition->measure);

	/* Loaders map a TCS for reading and writing, as SGX needs. */
	if ((flags & ESGX_ENTRY_TYPE) == ESGX_SECINFO_TYPE(ESGX_PT_TCS))
		flags |= ESGX_SECINFO_R | ESGX_SECINFO_W;
	for (unsigned int i = 0; i < batch->count; i++) {
		if (i < batch->next)
			*addition->slots[i] = batch->entries[i].page | flags;
		else
			put_page(esgx_page_at(batch->entries[i].page));
	}
	return esgx_errno(status) ?: error;
}

static int add_some(struct esgx_enclave *enclave, struct addition *addition,
		    struct sgx_enclave_add_pages *request)
{
	u64 linear = enclave->base + request->offset + request->count;
	u64 left = (request->length - request->count) / PAGE_SIZE;
	int count, error;

	if (signal_pending(current))
		return -ERESTARTSYS;
	count = get_user_pages_fast(request->src + request->count,
				    min_t(u64, left, ESGX_BATCH_PAGES), 0,
				    addition->sources);
	if (count <= 0)
		return -EFAULT;

	addition->batch.count = 0;
	addition->batch.next = 0;
	mutex_lock(&enclave->lock);
	error = add_batch(enclave, addition, linear, count);
	mutex_unlock(&enclave->lock);
	request->count += addition->batch.next * PAGE_SIZE;
	while (count--)
		put_page(addition->sources[count]);
	return error;
}

static int add_all(struct esgx_enclave *enclave, struct addition *addition,
		   struct sgx_enclave_add_pages *request)
{
	int error = check_source(request->src, request->src + request->length);

	if (error)
		return error;
	if (copy_from_user(&addition->secinfo,
			   u64_to_user_ptr(request->secinfo),
			   sizeof(addition->secinfo)))
		return -EFAULT;
	addition->measure = request->flags & SGX_PAGE_MEASURE;
	while (!error && request->count < request->length) {
		error = add_some(enclave, addition, request);
		cond_resched();
	}
	/* A restart would begin at the first page again. */
	return error == -ERESTARTSYS && request->count ? 0 : error;
}

long esgx_ioctl_add_pages(struct esgx_enclave *enclave, void __user *argument)
{
	struct sgx_enclave_add_pages request;
	struct addition *addition;
	int error;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (!PAGE_ALIGNED(request.src) ||
	    !esgx_range_is_valid(enclave, request.offset, request.length))
		return -EINVAL;
	addition = alloc_pages_exact(sizeof(*addition), ESGX_GFP | __GFP_ZERO);
	if (!addition)
		return -ENOMEM;
	request.count = 0;
	error = add_all(enclave, addition, &request);
	free_pages_exact(addition, sizeof(*addition));
	return copy_to_user(argument, &request, sizeof(request)) ? -EFAULT :
								   error;
}

static int initialize(struct esgx_enclave *enclave,
		      const struct esgx_sigstruct *sigstruct)
{
	u32 status;
	int error;

	if (!enclave->secs || enclave->initialized)
		return -EINVAL;
	if ((enclave->attributes & ESGX_ATTR_PROVISIONKEY) &&
	    !enclave->may_provision)
		return -EACCES;
	error = esgx_sync_page_add(enclave);
	if (error)
		return error;
	status = esgx_call(ESGX_CALL_EINIT, __pa(sigstruct), enclave->secs, 0);
	if (status) {
		pr_debug("EINIT returned %#x\n", status);
		return esgx_is_fault(status) ? -EIO : -EPERM;
	}
	enclave->initialized = true;
	return 0;
}

long esgx_ioctl_init(struct esgx_enclave *enclave, void __user *argument)
{
	struct esgx_sigstruct *sigstruct;
	struct sgx_enclave_init request;
	int error;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	sigstruct = copy_to_page(request.sigstruct, sizeof(*sigstruct));
	if (IS_ERR(sigstruct))
		return PTR_ERR(sigstruct);
	mutex_lock(&enclave->lock);
	error = initialize(enclave, sigstruct);
	mutex_unlock(&enclave->lock);
	free_page((unsigned long)sigstruct);
	return error;
}
