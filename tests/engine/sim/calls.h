/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The calls of volume.h, made blocking. Each keeps the model in step, and fails
 * the test on a wrong answer or on an error that no injected fault explains.
 */
#ifndef SIM_CALLS_H
#define SIM_CALLS_H

#include "host.h"

/* Not an error that the engine has a use for. */
#define SIM_INTERRUPTED (-EINTR)

int sim_write(struct sim_mount *mount, u64 block, u64 count);
int sim_discard(struct sim_mount *mount, u64 block, u64 count);
/* With @versions it asks for bad blocks one by one, as MODEL_UNREADABLE. */
int sim_read(struct sim_mount *mount, u64 block, u64 count, u32 *versions);
/* The same, without asking the model whether the versions are right. */
int sim_read_unchecked(struct sim_mount *mount, u64 block, u64 count,
		       u32 *versions);
int sim_flush(struct sim_mount *mount);

/* One fibre at a time may make these. */
int sim_commit(struct sim_mount *mount, u32 patience_ms);
int sim_atomic_begin(struct sim_mount *mount, u32 patience_ms);
int sim_atomic_end(struct sim_mount *mount, u32 patience_ms);
int sim_hold(struct sim_mount *mount, u32 patience_ms);
void sim_release(struct sim_mount *mount);
int sim_resize(struct sim_mount *mount, const struct sealed_sizing *sizing,
	       u32 patience_ms);
int sim_upgrade(struct sim_mount *mount);
/* The three steps of a change of anchor. The second is the operator's. */
int sim_detach(struct sim_mount *mount, bool anchor_lost, u32 patience_ms);
void sim_restore_elsewhere(struct sim_mount *mount);
int sim_attach(struct sim_mount *mount);
/* To the header's key, in the place of an attach. rekey.h has the other steps. */
int sim_rekey(struct sim_mount *mount, u64 rate);
/* Waits for its end, for so long at most. Returns whether it has ended. */
bool sim_defrag(struct sim_mount *mount, u64 patience_us);
void sim_stop(struct sim_mount *mount, enum sealed_state state);
/* Walks the whole volume. Returns how many bad places it found. */
s64 sim_walk(struct sim_mount *mount);
/* The same, with repairs. */
s64 sim_scrub(struct sim_mount *mount, struct sealed_walk_report *findings);

/* The part of the volume that is acknowledged to exist, and is modelled. */
u64 sim_size(const struct sim_host *host);

#endif
