/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What entry.S and runtime.c share. FS and GS both point to the thread page,
 * which starts with a struct esgx_layout and continues with these words.
 */
#ifndef ESGX_THREAD_H
#define ESGX_THREAD_H

#include "esgx/runtime.h"

#define THREAD_CANARY 0x28
#define THREAD_TCS 0x40
#define THREAD_HOST_RIP 0x48
#define THREAD_HOST_RSP 0x50
#define THREAD_HOST_RBP 0x58
#define THREAD_HOST_METADATA 0x60
#define THREAD_YIELD_RSP 0x68 /* 0 unless the thread has yielded */
#define THREAD_PARKED_RSP 0x70 /* while in user mode or in ECLONE */
#define THREAD_USER_RSP 0x78
#define THREAD_USER_REGS 0x80

#ifndef __ASSEMBLER__

_Static_assert(sizeof(struct esgx_layout) <= THREAD_TCS, "the words overlap");

u64 esgx_dispatch(u64 first, u64 second);
void esgx_dispatch_exception(u64 index);

#endif
#endif
