// SPDX-License-Identifier: GPL-2.0-or-later
/* What only a large volume, or a machine with many cores, would show. */
#include "dm-sealed/core/tasks/volume.h"
#include "stage.h"

#define FANOUT 8
#define LEAVES 512
/* Over those, on three levels, and the one above. */
#define INNER_NODES (LEAVES / 8 + LEAVES / 64 + 2)

/* One block in each leaf, and nothing to replay. */
static void begin_sparse(struct stage *stage)
{
	stage->plan.disk_blocks = 16 * LEAVES;
	format(stage);
	stage->host.crash_odds = 0;
	stage->mount.config.limits.queue_entries = 1;
	must(sim_open(&stage->mount));
	for (u64 leaf = 0; leaf < LEAVES; leaf++)
		must(sim_write(&stage->mount, leaf * FANOUT, 1));
	must(sim_flush(&stage->mount));
	reopen(stage);
}

/* Returns how many nodes that cost. */
static u64 read_leaves(struct stage *stage, u64 leaves, u64 reads)
{
	u64 before = counted(stage, SEALED_COUNT_NODE_READS);

	for (u64 i = 0; i < reads; i++)
		must(sim_read(&stage->mount, i * 77 % leaves * FANOUT, 1,
			      NULL));
	return counted(stage, SEALED_COUNT_NODE_READS) - before;
}

static void memory_goes_back(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 at_open;

	stage->limits.max_cache_blocks = 2 * LEAVES;
	begin_sparse(stage);
	at_open = mount->guest.bytes;
	mount->guest.memory = SIM_MEMORY_AMPLE;
	read_leaves(stage, LEAVES, LEAVES);
	expect_equal(read_leaves(stage, LEAVES, LEAVES), 0);
	expect(sim_status(mount).borrowed_bytes >=
	       (u64)LEAVES * SEALED_BLOCK_BYTES);

	mount->guest.memory = SIM_MEMORY_SHORT;
	settle();
	expect_equal(sim_status(mount).borrowed_bytes, 0);
	expect_equal(mount->guest.bytes, at_open);
	must(scribble(mount, (u64)LEAVES * FANOUT, LEAVES));
	must(sim_flush(mount));
	read_leaves(stage, LEAVES, LEAVES);
}

static void inner_nodes_stay(struct stage *stage)
{
	stage->limits.cache_blocks = INNER_NODES + 16;
	begin_sparse(stage);
	read_leaves(stage, LEAVES, LEAVES);
	expect(read_leaves(stage, LEAVES, LEAVES) <= LEAVES + LEAVES / 20);

	/* But not for ever, in the place of leaves that are in use. */
	read_leaves(stage, INNER_NODES / 2, 2ULL * LEAVES);
	expect_equal(read_leaves(stage, INNER_NODES / 2, LEAVES), 0);
	expect_equal(counted(stage, SEALED_COUNT_BORROWED), 0);
}

static int read_range(struct sim_mount *mount, u64 block, u64 count)
{
	int error = 0;

	for (u64 done = 0; done < count && !error; done += REQUEST)
		error = sim_read(mount, block + done, REQUEST, NULL);
	return error;
}

/* Of blocks in the tree, in the queue and in staging, and of a discard. */
static void reads_need_no_mutex(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job job;

	stage->limits.cache_blocks = 64;
	begin_full(stage);
	must(read_range(mount, 0, SIZE));
	commit_range(stage, 0, REQUEST);
	must(sim_write(mount, FANOUT, 1));
	must(sim_discard(mount, FANOUT + 1, 2));
	settle();

	sealed_lock(&sim_enter(mount)->shared);
	start(&job, stage, read_range, 0, SIZE);
	expect(job.done);
	sealed_unlock(&sim_enter(mount)->shared);
	must(job.error);
	expect_equal(counted(stage, SEALED_COUNT_STAGED_READS), 1);
}

