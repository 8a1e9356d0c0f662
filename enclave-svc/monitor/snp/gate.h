/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page through which a CPU's VMPL0 and VMPL1 pass an enclave's thread. */
#ifndef SNP_GATE_H
#define SNP_GATE_H

#include "abi.h"

/* From the registers, which is where the stack pointer of gate.S rests. */
#define GATE_RUNS 0xb8
#define GATE_PAGE_TABLE 0xc0
#define GATE_IDLE_TABLE 0xc8
#define GATE_XFRM 0xd0
#define GATE_FSBASE 0xd8
#define GATE_GSBASE 0xe0
#define GATE_CR2 0xe8
#define GATE_VECTORS 0xf8

#ifndef __ASSEMBLER__

#include "enclave-svc/monitor/platform.h"

struct gate {
	u8 stack[0x808];
	u64 registers[X86_REGISTERS]; /* but for RSP */
	u64 vector, error_code;
	u64 rip, cs, rflags, rsp, ss;
	/* VMPL0 sets this, and VMPL1 clears it. While it is set, the page is VMPL1's. */
	u64 runs;
	u64 page_table, idle_table, xfrm, fsbase, gsbase, cr2;
	u8 vectors[MONITOR_XSTATE_BYTES] __attribute__((aligned(64)));
	u8 tss[104];
} __attribute__((aligned(PAGE_BYTES)));

#define GATE_OFFSET(field) \
	(offsetof(struct gate, field) - offsetof(struct gate, registers))
_Static_assert(GATE_OFFSET(runs) == GATE_RUNS && GATE_OFFSET(cr2) == GATE_CR2 &&
		       GATE_OFFSET(vectors) == GATE_VECTORS &&
		       offsetof(struct gate, runs) % 16 == 0,
	       "gate.S");

extern const u8 gate_start[], gate_wait[], gate_end[];

#endif
#endif
