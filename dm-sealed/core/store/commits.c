// SPDX-License-Identifier: GPL-2.0-or-later
#include "commits.h"

#include "histogram.h"
#include "memory.h"
#include "scheduler.h"
#include "state.h"

struct transaction {
	bool changed; /* by a caller */
	bool repaired;
	bool wants_upkeep;
	u64 blocks;
	u64 first_change_us;
};

struct sealed_commits {
	struct sealed_shared *shared;
	enum sealed_commit_state state;
	struct sealed_label anchored;
	struct sealed_mark anchored_cut, last_cut, applied;
	u64 flushed_sequence;

	struct transaction cut, open;
	u64 last_blocks[2];
	struct sealed_shape shape; /* these three go into the next label */
	struct sealed_sizing sizing;
	struct sealed_rekey_info rekey;

	u64 start_us; /* of the commit under way */
	struct sealed_histogram latency;
};

struct sealed_commits *sealed_commits_create(struct sealed_shared *shared,
					     const struct sealed_label *label)
{
	struct sealed_commits *commits =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*commits));

	if (!commits)
		return NULL;
	commits->shared = shared;
	commits->anchored = *label;
	shared->anchored = &commits->anchored.info.id;
	commits->shape = label->info.shape;
	commits->sizing = label->info.sizing;
	commits->rekey = label->info.rekey;
	commits->flushed_sequence = label->info.id.sequence;
	return commits;
}

void sealed_commits_start(struct sealed_commits *commits, u64 epoch,
			  const struct sealed_mark *mark)
{
	commits->anchored.info.id.epoch = epoch;
	commits->anchored_cut = *mark;
	commits->anchored_cut.sequence = commits->anchored.info.id.sequence;
	commits->last_cut = commits->anchored_cut;
}

enum sealed_commit_state
sealed_commits_state(const struct sealed_commits *commits)
{
	return commits->state;
}

void sealed_commits_enter(struct sealed_commits *commits,
			  enum sealed_commit_state state)
{
	static const enum sealed_commit_state before[] = {
		[SEALED_COMMIT_CUTTING] = SEALED_COMMIT_IDLE,
		[SEALED_COMMIT_BY_JOURNAL] = SEALED_COMMIT_CUTTING,
		[SEALED_COMMIT_AWAITING_CHECKPOINT] = SEALED_COMMIT_CUTTING,
		[SEALED_COMMIT_BY_CHECKPOINT] =
			SEALED_COMMIT_AWAITING_CHECKPOINT,
	};
	struct sealed_shared *shared = commits->shared;

	if (state != SEALED_COMMIT_IDLE &&
	    !sealed_invariant(shared, commits->state == before[state]))
		return;
	commits->state = state;
	if (state == SEALED_COMMIT_CUTTING) {
		commits->start_us = sealed_clock_us();
		return;
	}
	sealed_wake(shared, &shared->room);
	if (state == SEALED_COMMIT_IDLE || state == SEALED_COMMIT_BY_CHECKPOINT)
		sealed_wake(shared, &shared->progress);
}

const struct sealed_label *
sealed_commits_anchored(const struct sealed_commits *commits)
{
	return &commits->anchored;
}

struct sealed_register *sealed_commits_register(struct sealed_commits *commits)
{
	return &commits->anchored.info.id;
}

const struct sealed_mark *
sealed_commits_anchored_cut(const struct sealed_commits *commits)
{
	return &commits->anchored_cut;
}

const struct sealed_mark *
sealed_commits_last_cut(const struct sealed_commits *commits)
{
	return &commits->last_cut;
}

const struct sealed_mark *
sealed_commits_applied(const struct sealed_commits *commits)
{
	return &commits->applied;
}

void sealed_commits_set_applied(struct sealed_commits *commits,
				const struct sealed_mark *mark)
{
	commits->applied = *mark;
}

void sealed_commits_note_change(struct sealed_commits *commits, u32 blocks)
{
	sealed_assert_locked(commits->shared);
	if (!commits->open.changed)
		commits->open.first_change_us = sealed_clock_us();
	commits->open.changed = true;
	commits->open.blocks += blocks;
}

/* Each commit fences readers, so an older volume's user must ask (R19). */
bool sealed_commits_may_keep_up(const struct sealed_commits *commits)
{
	return commits->sizing.features || commits->shared->ephemeral;
}

void sealed_commits_note_repair(struct sealed_commits *commits)
{
	commits->open.repaired = true;
	if (sealed_commits_may_keep_up(commits))
		sealed_commits_allow_upkeep(commits);
}

void sealed_commits_allow_upkeep(struct sealed_commits *commits)
{
	if (commits->open.repaired)
		sealed_commits_ask_upkeep(commits);
}

