// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The instructions that an enclave runs and the processor lacks or refuses, and
 * those of ENCLU's leaves that leave the enclave or change its pages.
 */
#include "clone.h"

#define SECINFO_FLAGS                                              \
	(ESGX_SECINFO_RWX | SECINFO_UNACCEPTED | ESGX_SECINFO_PR | \
	 ESGX_SECINFO_TYPE_MASK)

void thread_set_result(struct thread *thread, u32 code)
{
	struct esgx_regs *regs = &thread->context.regs;

	regs->rax = code;
	regs->rflags &= ~RFLAGS_ARITHMETIC;
	if (code)
		regs->rflags |= RFLAGS_ZF;
}

static u32 eexit(struct thread *thread)
{
	u64 target = thread->context.regs.rbx;

	if (!is_canonical(target))
		return thread_fault(thread, ESGX_GP);
	thread_leave(thread, target, ESGX_EXIT_EEXIT);
	return ESGX_OK;
}

/* RBX is a secinfo, and RCX a page that must be there. */
static u32 read_page_operands(struct thread *thread, u64 *flags, u64 allowed)
{
	const struct esgx_regs *regs = &thread->context.regs;
	struct esgx_secinfo secinfo;
	u32 status = thread_read(thread, &secinfo, regs->rbx, sizeof(secinfo),
				 __alignof__(secinfo));

	if (status)
		return status;
	if (secinfo_parse(flags, &secinfo, allowed) || regs->rcx % PAGE ||
	    !enclave_has(thread->enclave, regs->rcx))
		return thread_fault(thread, ESGX_GP);
	if (!pagetable_get(thread->enclave, regs->rcx))
		return thread_page_fault(thread, regs->rcx, 0);
	return ESGX_OK;
}

/* Replaces the @mask bits of the page's EPCM flags. */
static u32 change_flags(struct enclave *enclave, u64 linear, u64 mask,
			u64 flags)
{
	u32 status = clone_unshare(enclave, linear);
	struct epcm_entry *page;
	u64 before;

	if (status)
		return status;
	page = enclave_page(enclave, linear);
	before = epcm_rights(page);
	page->flags = (page->flags & ~mask) | (flags & mask);
	enclave_map_page(enclave, pagetable_get(enclave, linear) & PTE_ADDRESS);
	if (before & ~epcm_rights(page))
		pagetable_flush(enclave);
	return ESGX_OK;
}

static bool can_be_accepted(u64 flags)
{
	u64 change = flags & (SECINFO_UNACCEPTED | ESGX_SECINFO_PR);

	switch (epcm_kind_of_secinfo(flags)) {
	case PAGE_REG:
		return change && !(change & ESGX_SECINFO_MODIFIED);
	case PAGE_TCS:
	case PAGE_TRIM:
		return change == ESGX_SECINFO_MODIFIED;
	default:
		return false;
	}
}

static u32 eaccept(struct thread *thread)
{
	const u64 linear = thread->context.regs.rcx;
	struct enclave *enclave = thread->enclave;
	const struct epcm_entry *page;
	enum page_kind kind;
	u64 flags;
	u32 status = read_page_operands(thread, &flags, SECINFO_FLAGS);

	/* That is how an enclave asks for EAUG. */
	if (status == FAULT_PF && thread->fault.address == linear &&
	    !pagetable_get(enclave, linear))
		thread->fault.is_for_host = true;
	if (status)
		return status;
	if (!can_be_accepted(flags))
		return thread_fault(thread, ESGX_GP);
	page = enclave_page(enclave, linear);
	kind = epcm_kind_of_secinfo(flags);
	if (page->kind != kind ||
	    (page->flags ^ flags) & (ESGX_SECINFO_RWX | SECINFO_UNACCEPTED))
		return ESGX_ERROR(ESGX_PAGE_ATTRIBUTES_MISMATCH);
	if (kind == PAGE_TCS) {
		const struct esgx_tcs *tcs = enclave_memory(enclave, linear);

		if (!tcs_is_valid(enclave, tcs, linear) ||
		    tcs->cssa >= tcs->nssa)
			return thread_fault(thread, ESGX_GP);
	}

	status = change_flags(enclave, linear,
			      SECINFO_UNACCEPTED | ESGX_SECINFO_PR, 0);
	if (!status && kind == PAGE_TCS)
		enclave_link_tcs(enclave, linear);
	return status;
}

/* EMODPE adds rights, and EMODP sets them. */
static u32 change_rights(struct thread *thread, bool only_adds)
{
	const u64 linear = thread->context.regs.rcx;
	const struct epcm_entry *page;
	u64 flags;
	u32 status = read_page_operands(thread, &flags, SECINFO_FLAGS);

	if (status)
		return status;
	page = enclave_page(thread->enclave, linear);
	if (page->kind != PAGE_REG || page->flags & SECINFO_UNACCEPTED)
		return thread_page_fault(thread, linear,
					 ESGX_PF_PRESENT | ESGX_PF_SGX);
	if (only_adds)
		flags |= page->flags;
	if (!rights_are_valid(flags))
		return thread_fault(thread, ESGX_GP);
	if (~flags & SECINFO_RW && frame_is_pinned(thread->enclave, linear))
		return ESGX_ERROR(ESGX_EPC_PAGE_CONFLICT);
	return change_flags(thread->enclave, linear, ESGX_SECINFO_RWX, flags);
}

static u32 emodpe(struct thread *thread)
{
	return change_rights(thread, true);
}

static u32 emodp(struct thread *thread)
{
	return change_rights(thread, false);
}

