/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The volumes that the daemon has seen in its store. It tells a volume's request
 * from a stranger's before the store is asked, remembers damage, and counts each
 * token's volumes. No answer rests on it, so it may lag behind a store that
 * other daemons share.
 */
#ifndef ANCHORD_ROSTER_H
#define ANCHORD_ROSTER_H

#include "userspace/anchor/stores/backend.h"
#include "userspace/platform/daemon.h"

struct anchord_guess;
struct anchord_tally;

struct anchord_member {
	u8 uuid[SEALED_UUID_BYTES];
	u8 key[SEALED_KEY_BYTES];
	struct sealed_seat seat;
	/* 0 unless the volume is in use: neither retired nor damaged. */
	enum sealed_route route;
	bool damaged;
	/* The seat's holder may have shown only a former key. */
	bool is_rekeyed;
	/* NULL unless it counts against a named token. */
	struct anchord_tally *tally;
	struct anchord_guess *guess;
};

/* Starts as zeros. */
struct anchord_roster {
	void *tree, *tallies;
	u64 members, damaged;
};

/* @record is NULL if it is damaged. Returns whether it brings a new seat. */
bool anchord_roster_note(struct anchord_roster *roster, const u8 *uuid,
			 const struct sealed_record *record);
struct anchord_member *anchord_roster_find(struct anchord_roster *roster,
					   const u8 *uuid);
/* These two let a commit skip its load, in a store whose swaps check revisions. */
void anchord_roster_remember(struct anchord_roster *roster,
			     const struct anchord_entry *entry);
void anchord_roster_guess(struct anchord_roster *roster,
			  struct anchord_entry *entry);
/* The volumes that were enrolled with the token of that name, and not retired. */
u64 anchord_roster_used(const struct anchord_roster *roster, const char *token);
void anchord_roster_destroy(struct anchord_roster *roster);

#endif
