// SPDX-License-Identifier: GPL-2.0-or-later
/* The reverse map, the nested page tables that enforce it, and its instructions. */
#include "machine.h"

#define RMP_INSTRUCTION_BYTES 4
#define RFLAGS_CF 0x001
#define RFLAGS_ZF 0x040
#define RFLAGS_ARITHMETIC 0x8d5
#define CIPHERTEXT 0xc5
#define NOTICES 4
/* A host may lack a large page, so it does for one in this many. */
#define FRAGMENTED_EVERY 64
#define SHARED_VIEW SNP_VMPLS

struct rmp_entry {
	bool is_memory : 1;
	bool is_private : 1;
	bool is_valid : 1;
	bool is_large : 1;
	bool is_vmsa : 1;
	bool is_busy : 1;
	u8 rights[SNP_VMPLS]; /* RMPADJUST's, from bit 0 */
};

static bool rmp_busy;
static struct rmp_entry *rmp;
static u64 page_count;
static u64 *views[SNP_VMPLS + 1];
static u64 *roots[SNP_VMPLS][2];
static u8 *hole, *all_ones;

static u64 *add_tables(u64 *pages)
{
	u64 count = svm_round_up(page_count / PTES_PER_TABLE, PTES_PER_TABLE);

	return svm_npt_add_level(svm_npt_add_level(pages, page_count, count),
				 count, PTES_PER_TABLE);
}

/* Through #VC, Linux would spend most of its time on timer interrupts. */
static void pass_apic_through(u64 *gigabytes)
{
	u64 *directory = svm_allocate(PAGE_BYTES);

	directory[APIC_ADDRESS % GIB / LARGE_PAGE_BYTES] =
		APIC_ADDRESS | NPT_ALL | PTE_LARGE | PTE_NO_EXECUTE;
	gigabytes[APIC_ADDRESS / GIB] = (u64)directory | NPT_ALL;
}

void rmp_allocate(void)
{
	u64 halves[SNP_VMPLS + 1];

	if (svm_memory.ram_end > 3 * GIB)
		svm_panic("not modelled: RAM above 3 GiB");
	page_count =
		svm_round_up(svm_memory.ram_end, LARGE_PAGE_BYTES) / PAGE_BYTES;
	rmp = svm_allocate(page_count * sizeof(*rmp));
	for (int view = 0; view <= SHARED_VIEW; view++) {
		views[view] = svm_allocate(page_count * sizeof(u64));
		halves[view] = (u64)add_tables(views[view]) | NPT_ALL;
	}
	pass_apic_through(svm_pointer(halves[SHARED_VIEW] & PTE_ADDRESS));
	/* With paging off, every access is private. */
	for (int vmpl = 0; vmpl < SNP_VMPLS; vmpl++) {
		for (int is_paging = 0; is_paging < 2; is_paging++) {
			u64 *root = svm_allocate(PAGE_BYTES);

			root[0] = halves[is_paging ? SHARED_VIEW : vmpl];
			root[1] = halves[vmpl];
			roots[vmpl][is_paging] = root;
		}
	}
	hole = memcpy(svm_allocate(HOLE_END - HOLE_START),
		      svm_pointer(HOLE_START), HOLE_END - HOLE_START);
	all_ones = memset(svm_allocate(PAGE_BYTES), 0xff, PAGE_BYTES);
}

u64 rmp_root(unsigned int vmpl, bool is_paging)
{
	return (u64)roots[vmpl][is_paging];
}

static struct rmp_entry *entry_of(u64 address)
{
	return &rmp[address / PAGE_BYTES];
}

bool rmp_is_memory(u64 address)
{
	return address / PAGE_BYTES < page_count &&
	       entry_of(address)->is_memory;
}

void *rmp_frame(u64 address)
{
	if (address >= HOLE_START && address < HOLE_END)
		return hole + (address - HOLE_START);
	return svm_pointer(address);
}

static u32 rights_of(const struct rmp_entry *entry, unsigned int vmpl)
{
	if (!entry->is_private || !entry->is_valid)
		return 0;
	return vmpl ? entry->rights[vmpl] << 8 : RIGHTS_ALL;
}

