// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls.h"

#include <stdlib.h>

#include "dm-sealed/core/format/geometry.h"
#include "recovery.h"

#define STABLE_BLOCKS 4

struct call {
	struct sealed_request request;
	u32 version, *versions;
	u32 next_index;
	bool done;
	int error;
};

u64 sim_size(const struct sim_host *host)
{
	return min_t(u64, host->shape.size_blocks, host->model.blocks);
}

static bool has_few_keys(const struct sim_mount *mount)
{
	return mount->host->header.geometry.key_shift < 20;
}

/* R12: a write that finds no space or no key inside atomic stops the volume. */
static bool has_aborted(struct sim_mount *mount)
{
	struct sealed_status status = sim_status(mount);

	return mount->atomic_edges && status.state == SEALED_STATE_FAILED &&
	       (status.counters[SEALED_COUNT_NO_SPACE] || mount->timeouts ||
		has_few_keys(mount));
}

static bool has_faults(struct sim_mount *mount)
{
	return mount->host->dishonest || mount->stopped ||
	       mount->guest.cipher_failed ||
	       mount->config.disk->errors != mount->errors_at_open ||
	       mount->host->anchor.record.value.epoch !=
		       mount->opened.id.epoch ||
	       has_aborted(mount);
}

static bool is_excused(struct sim_mount *mount, int error)
{
	if (!error || has_faults(mount))
		return true;
	if (error == SIM_INTERRUPTED)
		return mount->interrupted;
	if (error == -EROFS)
		return mount->config.read_only || has_few_keys(mount);
	return error == -SEALED_ERR_UNREACHABLE && mount->timeouts;
}

static int judge(struct sim_mount *mount, const char *what, int error)
{
	sim_trace("%s: %d", what, error);
	sim_check(is_excused(mount, error), "%s fails with %d for no reason",
		  what, error);
	sim_progress();
	return error;
}

static struct call *advance(struct sealed_request *request, u32 index)
{
	struct call *call = container_of(request, struct call, request);

	sim_check(index == call->next_index++ && index < request->count,
		  "a request's blocks are out of order");
	sim_blocking_call("a request's callback");
	return call;
}

static void copy_in(struct sealed_request *request, u32 index, void *data)
{
	model_fill(data, request->block + index,
		   advance(request, index)->version);
}

static void copy_out(struct sealed_request *request, u32 index, void *data)
{
	advance(request, index)->versions[index] =
		model_version_of(data, request->block + index);
}

static void note_bad(struct sealed_request *request, u32 index, int error)
{
	struct call *call = advance(request, index);

	call->versions[index] = MODEL_UNREADABLE;
	call->error = error;
}

static void finish(struct sealed_request *request, int error)
{
	struct call *call = container_of(request, struct call, request);

	sim_check(!call->done, "a request ends twice");
	sim_blocking_call("the end of a request");
	call->error = error ?: call->error;
	call->done = true;
	sim_wake(call);
}

static int end_change(struct sim_mount *mount, struct model_change *change,
		      int error)
{
	struct sim_host *host = mount->host;
	u64 spare = min_t(u64, host->shape.spare_blocks,
			  host->next_shape.spare_blocks);

	if (error == -ENOSPC) {
		sim_check(!mount->config.ephemeral || host->dishonest,
			  "R46: an ephemeral volume is out of space");
		sim_check(change->version != MODEL_HOLE,
			  "R14: a discard needs space");
		sim_check(model_overwritten(&host->model, change->floor) >
					  spare ||
				  host->dishonest,
			  "R14: ENOSPC within the spare of %llu", spare);
		sim_progress();
	}
	if (!error || error == -ENOSPC || error == SIM_INTERRUPTED)
		model_end_change(&host->model, change, error);
	return error == -ENOSPC ? error : judge(mount, "change", error);
}

static int write_stable(struct sim_mount *mount, struct call *call)
{
	struct sealed_request *request = &call->request;
	/* Not on the heap: a power cut may end this fibre inside the call. */
	u8 data[STABLE_BLOCKS][SEALED_BLOCK_BYTES];

	for (u32 i = 0; i < request->count; i++)
		model_fill(data[i], request->block + i, call->version);
	return sealed_volume_write_stable(sim_enter(mount), request->block,
					  request->count, data);
}

static int write_partial(struct sim_mount *mount, struct call *call)
{
	u8 kept[2][SEALED_BLOCK_BYTES];

	return sealed_volume_write_partial(sim_enter(mount), &call->request,
					   kept[0], kept[1]);
}

