// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * R42 to R44: changing the key. Once the header has lost the old one, each read and
 * each audit shows that nothing was left under it.
 */
#include "tests/engine/sim/rekey.h"

#include <stdlib.h>

#include "dm-sealed/core/tasks/volume.h"
#include "stage.h"
#include "tests/engine/sim/cipher.h"

#define FANOUT 8
#define TIMEOUT_MS 20000
#define PATIENCE (1000 * SIM_SECONDS)
#define BLOCKS_A_SECOND(count) ((count)*SEALED_BLOCK_BYTES)

static void swap(struct stage *stage, bool anchor_lost)
{
	sim_add_new_key(&stage->host);
	must(sim_detach(&stage->mount, anchor_lost, 0));
	expect(sim_swap_subkey(&stage->mount));
}

static void start_rekey(struct stage *stage, u64 rate)
{
	swap(stage, false);
	must(sim_rekey(&stage->mount, rate));
}

/* Returns how many blocks cannot be read. The model knows what the others hold. */
static u32 finish_rekey(struct stage *stage)
{
	u32 lost = 0;

	expect(sim_finish_rekey(&stage->mount, PATIENCE));
	restart(stage, SIM_LOSE_ALL);
	stage->mount.config.header = NULL;
	must(sim_mount_open(&stage->mount));
	for (u64 block = 0; block < SIZE; block++)
		lost += version_at(stage, block) == MODEL_UNREADABLE;
	return lost;
}

static void expect_all_new(struct stage *stage)
{
	must(finish_rekey(stage));
	must(sim_walk(&stage->mount));
	sim_audit(&stage->mount);
}

/* A crash at every step of a whole change is one scene's job, and is slow. */
static void begin_quickly(struct stage *stage)
{
	stage->options.disk_timeout_ms = TIMEOUT_MS;
	begin_full(stage);
	stage->host.crash_odds = 16;
}

static void crashes_throughout(struct stage *stage)
{
	stage->plan.sizing.features = SEALED_DEFAULT_FEATURES;
	begin_full(stage);
	start_rekey(stage, 0);
	commit_range(stage, SIZE - 1, 1);
	expect_all_new(stage);
}

static void reopens_between_steps(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	begin_quickly(stage);
	sim_add_new_key(&stage->host);
	restart(stage, SIM_LOSE_ALL);
	mount->config.header = NULL;
	must(sim_open(mount));
	commit_range(stage, 0, 1);
	expect(!sim_status(mount).rekey.active);

	must(sim_detach(mount, false, 0));
	expect(sim_swap_subkey(mount));
	reopen(stage);
	expect(sim_status(mount).rekey.active);
	must(sim_rekey(mount, 0));
	expect_all_new(stage);
}

static int offer(struct sim_mount *mount, const u8 *key)
{
	int error;

	sim_self()->may_allocate = true;
	error = sealed_volume_rekey(sim_enter(mount), key, 0);
	sim_self()->may_allocate = false;
	return error;
}

static void anchor_has_not_changed(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	const u8 *key = stage->host.header_key;

	begin_quickly(stage);
	sim_add_new_key(&stage->host);
	expect_equal(offer(mount, key), -EINVAL);
	must(sim_detach(mount, false, 0));
	expect_equal(offer(mount, key), -SEALED_ERR_FALSE_ANCHOR);
	expect(sim_status(mount).detached);
	must(sim_attach(mount));
	commit_range(stage, 0, 1);
	expect_survival(stage);

	/* Whoever has the old key could be that anchor. */
	restart(stage, SIM_KEEP_ALL);
	mount->config.key = key;
	expect_equal(sim_mount_open(mount), -SEALED_ERR_FALSE_ANCHOR);
}

static void copy_was_opened(struct stage *stage)
{
	begin_quickly(stage);
	swap(stage, false);
	must(visit(stage, sim_disk_copy(stage->host.disk, SIM_KEEP_ALL),
		   false));
	expect_equal(offer(&stage->mount, stage->host.header_key),
		     -SEALED_ERR_FENCED);
}

