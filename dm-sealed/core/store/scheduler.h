/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a volume's background tasks. Nobody wakes a task by name: whoever has
 * changed something calls sealed_wake_tasks(), and each task says for itself
 * whether it now has work.
 */
#ifndef SEALED_STORE_SCHEDULER_H
#define SEALED_STORE_SCHEDULER_H

#include "shared.h"

#define SEALED_MAX_WORKERS 2

/* Each call has the mutex, and the context of one worker. */
struct sealed_task_type {
	const char *name;
	/*
	 * Saves the kernel a rescuer thread: when memory is short, it takes turns
	 * with the task added before it. Neither may wait for the other to begin.
	 */
	bool shares_rescuer;
	/* Asked after every few writes, so it must be quick, and change nothing. */
	bool (*is_due)(const void *context);
	/* Does some of the work. May drop the mutex. */
	void (*step)(void *context);
	/*
	 * Optional, for work by the clock: called when nothing is due. Returns
	 * in how many ms to run again, or 0 for never. May drop the mutex.
	 */
	u32 (*tick)(void *context);
};

struct sealed_scheduler *sealed_scheduler_create(struct sealed_shared *shared);
/* Waits for running steps, so stop the volume first. Accepts NULL. */
void sealed_scheduler_destroy(struct sealed_scheduler *scheduler);
/*
 * Before the start, with no lock. Add a type again, at once, for a second worker.
 */
int sealed_scheduler_add(struct sealed_scheduler *scheduler,
			 const struct sealed_task_type *type, void *context);
void sealed_scheduler_start(struct sealed_scheduler *scheduler);

void sealed_wake_tasks(struct sealed_shared *shared);
/*
 * Its two halves, since waking a thread takes as long as many writes. The second
 * needs no lock, but must follow before any wait, and while the volume is open.
 */
u32 sealed_choose_workers(struct sealed_shared *shared);
void sealed_kick_workers(struct sealed_shared *shared, u32 chosen);

#endif
