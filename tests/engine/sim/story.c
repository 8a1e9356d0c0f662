// SPDX-License-Identifier: GPL-2.0-or-later
#include "story.h"

#include <stdlib.h>

#include "audit.h"
#include "dice.h"
#include "dm-sealed/core/tasks/volume.h"
#include "recovery.h"
#include "rekey.h"
#include "tally.h"
#include "workload.h"

/* About how many runs or crashes of a tiny volume cost as one of a real one. */
#define REAL_GEOMETRY_COST 64
/* More than the first guest can still write, so that no version is shared. */
#define RIVAL_VERSIONS 100000

struct story {
	struct sim_host host;
	struct sim_mount mount;
	struct sim_workload workload;
	u32 crash_odds;
	bool may_lie, may_tamper, may_rot;
	/* If not 0, counts events down to the director's cue. */
	u32 events_left;
	bool cued, opening;
	int error;
};

static void count_event(void *context, enum sim_event event, u64 address,
			u64 count)
{
	struct story *story = context;

	if (story->events_left && !--story->events_left) {
		story->cued = true;
		sim_wake(&story->workload);
	}
}

static void set_cue(struct story *story, u32 events)
{
	story->cued = false;
	story->events_left = events;
}

static void cut_power(struct story *story)
{
	sim_power_cut(&story->mount, sim_below(SIM_LOSSES));
	sim_mark(SIM_MARK_POWER_CUTS);
}

static void run_open(void *argument)
{
	struct story *story = argument;

	story->error = sim_open(&story->mount);
	story->opening = false;
	sim_wake(&story->workload);
}

static void judge_refusal(const struct sim_mount *mount, int error)
{
	if (mount->guest.allocation_failed && error == -ENOMEM)
		sim_mark(SIM_MARK_FAILED_ALLOCATIONS);
	else if (mount->host->dishonest)
		sim_mark(SIM_MARK_REFUSALS);
	else
		sim_check(sim_is_network_error(mount, error) ||
				  (error == -EIO &&
				   (mount->guest.cipher_failed ||
				    mount->config.disk->errors !=
					    mount->errors_at_open)),
			  "G5: open fails with %d", error);
}

static bool open_volume(struct story *story)
{
	struct sim_mount *mount = &story->mount;

	sim_mount_init(mount, &story->host);
	sim_draw_mount(mount, story->may_lie);
	mount->observer = (struct sim_observer){ count_event, story };
	set_cue(story, sim_chance(8) ? sim_between(1, 12) : 0);
	story->opening = true;
	sim_enter(mount);
	sim_spawn("opener", run_open, story);
	sim_wait_until(&story->workload, story->cued || !story->opening);
	if (story->opening) {
		cut_power(story);
		sim_mark(SIM_MARK_CUTS_IN_OPEN);
		return false;
	}
	if (story->error)
		judge_refusal(mount, story->error);
	return !story->error;
}

static void await_workload(struct story *story)
{
	sim_wait_until(&story->workload, !story->workload.running);
}

static bool is_crippled(const struct sim_mount *mount)
{
	return mount->config.disk->errors != mount->errors_at_open ||
	       !sealed_space_free_blocks(mount->volume->space,
					 SEALED_REGION_DATA);
}

static void clean_to_the_end(struct sim_mount *mount)
{
	const struct sim_host *host = mount->host;

	mount->link.faults = (struct sim_network_faults){ 0 };
	mount->config.disk->faults.slow_read_odds = 0;
	mount->config.disk->faults.outage_odds = 0;
	/* It may lack keys; or after damage, space or much of the disk. */
	if (sim_anchor_has_new_key(host))
		sim_check(sim_finish_rekey(mount, 1000 * SIM_SECONDS) ||
				  sim_status(mount).state != SEALED_STATE_OK ||
				  host->header.geometry.key_shift < 20 ||
				  (host->dishonest && is_crippled(mount)),
			  "R44: a change of key does not end");
	else
		sim_check(sim_defrag(mount, 1000 * SIM_SECONDS) ||
				  sim_status(mount).state != SEALED_STATE_OK,
			  "a defrag does not end");
}

