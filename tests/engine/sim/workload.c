// SPDX-License-Identifier: GPL-2.0-or-later
#include "workload.h"

#include "dice.h"
#include "dm-sealed/core/format/geometry.h"
#include "rekey.h"
#include "tally.h"

#define EPHEMERAL_ACTIONS 7
/* Three changes of key, each of which writes the header twice. */
#define LAST_GENERATION 7

static void rest(void)
{
	/* Now and then for long enough that the cleaner finds the volume idle. */
	sim_sleep(sim_below(sim_chance(32) ? 4 * SIM_SECONDS :
					     200 * SIM_MS >> sim_below(12)));
}

static void pick_range(struct sim_workload *workload, u64 max_count, u64 *block,
		       u64 *count)
{
	u64 size = sim_size(workload->mount->host);

	if (workload->sequential)
		*block = workload->cursor % size;
	else if (workload->hot_blocks && !sim_chance(64 / workload->hot_blocks))
		*block = sim_below(min_t(u64, workload->hot_blocks, size));
	else
		*block = sim_below(size);
	*count = sim_between(1, min_t(u64, max_count, size - *block));
}

static void make_call(struct sim_workload *workload)
{
	struct sim_mount *mount = workload->mount;
	u64 most = BIT_ULL(mount->host->header.geometry.request_shift);
	u32 versions[SEALED_MAX_REQUEST_BLOCKS];
	u64 block, count;
	int error;

	if (sim_chance(workload->flush_odds)) {
		sim_flush(mount);
	} else if (sim_chance(workload->read_odds)) {
		pick_range(workload, most, &block, &count);
		sim_read(mount, block, count, sim_chance(2) ? versions : NULL);
	} else if (sim_chance(workload->discard_odds)) {
		pick_range(workload, sim_chance(8) ? U32_MAX : 8, &block,
			   &count);
		sim_discard(mount, block, count);
	} else {
		pick_range(workload, most, &block, &count);
		workload->cursor = block + count;
		error = sim_write(mount, block, count);
		if (sim_chance(error == -ENOSPC ? 4 : workload->fua_odds))
			sim_flush(mount);
	}
}

static void end_fibre(struct sim_workload *workload)
{
	if (!--workload->running)
		sim_wake(workload);
}

static void run_client(void *argument)
{
	struct sim_workload *workload = argument;

	while (workload->calls_left) {
		workload->calls_left--;
		make_call(workload);
		if (sim_chance(workload->rest_odds))
			rest();
	}
	end_fibre(workload);
}

static u32 patience(void)
{
	return sim_chance(2) ? 0 : sim_between(1, 3000);
}

static void try_commit(struct sim_mount *mount)
{
	sim_commit(mount, patience());
}

static void try_resize(struct sim_mount *mount)
{
	struct sealed_disk *disk = mount->host->disk;
	struct sealed_sizing sizing;

	if (mount->reshaping)
		return;
	disk->blocks = sim_between(disk->blocks, disk->max_blocks);
	sim_draw_sizing(&sizing);
	if (sim_chance(4))
		mount->guest.failing_allocation = sim_between(1, 6);
	/* With patience it could return before the model knows the size. */
	if (!sim_resize(mount, sim_chance(2) ? &sizing : NULL, 0))
		sim_mark(SIM_MARK_RESIZES);
}

static void try_upgrade(struct sim_mount *mount)
{
	if (!mount->reshaping && !sim_status(mount).anchored.sizing.features &&
	    !sim_upgrade(mount))
		sim_mark(SIM_MARK_UPGRADES);
}

static void try_defrag(struct sim_mount *mount)
{
	if (sim_defrag(mount, sim_below(SIM_SECONDS)))
		sim_mark(SIM_MARK_DEFRAGS);
}

static void move_anchor(struct sim_mount *mount, bool anchor_lost)
{
	struct sim_anchor *anchor = &mount->host->anchor;
	struct sealed_status status;

	if (sim_detach(mount, anchor_lost, patience()))
		return;
	rest();
	if (sim_chance(4) && sim_detach(mount, sim_chance(2), 0))
		return;
	status = sim_status(mount);
	/* Once a rival has the old anchor, the two would each have one. */
	if (sim_chance(4) ||
	    anchor->record.value.epoch != mount->departed.epoch)
		return;
	anchor->is_old = sim_chance(8);
	anchor->store.carries = !sim_chance(8);
	sim_restore_elsewhere(mount);
	sim_mark(status.committed_sequence > mount->departed.sequence ?
			 SIM_MARK_RESCUES :
			 SIM_MARK_MOVES);
	rest();
}

