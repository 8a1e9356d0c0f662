/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A list that several workers drain. Unlike with a work item per request, adding
 * to a busy list wakes nobody, and one plug covers all that a worker submits in
 * a row. Each CPU adds to a lane of its own, with its own lock, so only items from
 * one CPU keep their order.
 */
#ifndef SEALED_WORKLIST_H
#define SEALED_WORKLIST_H

#include <linux/list.h>

#include "compat.h"

struct sealed_worklist;

/**
 * sealed_worklist_create() - Make an empty list, with a workqueue of its own.
 * @name: Of the workqueue.
 * @flags: WQ_UNBOUND for ciphers: a worker for each CPU, wherever the scheduler
 *         likes. WQ_PERCPU for short jobs that may wait for the disk: they run
 *         on the submitter's CPU, and another starts only when those sleep.
 * @handle: Called for each item, which is off the list by then. It may sleep.
 *
 * Volumes cannot share the workqueue. Under reclaim it has only its rescuer, and
 * an item may wait for its disk, which may be another volume.
 *
 * Return: NULL for lack of memory.
 */
struct sealed_worklist *
sealed_worklist_create(const char *name, unsigned int flags,
		       void (*handle)(struct list_head *item));

/**
 * sealed_worklist_destroy() - Wait for the workers, and free the list.
 * @list: May be NULL.
 */
void sealed_worklist_destroy(struct sealed_worklist *list);

/**
 * sealed_worklist_add() - Have an item handled soon.
 * @list: The list.
 * @item: Belongs to the list until its handler is called.
 *
 * Context: Any.
 */
void sealed_worklist_add(struct sealed_worklist *list, struct list_head *item);

#endif