int sim_write(struct sim_mount *mount, u64 block, u64 count)
{
	struct model *model = &mount->host->model;
	struct call call = {
		.request = { .block = block, .count = count, .copy = copy_in },
		.version = ++model->versions,
	};
	struct model_change *change;

	sim_trace("write %llu+%llu, version %u", block, count, call.version);
	change = model_begin_change(model, block, count, call.version);
	/* Every byte is replaced, so the model need not know. */
	if (mount->writes_in_part && call.version % 8 == 1)
		return end_change(mount, change, write_partial(mount, &call));
	if (count <= STABLE_BLOCKS && call.version % 4 == 0)
		return end_change(mount, change, write_stable(mount, &call));
	return end_change(mount, change,
			  sealed_volume_write(sim_enter(mount), &call.request));
}

int sim_discard(struct sim_mount *mount, u64 block, u64 count)
{
	struct model_change *change;

	sim_trace("discard %llu+%llu", block, count);
	change = model_begin_change(&mount->host->model, block, count,
				    MODEL_HOLE);
	return end_change(mount, change,
			  sealed_volume_discard(sim_enter(mount), block,
						count));
}

static int read_blocks(struct sim_mount *mount, u64 block, u64 count,
		       u32 *versions, bool past_bad_blocks)
{
	struct call call = {
		.request = { .block = block,
			     .count = count,
			     .copy = copy_out,
			     .bad = past_bad_blocks ? note_bad : NULL,
			     .done = finish },
		.versions = versions,
	};

	memset(versions, 0xff, count * sizeof(*versions));
	sealed_volume_read(sim_enter(mount), &call.request);
	sim_wait_until(&call, call.done);
	sim_check(call.error || call.next_index == count, "a read is short");
	sim_check(!call.error || has_faults(mount),
		  "R3: reading %llu+%llu fails with %d for no reason", block,
		  count, call.error);
	sim_progress();
	return call.error;
}

int sim_read_unchecked(struct sim_mount *mount, u64 block, u64 count,
		       u32 *versions)
{
	return read_blocks(mount, block, count, versions, true);
}

int sim_read(struct sim_mount *mount, u64 block, u64 count, u32 *versions)
{
	struct model *model = &mount->host->model;
	u32 own[SEALED_MAX_REQUEST_BLOCKS], *found = versions ?: own;
	u32 from = model->now;
	int error;

	sim_trace("read %llu+%llu", block, count);
	error = read_blocks(mount, block, count, found, versions);
	for (u64 i = 0; i < count; i++)
		sim_check(found[i] == MODEL_UNREADABLE ||
				  model_may_hold(model, block + i, found[i],
						 from, model->now),
			  "G2: block %llu reads as version %u", block + i,
			  found[i]);
	return error;
}

int sim_flush(struct sim_mount *mount)
{
	struct model *model = &mount->host->model;
	struct model_flush *flush = model_begin_flush(model);
	struct call call = { .request.done = finish };
	u32 edges = mount->atomic_edges;

	sim_trace("flush");
	sealed_volume_flush(sim_enter(mount), &call.request);
	sim_wait_until(&call, call.done);
	model_end_flush(model, flush,
			!call.error && edges % 2 == 0 &&
				edges == mount->atomic_edges);
	return judge(mount, "flush", call.error);
}

static struct model_flush *begin_command(struct sim_mount *mount,
					 const char *what)
{
	sim_trace("%s", what);
	sim_enter(mount);
	return model_begin_flush(&mount->host->model);
}

static int end_command(struct sim_mount *mount, struct model_flush *flush,
		       u32 patience_ms, bool busy, int error)
{
	model_end_flush(&mount->host->model, flush, !error);
	sim_check(error || !busy, "R12: a command inside atomic or a hold");
	if ((busy && error == -EBUSY) ||
	    (patience_ms && (error == -SEALED_ERR_UNREACHABLE ||
			     sim_is_network_error(mount, error))))
		return error;
	return judge(mount, "command", error);
}

static bool is_busy(const struct sim_mount *mount)
{
	return mount->held || mount->atomic_edges % 2;
}

int sim_commit(struct sim_mount *mount, u32 patience_ms)
{
	struct model_flush *flush = begin_command(mount, "commit");
	int error = sealed_volume_commit(mount->volume, SEALED_REASON_COMMAND,
					 patience_ms);

	return end_command(mount, flush, patience_ms, is_busy(mount), error);
}

int sim_atomic_begin(struct sim_mount *mount, u32 patience_ms)
{
	struct model_flush *flush = begin_command(mount, "atomic begin");
	bool busy = is_busy(mount);
	int error;

	mount->atomic_edges += !busy;
	error = sealed_volume_atomic_begin(mount->volume, patience_ms);
	if (error)
		mount->atomic_edges += !busy;
	else
		model_begin_ban(&mount->host->model);
	return end_command(mount, flush, patience_ms, busy, error);
}

