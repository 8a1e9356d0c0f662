/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A list that several workers drain. Unlike a work item per request, a busy
 * crew wakes nobody, and one plug covers all that a worker submits in a row.
 */
#ifndef SEALED_CREW_H
#define SEALED_CREW_H

#include <linux/list.h>

enum sealed_crew_kind {
	/* For ciphers: a worker for each CPU, wherever the scheduler likes. */
	SEALED_CREW_COMPUTE,
	/*
	 * For short jobs that may wait for the disk: they run on the submitter's
	 * CPU, and another worker starts only when those before it sleep.
	 */
	SEALED_CREW_DISPATCH,
};

struct sealed_crew;

/* Each crew makes progress by itself under reclaim. NULL for lack of memory. */
struct sealed_crew *sealed_crew_create(const char *name,
				       enum sealed_crew_kind kind,
				       void (*handle)(struct list_head *item));
/* Waits for the workers. Accepts NULL. */
void sealed_crew_destroy(struct sealed_crew *crew);
/* From any context. */
void sealed_crew_push(struct sealed_crew *crew, struct list_head *item);

#endif
