/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parcels that connections hold: those that came before a request, and those
 * that follow a reply. Parcels arrive before anything that proves their sender,
 * so all connections share one limit, and strangers are the first to make way.
 */
#ifndef SEALED_DAEMON_HOLD_H
#define SEALED_DAEMON_HOLD_H

#include "daemon_queue.h"

/* 32 MiB. */
#define SEALED_MAX_HELD_PARCELS 8192

struct sealed_hold {
	const struct sealed_caller *owner;
	/* Among those that may be told to make way, longest held first. */
	struct list_head link;
	struct sealed_parcel *parcels;
	unsigned int count;
};

struct sealed_holds {
	struct list_head loose;
	u64 parcels;
};

void sealed_hold_init(struct sealed_hold *hold,
		      const struct sealed_caller *owner);
/*
 * Who must let go before @hold can have @count parcels, or NULL if there is room.
 * It is @hold itself if nobody else has to.
 */
struct sealed_hold *sealed_hold_in_way(struct sealed_holds *holds,
				       struct sealed_hold *hold,
				       unsigned int count);
/* Keeps the parcels that fit. It cannot fail for a @count of 0. */
int sealed_hold_resize(struct sealed_holds *holds, struct sealed_hold *hold,
		       unsigned int count);
/* Whether it is waiting for its peer. A hold in a batch is not. */
void sealed_hold_set_loose(struct sealed_holds *holds, struct sealed_hold *hold,
			   bool loose);

#endif
