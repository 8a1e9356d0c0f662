// SPDX-License-Identifier: GPL-2.0-or-later
#include "subject.h"

#include "esgx/runtime.h"

static volatile u64 secret[SUBJECT_WORDS]
	__attribute__((aligned(ESGX_PAGE_BYTES)));
static u64 total;

static u64 recall(void)
{
	for (size_t i = 0; i < SUBJECT_WORDS; i++)
		if (secret[i] != secret[0])
			return 0;
	return ~secret[0];
}

static bool spin(u64 *flag)
{
	u64 integer = secret[0], vector;

	asm volatile("movq %0, %%xmm7; lock incq (%2);"
		     "1: cmpq $0, (%2); jne 1b; movq %%xmm7, %1"
		     : "+r"(integer), "=r"(vector)
		     : "r"(flag)
		     : "xmm7", "memory", "cc");
	return integer == secret[0] && vector == secret[0];
}

static u64 fork_and_write(u64 pages)
{
	int outcome = esgx_fork();
	size_t size;
	volatile u8 *heap = esgx_heap(&size);

	for (u64 i = 0; i < pages; i++)
		heap[i * ESGX_PAGE_BYTES] = outcome + 1;
	for (u64 i = 0; i < pages; i++)
		if (heap[i * ESGX_PAGE_BYTES] != outcome + 1)
			esgx_abort();
	return outcome;
}

static u64 restore(u8 wanted, u8 saved)
{
	const u32 area[144] __attribute__((aligned(64))) = {
		[24 / 4] = SUBJECT_SAVED,
		[272 / 4] = SUBJECT_SAVED,
		[512 / 4] = saved,
		[520 / 4] = ESGX_XFRM_LEGACY,
		1U << 31,
	};
	u32 mxcsr = SUBJECT_OLD, vector;

	asm volatile("ldmxcsr %0; movd %0, %%xmm7; xrstor64 %2;"
		     "stmxcsr %0; movd %%xmm7, %1"
		     : "+m"(mxcsr), "=r"(vector)
		     : "m"(area), "a"(wanted), "d"(0)
		     : "xmm7");
	return (u64)vector << 32 | mxcsr;
}

static u64 move_flags(void)
{
	asm volatile("mov %%rsp, %%rcx; sub $128, %%rsp; pushfq; popfq;"
		     "mov %%ss, %%eax; push %%rax; push %%rcx; pushfq;"
		     "mov %%cs, %%eax; push %%rax;"
		     "lea 1f(%%rip), %%rax; push %%rax; iretq; 1:" ::
			     : "rax", "rcx", "memory", "cc");
	return 0;
}

static u64 sealing_key(void)
{
	const struct esgx_keyrequest request
		__attribute__((aligned(512))) = { .name = ESGX_KEY_SEAL };
	u64 key[2] __attribute__((aligned(ESGX_KEY_BYTES))) = {};

	return esgx_enclu(ESGX_EGETKEY, (u64)&request, (u64)key, 0) ?: key[0];
}

u64 esgx_main(u64 operation, u64 argument)
{
	volatile u64 *word = (u64 *)argument;

	switch (operation) {
	case SUBJECT_READ:
		return *word;
	case SUBJECT_MARK_WORD:
		return *word = SUBJECT_MARK;
	case SUBJECT_KEEP:
		for (size_t i = 0; i < SUBJECT_WORDS; i++)
			secret[i] = ~argument;
		return (u64)secret;
	case SUBJECT_RECALL:
		return recall();
	case SUBJECT_DISCLOSE:
		for (size_t i = 0; i < SUBJECT_WORDS; i++)
			word[i] = secret[i];
		return 0;
	case SUBJECT_SPIN:
		return spin((u64 *)argument);
	case SUBJECT_COUNT:
		while (argument--)
			__atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
		return __atomic_load_n(&total, __ATOMIC_RELAXED);
	case SUBJECT_WHERE:
		return (u64)esgx_main;
	case SUBJECT_FORK:
		return fork_and_write(argument);
	case SUBJECT_RESTORE:
		return restore(argument, argument >> 8);
	case SUBJECT_FLAGS:
		return move_flags();
	case SUBJECT_SEALING_KEY:
		return sealing_key();
	}
	esgx_abort();
}