static void attach(struct sim_mount *mount)
{
	while (sim_is_network_error(mount, sim_attach(mount)) &&
	       sim_status(mount).state == SEALED_STATE_WAITING)
		rest();
	if (sim_status(mount).detached)
		sim_stop(mount, SEALED_STATE_FENCED);
}

static void try_move(struct sim_mount *mount)
{
	move_anchor(mount, sim_chance(2));
	attach(mount);
}

static bool swap_subkey(struct sim_mount *mount)
{
	if (!sim_detach(mount, sim_chance(4), patience())) {
		rest();
		if (!sim_chance(8) && sim_swap_subkey(mount))
			return true;
	}
	attach(mount);
	return false;
}

/* Like the command, it goes on from wherever an earlier one was stopped. */
static void try_rekey(struct sim_mount *mount)
{
	u64 rate = sim_chance(2) ? 0 : sim_between(1 << 15, 1 << 20);
	struct sim_host *host = mount->host;
	int error;

	if (host->anchor.is_old || host->header.generation == LAST_GENERATION)
		return;
	if (!sealed_header_has_old_key(&host->header))
		sim_add_new_key(host);
	if (!sim_anchor_has_new_key(host) && !swap_subkey(mount))
		return;
	if (sim_chance(8))
		mount->guest.failing_allocation = sim_between(1, 33);
	do {
		rest();
		error = sim_rekey(mount, rate);
	} while (error == -ENOMEM ||
		 (sim_is_network_error(mount, error) &&
		  sim_status(mount).state == SEALED_STATE_WAITING));
	if (error)
		sim_stop(mount, SEALED_STATE_FENCED);
	else
		sim_finish_rekey(mount, sim_below(SIM_SECONDS));
}

static void try_forbidden(struct sim_mount *mount)
{
	switch (sim_below(8)) {
	case 0:
		sim_commit(mount, 0);
		break;
	case 1:
		sim_atomic_begin(mount, 0);
		break;
	case 2:
		sim_hold(mount, 0);
		break;
	case 3:
		sim_resize(mount, NULL, 0);
		break;
	default:
		rest();
	}
}

static void try_atomic(struct sim_mount *mount)
{
	if (sim_atomic_begin(mount, patience()))
		return;
	rest();
	try_forbidden(mount);
	if (sim_chance(8)) {
		sim_stop(mount, SEALED_STATE_FAILED);
		sim_mark(SIM_MARK_ATOMIC_ABORTS);
	} else if (!sim_atomic_end(mount, patience())) {
		sim_mark(SIM_MARK_ATOMIC_COMMITS);
	}
}

static void try_hold(struct sim_mount *mount)
{
	if (sim_hold(mount, patience()))
		return;
	rest();
	try_forbidden(mount);
	sim_release(mount);
	sim_mark(SIM_MARK_HOLDS);
}

static void try_pause(struct sim_mount *mount)
{
	sim_trace("pause");
	sealed_volume_pause(mount->volume);
	mount->paused = true;
	rest();
	mount->paused = false;
	sim_trace("resume");
	sealed_volume_resume(mount->volume);
	sim_mark(SIM_MARK_PAUSES);
}

static void try_interrupt(struct sim_mount *mount)
{
	sim_trace("interrupt");
	mount->interrupted = true;
	sealed_volume_interrupt(mount->volume, SIM_INTERRUPTED);
	rest();
	sealed_volume_interrupt(mount->volume, 0);
	sim_mark(SIM_MARK_INTERRUPTS);
}

static void try_walk(struct sim_mount *mount)
{
	struct sealed_walk_report findings;

	if (sim_chance(8))
		mount->guest.failing_allocation = sim_between(1, 10);
	if (!(sim_chance(2) ? sim_walk(mount) : sim_scrub(mount, &findings)))
		sim_mark(SIM_MARK_WALKS);
}

static void try_options(struct sim_mount *mount)
{
	struct sealed_options options;

	sim_draw_options(&options);
	mount->config.options.allow_discards |= options.allow_discards;
	mount->timeouts |= options.anchor_timeout_ms;
	sealed_volume_set_options(mount->volume, &options);
}

