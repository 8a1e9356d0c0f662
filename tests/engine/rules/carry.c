// SPDX-License-Identifier: GPL-2.0-or-later
/* R38 and R39: commits that the anchor carries. */
#include "stage.h"

/* The first commit of an open shows whether the anchor carries. */
static void begin_carrying(struct stage *stage)
{
	stage->plan.sizing.features |= SEALED_FEATURE_CARRY;
	stage->limits.staging_blocks = 64;
	begin(stage);
	commit_range(stage, 0, 1);
	settle();
}

static u64 carried(struct stage *stage)
{
	return counted(stage, SEALED_COUNT_CARRIED_COMMITS);
}

static u64 anchored(struct stage *stage)
{
	return stage->host.anchor.record.value.sequence;
}

/* Leaves a commit at the anchor that the disk has not flushed. */
static void get_ahead(struct stage *stage, struct job *flush,
		      enum sim_event stalled)
{
	u64 before = anchored(stage);

	must(write_range(&stage->mount, 0, REQUEST));
	stall(stage, stalled, ANYWHERE);
	start_flush(flush, stage);
	expect_equal(anchored(stage), before + 1);
	expect(!flush->done);
}

static void both_must_answer(struct stage *stage)
{
	struct job flush;

	begin_carrying(stage);
	get_ahead(stage, &flush, SIM_FLUSH_STARTS);
	expect_survival(stage);
	proceed(stage);
	must(finish(&flush));

	must(sim_write(&stage->mount, 0, 1));
	stall(stage, SIM_ANCHOR_ASKED, SEALED_ANCHOR_CARRY);
	start_flush(&flush, stage);
	expect_equal(sim_status(&stage->mount).committed_sequence,
		     anchored(stage) + 1);
	expect(!flush.done);
	proceed(stage);
	must(finish(&flush));
	expect_equal(carried(stage), 2);
}

static void only_small_commits(struct stage *stage)
{
	begin_carrying(stage);
	commit_range(stage, 1, SEALED_MAX_PARCELS - 1);
	expect_equal(carried(stage), 1);
	commit_range(stage, SIZE / 2, SEALED_MAX_PARCELS);
	expect_equal(carried(stage), 1);
}

static u64 carried_of_ten(struct stage *stage, u32 blocks)
{
	u64 before = carried(stage);

	for (u32 i = 0; i < 10; i++)
		commit_range(stage, 0, blocks);
	return carried(stage) - before;
}

static void only_if_it_pays(struct stage *stage)
{
	begin_carrying(stage);
	stage->host.crash_odds = 0;
	stage->mount.link.faults.parcel_us = SIM_MS;
	expect(carried_of_ten(stage, 1));
	expect_equal(carried_of_ten(stage, 8), 0);
	stage->host.disk->faults.latency_us = 100 * SIM_MS;
	expect(carried_of_ten(stage, 8));
}

static void not_with_overwritten_buffers(struct stage *stage)
{
	begin_carrying(stage);
	stage->limits.staging_blocks = 1;
	reopen(stage);
	commit_range(stage, 0, 1);
	settle();
	commit_range(stage, 1, SEALED_MAX_PARCELS - 1);
	expect_equal(carried(stage), 0);
}

static void not_with_more_journal(struct stage *stage)
{
	stage->limits.discard_ranges = 512;
	begin_carrying(stage);
	for (u32 records = 95; records <= 101; records += 6) {
		for (u32 i = 0; i < records; i++)
			must(sim_discard(&stage->mount, i % SIZE, 1));
		must(sim_flush(&stage->mount));
	}
	expect_equal(carried(stage), 0);
}

static void not_with_a_checkpoint(struct stage *stage)
{
	begin_carrying(stage);
	while (counted(stage, SEALED_COUNT_CHECKPOINTS) < 3) {
		must(scribble(&stage->mount, SIZE, 1));
		must(sim_flush(&stage->mount));
	}
	expect(carried(stage));
}

static void not_without_the_feature(struct stage *stage)
{
	begin(stage);
	commit_range(stage, 0, 1);
	commit_range(stage, 0, 1);
	expect_equal(stage->mount.link.calls[SEALED_ANCHOR_FETCH], 0);

	stage->host.crash_odds = 0;
	must(sim_write(&stage->mount, 0, 1));
	must(sim_upgrade(&stage->mount));
	expect_equal(carried(stage), 0);
	for (u32 i = 0; i < 3; i++)
		commit_range(stage, 0, 1);
	expect(carried(stage));
}

static void hold_is_for_carrying(struct stage *stage)
{
	const u64 hold = SEALED_MAX_PARCELS * sizeof(struct sealed_parcel);
	struct sim_mount *mount = &stage->mount;
	u64 before;

	begin(stage);
	restart(stage, SIM_KEEP_ALL);
	mount->config.read_only = true;
	must(sim_open(mount));
	before = mount->guest.bytes;

	reopen(stage);
	mount->guest.failing_allocation = 1;
	expect_equal(sim_upgrade(mount), -ENOMEM);
	expect_equal(sim_status(mount).anchored.sizing.features,
		     stage->plan.sizing.features);
	must(sim_upgrade(mount));
	for (u32 i = 0; i < 3; i++)
		commit_range(stage, 0, 1);

	/* This reader has fetched, and keeps just the blocks of that commit. */
	restart(stage, SIM_KEEP_ALL);
	mount->config.read_only = true;
	must(sim_open(mount));
	expect(mount->link.calls[SEALED_ANCHOR_FETCH]);
	expect(mount->guest.bytes < before + hold / 2);
}

