/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where a write's blocks go. A cluster that is written whole, or by a sequential
 * stream, takes a free cluster of the disk, which becomes its home. Other blocks go
 * together to free clusters, the log, and the cleaner takes them home later. Only
 * when no cluster is free do they fill single free blocks, in others' homes.
 *
 * Old homes come free singly, and a log in those would cost a request for each. So
 * the log has a zone of its own, which homes enter only when nothing else is free.
 */
#ifndef SEALED_STORE_PLACEMENT_H
#define SEALED_STORE_PLACEMENT_H

#include "allocator.h"
#include "strays.h"

struct sealed_placement;

/* sealed_free() destroys it. */
struct sealed_placement *sealed_placement_create(
	struct sealed_shared *shared, struct sealed_space *space,
	struct sealed_allocator *allocator, struct sealed_strays *strays);

/* Names a request. Take each of its blocks before the mutex is dropped. */
void sealed_placement_begin(struct sealed_placement *placement, u64 block,
			    u32 count);
/* Returns the next one's address, now HELD, as sealed_allocator_take() does. */
u64 sealed_placement_take(struct sealed_placement *placement, bool *is_stray);

/* Whether the log has lost as much as it would cost to clear the zone of homes. */
bool sealed_placement_wants_zone(const struct sealed_placement *placement);
void sealed_placement_note_cleared_zone(struct sealed_placement *placement);

#endif
