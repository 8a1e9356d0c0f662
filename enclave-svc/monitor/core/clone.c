// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * From ECLONE to ECINIT. The child gets copies of the pages that the monitor
 * itself writes to, called metadata, and shares the rest. Each ECLONE yields at
 * most one child, and tells both enclaves which they are.
 */
#include "clone.h"
#include "sealed/crypto.h"

#define METADATA_ALIGNMENT 64

#define for_each_tcs(linear, enclave)                              \
	for ((linear) = (enclave)->first_tcs; (linear) != NOWHERE; \
	     (linear) = tcs_notes(enclave_memory(enclave, linear))->next_tcs)

/* Too large for the stack. */
static struct esgx_clone_request request;

/* Returns 1 if that changed anything: threads may have frames in common. */
static u64 mark_page(struct enclave *enclave, u64 linear, enum page_kind kind,
		     u64 mark)
{
	u64 *slot = pagetable_slot(enclave, linear);

	if (!slot || !*slot || epcm_kind(*slot & PTE_ADDRESS) != kind ||
	    (*slot & PTE_METADATA) == mark)
		return 0;
	pagetable_store(enclave, linear, slot, *slot ^ PTE_METADATA);
	return 1;
}

static u64 mark_metadata(struct enclave *enclave, u64 mark)
{
	u64 tcs, changed = 0, pages[MAX_FRAME_PAGES];

	for_each_tcs(tcs, enclave) {
		unsigned int count = frame_pages(
			enclave, enclave_memory(enclave, tcs), pages);

		changed += mark_page(enclave, tcs, PAGE_TCS, mark);
		while (count--)
			changed += mark_page(enclave, pages[count], PAGE_REG,
					     mark);
	}
	return changed;
}

u32 monitor_eclone(struct thread *thread)
{
	struct esgx_regs *regs = &thread->context.regs;
	struct enclave *enclave = thread->enclave;
	struct esgx_clone_metadata *metadata = &enclave->clone.metadata;
	void *output;
	u32 status;

	if (!is_canonical(regs->rbx) || regs->rcx % METADATA_ALIGNMENT)
		return thread_fault(thread, ESGX_GP);
	status = thread_access_host(thread, regs->rcx, ESGX_SECINFO_W, &output);
	if (status)
		return status;
	if (enclave->cpus != BIT_ULL(monitor.cpu))
		return ESGX_ERROR(ESGX_ENCLAVE_ACT);
	if (sealed_random(metadata->token, sizeof(metadata->token)))
		return thread_fault(thread, ESGX_GP);

	metadata->total_pages = enclave->pages;
	metadata->metadata_pages = mark_metadata(enclave, PTE_METADATA);
	memcpy(output, metadata, sizeof(*metadata));
	enclave->state = ENCLAVE_FROZEN;

	enclave->clone.frame = frame_address(thread, thread->tcs->cssa++);
	thread_set_result(thread, 0);
	frame_save(thread, enclave->clone.frame, NULL);
	thread_leave(thread, regs->rbx, ESGX_EXIT_CLONE);
	return ESGX_OK;
}

static void thaw(struct enclave *parent, u64 outcome)
{
	frame_registers(parent, parent->clone.frame)->regs.rdx = outcome;
	mark_metadata(parent, 0);
	parent->state = ENCLAVE_READY;
}

static void part(struct enclave *enclave)
{
	if (enclave->clone.partner)
		enclave->clone.partner->clone.partner = NULL;
	enclave->clone.partner = NULL;
}

void clone_abandon(struct enclave *enclave)
{
	part(enclave);
	if (enclave->state == ENCLAVE_FROZEN)
		thaw(enclave, ESGX_CLONE_ABORTED);
}

u32 monitor_ecabort(const struct call_args *args)
{
	struct enclave *parent;
	u32 status = enclave_find(&parent, args->rcx) ?:
			     enclave_check_state(parent, ENCLAVE_FROZEN);

	if (!status)
		clone_abandon(parent);
	return status;
}

static u32 find_parent(struct enclave **parent, struct esgx_clone_info *info,
		       u64 address)
{
	u32 status = guest_get(info, address) ?:
			     enclave_find(parent, info->parent_secs);

	if (status)
		return status;
	if ((*parent)->state != ENCLAVE_FROZEN ||
	    !sealed_equal(&info->metadata, &(*parent)->clone.metadata,
			  sizeof(info->metadata)))
		return FAULT_GP;
	return ESGX_OK;
}

u32 monitor_eccreate(const struct call_args *args)
{
	struct enclave *parent, *child;
	struct esgx_clone_info info;
	u32 status = find_parent(&parent, &info, args->rcx);

	if (status)
		return status;
	if (parent->clone.partner)
		return ESGX_ERROR(ESGX_CHILD_PRESENT);
	status = enclave_create(info.child_secs, &parent->id, ENCLAVE_UNBORN);
	if (status)
		return status;
	child = monitor_memory(info.child_secs);
	child->clone.partner = parent;
	parent->clone.partner = child;
	return ESGX_OK;
}