static void one_change_at_a_time(struct stage *stage)
{
	static const u8 third_key[SEALED_KEY_BYTES] = "a test fixture";
	struct sim_mount *mount = &stage->mount;

	begin_quickly(stage);
	start_rekey(stage, BLOCKS_A_SECOND(1));
	settle();
	expect_equal(offer(mount, third_key), -EBUSY);
	expect_equal(sealed_volume_defrag(mount->volume, 0), -EBUSY);

	restart(stage, SIM_KEEP_ALL);
	sealed_header_drop_old_key(&stage->host.header);
	expect_equal(sim_mount_open(mount), -SEALED_ERR_KEY);
}

static void wear_out(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;

	stage->host.crash_odds = 0;
	for (u32 i = 0; !sim_write(mount, i % 8 * REQUEST, REQUEST); i++)
		must(sim_flush(mount));
	expect_equal(sim_status(mount).state, SEALED_STATE_READ_ONLY);
	stage->host.crash_odds = 16;
}

static void worn_key_is_cured(struct stage *stage)
{
	stage->plan.geometry.key_shift = 6;
	begin(stage);
	wear_out(stage);
	start_rekey(stage, 0);
	expect_equal(sim_status(&stage->mount).state, SEALED_STATE_OK);
	commit_range(stage, SIZE - 1, 1);
	expect(sim_finish_rekey(&stage->mount, PATIENCE));

	wear_out(stage);
	swap(stage, false);
	reopen(stage);
	commit_range(stage, SIZE - 1, 1);
	expect_all_new(stage);
	expect(sim_most_key_uses() <= 64);
}

static void old_key_is_of_no_use(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct sealed_header headers[2];
	u8 old[SEALED_KEY_BYTES];

	begin_quickly(stage);
	memcpy(old, stage->host.key, sizeof(old));
	headers[0] = stage->host.header;
	start_rekey(stage, 0);
	headers[1] = stage->host.header;
	expect_all_new(stage);

	for (u32 i = 0; i < ARRAY_SIZE(headers); i++) {
		restart(stage, SIM_KEEP_ALL);
		mount->config.key = old;
		mount->config.header = &headers[i];
		expect_equal(sim_mount_open(mount), -SEALED_ERR_FALSE_ANCHOR);
		mount->config.read_only = true;
		mount->config.expect = &stage->host.anchor.record.value;
		expect(sim_mount_open(mount));
	}
}

/* The simulator's ciphers take their memory from the guest. */
static void old_key_leaves_memory(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 bytes;

	begin_quickly(stage);
	bytes = mount->guest.bytes;
	start_rekey(stage, 0);
	expect(mount->guest.bytes > bytes);
	sim_sleep(100 * SIM_SECONDS);
	expect(!sim_status(mount).rekey.active);
	expect_equal(mount->guest.bytes, bytes);
	reopen(stage);
	expect_equal(mount->guest.bytes, bytes);
}

static void progress_outlasts_a_crash(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	struct sealed_rekey_info rekey;

	begin_quickly(stage);
	start_rekey(stage, BLOCKS_A_SECOND(2));
	sim_sleep(SIZE / 4 * SIM_SECONDS);
	rekey = sim_status(mount).anchored.rekey;
	expect(rekey.position >= SIZE / 4 && rekey.position <= SIZE / 2);

	reopen(stage);
	expect_equal(sim_status(mount).rekey.position, rekey.position);
	expect_equal(sim_status(mount).rekey.rate, rekey.rate);
	must(sim_rekey(mount, 0));
	settle();
	expect_equal(counted(stage, SEALED_COUNT_REKEYED),
		     SIZE - rekey.position);
	expect_all_new(stage);
}

static void writer_takes_the_space(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 commits;

	begin_quickly(stage);
	start_rekey(stage, BLOCKS_A_SECOND(1));
	sim_sleep(2 * SIM_SECONDS);
	must(sim_write(mount, SIZE - 1, 1));
	commits = counted(stage, SEALED_COUNT_COMMITS);
	settle();
	must(write_range(mount, SIZE - SPARE, SPARE));
	expect(counted(stage, SEALED_COUNT_MOVES_DROPPED));
	expect(!sim_finish_rekey(mount, 100 * SIM_SECONDS));
	expect_equal(counted(stage, SEALED_COUNT_COMMITS), commits);
	must(sim_flush(mount));
	expect_all_new(stage);
}

