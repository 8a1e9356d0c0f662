// SPDX-License-Identifier: GPL-2.0-or-later
/* R35 to R37, R49, and what the cleaner is for. */
#include "dm-sealed/core/tasks/volume.h"
#include "stage.h"

#define CLUSTER SEALED_CLUSTER_BLOCKS
/* More than a request's blocks, or they would not be worth a round. */
#define STRAYS 6

/* Returns where it went. */
static u64 write_one(struct stage *stage, u64 block)
{
	struct sealed_volume *volume = sim_enter(&stage->mount);
	u64 address;

	must(sim_write(&stage->mount, block, 1));
	sealed_lock(&volume->shared);
	address = sealed_pointer_address(sealed_staging_pointer(
		volume->staging, sealed_staging_head(volume->staging) - 1));
	sealed_unlock(&volume->shared);
	return address;
}

/*
 * The second block of each of the first clusters. Their moves come after a rest.
 * Returns the address of the first.
 */
static u64 scatter(struct stage *stage)
{
	u64 first;

	stage->options.cleans = true;
	stage->options.disk_timeout_ms = 2000;
	begin_full(stage);
	first = write_one(stage, 1);
	for (u32 i = 1; i < STRAYS; i++)
		write_one(stage, i * CLUSTER + 1);
	must(sim_flush(&stage->mount));
	return first;
}

/* With no feature, the moves wait for somebody's flush. */
static void prepare_moves(struct stage *stage)
{
	scatter(stage);
	settle();
	expect_equal(sealed_moves_held(stage->mount.volume->moves), STRAYS);
}

static u64 requests_to_read(struct stage *stage)
{
	u64 step = sealed_request_blocks(&stage->plan.geometry), before = 0;
	u64 *reads = &stage->host.disk->events[SIM_READ_STARTS];

	/* The first time brings the tree into the cache. */
	for (u32 pass = 0; pass < 2; pass++) {
		before = *reads;
		for (u64 block = 0; block < sim_size(&stage->host);
		     block += step)
			must(sim_read(&stage->mount, block, step, NULL));
	}
	return *reads - before;
}

static void expect_all_whole(struct stage *stage)
{
	must(sim_walk(&stage->mount));
	expect_survival(stage);
	sim_audit(&stage->mount);
}

static void write_beats_a_move(struct stage *stage)
{
	prepare_moves(stage);
	must(sim_write(&stage->mount, 1, 1));
	must(sim_discard(&stage->mount, CLUSTER + 1, 1));
	must(sim_discard(&stage->mount, 4 * CLUSTER, SIZE / 2));
	must(sim_flush(&stage->mount));
	expect_equal(counted(stage, SEALED_COUNT_MOVED), 2);
	expect_all_whole(stage);
}

static void write_beats_a_copy(struct stage *stage)
{
	scatter(stage);
	stall(stage, SIM_WRITE_STARTS, first_cluster(stage) + 1);
	settle();
	must(sim_write(&stage->mount, 1, 1));
	proceed(stage);
	settle();
	must(sim_flush(&stage->mount));
	expect_equal(counted(stage, SEALED_COUNT_MOVES_DROPPED), 1);
	expect_all_whole(stage);
}

static void queued_write_is_not_moved(struct stage *stage)
{
	stall(stage, SIM_READ_STARTS, scatter(stage));
	settle();
	must(sim_write(&stage->mount, (STRAYS - 1) * CLUSTER + 1, 1));
	proceed(stage);
	/* It rests for long after a step that met a request. */
	sim_sleep(100 * SIM_SECONDS);
	must(sim_flush(&stage->mount));
	expect_equal(counted(stage, SEALED_COUNT_MOVED), STRAYS - 1);
	expect_all_whole(stage);
}