static void close_volume(struct story *story)
{
	struct sim_mount *mount = &story->mount;

	await_workload(story);
	if (!sim_chance(4) && !mount->stopped && !sim_commit(mount, 0)) {
		if (sim_chance(4))
			clean_to_the_end(mount);
		sim_audit(mount);
	}
	sim_tally(mount);
	sim_close(mount);
}

/* The rival has a model of its own, which starts from what it has found. */
static void write_as_rival(struct sim_mount *rival,
			   const struct sim_finding *finding)
{
	struct sim_host *copy = rival->host;
	u32 versions = copy->model.versions;

	model_init(&copy->model, copy->model.blocks);
	model_rebase(&copy->model, finding->state);
	copy->model.versions = versions + RIVAL_VERSIONS;
	copy->shape = finding->commit.shape;
	copy->next_shape = copy->shape;
	for (u32 left = sim_below(8); left; left--) {
		sim_write(rival, sim_below(sim_size(copy)), 1);
		if (sim_chance(2) && !sim_flush(rival))
			sim_mark(SIM_MARK_RIVAL_COMMITS);
	}
}

/*
 * G6: the host opens a copy while the first guest carries on. If the copy
 * opens, it must hold all that the first guest is ever told is durable, and
 * both then write.
 */
static void race(struct story *story)
{
	struct sim_host *host = &story->host;
	u64 sequence = host->anchor.record.value.sequence;
	struct sim_finding finding;
	struct sim_mount rival;
	struct sim_host copy;
	int error;

	/* The first disk may soon be a stale copy, which must not open. */
	host->crash_odds = 0;
	sim_host_copy(&copy, host, sim_below(SIM_LOSSES));
	sim_mount_init(&rival, &copy);
	rival.link.anchor = &host->anchor;
	rival.link.faults = story->mount.link.faults;
	sim_sleep(sim_chance(2) ? 0 : sim_below(10 * SIM_MS));
	error = sim_mount_open(&rival);
	copy.anchor = host->anchor;
	/* A copy from before a commit can have the label, and lack its data. */
	copy.dishonest |= host->anchor.record.value.sequence != sequence;
	if (!error) {
		sim_inspect(&copy, SIM_KEEP_ALL, &finding);
		if (!finding.error)
			write_as_rival(&rival, &finding);
	}
	await_workload(story);
	sim_tally(&story->mount);
	sim_close(&story->mount);

	if (error) {
		sim_check(copy.dishonest ||
				  sim_is_network_error(&rival, error) ||
				  memcmp(copy.key, host->key,
					 sizeof(copy.key)) != 0,
			  "a fresh copy is refused with %d", error);
		sim_disk_destroy(copy.disk);
		sim_mark(SIM_MARK_RACES_LOST);
	} else {
		sim_disk_destroy(host->disk);
		host->disk = copy.disk;
		host->header = copy.header;
		memcpy(host->header_key, copy.header_key, SEALED_KEY_BYTES);
		host->dishonest |= copy.dishonest;
		sim_accept(host, &finding);
		if (!finding.error) {
			model_destroy(&host->model);
			host->model = copy.model;
		}
		sim_close(&rival);
		sim_mark(SIM_MARK_RACES_WON);
	}
	host->crash_odds = story->crash_odds;
}

static void activate(struct story *story)
{
	struct sim_workload *workload = &story->workload;

	if (story->may_tamper && sim_chance(4))
		sim_tamper(&story->host);
	if (story->may_rot && sim_chance(2))
		sim_rot(&story->host);
	if (!open_volume(story))
		return;
	*workload = (struct sim_workload){ .mount = &story->mount,
					   .may_tamper = story->may_tamper,
					   .may_rot = story->may_rot };
	sim_start_workload(workload);
	set_cue(story, sim_between(1, 1000 >> sim_below(6)));
	sim_wait_until(workload, story->cued || !workload->running);
	if (sim_chance(2)) {
		sim_tally(&story->mount);
		cut_power(story);
	} else if (sim_chance(4)) {
		race(story);
	} else {
		close_volume(story);
	}
}

