/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The online scrub: walks the volume in the background and reads all of it. */
#ifndef SEALED_SCRUB_H
#define SEALED_SCRUB_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "sealed/control.h"

enum sealed_scrub_state {
	SEALED_SCRUB_IDLE,
	SEALED_SCRUB_RUNNING,
	SEALED_SCRUB_DONE,
	SEALED_SCRUB_STOPPED,
	SEALED_SCRUB_FAILED,
};

struct sealed_scrub_report {
	enum sealed_scrub_state state;
	u64 position_blocks, checked_blocks, bad_blocks, bad_metadata_blocks;
	u32 range_count;
	struct {
		u64 block, count;
	} ranges[SEALED_MAX_BAD_RANGES];
};

/* Part of a struct sealed_device. */
struct sealed_scrub {
	struct delayed_work work;
	/* The work's own while it is queued or running. */
	struct scrub_pass *pass;

	struct mutex lock; /* for the report */
	struct sealed_scrub_report report;
};

void sealed_scrub_init(struct sealed_scrub *scrub);
void sealed_scrub_destroy(struct sealed_scrub *scrub);

/* Under the device's control_lock. A rate of 0 is no limit. */
int sealed_scrub_start(struct sealed_scrub *scrub, u64 rate_bytes);
void sealed_scrub_stop(struct sealed_scrub *scrub);
void sealed_scrub_pause(struct sealed_scrub *scrub);
void sealed_scrub_resume(struct sealed_scrub *scrub);

/* Writes the report as KEY=VALUE pairs, and returns their length. */
unsigned int sealed_scrub_emit(struct sealed_scrub *scrub, bool with_ranges,
			       char *result, unsigned int maxlen);

#endif
