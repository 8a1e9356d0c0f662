// SPDX-License-Identifier: GPL-2.0-or-later
/* R45: writes of sectors, judged by a model whose blocks are those sectors. */
#include "stage.h"

#define SECTOR_BYTES 512
#define BLOCK_SECTORS (SEALED_BLOCK_BYTES / SECTOR_BYTES)
/* Few, so that most requests meet. */
#define BLOCKS (REQUEST + 1)
#define SECTORS (BLOCKS * BLOCK_SECTORS)
#define USERS 4
#define POWER_CUTS 12
#define REQUESTS_BEFORE_CUT 60

struct crowd {
	struct sim_mount *mount;
	struct model model;
	u32 requests;
};

struct transfer {
	struct sealed_request request;
	u32 start, end; /* in sectors */
	u32 version, *found;
	bool done;
	int error;
};

static void stamp(struct sealed_request *request, u32 index, void *data)
{
	struct transfer *write = container_of(request, typeof(*write), request);

	/* So that later writes overtake one that has been admitted. */
	if (sim_chance(4))
		sim_sleep(sim_below(5 * SIM_MS));
	for (u32 i = 0; i < BLOCK_SECTORS; i++) {
		u64 sector = (request->block + index) * BLOCK_SECTORS + i;

		if (sector >= write->start && sector < write->end)
			sealed_put32((u8 *)data + (size_t)i * SECTOR_BYTES,
				     write->version);
	}
}

static int write_sectors(struct sim_mount *mount, u32 start, u32 end,
			 u32 version)
{
	struct transfer write = {
		.request.block = start / BLOCK_SECTORS,
		.request.count = DIV_ROUND_UP(end, BLOCK_SECTORS) -
				 start / BLOCK_SECTORS,
		.request.copy = stamp,
		.start = start,
		.end = end,
		.version = version,
	};
	u8 first[SEALED_BLOCK_BYTES], last[SEALED_BLOCK_BYTES];

	if (!(start % BLOCK_SECTORS) && !(end % BLOCK_SECTORS))
		return sealed_volume_write(sim_enter(mount), &write.request);
	return sealed_volume_write_partial(sim_enter(mount), &write.request,
					   start % BLOCK_SECTORS ? first : NULL,
					   end % BLOCK_SECTORS ? last : NULL);
}

static void note(struct sealed_request *request, u32 index, void *data)
{
	struct transfer *read = container_of(request, typeof(*read), request);

	for (u32 i = 0; i < BLOCK_SECTORS; i++)
		read->found[i] = data ? sealed_get32((u8 *)data +
						     (size_t)i * SECTOR_BYTES) :
					MODEL_HOLE;
}

static void end_read(struct sealed_request *request, int error)
{
	struct transfer *read = container_of(request, typeof(*read), request);

	read->error = error;
	read->done = true;
	sim_wake(read);
}

static int read_block(struct sim_mount *mount, u64 block, u32 *found)
{
	struct transfer read = {
		.request = { .block = block,
			     .count = 1,
			     .copy = note,
			     .done = end_read },
		.found = found,
	};

	sealed_volume_read(sim_enter(mount), &read.request);
	sim_wait_until(&read, read.done);
	return read.error;
}

static void check_block(struct crowd *crowd, u64 block)
{
	struct model *model = &crowd->model;
	u32 found[BLOCK_SECTORS], from = model->now;

	must(read_block(crowd->mount, block, found));
	for (u32 i = 0; i < BLOCK_SECTORS; i++)
		sim_check(model_may_hold(model, block * BLOCK_SECTORS + i,
					 found[i], from, model->now),
			  "R45: sector %u of block %llu reads as version %u", i,
			  block, found[i]);
}