void sealed_commits_ask_upkeep(struct sealed_commits *commits)
{
	commits->open.wants_upkeep = true;
	sealed_wake_tasks(commits->shared);
}

bool sealed_commits_upkeep_is_asked(const struct sealed_commits *commits)
{
	return commits->open.wants_upkeep;
}

bool sealed_commits_is_changed(const struct sealed_commits *commits)
{
	return commits->open.changed;
}

u64 sealed_commits_last_blocks(const struct sealed_commits *commits)
{
	return max_t(u64, commits->last_blocks[0], commits->last_blocks[1]);
}

bool sealed_commits_is_dirty(const struct sealed_commits *commits)
{
	return commits->open.changed || commits->open.repaired;
}

bool sealed_commits_needs_checkpoint(const struct sealed_commits *commits)
{
	return commits->open.repaired;
}

bool sealed_commits_wants_upkeep(const struct sealed_commits *commits)
{
	/* No state of it ever opens. Its commits just give space back, in good time. */
	if (commits->shared->ephemeral)
		return commits->open.wants_upkeep ||
		       commits->open.blocks > commits->shape.spare_blocks / 4;
	/* Only while it would commit the same contents again (R35). */
	return commits->open.wants_upkeep && !commits->open.changed;
}

const struct sealed_shape *
sealed_commits_shape(const struct sealed_commits *commits)
{
	return &commits->shape;
}

const struct sealed_sizing *
sealed_commits_sizing(const struct sealed_commits *commits)
{
	return &commits->sizing;
}

void sealed_commits_reshape(struct sealed_commits *commits,
			    const struct sealed_shape *shape,
			    const struct sealed_sizing *sizing)
{
	commits->shape = *shape;
	commits->sizing = *sizing;
	sealed_commits_note_change(commits, 0);
}

struct sealed_rekey_info *sealed_commits_rekey(struct sealed_commits *commits)
{
	return &commits->rekey;
}

void sealed_commits_cut(struct sealed_commits *commits,
			const struct sealed_mark *mark,
			enum sealed_reason reason, struct sealed_label *label)
{
	struct sealed_commit_info *info = &label->info;

	sealed_invariant(commits->shared,
			 commits->state == SEALED_COMMIT_CUTTING &&
				 mark->sequence ==
					 commits->anchored_cut.sequence + 1);
	commits->last_cut = *mark;
	commits->cut = commits->open;
	if (commits->cut.changed) {
		commits->last_blocks[1] = commits->last_blocks[0];
		commits->last_blocks[0] = commits->cut.blocks;
	}
	commits->open = (struct transaction){};

	*label = commits->anchored;
	label->carried = 0;
	info->id.sequence = mark->sequence;
	info->shape = commits->shape;
	info->sizing = commits->sizing;
	info->rekey = commits->rekey;
	info->reason = reason;
	info->written |= commits->cut.blocks > 0;
	info->forced_commits += reason == SEALED_REASON_FORCED;
	sealed_trace(SEALED_TRACE_CUT, commits->shared->name, mark->sequence,
		     commits->cut.blocks, 0);
}

void sealed_commits_set_flushed(struct sealed_commits *commits)
{
	commits->flushed_sequence = commits->last_cut.sequence;
}

void sealed_commits_set_anchored(struct sealed_commits *commits,
				 const struct sealed_label *label)
{
	struct sealed_shared *shared = commits->shared;

	commits->anchored = *label;
	commits->anchored_cut = commits->last_cut;
	commits->cut = (struct transaction){};

	sealed_count(shared, SEALED_COUNT_COMMITS, 1);
	sealed_count(shared, SEALED_COUNT_COMMITS_BY_CHECKPOINT,
		     commits->state == SEALED_COMMIT_BY_CHECKPOINT);
	sealed_count(shared, SEALED_COUNT_UPKEEP_COMMITS,
		     label->info.reason == SEALED_REASON_UPKEEP);
	sealed_histogram_add(&commits->latency,
			     sealed_clock_us() - commits->start_us);
}

void sealed_commits_status(const struct sealed_commits *commits,
			   struct sealed_status *status)
{
	const struct transaction *oldest =
		commits->cut.changed ? &commits->cut : &commits->open;
	u64 age_us = sealed_clock_us() - oldest->first_change_us;

	status->anchored = commits->anchored.info;
	status->rekey = commits->rekey;
	status->committed_sequence = commits->flushed_sequence;
	status->uncommitted_blocks = commits->cut.blocks + commits->open.blocks;
	status->uncommitted_age_ms = oldest->changed ? age_us / 1000 ?: 1 : 0;
	status->commit_latency = sealed_histogram_latency(&commits->latency);
}
