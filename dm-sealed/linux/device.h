/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A device is a volume with its threads. A target is one table that maps it:
 * across a reload, two targets share one device.
 *
 * Lock order: the list of devices, control_lock, table_lock, the owner's lock,
 * the engine's mutex. Bios take only the last two, which nobody holds across I/O.
 */
#ifndef SEALED_DEVICE_H
#define SEALED_DEVICE_H

#include <linux/device-mapper.h>
#include <linux/dm-ioctl.h>
#include <linux/mempool.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "backend.h"
#include "owner.h"
#include "scrub.h"
#include "sealed/volume.h"

#define DM_MSG_PREFIX SEALED_TARGET_NAME
#define SEALED_SECTORS_SHIFT (SEALED_BLOCK_SHIFT - SECTOR_SHIFT)
/* What the engine gives to requests that a noflush suspend takes back. */
#define SEALED_ERR_REQUEUE ERESTART

/* The engine knows only whether a defrag runs. */
enum sealed_defrag_order {
	SEALED_DEFRAG_NEVER_ASKED,
	SEALED_DEFRAG_STARTED,
	SEALED_DEFRAG_STOPPED,
};

struct sealed_device {
	/* Under the lock of the list of devices. */
	struct list_head link;
	unsigned int targets;

	/* Constant. */
	struct mapped_device *md;
	struct block_device *bdev;
	char name[DM_NAME_LEN];
	struct sealed_table first_table;
	bool read_only;
	struct sealed_disk *disk;
	struct sealed_link *anchor;
	struct sealed_worklist *readers, *writers;
	/* Only with small sectors. An element of the pool is two blocks. */
	struct sealed_worklist *partial_writers;
	mempool_t kept_blocks;

	/* Set once, by the first resume that works; see sealed_device_volume(). */
	struct sealed_volume *volume;
	unsigned int max_request_sectors;

	/* Orders suspend, resume and the messages that commit. */
	struct mutex control_lock;
	u8 key[SEALED_KEY_BYTES]; /* wiped once the volume is open */
	bool suspended; /* a shutdown peeks without the lock */

	enum sealed_on_corruption on_corruption; /* READ_ONCE */
	struct sealed_owner owner;
	struct sealed_scrub scrub;
	enum sealed_defrag_order defrag; /* changes under control_lock */

	struct work_struct event_work;
	struct work_struct failure_work;
	struct work_struct shutdown_work;

	struct mutex table_lock; /* for what the last table to resume gave */
	struct dm_table *event_table; /* while it lasts */
	struct sealed_options options;
	struct sealed_route *newest_anchor; /* of the last to load, likewise */
	u8 key_digest[SEALED_DIGEST_BYTES]; /* or of a rekey's since */
};

struct sealed_target {
	struct sealed_table table;
	struct dm_dev *dev;
	struct sealed_route *anchor;
	struct sealed_device *device;
	bool noflush; /* of the suspend in progress; dm forgets it too early */
};

/* NULL until the volume is open. Bios come only after that. */
static inline struct sealed_volume *
sealed_device_volume(struct sealed_device *device)
{
	/* Pairs with the release in open_volume(). */
	return smp_load_acquire(&device->volume);
}

/* Whether a commit saves anything for a later open. */
static inline bool sealed_device_commits(const struct sealed_device *device)
{
	return !device->read_only && !device->first_table.ephemeral;
}

