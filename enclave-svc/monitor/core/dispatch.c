// SPDX-License-Identifier: GPL-2.0-or-later
/* Start-up, the lock, and the table of calls. */
#include "clone.h"

/* Enough to map all of RAM four times over, and for many small enclaves. */
#define GUEST_PAGES_PER_TABLE 128
#define SPARE_TABLES 1024
/* So that neither a page number nor a count of entries overflows 32 bits. */
#define MAX_GUEST_PAGES BIT_ULL(29)
#define MAX_POOL_PAGES (BIT_ULL(32) / TABLE_ENTRIES - 1)

#define CPUID_SGX1 0x1
#define CPUID_SGX2 0x2

struct monitor monitor;

/* A ticket lock, so that a busy enclave cannot starve another CPU's call. */
static u32 next_ticket, serving;
static u8 borrowed[MONITOR_XSTATE_BYTES] __attribute__((aligned(64)));

static const struct call {
	u32 (*run)(const struct call_args *args);
	bool hashes;
} calls[ESGX_CALLS] = {
	[ESGX_CALL_ENCLU] = { monitor_enclu, false },
	[ESGX_CALL_ECREATE] = { monitor_ecreate, true },
	[ESGX_CALL_EADD] = { monitor_eadd, true },
	[ESGX_CALL_EADDB] = { monitor_eaddb, true },
	[ESGX_CALL_EEXTEND] = { monitor_eextend, true },
	[ESGX_CALL_EINIT] = { monitor_einit, true },
	[ESGX_CALL_EAUG] = { monitor_eaug, false },
	[ESGX_CALL_EREMOVE] = { monitor_eremove, false },
	[ESGX_CALL_EDESTROY] = { monitor_edestroy, false },
	[ESGX_CALL_ESYNC] = { monitor_esync, false },
	[ESGX_CALL_EMODPR] = { monitor_emodpr, false },
	[ESGX_CALL_EMODT] = { monitor_emodt, false },
	[ESGX_CALL_EDBGRD] = { monitor_edbgrd, false },
	[ESGX_CALL_EDBGWR] = { monitor_edbgwr, false },
#if MONITOR_CLONE
	[ESGX_CALL_ECCREATE] = { monitor_eccreate, false },
	[ESGX_CALL_ECLONEINFO] = { monitor_ecloneinfo, false },
	[ESGX_CALL_ECADD] = { monitor_ecadd, false },
	[ESGX_CALL_ECINIT] = { monitor_ecinit, false },
	[ESGX_CALL_ECABORT] = { monitor_ecabort, false },
	[ESGX_CALL_ECADDCACHE] = { monitor_ecaddcache, false },
	[ESGX_CALL_ECCLEARCACHE] = { monitor_ecclearcache, false },
	[ESGX_CALL_ECSYNC] = { monitor_ecsync, false },
#endif
};

void monitor_lock(unsigned int cpu)
{
	u32 ticket = __atomic_fetch_add(&next_ticket, 1, __ATOMIC_RELAXED);

	while (__atomic_load_n(&serving, __ATOMIC_ACQUIRE) != ticket)
		platform_relax();
	monitor.cpu = cpu;
}

void monitor_unlock(void)
{
	__atomic_store_n(&serving, serving + 1, __ATOMIC_RELEASE);
}

void monitor_borrow_vectors(void)
{
	platform_save_xstate(borrowed, monitor.config.xfrm);
}

void monitor_return_vectors(void)
{
	platform_load_xstate(borrowed, monitor.config.xfrm);
}

static u64 epcm_pages(u64 guest_pages)
{
	return DIV_ROUND_UP(guest_pages * sizeof(struct epcm_entry), PAGE);
}

u64 monitor_pool_pages(u64 guest_pages)
{
	return epcm_pages(guest_pages) + guest_pages / GUEST_PAGES_PER_TABLE +
	       SPARE_TABLES;
}

int monitor_init(const struct monitor_config *config)
{
	u64 reserved = epcm_pages(config->pages);
	int error;

	if (config->pages > MAX_GUEST_PAGES || !config->pool ||
	    config->pool % PAGE || config->pool_pages <= reserved ||
	    config->pool_pages > MAX_POOL_PAGES ||
	    (config->xfrm & ~ESGX_XFRM_AVX) != ESGX_XFRM_LEGACY)
		return -EINVAL;

	monitor = (struct monitor){
		.config = *config,
		.fresh_table = config->pool + reserved * PAGE,
		.free_tables = config->pool_pages - reserved,
	};
	monitor.epcm = memset(monitor_memory(config->pool), 0, reserved * PAGE);

	monitor_borrow_vectors();
	error = keys_init();
	monitor_return_vectors();
	return error;
}

void monitor_add_ram(u64 address, u64 pages)
{
	sealed_assert(address / PAGE + pages <= monitor.config.pages);
	/* Calls use 0 to mean no page. */
	for (; pages; pages--, address += PAGE)
		if (address)
			epcm_of(address)->kind = PAGE_GUEST;
}

bool monitor_remove_ram(u64 address, u64 pages)
{
	u64 i;

	for (i = 0; i < pages; i++)
		if (epcm_check_free(address + i * PAGE))
			return false;
	for (i = 0; i < pages; i++)
		epcm_of(address + i * PAGE)->kind = PAGE_ABSENT;
	return true;
}

void *monitor_guest_memory(u64 address, size_t size)
{
	return guest_check(address, size, 1) ? NULL : monitor_memory(address);
}

/* No subleaf lists an EPC section: any page of RAM will do. */
void monitor_cpuid(u32 subleaf, u32 registers[4])
{
	memset(registers, 0, 4 * sizeof(*registers));
	if (subleaf == 0) {
		registers[0] = CPUID_SGX1 | CPUID_SGX2;
		registers[1] = ESGX_MISC_EXINFO;
		registers[3] = ESGX_MAX_SIZE_BITS << 8;
	} else if (subleaf == 1) {
		registers[0] = MONITOR_ATTRIBUTES;
		registers[2] = monitor.config.xfrm;
	}
}

u32 monitor_call(unsigned int cpu, u64 rax, u64 rcx, u64 rdx, u64 r8)
{
	const struct call_args args = { rcx, rdx, r8 };
	const struct call *call;
	u32 number = rax, status;

	sealed_assert(cpu < MONITOR_MAX_CPUS);
	if (rax >> 32 != ESGX_PROTOCOL)
		return ESGX_UNSUPPORTED_PROTOCOL;
	if (number >= ESGX_CALLS || !calls[number].run)
		return ESGX_UNSUPPORTED_CALL;
	call = &calls[number];

	monitor_lock(cpu);
	if (call->hashes)
		monitor_borrow_vectors();
	status = call->run(&args);
	if (call->hashes)
		monitor_return_vectors();
	if (monitor.has_stranded_page)
		status = ESGX_ERROR(ESGX_PAGE_STRANDED);
	monitor.has_stranded_page = false;
	monitor_unlock();
	return status;
}
