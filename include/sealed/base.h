/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Types, byte order and assertions for code that builds in the kernel, in
 * userspace and freestanding. This is the only place that asks which.
 */
#ifndef SEALED_BASE_H
#define SEALED_BASE_H

#ifdef __KERNEL__

#include <linux/bitops.h>
#include <linux/bug.h>
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/types.h>

#else

#include "sealed/kernel_idiom.h"

#define sealed_assert(condition) ((condition) ? (void)0 : __builtin_trap())

#endif

#define SEALED_UUID_BYTES 16

/* Everything that we store or send is little-endian, at any alignment. */
static inline u16 sealed_get16(const u8 *bytes)
{
	return bytes[0] | bytes[1] << 8;
}

static inline u32 sealed_get32(const u8 *bytes)
{
	return sealed_get16(bytes) | (u32)sealed_get16(bytes + 2) << 16;
}

static inline u64 sealed_get64(const u8 *bytes)
{
	return sealed_get32(bytes) | (u64)sealed_get32(bytes + 4) << 32;
}

static inline void sealed_put16(u8 *bytes, u16 value)
{
	bytes[0] = value & 0xff;
	bytes[1] = value >> 8;
}

static inline void sealed_put32(u8 *bytes, u32 value)
{
	sealed_put16(bytes, value);
	sealed_put16(bytes + 2, value >> 16);
}

static inline void sealed_put64(u8 *bytes, u64 value)
{
	sealed_put32(bytes, value);
	sealed_put32(bytes + 4, value >> 32);
}

/* Not constant-time: for padding and holes, never for secrets. */
static inline bool sealed_is_zero(const void *data, size_t size)
{
	const u8 *bytes = data;

	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

#endif
