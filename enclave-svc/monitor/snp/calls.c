// SPDX-License-Identifier: GPL-2.0-or-later
/* The guest's calls: the SVSM specification's, and those for the core. */
#include "snp.h"

#define SVSM_REMAP_CALLING_AREA 0
#define SVSM_PVALIDATE 1
#define SVSM_CREATE_CPU 2
#define SVSM_DELETE_CPU 3
#define SVSM_ATTEST_PROTOCOL 1
#define SVSM_ATTEST_ONE_SERVICE ((u64)SVSM_ATTEST_PROTOCOL << 32 | 1)

#define ENTRY_LARGE 0x1
#define ENTRY_VALIDATE 0x4
#define ENTRY_MAY_BE_UNCHANGED 0x8
#define ENTRY_RESERVED 0xff2

#define XSAVE_MXCSR 24
#define XSAVE_HEADER 512
#define XSAVE_HEADER_BYTES 64

struct validation_list {
	u16 count;
	u16 next;
	u32 reserved;
	u64 entries[];
};

/* It is the guest's to give to an enclave, so look each time. */
static volatile struct esgx_calling_area *calling_area(u64 address)
{
	return monitor_guest_memory(address, PAGE_BYTES);
}

static u32 remap_calling_area(struct snp_cpu *cpu, u64 address)
{
	volatile struct esgx_calling_area *area = calling_area(address);

	if (!area)
		return SVSM_INVALID_ADDRESS;
	area->call_pending = 0;
	cpu->calling_area = address;
	return ESGX_OK;
}

static u32 validate_entry(u64 entry)
{
	u32 result;

	if (entry & ENTRY_RESERVED)
		return SVSM_INVALID_PARAMETER;
	result = memory_validate(entry & -(u64)PAGE_BYTES,
				 entry & ENTRY_LARGE ? LARGE_PAGE_BYTES :
						       PAGE_BYTES,
				 entry & ENTRY_VALIDATE);
	return result == SVSM_UNCHANGED && entry & ENTRY_MAY_BE_UNCHANGED ?
		       ESGX_OK :
		       result;
}

static u32 validate_list(u64 address)
{
	volatile struct validation_list *list =
		monitor_guest_memory(address, sizeof(*list));
	u64 count, next, bytes;

	if (!list || address % sizeof(u64))
		return SVSM_INVALID_ADDRESS;
	count = list->count;
	next = list->next;
	bytes = sizeof(*list) + count * sizeof(u64);
	if (next >= count || !monitor_guest_memory(address, bytes))
		return SVSM_INVALID_PARAMETER;
	while (next < count) {
		u32 result = validate_entry(list->entries[next]);

		if (result)
			return result;
		/* The list may name its own page. */
		if (!monitor_guest_memory(address, bytes))
			return SVSM_INVALID_ADDRESS;
		list->next = ++next;
	}
	return ESGX_OK;
}

static u32 create_cpu(u64 vmsa, u64 area, u32 apic_id)
{
	struct snp_cpu *cpu;
	u32 result;

	if (area == vmsa || !calling_area(area))
		return SVSM_INVALID_ADDRESS;
	cpu = snp_find_cpu(apic_id);
	if (!cpu)
		return SVSM_INVALID_PARAMETER;
	result = memory_make_vmsa(vmsa);
	if (!result) {
		cpu->guest = (void *)vmsa;
		cpu->calling_area = area;
	}
	return result;
}

static u32 delete_cpu(u64 vmsa)
{
	u32 result;

	for (int i = 0; i < MONITOR_MAX_CPUS; i++)
		if (vmsa && (u64)snp_cpus[i].caller == vmsa)
			return SVSM_FAILED(RMP_FAIL_IN_USE);
	result = memory_release_vmsa(vmsa);
	for (int i = 0; !result && i < MONITOR_MAX_CPUS; i++)
		if ((u64)snp_cpus[i].guest == vmsa)
			snp_cpus[i].guest = NULL;
	return result;
}

