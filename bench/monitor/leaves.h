/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BENCH_MONITOR_LEAVES_H
#define BENCH_MONITOR_LEAVES_H

#include "esgx/arch.h"

/*
 * The enclave takes an ENCLU leaf and the page that ASK_PAGE gave, and returns the TSC
 * ticks that the leaf took, or 0 if it failed. These two ask for something else.
 */
#define ASK_TSC 0x1000
#define ASK_PAGE 0x1001

#endif
