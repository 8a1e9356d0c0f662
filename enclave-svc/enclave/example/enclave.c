// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An enclave that forks. The child inherits the total, and from then on each
 * has its own.
 */
#include "esgx/runtime.h"

static u64 total;

u64 esgx_main(u64 amount, u64 should_fork)
{
	if (should_fork && esgx_fork() == ESGX_CLONE_CHILD)
		amount *= 100;
	total += amount;
	return total;
}
