// SPDX-License-Identifier: GPL-2.0-or-later
#include "host.h"

#include "cipher.h"
#include "recovery.h"

/* A larger volume is tested only this far. */
#define MAX_MODEL_BLOCKS 65536

void sim_host_init(struct sim_host *host, const struct sim_plan *plan)
{
	memset(host, 0, sizeof(*host));
	sim_cipher_reset();
	sealed_random(host->key, sizeof(host->key));
	memcpy(host->header_key, host->key, sizeof(host->key));
	sealed_random(host->header.uuid, sizeof(host->header.uuid));
	host->header.version = SEALED_FORMAT_VERSION;
	host->header.geometry = plan->geometry;
	host->header.generation = 1;
	host->sizing = plan->sizing;
	host->disk = sim_disk_create(plan->disk_blocks, plan->max_disk_blocks);
	sim_check(!sealed_shape_plan(&plan->geometry, plan->disk_blocks,
				     &plan->sizing, &host->shape),
		  "no volume fits the test's disk");
	host->next_shape = host->shape;
	model_init(&host->model,
		   min_t(u64, host->disk->max_blocks, MAX_MODEL_BLOCKS));
	sim_anchor_init(&host->anchor);
}

void sim_host_copy(struct sim_host *copy, const struct sim_host *host,
		   enum sim_loss loss)
{
	*copy = *host;
	copy->disk = sim_disk_copy(host->disk, loss);
	copy->crash_odds = 0;
}

void sim_host_destroy(struct sim_host *host)
{
	sim_disk_destroy(host->disk);
	model_destroy(&host->model);
}

void sim_set_anchor(struct sim_host *host, const struct sealed_register *value)
{
	struct sealed_record *record = &host->anchor.record;

	record->number++;
	record->route = SEALED_ROUTE_DIRECT;
	record->call = SEALED_ANCHOR_ENROLL;
	record->value = *value;
	record->cargo = (struct sealed_cargo){};
	sealed_hkdf(host->key, host->header.uuid, SEALED_ANCHOR_KEY_INFO,
		    record->key);
}

static void see(void *context, enum sim_event event, u64 address, u64 count)
{
	struct sim_mount *mount = context;

	if (event == SIM_WRITE_STARTS || event == SIM_DISCARD_STARTS) {
		sim_check(!mount->held, "R26: a held volume changes its disk");
		sim_check(!mount->paused, "a paused volume changes its disk");
		sim_check(!mount->config.read_only,
			  "R22: a read-only volume changes its disk");
	}
	if (event == SIM_DISCARD_STARTS)
		sim_check(mount->config.options.allow_discards,
			  "R16: a discard without allow_discards");
	if (event == SIM_ANCHOR_ASKED && mount->config.read_only)
		sim_check(address == SEALED_ANCHOR_READ ||
				  address == SEALED_ANCHOR_FETCH,
			  "R22: a read-only volume changes its anchor");
	if (event != SIM_READ_STARTS && event != SIM_ANCHOR_ASKED &&
	    sim_chance(mount->host->crash_odds))
		sim_check_crash(mount->host, sim_below(SIM_LOSSES));
	if (mount->observer.see)
		mount->observer.see(mount->observer.context, event, address,
				    count);
}

static void notify(void *context, enum sealed_notice notice)
{
	struct sim_mount *mount = context;

	mount->corruption_notices += notice == SEALED_NOTICE_CORRUPTION;
	mount->no_space_notices += notice == SEALED_NOTICE_NO_SPACE;
}

static bool has_holder(void *context)
{
	const struct sim_mount *mount = context;

	return mount->has_holder;
}

bool sim_may_force(const struct sim_mount *mount, enum sealed_policy policy)
{
	return policy == SEALED_POLICY_COMMIT ||
	       (policy == SEALED_POLICY_AUTO && mount->has_holder);
}

void sim_mount_init(struct sim_mount *mount, struct sim_host *host)
{
	memset(mount, 0, sizeof(*mount));
	mount->host = host;
	sim_guest_init(&mount->guest);
	mount->link.anchor = &host->anchor;
	mount->link.observer = (struct sim_observer){ see, mount };
	mount->config = (struct sealed_config){
		.name = "volume",
		.disk = host->disk,
		.link = &mount->link,
		.key = host->key,
		.header = &host->header,
		.limits = { 1, 1, 1, 1, 1, 0, 0 },
		.notify = notify,
		.has_holder = has_holder,
		.context = mount,
	};
	memcpy(mount->config.uuid, host->header.uuid, SEALED_UUID_BYTES);
}

