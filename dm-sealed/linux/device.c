// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of a device: shared by tables, opened, suspended and closed. */

#include <linux/mm.h>
#include <linux/reboot.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "device.h"
#include "worklist.h"

#define MB_SHIFT 20

static DEFINE_MUTEX(devices_lock); /* for the next two */
static LIST_HEAD(devices);
static bool writers_forbidden;

struct opening {
	struct work_struct work;
	struct dm_target *ti;
	struct completion ended;
	int error;
};

static void raise_event(struct work_struct *work)
{
	struct sealed_device *device =
		container_of(work, typeof(*device), event_work);

	mutex_lock(&device->table_lock);
	if (device->event_table)
		dm_table_event(device->event_table);
	mutex_unlock(&device->table_lock);
}

void sealed_device_event(struct sealed_device *device)
{
	schedule_work(&device->event_work);
}

/* The engine would wait for a disk that is gone as for one that fails. */
static void check_failed_disk(struct work_struct *work)
{
	struct sealed_device *device =
		container_of(work, typeof(*device), failure_work);

	/* With a table, the volume cannot be closing. */
	mutex_lock(&device->table_lock);
	if (device->event_table && sealed_device_volume(device))
		sealed_device_check_disk(device);
	mutex_unlock(&device->table_lock);
}

/* The one place that decides what corruption does, besides failing the read. */
static void handle_notice(void *context, enum sealed_notice notice)
{
	struct sealed_device *device = context;
	enum sealed_on_corruption action = READ_ONCE(device->on_corruption);

	sealed_device_event(device);
	if (notice != SEALED_NOTICE_CORRUPTION)
		return;
	if (action == SEALED_CORRUPTION_PANICS)
		panic("dm-sealed: %s is corrupted", device->name);
	if (action == SEALED_CORRUPTION_RESTARTS) {
		DMCRIT("%s is corrupted: restarting", device->name);
		/* An orderly restart would wait for I/O to this volume. */
		emergency_restart();
	}
}

static struct block_device *mapped_bdev(struct sealed_device *device)
{
	return dm_disk(device->md)->part0;
}

static bool has_holder(void *context)
{
	return sealed_kernel_holds(mapped_bdev(context));
}

/* A hold has committed already, and atomic must not (R12). */
static bool may_commit_unasked(struct sealed_device *device)
{
	struct sealed_status status;

	sealed_volume_status(device->volume, &status);
	return sealed_device_commits(device) && !status.atomic_active &&
	       !status.held && status.state <= SEALED_STATE_WAITING;
}

static void commit_unasked(struct sealed_device *device,
			   enum sealed_reason reason)
{
	u32 patience_ms = SEALED_DEFAULT_WAIT_SECONDS * MSEC_PER_SEC;
	int error = sealed_volume_commit(device->volume, reason, patience_ms);

	if (error)
		sealed_device_log(
			device, WARNING,
			"writes since the last flush are not committed (error %d)",
			error);
}

/* Does what closing the block device and removing it would. */
static void commit_for_shutdown(struct work_struct *work)
{
	struct sealed_device *device =
		container_of(work, typeof(*device), shutdown_work);

	if (READ_ONCE(device->suspended) || !may_commit_unasked(device))
		return;
	/* Or the commit would have whichever pages happened to be evicted (G3). */
	sync_blockdev(mapped_bdev(device));
	commit_unasked(device, SEALED_REASON_CLOSE);
}

static void destroy_device(struct sealed_device *device)
{
	/* First all that calls the engine, then the engine, then what it calls. */
	cancel_work_sync(&device->shutdown_work);
	sealed_scrub_destroy(&device->scrub);
	sealed_owner_destroy(&device->owner);
	sealed_worklist_destroy(device->partial_writers);
	mempool_exit(&device->kept_blocks);
	sealed_worklist_destroy(device->writers);
	sealed_worklist_destroy(device->readers);
	if (device->volume) {
		sealed_link_shut_down(device->anchor);
		sealed_volume_close(device->volume);
	}
	cancel_work_sync(&device->failure_work);
	cancel_work_sync(&device->event_work);
	sealed_link_destroy(device->anchor);
	sealed_disk_destroy(device->disk);
	kfree_sensitive(device);
}

static bool table_is_read_only(struct dm_target *ti)
{
	return !(dm_table_get_mode(ti->table) & BLK_OPEN_WRITE);
}

static int refuse(struct dm_target *ti, int error, char *problem)
{
	ti->error = problem;
	return error;
}

/* The block layer only warns of writes to such a disk. */
static int check_writable(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;

	if (table_is_read_only(ti) || !bdev_read_only(target->dev->bdev))
		return 0;
	return refuse(ti, -EROFS,
		      "The disk is read-only: load a read-only table");
}

