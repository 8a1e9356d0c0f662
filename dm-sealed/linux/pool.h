/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A list that several workers drain. Unlike a work item per request, a busy
 * pool wakes nobody, and one plug covers all that a worker submits in a row.
 */
#ifndef SEALED_POOL_H
#define SEALED_POOL_H

#include <linux/list.h>

enum sealed_pool_kind {
	/* For ciphers: a worker for each CPU, wherever the scheduler likes. */
	SEALED_POOL_COMPUTE,
	/*
	 * For short jobs that may wait for the disk: they run on the submitter's
	 * CPU, and another worker starts only when those before it sleep.
	 */
	SEALED_POOL_DISPATCH,
};

struct sealed_pool;

/* Each pool makes progress by itself under reclaim. NULL for lack of memory. */
struct sealed_pool *sealed_pool_create(const char *name,
				       enum sealed_pool_kind kind,
				       void (*handle)(struct list_head *item));
/* Waits for the workers. Accepts NULL. */
void sealed_pool_destroy(struct sealed_pool *pool);
/* From any context. */
void sealed_pool_push(struct sealed_pool *pool, struct list_head *item);

#endif