int sim_atomic_end(struct sim_mount *mount, u32 patience_ms)
{
	struct model_flush *flush;
	int error;

	model_end_ban(&mount->host->model);
	flush = begin_command(mount, "atomic end");
	error = sealed_volume_atomic_end(mount->volume, patience_ms);
	mount->atomic_edges++;
	return end_command(mount, flush, patience_ms, false, error);
}

int sim_hold(struct sim_mount *mount, u32 patience_ms)
{
	struct model_flush *flush = begin_command(mount, "hold");
	const struct sealed_record *record = &mount->host->anchor.record;
	u8 mac[SEALED_DIGEST_BYTES], expected[SEALED_DIGEST_BYTES];
	struct sealed_register evidence;
	bool busy = is_busy(mount);
	int error;

	error = sealed_volume_hold(mount->volume, patience_ms, &evidence, mac);
	if (!error) {
		mount->held = true;
		sealed_evidence_mac(record->key, mount->config.uuid,
				    &record->value, expected);
		/* Faults last: a rival can open while we look for them. */
		sim_check((sealed_register_equal(&evidence, &record->value) &&
			   !memcmp(mac, expected, sizeof(mac))) ||
				  has_faults(mount),
			  "R26: the evidence is not the anchor's register");
	}
	return end_command(mount, flush, patience_ms, busy, error);
}

void sim_release(struct sim_mount *mount)
{
	sim_trace("release");
	mount->held = false;
	sealed_volume_release(sim_enter(mount));
}

int sim_resize(struct sim_mount *mount, const struct sealed_sizing *sizing,
	       u32 patience_ms)
{
	struct sim_host *host = mount->host;
	struct sealed_sizing present = sim_status(mount).anchored.sizing;
	struct model_flush *flush = begin_command(mount, "resize");
	struct sealed_sizing planned = sizing ? *sizing : present;
	struct sealed_shape shape;
	int refusal, error;

	planned.features = present.features;
	refusal = sealed_shape_plan(&host->header.geometry, host->disk->blocks,
				    &planned, &shape);
	if (!refusal && shape.size_blocks < host->next_shape.size_blocks)
		refusal = -EINVAL;
	if (!refusal && !is_busy(mount))
		host->next_shape = shape;
	mount->forcing |= sizing && sim_may_force(mount, sizing->policy);
	sim_self()->may_allocate = true;
	error = sealed_volume_resize(mount->volume, sizing, patience_ms);
	sim_self()->may_allocate = false;

	sim_check(error || !refusal, "a resize that must fail succeeds");
	if (!error)
		host->shape = shape;
	if (error == -ENOMEM && mount->guest.allocation_failed) {
		host->next_shape = host->shape;
		refusal = error;
	}
	if (refusal && error == refusal) {
		model_end_flush(&host->model, flush, false);
		return error;
	}
	mount->reshaping |= error && error != -EBUSY;
	return end_command(mount, flush, patience_ms, is_busy(mount), error);
}

int sim_upgrade(struct sim_mount *mount)
{
	struct model_flush *flush = begin_command(mount, "upgrade");
	struct sim_host *host = mount->host;
	int error;

	sim_self()->may_allocate = true;
	error = sealed_volume_upgrade(mount->volume, SEALED_DEFAULT_FEATURES,
				      0);
	sim_self()->may_allocate = false;

	sim_check(error != -ENOSPC || !sealed_twins_fit(&host->header.geometry,
							&host->shape),
		  "an upgrade that fits is refused");
	if (error == -ENOSPC ||
	    (error == -ENOMEM && mount->guest.allocation_failed)) {
		model_end_flush(&host->model, flush, false);
		return error;
	}
	mount->reshaping |= error && error != -EBUSY;
	return end_command(mount, flush, 0, is_busy(mount), error);
}

int sim_detach(struct sim_mount *mount, bool anchor_lost, u32 patience_ms)
{
	bool commits = !anchor_lost && !sim_status(mount).detached;
	struct model_flush *flush = NULL;
	u8 mac[SEALED_DIGEST_BYTES];
	int error;

	if (commits)
		flush = begin_command(mount, "detach");
	error = sealed_volume_detach(mount->volume, anchor_lost, patience_ms,
				     &mount->departed, &mount->ticket, mac);
	if (!commits)
		return judge(mount, "detach", error);
	/* Faults last: a rival can open while we look for them. */
	sim_check(error ||
			  sealed_register_equal(
				  &mount->departed,
				  &mount->host->anchor.record.value) ||
			  has_faults(mount),
		  "R40: a planned move leaves an advance behind");
	return end_command(mount, flush, patience_ms, is_busy(mount), error);
}