#define sealed_device_log(device, level, ...) \
	sealed_log(SEALED_LOG_##level, (device)->name, __VA_ARGS__)

/* device.c */

/**
 * sealed_device_attach() - Find or make the device for a new table.
 * @ti: Its private data has every field set but the device.
 *
 * Return: 0, or an error with ti->error set.
 */
int sealed_device_attach(struct dm_target *ti);

/**
 * sealed_device_detach() - Undo sealed_device_attach().
 * @ti: If it is the device's last, the volume closes without committing.
 */
void sealed_device_detach(struct dm_target *ti);

/**
 * sealed_device_resume() - Open the volume, or let it go on.
 * @ti: Its options and addresses take effect.
 *
 * Return: 0, or why the volume did not open. Only a first resume can fail.
 */
int sealed_device_resume(struct dm_target *ti);

/**
 * sealed_device_await_message() - Wait for a message that commits, if one runs.
 * @device: About to be suspended.
 */
void sealed_device_await_message(struct sealed_device *device);

/**
 * sealed_device_suspend() - Stop all I/O to the disk.
 * @device: No bio may be in flight.
 * @commit: Whether to commit first, where that is allowed.
 */
void sealed_device_suspend(struct sealed_device *device, bool commit);

/**
 * sealed_device_event() - Raise a dm event soon.
 * @device: The device.
 *
 * Context: Any.
 */
void sealed_device_event(struct sealed_device *device);

/**
 * sealed_device_apply_options() - Give the engine the table's options, capped.
 * @device: Its volume is open.
 */
void sealed_device_apply_options(struct sealed_device *device);

/**
 * sealed_device_check_disk() - Fail the volume if its disk has left the machine.
 * @device: Its volume is open.
 */
void sealed_device_check_disk(struct sealed_device *device);

/**
 * sealed_devices_each_writer() - Visit each volume that is open for writing.
 * @action: Runs under the lock of the list of devices, and may sleep.
 */
void sealed_devices_each_writer(void (*action)(struct sealed_device *device));

/**
 * sealed_devices_forbid_writers() - Refuse writable tables, if there are none.
 *
 * This lasts until sealed_devices_allow_writers().
 *
 * Return: false if a writable device exists.
 */
bool sealed_devices_forbid_writers(void);
void sealed_devices_allow_writers(void);

/* machine.c */

int sealed_machine_init(void);
void sealed_machine_exit(void);

/**
 * sealed_machine_cap_timeout() - Apply max_anchor_timeout.
 * @timeout_ms: A volume's own, or 0 for none.
 *
 * Return: The shorter of the two, or 0 if there is neither.
 */
u32 sealed_machine_cap_timeout(u32 timeout_ms);

/* holder.c */

/**
 * sealed_kernel_holds() - Tell a filesystem or a stacked device from a program.
 * @bdev: The mapped device.
 *
 * Context: Any.
 * Return: Whether the kernel has claimed @bdev for itself.
 */
bool sealed_kernel_holds(struct block_device *bdev);

/* key.c */

/**
 * sealed_key_fetch() - Copy the volume key from the caller's keyrings.
 * @name: From a table or a message.
 * @key: Gets SEALED_KEY_BYTES, which the caller wipes.
 * @problem: Gets the words for an error.
 *
 * Return: 0 or an error: -ENOKEY or -EKEYEXPIRED if the key is not there.
 */
int sealed_key_fetch(const struct sealed_key_name *name, u8 *key,
		     char **problem);

/* bio.c */

/* Sets up @ti for what sealed_target_map() can do. */
void sealed_bio_configure(struct dm_target *ti);
int sealed_target_map(struct dm_target *ti, struct bio *bio);
/* The handlers of the worklists. */
void sealed_bio_read(struct list_head *item);
void sealed_bio_write(struct list_head *item);

/* anchoring.c: messages, which return as those of control.c do. */

/* The reply to a detach, or with no @ticket to a hold. */
int sealed_reply_evidence(const struct sealed_device *device,
			  const struct sealed_register *evidence,
			  const u32 *ticket, const u8 mac[SEALED_DIGEST_BYTES],
			  char *result, unsigned int maxlen);
int sealed_detach_anchor(struct sealed_device *device,
			 const struct sealed_message *message, char *result,
			 unsigned int maxlen);
int sealed_attach_anchor(struct sealed_target *live,
			 const struct sealed_message *message);
int sealed_start_rekey(struct sealed_target *live,
		       const struct sealed_message *message);

/* control.c and status.c */

/* A message has succeeded, and its result holds a reply. */
#define SEALED_REPLIED 1

int sealed_target_message(struct dm_target *ti, unsigned int argc, char **argv,
			  char *result, unsigned int maxlen);
void sealed_target_status(struct dm_target *ti, status_type_t type,
			  unsigned int flags, char *result,
			  unsigned int maxlen);

#endif
