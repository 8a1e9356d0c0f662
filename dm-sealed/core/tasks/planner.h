/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds strays, and plans their moves. Both ways end in the tree, so that no hint
 * is ever believed. The calls are made inside background I/O.
 */
#ifndef SEALED_TASKS_PLANNER_H
#define SEALED_TASKS_PLANNER_H

#include "volume.h"

struct sealed_planner;

/* The most that one call may do. It needs room for a cluster's moves. */
struct sealed_effort {
	u32 moves;
	bool gentle; /* one request at a time, and few of them */
};

/* It reads up to @window leaves at once. Destroy accepts NULL. */
struct sealed_planner *sealed_planner_create(struct sealed_volume *volume,
					     u32 window);
void sealed_planner_destroy(struct sealed_planner *planner);

/* For open: lists what the replay has found in the log's zone, to save a sweep. */
void sealed_list_replayed(struct sealed_volume *volume);

/*
 * For the oldest of the @listed strays, whose writes are anchored and in the tree.
 * Returns how many it has taken off the list.
 */
u32 sealed_plan_listed(struct sealed_planner *planner, u32 listed,
		       struct sealed_effort effort) __drops_mutex;

enum sealed_sweep_result {
	SEALED_SWEEP_GOES_ON,
	SEALED_SWEEP_NEEDS_COMMIT, /* of its moves, for the space that they free */
	SEALED_SWEEP_NEEDS_REST, /* before it is worth another try */
	SEALED_SWEEP_IS_DONE,
};

/*
 * A @thorough one also moves clusters that are in order but have no home. One that
 * @clears_zone moves the homes that lie in the log's zone, as far as others are free.
 */
void sealed_sweep_begin(struct sealed_planner *planner, bool thorough,
			bool clears_zone);
enum sealed_sweep_result
sealed_sweep(struct sealed_planner *planner,
	     struct sealed_effort effort) __drops_mutex;
/* The blocks before this have been swept. */
u64 sealed_sweep_position(const struct sealed_planner *planner);
/* How many strays the last whole sweep had to leave. */
u64 sealed_sweep_left(const struct sealed_planner *planner);

#endif