static u64 nested_entry(u64 page, unsigned int view)
{
	const struct rmp_entry *entry = entry_of(page);
	u32 rights = RIGHT_READ | RIGHT_WRITE;

	if (view != SHARED_VIEW)
		rights = rights_of(entry, view);
	else if (entry->is_private)
		return 0;
	if (!(rights & RIGHT_READ))
		return 0;
	return (u64)rmp_frame(page) |
	       (rights & RIGHT_WRITE ? NPT_ALL : NPT_READ) |
	       (rights & (RIGHT_USER_CODE | RIGHT_KERNEL_CODE) ?
			0 :
			PTE_NO_EXECUTE);
}

/* Other CPUs keep the rights that they have cached, as they do on silicon. */
static void publish(u64 start, u64 bytes)
{
	bool was_aborting = false;

	for (u64 page = start; page < start + bytes; page += PAGE_BYTES) {
		for (int view = 0; view <= SHARED_VIEW; view++) {
			u64 *slot = &views[view][page / PAGE_BYTES];

			was_aborting |= (*slot & PTE_ADDRESS) == (u64)all_ones;
			*slot = nested_entry(page, view);
		}
	}
	if (was_aborting)
		svm_flush_tlbs(U64_MAX, SVM_IN_GUEST);
}

/* Linux takes firmware's tables to be private only if their type says so. */
static void retype_firmware(void)
{
	bool has_hole = false;

	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		struct svm_region *region = &svm_memory.regions[i];

		if (region->start == svm_memory.low_ram_end) {
			region->type = E820_FIRMWARE;
		} else if (region->start >= HOLE_START &&
			   region->start < HOLE_END) {
			*region = (struct svm_region){
				has_hole ? HOLE_END - PAGE_BYTES : HOLE_START,
				has_hole ? HOLE_END : HOLE_END - PAGE_BYTES,
				E820_FIRMWARE
			};
			has_hole = true;
		}
	}
}

void rmp_fill(void)
{
	retype_firmware();
	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		const struct svm_region *region = &svm_memory.regions[i];

		if (region->type != E820_RAM && region->type != E820_FIRMWARE)
			continue;
		if (region->end > page_count * PAGE_BYTES)
			svm_panic("the firmware's tables lie far above RAM");
		for (u64 at = region->start; at < region->end; at += PAGE_BYTES)
			entry_of(at)->is_memory = true;
		publish(region->start, region->end - region->start);
	}
}

void *rmp_shared(u64 address)
{
	if (!rmp_is_memory(address) || entry_of(address)->is_private)
		return NULL;
	return rmp_frame(address);
}

void *rmp_private(u64 address, unsigned int vmpl, u32 right)
{
	if (!rmp_is_memory(address) ||
	    !(rights_of(entry_of(address), vmpl) & right))
		return NULL;
	return rmp_frame(address);
}

/* The host's PSMASH, which its fault handler runs for a guest's small page. */
static void smash(u64 address)
{
	struct rmp_entry *first = entry_of(address & -LARGE_PAGE_BYTES);

	if (entry_of(address)->is_large)
		for (int i = 0; i < PTES_PER_TABLE; i++)
			first[i].is_large = false;
}

static bool can_be_large(u64 address)
{
	return !(address % LARGE_PAGE_BYTES) &&
	       address / LARGE_PAGE_BYTES % FRAGMENTED_EVERY;
}

static void reassign(u64 page, bool is_private)
{
	if (entry_of(page)->is_busy)
		svm_panic("the host cannot take 0x%llx, a running VMSA", page);
	smash(page);
	*entry_of(page) = (struct rmp_entry){ .is_memory = true,
					      .is_private = is_private };
	memset(rmp_frame(page), CIPHERTEXT, PAGE_BYTES);
}

void rmp_update(u64 address, bool is_large, bool is_private)
{
	u64 count = is_large ? PTES_PER_TABLE : 1, changed = 0;

	svm_lock(&rmp_busy);
	for (u64 i = 0, page = address; i < count; i++, page += PAGE_BYTES) {
		if (!rmp_is_memory(page))
			svm_panic("0x%llx is not memory, and has no state",
				  page);
		if (entry_of(page)->is_private != is_private) {
			reassign(page, is_private);
			changed++;
		}
	}
	if (changed == PTES_PER_TABLE && is_private && can_be_large(address))
		for (u64 i = 0; i < count; i++)
			entry_of(address)[i].is_large = true;
	publish(address, count * PAGE_BYTES);
	svm_flush_tlbs(U64_MAX, SVM_IN_GUEST);
	svm_unlock(&rmp_busy);
}