void sim_tamper(struct sim_host *host)
{
	struct sealed_disk *disk = host->disk;
	u64 address;

	do
		address = sim_below(disk->blocks);
	while (!sim_disk_peek(disk, address));
	sim_trace("the host changes block %llu", address);
	host->dishonest = true;
	if (sim_chance(3))
		sim_disk_flip_bit(disk, address,
				  sim_below(8 * SEALED_BLOCK_BYTES));
	else if (sim_chance(2))
		sim_disk_poke(disk, address,
			      sim_disk_peek_replaced(disk, address));
	else
		sim_disk_poke(disk, address,
			      sim_disk_peek(disk, sim_below(disk->blocks)) ?:
				      sim_disk_peek_replaced(disk, address));
	sim_mark(SIM_MARK_TAMPERINGS);
}

static bool is_copy(const struct sealed_disk *disk, u64 address, u64 other)
{
	return other < disk->blocks && sim_disk_peek(disk, other) &&
	       !memcmp(sim_disk_peek(disk, address), sim_disk_peek(disk, other),
		       SEALED_BLOCK_BYTES);
}

/* A node of the space map, or one of two blocks that are the same. */
static bool is_expendable(const struct sim_host *host, u64 address)
{
	const struct sealed_geometry *geometry = &host->header.geometry;
	u32 offset = sealed_offset_of(geometry, address), distance = 1;

	if (!sim_disk_peek(host->disk, address))
		return false;
	if (address >= sealed_group_address(geometry, 0)) {
		struct sealed_span nodes =
			sealed_region_span(geometry, SEALED_REGION_NODES);

		if (offset < nodes.first || offset >= nodes.end)
			return offset < nodes.first;
		distance = sealed_twin_distance(geometry);
	}
	return is_copy(host->disk, address, address + distance) ||
	       is_copy(host->disk, address, address - distance);
}

void sim_rot(struct sim_host *host)
{
	for (u32 tries = 0; tries < 1000 && !host->rotten; tries++) {
		u64 address = sim_between(SEALED_RING_ADDRESS,
					  host->disk->blocks - 1);

		if (!is_expendable(host, address))
			continue;
		sim_trace("block %llu rots", address);
		if (sim_chance(2))
			sim_disk_spoil(host->disk, address);
		else
			sim_disk_flip_bit(host->disk, address,
					  sim_below(8 * SEALED_BLOCK_BYTES));
		host->rotten = true;
		sim_mark(SIM_MARK_ROTS);
	}
}

static void run_operator(void *argument)
{
	static void (*const actions[])(struct sim_mount *) = {
		try_commit,
		try_resize,
		try_pause,
		try_interrupt,
		try_walk,
		try_options,
		try_defrag,
		/* The rest need an anchor. */
		try_atomic,
		try_hold,
		try_upgrade,
		try_move,
		try_rekey,
	};
	struct sim_workload *workload = argument;
	struct sim_mount *mount = workload->mount;
	u64 liked = sim_random();

	for (u32 left = sim_below(12); left && workload->calls_left; left--) {
		u32 action = sim_below(mount->config.ephemeral ?
					       EPHEMERAL_ACTIONS :
					       ARRAY_SIZE(actions));

		rest();
		if (workload->may_tamper && sim_chance(3))
			sim_tamper(mount->host);
		if (workload->may_rot && sim_chance(8))
			sim_rot(mount->host);
		/* An aborted atomic never ends. */
		if (liked >> action & 1 && !mount->stopped)
			actions[action](mount);
	}
	end_fibre(workload);
}

static u32 any_odds(u32 most)
{
	return sim_chance(4) ? 0 : 1 + sim_between(1, most >> sim_below(4));
}

void sim_start_workload(struct sim_workload *workload)
{
	workload->clients = sim_between(1, 5);
	workload->calls_left = sim_between(1, 400 >> sim_below(4));
	workload->flush_odds = any_odds(sim_chance(4) ? 512 : 64);
	workload->fua_odds = sim_chance(2) ? any_odds(64) : 0;
	workload->discard_odds = any_odds(32);
	workload->read_odds = any_odds(8);
	workload->rest_odds = any_odds(32);
	workload->hot_blocks = sim_chance(3) ? sim_between(1, 16) : 0;
	workload->sequential = sim_chance(4);
	/* One transaction long enough to fill journal blocks. */
	if (sim_chance(8)) {
		workload->calls_left = sim_between(100, 400);
		workload->flush_odds = 0;
		workload->fua_odds = 0;
		workload->discard_odds = 0;
		workload->hot_blocks = sim_between(1, 4);
		workload->sequential = false;
	}

	sim_enter(workload->mount);
	workload->running = workload->clients + 1;
	for (u32 i = 0; i < workload->clients; i++)
		sim_spawn("client", run_client, workload);
	sim_spawn("operator", run_operator, workload);
}
