/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the rest of the core knows of cloning, which a build may omit. */
#ifndef MONITOR_CLONE_H
#define MONITOR_CLONE_H

#include "thread.h"

#if MONITOR_CLONE

/* clone.c */
u32 monitor_eclone(struct thread *thread);
u32 monitor_eccreate(const struct call_args *args);
u32 monitor_ecloneinfo(const struct call_args *args);
u32 monitor_ecadd(const struct call_args *args);
u32 monitor_ecinit(const struct call_args *args);
u32 monitor_ecabort(const struct call_args *args);
/* Ends the enclave's part, if any, in a clone that is under way. */
void clone_abandon(struct enclave *enclave);

/* clone_cow.c */
u32 monitor_ecaddcache(const struct call_args *args);
u32 monitor_ecclearcache(const struct call_args *args);
u32 monitor_ecsync(const struct call_args *args);
/*
 * Makes the page at @linear this enclave's alone, before it or its EPCM entry
 * changes. It may move.
 */
u32 clone_unshare(struct enclave *enclave, u64 linear);
void clone_drop_cache(struct enclave *enclave);
void clone_drop_sync_page(struct enclave *enclave);

#else

static inline void clone_abandon(struct enclave *enclave)
{
}

static inline u32 clone_unshare(struct enclave *enclave, u64 linear)
{
	return ESGX_OK;
}

static inline void clone_drop_cache(struct enclave *enclave)
{
}

static inline void clone_drop_sync_page(struct enclave *enclave)
{
}

#endif
#endif