static void bad_read_is_not_copied(struct stage *stage)
{
	u64 address = scatter(stage);

	sim_disk_flip_bit(stage->host.disk, address, 0);
	stage->host.crash_odds = 0;
	settle();
	sim_disk_flip_bit(stage->host.disk, address, 0);

	commit_range(stage, SIZE - 1, 1);
	expect_equal(counted(stage, SEALED_COUNT_MOVED), STRAYS - 1);
	expect_all_whole(stage);
}

/* A defrag shares its checks with a second thread. */
static void nor_at_full_speed(struct stage *stage)
{
	u64 addresses[STRAYS];

	begin_full(stage);
	stage->host.crash_odds = 0;
	for (u32 round = 0; round < 8; round++) {
		for (u32 i = 0; i < STRAYS; i++)
			addresses[i] = write_one(stage, i * CLUSTER + 1);
		must(sim_flush(&stage->mount));
		for (u32 i = 0; i < STRAYS; i++)
			sim_disk_flip_bit(stage->host.disk, addresses[i], 0);
		expect(sim_defrag(&stage->mount, 100 * SIM_SECONDS));
		for (u32 i = 0; i < STRAYS; i++)
			sim_disk_flip_bit(stage->host.disk, addresses[i], 0);
		must(sim_walk(&stage->mount));
	}
}

static void copies_outlast_a_reset(struct stage *stage)
{
	prepare_moves(stage);
	stage->host.disk->faults.resets = true;
	stage->host.disk->faults.down_until_us = sim_now() + SIM_SECONDS;
	commit_range(stage, SIZE - 1, 1);
	expect_equal(counted(stage, SEALED_COUNT_MOVED), STRAYS);
	expect_all_whole(stage);
}

static void writer_takes_the_space(struct stage *stage)
{
	prepare_moves(stage);
	commit_range(stage, SIZE - SPARE, SPARE);
	expect(counted(stage, SEALED_COUNT_MOVES_DROPPED));
	expect_equal(counted(stage, SEALED_COUNT_COMMITS), 2);
	expect_all_whole(stage);
}

static void older_volume_commits_when_asked(struct stage *stage)
{
	prepare_moves(stage);
	expect_equal(counted(stage, SEALED_COUNT_COMMITS), 1);
	expect(sim_defrag(&stage->mount, 100 * SIM_SECONDS));
	expect_equal(counted(stage, SEALED_COUNT_MOVED), STRAYS);
	expect_equal(counted(stage, SEALED_COUNT_UPKEEP_COMMITS), 1);
}

static void cleaner_commits_no_write(struct stage *stage)
{
	stage->plan.sizing.features = SEALED_FEATURE_TWINS;
	scatter(stage);
	must(sim_write(&stage->mount, SIZE - 1, 1));
	expect(!sim_defrag(&stage->mount, 100 * SIM_SECONDS));
	expect_equal(counted(stage, SEALED_COUNT_COMMITS), 1);
}

static void cleaner_rests_inside_atomic(struct stage *stage)
{
	stage->plan.sizing.features = SEALED_FEATURE_TWINS;
	scatter(stage);
	must(sim_atomic_begin(&stage->mount, 0));
	settle();
	must(sealed_moves_held(stage->mount.volume->moves));
	must(sim_atomic_end(&stage->mount, 0) ?: sim_hold(&stage->mount, 0));
	settle();
	sim_release(&stage->mount);
	settle();
	expect_equal(counted(stage, SEALED_COUNT_MOVED), STRAYS);
}

static void idle_volume_tidies_once(struct stage *stage)
{
	u64 events[SIM_EVENTS];

	stage->plan.sizing.features = SEALED_FEATURE_TWINS;
	scatter(stage);
	settle();
	must(sim_status(&stage->mount).scattered_blocks);
	expect_equal(counted(stage, SEALED_COUNT_UPKEEP_COMMITS), 1);

	reopen(stage);
	settle();
	memcpy(events, stage->host.disk->events, sizeof(events));
	settle();
	must(memcmp(events, stage->host.disk->events, sizeof(events)));
	must(counted(stage, SEALED_COUNT_COMMITS));
}

