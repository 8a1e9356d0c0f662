/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An open volume: its structures, which the tasks change only through their
 * calls, and each task's own state, which no other sees.
 *
 * Who may wait for whom:
 *
 *   writers   -> writeback, apply, commit, clean, loads of the map,
 *                partial writes of their blocks
 *   partial writes -> readers, writers that are encrypting, and all that
 *                writers wait for
 *   commit    -> writers that are encrypting, writeback, the anchor;
 *                apply, in a commit by checkpoint
 *   apply     -> writeback, loads of nodes and of the map;
 *                commit, but never one by checkpoint
 *   clean     -> loads of nodes and of the map, checks that have begun
 *   writeback -> the disk
 *   readers   -> each other, loads of nodes
 *   a load of the map -> loads of nodes, and apply while that stores the map
 *
 * Whoever changes the disk also waits for the one who is rewriting after a failure,
 * and that one for all to leave background I/O.
 */
#ifndef SEALED_TASKS_VOLUME_H
#define SEALED_TASKS_VOLUME_H

#include "dm-sealed/core/store/anchor.h"
#include "dm-sealed/core/store/checkpoints.h"
#include "dm-sealed/core/store/claims.h"
#include "dm-sealed/core/store/commits.h"
#include "dm-sealed/core/store/editor.h"
#include "dm-sealed/core/store/flushes.h"
#include "dm-sealed/core/store/journal.h"
#include "dm-sealed/core/store/memory.h"
#include "dm-sealed/core/store/moves.h"
#include "dm-sealed/core/store/placement.h"
#include "dm-sealed/core/store/queue.h"
#include "dm-sealed/core/store/read_ahead.h"
#include "dm-sealed/core/store/scheduler.h"
#include "dm-sealed/core/store/staging.h"
#include "dm-sealed/core/store/state.h"
#include "dm-sealed/core/store/stripes.h"
#include "dm-sealed/core/store/tree.h"
#include "dm-sealed/core/store/trim.h"

struct sealed_volume {
	struct sealed_shared shared;
	/* What open found. */
	enum sealed_recovery recovery;
	u64 replayed_records;
	struct sealed_overlay
		overlay; /* a reader keeps what was carried (R39) */
	/* Writes and discards so far, which the cleaner makes way for. */
	u64 requests;
	u32 untold_blocks; /* written since writers last woke the tasks */
	u8 apart[SEALED_APART_BYTES];

	struct sealed_client *client;
	struct sealed_commits *commits;
	struct sealed_queue *queue;
	struct sealed_tree *tree;
	/* A read-only volume has none of these. */
	struct sealed_space *space;
	struct sealed_map *map;
	struct sealed_allocator *allocators[SEALED_REGIONS];
	struct sealed_node_writer *node_writer;
	struct sealed_editor *editor;
	struct sealed_read_ahead *read_ahead; /* the editor's */
	struct sealed_census *census;
	struct sealed_trim *trim;
	struct sealed_strays *strays;
	struct sealed_placement *placement;
	struct sealed_moves *moves;
	struct sealed_unflushed *unflushed;
	struct sealed_staging *staging;
	struct sealed_journal *journal;
	struct sealed_checkpoints *checkpoints;
	struct sealed_claims *claims;

	struct sealed_readers *readers;
	struct sealed_admission *admission;
	struct sealed_commit_task *commit;
	/* Nor these. */
	struct sealed_writeback_task *writeback[SEALED_MAX_WORKERS];
	struct sealed_apply_task *apply;
	struct sealed_clean_task *clean;
};

static inline u64 sealed_anchored_sequence(const struct sealed_volume *volume)
{
	return sealed_commits_anchored_cut(volume->commits)->sequence;
}

static inline u64 sealed_open_sequence(const struct sealed_volume *volume)
{
	return sealed_commits_last_cut(volume->commits)->sequence + 1;
}

static inline bool sealed_is_committing(const struct sealed_volume *volume)
{
	return sealed_commits_state(volume->commits) != SEALED_COMMIT_IDLE;
}

static inline bool sealed_in_bounds(const struct sealed_volume *volume,
				    u64 block, u64 count)
{
	u64 size = sealed_commits_shape(volume->commits)->size_blocks;

	return count <= size && block <= size - count;
}

/* Only for a volume that can be written. */
static inline struct sealed_mark
sealed_mark_now(const struct sealed_volume *volume)
{
	struct sealed_mark mark = {
		.sequence = sealed_open_sequence(volume),
		.staged = sealed_staging_head(volume->staging),
		.nonces = sealed_keys_nonces(&volume->shared.keys),
	};

	sealed_queue_mark(volume->queue, &mark);
	sealed_journal_mark(volume->journal, &mark);
	sealed_strays_mark(volume->strays, &mark);
	return mark;
}

#endif
