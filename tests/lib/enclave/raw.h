/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls to the monitor through the probe, with no driver in between. */
#ifndef TESTS_ENCLAVE_RAW_H
#define TESTS_ENCLAVE_RAW_H

#include <err.h>

#include "probe.h"

#define REQUIRE(condition) \
	((condition) ?     \
		 (void)0 : \
		 err(1, "%s:%d: not %s", __FILE__, __LINE__, #condition))

#define RAW_BASE 0x40000000ULL
#define RAW_SIZE (256 * ESGX_PAGE_BYTES)
#define RAW_DATA \
	(ESGX_SECINFO_TYPE(ESGX_PT_REG) | ESGX_SECINFO_R | ESGX_SECINFO_W)

/* Of the last operation. */
extern struct probe_request probe_last;

void probe_open(void);
/* Returns 0 or an exception's vector. */
int probe(enum probe_operation operation, u64 first, u64 second);
void run_on_cpu(int cpu);

/* Addresses are physical. This is a zeroed page of the arena. */
u64 raw_page(void);
void *raw_pointer(u64 address);

/* The rest return the monitor's status. */
u32 raw_call(enum esgx_call call, u64 rcx, u64 rdx, u64 r8);
u32 raw_svsm_call(u64 rax, u64 rcx, u64 rdx, u64 r8);
/* These two put an operand where the monitor can read it. */
u64 raw_secinfo(u64 flags);
u64 raw_pageinfo(u64 linear, u64 contents, u64 secinfo, u64 secs);
u32 raw_create_from(u64 page, const struct esgx_secs *secs);
/* A debug enclave of RAW_SIZE at RAW_BASE. */
u32 raw_create(u64 page);
u32 raw_add(u64 secs, u64 linear, u64 contents, u64 page);
/* ESYNC of the page after the enclave. */
u32 raw_share(u64 secs, u64 page, u64 flags);
void raw_destroy(u64 secs);

#endif