/* The cleaner works hardest on a volume that is full. */
static void fill(struct story *story)
{
	struct sim_host *host = &story->host;
	struct sim_mount *mount = &story->mount;
	u64 most = BIT_ULL(host->header.geometry.request_shift);

	sim_mount_init(mount, host);
	host->crash_odds = 0;
	sim_check(!sim_open(mount), "G5: a new volume does not open");
	for (u64 block = 0; block < sim_size(host); block += most)
		sim_write(mount, block,
			  min_t(u64, most, sim_size(host) - block));
	sim_flush(mount);
	sim_close(mount);
	host->crash_odds = story->crash_odds;
}

static void format(struct story *story)
{
	struct sim_mount *mount = &story->mount;
	struct sealed_disk *disk = story->host.disk;
	int error;

	sim_mount_init(mount, &story->host);
	sim_draw_mount(mount, false);
	error = sim_format(mount);
	disk->faults = (struct sim_disk_faults){ 0 };
	sim_check(!error || disk->errors || mount->guest.cipher_failed ||
			  mount->guest.allocation_failed,
		  "format fails with %d", error);
}

/* No crash matters to it, so all there is to check is what its calls give. */
static void use_ephemeral(struct story *story)
{
	struct sim_mount *mount = &story->mount;
	int error;

	sim_mount_init(mount, &story->host);
	sim_draw_mount(mount, false);
	mount->config.header = &story->host.header;
	mount->config.ephemeral = &story->host.sizing;
	error = sim_mount_open(mount);
	if (error) {
		judge_refusal(mount, error);
		return;
	}
	story->workload = (struct sim_workload){ .mount = mount,
						 .may_tamper = sim_chance(4) };
	sim_start_workload(&story->workload);
	close_volume(story);
	sim_mark(SIM_MARK_EPHEMERALS);
}

static void direct(void *argument)
{
	struct story *story = argument;
	const struct sealed_geometry *geometry = &story->host.header.geometry;
	bool real = sim_chance(REAL_GEOMETRY_COST);
	struct sim_plan plan;

	if (real)
		story->crash_odds *= REAL_GEOMETRY_COST;
	sim_draw_plan(&plan, real);
	sim_host_init(&story->host, &plan);
	sim_trace("shifts: ring %u, group %u, fanout %u, request %u, key %u",
		  geometry->ring_shift, geometry->group_shift,
		  geometry->fanout_shift, geometry->request_shift,
		  geometry->key_shift);
	sim_trace("blocks: disk %llu, size %llu, spare %llu", plan.disk_blocks,
		  story->host.shape.size_blocks,
		  story->host.shape.spare_blocks);
	if (sim_chance(16)) {
		use_ephemeral(story);
		sim_host_destroy(&story->host);
		return;
	}
	story->host.crash_odds = story->crash_odds;
	story->host.anchor.store.carries = !sim_chance(8);
	while (!story->host.anchor.record.number)
		format(story);
	if (!real && geometry->key_shift > 20 && sim_chance(3))
		fill(story);
	story->may_lie = sim_chance(12);
	story->may_tamper = sim_chance(8);
	story->may_rot = sim_chance(3);
	for (u32 left = sim_between(2, 6); left; left--)
		activate(story);
	sim_check_crash(&story->host, sim_below(SIM_LOSSES));
	sim_host_destroy(&story->host);
}

void sim_tell_story(u64 seed, u32 crash_odds)
{
	struct sim_schedule schedule = sim_draw_schedule(seed);
	struct story story = { .crash_odds = crash_odds };

	sim_run(seed, &schedule, direct, &story);
}
