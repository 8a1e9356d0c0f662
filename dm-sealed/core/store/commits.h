/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where the transactions stand. Commits are serial, so at most two are not
 * anchored: one that has been cut and is being committed, and the open one.
 *
 *   IDLE -> CUTTING -> BY_JOURNAL ---------------------------> IDLE
 *                   -> AWAITING_CHECKPOINT -> BY_CHECKPOINT -> IDLE
 *
 * A commit that is called off, or fails, goes straight back to IDLE.
 */
#ifndef SEALED_STORE_COMMITS_H
#define SEALED_STORE_COMMITS_H

#include "mark.h"
#include "shared.h"

enum sealed_commit_state {
	SEALED_COMMIT_IDLE,
	SEALED_COMMIT_CUTTING, /* no writer is admitted */
	SEALED_COMMIT_BY_JOURNAL, /* from the cut until it is anchored */
	SEALED_COMMIT_AWAITING_CHECKPOINT, /* one that is exactly at the cut */
	SEALED_COMMIT_BY_CHECKPOINT, /* the tree rests until it is anchored */
};

struct sealed_commits;

/* sealed_free() destroys it. */
struct sealed_commits *sealed_commits_create(struct sealed_shared *shared,
					     const struct sealed_label *label);
/* Carries on as if the anchored commit had just been made, at @mark. */
void sealed_commits_start(struct sealed_commits *commits, u64 epoch,
			  const struct sealed_mark *mark);

enum sealed_commit_state
sealed_commits_state(const struct sealed_commits *commits);
void sealed_commits_enter(struct sealed_commits *commits,
			  enum sealed_commit_state state);

/* Its info.id is the anchor's register. */
const struct sealed_label *
sealed_commits_anchored(const struct sealed_commits *commits);
/* That, for the anchor's client to change its epoch. */
struct sealed_register *sealed_commits_register(struct sealed_commits *commits);
const struct sealed_mark *
sealed_commits_anchored_cut(const struct sealed_commits *commits);
/* The same as that, unless a commit is under way or has failed. */
const struct sealed_mark *
sealed_commits_last_cut(const struct sealed_commits *commits);

/* The tree has all that came before this. */
const struct sealed_mark *
sealed_commits_applied(const struct sealed_commits *commits);
void sealed_commits_set_applied(struct sealed_commits *commits,
				const struct sealed_mark *mark);

/* The open transaction. A change that is not a write has no @blocks. */
void sealed_commits_note_change(struct sealed_commits *commits, u32 blocks);
/* A change to the metadata alone, which the next commit checkpoints. */
void sealed_commits_note_repair(struct sealed_commits *commits);
/* Whether it may make upkeep commits that no command has asked for. */
bool sealed_commits_may_keep_up(const struct sealed_commits *commits);
/* The repairs so far need not wait for a flush. */
void sealed_commits_allow_upkeep(struct sealed_commits *commits);
/* Nor need the cleaner's moves. */
void sealed_commits_ask_upkeep(struct sealed_commits *commits);
bool sealed_commits_upkeep_is_asked(const struct sealed_commits *commits);
/* Whether a caller has changed it. */
bool sealed_commits_is_changed(const struct sealed_commits *commits);
/*
 * How many blocks were written in the larger of the last two transactions that a
 * caller changed. A forced commit cuts a long one in two, and the rest may be short.
 */
u64 sealed_commits_last_blocks(const struct sealed_commits *commits);
bool sealed_commits_is_dirty(const struct sealed_commits *commits);
bool sealed_commits_needs_checkpoint(const struct sealed_commits *commits);
/* Whether to cut although nobody waits for it. */
bool sealed_commits_wants_upkeep(const struct sealed_commits *commits);
const struct sealed_shape *
sealed_commits_shape(const struct sealed_commits *commits);
const struct sealed_sizing *
sealed_commits_sizing(const struct sealed_commits *commits);
void sealed_commits_reshape(struct sealed_commits *commits,
			    const struct sealed_shape *shape,
			    const struct sealed_sizing *sizing);
/* What the next label will say of a change of key. The cleaner keeps it true. */
struct sealed_rekey_info *sealed_commits_rekey(struct sealed_commits *commits);

/*
 * For the commit task. The cut ends the open transaction at @mark, and begins
 * @label, whose replay and roots are the caller's to fill in.
 */
void sealed_commits_cut(struct sealed_commits *commits,
			const struct sealed_mark *mark,
			enum sealed_reason reason, struct sealed_label *label);
void sealed_commits_set_flushed(struct sealed_commits *commits);
void sealed_commits_set_anchored(struct sealed_commits *commits,
				 const struct sealed_label *label);

/* Fills in what @status says of commits. */
void sealed_commits_status(const struct sealed_commits *commits,
			   struct sealed_status *status);

#endif
