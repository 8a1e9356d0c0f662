// SPDX-License-Identifier: GPL-2.0-or-later
/* The guarantees, each in its plainest form. G6 is with the anchor's rules. */
#include "stage.h"

#define TIB_BLOCKS BIT_ULL(40 - SEALED_BLOCK_SHIFT)
#define MIB BIT_ULL(20)

/* The simulator's cipher and disk see every nonce and every block. */
static void same_image_twice(struct stage *stage)
{
	begin(stage);
	for (u32 i = 0; i < 3; i++) {
		must(write_range(&stage->mount, 0, SIZE));
		expect(stage->host.disk->events[SIM_WRITE_STARTS]);
		reopen(stage);
	}
}

/* Whether the volume was refused, or a scrub found damage. */
static bool notices(struct stage *stage, const struct sealed_disk *image,
		    u64 address, const u8 *block)
{
	struct sim_mount *mount = &stage->mount;

	restart(stage, SIM_KEEP_ALL);
	swap_disk(stage, sim_disk_copy(image, SIM_KEEP_ALL));
	if (block)
		sim_disk_poke(stage->host.disk, address, block);
	else
		sim_disk_flip_bit(stage->host.disk, address,
				  sim_below(8 * SEALED_BLOCK_BYTES));
	mount->config.read_only = true;
	return sim_mount_open(mount) || sim_walk(mount);
}

static void every_block_is_changed(struct stage *stage)
{
	struct sealed_disk *image;
	u32 flips = 0, swaps = 0;

	begin_full(stage);
	commit_range(stage, 0, 1);
	commit_range(stage, 1, 1);
	image = sim_disk_copy(stage->host.disk, SIM_KEEP_ALL);
	for (u64 at = SEALED_RING_ADDRESS; at < image->blocks; at++) {
		if (!sim_disk_peek(image, at))
			continue;
		flips += notices(stage, image, at, NULL);
		swaps += notices(stage, image, at,
				 sim_disk_peek(image, at - 1) ?:
					 sim_disk_peek(image, 0));
	}
	/* Data; 12 + 2 + 3 nodes; the journal; and 2 + 3 nodes of the map. */
	expect_equal(flips, SIZE + 17 + 2 + 5);
	expect_equal(swaps, flips);
	sim_disk_destroy(image);
}

static void one_long_transaction(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	stage->plan.geometry.ring_shift = 3;
	stage->plan.sizing.spare_value = SIZE;
	stage->limits.queue_entries = 1;
	begin(stage);
	stage->host.crash_odds = 16;
	commit_range(stage, 0, SIZE);
	must(scribble(mount, SIZE, 400));
	settle();
	expect(counted(stage, SEALED_COUNT_EVICTIONS));
	expect_equal(counted(stage, SEALED_COUNT_COMMITS), 1);
	must(sim_flush(mount));
	expect_survival(stage);
}

static void disk_lies(struct stage *stage)
{
	begin(stage);
	commit_range(stage, 0, 1);
	expect_survival(stage);
	stage->host.dishonest = true;
	stage->host.disk->faults.lie_odds = 1;
	commit_range(stage, 0, 1);
	restart(stage, SIM_LOSE_ALL);
	expect_equal(sim_open(&stage->mount), -SEALED_ERR_ROLLBACK);
}

static void volume_grows(struct stage *stage)
{
	stage->plan.max_disk_blocks = 700;
	begin_full(stage);
	must(write_range(&stage->mount, 0, SPARE));
	stage->host.disk->blocks = 700;
	must(sim_resize(&stage->mount, NULL, 0));
	stage->host.crash_odds = 4;
	commit_range(stage, SIZE, sim_size(&stage->host) - SIZE);
	reopen(stage);
	sim_audit(&stage->mount);
}

static void format_terabyte(struct stage *stage)
{
	stage->plan.disk_blocks = TIB_BLOCKS + TIB_BLOCKS / 10;
	stage->plan.sizing = (struct sealed_sizing){ 0 };
	sealed_geometry_default(stage->plan.disk_blocks, &stage->plan.geometry);
	stage->limits = (struct sealed_limits){ 0 };
	set_up(stage);
	must(sim_format(&stage->mount));
}

static void terabyte_volume(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 reported;

	format_terabyte(stage);
	must(sim_mount_open(mount));
	expect(stage->host.shape.size_blocks >= TIB_BLOCKS);
	expect_equal(stage->host.disk->events[SIM_WRITE_STARTS], 1);
	expect(stage->host.disk->events[SIM_READ_STARTS] <= 2);

	/* From here on, the simulator fails any allocation that is not a try. */
	reported = sim_status(mount).memory_bytes;
	expect(mount->guest.bytes < 256 * MIB);
	expect(reported <= mount->guest.bytes &&
	       reported + MIB / 16 > mount->guest.bytes);
	must(sim_write(mount, 0, SEALED_MAX_REQUEST_BLOCKS));
	must(sim_flush(mount));
	must(sim_walk(mount));
}

static void small_machine(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct sealed_limits *limits = &mount->config.limits;
	u64 epoch;

	format_terabyte(stage);
	epoch = stage->host.anchor.record.value.epoch;
	limits->available_bytes = 80 * MIB;
	expect_equal(sim_mount_open(mount), -ENOMEM);
	limits->available_bytes = 192 * MIB;
	limits->cache_blocks = 32768;
	expect_equal(sim_mount_open(mount), -ENOMEM);
	expect_equal(stage->host.anchor.record.value.epoch, epoch);

	limits->cache_blocks = 0;
	must(sim_mount_open(mount));
	expect(mount->guest.bytes <= 96 * MIB);
	must(sim_write(mount, 0, SEALED_MAX_REQUEST_BLOCKS));
	must(sim_flush(mount));
}

static void full_volume_opens(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	stage->plan.disk_blocks = 8192;
	begin(stage);
	stage->host.crash_odds = 0;
	commit_range(stage, 0, sim_size(&stage->host));
	restart(stage, SIM_LOSE_ALL);
	must(sim_mount_open(mount));
	/* The label, what may follow it, and the label again for the replay. */
	expect(stage->host.disk->events[SIM_READ_STARTS] <= 3);
}

const struct scene guarantee_scenes[] = {
	{ "G1: opens of one image repeat no nonce and write no plaintext",
	  same_image_twice },
	{ "G2: a change to any block in use is noticed, and never read",
	  every_block_is_changed },
	{ "G3: a transaction larger than cache, queue and ring makes one state",
	  one_long_transaction },
	{ "G4: a flushed write survives, or the disk that lost it is refused",
	  disk_lies },
	{ "G5: a crash at any point of format or growth leaves a volume",
	  volume_grows },
	{ "G7: 1 TiB opens in two reads and under 256 MiB, as status says",
	  terabyte_volume },
	{ "G7: on a small machine it takes half of the memory, or is refused",
	  small_machine },
	{ "G7: a full volume opens without reading its tree or its map",
	  full_volume_opens },
	{ 0 },
};
