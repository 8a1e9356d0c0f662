/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * /dev/esgx-probe does for a test what any guest kernel could. Its ioctl's
 * number is the operation, and it returns 0 or the vector of the exception
 * that it met. Mapping the device gives PROBE_ARENA_PAGES contiguous pages.
 */
#ifndef TESTS_ENCLAVE_PROBE_H
#define TESTS_ENCLAVE_PROBE_H

#include "esgx/calls.h"

#define PROBE_ARENA_ORDER 10
#define PROBE_ARENA_PAGES (1 << PROBE_ARENA_ORDER)

enum probe_operation {
	PROBE_ARENA = 0x100, /* its physical address */
	PROBE_READ, /* 32 bits at a physical address */
	PROBE_WRITE, /* address, value */
	PROBE_READ_MSR,
	PROBE_WRITE_MSR, /* number, value */
	PROBE_EXECUTE, /* n for the instruction 0f 01 d8+n, RAX */
	PROBE_CALL, /* number, RCX, RDX, R8 */
	PROBE_SVSM_CALL, /* RAX, RCX, RDX, R8 */
};

#define PROBE_SVM_INSTRUCTIONS 8 /* VMRUN to INVLPGA */

struct probe_request {
	u64 in[4];
	u64 out;
	u64 duration_ns; /* of PROBE_CALL */
};

#endif
