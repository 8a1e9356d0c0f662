// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>

#include "sealed/crypto.h"
#include "thread.h"

/* Intel deems the generator broken after this many failures in a row. */
#define RDRAND_ATTEMPTS 10

/* The first words of a program; see enclave.ld. */
struct program {
	u64 relocations;
	u64 relocations_size;
};

extern u8 esgx_program[] __attribute__((visibility("hidden")));

static u8 *current_tcs(void)
{
	u8 *tcs;

	asm("mov %%gs:%c1, %0" : "=r"(tcs) : "i"(THREAD_TCS));
	return tcs;
}

static const struct esgx_layout *layout(void)
{
	return (const void *)(current_tcs() + ESGX_THREAD_PAGE);
}

static u8 *enclave_base(void)
{
	return current_tcs() - layout()->tcs;
}

/* esgx-sign has checked that every relocation is R_X86_64_RELATIVE. */
static void relocate(u8 *start)
{
	const struct program *program = (const void *)start;
	const Elf64_Rela *table = (const void *)(start + program->relocations);
	size_t i;

	for (i = 0; i < program->relocations_size / sizeof(*table); i++)
		*(u8 **)(start + table[i].r_offset) = start + table[i].r_addend;
}

static void relocate_once(void)
{
	static bool claimed, done;

	if (!__atomic_test_and_set(&claimed, __ATOMIC_ACQUIRE)) {
		relocate(esgx_program);
		if (layout()->user_entry)
			relocate(enclave_base());
		__atomic_store_n(&done, true, __ATOMIC_RELEASE);
	}
	while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE))
		;
}

u64 esgx_dispatch(u64 first, u64 second)
{
	relocate_once();
	return esgx_main(first, second);
}

__attribute__((weak)) bool esgx_exception(struct esgx_frame *frame)
{
	return false;
}

void esgx_dispatch_exception(u64 index)
{
	struct esgx_frame *frames = (void *)(current_tcs() + ESGX_THREAD_SSA);

	if (!esgx_exception(&frames[index - 1]))
		esgx_abort();
}

void *esgx_host_memory(u64 address, size_t size)
{
	u64 base = (u64)enclave_base();

	if (address + size < address ||
	    (address + size > base && address < base + layout()->size))
		return NULL;
	return (void *)address;
}

void *esgx_user_memory(u64 address, size_t size)
{
	u64 offset = address - (u64)enclave_base();
	u64 user_size = layout()->user_size;

	if (offset >= user_size || size > user_size - offset)
		return NULL;
	return (void *)address;
}

void *esgx_heap(size_t *size)
{
	*size = layout()->heap_size;
	return enclave_base() + layout()->heap;
}

void esgx_user_prepare(struct esgx_regs *regs, u64 argument)
{
	if (!layout()->user_entry)
		esgx_abort();
	*regs = (struct esgx_regs){
		.rdi = argument,
		.rsp = (u64)enclave_base() + layout()->user_stack_top,
		.rip = (u64)enclave_base() + layout()->user_entry,
	};
}

struct esgx_frame *esgx_user_frame(void)
{
	return (void *)(current_tcs() + ESGX_THREAD_USSA);
}

static bool draw_word(u64 *word)
{
	bool drawn = false;
	int attempt;

	for (attempt = 0; attempt < RDRAND_ATTEMPTS && !drawn; attempt++)
		asm volatile("rdrand %0" : "=r"(*word), "=@ccc"(drawn));
	return drawn;
}

/* It keeps no state, so a clone shares nothing with its parent. */
int sealed_random(void *buffer, size_t size)
{
	u8 *bytes = buffer;
	u64 word = 0;
	size_t i;

	for (i = 0; i < size; i++, word >>= 8) {
		if (i % sizeof(word) == 0 && !draw_word(&word))
			return -EIO;
		bytes[i] = word;
	}
	return 0;
}
