/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state folder: its lock, the daemon's keys, and the name of its store.
 * These calls log their failures.
 */
#ifndef ANCHORD_STATE_H
#define ANCHORD_STATE_H

#include "protocol.h"

/* Makes the folder if need be. Returns a descriptor that holds its lock. */
int anchord_state_lock(const char *state_dir);
/*
 * Refuses a folder that has served another kind of store: an empty store would
 * sign that its volumes never existed (R24).
 */
int anchord_state_check_store(const char *state_dir, const char *store_name,
			      bool *first_start);
/* Ends the first start. Call it before answering anything. */
int anchord_state_record_store(const char *state_dir, const char *store_name);
/* Reads the keys; a first start makes those that are missing. */
int anchord_state_load_keys(struct anchord_identity *identity,
			    bool first_start);

#endif
