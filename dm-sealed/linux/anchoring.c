// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The messages around a change of anchor or of key. Userspace makes its calls to
 * the anchor between the detach and the attach.
 */

#include <linux/sched/signal.h>

#include "device.h"

#define ATTACH_INTERVAL (HZ / 4)

int sealed_reply_evidence(const struct sealed_device *device,
			  const struct sealed_register *evidence,
			  const u32 *ticket, const u8 mac[SEALED_DIGEST_BYTES],
			  char *result, unsigned int maxlen)
{
	u8 value[SEALED_REGISTER_BYTES];
	unsigned int sz = 0;

	sealed_register_encode(evidence, value);
	DMEMIT("uuid=%pUb register=%*phN", device->first_table.uuid,
	       (int)sizeof(value), value);
	if (ticket)
		DMEMIT(" ticket=%u", *ticket);
	DMEMIT(" mac=%*phN", SEALED_DIGEST_BYTES, mac);
	return SEALED_REPLIED;
}

int sealed_detach_anchor(struct sealed_device *device,
			 const struct sealed_message *message, char *result,
			 unsigned int maxlen)
{
	u8 mac[SEALED_DIGEST_BYTES];
	struct sealed_register left;
	u32 ticket;
	int error;

	error = sealed_volume_detach(device->volume, message->lost,
				     message->patience_ms, &left, &ticket, mac);
	if (error)
		return error == -SEALED_ERR_REQUEUE ? -EAGAIN : error;
	sealed_device_event(device);
	return sealed_reply_evidence(device, &left, &ticket, mac, result,
				     maxlen);
}

/*
 * An offer is not enough: the old anchor may still answer, and say that the
 * volume is retired. And the new table may not resume before the flushes end.
 */
static void follow_newest_table(struct sealed_target *live)
{
	struct sealed_device *device = live->device;
	struct sealed_status status;

	sealed_volume_status(device->volume, &status);
	if (!status.detached)
		return;
	mutex_lock(&device->table_lock);
	sealed_link_redirect(device->anchor,
			     device->newest_anchor ?: live->anchor);
	mutex_unlock(&device->table_lock);
}

/* Another address, or the same one a moment later, may do better. */
static bool may_pass(int error)
{
	return error == -SEALED_ERR_UNREACHABLE ||
	       error == -SEALED_ERR_NOT_ENROLLED ||
	       error == -SEALED_ERR_FALSE_ANCHOR;
}

/* @key is NULL if it stays the same. */
static int attach(struct sealed_target *live,
		  const struct sealed_message *message, const u8 *key)
{
	ktime_t deadline = ktime_add_ms(ktime_get(), message->patience_ms);
	struct sealed_volume *volume = live->device->volume;
	int error;

	for (;;) {
		follow_newest_table(live);
		error = key ? sealed_volume_rekey(volume, key,
						  message->rate_bytes) :
			      sealed_volume_attach(volume, message->moved);
		if (!may_pass(error) || (message->patience_ms &&
					 ktime_after(ktime_get(), deadline)))
			break;
		schedule_timeout_killable(ATTACH_INTERVAL);
		if (fatal_signal_pending(current))
			return -EINTR;
	}
	if (!error)
		sealed_device_event(live->device);
	return error;
}

int sealed_attach_anchor(struct sealed_target *live,
			 const struct sealed_message *message)
{
	return attach(live, message, NULL);
}

int sealed_start_rekey(struct sealed_target *live,
		       const struct sealed_message *message)
{
	u8 key[SEALED_KEY_BYTES], digest[SEALED_DIGEST_BYTES];
	struct sealed_device *device = live->device;
	char *problem;
	int error = sealed_key_fetch(&message->key, key, &problem);

	if (error) {
		sealed_device_log(device, ERROR, "rekey: %s", problem);
		return error;
	}
	error = sealed_sha256(key, sizeof(key), digest) ?:
			attach(live, message, key);
	sealed_wipe(key, sizeof(key));
	if (error)
		return error;
	mutex_lock(&device->table_lock);
	memcpy(device->key_digest, digest, sizeof(digest));
	mutex_unlock(&device->table_lock);
	return 0;
}
