/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses where one region's new blocks go, so that they lie in long runs. */
#ifndef SEALED_STORE_ALLOCATOR_H
#define SEALED_STORE_ALLOCATOR_H

#include "map.h"

struct sealed_allocator;

/* It goes on from @cursor, if that is in @region. sealed_free() destroys it. */
struct sealed_allocator *sealed_allocator_create(struct sealed_shared *shared,
						 struct sealed_space *space,
						 struct sealed_map *map,
						 enum sealed_region region,
						 u64 cursor);

/* Loads groups until @count blocks are free, or none is left to load. */
int sealed_allocator_prepare(struct sealed_allocator *allocator,
			     u32 count) __drops_mutex;
bool sealed_allocator_has(const struct sealed_allocator *allocator, u32 count);
/* It must have a block. If not, the volume fails and this returns 0. */
u64 sealed_allocator_take(struct sealed_allocator *allocator,
			  enum sealed_block_state state);
/*
 * Passes over a run of up to *@count free clusters, and says how long it is. They
 * stay free. Returns the first one's address, or 0 if there is none. The log's zone
 * comes last.
 */
u64 sealed_allocator_find_clusters(struct sealed_allocator *allocator,
				   u32 *count);
/* Makes a node's block and its twin's LIVE. *@address is 0 if none are free. */
int sealed_allocator_take_twins(struct sealed_allocator *allocator,
				u64 *address) __drops_mutex;
u64 sealed_allocator_cursor(const struct sealed_allocator *allocator);

#endif
