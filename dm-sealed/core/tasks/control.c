// SPDX-License-Identifier: GPL-2.0-or-later
/* What an operator asks of an open volume. Each call takes the mutex itself. */
#include "control.h"

#include "admit.h"
#include "clean.h"
#include "flush.h"
#include "setup.h"

void sealed_volume_stop(struct sealed_volume *volume, enum sealed_state state,
			const char *reason)
{
	struct sealed_shared *shared = &volume->shared;
	int error = -EIO;

	if (state == SEALED_STATE_READ_ONLY)
		error = -EROFS;
	else if (state == SEALED_STATE_FENCED)
		error = -SEALED_ERR_FENCED;

	sealed_lock(shared);
	if (sealed_invariant(shared, state >= SEALED_STATE_READ_ONLY))
		sealed_stop(shared, state, error, reason);
	sealed_unlock(shared);
}

int sealed_volume_commit(struct sealed_volume *volume,
			 enum sealed_reason reason, u32 patience_ms)
{
	struct sealed_shared *shared = &volume->shared;
	int error = -EBUSY;

	sealed_lock(shared);
	if (shared->stop_error || sealed_mode_allows_cuts(shared))
		error = sealed_flush_wait(volume, reason, patience_ms);
	sealed_unlock(shared);
	return error;
}

int sealed_prepare_command(struct sealed_shared *shared)
{
	if (shared->stop_error)
		return shared->stop_error;
	if (shared->mode != SEALED_MODE_NORMAL)
		return -EBUSY;
	sealed_set_mode(shared, SEALED_MODE_PREPARING);
	return 0;
}

int sealed_volume_atomic_begin(struct sealed_volume *volume, u32 patience_ms)
{
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_lock(shared);
	error = shared->read_only ? -EROFS : sealed_prepare_command(shared);
	if (error)
		goto unlock;

	error = sealed_flush_wait(volume, SEALED_REASON_COMMAND, patience_ms) ?:
			shared->stop_error;
	sealed_set_mode(shared,
			error ? SEALED_MODE_NORMAL : SEALED_MODE_ATOMIC);
	/* Their cut would take in part of the transaction, so they are inside. */
	if (!error)
		sealed_flushes_complete(shared->flushes,
					sealed_open_sequence(volume), U64_MAX,
					0);
unlock:
	sealed_unlock(shared);
	return error;
}

int sealed_volume_atomic_end(struct sealed_volume *volume, u32 patience_ms)
{
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_lock(shared);
	error = shared->stop_error;
	if (!error && shared->mode != SEALED_MODE_ATOMIC)
		error = -EINVAL;
	if (!error) {
		sealed_set_mode(shared, SEALED_MODE_NORMAL);
		error = sealed_flush_wait(volume, SEALED_REASON_ATOMIC,
					  patience_ms);
	}
	sealed_unlock(shared);
	return error;
}

void sealed_volume_pause(struct sealed_volume *volume)
{
	sealed_lock(&volume->shared);
	sealed_background_pause(&volume->shared);
	sealed_unlock(&volume->shared);
}

void sealed_volume_resume(struct sealed_volume *volume)
{
	sealed_lock(&volume->shared);
	volume->requests++; /* a volume that was suspended has not been idle */
	sealed_background_resume(&volume->shared);
	sealed_unlock(&volume->shared);
}

/* Enters a @mode without cuts, and waits out the commit that is under way. */
static int forbid_cuts(struct sealed_volume *volume, enum sealed_mode mode,
		       u32 patience_ms) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	u64 start_us = sealed_clock_us();
	int error = 0;

	sealed_set_mode(shared, mode);
	while (!error && sealed_is_committing(volume))
		error = sealed_wait_patiently(shared, start_us, patience_ms);
	return error ?: shared->stop_error;
}

int sealed_come_to_rest(struct sealed_volume *volume, enum sealed_mode mode,
			u32 patience_ms) __drops_mutex
{
	int error =
		sealed_flush_wait(volume, SEALED_REASON_COMMAND, patience_ms);

	return error ?: forbid_cuts(volume, mode, patience_ms);
}

static int hold(struct sealed_volume *volume, u32 patience_ms) __drops_mutex
{
	int error = sealed_come_to_rest(volume, SEALED_MODE_ENTERING_HOLD,
					patience_ms);

	/* Evidence fits only an image of a disk that stood still (R26). */
	if (!error)
		sealed_background_pause(&volume->shared);
	return error;
}

int sealed_volume_hold(struct sealed_volume *volume, u32 patience_ms,
		       struct sealed_register *evidence,
		       u8 mac[SEALED_DIGEST_BYTES])
{
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_lock(shared);
	error = sealed_prepare_command(shared);
	if (!error) {
		error = hold(volume, patience_ms);
		sealed_set_mode(shared,
				error ? SEALED_MODE_NORMAL : SEALED_MODE_HELD);
		*evidence = sealed_commits_anchored(volume->commits)->info.id;
	}
	sealed_unlock(shared);
	if (error)
		return error;

	error = sealed_client_sign(volume->client, evidence, mac);
	if (error)
		sealed_volume_release(volume);
	return error;
}

void sealed_volume_release(struct sealed_volume *volume)
{
	struct sealed_shared *shared = &volume->shared;

	sealed_lock(shared);
	if (shared->mode == SEALED_MODE_HELD) {
		sealed_background_resume(shared);
		sealed_set_mode(shared, SEALED_MODE_NORMAL);
	}
	sealed_unlock(shared);
}