static u32 read_request(struct enclave **child, const struct call_args *args)
{
	u32 status = guest_read(&request, args->rcx, sizeof(request), PAGE) ?:
			     enclave_find(child, args->rdx);

	if (status)
		return status;
	if ((*child)->state != ENCLAVE_UNBORN || !(*child)->clone.partner ||
	    request.kind > ESGX_METADATA_SSA)
		return FAULT_GP;
	return ESGX_OK;
}

/* The parent's page, if it is metadata of the request's kind. */
static const struct epcm_entry *find_metadata(const struct enclave *child,
					      u64 linear)
{
	u64 entry = pagetable_get(child->clone.partner, linear);
	const struct epcm_entry *page = epcm_of(entry & PTE_ADDRESS);

	if (!(entry & PTE_METADATA) ||
	    (page->kind == PAGE_TCS) != (request.kind == ESGX_METADATA_TCS))
		return NULL;
	return page;
}

static void list_if_lacking(const struct enclave *child, u64 linear)
{
	unsigned int i;

	if (request.count == ESGX_CLONE_REQUEST_PAGES ||
	    !find_metadata(child, linear) || pagetable_get(child, linear))
		return;
	for (i = 0; i < request.count; i++)
		if (request.entries[i].linear == linear)
			return;
	request.entries[request.count++] =
		(struct esgx_clone_entry){ .linear = linear };
}

u32 monitor_ecloneinfo(const struct call_args *args)
{
	u64 tcs, pages[MAX_FRAME_PAGES];
	struct enclave *child, *parent;
	u32 status = read_request(&child, args);

	if (status)
		return status;
	parent = child->clone.partner;
	request.count = request.next = 0;
	for_each_tcs(tcs, parent) {
		unsigned int count =
			frame_pages(parent, enclave_memory(parent, tcs), pages);

		list_if_lacking(child, tcs);
		while (count--)
			list_if_lacking(child, pages[count]);
	}
	return guest_write(args->rcx, &request, sizeof(request), PAGE);
}

static u32 claim(struct enclave *child, const struct esgx_clone_entry *entry)
{
	const struct epcm_entry *original = find_metadata(child, entry->linear);

	if (!original)
		return FAULT_GP;
	return enclave_add_page(child, entry->linear, entry->page,
				original->kind, original->flags);
}

u32 monitor_ecadd(const struct call_args *args)
{
	struct enclave *child;
	u32 status = read_request(&child, args);
	u16 claimed;

	if (status)
		return status;
	if (request.count > ESGX_CLONE_REQUEST_PAGES ||
	    request.next > request.count)
		return FAULT_GP;
	for (claimed = request.next; claimed < request.count; claimed++) {
		status = claim(child, &request.entries[claimed]);
		if (status)
			break;
	}
	platform_flush_guest();
	for (; request.next < claimed; request.next++) {
		u64 linear = request.entries[request.next].linear;

		memcpy(enclave_memory(child, linear),
		       enclave_memory(child->clone.partner, linear), PAGE);
	}
	return guest_write(args->rcx + offsetof(struct esgx_clone_request, next), &request.next, sizeof(request.next), 1) ?:
		       status;
}

static u64 next_table(u64 linear)
{
	return (linear | (LEAF_TABLE_SPAN - 1)) + 1;
}

static bool make_tables(struct enclave *child, const struct enclave *parent)
{
	u64 linear = parent->id.user.base;

	for (; pagetable_next(parent, &linear, enclave_end(parent));
	     linear = next_table(linear))
		if (!pagetable_make_slot(child, linear))
			return false;
	return true;
}

/* Neither enclave has a thread inside, so there is nothing to flush. */
static void share_pages(struct enclave *child, struct enclave *parent)
{
	u64 linear = parent->id.user.base;
	u64 *from;

	while ((from = pagetable_next(parent, &linear, enclave_end(parent)))) {
		u64 *to = pagetable_slot(child, linear);
		const u64 end = next_table(linear);

		for (; linear < end; linear += PAGE, from++, to++) {
			const u64 entry = *from & ~PTE_WRITE;
			struct epcm_entry *page = epcm_of(entry & PTE_ADDRESS);

			if ((entry & (PTE_ENCLAVE | PTE_METADATA)) !=
			    PTE_ENCLAVE)
				continue;
			page->owner = 0;
			page->users++;
			pagetable_store(parent, linear, from, entry);
			pagetable_store(child, linear, to, entry);
		}
	}
}

u32 monitor_ecinit(const struct call_args *args)
{
	struct enclave *parent, *child;
	struct esgx_clone_info info;
	u32 status = find_parent(&parent, &info, args->rcx) ?:
			     enclave_find(&child, info.child_secs);

	if (status)
		return status;
	if (child != parent->clone.partner ||
	    child->pages != info.metadata.metadata_pages)
		return FAULT_GP;
	/* Tables for the parent's host memory must not count as the child's. */
	sync_forget_host(parent);
	if (!make_tables(child, parent))
		return ESGX_ERROR(ESGX_NO_MEMORY);

	share_pages(child, parent);
	child->pages = parent->pages;
	child->handler = parent->handler;
	child->first_tcs = parent->first_tcs;
	frame_registers(child, parent->clone.frame)->regs.rdx =
		ESGX_CLONE_CHILD;
	child->state = ENCLAVE_READY;
	part(parent);
	thaw(parent, ESGX_CLONE_PARENT);
	return ESGX_OK;
}