void sim_restore_elsewhere(struct sim_mount *mount)
{
	struct sealed_register value = mount->departed;

	sim_trace("restore at another anchor");
	value.epoch += BIT_ULL(32) + mount->ticket;
	sim_set_anchor(mount->host, &value);
	mount->opened.id.epoch = value.epoch;
	if (mount->host->crash_odds)
		sim_check_crash(mount->host, sim_below(SIM_LOSSES));
}

int sim_attach(struct sim_mount *mount)
{
	bool moved = mount->opened.id.epoch > mount->departed.epoch + U32_MAX;
	int error = sealed_volume_attach(sim_enter(mount), moved);

	return sim_is_network_error(mount, error) ?
		       error :
		       judge(mount, "attach", error);
}

int sim_rekey(struct sim_mount *mount, u64 rate)
{
	int error;

	sim_self()->may_allocate = true;
	error = sealed_volume_rekey(sim_enter(mount), mount->host->header_key,
				    rate);
	sim_self()->may_allocate = false;
	if (sim_is_network_error(mount, error) ||
	    (error == -ENOMEM && mount->guest.allocation_failed))
		return error;
	return judge(mount, "rekey", error);
}

bool sim_defrag(struct sim_mount *mount, u64 patience_us)
{
	bool ended, rekeying = sim_status(mount).rekey.active;
	int error = sealed_volume_defrag(sim_enter(mount), 0);
	u64 end_us = sim_now() + patience_us;

	if ((rekeying && error == -EBUSY) || judge(mount, "defrag", error))
		return false;
	while (sim_status(mount).defragging && sim_now() < end_us) {
		sim_sleep(patience_us / 100 + 1);
		sim_progress();
	}
	ended = !sim_status(mount).defragging;
	sealed_volume_stop_defrag(mount->volume);
	return ended;
}

void sim_stop(struct sim_mount *mount, enum sealed_state state)
{
	sim_trace("stop");
	mount->stopped = true;
	sealed_volume_stop(sim_enter(mount), state, "the test stopped it");
}

/* A walk may pass over a block only if that held no data at some moment. */
static void check_gap(struct sim_mount *mount, u64 block, u64 end, u32 from)
{
	struct model *model = &mount->host->model;

	for (; block < min_t(u64, end, model->blocks); block++)
		sim_check(model_may_hold(model, block, MODEL_HOLE, from,
					 model->now),
			  "a walk misses block %llu", block);
}

static s64 follow_walk(struct sim_mount *mount, struct sealed_walk *walk,
		       u32 from, struct sealed_walk_report *findings)
{
	struct sealed_extent extent;
	u64 next = 0, bad = 0;
	s64 result;

	while ((result = sealed_walk_next(walk, &extent)) > 0 ||
	       result == -EAGAIN) {
		if (result < 0)
			continue;
		sim_check(extent.block >= next && extent.count,
			  "a walk goes backwards");
		check_gap(mount, next, extent.block, from);
		next = extent.block + extent.count;
		bad += extent.error ||
		       sim_read(mount, extent.block, extent.count, NULL);
	}
	if (!result) {
		check_gap(mount, next, U64_MAX, from);
		sim_self()->may_allocate = true;
		do
			result = sealed_walk_finish(walk, findings);
		while (result == -EAGAIN);
		sim_self()->may_allocate = false;
	}
	return result ?: (s64)(bad + findings->damaged + findings->unreadable);
}

static s64 walk_volume(struct sim_mount *mount, bool repairs,
		       struct sealed_walk_report *findings)
{
	u32 from = mount->host->model.now;
	struct sealed_walk *walk;
	s64 result;

	sim_trace("walk");
	sim_self()->may_allocate = true;
	result = sealed_walk_start(sim_enter(mount), repairs, &walk);
	sim_self()->may_allocate = false;
	if (!result) {
		result = follow_walk(mount, walk, from, findings);
		sealed_walk_end(walk);
	}
	sim_check(!result || has_faults(mount) ||
			  (result == 1 && mount->host->rotten) ||
			  (result == -ENOMEM && mount->guest.allocation_failed),
		  "a walk of a sound volume gives %lld", result);
	sim_progress();
	return result;
}

s64 sim_walk(struct sim_mount *mount)
{
	struct sealed_walk_report findings;

	return walk_volume(mount, false, &findings);
}

s64 sim_scrub(struct sim_mount *mount, struct sealed_walk_report *findings)
{
	return walk_volume(mount, true, findings);
}
