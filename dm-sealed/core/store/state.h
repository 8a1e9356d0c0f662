/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A volume's states and modes, its one path of failure, and pauses. */
#ifndef SEALED_STORE_STATE_H
#define SEALED_STORE_STATE_H

#include "shared.h"

#define SEALED_KEYS_SPENT \
	"its keys are used up; give it new ones with sealedctl rekey"

/* From now on @config's callbacks are called. */
void sealed_connect_callbacks(struct sealed_shared *shared,
			      const struct sealed_config *config);
void sealed_notify(struct sealed_shared *shared, enum sealed_notice notice);

/* Enters a lasting state. Returns the error that calls get from now on. */
int sealed_stop(struct sealed_shared *shared, enum sealed_state state,
		int error, const char *reason);
/* For a failure to write, or to read what writing needs (R4). */
int sealed_stop_writing(struct sealed_shared *shared, int error);
/* The last of the states, entered without a word: every wait ends on it. */
void sealed_stop_for_close(struct sealed_shared *shared);
/* With no @error, the anchor is back. */
void sealed_set_waiting(struct sealed_shared *shared, int error);
/* A caller has outlasted the disk's timeout (1), or is through with it (-1). */
void sealed_count_stall(struct sealed_shared *shared, int change);
/* The next write or flush counts as failed. */
void sealed_doubt_disk(struct sealed_shared *shared);
/* Meanwhile no write is admitted, and background I/O waits as in a pause. */
void sealed_set_rewriting(struct sealed_shared *shared, bool rewriting);
/* Ends early if the volume stops. */
void sealed_rest(struct sealed_shared *shared, u64 us) __drops_mutex;
void sealed_set_interrupt(struct sealed_shared *shared, int error);
void sealed_set_mode(struct sealed_shared *shared, enum sealed_mode mode);

/* A fenced volume's data may be stale, so it fails reads too (R23). */
static inline int sealed_read_error(const struct sealed_shared *shared)
{
	return shared->state > SEALED_STATE_READ_ONLY ? shared->stop_error : 0;
}

/* What a flush or a write gets in the place of a wait, or 0. */
static inline int sealed_wait_error(const struct sealed_shared *shared)
{
	return shared->interrupt ?: shared->stalls ? -EIO : 0;
}

static inline bool sealed_mode_allows_cuts(const struct sealed_shared *shared)
{
	return shared->mode <= SEALED_MODE_PREPARING;
}

/* Returns @error: SEALED_ERR_CORRUPT for a damaged block, or else the disk's. */
int sealed_report_bad(struct sealed_shared *shared,
		      struct sealed_identity identity, int error);

void sealed_broken(struct sealed_shared *shared, const char *file, int line);

static inline bool sealed_holds(struct sealed_shared *shared, bool condition,
				const char *file, int line)
{
	if (!condition)
		sealed_broken(shared, file, line);
	return condition;
}

/*
 * For our own mistakes, never for what the disk says. If @condition is false the
 * volume fails, so that nothing more is committed or read, and the caller must
 * leave without relying on it.
 */
#define sealed_invariant(shared, condition) \
	sealed_holds(shared, condition, __FILE__, __LINE__)

/*
 * A task changes the disk only between begin and end, which is what lets a pause
 * stop it. In between it may wait for no other task. Begin waits out a pause,
 * and fails once the volume has stopped.
 */
int sealed_background_begin(struct sealed_shared *shared) __drops_mutex;
void sealed_background_end(struct sealed_shared *shared);
/* Lets a pause happen, if one is wanted. End must follow a failure too. */
int sealed_background_yield(struct sealed_shared *shared) __drops_mutex;
/* The second half of a yield, for a task that has more to wait for. */
int sealed_background_return(struct sealed_shared *shared) __drops_mutex;
/* Begins while the volume is rewriting, once nobody else is in background I/O. */
int sealed_background_begin_alone(struct sealed_shared *shared) __drops_mutex;
void sealed_background_pause(struct sealed_shared *shared) __drops_mutex;
void sealed_background_resume(struct sealed_shared *shared);

#endif
