/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cleaner's way through a change of key. It plans a move for each old block of
 * a stretch of the volume, which the copier encrypts anew. Moves can be dropped, so
 * once they are committed it looks at the stretch again, and only what it then sees
 * in the tree counts as progress (R43).
 *
 *   0           checked          planned          size
 *   | new, or bad | has had moves | old, or written |
 */
#ifndef SEALED_TASKS_CONVERT_H
#define SEALED_TASKS_CONVERT_H

#include "planner.h"

struct sealed_converter;

/* A stretch has up to @moves. It reads up to @window leaves at once. */
struct sealed_converter *sealed_converter_create(struct sealed_volume *volume,
						 u32 moves, u32 window);
/* Accepts NULL. */
void sealed_converter_destroy(struct sealed_converter *converter);

/* All that is written from now on has the new key. */
void sealed_convert_begin(struct sealed_converter *converter,
			  const struct sealed_rekey_info *from);
/* From then until the old key is gone. */
bool sealed_convert_is_active(const struct sealed_converter *converter);
/* For a commit, or for the editor. Meanwhile it has no step to make. */
bool sealed_convert_is_waiting(const struct sealed_converter *converter);
/* Whether the next step would take free blocks. */
bool sealed_convert_is_planning(const struct sealed_converter *converter);
/* Inside background I/O. It plans up to @moves, and at least a cluster's. */
enum sealed_sweep_result sealed_convert(struct sealed_converter *converter,
					u32 moves) __drops_mutex;

#endif