#define LEAF_HAS_RESULT 0x1 /* success sets RAX and the flags too */
#define LEAF_USES_KEYS 0x2

static const struct leaf {
	u32 number;
	u32 traits;
	u32 (*run)(struct thread *thread);
	/* Attributes. */
	u64 required, forbidden;
} leaves[] = {
	{ ESGX_EEXIT, 0, eexit, 0, 0 },
	{ ESGX_ESWITCH, 0, monitor_eswitch, ESGX_ATTR_RUNTIME, 0 },
	{ ESGX_ERAISE, 0, monitor_eraise, ESGX_ATTR_RUNTIME, 0 },
	{ ESGX_ESETUSSA, LEAF_HAS_RESULT, monitor_esetussa, ESGX_ATTR_RUNTIME,
	  0 },
	{ ESGX_ESETTIMER, LEAF_HAS_RESULT, monitor_esettimer, ESGX_ATTR_RUNTIME,
	  0 },
	{ ESGX_EMODP, LEAF_HAS_RESULT, emodp, ESGX_ATTR_RUNTIME, 0 },
	{ ESGX_EMODPE, 0, emodpe, 0, ESGX_ATTR_RUNTIME },
	{ ESGX_EACCEPT, LEAF_HAS_RESULT, eaccept, 0, 0 },
	{ ESGX_EREPORT, LEAF_USES_KEYS, monitor_ereport, 0, 0 },
	{ ESGX_EGETKEY, LEAF_HAS_RESULT | LEAF_USES_KEYS, monitor_egetkey, 0,
	  0 },
	{ ESGX_ESMPROV, LEAF_HAS_RESULT | LEAF_USES_KEYS, monitor_esmprov,
	  ESGX_ATTR_PROVISIONKEY, ESGX_ATTR_DEBUG | ESGX_ATTR_RUNTIME },
#if MONITOR_CLONE
	{ ESGX_ECLONE, 0, monitor_eclone, ESGX_ATTR_CLONE, 0 },
#endif
};

static const struct leaf *find_leaf(const struct enclave *enclave, u32 number)
{
	const struct leaf *leaf;

	for (leaf = leaves; leaf < leaves + ARRAY_SIZE(leaves); leaf++)
		if (leaf->number == number &&
		    !(leaf->required & ~enclave->id.attributes) &&
		    !enclave_is(enclave, leaf->forbidden))
			return leaf;
	return NULL;
}

/* Whether the instruction is over, as against faulted or to be run again. */
static bool completes(u32 status)
{
	return status < ESGX_FAULT(0) &&
	       status != ESGX_ERROR(ESGX_NO_CACHE_PAGE) &&
	       status != ESGX_ERROR(ESGX_SYNC_PAGE_FULL);
}

static u32 enclu(struct thread *thread)
{
	const struct leaf *leaf;
	u32 status;

	if (thread->is_in_user_mode)
		return thread_fault(thread, ESGX_UD);
	leaf = find_leaf(thread->enclave, thread->context.regs.rax);
	if (!leaf)
		return thread_fault(thread, ESGX_GP);

	if (leaf->traits & LEAF_USES_KEYS)
		monitor_borrow_vectors();
	status = leaf->run(thread);
	if (leaf->traits & LEAF_USES_KEYS)
		monitor_return_vectors();

	if (!completes(status))
		return status;
	if (status)
		thread_set_result(thread, status - ESGX_ERROR(0));
	else if (leaf->traits & LEAF_HAS_RESULT)
		thread_set_result(thread, 0);
	return ESGX_OK;
}

static u32 int3(struct thread *thread)
{
	return thread_fault(thread, ESGX_BP);
}

static const struct instruction {
	u8 size;
	u8 bytes[3];
	u32 (*run)(struct thread *thread);
} instructions[] = {
	{ ESGX_ENCLU_BYTES, { 0x0f, 0x01, 0xd7 }, enclu },
	{ 2, { 0x0f, 0x05 }, monitor_syscall },
	{ 3, { 0x48, 0x0f, 0x07 }, monitor_sysret },
	{ 1, { 0xcc }, int3 },
};

/*
 * Reads no byte that the processor did not need too. So if one has gone, the
 * guest took it since, and the processor would now fault on it as well.
 */
static u32 decode(struct thread *thread, const struct instruction **found)
{
	const struct instruction *candidate = instructions;
	u8 fetched[sizeof(candidate->bytes)];
	unsigned int known = 0, i;

	for (; candidate < instructions + ARRAY_SIZE(instructions);
	     candidate++) {
		for (i = 0; i < candidate->size; i++) {
			if (i == known) {
				void *byte;
				u32 status = thread_access(
					thread, thread->context.regs.rip + i,
					ESGX_SECINFO_X, &byte);

				if (status)
					return status;
				fetched[known++] = *(volatile u8 *)byte;
			}
			if (fetched[i] != candidate->bytes[i])
				break;
		}
		if (i == candidate->size) {
			*found = candidate;
			return ESGX_OK;
		}
	}
	return thread_fault(thread, ESGX_UD);
}

u32 thread_emulate(struct thread *thread)
{
	const struct instruction *instruction = NULL;
	const u64 rip = thread->context.regs.rip;
	u32 status = decode(thread, &instruction);

	if (!instruction)
		return status;
	thread->context.regs.rip += instruction->size;
	status = instruction->run(thread);
	/* #BP is a trap, and reports the next instruction. */
	if (status && status != ESGX_FAULT(ESGX_BP))
		thread->context.regs.rip = rip;
	return status;
}