static void off_switch(struct stage *stage)
{
	stage->plan.sizing.features = SEALED_FEATURE_TWINS;
	scatter(stage);
	stage->options.cleans = false;
	sealed_volume_set_options(stage->mount.volume, &stage->options);
	settle();
	expect_equal(sim_status(&stage->mount).scattered_blocks, STRAYS);

	/* A block a second, and the label has kept the count. */
	stage->options.cleans = true;
	stage->options.cleaner_rate = SEALED_BLOCK_BYTES;
	reopen(stage);
	sim_sleep((STRAYS - 2) * SIM_SECONDS);
	must(counted(stage, SEALED_COUNT_MOVED));
	settle();
	expect_equal(counted(stage, SEALED_COUNT_MOVED), STRAYS);
}

/* A full volume with 5% spare. */
static void begin_tight(struct stage *stage, u32 groups)
{
	stage->plan.geometry = (struct sealed_geometry){ 6, 9, 5, 4, 40 };
	stage->plan.sizing.spare_rule = SEALED_SPARE_PERCENT;
	stage->plan.sizing.spare_value = 5;
	stage->plan.sizing.features = SEALED_FEATURE_TWINS;
	stage->plan.disk_blocks = 96 + groups * 512;
	stage->limits.cache_blocks = 256;
	stage->limits.staging_blocks = 128;
	begin(stage);
	stage->host.crash_odds = 0;
	commit_range(stage, 0, sim_size(&stage->host));
}

/* Overwritten at random, with flushes. */
static void age(struct stage *stage, u64 flush_every)
{
	u64 size;

	begin_tight(stage, 3);
	size = sim_size(&stage->host);
	for (u64 i = 1; i <= 2 * size; i++) {
		must(sim_write(&stage->mount, sim_below(size), 1));
		if (i % flush_every == 0)
			must(sim_flush(&stage->mount));
	}
	must(sim_flush(&stage->mount));
}

static void volume_does_not_age(struct stage *stage)
{
	stage->options.cleans = true;
	age(stage, 8);
	expect(requests_to_read(stage) < sim_size(&stage->host) / 6);
}

static void nor_with_long_transactions(struct stage *stage)
{
	stage->options.cleans = true;
	stage->plan.sizing.policy = SEALED_POLICY_COMMIT;
	age(stage, U64_MAX);
	expect(requests_to_read(stage) < sim_size(&stage->host) / 4);
}

static bool log_is_in_its_zone(struct stage *stage)
{
	struct sealed_volume *volume = sim_enter(&stage->mount);
	u64 zone = sealed_space_zone(volume->space), inside = 0;

	sim_sleep(100 * SIM_SECONDS);
	/* The first few go on in the run that it had. */
	for (u64 i = 0; i < 2 * CLUSTER; i++)
		inside += write_one(stage, i * CLUSTER + 1) >= zone;
	must(sim_flush(&stage->mount));
	return inside >= CLUSTER;
}

static void write_clusters(struct stage *stage, u64 count, u64 flush_every)
{
	u64 clusters = sim_size(&stage->host) / CLUSTER;

	for (u64 i = 1; i <= count; i++) {
		must(sim_write(&stage->mount, sim_below(clusters) * CLUSTER,
			       CLUSTER));
		if (i % flush_every == 0 || i == count)
			must(sim_flush(&stage->mount));
	}
}

static void begin_large(struct stage *stage)
{
	stage->options.cleans = true;
	stage->plan.sizing.policy = SEALED_POLICY_COMMIT;
	begin_tight(stage, 12);
}

static void homes_keep_out_of_the_zone(struct stage *stage)
{
	begin_large(stage);
	write_clusters(stage, 200, 2);
	expect(log_is_in_its_zone(stage));
	expect_equal(counted(stage, SEALED_COUNT_MOVED), 0);
}

