/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The apply task, which is the tree's editor: when to take the queue into the
 * tree, and when to write the tree and the space map out as a checkpoint. It does
 * one thing at a time, so a checkpoint is exactly a batch's end.
 */
#ifndef SEALED_TASKS_APPLY_H
#define SEALED_TASKS_APPLY_H

#include "volume.h"

extern const struct sealed_task_type sealed_apply_type;

/* Destroy accepts NULL. */
struct sealed_apply_task *
sealed_apply_create(struct sealed_volume *volume,
		    const struct sealed_limits *limits);
void sealed_apply_destroy(struct sealed_apply_task *task);
/* Its first batch is what open has put in the queue, up to @end. */
void sealed_apply_start(struct sealed_apply_task *task,
			const struct sealed_mark *end);
/* Whether writers keep to the tree's pace, with so many more entries. */
bool sealed_apply_lets_in(const struct sealed_apply_task *task, u32 entries);

#endif
