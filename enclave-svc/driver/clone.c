// SPDX-License-Identifier: GPL-2.0-or-later
/* Cloning inside fork(), and the memory for the copies on write that follow. */
#include "driver.h"

/* Blocks double, so a clone that writes little holds little. */
#define FIRST_CACHE_ORDER 4
#define LAST_CACHE_ORDER ilog2(ESGX_MAX_CACHE_PAGES)

int esgx_sync_page_add(struct esgx_enclave *enclave)
{
	unsigned long page;
	u32 status;

	if (!(enclave->attributes & ESGX_ATTR_CLONE) || enclave->sync_slots)
		return 0;
	page = get_zeroed_page(ESGX_GFP);
	if (!page)
		return -ENOMEM;
	status = esgx_call(ESGX_CALL_ECSYNC, enclave->secs, __pa(page), 0);
	if (status)
		free_page(page);
	else
		enclave->sync_slots = (void *)page;
	return esgx_errno(status);
}

/* Learns of the copies that the monitor has made. */
int esgx_sync_page_drain(struct esgx_enclave *enclave)
{
	lockdep_assert_held(&enclave->lock);
	for (int i = 0; enclave->cache.first && i < ESGX_SYNC_SLOTS; i++) {
		struct esgx_sync_slot *copy = &enclave->sync_slots[i];
		u64 *slot;

		/* The monitor stores the state last. */
		if (smp_load_acquire(&copy->state) != ESGX_SYNC_READY)
			continue;
		slot = esgx_pages_slot(enclave, copy->linear);
		if (!slot)
			return -ENOMEM;
		get_page(esgx_page_at(copy->new_page));
		esgx_pages_replace(slot, copy->new_page);
		enclave->cache.used++;
		/* And may fill the slot again as soon as it sees this. */
		smp_store_release(&copy->state, ESGX_SYNC_FREE);
	}
	return 0;
}

static void put_block(struct esgx_cache *cache)
{
	for (unsigned int i = 0; cache->first && i < BIT(cache->order); i++)
		put_page(cache->first + i);
	cache->first = NULL;
}

static int alloc_block(struct esgx_cache *cache)
{
	cache->used = 0;
	cache->order = clamp_t(unsigned int, cache->order + 1,
			       FIRST_CACHE_ORDER, LAST_CACHE_ORDER);
	for (;; cache->order--) {
		gfp_t effort = cache->order ? __GFP_NORETRY : 0;

		cache->first = alloc_pages(ESGX_GFP | effort, cache->order);
		if (cache->first)
			break;
		if (!cache->order)
			return -ENOMEM;
	}
	split_page(cache->first, cache->order);
	return 0;
}

/* Makes room for the next copy on write: a free slot, and a page. */
int esgx_cache_refill(struct esgx_enclave *enclave)
{
	struct esgx_cache *cache = &enclave->cache;
	int error = esgx_sync_page_drain(enclave);
	u32 status;

	if (error || (cache->first && cache->used < BIT(cache->order)))
		return error;
	put_block(cache);
	error = alloc_block(cache);
	if (error)
		return error;
	status = esgx_call(ESGX_CALL_ECADDCACHE, enclave->secs,
			   page_to_phys(cache->first), BIT(cache->order));
	if (status == ESGX_ERROR(ESGX_PAGE_STRANDED))
		cache->first = NULL; /* Linux must never reuse these */
	if (status)
		put_block(cache);
	return esgx_errno(status);
}

static void forget_cloner(struct esgx_enclave *enclave)
{
	put_pid(enclave->cloner);
	enclave->cloner = NULL;
	enclave->clone_bound = false;
}

void esgx_clone_begin(struct esgx_enclave *enclave)
{
	forget_cloner(enclave);
	enclave->cloner = get_pid(task_pid(current));
}

static int abort_clone(struct esgx_enclave *enclave)
{
	forget_cloner(enclave);
	return esgx_errno(esgx_call(ESGX_CALL_ECABORT, enclave->secs, 0, 0));
}

/* A thread that exits after ECLONE must not leave the others frozen. */
void esgx_clone_abort_if_orphaned(struct esgx_enclave *enclave)
{
	struct task_struct *cloner;
	bool orphaned;

	if (!enclave->cloner)
		return;
	rcu_read_lock();
	cloner = pid_task(enclave->cloner, PIDTYPE_PID);
	orphaned = !cloner || (cloner->flags & PF_EXITING);
	rcu_read_unlock();
	if (orphaned)
		abort_clone(enclave);
}

static int copy_pages(struct esgx_enclave *child,
		      struct esgx_clone_request *request)
{
	unsigned int count;
	u32 status;

