/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What status reports. Under the volume's mutex. */
#ifndef SEALED_STATS_H
#define SEALED_STATS_H

#include "sealed/volume.h"

/* Four buckets to each power of two of microseconds, up to an hour or so. */
struct sealed_histogram {
	u64 buckets[128];
	u64 total;
};

struct sealed_stats {
	u64 counters[SEALED_COUNTERS];
	u64 memory_bytes;
	struct sealed_histogram commit_latency, anchor_latency;
};

void sealed_histogram_add(struct sealed_histogram *histogram, u64 us);

#endif