/* The tree is empty, so no move makes the cleaner wait for a commit. */
static void accepted_under_the_old_key(struct stage *stage)
{
	begin(stage);
	swap(stage, false);
	must(sim_write(&stage->mount, 0, REQUEST));
	must(sim_rekey(&stage->mount, 0));
	settle();
	must(sim_flush(&stage->mount));
	expect_all_new(stage);
}

/* With no feature, the moves wait for a commit. */
static void moves_from_before(struct stage *stage)
{
	stage->options.cleans = true;
	begin_quickly(stage);
	for (u32 i = 0; i <= REQUEST; i++)
		must(sim_write(&stage->mount, i * FANOUT + 1, 1));
	must(sim_flush(&stage->mount));
	settle();
	expect(sealed_moves_held(stage->mount.volume->moves));
	start_rekey(stage, 0);
	expect_equal(counted(stage, SEALED_COUNT_MOVES_DROPPED), REQUEST + 1);
	expect_all_new(stage);
}

static int rekey(struct sim_mount *mount, u64 rate, u64 unused)
{
	return sim_rekey(mount, rate);
}

/* The change waits for a pause of the ciphers, and so a cut overtakes it. */
static void cut_from_before(struct stage *stage)
{
	struct sealed_volume *volume;
	struct job flush, job;

	begin_full(stage);
	must(sim_write(&stage->mount, 0, 1));
	swap(stage, true);
	volume = stage->mount.volume;
	sealed_ciphers_pause(volume->shared.keys.ciphers);
	start(&job, stage, rekey, 0, 0);

	sealed_lock(&volume->shared);
	sealed_commits_note_repair(volume->commits);
	sealed_unlock(&volume->shared);
	stall(stage, SIM_WRITE_STARTS, ANYWHERE);
	start_flush(&flush, stage);
	sealed_ciphers_resume(volume->shared.keys.ciphers);
	must(finish(&job));
	proceed(stage);
	must(finish(&flush));
	stage->host.crash_odds = 0;
	expect_all_new(stage);
}

static void untouched_map(struct stage *stage)
{
	stage->plan.disk_blocks = 96 + 12 * 128;
	begin(stage);
	stage->host.crash_odds = 0;
	commit_range(stage, 0, sim_size(&stage->host));
	must(sim_discard(&stage->mount, 1, sim_size(&stage->host) - 1));
	for (u32 i = 0; i < 2; i++) {
		start_rekey(stage, 0);
		expect_all_new(stage);
	}
}

/* Full, with 5% spare, and with the real nodes, groups and limits. */
static void each_block_moves_once(struct stage *stage)
{
	u64 *events, requests, size;

	stage->plan.disk_blocks = 6000;
	sealed_geometry_default(stage->plan.disk_blocks, &stage->plan.geometry);
	stage->plan.sizing.spare_rule = SEALED_SPARE_PERCENT;
	stage->plan.sizing.spare_value = 5;
	stage->limits = (struct sealed_limits){ 0 };
	begin(stage);
	stage->host.crash_odds = 0;
	size = sim_size(&stage->host);
	commit_range(stage, 0, size);
	events = stage->host.disk->events;
	requests = events[SIM_READ_STARTS] + events[SIM_WRITE_STARTS];

	start_rekey(stage, 0);
	expect(sim_finish_rekey(&stage->mount, PATIENCE));
	requests =
		events[SIM_READ_STARTS] + events[SIM_WRITE_STARTS] - requests;
	sim_trace("%llu requests for %llu blocks", requests, size);
	expect_equal(counted(stage, SEALED_COUNT_REKEYED), size);
	expect(requests < size / 16);
	expect(sim_status(&stage->mount).scattered_blocks < size / 64);
}