	/* Shared pages that the child's table drops here were never its own. */
	for (count = 0; count < request->count; count++) {
		struct esgx_clone_entry *entry = &request->entries[count];
		u64 *slot = esgx_pages_slot(child, entry->linear);
		struct page *page = slot ? alloc_page(ESGX_GFP) : NULL;

		if (!page)
			return -ENOMEM;
		entry->page = page_to_phys(page);
		esgx_pages_replace(slot, entry->page);
	}
	do {
		status = esgx_call(ESGX_CALL_ECADD, __pa(request), child->secs,
				   0);
	} while (status == ESGX_INCOMPLETE);
	return esgx_errno(status);
}

static int copy_metadata(struct esgx_enclave *child,
			 enum esgx_metadata_kind kind)
{
	struct esgx_clone_request *request = (void *)get_zeroed_page(ESGX_GFP);
	int error = request ? 0 : -ENOMEM;

	while (!error) {
		request->kind = kind;
		request->count = 0;
		request->next = 0;
		error = esgx_errno(esgx_call(ESGX_CALL_ECLONEINFO,
					     __pa(request), child->secs, 0));
		if (error || !request->count)
			break;
		error = copy_pages(child, request);
	}
	free_page((unsigned long)request);
	return error;
}

static int create_child(struct esgx_enclave *parent, struct esgx_enclave *child,
			struct esgx_clone_info *info)
{
	struct page *secs = alloc_page(ESGX_GFP);
	u32 status;

	if (!secs)
		return -ENOMEM;
	info->metadata = parent->clone_metadata;
	info->parent_secs = parent->secs;
	info->child_secs = page_to_phys(secs);
	status = esgx_call_with(ESGX_CALL_ECCREATE, info, sizeof(*info), 0, 0);
	if (status) {
		put_page(secs);
		return esgx_errno(status);
	}
	child->base = parent->base;
	child->size = parent->size;
	child->runtime_base = parent->runtime_base;
	child->runtime_size = parent->runtime_size;
	child->attributes = parent->attributes;
	child->secs = info->child_secs;
	child->initialized = true;
	return 0;
}

static int finish_child(struct esgx_clone_info *info)
{
	u32 status;

	do {
		status = esgx_call_with(ESGX_CALL_ECINIT, info, sizeof(*info),
					0, 0);
	} while (status == ESGX_INCOMPLETE);
	return esgx_errno(status);
}

static int fill_child(struct esgx_enclave *parent, struct esgx_enclave *child)
{
	struct esgx_clone_info info;
	int error = esgx_sync_page_drain(parent);

	if (!error)
		error = create_child(parent, child, &info);
	if (!error)
		error = esgx_pages_share(parent, child);
	if (!error)
		error = copy_metadata(child, ESGX_METADATA_TCS);
	if (!error)
		error = copy_metadata(child, ESGX_METADATA_SSA);
	if (!error)
		error = finish_child(&info);
	return error ?: esgx_sync_page_add(child);
}

struct esgx_enclave *esgx_clone_if_bound(struct esgx_enclave *parent)
{
	struct esgx_enclave *child;
	int error = -ENOMEM;

	if (!parent->clone_bound || parent->cloner != task_pid(current))
		return NULL;
	child = esgx_enclave_alloc();
	if (child) {
		mutex_lock_nested(&child->lock, SINGLE_DEPTH_NESTING);
		error = fill_child(parent, child);
		mutex_unlock(&child->lock);
	}
	if (!error) {
		forget_cloner(parent);
		return child;
	}
	abort_clone(parent);
	esgx_enclave_put(child);
	return ERR_PTR(error);
}

long esgx_ioctl_clone_bind(struct esgx_enclave *enclave, void __user *argument)
{
	struct esgx_clone_metadata metadata;
	int error = 0;

	if (copy_from_user(&metadata, argument, sizeof(metadata)))
		return -EFAULT;
	mutex_lock(&enclave->lock);
	if (!enclave->cloner) {
		error = -EINVAL;
	} else if (metadata.metadata_pages > si_mem_available()) {
		error = -ENOMEM;
	} else {
		esgx_clone_begin(enclave);
		enclave->clone_metadata = metadata;
		enclave->clone_bound = true;
	}
	mutex_unlock(&enclave->lock);
	return error;
}

long esgx_ioctl_clone_abort(struct esgx_enclave *enclave)
{
	int error;

	mutex_lock(&enclave->lock);
	error = enclave->cloner ? abort_clone(enclave) : -EINVAL;
	mutex_unlock(&enclave->lock);
	return error;
}

void esgx_clone_release(struct esgx_enclave *enclave)
{
	forget_cloner(enclave);
	put_block(&enclave->cache);
	free_page((unsigned long)enclave->sync_slots);
}