static void log_wins_its_zone_back(struct stage *stage)
{
	u64 size;

	begin_large(stage);
	size = sim_size(&stage->host);
	write_clusters(stage, 200, U64_MAX);
	expect(!log_is_in_its_zone(stage));
	stage->host.crash_odds = 256;
	/* Beside a writer, a sweep may find too few free clusters for them all. */
	for (u32 sweeps = 0; !log_is_in_its_zone(stage); sweeps++) {
		expect(sweeps < 4);
		for (u64 i = 1; i <= size / 16; i++) {
			write_one(stage, sim_below(size));
			if (i % 8 == 0)
				must(sim_flush(&stage->mount));
		}
	}
	sim_audit(&stage->mount);
}

static void open_lists_the_log(struct stage *stage)
{
	struct sealed_volume *volume;

	begin_large(stage);
	expect(log_is_in_its_zone(stage));
	reopen(stage);
	volume = sim_enter(&stage->mount);
	expect(sealed_strays_total(volume->strays) >= 2 * CLUSTER);
	expect(sealed_strays_unlisted(volume->strays) < CLUSTER);
}

static void aged_volume_recovers(struct stage *stage)
{
	u64 size;

	age(stage, 8);
	size = sim_size(&stage->host);
	expect(requests_to_read(stage) > size / 2);
	reopen(stage);
	stage->host.crash_odds = 128;
	expect(sim_defrag(&stage->mount, 1000 * SIM_SECONDS));
	expect(requests_to_read(stage) <= size / CLUSTER);
	expect(counted(stage, SEALED_COUNT_MOVED) < 3 * size);
	sim_audit(&stage->mount);
}

static void no_block_is_free(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	age(stage, 8);
	while (!sim_write(mount, sim_below(sim_size(&stage->host)), 1))
		;
	must(sealed_volume_defrag(mount->volume, 0));
	settle();
	must(counted(stage, SEALED_COUNT_EVACUATIONS));
	must(sim_flush(mount));
	sim_sleep(100 * SIM_SECONDS);
	expect(!sim_status(mount).defragging);
	expect(requests_to_read(stage) <= sim_size(&stage->host) / CLUSTER);
}

const struct scene clean_scenes[] = {
	{ "R35: the cleaner of an older volume commits only when asked",
	  older_volume_commits_when_asked },
	{ "R35: it never commits what nobody flushed",
	  cleaner_commits_no_write },
	{ "R35: it rests inside atomic and a hold",
	  cleaner_rests_inside_atomic },
	{ "R36: a move loses to a write or a discard", write_beats_a_move },
	{ "R36: also while its block is being copied", write_beats_a_copy },
	{ "R36: or if the write is in the queue already",
	  queued_write_is_not_moved },
	{ "R36: a block that reads badly is not moved",
	  bad_read_is_not_copied },
	{ "R36: nor in a defrag", nor_at_full_speed },
	{ "R36: a copy is flushed before a commit takes it",
	  copies_outlast_a_reset },
	{ "R37: the whole spare is the writer's, whatever the cleaner holds",
	  writer_takes_the_space },
	{ "R49: homes keep out of the log's zone", homes_keep_out_of_the_zone },
	{ "R49: the log wins its zone back", log_wins_its_zone_back },
	{ "clean: open lists the strays that it replays", open_lists_the_log },
	{ "clean: an idle volume tidies itself, and then does nothing",
	  idle_volume_tidies_once },
	{ "clean: there is an off switch, and a rate limit", off_switch },
	{ "clean: a full volume stays in order under random writes",
	  volume_does_not_age },
	{ "clean: also if no transaction ends before the spare",
	  nor_with_long_transactions },
	{ "clean: one that aged without a cleaner recovers in place",
	  aged_volume_recovers },
	{ "clean: with no free block, a defrag waits for the next flush",
	  no_block_is_free },
	{ 0 },
};
