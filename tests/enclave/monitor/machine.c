// SPDX-License-Identifier: GPL-2.0-or-later
#include "machine.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "sealed/pubkey.h"

#define STACK_BYTES 0x10000
#define MXCSR_MASK 0xffff

struct machine machine;

static u8 *memory;
static u8 stacks[CPUS][STACK_BYTES];
static ucontext_t test;
static struct cpu *current;
static u64 random_counter;

void machine_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
	abort();
}

void machine_boot(u64 ram_pages, u64 tables)
{
	u64 pool_pages =
		DIV_ROUND_UP(ram_pages * sizeof(struct epcm_entry), PAGE) +
		tables;
	struct monitor_config config = {
		.pages = ram_pages,
		.pool = ram_pages * PAGE,
		.pool_pages = pool_pages,
		.xfrm = ESGX_XFRM_LEGACY | ESGX_XFRM_AVX,
		.mxcsr_mask = MXCSR_MASK,
	};

	require(ram_pages <= MAX_RAM_PAGES);
	free(memory);
	memory = aligned_alloc(PAGE, (ram_pages + pool_pages) * PAGE);
	require(memory);
	memset(memory, 0xa5, (ram_pages + pool_pages) * PAGE);
	ASAN_POISON_MEMORY_REGION(memory, HOLE + PAGE);
	config.direct_map = (uintptr_t)memory;

	machine = (struct machine){ .ram_pages = ram_pages, .tables = tables };
	current = machine.cpus;
	require(!monitor_init(&config));
	monitor_add_ram(0, 1);
	monitor_add_ram(HOLE + PAGE, ram_pages - HOLE / PAGE - 1);
}

/* As the processor does it, with none of the core's help. */
struct translation machine_translate(u64 root, u64 linear)
{
	struct translation found = { linear & -PAGE, root, ESGX_SECINFO_RWX };
	int shift;

	for (shift = 39; shift >= 12; shift -= 9) {
		const u64 *table = monitor_memory(found.page);
		u64 entry = table[linear >> shift & 511];

		require(found.page >= monitor.config.pool);
		if ((entry & 5) != 5 || !is_canonical(linear))
			return (struct translation){};
		if (!(entry & 2))
			found.rights &= ~ESGX_SECINFO_W;
		if (entry >> 63)
			found.rights &= ~ESGX_SECINFO_X;
		found.page = entry & 0xffffffffff000;
	}
	return found;
}

u32 encls(enum esgx_call number, u64 rcx, u64 rdx, u64 r8)
{
	/* The guest's own CPU, which is never inside an enclave. */
	static struct cpu spare;
	u32 status;

	require(number != ESGX_CALL_ENCLU);
	current = &spare;
	do {
		const u64 failures = machine.failures;

		status = monitor_call(CPUS, ESGX_CALL(number), rcx, rdx, r8);
		check_invariants();
		require(machine.failures == failures || status);
		if (machine.failures != failures)
			machine.failed_calls |= BIT_ULL(number);
	} while (machine.persists && status == ESGX_ERROR(ESGX_PAGE_NOT_TAKEN));
	if (machine.persists && status == ESGX_ERROR(ESGX_PAGE_STRANDED))
		return ESGX_OK;
	if (!status)
		machine.successful_calls |= BIT_ULL(number);
	return status;
}

static void call_enclu(void)
{
	struct cpu *cpu = current;
	unsigned int number = cpu - machine.cpus;
	u64 address = ENCLU_ARGUMENTS(number);

	guest_write(address, &cpu->host, sizeof(cpu->host), 1);
	cpu->status =
		monitor_call(number, ESGX_CALL(ESGX_CALL_ENCLU), address, 0, 0);
	guest_get(&cpu->host, address);
}

static void resume(struct cpu *cpu)
{
	current = cpu;
	cpu->inside = NULL;
	memset(cpu->tlb, 0, sizeof(cpu->tlb));
	require(!swapcontext(&test, &cpu->coroutine));
	check_invariants();
}

u32 cpu_call(struct cpu *cpu)
{
	require(!cpu->inside && !getcontext(&cpu->coroutine));
	cpu->coroutine.uc_stack.ss_sp = stacks[cpu - machine.cpus];
	cpu->coroutine.uc_stack.ss_size = STACK_BYTES;
	cpu->coroutine.uc_link = &test;
	makecontext(&cpu->coroutine, call_enclu, 0);
	cpu->status = ESGX_OK;
	resume(cpu);
	return cpu->status;
}

enum platform_exit platform_run(unsigned int number,
				struct platform_context *context)
{
	struct cpu *cpu = &machine.cpus[number];

	/* VMRUN would refuse these. */
	require(is_canonical(context->fsbase) && is_canonical(context->gsbase));
	require(!(context->regs.rflags & ~RFLAGS_ENCLAVE));
	machine.successful_calls |= BIT_ULL(ESGX_CALL_ENCLU);
	cpu->inside = context;
	require(!swapcontext(&cpu->coroutine, &test));
	return cpu->exit;
}

void cpu_exit(struct cpu *cpu, enum platform_exit exit)
{
	require(cpu->inside);
	cpu->exit = exit;
	resume(cpu);
}

