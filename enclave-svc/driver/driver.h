/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The guest's side of eSGX. The driver finds memory and relays calls; the
 * monitor trusts none of it.
 *
 * An open file starts with one enclave. Each process that maps the file has a
 * space, which names its enclave: the same one or, after a clone, its own.
 *
 * Lock order: mmap_lock, esgx_file.lock, esgx_enclave.lock,
 * esgx_space.share_lock. User memory is never touched under the last three.
 */
#ifndef ESGX_DRIVER_H
#define ESGX_DRIVER_H

#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/fs.h>
#include <linux/io.h>
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include <uapi/asm/sgx.h>

#include "esgx/calls.h"
#include "esgx/ioctl.h"

/* The pages count against their owner's cgroup, and cannot be swapped. */
#define ESGX_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* Pages that the monitor takes from for copies on write. */
struct esgx_cache {
	struct page *first;
	unsigned int order;
	unsigned int used;
};

struct esgx_enclave {
	struct kref references;
	struct mutex lock;

	/* Set once, under the lock, with @secs last. */
	u64 base, size;
	u64 runtime_base, runtime_size;
	u64 attributes;
	u64 secs;

	/* Under the lock. */
	bool initialized;
	bool may_provision;
	struct xarray chunks; /* see pages.c */
	unsigned long augmentations;
	struct esgx_sync_slot *sync_slots;
	struct esgx_cache cache;
	struct pid *cloner; /* the thread whose ECLONE froze the enclave */
	bool clone_bound;
	struct esgx_clone_metadata clone_metadata;
};

struct esgx_file {
	struct mutex lock;
	struct list_head spaces;
	/* For processes with no space yet. NULL once it has been cloned. */
	struct esgx_enclave *enclave;
};

/* Referenced by each VMA of the file in @mm, and by threads that use it. */
struct esgx_space {
	struct kref references;
	struct list_head link;
	struct file *file;
	struct mm_struct *mm;
	struct esgx_enclave *enclave; /* NULL in a child whose clone failed */
	u64 id;
	int clone_result;

	/* Registered when the enclave first touches the process's memory. */
	struct mmu_notifier notifier;
	bool watched;
	spinlock_t share_lock;
	unsigned int invalidating;
	unsigned long invalidations;
	unsigned long shared_start, shared_end;
};

/* call.c: these return the monitor's status, and never sleep. */
int esgx_calls_init(void);
void esgx_calls_exit(void);
u32 esgx_call(enum esgx_call call, u64 rcx, u64 rdx, u64 r8);
/* RCX points to a copy of @operand, which is copied back. */
u32 esgx_call_with(enum esgx_call call, void *operand, size_t size, u64 rdx,
		   u64 r8);
u32 esgx_call_with_flags(enum esgx_call call, u64 flags, u64 rdx, u64 r8);
u32 esgx_sync(const struct esgx_enclave *enclave, u64 space_id, u64 linear,
	      u64 pages, u64 page, u64 flags);
u32 esgx_enclu(struct esgx_enclu_args *args);
int esgx_errno(u32 status);

static inline bool esgx_is_fault(u32 status)
{
	return status == ESGX_FAULT(ESGX_GP) || status == ESGX_FAULT(ESGX_PF);
}

/*
 * pages.c, all under the enclave's lock. An entry is 0, or a page's address
 * with its SECINFO type and the most that a mapping of it may allow.
 */
#define ESGX_ENTRY_TYPE ESGX_SECINFO_TYPE(7)

static inline u64 esgx_entry_page(u64 entry)
{
	return entry & PAGE_MASK;
}

static inline bool esgx_entry_is(u64 entry, enum esgx_page_type type)
{
	return entry && (entry & ESGX_ENTRY_TYPE) == ESGX_SECINFO_TYPE(type);
}

u64 esgx_pages_find(struct esgx_enclave *enclave, u64 linear);
/* Where to change the entry, which owns a reference to its page; or NULL. */
u64 *esgx_pages_slot(struct esgx_enclave *enclave, u64 linear);
void esgx_pages_replace(u64 *slot, u64 page);
bool esgx_pages_allow(struct esgx_enclave *enclave, u64 start, u64 end,
		      u64 access);
int esgx_pages_share(struct esgx_enclave *parent, struct esgx_enclave *child);
void esgx_pages_release(struct esgx_enclave *enclave);

static inline struct page *esgx_page_at(u64 address)
{
	return pfn_to_page(PHYS_PFN(address));
}

/* enclave.c */
struct esgx_enclave *esgx_enclave_alloc(void);
/* Accepts NULL. May sleep. */
void esgx_enclave_put(struct esgx_enclave *enclave);
bool esgx_enclave_contains(const struct esgx_enclave *enclave, u64 linear,
			   u64 length);
/* Whether an ioctl's range is whole pages of the enclave. */
bool esgx_range_is_valid(const struct esgx_enclave *enclave, u64 offset,
			 u64 length);
int esgx_enclave_access(struct esgx_enclave *enclave, u64 linear, void *buffer,
			int length, bool write);

/* build.c */
long esgx_ioctl_create(struct esgx_enclave *enclave, void __user *argument);
long esgx_ioctl_add_pages(struct esgx_enclave *enclave, void __user *argument);
long esgx_ioctl_init(struct esgx_enclave *enclave, void __user *argument);

/* modify.c */
long esgx_ioctl_restrict(struct esgx_enclave *enclave, void __user *argument);
long esgx_ioctl_modify_types(struct esgx_enclave *enclave,
			     void __user *argument);
long esgx_ioctl_remove(struct esgx_enclave *enclave, void __user *argument);
/* Under the lock. */
int esgx_augment(struct esgx_enclave *enclave, u64 linear);

/* space.c */
int esgx_mmap(struct file *file, struct vm_area_struct *vma);
/* These return a reference, or NULL. */
struct esgx_space *esgx_space_at(unsigned long address);
struct esgx_space *esgx_space_of(struct file *file);
struct esgx_enclave *esgx_enclave_of(struct file *file);
void esgx_space_put(struct esgx_space *space);
int esgx_space_grow(struct esgx_space *space, unsigned long address, u64 access,
		    unsigned long augmentations);

/* share.c */
int esgx_share(struct esgx_space *space, unsigned long address, bool write);
/* Ends all sharing, drops the enclave and frees @space. */
void esgx_share_end(struct esgx_space *space);

/* clone.c */
long esgx_ioctl_clone_bind(struct esgx_enclave *enclave, void __user *argument);
long esgx_ioctl_clone_abort(struct esgx_enclave *enclave);
/* The rest are under the enclave's lock. */
int esgx_sync_page_add(struct esgx_enclave *enclave);
int esgx_sync_page_drain(struct esgx_enclave *enclave);
int esgx_cache_refill(struct esgx_enclave *enclave);
void esgx_clone_begin(struct esgx_enclave *enclave);
void esgx_clone_abort_if_orphaned(struct esgx_enclave *enclave);
/* In fork(): the clone, an error, or NULL if this thread asked for none. */
struct esgx_enclave *esgx_clone_if_bound(struct esgx_enclave *parent);
/* After EDESTROY. */
void esgx_clone_release(struct esgx_enclave *enclave);

/* trap.c */
extern struct notifier_block esgx_trap_notifier;

#endif
