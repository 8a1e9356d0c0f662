// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The process's memory, as its enclave sees it. A page is mapped with ESYNC
 * when the enclave faults on it, and unmapped before Linux changes its own
 * mapping. No page is pinned in between.
 */
#include "driver.h"

#include <linux/pagemap.h>

#ifndef CONFIG_MMU_NOTIFIER
#error "eSGX needs CONFIG_MMU_NOTIFIER; make module MODULE_DIRS=dm-sealed leaves it out"
#endif

static struct esgx_space *to_space(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct esgx_space, notifier);
}

/* Touches the enclave only if something is shared: it may be gone otherwise. */
static void unshare(struct esgx_space *space, unsigned long start,
		    unsigned long end)
{
	lockdep_assert_held(&space->share_lock);
	start = max(start & PAGE_MASK, space->shared_start);
	end = min(end, space->shared_end);
	if (start < end)
		WARN_ON_ONCE(esgx_sync(space->enclave, space->id, start,
				       PFN_UP(end - start), 0, 0));
}

static void unshare_all(struct esgx_space *space)
{
	spin_lock(&space->share_lock);
	unshare(space, 0, ULONG_MAX);
	space->shared_start = 0;
	space->shared_end = 0;
	spin_unlock(&space->share_lock);
}

static int invalidate_start(struct mmu_notifier *notifier,
			    const struct mmu_notifier_range *range)
{
	struct esgx_space *space = to_space(notifier);

	spin_lock(&space->share_lock);
	space->invalidating++;
	unshare(space, range->start, range->end);
	spin_unlock(&space->share_lock);
	return 0;
}

static void invalidate_end(struct mmu_notifier *notifier,
			   const struct mmu_notifier_range *range)
{
	struct esgx_space *space = to_space(notifier);

	spin_lock(&space->share_lock);
	space->invalidating--;
	WRITE_ONCE(space->invalidations, space->invalidations + 1);
	spin_unlock(&space->share_lock);
}

static void process_exits(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	unshare_all(to_space(notifier));
}

static void free_space(struct mmu_notifier *notifier)
{
	kfree(to_space(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = invalidate_start,
	.invalidate_range_end = invalidate_end,
	.release = process_exits,
	.free_notifier = free_space,
};

/* Not done in fork(), where a signal would make it fail for good. */
static int watch(struct esgx_space *space)
{
	int error = 0;

	/* Pairs with the store below. */
	if (smp_load_acquire(&space->watched))
		return 0;
	mmap_write_lock(space->mm);
	if (!space->watched) {
		space->notifier.ops = &notifier_ops;
		error = __mmu_notifier_register(&space->notifier, space->mm);
		/* Whoever sees this is told of every later invalidation. */
		smp_store_release(&space->watched, !error);
	}
	mmap_write_unlock(space->mm);
	return error;
}

/* Returns whether the page is writable, which saves a second fault; or errno. */
static int find_page(unsigned long address, bool write, struct page **page)
{
	int found;

	if (get_user_page_fast_only(address, FOLL_WRITE, page))
		return true;
	found = get_user_pages_fast(address, 1, write ? FOLL_WRITE : 0, page);
	return found == 1 ? write : found ?: -EFAULT;
}

/* A look-up does not grow a stack, as an access does. True if this did. */
static bool grow_stack(struct mm_struct *mm, unsigned long address)
{
	bool is_mapped;

	mmap_read_lock(mm);
	is_mapped = vma_lookup(mm, address);
	mmap_read_unlock(mm);
	return !is_mapped && !fault_in_readable((char __user *)address, 1);
}

static int map_page(struct esgx_space *space, unsigned long address,
		    struct page *page, bool writable)
{
	u64 flags = ESGX_SECINFO_SYNC | ESGX_SECINFO_R;

	if (!space->shared_end || address < space->shared_start)
		space->shared_start = address;
	space->shared_end = max(space->shared_end, address + PAGE_SIZE);
	return esgx_errno(esgx_sync(space->enclave, space->id, address, 1,
				    page_to_phys(page),
				    flags | (writable ? ESGX_SECINFO_W : 0)));
}

/* Success may also mean that Linux was busy: the enclave will fault again. */
int esgx_share(struct esgx_space *space, unsigned long address, bool write)
{
	unsigned long invalidations;
	int writable, error;
	struct page *page;

	error = watch(space);
	if (error)
		return error;
	address &= PAGE_MASK;
	/* Before the look-up, so that any change that it missed shows below. */
	invalidations = smp_load_acquire(&space->invalidations);
	writable = find_page(address, write, &page);
	if (writable < 0)
		return grow_stack(space->mm, address) ? 0 : writable;
	/* Writeback invalidates the mapping when it cleans the page. */
	if (writable)
		set_page_dirty_lock(page);

	spin_lock(&space->share_lock);
	if (!space->invalidating && space->invalidations == invalidations)
		error = map_page(space, address, page, writable);
	spin_unlock(&space->share_lock);
	put_page(page);
	return error;
}

void esgx_share_end(struct esgx_space *space)
{
	unshare_all(space);
	esgx_enclave_put(space->enclave);
	if (space->watched)
		mmu_notifier_put(&space->notifier);
	else
		kfree(space);
}
