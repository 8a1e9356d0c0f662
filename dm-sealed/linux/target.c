// SPDX-License-Identifier: GPL-2.0-or-later
/* The module, and the hooks through which device-mapper runs a table. */

#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "device.h"

#define MAX_DISCARD_SECTORS round_down(UINT_MAX >> SECTOR_SHIFT, SZ_2K)

static const char *check_table(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	bool writable = dm_table_get_mode(ti->table) & BLK_OPEN_WRITE;

	if (!IS_ALIGNED(ti->len, 1U << SEALED_SECTORS_SHIFT))
		return "The length must be a multiple of 8 sectors";
	if (target->table.has_expect && writable)
		return "The expect option needs a read-only table";
	if (target->table.ephemeral && !writable)
		return "An ephemeral volume needs a writable table";
	return NULL;
}

static int get_disk(struct dm_target *ti, const char *path)
{
	struct sealed_target *target = ti->private;
	int error;

	ti->error = "Cannot open the disk";
	error = dm_get_device(ti, path, dm_table_get_mode(ti->table),
			      &target->dev);
	if (error)
		return error;
	if (bdev_is_zoned(target->dev->bdev)) {
		ti->error = "Zoned disks are not supported";
		return -EINVAL;
	}
	if (bdev_logical_block_size(target->dev->bdev) > SEALED_BLOCK_BYTES) {
		ti->error = "The disk's sectors are larger than 4096 bytes";
		return -EINVAL;
	}
	return 0;
}

static int get_anchor(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;
	struct sealed_route *anchor = sealed_route_create(&target->table);

	if (!IS_ERR(anchor)) {
		target->anchor = anchor;
		return 0;
	}
	if (PTR_ERR(anchor) == -EINVAL)
		ti->error =
			"A TCP anchor needs a numeric address: sealedctl table resolves names";
	else
		ti->error = "Out of memory";
	return PTR_ERR(anchor);
}

static void free_target(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;

	sealed_route_put(target->anchor);
	if (target->dev)
		dm_put_device(ti, target->dev);
	kfree(target);
}

/* An older table may be live, so this touches neither disk nor anchor. */
static int sealed_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct sealed_target *target = kzalloc(sizeof(*target), GFP_KERNEL);
	const char *problem;
	int error = -EINVAL;

	if (!target) {
		ti->error = "Out of memory";
		return -ENOMEM;
	}
	ti->private = target;
	problem = sealed_table_parse(argc, argv, &target->table) ?:
			  check_table(ti);
	if (problem) {
		ti->error = (char *)problem;
		goto fail;
	}
	error = get_anchor(ti);
	if (error)
		goto fail;
	error = get_disk(ti, argv[0]);
	if (error)
		goto fail;
	error = sealed_device_attach(ti);
	if (error)
		goto fail;
	sealed_bio_configure(ti);
	return 0;

fail:
	free_target(ti);
	return error;
}

static void sealed_dtr(struct dm_target *ti)
{
	sealed_device_detach(ti);
	free_target(ti);
}

static void interrupt_waits(struct dm_target *ti, int error)
{
	struct sealed_target *target = ti->private;
	struct sealed_volume *volume = sealed_device_volume(target->device);

	if (volume)
		sealed_volume_interrupt(volume, error);
}

/* The filesystem freezes after this, so the volume has to keep serving. */
static void sealed_presuspend(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;

	target->noflush = dm_noflush_suspending(ti);
	if (target->noflush)
		interrupt_waits(ti, -SEALED_ERR_REQUEUE);
	sealed_device_await_message(target->device);
}

static void sealed_presuspend_undo(struct dm_target *ti)
{
	interrupt_waits(ti, 0);
}

static void sealed_postsuspend(struct dm_target *ti)
{
	struct sealed_target *target = ti->private;

	interrupt_waits(ti, 0);
	sealed_device_suspend(target->device, !target->noflush);
}

static int sealed_iterate_devices(struct dm_target *ti,
				  iterate_devices_callout_fn callout,
				  void *data)
{
	struct sealed_target *target = ti->private;
	sector_t sectors = bdev_nr_sectors(target->dev->bdev);

	/* Not ti->len: a short disk is for open to diagnose. */
	return callout(ti, target->dev, 0,
		       round_down(sectors, 1U << SEALED_SECTORS_SHIFT), data);
}

static void sealed_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	const struct sealed_target *target = ti->private;

	limits->logical_block_size = sealed_sector_bytes(&target->table);
	limits->physical_block_size = SEALED_BLOCK_BYTES;
	limits->io_min = SEALED_BLOCK_BYTES;
	/* Where a block lies on the disk has nothing to do with its number. */
	limits->io_opt = 0;
	limits->alignment_offset = 0;
	limits->chunk_sectors = 0;
	limits->discard_alignment = 0;
	limits->discard_granularity = SEALED_BLOCK_BYTES;
	limits->max_discard_sectors = MAX_DISCARD_SECTORS;
	limits->max_hw_discard_sectors = MAX_DISCARD_SECTORS;
	sealed_limit_write_zeroes(limits, MAX_DISCARD_SECTORS);
	if (target->table.ephemeral)
		sealed_limit_write_through(limits);
}

/*
 * After io_hints, dm turns write-zeroes off unless the disk has it, and a target
 * has no flag to object. Ours never reach the disk, and cost no spare.
 */
static void sealed_resume(struct dm_target *ti)
{
	struct gendisk *disk = dm_disk(dm_table_get_md(ti->table));

	sealed_limit_write_zeroes(&disk->queue->limits, MAX_DISCARD_SECTORS);
}

static struct target_type sealed_target_type = {
	.name = SEALED_TARGET_NAME,
	.version = { SEALED_TARGET_MAJOR, SEALED_TARGET_MINOR, 0 },
	/* Not IMMUTABLE, which would block dmsetup remove --force. */
	.features = DM_TARGET_SINGLETON,
	.module = THIS_MODULE,
	.ctr = sealed_ctr,
	.dtr = sealed_dtr,
	.map = sealed_target_map,
	.presuspend = sealed_presuspend,
	.presuspend_undo = sealed_presuspend_undo,
	.postsuspend = sealed_postsuspend,
	.preresume = sealed_device_resume,
	.resume = sealed_resume,
	.status = sealed_target_status,
	.message = sealed_target_message,
	.iterate_devices = sealed_iterate_devices,
	.io_hints = sealed_io_hints,
};

static int __init sealed_init(void)
{
	int error = sealed_crypto_init();

	if (error)
		return error;
	error = sealed_machine_init();
	if (error)
		goto exit_crypto;
	error = dm_register_target(&sealed_target_type);
	if (error)
		goto exit_machine;
	return 0;

exit_machine:
	sealed_machine_exit();
exit_crypto:
	sealed_crypto_exit();
	return error;
}

static void __exit sealed_exit(void)
{
	dm_unregister_target(&sealed_target_type);
	sealed_machine_exit();
	sealed_crypto_exit();
}

module_init(sealed_init);
module_exit(sealed_exit);

MODULE_DESCRIPTION(DM_NAME
		   " target for encrypted, fresh and sync-atomic volumes");
MODULE_LICENSE("GPL");
MODULE_SOFTDEP("pre: gcm");
