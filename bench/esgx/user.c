// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the TSC on either side of each switch between the modes. */
#include "requests.h"

u64 esgx_user_main(u64 argument)
{
	u64 after_sysret = ticks(), before_exception;

	esgx_syscall(after_sysret, ticks(), 0, 1);
	before_exception = ticks();
	asm volatile("ud2" : : "D"(before_exception));
	return ticks();
}