/* Two mappings of one disk, or two writers of one id, would ruin each other. */
static int check_duplicates(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	struct sealed_device *other;

	if (writers_forbidden && !table_is_read_only(ti))
		return refuse(ti, -EBUSY, "The machine is about to hibernate");
	list_for_each_entry(other, &devices, link) {
		if (other->md == dm_table_get_md(ti->table))
			continue;
		if (other->bdev == target->dev->bdev)
			return refuse(ti, -EBUSY,
				      "Another mapping already has this disk");
		if (sealed_device_commits(other) && !table_is_read_only(ti) &&
		    !target->table.ephemeral &&
		    !memcmp(other->first_table.uuid, target->table.uuid,
			    SEALED_UUID_BYTES))
			return refuse(
				ti, -EBUSY,
				"Another mapping already writes a volume with this id");
	}
	return 0;
}

/* A partial write waits for no later one, so one element ensures progress. */
static bool allow_partial_writes(struct sealed_device *device)
{
	device->partial_writers =
		sealed_worklist_create("partial", WQ_PERCPU, sealed_bio_write);
	return device->partial_writers &&
	       !mempool_init_kmalloc_pool(&device->kept_blocks, 1,
					  2 * SEALED_BLOCK_BYTES);
}

static int create_device(struct dm_target *ti, const u8 *key)
{
	struct sealed_target *target = ti->private;
	struct sealed_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return refuse(ti, -ENOMEM, "Out of memory");
	device->md = dm_table_get_md(ti->table);
	device->bdev = target->dev->bdev;
	if (dm_copy_name_and_uuid(device->md, device->name, NULL))
		strscpy(device->name, dm_device_name(device->md), DM_NAME_LEN);
	device->first_table = target->table;
	device->read_only = table_is_read_only(ti);
	memcpy(device->key, key, SEALED_KEY_BYTES);
	sealed_sha256(key, SEALED_KEY_BYTES, device->key_digest);
	mutex_init(&device->control_lock);
	mutex_init(&device->table_lock);
	INIT_WORK(&device->event_work, raise_event);
	INIT_WORK(&device->failure_work, check_failed_disk);
	INIT_WORK(&device->shutdown_work, commit_for_shutdown);
	sealed_owner_init(&device->owner);
	sealed_scrub_init(&device->scrub);

	device->disk = sealed_disk_create(device->bdev, &device->failure_work);
	device->readers =
		sealed_worklist_create("read", WQ_PERCPU, sealed_bio_read);
	device->writers =
		sealed_worklist_create("write", WQ_UNBOUND, sealed_bio_write);
	device->anchor = sealed_link_create(target->anchor);
	if (!device->disk || !device->readers || !device->writers ||
	    !device->anchor ||
	    (target->table.small_sectors && !allow_partial_writes(device))) {
		destroy_device(device);
		return refuse(ti, -ENOMEM, "Out of memory");
	}
	list_add(&device->link, &devices);
	target->device = device;
	return 0;
}

static bool has_key(struct sealed_device *device, const u8 *key)
{
	u8 digest[SEALED_DIGEST_BYTES];
	bool same = !sealed_sha256(key, SEALED_KEY_BYTES, digest);

	mutex_lock(&device->table_lock);
	same = same && sealed_equal(digest, device->key_digest, sizeof(digest));
	mutex_unlock(&device->table_lock);
	return same;
}

/*
 * The old table is gone by the time that the new one resumes, so whatever could
 * fail then has to fail now. @key is NULL if the keyring no longer has it.
 */
static int check_reload(struct dm_target *ti, struct sealed_device *device,
			const u8 *key)
{
	struct sealed_target *target = ti->private;
	const struct sealed_table *new = &target->table;
	const struct sealed_table *old = &device->first_table;
	struct sealed_status status;

	if (device->bdev != target->dev->bdev ||
	    old->ephemeral != new->ephemeral ||
	    memcmp(old->uuid, new->uuid, SEALED_UUID_BYTES))
		return refuse(ti, -SEALED_ERR_OTHER_VOLUME,
			      "A reload must keep the disk and the id");
	if (key && !has_key(device, key))
		return refuse(ti, -SEALED_ERR_KEY,
			      "This is not the open volume's key");
	if (device->read_only && !table_is_read_only(ti))
		return refuse(
			ti, -EROFS,
			"The volume was opened read-only: close it first");
	if (old->cache_mb != new->cache_mb || old->queue_mb != new->queue_mb ||
	    old->small_sectors != new->small_sectors ||
	    old->sizing.spare_rule != new->sizing.spare_rule ||
	    old->sizing.spare_value != new->sizing.spare_value ||
	    old->has_expect != new->has_expect ||
	    memcmp(old->expect, new->expect, sizeof(old->expect)))
		return refuse(
			ti, -EINVAL,
			"A reload cannot change cache_mb, queue_mb, sector_size, spare or expect");
	sealed_volume_status(device->volume, &status);
	if (ti->len >> SEALED_SECTORS_SHIFT > status.anchored.shape.size_blocks)
		return refuse(
			ti, -EOVERFLOW,
			"The table is longer than the volume: resize that first");
	return 0;
}

