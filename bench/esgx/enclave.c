// SPDX-License-Identifier: GPL-2.0-or-later
/* The times include the runtime's own entry code, a few dozen instructions. */
#include "requests.h"

#define UD2_BYTES 2

static void expect(bool condition)
{
	if (!condition)
		esgx_abort();
}

static u64 time_leaf(u64 leaf, const void *rbx, const void *rcx)
{
	u64 start = ticks();

	expect(!esgx_enclu(leaf, (u64)rbx, (u64)rcx, 0));
	return ticks() - start;
}

static void time_switches(u64 timings[TIMINGS])
{
	struct esgx_regs regs, *saved = &esgx_user_frame()->gpr.regs;
	u64 start;

	esgx_user_prepare(&regs, 0);
	start = ticks();
	expect(esgx_user_run(&regs) == ESGX_EVENT_SYSCALL);
	timings[SYSCALL] = ticks() - regs.rsi;
	timings[SYSRET] = regs.rdi - start;

	expect(esgx_user_run(&regs) == ESGX_EVENT_EXCEPTION);
	timings[EXCEPTION] = ticks() - saved->rdi;
	saved->rip += UD2_BYTES;
	start = ticks();
	expect(esgx_user_resume(&regs) == ESGX_EVENT_SYSCALL);
	timings[ESWITCH] = regs.rdi - start;
}

static void time_runtime(void *heap, u64 *results)
{
	struct esgx_secinfo secinfo = { .flags = ESGX_SECINFO_R };
	u64 timings[TIMINGS] = {};

	timings[EMODP] = time_leaf(ESGX_EMODP, &secinfo, heap);
	secinfo.flags |= ESGX_SECINFO_W;
	time_leaf(ESGX_EMODP, &secinfo, heap);
	timings[ESETUSSA] = time_leaf(ESGX_ESETUSSA, esgx_user_frame(), NULL);
	time_switches(timings);
	memcpy(results, timings, sizeof(timings));
}

/* Tells the host when it began. */
static u64 time_raise(u64 *start)
{
	static const struct esgx_raiseinfo info = { .exitinfo = ESGX_UD };

	*start = 0;
	*start = ticks();
	return time_leaf(ESGX_ERAISE, &info, NULL);
}

u64 esgx_main(u64 request, u64 argument)
{
	u64 *results = esgx_host_memory(argument, TIMINGS * sizeof(u64));
	size_t size;
	void *heap = esgx_heap(&size);

	switch (request) {
	case TIME_RUNTIME:
		time_runtime(heap, results);
		return 0;
	case TIME_RAISE:
		return time_raise(results);
	case TIME_HASHING:
		return time_hashing(heap);
	default:
		return esgx_fork();
	}
}