void cpu_raise(struct cpu *cpu, u32 vector, u32 error_code, u64 address)
{
	require(cpu->inside);
	cpu->inside->vector = vector;
	cpu->inside->error_code = error_code;
	cpu->inside->fault_address = address;
	cpu_exit(cpu, PLATFORM_EXIT_EXCEPTION);
}

static void *try_access(struct cpu *cpu, u64 linear, u64 right)
{
	struct translation *cached = &cpu->tlb[linear / PAGE % TLB_ENTRIES];

	if (cached->linear != (linear & -PAGE) || !(cached->rights & right))
		*cached = machine_translate(cpu->inside->page_table, linear);
	if (!(cached->rights & right))
		return NULL;
	return monitor_memory(cached->page + linear % PAGE);
}

void *cpu_access(struct cpu *cpu, u64 linear, u64 right)
{
	const u64 rip = cpu->inside->regs.rip;
	const u64 table = cpu->inside->page_table;
	void *bytes = try_access(cpu, linear, right);

	if (bytes)
		return bytes;
	cpu_raise(cpu, ESGX_PF,
		  ESGX_PF_USER | (right == ESGX_SECINFO_W ? ESGX_PF_WRITE : 0) |
			  (right == ESGX_SECINFO_X ? ESGX_PF_FETCH : 0),
		  linear);
	if (!cpu->inside || cpu->inside->regs.rip != rip ||
	    cpu->inside->page_table != table)
		return NULL;
	return try_access(cpu, linear, right);
}

/* Coroutines change only while the lock is free. */
void platform_relax(void)
{
	require(false);
}

static bool fails(u64 number, bool allowed)
{
	if (allowed ? !machine.fails_to_return :
		      !machine.fails_to_take || machine.was_refused[number])
		return false;
	(allowed ? machine.stranded : machine.was_refused)[number] = true;
	machine.failures++;
	return true;
}

bool platform_guest_access(u64 page, bool allowed)
{
	require(page > HOLE && page / PAGE < machine.ram_pages);
	require(machine.hidden[page / PAGE] == allowed);
	require(!allowed || sealed_is_zero(monitor_memory(page), PAGE));
	if (fails(page / PAGE, allowed))
		return false;
	machine.hidden[page / PAGE] = !allowed;
	machine.unflushed[page / PAGE] = !allowed;
	return true;
}

/* Another CPU's last write lands just before it is flushed. */
void platform_flush_guest(void)
{
	u64 page;

	for (page = 0; page < machine.ram_pages; page++) {
		if (machine.unflushed[page])
			memset(monitor_memory(page * PAGE), 0x5a, PAGE);
		machine.unflushed[page] = false;
	}
}

void platform_flush_enclaves(u64 cpus)
{
	require(cpus < BIT_ULL(CPUS));
	for (; cpus; cpus &= cpus - 1) {
		struct cpu *cpu = &machine.cpus[__ffs64(cpus)];

		require(cpu != current);
		memset(cpu->tlb, 0, sizeof(cpu->tlb));
	}
}

static size_t xstate_bytes(u64 xfrm)
{
	return xfrm & ESGX_XFRM_AVX ? MONITOR_XSTATE_BYTES : XSAVE_AVX;
}

void platform_save_xstate(u8 area[MONITOR_XSTATE_BYTES], u64 xfrm)
{
	require(!((uintptr_t)area % 64));
	memcpy(area, current->vectors, XSAVE_HEADER);
	sealed_put64(area + XSAVE_HEADER, xfrm);
	memcpy(area + XSAVE_AVX, current->vectors + XSAVE_AVX,
	       xstate_bytes(xfrm) - XSAVE_AVX);
}

/* With XRSTOR's checks, each of which would be the monitor's own #GP. */
void platform_load_xstate(const u8 area[MONITOR_XSTATE_BYTES], u64 xfrm)
{
	require(!((uintptr_t)area % 64));
	require(!(sealed_get32(area + XSAVE_MXCSR) & ~MXCSR_MASK));
	require(!(sealed_get64(area + XSAVE_HEADER) & ~xfrm));
	require(sealed_is_zero(area + XSAVE_HEADER + 8, 56));
	memcpy(current->vectors, area, xstate_bytes(xfrm));
}

u64 platform_now_ns(void)
{
	return machine.now_ns;
}

int platform_sign_report(struct esgx_platform_report *report)
{
	struct sealed_keypair pair = { .private_key = { 1 } };

	if (machine.fails_to_sign)
		return -EIO;
	require(!sealed_keypair_complete(&pair));
	report->platform = ESGX_PLATFORM_DEVELOPMENT;
	memcpy(report->platform_key, pair.public_key, ESGX_POINT_BYTES);
	return sealed_sign(&pair, report, offsetof(typeof(*report), signature),
			   report->signature);
}

/* Different at each boot, and the same in each run. */
int sealed_random(void *buffer, size_t size)
{
	u8 digest[SEALED_DIGEST_BYTES];

	require(size <= sizeof(digest));
	if (machine.lacks_randomness)
		return -EIO;
	random_counter++;
	sealed_sha256(&random_counter, sizeof(random_counter), digest);
	memcpy(buffer, digest, size);
	return 0;
}