/* Of @block's data for level -1, or else of a node above it. */
static u64 address_of(struct stage *stage, u64 block, int level)
{
	struct sealed_volume *volume = sim_enter(&stage->mount);
	struct sealed_path path;
	u64 address;

	version_at(stage, block);
	sealed_lock(&volume->shared);
	must(sealed_tree_path(volume->tree, NULL, block / FANOUT, &path));
	address = sealed_pointer_address(level < 0 ?
						 &path.slots[block % FANOUT] :
						 &path.pointers[level]);
	sealed_unlock(&volume->shared);
	stage->host.dishonest = true;
	stage->host.crash_odds = 0;
	return address;
}

static void expect_sound_metadata(struct stage *stage)
{
	struct sealed_walk_report findings;

	expect(sim_scrub(&stage->mount, &findings) >= 0);
	must(findings.damaged + findings.unreadable);
}

static void bad_data(struct stage *stage)
{
	struct sealed_disk *disk;
	u64 flipped;

	/* So that these are sectors, and no large part of it. */
	stage->plan.disk_blocks = 2000;
	begin(stage);
	stage->host.crash_odds = 0;
	commit_range(stage, 0, SIZE);
	start_rekey(stage, 0);
	expect(sim_finish_rekey(&stage->mount, PATIENCE));
	disk = stage->host.disk;
	flipped = address_of(stage, 3, -1);
	sim_disk_flip_bit(disk, flipped, 0);
	/* A whole leaf's, so that no move has it stored anew. */
	for (u64 block = 2 * FANOUT; block < 3 * FANOUT; block++)
		sim_disk_spoil(disk, address_of(stage, block, -1));
	start_rekey(stage, 0);
	expect(sim_finish_rekey(&stage->mount, PATIENCE));
	expect_equal(counted(stage, SEALED_COUNT_REKEY_LOSSES), 1 + FANOUT);

	sim_disk_flip_bit(disk, flipped, 0);
	expect_equal(finish_rekey(stage), 1 + FANOUT);
	expect_sound_metadata(stage);
}

/* Makes the blocks from @first to @end unreadable, for so long. */
static void take_away(struct stage *stage, u64 first, u64 end, u64 us)
{
	struct sealed_disk *disk = stage->host.disk;
	struct sealed_disk *whole = sim_disk_copy(disk, SIM_KEEP_ALL);
	u64 *addresses = sim_calloc(end - first, sizeof(u64));
	u32 count = 0;

	/* Only those in use, since a write would heal the others. */
	sealed_lock(&stage->mount.volume->shared);
	for (u64 at = first; at < end; at++)
		if (sealed_space_get(stage->mount.volume->space, at) ==
		    SEALED_BLOCK_LIVE)
			addresses[count++] = at;
	for (u32 i = 0; i < count; i++)
		sim_disk_spoil(disk, addresses[i]);
	sealed_unlock(&stage->mount.volume->shared);
	start_rekey(stage, 0);
	sim_sleep(us);
	for (u32 i = 0; i < count; i++)
		sim_disk_poke(disk, addresses[i],
			      sim_disk_peek(whole, addresses[i]));
	sim_disk_destroy(whole);
	free(addresses);
}

/* The one before it has used up a timeout of its own. */
static void block_comes_back(struct stage *stage)
{
	u64 address;

	begin_quickly(stage);
	sim_audit(&stage->mount);
	sim_disk_spoil(stage->host.disk, address_of(stage, 2, -1));
	address = address_of(stage, 3, -1);
	take_away(stage, address, address + 1,
		  (2 * TIMEOUT_MS - 2000) * SIM_MS);
	expect_equal(finish_rekey(stage), 1);
}

static void part_comes_back(struct stage *stage)
{
	u64 address;

	begin_quickly(stage);
	sim_audit(&stage->mount);
	address = address_of(stage, FANOUT, -1);
	take_away(stage, address, address + SIZE / 2, 10 * TIMEOUT_MS * SIM_MS);
	expect_all_new(stage);
}

static void leaves_come_back(struct stage *stage)
{
	struct sealed_disk *disk, *whole;
	u64 leaves[SIZE / FANOUT];

	begin_quickly(stage);
	for (u32 i = 0; i < ARRAY_SIZE(leaves); i++)
		leaves[i] = address_of(stage, i * FANOUT, 0);
	reopen(stage);
	disk = stage->host.disk;
	whole = sim_disk_copy(disk, SIM_KEEP_ALL);
	for (u32 i = 0; i < ARRAY_SIZE(leaves); i++)
		sim_disk_spoil(disk, leaves[i]);
	start_rekey(stage, 0);
	sim_sleep(10 * TIMEOUT_MS * SIM_MS);
	for (u32 i = 0; i < ARRAY_SIZE(leaves); i++)
		sim_disk_poke(disk, leaves[i], sim_disk_peek(whole, leaves[i]));
	sim_disk_destroy(whole);
	expect_all_new(stage);
}

