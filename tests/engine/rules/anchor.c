// SPDX-License-Identifier: GPL-2.0-or-later
/* R21 to R23, and G6: the engine as the anchor's client. */
#include "stage.h"

static void outcome_is_unknown(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job flush, writer;

	begin_full(stage);
	must(write_range(mount, 0, SPARE));
	settle();
	mount->link.down_until_us = SIM_FOREVER;
	start_flush(&flush, stage);
	start(&writer, stage, write_range, SPARE, SPARE);
	expect(!flush.done && !writer.done);
	expect_equal(sim_status(mount).state, SEALED_STATE_WAITING);
	expect_equal(sim_commit(mount, 100), -SEALED_ERR_UNREACHABLE);
	expect_survival(stage);

	mount->link.down_until_us = 0;
	mount->link.replies_to_lose = 1;
	must(finish(&flush) ?: finish(&writer));
	expect_equal(sim_status(mount).state, SEALED_STATE_OK);
	must(scribble(mount, 1, 2 * SPARE));
	expect_survival(stage);
}

static void uncommitted_writes_age(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job flush;

	begin_full(stage);
	expect_equal(sim_status(mount).uncommitted_age_ms, 0);
	must(sim_discard(mount, 0, 1));
	sim_sleep(60 * SIM_SECONDS);
	stall(stage, SIM_ANCHOR_ASKED, SEALED_ANCHOR_ADVANCE);
	start_flush(&flush, stage);
	must(sim_write(mount, 0, 1));
	expect(sim_status(mount).uncommitted_age_ms >= 60000);
	proceed(stage);
	must(finish(&flush));
	expect(sim_status(mount).uncommitted_age_ms - 1 < 10000);
	must(sim_flush(mount));
	expect_equal(sim_status(mount).uncommitted_age_ms, 0);
}

static void anchor_forgets_the_volume(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	begin(stage);
	stage->host.crash_odds = 0;
	must(sim_write(mount, 0, 1));
	stage->host.anchor.record.number = 0;
	expect_equal(sealed_volume_commit(mount->volume, SEALED_REASON_CLOSE,
					  100),
		     -SEALED_ERR_NOT_ENROLLED);
}

static void anchor_times_out(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	stage->options.anchor_timeout_ms = 5000;
	begin_full(stage);
	must(sim_write(mount, 0, 1));
	mount->link.down_until_us = SIM_FOREVER;
	expect_equal(sim_flush(mount), -SEALED_ERR_UNREACHABLE);
	mount->link.down_until_us = 0;
	expect_equal(sim_status(mount).state, SEALED_STATE_READ_ONLY);
	expect(sim_write(mount, 0, 1));
	must(sim_read(mount, 0, 1, NULL));
	expect_survival(stage);
}

static struct sealed_disk *snapshot(struct stage *stage)
{
	return sim_disk_copy(stage->host.disk, SIM_KEEP_ALL);
}

static void harmless_visitors(struct stage *stage)
{
	struct sealed_disk *stale;

	begin(stage);
	stale = snapshot(stage);
	commit_range(stage, 0, 1);
	expect_equal(visit(stage, stale, false), -SEALED_ERR_ROLLBACK);
	must(visit(stage, snapshot(stage), true));
	commit_range(stage, 0, 1);
}

static void acquire_is_unanswered(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	begin(stage);
	commit_range(stage, 0, SIZE / 2);
	restart(stage, SIM_LOSE_ALL);
	mount->link.replies_to_lose = U32_MAX;
	expect_equal(sim_open(mount), -SEALED_ERR_UNREACHABLE);

	restart(stage, SIM_LOSE_ALL);
	mount->link.replies_to_lose = 1;
	must(sim_open(mount));
	expect_equal(mount->link.calls[SEALED_ANCHOR_READ], 2);
	commit_range(stage, 0, 1);
}

static void volume_is_unknown(struct stage *stage)
{
	format(stage);
	sim_anchor_init(&stage->host.anchor);
	expect_equal(sim_open(&stage->mount), -SEALED_ERR_NOT_ENROLLED);
	expect_equal(stage->host.anchor.record.number, 0);
}

static void expect_fence(struct stage *stage)
{
	stage->host.crash_odds = 0;
	stage->mount.stopped = true;
	settle();
	expect_equal(sim_status(&stage->mount).state, SEALED_STATE_FENCED);
	expect_equal(sim_read(&stage->mount, 0, 1, NULL), -SEALED_ERR_FENCED);
}

static void begin_polling(struct stage *stage)
{
	stage->options.anchor_heartbeat_ms = 1000;
	begin(stage);
	commit_range(stage, 0, 1);
	settle();
	must(sim_read(&stage->mount, 0, 1, NULL));
}

static void idle_volume_is_fenced(struct stage *stage)
{
	begin_polling(stage);
	must(visit(stage, snapshot(stage), false));
	expect_fence(stage);
}

static void volume_is_retired(struct stage *stage)
{
	begin_polling(stage);
	stage->host.anchor.record.call = SEALED_ANCHOR_RETIRE;
	expect_fence(stage);
	restart(stage, SIM_KEEP_ALL);
	expect_equal(sim_open(&stage->mount), -SEALED_ERR_RETIRED);
}

static void anchor_goes_back(struct stage *stage)
{
	begin_polling(stage);
	stage->host.anchor.record.value.sequence--;
	expect_fence(stage);
	expect(strstr(sim_status(&stage->mount).state_reason, "behind"));
}

static void reader_is_overtaken(struct stage *stage)
{
	begin_polling(stage);
	restart(stage, SIM_KEEP_ALL);
	stage->mount.config.read_only = true;
	must(sim_mount_open(&stage->mount));
	must(visit(stage, snapshot(stage), false));
	settle();
	must(sim_read(&stage->mount, 0, 1, NULL));
	stage->host.anchor.record.value.digest[0]++;
	expect_fence(stage);
}

static void only_the_last_commits(struct stage *stage)
{
	begin(stage);
	must(sim_write(&stage->mount, 0, 1));
	must(visit(stage, snapshot(stage), false));
	expect_equal(sim_flush(&stage->mount), -SEALED_ERR_FENCED);
	expect_equal(stage->host.anchor.record.value.sequence, 0);
	expect_fence(stage);
}

const struct scene anchor_scenes[] = {
	{ "R21: a change counts as uncommitted until the anchor has answered",
	  uncommitted_writes_age },
	{ "R21: a wait that runs out says what the anchor last answered",
	  anchor_forgets_the_volume },
	{ "R21: both states stay pinned until an advance is answered",
	  outcome_is_unknown },
	{ "R21: and for good after anchor_timeout", anchor_times_out },
	{ "R22: neither a stale copy nor a reader fences the writer",
	  harmless_visitors },
	{ "R22: an unanswered acquire writes nothing, and starts open again",
	  acquire_is_unanswered },
	{ "R22: open never enrolls", volume_is_unknown },
	{ "R23: an idle volume stops reading once a copy is opened",
	  idle_volume_is_fenced },
	{ "R23: or once it is retired", volume_is_retired },
	{ "R23: or once the anchor is put back", anchor_goes_back },
	{ "R23: a reader stops once a writer commits", reader_is_overtaken },
	{ "G6: only the last copy opened can commit", only_the_last_commits },
	{ 0 },
};
