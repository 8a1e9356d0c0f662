// SPDX-License-Identifier: GPL-2.0-or-later
/* R40 and R41: changing the anchor of an open volume. R46: having none. */
#include "stage.h"

static int detach(struct sim_mount *mount, u64 anchor_lost, u64 unused)
{
	return sim_detach(mount, anchor_lost, 0);
}

static void planned_move(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job flush;
	u64 calls;
	u32 ticket;

	stage->options.anchor_heartbeat_ms = 1000;
	begin(stage);
	must(sim_write(mount, 0, 1));
	must(sim_detach(mount, false, 0));
	expect_equal(mount->departed.sequence, 1);
	ticket = mount->ticket;
	calls = mount->link.calls[SEALED_ANCHOR_READ];

	stage->host.crash_odds = 0;
	stage->host.anchor.record.call = SEALED_ANCHOR_RETIRE;
	must(sim_write(mount, 0, 1));
	start_flush(&flush, stage);
	expect(!flush.done);
	expect_equal(mount->link.calls[SEALED_ANCHOR_READ], calls);
	expect_equal(sealed_volume_attach(mount->volume, true),
		     -SEALED_ERR_RETIRED);
	must(sim_detach(mount, false, 0));
	expect_equal(mount->ticket, ticket);

	stage->host.crash_odds = 1;
	sim_restore_elsewhere(mount);
	must(sim_attach(mount) ?: finish(&flush));
	expect_equal(sim_status(mount).state, SEALED_STATE_OK);
	expect_survival(stage);
}

static void answer_is_awaited(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job flush, job;

	stage->plan.sizing.features = SEALED_FEATURE_CARRY;
	begin(stage);
	commit_range(stage, 0, 1);
	settle();
	must(sim_write(mount, 0, 1));
	stall(stage, SIM_FLUSH_STARTS, ANYWHERE);
	start_flush(&flush, stage);
	start(&job, stage, detach, true, 0);
	expect(!job.done);
	proceed(stage);
	must(finish(&flush) ?: finish(&job));
	expect_equal(mount->departed.sequence, 2);
}

static void anchor_is_lost(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job flush;

	begin_full(stage);
	must(sim_write(mount, 0, 1));
	mount->link.replies_to_lose = 1;
	mount->link.down_until_us = SIM_FOREVER;
	start_flush(&flush, stage);
	expect_equal(sim_detach(mount, false, 100), -SEALED_ERR_UNREACHABLE);
	must(sim_detach(mount, true, 0));
	sim_restore_elsewhere(mount);
	mount->link.down_until_us = 0;
	must(sim_attach(mount) ?: finish(&flush));
	commit_range(stage, 0, 1);
	expect_survival(stage);
}

static void pause_holds_up_a_commit(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job flush;

	begin(stage);
	must(sim_detach(mount, false, 0));
	must(sim_write(mount, 0, 1));
	sealed_volume_pause(mount->volume);
	start_flush(&flush, stage);
	expect_equal(sealed_volume_attach(mount->volume, false), -EAGAIN);
	sealed_volume_resume(mount->volume);
	must(sim_attach(mount) ?: finish(&flush));
}

static void timeout_still_holds(struct stage *stage)
{
	stage->options.anchor_timeout_ms = 5000;
	begin(stage);
	must(sim_detach(&stage->mount, false, 0));
	must(sim_write(&stage->mount, 0, 1));
	expect_equal(sim_flush(&stage->mount), -SEALED_ERR_UNREACHABLE);
}

static void copy_gets_there_first(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	begin(stage);
	commit_range(stage, 0, 1);
	must(sim_detach(mount, false, 0));
	sim_restore_elsewhere(mount);
	must(visit(stage, sim_disk_copy(stage->host.disk, SIM_KEEP_ALL),
		   false));
	expect_equal(sim_attach(mount), -SEALED_ERR_FENCED);
	expect(sim_status(mount).detached);
}

static void old_anchor_answers(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	begin(stage);
	must(sim_detach(mount, true, 0));
	expect_equal(sealed_volume_attach(mount->volume, true),
		     -SEALED_ERR_FALSE_ANCHOR);
	expect(sim_status(mount).detached);
	must(sealed_volume_attach(mount->volume, false));
}