static int keep_reading(struct sim_mount *mount, u64 rounds, u64 unused)
{
	int error = 0;

	sim_sleep(10 * SIM_SECONDS);
	while (rounds-- && !error)
		error = read_range(mount, 0, SIZE);
	return error;
}

/* Every ring goes round many times, and leaves come and go. */
static void reads_race_with_changes(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct job job;

	stage->limits.queue_entries = 1;
	stage->limits.discard_ranges = 2;
	begin_full(stage);
	stage->host.crash_odds = 0;
	start(&job, stage, keep_reading, 40, 0);
	for (u32 i = 0; i < 200; i++) {
		must(scribble(mount, SIZE, 3));
		must(sim_discard(mount, sim_below(SIZE - 2), 2));
		must(read_range(mount, sim_below(SIZE - 2 * FANOUT),
				2ULL * FANOUT));
		must(sim_flush(mount));
	}
	must(finish(&job));
	expect_equal(counted(stage, SEALED_COUNT_AUTH_FAILURES), 0);
}

/* A read's gap goes to the block that its plaintext passes through later. */
static void gaps_are_read_through(struct stage *stage)
{
	begin_full(stage);
	commit_range(stage, 1, 1);
	must(sim_read(&stage->mount, 0, REQUEST, NULL));
	must(sim_read(&stage->mount, 0, REQUEST, NULL));
}

#define LATENCY_US SIM_SECONDS
#define QUEUE_ENTRIES 1024ULL

static void slow_down(void *context, enum sim_event event, u64 address,
		      u64 count)
{
	if (event == SIM_WRITE_STARTS)
		sim_sleep(LATENCY_US);
}

/* A checkpoint writes about 200 bitmaps here, 16 at a time. */
static void checkpoints_hold_nobody_up(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 size;

	stage->plan.geometry.ring_shift = 8;
	stage->plan.geometry.group_shift = 6;
	stage->plan.disk_blocks = 20000;
	stage->limits.cache_blocks = 64;
	stage->plan.sizing.spare_value = 2 * QUEUE_ENTRIES;
	stage->limits.queue_entries = QUEUE_ENTRIES;
	stage->limits.staging_blocks = 256;
	begin(stage);
	stage->host.crash_odds = 0;
	size = sim_size(&stage->host);
	commit_range(stage, 0, size);
	/* A replay that is too short for a checkpoint, and lengthens the next. */
	commit_range(stage, 0, QUEUE_ENTRIES / 4 - 8);
	reopen(stage);
	settle();

	mount->observer.see = slow_down;
	for (u32 i = 1; counted(stage, SEALED_COUNT_CHECKPOINTS) < 3; i++) {
		u64 start_us = sim_now();

		must(sim_write(mount, sim_below(size), 1));
		if (i % 50 == 0)
			must(sim_flush(mount));
		sim_check(sim_now() - start_us < 8 * LATENCY_US,
			  "a call has waited for %llu requests in a row",
			  (sim_now() - start_us) / LATENCY_US);
	}
	expect(counted(stage, SEALED_COUNT_WRITE_WAITS));
	expect_equal(counted(stage, SEALED_COUNT_COMMITS_BY_CHECKPOINT), 0);
}

const struct scene scale_scenes[] = {
	{ "R28: a read through a gap shows the host no plaintext",
	  gaps_are_read_through },
	{ "R47: the cache gives back all that it borrows, and I/O goes on",
	  memory_goes_back },
	{ "R48: a read of cached leaves ends while another has the mutex",
	  reads_need_no_mutex },
	{ "R48: reads that race with changes are never stale, nor accuse the disk",
	  reads_race_with_changes },
	{ "G7: a cache of a fixed size keeps inner nodes before leaves",
	  inner_nodes_stay },
	{ "G7: writes and flushes go on during a checkpoint of many groups",
	  checkpoints_hold_nobody_up },
	{ 0 },
};
