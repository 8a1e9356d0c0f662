/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the platforms share. */
#ifndef MONITOR_COMMON_H
#define MONITOR_COMMON_H

#include "enclave-svc/monitor/platform.h"
#include "sealed/pubkey.h"
#include "x86.h"

#define __noreturn __attribute__((noreturn))

/* console.c: knows %s, %llu and %llx, and ends the line. */
__printf(1, 2) void console_log(const char *format, ...);
/* Each image supplies these: who speaks, and the way to a port. */
extern const char console_name[];
u8 console_in(u16 port);
void console_out(u16 port, u8 value);

/* services.c */
u32 read_mxcsr_mask(void);
int sign_report(struct esgx_platform_report *report, u32 platform,
		const struct sealed_keypair *pair);

#endif
