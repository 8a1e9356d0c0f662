// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Mappings of an enclave. They never have page table entries: they reserve the
 * addresses, lead from a TCS's address to its enclave, and carry permissions.
 */
#include "driver.h"

#include <linux/file.h>
#include <linux/mman.h>

#define VM_ESGX (VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTDUMP)

static_assert(VM_READ == ESGX_SECINFO_R && VM_WRITE == ESGX_SECINFO_W &&
	      VM_EXEC == ESGX_SECINFO_X);

static const struct vm_operations_struct esgx_vm_ops;
static atomic64_t last_space_id;

static struct esgx_space *find_space(struct esgx_file *state,
				     struct mm_struct *mm)
{
	struct esgx_space *space;

	lockdep_assert_held(&state->lock);
	list_for_each_entry(space, &state->spaces, link) {
		if (space->mm == mm) {
			kref_get(&space->references);
			return space;
		}
	}
	return NULL;
}

static struct esgx_enclave *get_enclave(struct esgx_enclave *enclave)
{
	if (enclave)
		kref_get(&enclave->references);
	return enclave;
}

static struct esgx_space *add_space(struct vm_area_struct *vma)
{
	struct esgx_file *state = vma->vm_file->private_data;
	struct esgx_space *space = kzalloc(sizeof(*space), ESGX_GFP);

	if (!space)
		return NULL;
	kref_init(&space->references);
	spin_lock_init(&space->share_lock);
	space->file = get_file(vma->vm_file);
	space->mm = vma->vm_mm;
	space->id = atomic64_inc_return(&last_space_id);
	space->clone_result = -ENODATA;
	list_add(&space->link, &state->spaces);
	return space;
}

static void release_space(struct kref *references)
{
	struct esgx_space *space =
		container_of(references, struct esgx_space, references);
	struct file *file = space->file;
	struct esgx_file *state = file->private_data;

	list_del(&space->link);
	mutex_unlock(&state->lock);
	esgx_share_end(space);
	fput(file);
}

void esgx_space_put(struct esgx_space *space)
{
	struct esgx_file *state = space->file->private_data;

	kref_put_mutex(&space->references, release_space, &state->lock);
}

struct esgx_space *esgx_space_of(struct file *file)
{
	struct esgx_file *state = file->private_data;
	struct esgx_space *space;

	mutex_lock(&state->lock);
	space = find_space(state, current->mm);
	mutex_unlock(&state->lock);
	return space;
}

struct esgx_enclave *esgx_enclave_of(struct file *file)
{
	struct esgx_file *state = file->private_data;
	struct esgx_enclave *enclave;
	struct esgx_space *space;

	mutex_lock(&state->lock);
	space = find_space(state, current->mm);
	enclave = get_enclave(space ? space->enclave : state->enclave);
	mutex_unlock(&state->lock);
	if (space)
		esgx_space_put(space);
	return enclave;
}

static struct esgx_space *space_behind(const struct vm_area_struct *vma)
{
	struct esgx_space *space;

	if (!vma || vma->vm_ops != &esgx_vm_ops)
		return NULL;
	space = vma->vm_private_data;
	return space && space->enclave ? space : NULL;
}

struct esgx_space *esgx_space_at(unsigned long address)
{
	struct esgx_space *space;

	mmap_read_lock(current->mm);
	space = space_behind(vma_lookup(current->mm, address));
	if (space)
		kref_get(&space->references);
	mmap_read_unlock(current->mm);
	return space;
}

/* Has the monitor apply a mapping's permissions, as a page table would. */
static int limit(struct esgx_space *space, u64 start, u64 end, u64 access)
{
	struct esgx_enclave *enclave = space->enclave;

	start = max(start, enclave->base);
	end = min(end, enclave->base + enclave->size);
	if (start >= end || (enclave->attributes & ESGX_ATTR_RUNTIME))
		return 0;
	if (access & VM_WRITE)
		access |= VM_READ;
	return esgx_errno(esgx_sync(enclave, space->id, start,
				    (end - start) / PAGE_SIZE, 0,
				    ESGX_SECINFO_SYNC | access));
}

static int protect(struct esgx_space *space, u64 start, u64 end,
		   unsigned long flags)
{
	struct esgx_enclave *enclave = space->enclave;
	u64 access = flags & VM_ACCESS_FLAGS;
	int error = -EACCES;

	/* As in Linux: it would make every readable page executable. */
	if (current->personality & READ_IMPLIES_EXEC)
		return -EACCES;
	mutex_lock(&enclave->lock);
	if (esgx_pages_allow(enclave, start, end, access))
		error = limit(space, start, end, access);
	mutex_unlock(&enclave->lock);
	return error;
}