static int plan_growth(struct sealed_volume *volume,
		       const struct sealed_sizing *sizing,
		       struct sealed_shape *shape) __drops_mutex
{
	const struct sealed_shape *old = sealed_commits_shape(volume->commits);
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_unlock(shared);
	error = sealed_shape_plan(&shared->geometry,
				  sealed_disk_blocks(shared->disk), sizing,
				  shape);
	sealed_lock(shared);
	if (error)
		return error;
	if (shape->size_blocks < old->size_blocks ||
	    shape->disk_blocks < old->disk_blocks)
		return -EINVAL;
	return sealed_setup_reserve(volume, shape->disk_blocks);
}

static int resize(struct sealed_volume *volume, struct sealed_sizing sizing,
		  u32 patience_ms) __drops_mutex
{
	struct sealed_shape shape;
	int error;

	sizing.features = sealed_commits_sizing(volume->commits)->features;
	if (volume->shared.ephemeral)
		sizing.policy = SEALED_POLICY_COMMIT;
	error = plan_growth(volume, &sizing, &shape);
	/* A commit under way has the old shape, and must not use the new groups. */
	if (!error)
		error = forbid_cuts(volume, SEALED_MODE_RESHAPING, patience_ms);
	if (error)
		return error;

	sealed_space_grow(volume->space, shape.disk_blocks);
	sealed_commits_reshape(volume->commits, &shape, &sizing);
	sealed_admission_forget_refusal(volume->admission);
	sealed_set_mode(&volume->shared, SEALED_MODE_PREPARING);
	return sealed_flush_wait(volume, SEALED_REASON_RESIZE, patience_ms);
}

int sealed_volume_resize(struct sealed_volume *volume,
			 const struct sealed_sizing *sizing, u32 patience_ms)
{
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_lock(shared);
	error = shared->read_only ? -EROFS : sealed_prepare_command(shared);
	if (!error) {
		sizing = sizing ?: sealed_commits_sizing(volume->commits);
		error = resize(volume, *sizing, patience_ms);
		sealed_set_mode(shared, SEALED_MODE_NORMAL);
	}
	sealed_unlock(shared);
	return error;
}

static int start_twins(struct sealed_volume *volume,
		       u32 patience_ms) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;

	if (!sealed_twins_fit(&shared->geometry,
			      sealed_commits_shape(volume->commits)))
		return -ENOSPC;
	for (;;) {
		/* A commit under way has no feature, and must have no twin. */
		int error =
			forbid_cuts(volume, SEALED_MODE_RESHAPING, patience_ms);
		bool started;

		if (error)
			return error;
		sealed_background_pause(shared);
		started = sealed_journal_start_twins(volume->journal);
		sealed_background_resume(shared);
		sealed_set_mode(shared, SEALED_MODE_PREPARING);
		sealed_commits_note_repair(volume->commits);
		if (started)
			break;
		/* That commit empties the ring. */
		error = sealed_flush_wait(volume, SEALED_REASON_COMMAND,
					  patience_ms);
		if (error)
			return error;
	}
	sealed_editor_start_twins(volume->editor);
	return 0;
}

static int upgrade(struct sealed_volume *volume, u64 features,
		   u32 patience_ms) __drops_mutex
{
	struct sealed_sizing sizing = *sealed_commits_sizing(volume->commits);
	int error = 0;

	if (features & ~SEALED_KNOWN_FEATURES)
		return -SEALED_ERR_UNSUPPORTED;
	features &= ~sizing.features;
	/* First, since twins cannot be taken back. */
	if (features & SEALED_FEATURE_CARRY)
		error = sealed_client_reserve_hold(volume->client);
	if (!error && (features & SEALED_FEATURE_TWINS))
		error = start_twins(volume, patience_ms);
	if (error)
		return error;
	sizing.features |= features;
	if (features)
		sealed_commits_reshape(volume->commits,
				       sealed_commits_shape(volume->commits),
				       &sizing);
	return sealed_flush_wait(volume, SEALED_REASON_UPGRADE, patience_ms);
}

int sealed_volume_upgrade(struct sealed_volume *volume, u64 features,
			  u32 patience_ms)
{
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_lock(shared);
	error = shared->read_only ? -EROFS : sealed_prepare_command(shared);
	if (!error) {
		error = upgrade(volume, features, patience_ms);
		sealed_set_mode(shared, SEALED_MODE_NORMAL);
	}
	sealed_unlock(shared);
	return error;
}

int sealed_volume_defrag(struct sealed_volume *volume, u64 rate)
{
	struct sealed_shared *shared = &volume->shared;
	int error;

	sealed_lock(shared);
	error = shared->read_only ? -EROFS : shared->stop_error;
	if (!error)
		error = sealed_clean_defrag(volume->clean, rate);
	sealed_unlock(shared);
	return error;
}

void sealed_volume_stop_defrag(struct sealed_volume *volume)
{
	sealed_lock(&volume->shared);
	if (!volume->shared.read_only)
		sealed_clean_stop_defrag(volume->clean);
	sealed_unlock(&volume->shared);
}

void sealed_volume_set_options(struct sealed_volume *volume,
			       const struct sealed_options *options)
{
	sealed_lock(&volume->shared);
	volume->shared.options = *options;
	sealed_wake(&volume->shared, &volume->shared.room);
	sealed_wake_tasks(&volume->shared);
	sealed_unlock(&volume->shared);
}
