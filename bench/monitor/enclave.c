// SPDX-License-Identifier: GPL-2.0-or-later
#include "esgx/runtime.h"
#include "leaves.h"

#define __operand __attribute__((aligned(512)))

static struct esgx_keyrequest request __operand = { .name = ESGX_KEY_REPORT };
static struct esgx_targetinfo target __operand;
static struct esgx_report output __operand;
static struct esgx_secinfo secinfo;
static u8 spare[ESGX_PAGE_BYTES] __attribute__((aligned(ESGX_PAGE_BYTES)));

static u64 time_leaf(u64 leaf, void *rbx, void *rcx, bool has_status)
{
	u64 start = __builtin_ia32_rdtsc();
	u64 status = esgx_enclu(leaf, (u64)rbx, (u64)rcx, (u64)&output);

	return has_status && status ? 0 : __builtin_ia32_rdtsc() - start;
}

u64 esgx_main(u64 leaf, u64 page)
{
	switch (leaf) {
	case ASK_TSC:
		return __builtin_ia32_rdtsc();
	case ASK_PAGE:
		return (u64)spare;
	case ESGX_EACCEPT:
		secinfo.flags = ESGX_SECINFO_TYPE(ESGX_PT_REG) |
				ESGX_SECINFO_R | ESGX_SECINFO_PR;
		return time_leaf(leaf, &secinfo, (void *)page, true);
	case ESGX_EMODPE:
		secinfo.flags = ESGX_SECINFO_R | ESGX_SECINFO_W;
		return time_leaf(leaf, &secinfo, (void *)page, false);
	case ESGX_EGETKEY:
		return time_leaf(leaf, &request, &output, true);
	case ESGX_EREPORT:
		return time_leaf(leaf, &target, &target, false);
	}
	return 0;
}