/* XRSTOR must not fault, whatever the guest has written. */
static void load_vectors(u8 *vectors, u64 area)
{
	u8 *header = &vectors[XSAVE_HEADER];
	u64 components;

	memcpy(vectors, (void *)(area + ESGX_CALLING_AREA_VECTORS),
	       MONITOR_XSTATE_BYTES);
	asm volatile("" : : "r"(vectors) : "memory");
	components = sealed_get64(header) & snp_config.xfrm;
	sealed_put64(memset(header, 0, XSAVE_HEADER_BYTES), components);
	sealed_put32(&vectors[XSAVE_MXCSR],
		     sealed_get32(&vectors[XSAVE_MXCSR]) &
			     snp_config.mxcsr_mask);
	x86_xrstor(vectors, snp_config.xfrm);
}

/* Drops the lock. */
static u32 call_core(struct snp_cpu *cpu, u64 call, const u64 *registers)
{
	u8 vectors[MONITOR_XSTATE_BYTES] __attribute__((aligned(64)));
	const bool has_vectors = call == ESGX_CALL(ESGX_CALL_ENCLU);
	const u64 area = cpu->calling_area;
	u32 result;

	if (has_vectors)
		load_vectors(vectors, area);
	monitor_unlock();
	result = monitor_call(cpu->number, call, registers[X86_RCX],
			      registers[X86_RDX], registers[X86_R8]);
	monitor_lock(cpu->number);
	if (has_vectors && calling_area(area)) {
		x86_xsave(vectors, snp_config.xfrm);
		memcpy((void *)(area + ESGX_CALLING_AREA_VECTORS), vectors,
		       sizeof(vectors));
	}
	return result;
}

static u32 dispatch(struct snp_cpu *cpu, u64 call, u64 *registers)
{
	switch (call) {
	case SVSM_REMAP_CALLING_AREA:
		return remap_calling_area(cpu, registers[X86_RCX]);
	case SVSM_PVALIDATE:
		return validate_list(registers[X86_RCX]);
	case SVSM_CREATE_CPU:
		return create_cpu(registers[X86_RCX], registers[X86_RDX],
				  registers[X86_R8]);
	case SVSM_DELETE_CPU:
		return delete_cpu(registers[X86_RCX]);
	case SVSM_ATTEST_ONE_SERVICE:
		return attest_call(registers);
	}
	if (call >> 32 <= SVSM_ATTEST_PROTOCOL)
		return ESGX_UNSUPPORTED_CALL;
	return call_core(cpu, call, registers);
}

static void answer(struct snp_cpu *cpu, struct vmsa *vmsa)
{
	const u64 area = cpu->calling_area;
	u64 registers[X86_REGISTERS];

	if (vmsa->exit_code != SNP_EXIT_VMGEXIT || vmsa->cpl ||
	    !calling_area(area) || !calling_area(area)->call_pending)
		return;
	memcpy(registers, vmsa->registers, sizeof(registers));
	vmsa->rax = dispatch(cpu, vmsa->rax, registers);
	memcpy(vmsa->registers, registers, sizeof(registers));
	if (calling_area(area))
		calling_area(area)->call_pending = 0;
}

void calls_serve(struct snp_cpu *cpu)
{
	for (;;) {
		monitor_lock(cpu->number);
		cpu->caller = cpu->guest;
		if (cpu->caller) {
			/* Without this bit, the host cannot run the guest. */
			__atomic_and_fetch(&cpu->caller->efer, ~EFER_SVME,
					   __ATOMIC_SEQ_CST);
			answer(cpu, cpu->caller);
			__atomic_or_fetch(&cpu->caller->efer, EFER_SVME,
					  __ATOMIC_SEQ_CST);
		}
		cpu->caller = NULL;
		monitor_unlock();
		host_run(VMPL_GUEST);
	}
}