static void fenced_copy_stays(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	begin(stage);
	must(sim_write(mount, 0, 1));
	must(visit(stage, sim_disk_copy(stage->host.disk, SIM_KEEP_ALL),
		   false));
	expect_equal(sim_flush(mount), -SEALED_ERR_FENCED);
	expect_equal(sim_detach(mount, true, 0), -SEALED_ERR_FENCED);
}

static void open_ephemeral(struct stage *stage)
{
	stage->mount.config.ephemeral = &stage->plan.sizing;
	stage->mount.config.link = NULL;
	must(sim_mount_open(&stage->mount));
}

static void ephemeral_never_waits(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 writes;

	set_up(stage);
	open_ephemeral(stage);
	writes = stage->host.disk->events[SIM_WRITE_STARTS];
	commit_range(stage, 0, 1);
	expect_equal(stage->host.disk->events[SIM_WRITE_STARTS], writes);
	must(write_range(mount, 0, SIZE));
	must(scribble(mount, SIZE, 4 * SIZE));
	expect(!sim_disk_peek(stage->host.disk, SEALED_HEADER_ADDRESS(0)));
	must(sim_walk(mount));
}

static void ephemeral_keeps_its_policy(struct stage *stage)
{
	struct sealed_sizing sizing;

	set_up(stage);
	open_ephemeral(stage);
	sizing = stage->plan.sizing;
	sizing.policy = SEALED_POLICY_FAIL;
	must(sim_resize(&stage->mount, &sizing, 0));
	expect_equal(sim_status(&stage->mount).anchored.sizing.policy,
		     SEALED_POLICY_COMMIT);
}

/* Nothing of it need be durable, but only what is flushed may leave memory. */
static void ephemeral_outlives_a_reset(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	stage->options.disk_timeout_ms = 2000;
	stage->limits.staging_blocks = 16;
	/* So that the tree has no cause to write. */
	stage->plan.sizing.spare_value = SIZE;
	set_up(stage);
	open_ephemeral(stage);
	must(write_range(mount, 0, 20));
	must(sim_commit(mount, 0));
	settle();

	stage->host.disk->faults.resets = true;
	stage->host.disk->faults.down_until_us = sim_now() + SIM_SECONDS;
	must(sim_write(mount, 0, 1));
	must(sim_commit(mount, 0));
	expect_equal(counted(stage, SEALED_COUNT_REWRITES), 1);
	must(sim_walk(mount));
}

static void ephemeral_is_gone(struct stage *stage)
{
	struct sealed_commit_info info;

	set_up(stage);
	open_ephemeral(stage);
	memcpy(stage->host.header.uuid, sim_status(&stage->mount).uuid,
	       SEALED_UUID_BYTES);
	must(write_range(&stage->mount, 0, SIZE));
	sim_close(&stage->mount);

	sim_self()->may_allocate = true;
	for (u32 i = 0; i < 2; i++) {
		expect_equal(sealed_volume_find_label(
				     stage->host.disk, &stage->host.header,
				     stage->host.key, U64_MAX, &info),
			     -ENODATA);
		memset(stage->host.key, 0, SEALED_KEY_BYTES);
	}
}

const struct scene detach_scenes[] = {
	{ "R40: a detached volume leaves its anchor alone, and flushes wait",
	  planned_move },
	{ "R40: a request that is under way is answered first",
	  answer_is_awaited },
	{ "R40: a waiting advance goes to the new anchor", anchor_is_lost },
	{ "R40: an attach does not wait for a resume",
	  pause_holds_up_a_commit },
	{ "R40: anchor_timeout also ends a wait for an attach",
	  timeout_still_holds },
	{ "R41: a copy that opens at the new anchor keeps the first out",
	  copy_gets_there_first },
	{ "R41: the old anchor cannot pass for the new", old_anchor_answers },
	{ "R41: a fenced volume gets no new anchor", fenced_copy_stays },
	{ "R46: an ephemeral volume flushes for nothing, and never fills",
	  ephemeral_never_waits },
	{ "R46: nor can a resize make it fill", ephemeral_keeps_its_policy },
	{ "R46: its own commits flush, so that it outlives a disk's reset",
	  ephemeral_outlives_a_reset },
	{ "R46: no key that its caller has opens it", ephemeral_is_gone },
	{ 0 },
};