/* One that never opened is not shared: its key or its id may be the mistake. */
static struct sealed_device *find_open_device(struct mapped_device *md)
{
	struct sealed_device *device;

	list_for_each_entry(device, &devices, link)
		if (device->md == md && sealed_device_volume(device))
			return device;
	return NULL;
}

/*
 * Already at the load: a suspend that waits for an anchor that has moved would
 * keep this table from ever resuming.
 */
static void offer_anchor(struct sealed_target *target)
{
	struct sealed_device *device = target->device;

	sealed_link_offer(device->anchor, target->anchor);
	mutex_lock(&device->table_lock);
	device->newest_anchor = target->anchor;
	mutex_unlock(&device->table_lock);
}

int sealed_device_attach(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	u8 key[SEALED_KEY_BYTES] = {};
	int error =
		target->table.ephemeral ?
			0 :
			sealed_key_fetch(&target->table.key, key, &ti->error);
	bool key_is_gone = error == -ENOKEY || error == -EKEYEXPIRED;

	mutex_lock(&devices_lock);
	target->device = find_open_device(dm_table_get_md(ti->table));
	if (target->device && (!error || key_is_gone))
		error = check_reload(ti, target->device, error ? NULL : key);
	else if (!error)
		error = check_writable(ti)	     ?:
				check_duplicates(ti) ?:
						       create_device(ti, key);
	if (!error) {
		target->device->targets++;
		offer_anchor(target);
	}
	mutex_unlock(&devices_lock);
	sealed_wipe(key, sizeof(key));
	return error;
}

void sealed_device_detach(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	struct sealed_device *device = target->device;

	sealed_link_withdraw(device->anchor, target->anchor);
	mutex_lock(&device->table_lock);
	if (device->event_table == ti->table)
		device->event_table = NULL;
	if (device->newest_anchor == target->anchor)
		device->newest_anchor = NULL;
	mutex_unlock(&device->table_lock);

	/* Held through the close, so that nobody maps the disk before its end. */
	mutex_lock(&devices_lock);
	if (!--device->targets) {
		list_del(&device->link);
		destroy_device(device);
	}
	mutex_unlock(&devices_lock);
}

static struct sealed_options options_of(struct dm_target *ti)
{
	const struct sealed_target *target = ti->private;
	const struct sealed_table *table = &target->table;

	return (struct sealed_options){
		.allow_discards = table->allow_discards,
		.anchor_timeout_ms = table->timeout_seconds * MSEC_PER_SEC,
		.anchor_heartbeat_ms = table->heartbeat_seconds * MSEC_PER_SEC,
		.disk_timeout_ms = table->disk_timeout_seconds * MSEC_PER_SEC,
		/* A reload may give a writable volume a read-only table. */
		.cleans = !table->no_cleaner && !table_is_read_only(ti),
		.cleaner_rate = table->cleaner_rate,
	};
}

void sealed_device_apply_options(struct sealed_device *device)
{
	struct sealed_options options;

	mutex_lock(&device->table_lock);
	options = device->options;
	options.anchor_timeout_ms =
		sealed_machine_cap_timeout(options.anchor_timeout_ms);
	sealed_volume_set_options(device->volume, &options);
	mutex_unlock(&device->table_lock);
}