void rmp_replace(u64 address)
{
	rmp_update(address, false, false);
	rmp_update(address, false, true);
}

void rmp_launch(u64 start, u64 end)
{
	for (u64 page = start; page < end; page += PAGE_BYTES) {
		u64 large = page & -LARGE_PAGE_BYTES;

		if (!rmp_is_memory(page) || entry_of(page)->is_private)
			svm_panic("cannot launch 0x%llx: it is not free", page);
		*entry_of(page) = (struct rmp_entry){
			.is_memory = true,
			.is_private = true,
			.is_valid = true,
			.is_large = can_be_large(large) && large >= start &&
				    large + LARGE_PAGE_BYTES <= end,
		};
	}
	publish(start, end - start);
}

void rmp_set_busy(const struct vmsa *vmsa, bool is_busy)
{
	struct rmp_entry *entry;

	/* The first VMSA is outside the guest's memory. */
	if (!rmp_is_memory((u64)vmsa))
		return;
	entry = entry_of((u64)vmsa);
	svm_lock(&rmp_busy);
	if (is_busy && (!entry->is_vmsa || !entry->is_valid || entry->is_busy))
		svm_panic("VMRUN refuses 0x%llx: not a VMSA, or running",
			  (u64)vmsa);
	entry->is_busy = is_busy;
	svm_unlock(&rmp_busy);
}

static void finish(struct vcpu *vcpu, u32 result, bool is_unchanged)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;

	vcpu->cpu->registers[X86_RAX] = result;
	vmcb->rflags = (vmcb->rflags & ~RFLAGS_ARITHMETIC) |
		       (result ? 0 : RFLAGS_ZF) |
		       (is_unchanged ? RFLAGS_CF : 0);
	svm_guest_skip(vcpu->cpu, RMP_INSTRUCTION_BYTES);
}

/* Checks the operand of either instruction, and gives its count of pages. */
static u32 check_size(struct vcpu *vcpu, u64 address, u64 *count)
{
	u32 size = vcpu->cpu->registers[X86_RCX];

	*count = size ? PTES_PER_TABLE : 1;
	if (size > 1 || address % (*count * PAGE_BYTES))
		return RMP_FAIL_INPUT;
	if (!rmp_is_memory(address) || !entry_of(address)->is_private)
		vcpu_stop(vcpu, "the host has not made 0x%llx private",
			  address);
	if (!size)
		smash(address);
	return size && !entry_of(address)->is_large ? RMP_FAIL_SIZE : 0;
}

void rmp_pvalidate(struct vcpu *vcpu, u64 address)
{
	bool is_valid = vcpu->cpu->registers[X86_RDX] & 1, is_unchanged = false;
	u64 count;
	u32 result;

	if (vcpu->vmpl) {
		svm_guest_raise(vcpu->cpu, VECTOR_GP);
		return;
	}
	attack_before_pvalidate(vcpu, address);
	svm_lock(&rmp_busy);
	result = check_size(vcpu, address, &count);
	if (!result) {
		is_unchanged = entry_of(address)->is_valid == is_valid;
		for (u64 i = 0; i < count; i++)
			entry_of(address)[i].is_valid = is_valid;
		publish(address, count * PAGE_BYTES);
	}
	svm_unlock(&rmp_busy);
	finish(vcpu, result, is_unchanged);
}

/* Each right needs that to read, and kernel code needs user code. */
static bool are_legal(u32 rights)
{
	return !rights ||
	       (rights & RIGHT_READ &&
		(rights & RIGHT_USER_CODE || !(rights & RIGHT_KERNEL_CODE)));
}

static u32 adjust(const struct vcpu *vcpu, u64 address, u64 count)
{
	const u64 operand = vcpu->cpu->registers[X86_RDX];
	struct rmp_entry *entry = entry_of(address);
	u32 rights = operand & RIGHTS_ALL;
	u8 target = operand;

	if (target >= SNP_VMPLS || !are_legal(rights) ||
	    (operand & RMP_VMSA && count > 1))
		return RMP_FAIL_INPUT;
	if (target <= vcpu->vmpl || rights & ~rights_of(entry, vcpu->vmpl))
		return RMP_FAIL_PERMISSION;
	if (entry->is_busy || attack_fails_adjust(address, operand))
		return RMP_FAIL_IN_USE;
	for (u64 i = 0; i < count; i++) {
		entry[i].rights[target] = rights >> 8;
		if (rights & RIGHT_READ)
			processor_check_secrecy(address + i * PAGE_BYTES);
	}
	if (!vcpu->vmpl)
		entry->is_vmsa = operand & RMP_VMSA;
	publish(address, count * PAGE_BYTES);
	return 0;
}