static void anchor_may_decline(struct stage *stage)
{
	begin_carrying(stage);
	stage->host.anchor.store.carries = false;
	commit_range(stage, 0, 1);
	stage->host.anchor.is_old = true;
	reopen(stage);
	commit_range(stage, 0, 1);
	commit_range(stage, 0, 1);
	expect_equal(stage->mount.link.calls[SEALED_ANCHOR_CARRY], 0);

	stage->host.anchor.store.carries = true;
	stage->host.anchor.is_old = false;
	sim_sleep(60 * SIM_SECONDS);
	for (u32 i = 0; i < 3; i++)
		commit_range(stage, 0, 1);
	expect(carried(stage));
}

static void expect_recovery(struct stage *stage, enum sealed_recovery recovery)
{
	expect_equal(sim_status(&stage->mount).recovery, recovery);
	expect_equal(counted(stage, SEALED_COUNT_AUTH_FAILURES), 0);
}

static void disk_is_behind(struct stage *stage)
{
	struct job flush;
	u32 version;

	stage->plan.sizing.features = SEALED_FEATURE_TWINS;
	begin_carrying(stage);
	get_ahead(stage, &flush, SIM_WRITE_STARTS);
	version = version_at(stage, 0);

	restart(stage, SIM_LOSE_ALL);
	stage->mount.config.read_only = true;
	must(sim_open(&stage->mount));
	expect_equal(version_at(stage, 0), version);
	must(sim_walk(&stage->mount));
	expect_recovery(stage, SEALED_RECOVERY_CARRIED_COMMIT);

	reopen(stage);
	expect_recovery(stage, SEALED_RECOVERY_CARRIED_COMMIT);
	reopen(stage);
	expect_recovery(stage, SEALED_RECOVERY_CLEAN);
	stage->host.anchor.is_old = true;
	reopen(stage);
	expect_equal(version_at(stage, 0), version);
}

static void label_comes_first(struct stage *stage)
{
	struct sealed_disk *behind;
	struct job flush;

	begin_carrying(stage);
	get_ahead(stage, &flush, SIM_FLUSH_STARTS);
	behind = sim_disk_copy(stage->host.disk, SIM_LOSE_ALL);
	sim_disk_poke(behind, label_address(stage),
		      sim_disk_peek(stage->host.disk, label_address(stage)));
	restart(stage, SIM_LOSE_ALL);
	swap_disk(stage, behind);

	stage->host.anchor.is_old = true;
	expect_equal(sim_open(&stage->mount), -SEALED_ERR_FALSE_ANCHOR);
	stage->host.anchor.is_old = false;
	stage->host.dishonest = false;
	must(sim_open(&stage->mount));
	must(sim_read(&stage->mount, 0, REQUEST, NULL));
	expect_recovery(stage, SEALED_RECOVERY_CARRIED_COMMIT);
}

static void address_is_used_again(struct stage *stage)
{
	struct job flush;

	stage->plan.sizing.features = SEALED_FEATURE_CARRY;
	stage->limits.staging_blocks = 32;
	begin_full(stage);
	commit_range(stage, 0, 1);
	settle();
	/* With the last request, more than there are free blocks. */
	for (u32 i = 0; i < SPARE / REQUEST + 2; i++)
		must(write_range(&stage->mount, 0, REQUEST));
	get_ahead(stage, &flush, SIM_FLUSH_STARTS);
	expect_survival(stage);
	reopen(stage);
	sim_audit(&stage->mount);
}

static void older_disk_is_refused(struct stage *stage)
{
	struct sealed_disk *old;

	begin_carrying(stage);
	stage->host.crash_odds = 0;
	for (u32 commits = 2; commits <= 3; commits++) {
		old = sim_disk_copy(stage->host.disk, SIM_KEEP_ALL);
		/* The last round has a commit by checkpoint before a small one. */
		if (commits == 3) {
			must(sim_write(&stage->mount, 0, 1));
			must(sim_upgrade(&stage->mount));
		} else {
			commit_range(stage, 0, 1);
		}
		commit_range(stage, 1, 1);
		expect(carried(stage));
		expect_equal(visit(stage, old, false), -SEALED_ERR_ROLLBACK);
	}
}

const struct scene carry_scenes[] = {
	{ "R38: disk and anchor work together, and a flush waits for both",
	  both_must_answer },
	{ "R38: a commit of more than 31 blocks is not carried",
	  only_small_commits },
	{ "R50: nor several blocks, if the link is slower than the disk",
	  only_if_it_pays },
	{ "R38: nor one whose data has left memory",
	  not_with_overwritten_buffers },
	{ "R38: nor one with two journal blocks", not_with_more_journal },
	{ "R38: nor one that publishes a checkpoint", not_with_a_checkpoint },
	{ "R38: nor any before the feature is anchored",
	  not_without_the_feature },
	{ "R38: only a writer that may carry keeps memory for that",
	  hold_is_for_carrying },
	{ "R38: an anchor may decline, and later change its mind",
	  anchor_may_decline },
	{ "R39: a reader overlays what the disk lacks, and a writer stores it",
	  disk_is_behind },
	{ "R39: a label without its data does not pass for a commit",
	  label_comes_first },
	{ "R39: superseded parcels are left out", address_is_used_again },
	{ "R39: a disk that is two commits behind is still a rollback",
	  older_disk_is_refused },
	{ 0 },
};