static int open_volume(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	const struct sealed_table *table = &target->table;
	struct sealed_device *device = target->device;
	struct sealed_config config = {
		.name = device->name,
		.disk = device->disk,
		.read_only = device->read_only,
		.min_size_blocks = ti->len >> SEALED_SECTORS_SHIFT,
		.options = options_of(ti),
		.limits.cache_blocks = table->cache_mb
				       << (MB_SHIFT - SEALED_BLOCK_SHIFT),
		.limits.queue_entries =
			div_u64((u64)table->queue_mb << MB_SHIFT,
				SEALED_QUEUE_ENTRY_BYTES),
		.limits.available_bytes = (u64)max(si_mem_available(), 1L)
					  << PAGE_SHIFT,
		.notify = handle_notice,
		.has_holder = has_holder,
		.context = device,
	};
	struct sealed_register expect;
	struct sealed_volume *volume;
	struct sealed_status status;
	int error;

	if (table->ephemeral) {
		config.ephemeral = &table->sizing;
	} else {
		config.link = table->has_expect ? NULL : device->anchor;
		config.key = device->key;
		memcpy(config.uuid, table->uuid, sizeof(config.uuid));
	}
	if (table->has_expect) {
		sealed_register_decode(table->expect, &expect);
		config.expect = &expect;
	}
	error = sealed_volume_open(&config, &volume);
	if (error)
		return error;
	sealed_wipe(device->key, sizeof(device->key));
	sealed_volume_status(volume, &status);
	if ((status.anchored.sizing.features & SEALED_FEATURE_SECTOR_512) &&
	    !table->small_sectors)
		sealed_device_log(
			device, WARNING,
			"formatted for 512-byte sectors, but the table lacks sector_size:512");
	device->max_request_sectors =
		1U << (status.geometry.request_shift + SEALED_SECTORS_SHIFT);
	/* Status and messages may look at any time. */
	smp_store_release(&device->volume, volume);
	return 0;
}

static void run_opening(struct work_struct *work)
{
	struct opening *opening = container_of(work, typeof(*opening), work);
	unsigned int scope = memalloc_noio_save();

	opening->error = open_volume(opening->ti);
	memalloc_noio_restore(scope);
	complete(&opening->ended);
}

/* So that the first connection sees the same files as every later one. */
static int open_in_worker(struct dm_target *ti)
{
	struct opening opening = { .ti = ti };

	INIT_WORK_ONSTACK(&opening.work, run_opening);
	init_completion(&opening.ended);
	queue_work(system_dfl_wq, &opening.work);
	/* Trying every address of a silent anchor is not a hung task. */
	wait_for_completion_state(&opening.ended, TASK_IDLE);
	flush_work(&opening.work);
	destroy_work_on_stack(&opening.work);
	return opening.error;
}

/*
 * A message may keep it for as long as the anchor is away. A killable wait is
 * not reported as a hung task.
 */
static void lock_control(struct sealed_device *device)
{
	if (mutex_lock_killable(&device->control_lock))
		mutex_lock(&device->control_lock);
}

int sealed_device_resume(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	struct sealed_device *device = target->device;
	int error = 0;

	mutex_lock(&device->table_lock);
	device->event_table = ti->table;
	device->options = options_of(ti);
	mutex_unlock(&device->table_lock);
	WRITE_ONCE(device->on_corruption, target->table.on_corruption);
	sealed_link_redirect(device->anchor, target->anchor);

	lock_control(device);
	if (!device->volume)
		error = open_in_worker(ti);
	if (!error)
		sealed_device_apply_options(device);
	if (device->suspended) {
		sealed_volume_resume(device->volume);
		sealed_scrub_resume(&device->scrub);
		WRITE_ONCE(device->suspended, false);
	}
	mutex_unlock(&device->control_lock);
	return error;
}

/* dm's own wait, in synchronize_srcu(), would be reported as a hung task. */
void sealed_device_await_message(struct sealed_device *device)
{
	lock_control(device);
	mutex_unlock(&device->control_lock);
}

void sealed_device_suspend(struct sealed_device *device, bool commit)
{
	lock_control(device);
	if (device->volume && !device->suspended) {
		sealed_scrub_pause(&device->scrub);
		if (commit && may_commit_unasked(device))
			commit_unasked(device, SEALED_REASON_SUSPEND);
		sealed_volume_pause(device->volume);
		WRITE_ONCE(device->suspended, true);
	}
	mutex_unlock(&device->control_lock);
}

/* Nothing tells a target, and an idle volume would never find out. */
void sealed_device_check_disk(struct sealed_device *device)
{
	if (test_bit(GD_DEAD, &device->bdev->bd_disk->state) ||
	    !bdev_nr_sectors(device->bdev))
		sealed_volume_stop(
			device->volume, SEALED_STATE_FAILED,
			"the disk was detached; close the volume, attach the disk and open it again");
}

void sealed_devices_each_writer(void (*action)(struct sealed_device *device))
{
	struct sealed_device *device;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, link)
		if (!device->read_only && sealed_device_volume(device))
			action(device);
	mutex_unlock(&devices_lock);
}

bool sealed_devices_forbid_writers(void)
{
	struct sealed_device *device;
	bool none = true;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, link)
		none &= device->read_only;
	writers_forbidden = none;
	mutex_unlock(&devices_lock);
	return none;
}

void sealed_devices_allow_writers(void)
{
	mutex_lock(&devices_lock);
	writers_forbidden = false;
	mutex_unlock(&devices_lock);
}