static void change_at_random(struct crowd *crowd)
{
	u32 unit = sim_chance(3) ? BLOCK_SECTORS : 1;
	u32 count = unit * sim_between(1, sim_chance(2) ?
						  REQUEST - 1 :
						  (REQUEST - 1) *
							  BLOCK_SECTORS / unit);
	u32 start = unit * sim_below((SECTORS - count) / unit + 1);
	u32 version = unit > 1 && sim_chance(3) ? MODEL_HOLE :
						  ++crowd->model.versions;
	struct model_change *change =
		model_begin_change(&crowd->model, start, count, version);

	if (version == MODEL_HOLE)
		must(sealed_volume_discard(sim_enter(crowd->mount),
					   start / unit, count / unit));
	else
		must(write_sectors(crowd->mount, start, start + count,
				   version));
	model_end_change(&crowd->model, change, false);
	check_block(crowd, start / BLOCK_SECTORS);
}

/* Until the power goes. */
static void use(void *argument)
{
	struct crowd *crowd = argument;

	for (;;) {
		if (sim_chance(8)) {
			struct model_flush *flush =
				model_begin_flush(&crowd->model);

			must(sim_flush(crowd->mount));
			model_end_flush(&crowd->model, flush, true);
		}
		change_at_random(crowd);
		crowd->requests++;
		sim_progress();
		sim_wake(crowd);
	}
}

static void writers_share_blocks(struct stage *stage)
{
	struct crowd crowd = { .mount = &stage->mount };
	u32 state[SECTORS];

	stage->limits.staging_blocks = USERS * REQUEST;
	begin(stage);
	/* The host's model would not know these contents. */
	stage->host.crash_odds = 0;
	model_init(&crowd.model, SECTORS);
	for (u32 cut = 0; cut < POWER_CUTS; cut++) {
		stage->host.disk->faults.latency_us = sim_below(2 * SIM_MS);
		crowd.requests = 0;
		for (u32 i = 0; i < USERS; i++)
			sim_spawn("user", use, &crowd);
		sim_wait_until(&crowd, crowd.requests >= REQUESTS_BEFORE_CUT);

		restart(stage, sim_below(SIM_LOSSES));
		must(sim_mount_open(crowd.mount));
		for (u64 block = 0; block < BLOCKS; block++)
			must(read_block(crowd.mount, block,
					state + block * BLOCK_SECTORS));
		sim_check(model_may_recover(&crowd.model, state, false),
			  "R45: the sectors are in no state that was flushed");
		model_rebase(&crowd.model, state);
	}
	model_destroy(&crowd.model);
}

static void kept_block_is_bad(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u32 before, found[BLOCK_SECTORS];

	begin_full(stage);
	stage->host.crash_odds = 0;
	stage->host.dishonest = true;
	before = version_at(stage, 0);
	sim_disk_flip_bit(stage->host.disk, first_cluster(stage) + 1, 0);
	expect_equal(write_sectors(mount, 1, BLOCK_SECTORS + 1, 1),
		     -SEALED_ERR_CORRUPT);
	expect_equal(version_at(stage, 0), before);
	expect_equal(version_at(stage, 1), MODEL_UNREADABLE);

	/* Between the outer blocks it is written whole, which heals it. */
	must(write_sectors(mount, 1, 2 * BLOCK_SECTORS + 1, 1));
	must(read_block(mount, 1, found));
	expect_equal(found[BLOCK_SECTORS - 1], 1);
}

static void disk_is_away(struct stage *stage)
{
	stage->options.disk_timeout_ms = 10000;
	begin_full(stage);
	stage->host.crash_odds = 0;
	stage->host.disk->faults.down_until_us = sim_now() + 5 * SIM_SECONDS;
	must(write_sectors(&stage->mount, 1, 1, 1));
	expect(stage->host.disk->errors);
}

const struct scene partial_scenes[] = {
	{ "R45: writes within a block are all kept, and no commit tears one",
	  writers_share_blocks },
	{ "R45: a partial write of a bad block fails, and changes nothing",
	  kept_block_is_bad },
	{ "R45: a partial write sits out an outage", disk_is_away },
	{ 0 },
};
