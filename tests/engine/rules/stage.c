// SPDX-License-Identifier: GPL-2.0-or-later
#include "stage.h"

#include "dm-sealed/core/format/geometry.h"
#include "tests/engine/sim/dice.h"

#define SURVIVAL_CRASHES 24

void check_equal(s64 found, s64 wanted, const char *file, int line,
		 const char *what)
{
	sim_check(found == wanted, "%s:%d: %s is %lld, not %lld", file, line,
		  what, found, wanted);
}

static void see(void *context, enum sim_event event, u64 address, u64 count)
{
	struct stage *stage = context;

	if (!stage->stalling || event != stage->stalled_event ||
	    (stage->stalled_address != ANYWHERE &&
	     stage->stalled_address != address))
		return;
	stage->stalled++;
	sim_wait_until(stage, !stage->stalling);
}

void stall(struct stage *stage, enum sim_event event, u64 address)
{
	stage->stalling = true;
	stage->stalled_event = event;
	stage->stalled_address = address;
	stage->stalled = 0;
}

void proceed(struct stage *stage)
{
	expect(stage->stalled);
	stage->stalling = false;
	sim_wake(stage);
}

int visit(struct stage *stage, struct sealed_disk *disk, bool read_only)
{
	struct sim_mount rival;
	int error;

	stage->host.crash_odds = 0;
	sim_mount_init(&rival, &stage->host);
	rival.config.disk = disk;
	rival.config.read_only = read_only;
	error = sim_mount_open(&rival);
	if (!error)
		sim_close(&rival);
	sim_disk_destroy(disk);
	return error;
}

void settle(void)
{
	sim_sleep(10 * SIM_SECONDS);
	sim_progress();
}

static void prepare(struct stage *stage)
{
	sim_mount_init(&stage->mount, &stage->host);
	stage->mount.config.limits = stage->limits;
	stage->mount.config.options = stage->options;
	stage->mount.observer = (struct sim_observer){ see, stage };
	stage->stalling = false;
}

/* The least disk that gives a volume of SIZE blocks. */
static void fit_disk(struct sim_plan *plan)
{
	struct sealed_shape shape;

	while (sealed_shape_plan(&plan->geometry, plan->disk_blocks,
				 &plan->sizing, &shape) ||
	       shape.size_blocks < SIZE)
		plan->disk_blocks++;
}

void set_up(struct stage *stage)
{
	fit_disk(&stage->plan);
	sim_host_init(&stage->host, &stage->plan);
	prepare(stage);
}

void format(struct stage *stage)
{
	set_up(stage);
	stage->host.crash_odds = 1;
	must(sim_format(&stage->mount));
}

void begin(struct stage *stage)
{
	format(stage);
	must(sim_open(&stage->mount));
}

void begin_full(struct stage *stage)
{
	format(stage);
	stage->host.crash_odds = 0;
	stage->mount.config.limits.queue_entries = 1;
	must(sim_open(&stage->mount));
	commit_range(stage, 0, SIZE);
	expect_equal(counted(stage, SEALED_COUNT_COMMITS_BY_CHECKPOINT), 1);
	stage->host.crash_odds = 1;
	reopen(stage);
	settle();
}

void restart(struct stage *stage, enum sim_loss loss)
{
	sim_power_cut(&stage->mount, loss);
	prepare(stage);
}

void reopen(struct stage *stage)
{
	restart(stage, SIM_LOSE_ALL);
	must(sim_open(&stage->mount));
}

void swap_disk(struct stage *stage, struct sealed_disk *disk)
{
	sim_disk_destroy(stage->host.disk);
	stage->host.disk = disk;
	stage->host.dishonest = true;
	stage->mount.config.disk = disk;
}

int write_range(struct sim_mount *mount, u64 block, u64 count)
{
	int error = 0;

	for (u64 done = 0; done < count && !error; done += REQUEST)
		error = sim_write(mount, block + done,
				  min_t(u64, REQUEST, count - done));
	return error;
}

int scribble(struct sim_mount *mount, u64 blocks, u64 requests)
{
	int error = 0;

	while (requests-- && !error) {
		u64 count = sim_between(1, min_t(u64, REQUEST, blocks));

		error = sim_write(mount, sim_below(blocks - count + 1), count);
	}
	return error;
}

void commit_range(struct stage *stage, u64 block, u64 count)
{
	must(write_range(&stage->mount, block, count));
	must(sim_flush(&stage->mount));
}

u32 version_at(struct stage *stage, u64 block)
{
	u32 version;

	sim_read(&stage->mount, block, 1, &version);
	return version;
}

u64 counted(struct stage *stage, enum sealed_counter counter)
{
	return sim_status(&stage->mount).counters[counter];
}

u64 label_address(struct stage *stage)
{
	return sealed_ring_address(&stage->plan.geometry,
				   stage->host.anchor.record.value.position);
}

u64 first_cluster(const struct stage *stage)
{
	const struct sealed_geometry *geometry = &stage->plan.geometry;
	u32 first = sealed_region_span(geometry, SEALED_REGION_DATA).first;

	return sealed_group_address(geometry, 0) +
	       DIV_ROUND_UP(first, SEALED_CLUSTER_BLOCKS) *
		       SEALED_CLUSTER_BLOCKS;
}

void expect_survival(struct stage *stage)
{
	for (u32 i = 0; i < SURVIVAL_CRASHES; i++)
		sim_check_crash(&stage->host, i % SIM_LOSSES);
}

static void run_job(void *argument)
{
	struct job *job = argument;

	job->error = job->call(job->mount, job->first, job->second);
	job->done = true;
	sim_wake(job);
}

void start(struct job *job, struct stage *stage,
	   int (*call)(struct sim_mount *, u64, u64), u64 first, u64 second)
{
	*job = (struct job){ &stage->mount, call, first, second, false, 0 };
	sim_enter(job->mount);
	sim_spawn("job", run_job, job);
	settle();
}

static int flush(struct sim_mount *mount, u64 first, u64 second)
{
	return sim_flush(mount);
}

void start_flush(struct job *job, struct stage *stage)
{
	start(job, stage, flush, 0, 0);
}

int finish(struct job *job)
{
	sim_wait_until(job, job->done);
	return job->error;
}

static void direct(void *argument)
{
	const struct scene *scene = argument;
	struct stage stage = {
		.plan.geometry = { .ring_shift = 6,
				   .group_shift = 7,
				   .fanout_shift = 3,
				   .request_shift = 2,
				   .key_shift = 40 },
		.plan.sizing = { SEALED_SPARE_BLOCKS, SPARE,
				 SEALED_POLICY_FAIL },
		.limits = { .cache_blocks = 1,
			    .queue_entries = 256,
			    .staging_blocks = 1,
			    .discard_ranges = 8,
			    .readers = 2 },
	};

	scene->play(&stage);
	sim_guest_destroy(&stage.mount.guest);
	sim_host_destroy(&stage.host);
}

void play(const struct scene *scene, u64 seed)
{
	struct sim_schedule schedule = sim_draw_schedule(seed);

	sim_run(seed, &schedule, direct, (void *)scene);
}
