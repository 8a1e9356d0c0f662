/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The store's health: whether it answers, and what in it is damaged.
 */
#ifndef ANCHORD_UPKEEP_H
#define ANCHORD_UPKEEP_H

#include "anchord.h"

/* The back end's calls, with their outcome noted. */
int anchord_load(struct anchord *anchord, struct anchord_entry *entries,
		 size_t count);
int anchord_store(struct anchord *anchord, struct anchord_entry *const *entries,
		  size_t count);
/* These two do nothing in a store that cannot carry. */
int anchord_load_cargo(struct anchord *anchord, const u8 *uuid,
		       struct sealed_record *record,
		       struct sealed_parcel *parcels);
int anchord_check_cargo(struct anchord *anchord);
/* Brings anchord->volumes up to date, as far as damage allows. */
int anchord_count(struct anchord *anchord);

/*
 * Reads the next few records into the roster, so that neither a silent store nor
 * damage waits for a client to find it.
 */
int anchord_check_some(struct anchord *anchord);
int anchord_check_all(struct anchord *anchord);

/* Makes a damaged record one that restore can replace. -EEXIST if it is whole. */
int anchord_repair(struct anchord *anchord, const u8 *uuid);

#endif
