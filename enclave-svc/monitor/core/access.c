// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Memory as a thread sees it, with the faults that SGX would give: the host's
 * page table speaks first, and then the EPCM.
 */
#include "clone.h"

u32 thread_fault(struct thread *thread, u32 vector)
{
	thread->fault = (struct fault){ .vector = vector };
	return ESGX_FAULT(vector);
}

u32 thread_page_fault(struct thread *thread, u64 linear, u32 error_code)
{
	thread->fault = (struct fault){ .vector = ESGX_PF,
					.error_code = error_code | ESGX_PF_USER,
					.address = linear };
	return FAULT_PF;
}

static u32 refuse(struct thread *thread, u64 linear, u64 right, u32 why)
{
	if (right == ESGX_SECINFO_W)
		why |= ESGX_PF_WRITE;
	if (right == ESGX_SECINFO_X)
		why |= ESGX_PF_FETCH;
	return thread_page_fault(thread, linear, why);
}

u32 thread_access(struct thread *thread, u64 linear, u64 right, void **memory)
{
	struct enclave *enclave = thread->enclave;
	u64 entry, denied;

	if (!enclave_has(enclave, linear))
		return thread_fault(thread, ESGX_GP);
	if (thread->is_in_user_mode && !range_has(&enclave->id.user, linear))
		return refuse(thread, linear, right, 0);
	entry = pagetable_get(enclave, linear);
	denied = (entry & PTE_DENIED) >> PTE_DENIED_SHIFT;
	if (!entry || denied & ESGX_SECINFO_R)
		return refuse(thread, linear, right, 0);
	if (denied & right)
		return refuse(thread, linear, right, ESGX_PF_PRESENT);
	if (!(epcm_rights(epcm_of(entry & PTE_ADDRESS)) & right))
		return refuse(thread, linear, right,
			      ESGX_PF_PRESENT | ESGX_PF_SGX);

	if (right == ESGX_SECINFO_W && !(entry & PTE_WRITE)) {
		u32 status = clone_unshare(enclave, linear & -PAGE);

		if (status)
			return status;
		entry = pagetable_get(enclave, linear);
	}
	*memory = monitor_memory((entry & PTE_ADDRESS) + linear % PAGE);
	return ESGX_OK;
}

u32 thread_access_host(struct thread *thread, u64 linear, u64 right,
		       void **memory)
{
	u64 entry = pagetable_get(thread->enclave, linear);

	if (right == ESGX_SECINFO_X || !is_canonical(linear) ||
	    enclave_has(thread->enclave, linear))
		return thread_fault(thread, ESGX_GP);
	if (!(entry & (right == ESGX_SECINFO_W ? PTE_WRITE : PTE_PRESENT))) {
		refuse(thread, linear, right, entry ? ESGX_PF_PRESENT : 0);
		thread->fault.is_for_host = true;
		return FAULT_PF;
	}
	*memory = monitor_memory((entry & PTE_ADDRESS) + linear % PAGE);
	return ESGX_OK;
}

static bool is_misplaced(u64 linear, size_t size, size_t alignment)
{
	return linear % alignment || size > PAGE - linear % PAGE;
}

u32 thread_read(struct thread *thread, void *to, u64 linear, size_t size,
		size_t alignment)
{
	void *memory;
	u32 status;

	if (is_misplaced(linear, size, alignment))
		return thread_fault(thread, ESGX_GP);
	status = thread_access(thread, linear, ESGX_SECINFO_R, &memory);
	if (status)
		return status;
	memcpy(to, memory, size);
	/* Other threads can write to the original. */
	asm volatile("" : : "r"(to) : "memory");
	return ESGX_OK;
}

u32 thread_output(struct thread *thread, void **memory, u64 linear, size_t size,
		  size_t alignment)
{
	if (is_misplaced(linear, size, alignment))
		return thread_fault(thread, ESGX_GP);
	return thread_access(thread, linear, ESGX_SECINFO_W, memory);
}

/* The tables may have changed since the processor looked, so only they count. */
u32 thread_explain_page_fault(struct thread *thread)
{
	u64 linear = thread->context.fault_address, right = ESGX_SECINFO_R;
	void *memory;

	/* Only what SGX forbids, such as IRET, acts as the supervisor. */
	if (!(thread->context.error_code & ESGX_PF_USER))
		return thread_fault(thread, ESGX_UD);
	if (thread->context.error_code & ESGX_PF_WRITE)
		right = ESGX_SECINFO_W;
	if (thread->context.error_code & ESGX_PF_FETCH)
		right = ESGX_SECINFO_X;
	if (enclave_has(thread->enclave, linear))
		return thread_access(thread, linear, right, &memory);
	if (thread->is_in_user_mode)
		return refuse(thread, linear, right, 0);
	return thread_access_host(thread, linear, right, &memory);
}
