/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pass over all of job->device's data, with progress and a list of bad ranges. */
#ifndef SEALEDCTL_SURVEY_H
#define SEALEDCTL_SURVEY_H

#include "sealedctl.h"
#include "userspace/lib/copy.h"

/* Embed this, and set @sink.write and @sink.in_order to get the data. */
struct survey {
	struct sealed_sink sink;
	struct job *job;
	/* Where to list bad ranges. With NULL, the first one ends the pass. */
	FILE *list;
	bool checks_metadata;

	u64 checked_blocks, bad_blocks, bad_metadata_blocks;
	u64 range_start, range_end; /* the last bad one, not yet listed */
};

/* Returns a negative errno: the sink's, or SEALED_ERR_CORRUPT without a list. */
int survey_run(struct survey *survey);
int fail_survey(const struct survey *survey, int error);

/* On @stream at once, or in job->report with --json. */
void list_bad_range(struct job *job, FILE *stream, u64 offset, u64 length);
/* Adds the totals to job->report, and fails if anything was bad. */
int report_findings(struct job *job, u64 checked_bytes, u64 bad_bytes,
		    u64 bad_metadata_blocks);

#endif
