/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long the engine's threads hold its locks, which the linker has wrapped. */
#ifndef BENCH_LOCKS_H
#define BENCH_LOCKS_H

#include "sealed/lock.h"

struct lock_times {
	u64 mutex_ns; /* under the volume's */
	u64 any_ns; /* under that, a stripe, or a pool of readers */
};

/* Reading the clock slows the engine, so rates need a run of their own. */
void locks_start_timing(const struct mutex *volume_mutex);
struct lock_times locks_stop_timing(void);

#endif