/* As if another disk had taken its place for a while. */
static void disk_is_away(struct stage *stage)
{
	u64 address, label;

	begin_quickly(stage);
	address = address_of(stage, 3, -1);
	sim_disk_flip_bit(stage->host.disk, address, 0);
	start_rekey(stage, 0);
	while (!counted(stage, SEALED_COUNT_MOVES_DROPPED))
		sim_sleep(1);
	stall(stage, SIM_READ_STARTS, address);
	settle();
	label = label_address(stage);
	sim_disk_flip_bit(stage->host.disk, label, 0);
	proceed(stage);
	sim_sleep(3 * TIMEOUT_MS * SIM_MS);
	must(counted(stage, SEALED_COUNT_REKEY_LOSSES));

	sim_disk_flip_bit(stage->host.disk, label, 0);
	sim_disk_flip_bit(stage->host.disk, address, 0);
	reopen(stage);
	must(finish_rekey(stage));
}

static void bad_leaves(struct stage *stage)
{
	struct sim_mount *mount = &stage->mount;
	u64 leaves[3];

	begin_quickly(stage);
	for (u32 i = 0; i < ARRAY_SIZE(leaves); i++)
		leaves[i] = address_of(stage, i * FANOUT, 0);
	restart(stage, SIM_KEEP_ALL);
	sim_disk_flip_bit(stage->host.disk, leaves[0], 0);
	sim_disk_flip_bit(stage->host.disk, leaves[1], 0);
	sim_disk_spoil(stage->host.disk, leaves[2]);
	must(sim_mount_open(mount));
	/* The first is then stored under the old key, with only lost pointers. */
	must(sim_discard(mount, 0, 1) ?: sim_flush(mount));
	settle();
	must(sim_commit(mount, 0));

	start_rekey(stage, 0);
	expect_equal(finish_rekey(stage), 3 * FANOUT - 1);
	expect_sound_metadata(stage);
}

const struct scene rekey_scenes[] = {
	{ "R42: a change of key survives a crash at each step",
	  crashes_throughout },
	{ "R42: the key that the anchor knows opens the volume",
	  reopens_between_steps },
	{ "R42: and the other does not, nor is it used",
	  anchor_has_not_changed },
	{ "R42: a copy that was opened since the change fences this one",
	  copy_was_opened },
	{ "R42: there is one change at a time, and it needs its header",
	  one_change_at_a_time },
	{ "R42: it cures a worn key", worn_key_is_cured },
	{ "R43: afterwards the old key is of no use", old_key_is_of_no_use },
	{ "R43: and is not in memory, whatever the header has",
	  old_key_leaves_memory },
	{ "R43: progress and the rate outlast a crash",
	  progress_outlasts_a_crash },
	{ "R43: moves that a writer drops are made again, after its flush",
	  writer_takes_the_space },
	{ "R43: what was accepted under the old key is converted",
	  accepted_under_the_old_key },
	{ "R43: moves from before the change are dropped", moves_from_before },
	{ "R43: a label under the new key says that the old is needed",
	  cut_from_before },
	{ "R43: the map is stored anew even where it has not changed",
	  untouched_map },
	{ "rekey: each block moves once, and the volume stays in order",
	  each_block_moves_once },
	{ "R44: bad data stays bad, and does not hold up the end", bad_data },
	{ "R44: nor do bad leaves", bad_leaves },
	{ "R44: an unreadable block has the disk's timeout to come back",
	  block_comes_back },
	{ "R44: a part of the disk has as long as it needs", part_comes_back },
	{ "R44: also if it holds leaves", leaves_come_back },
	{ "R44: no block is given up while the label is bad too",
	  disk_is_away },
	{ 0 },
};