/*
 * For a fault inside the enclave's range: adds a page if the mapping allows
 * @access and there is none. @augmentations is from before the thread entered.
 */
int esgx_space_grow(struct esgx_space *space, unsigned long address, u64 access,
		    unsigned long augmentations)
{
	struct esgx_enclave *enclave = space->enclave;
	struct vm_area_struct *vma;
	int error = -EFAULT;

	address &= PAGE_MASK;
	mmap_read_lock(space->mm);
	mutex_lock(&enclave->lock);
	vma = vma_lookup(space->mm, address);
	if (space_behind(vma) != space || !(vma->vm_flags & access))
		goto out;
	if (esgx_pages_find(enclave, address)) {
		/* Another thread may have added it since the fault. */
		if (enclave->augmentations != augmentations)
			error = 0;
		goto out;
	}
	error = esgx_augment(enclave, address);
	if (!error && (~vma->vm_flags & VM_ACCESS_FLAGS))
		error = limit(space, address, address + PAGE_SIZE,
			      vma->vm_flags & VM_ACCESS_FLAGS);
out:
	mutex_unlock(&enclave->lock);
	mmap_read_unlock(space->mm);
	return error;
}

/* Gives a new process its parent's enclave, or a clone of it. */
static void inherit(struct esgx_space *child, struct esgx_space *parent)
{
	struct esgx_file *state = parent->file->private_data;
	struct esgx_enclave *clone;

	if (!parent->enclave)
		return;
	mutex_lock(&parent->enclave->lock);
	clone = esgx_clone_if_bound(parent->enclave);
	mutex_unlock(&parent->enclave->lock);
	if (!clone) {
		child->enclave = get_enclave(parent->enclave);
		return;
	}
	child->clone_result = PTR_ERR_OR_ZERO(clone);
	WRITE_ONCE(parent->clone_result, child->clone_result);
	if (IS_ERR(clone))
		return;
	child->enclave = clone;
	/* Or the child's open file would keep its dead parent's memory. */
	esgx_enclave_put(state->enclave);
	state->enclave = NULL;
}

/* @vma is a copy, made by a split or by fork(). */
static void esgx_vma_open(struct vm_area_struct *vma)
{
	struct esgx_space *original = vma->vm_private_data, *space;
	struct esgx_file *state = vma->vm_file->private_data;

	if (!original)
		return;
	mutex_lock(&state->lock);
	space = find_space(state, vma->vm_mm);
	if (!space) {
		space = add_space(vma);
		if (space)
			inherit(space, original);
		else
			WRITE_ONCE(original->clone_result, -ENOMEM);
	}
	mutex_unlock(&state->lock);
	vma->vm_private_data = space;
}

static void esgx_vma_close(struct vm_area_struct *vma)
{
	if (vma->vm_private_data)
		esgx_space_put(vma->vm_private_data);
}

static vm_fault_t esgx_vma_fault(struct vm_fault *fault)
{
	return VM_FAULT_SIGBUS;
}

static int esgx_vma_mprotect(struct vm_area_struct *vma, unsigned long start,
			     unsigned long end, unsigned long flags)
{
	struct esgx_space *space = space_behind(vma);

	return space ? protect(space, start, end, flags) : -EACCES;
}

static int esgx_vma_access(struct vm_area_struct *vma, unsigned long address,
			   void *buffer, int length, int write)
{
	struct esgx_space *space = space_behind(vma);

	if (!space)
		return -EFAULT;
	return esgx_enclave_access(space->enclave, address, buffer, length,
				   write);
}

static const struct vm_operations_struct esgx_vm_ops = {
	.open = esgx_vma_open,
	.close = esgx_vma_close,
	.fault = esgx_vma_fault,
	.mprotect = esgx_vma_mprotect,
	.access = esgx_vma_access,
};

int esgx_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct esgx_file *state = file->private_data;
	struct esgx_space *space;
	int error = -ENODEV;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	mutex_lock(&state->lock);
	space = find_space(state, vma->vm_mm);
	if (!space) {
		space = add_space(vma);
		if (space)
			space->enclave = get_enclave(state->enclave);
	}
	mutex_unlock(&state->lock);
	if (!space)
		return -ENOMEM;
	if (space->enclave)
		error = protect(space, vma->vm_start, vma->vm_end,
				vma->vm_flags);
	if (error) {
		esgx_space_put(space);
		return error;
	}

	/* This macro came with the accessors, in Linux 6.3. */
#ifdef VM_LOCKED_MASK
	vm_flags_set(vma, VM_ESGX);
#else
	vma->vm_flags |= VM_ESGX;
#endif
	vma->vm_ops = &esgx_vm_ops;
	vma->vm_private_data = space;
	return 0;
}
