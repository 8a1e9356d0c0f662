// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the compiler and Debian's BearSSL expect of a C library. The copies are
 * string instructions, which no optimiser turns back into a call to themselves.
 */
#undef _FORTIFY_SOURCE
#include "sealed/base.h"

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);
void *__memset_chk(void *to, int byte, size_t size, size_t room);
_Noreturn void __stack_chk_fail(void);

static void copy_upwards(void *to, const void *from, size_t size)
{
	size_t words = size / sizeof(u64);

	asm volatile("rep movsq; mov %3, %%rcx; rep movsb"
		     : "+&D"(to), "+&S"(from), "+&c"(words)
		     : "r"(size % sizeof(u64))
		     : "memory");
}

void *memcpy(void *to, const void *from, size_t size)
{
	copy_upwards(to, from, size);
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		copy_upwards(to, from, size);
	else
		while (size--)
			((volatile u8 *)to)[size] = ((const u8 *)from)[size];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	size_t words = size / sizeof(u64);
	void *next = to;

	asm volatile("rep stosq; mov %3, %%rcx; rep stosb"
		     : "+&D"(next), "+&c"(words)
		     : "a"((u8)byte * (U64_MAX / 0xff)), "r"(size % sizeof(u64))
		     : "memory");
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const u8 *left = a, *right = b;

	for (; size; size--, left++, right++)
		if (*left != *right)
			return *left - *right;
	return 0;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	sealed_assert(size <= room);
	return memcpy(to, from, size);
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
	sealed_assert(size <= room);
	return memmove(to, from, size);
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
	sealed_assert(size <= room);
	return memset(to, byte, size);
}

void __stack_chk_fail(void)
{
	__builtin_trap();
}