void rmp_adjust(struct vcpu *vcpu, u64 address)
{
	bool is_valid = true;
	u64 count;
	u32 result;

	svm_lock(&rmp_busy);
	result = check_size(vcpu, address, &count);
	if (!result)
		is_valid = entry_of(address)->is_valid;
	if (!result && is_valid)
		result = adjust(vcpu, address, count);
	svm_unlock(&rmp_busy);
	if (is_valid)
		finish(vcpu, result, false);
	else
		linear_raise_vc(vcpu, SNP_EXIT_NOT_VALIDATED);
}

/*
 * Silicon would fault to the host for ever. So that tests can go on, Linux is
 * treated as on the SVM platform: a read gives all ones, and a write #GP.
 */
static void deny(struct vcpu *vcpu, u64 address, unsigned int view)
{
	static unsigned int notices;
	u64 fault = vcpu->cpu->guest.exit_info1;

	if (vcpu->is_restricted ||
	    fault & (NESTED_FAULT_FETCH | NESTED_FAULT_IN_WALK))
		vcpu_stop(vcpu, "denied %s access to 0x%llx (fault 0x%llx)",
			  view == SHARED_VIEW ? "shared" : "private", address,
			  fault);
	if (notices++ < NOTICES)
		console_log("denied VMPL%llu at 0x%llx %s access to 0x%llx",
			    (u64)vcpu->vmpl, vcpu->cpu->guest.rip,
			    view == SHARED_VIEW ? "shared" : "private",
			    address);
	if (fault & NESTED_FAULT_WRITE)
		svm_guest_raise(vcpu->cpu, VECTOR_GP);
	else
		views[view][address / PAGE_BYTES] = (u64)all_ones | NPT_READ |
						    PTE_NO_EXECUTE;
}

static bool allows(u64 entry, u64 fault)
{
	if (fault & NESTED_FAULT_FETCH && entry & PTE_NO_EXECUTE)
		return false;
	return entry & (fault & NESTED_FAULT_WRITE ? PTE_WRITE : PTE_PRESENT);
}

/* Returns the code of a #VC, or 0. */
static u64 explain_fault(struct vcpu *vcpu, u64 address, bool is_private)
{
	unsigned int view = is_private ? vcpu->vmpl : SHARED_VIEW;

	if (!rmp_is_memory(address) && !is_private)
		return EXIT_NESTED_FAULT;
	if (!rmp_is_memory(address))
		vcpu_stop(vcpu, "0x%llx is not memory", address);
	if (is_private && entry_of(address)->is_private &&
	    !entry_of(address)->is_valid)
		return SNP_EXIT_NOT_VALIDATED;
	/* Another CPU may have changed it since. */
	if (!allows(views[view][address / PAGE_BYTES],
		    vcpu->cpu->guest.exit_info1))
		deny(vcpu, address, view);
	return 0;
}

void rmp_handle_fault(struct vcpu *vcpu)
{
	struct vmcb *vmcb = &vcpu->cpu->guest;
	const bool is_paging = vmcb->cr0 & CR0_PG;
	u64 address = vmcb->exit_info2, code;

	if (vmcb->interrupted_event & EVENT_VALID)
		vcpu_stop(vcpu, "a fault at 0x%llx in delivering an event",
			  address);
	if (vmcb->nested_cr3 != rmp_root(vcpu->vmpl, is_paging))
		return;
	/* Page tables are private, with or without the C-bit. */
	if (vmcb->exit_info1 & NESTED_FAULT_IN_WALK && !(address & C_BIT)) {
		if (PAGE_OF(address) != (vmcb->cr3 & PTE_ADDRESS))
			vcpu_stop(vcpu,
				  "not modelled: no C-bit for the table 0x%llx",
				  address);
		vmcb->cr3 |= C_BIT;
		return;
	}
	svm_lock(&rmp_busy);
	code = explain_fault(vcpu, address & ~C_BIT,
			     address & C_BIT || !is_paging);
	svm_unlock(&rmp_busy);
	if (code)
		linear_raise_vc(vcpu, code);
}