struct sealed_volume *sim_enter(struct sim_mount *mount)
{
	sim_self()->guest = &mount->guest;
	return mount->volume;
}

static void attach(struct sim_mount *mount)
{
	sim_enter(mount);
	sim_self()->may_allocate = true;
	mount->config.disk->observer = mount->link.observer;
	mount->errors_at_open = mount->config.disk->errors;
}

static void detach(struct sim_mount *mount)
{
	sim_check(list_empty(&mount->guest.allocations), "%llu bytes leak",
		  mount->guest.bytes);
	sim_check(!mount->config.disk->in_flight, "I/O outlives the volume");
	mount->config.disk->observer.see = NULL;
	mount->volume = NULL;
	sim_self()->may_allocate = false;
	sim_progress();
}

void sim_write_header(struct sim_host *host)
{
	u8 block[SEALED_BLOCK_BYTES];

	sim_check(!sealed_header_encode(&host->header, host->header_key, block),
		  "the header cannot be encoded");
	for (u32 copy = 0; copy < SEALED_HEADER_COPIES; copy++)
		sim_disk_poke(host->disk, SEALED_HEADER_ADDRESS(copy), block);
}

int sim_format(struct sim_mount *mount)
{
	struct sim_host *host = mount->host;
	struct sealed_commit_info info;
	int error;

	attach(mount);
	error = sealed_volume_format(host->disk, &host->header, host->key,
				     &host->sizing, &info);
	detach(mount);
	if (error)
		return error;
	sim_write_header(host);
	sim_set_anchor(host, &info.id);
	return 0;
}

bool sim_is_network_error(const struct sim_mount *mount, int error)
{
	return mount->link.mishaps &&
	       (error == -SEALED_ERR_UNREACHABLE ||
		error == -SEALED_ERR_FALSE_ANCHOR ||
		error == -SEALED_ERR_NOT_ENROLLED ||
		error == -SEALED_ERR_UNSUPPORTED || error == -SEALED_ERR_KEY);
}

static u64 changes(const struct sealed_disk *disk)
{
	return disk->events[SIM_WRITE_STARTS] +
	       disk->events[SIM_DISCARD_STARTS];
}

int sim_mount_open(struct sim_mount *mount)
{
	u64 before = changes(mount->config.disk);
	int error;

	attach(mount);
	mount->guest.errors_logged = 0;
	mount->timeouts = mount->config.options.anchor_timeout_ms;
	error = sealed_volume_open(&mount->config, &mount->volume);
	sim_trace("open: %d", error);
	if (error) {
		sim_check(changes(mount->config.disk) == before ||
				  mount->config.ephemeral ||
				  (error == -EIO &&
				   mount->link.calls[SEALED_ANCHOR_ACQUIRE]),
			  "R22: an open that failed has changed the disk");
		sim_check(mount->guest.errors_logged,
			  "open failed with %d and did not log why", error);
		detach(mount);
		return error;
	}
	sim_self()->may_allocate = false;
	sim_progress();
	mount->opened = sim_status(mount).anchored;
	mount->forcing = sim_may_force(mount, mount->opened.sizing.policy);
	return 0;
}

void sim_close(struct sim_mount *mount)
{
	sim_trace("close");
	sealed_volume_close(sim_enter(mount));
	sim_link_drain(&mount->link);
	detach(mount);
}

void sim_power_cut(struct sim_mount *mount, enum sim_loss loss)
{
	struct sealed_disk *disk = mount->config.disk;

	sim_trace("power cut");
	sim_guest_destroy(&mount->guest);
	mount->config.disk = sim_disk_copy(disk, loss);
	if (mount->host->disk == disk)
		mount->host->disk = mount->config.disk;
	sim_disk_destroy(disk);
	mount->volume = NULL;
}

struct sealed_status sim_status(struct sim_mount *mount)
{
	struct sealed_status status;

	sealed_volume_status(sim_enter(mount), &status);
	return status;
}
