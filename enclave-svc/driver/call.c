// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls to the monitor, as esgx/calls.h describes them. */
#include "driver.h"

#include <linux/cc_platform.h>
#include <linux/cpuhotplug.h>

#include <asm/fpu/api.h>
#include <asm/fpu/xcr.h>
#include <asm/msr.h>

#define CPUID_SGX 0x12
#define CPUID_SGX1 0x1

struct caller {
	struct esgx_calling_area *area;
	/* The monitor takes physical addresses, which stacks do not suit. */
	void *operands;
};

static DEFINE_PER_CPU(struct caller, callers);
static int hotplug_state;
static bool is_snp;

static u32 call_monitor(u64 rax, u64 rcx, u64 rdx, u64 third)
{
	struct esgx_calling_area *area = this_cpu_read(callers.area);

	lockdep_assert_irqs_disabled();
	WRITE_ONCE(area->call_pending, 1);
	/* The host may ignore a request, and an NMI's handler may replace it. */
	do {
		/* On SVM it would only cost a second exit. */
		if (is_snp)
			wrmsrl(ESGX_MSR_GHCB,
			       ESGX_GHCB_REQUEST(ESGX_LEVEL_ENCLS));
		asm volatile("mov %3, %%r8; rep; vmmcall"
			     : "+a"(rax), "+c"(rcx), "+d"(rdx)
			     : "r"(third)
			     : "r8", "memory");
	} while (is_snp && READ_ONCE(area->call_pending));
	if (WARN_ON_ONCE(READ_ONCE(area->call_pending)))
		return ESGX_UNSUPPORTED_PROTOCOL;
	return rax;
}

static u32 call_with_vectors(u64 rax, u64 rcx)
{
	struct xregs_state *vectors =
		(void *)this_cpu_read(callers.area) + ESGX_CALLING_AREA_VECTORS;
	const u32 components = xgetbv(XCR_XFEATURE_ENABLED_MASK) &
			       (ESGX_XFRM_LEGACY | ESGX_XFRM_AVX);
	u32 status;

	memset(&vectors->header, 0, sizeof(vectors->header));
	asm volatile("xsave64 (%0)" ::"r"(vectors), "a"(components), "d"(0)
		     : "memory");
	status = call_monitor(rax, rcx, 0, 0);
	vectors->header.xfeatures &= components;
	asm volatile("xrstor64 (%0)" ::"r"(vectors), "a"(components), "d"(0)
		     : "memory");
	return status;
}

u32 esgx_call(enum esgx_call call, u64 rcx, u64 rdx, u64 r8)
{
	unsigned long flags;
	u32 status;

	local_irq_save(flags);
	if (is_snp && call == ESGX_CALL_ENCLU)
		status = call_with_vectors(ESGX_CALL(call), rcx);
	else
		status = call_monitor(ESGX_CALL(call), rcx, rdx, r8);
	local_irq_restore(flags);
	return status;
}

u32 esgx_call_with(enum esgx_call call, void *operand, size_t size, u64 rdx,
		   u64 r8)
{
	void *copy = get_cpu_var(callers).operands;
	u32 status;

	memcpy(copy, operand, size);
	status = esgx_call(call, __pa(copy), rdx, r8);
	memcpy(operand, copy, size);
	put_cpu_var(callers);
	return status;
}

u32 esgx_call_with_flags(enum esgx_call call, u64 flags, u64 rdx, u64 r8)
{
	struct esgx_secinfo secinfo = { .flags = flags };

	return esgx_call_with(call, &secinfo, sizeof(secinfo), rdx, r8);
}

u32 esgx_sync(const struct esgx_enclave *enclave, u64 space_id, u64 linear,
	      u64 pages, u64 page, u64 flags)
{
	struct {
		struct esgx_pageinfo pageinfo;
		struct esgx_secinfo secinfo;
	} *operands = get_cpu_var(callers).operands;
	u32 status;

	operands->secinfo = (struct esgx_secinfo){ .flags = flags };
	operands->pageinfo = (struct esgx_pageinfo){
		.linear = linear,
		.contents = page,
		.secinfo = __pa(&operands->secinfo),
		.secs = enclave->secs,
	};
	do {
		status = esgx_call(ESGX_CALL_ESYNC, __pa(operands), space_id,
				   pages);
	} while (status == ESGX_INCOMPLETE || status == ESGX_BUSY);
	put_cpu_var(callers);
	return status;
}

u32 esgx_enclu(struct esgx_enclu_args *args)
{
	u32 status;

	/* The thread's vector registers go in, and come out, in the CPU. */
	fpregs_lock();
	if (test_thread_flag(TIF_NEED_FPU_LOAD))
		switch_fpu_return();
	status = esgx_call_with(ESGX_CALL_ENCLU, args, sizeof(*args), 0, 0);
	fpregs_unlock();
	return status;
}

int esgx_errno(u32 status)
{
	switch (status) {
	case ESGX_OK:
		return 0;
	case ESGX_FAULT(ESGX_GP):
		return -EINVAL;
	case ESGX_ERROR(ESGX_NO_MEMORY):
		return -ENOMEM;
	case ESGX_BUSY:
	case ESGX_ERROR(ESGX_ENCLAVE_ACT):
	case ESGX_ERROR(ESGX_ENCLAVE_CLONING):
		return -EBUSY;
	default:
		return -EIO;
	}
}

/* Runs on @cpu. What it sets up outlasts the CPU's going offline. */
static int prepare_cpu(unsigned int cpu)
{
	struct caller *caller = per_cpu_ptr(&callers, cpu);
	u64 address;

	if (rdmsrl_safe(ESGX_MSR_CALLING_AREA, &address) || !address)
		return -ENODEV;
	if (!caller->area)
		caller->area = memremap(address, PAGE_SIZE, MEMREMAP_WB);
	if (!caller->operands)
		caller->operands = (void *)get_zeroed_page(GFP_KERNEL);
	return caller->area && caller->operands ? 0 : -ENOMEM;
}

static void free_callers(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
	{
		struct caller *caller = per_cpu_ptr(&callers, cpu);

		if (caller->area)
			memunmap(caller->area);
		free_page((unsigned long)caller->operands);
	}
}

int esgx_calls_init(void)
{
	is_snp = cc_platform_has(CC_ATTR_GUEST_SEV_SNP);
	hotplug_state = -ENODEV;
	if (boot_cpu_data.cpuid_level >= CPUID_SGX &&
	    (cpuid_eax(CPUID_SGX) & CPUID_SGX1))
		hotplug_state = cpuhp_setup_state(
			CPUHP_AP_ONLINE_DYN, "esgx:online", prepare_cpu, NULL);
	if (hotplug_state >= 0)
		return 0;
	if (hotplug_state == -ENODEV)
		pr_err("no monitor: boot this kernel under monitor.bin\n");
	free_callers();
	return hotplug_state;
}

void esgx_calls_exit(void)
{
	cpuhp_remove_state(hotplug_state);
	free_callers();
}
