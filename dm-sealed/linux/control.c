// SPDX-License-Identifier: GPL-2.0-or-later
/* Carries out messages. Each returns an error, 0, or SEALED_REPLIED. */

#include "device.h"
#include "message.h"

static int commit(struct sealed_device *device,
		  const struct sealed_message *message)
{
	int error;

	if (!sealed_device_commits(device))
		return 0;
	if (device->suspended)
		sealed_volume_resume(device->volume);
	error = sealed_volume_commit(device->volume, SEALED_REASON_COMMAND,
				     message->patience_ms);
	if (device->suspended)
		sealed_volume_pause(device->volume);
	return error;
}

static int hold(struct sealed_device *device,
		const struct sealed_message *message, char *result,
		unsigned int maxlen)
{
	u8 mac[SEALED_DIGEST_BYTES];
	struct sealed_register evidence;
	int error;

	error = sealed_owner_hold(&device->owner, message, &evidence, mac);
	if (error)
		return error;
	return sealed_reply_evidence(device, &evidence, NULL, mac, result,
				     maxlen);
}

static int resize(struct sealed_device *device,
		  const struct sealed_message *message, char *result,
		  unsigned int maxlen)
{
	struct sealed_status status;
	struct sealed_sizing sizing;
	unsigned int sz = 0;
	int error;

	sealed_volume_status(device->volume, &status);
	sizing = message->has_spare ? message->sizing : status.anchored.sizing;
	sizing.policy = message->has_policy ? message->sizing.policy :
					      status.anchored.sizing.policy;
	error = sealed_volume_resize(device->volume, &sizing,
				     message->patience_ms);
	if (error)
		return error;
	sealed_volume_status(device->volume, &status);
	DMEMIT("size_bytes=%llu",
	       status.anchored.shape.size_blocks << SEALED_BLOCK_SHIFT);
	return SEALED_REPLIED;
}

static int start_defrag(struct sealed_device *device, u64 rate_bytes)
{
	int error = sealed_volume_defrag(device->volume, rate_bytes);

	if (error)
		return error;
	WRITE_ONCE(device->defrag, SEALED_DEFRAG_STARTED);
	sealed_device_event(device);
	return 0;
}

static int stop_defrag(struct sealed_device *device)
{
	struct sealed_status status;

	sealed_volume_status(device->volume, &status);
	if (!status.defragging)
		return 0;
	/* First, or a status in between would call it done. */
	WRITE_ONCE(device->defrag, SEALED_DEFRAG_STOPPED);
	sealed_volume_stop_defrag(device->volume);
	sealed_device_event(device);
	return 0;
}

static int run_in_turn(struct sealed_device *device,
		       const struct sealed_message *message, char *result,
		       unsigned int maxlen)
{
	lockdep_assert_held(&device->control_lock);
	if (message->verb == SEALED_VERB_COMMIT)
		return commit(device, message);
	if (message->verb == SEALED_VERB_SCRUB_STOP) {
		sealed_scrub_stop(&device->scrub);
		return 0;
	}
	if (message->verb == SEALED_VERB_DEFRAG_STOP)
		return stop_defrag(device);
	if (device->suspended)
		return -EAGAIN;

	switch (message->verb) {
	case SEALED_VERB_ATOMIC_BEGIN:
		return sealed_owner_atomic_begin(&device->owner, message);
	case SEALED_VERB_ATOMIC_END:
		return sealed_owner_atomic_end(&device->owner, message);
	case SEALED_VERB_HOLD:
		return hold(device, message, result, maxlen);
	case SEALED_VERB_RESIZE:
		return resize(device, message, result, maxlen);
	case SEALED_VERB_UPGRADE:
		return sealed_volume_upgrade(device->volume, message->features,
					     message->patience_ms);
	case SEALED_VERB_SCRUB_START:
		return sealed_scrub_start(&device->scrub, message->rate_bytes);
	case SEALED_VERB_DEFRAG_START:
		return start_defrag(device, message->rate_bytes);
	case SEALED_VERB_ANCHOR_DETACH:
		return sealed_detach_anchor(device, message, result, maxlen);
	default:
		return -EINVAL;
	}
}

static int run(struct sealed_target *target,
	       const struct sealed_message *message, char *result,
	       unsigned int maxlen)
{
	struct sealed_device *device = target->device;
	int error;

	/* The ways out of a wait must not queue up behind the waiter. */
	switch (message->verb) {
	case SEALED_VERB_ABANDON:
		sealed_volume_stop(device->volume, SEALED_STATE_FAILED,
				   "abandoned on request");
		return 0;
	case SEALED_VERB_ATOMIC_ABORT:
		return sealed_owner_atomic_abort(&device->owner);
	case SEALED_VERB_RELEASE:
		return sealed_owner_release(&device->owner, message);
	case SEALED_VERB_SCRUB_STATUS:
		sealed_scrub_emit(&device->scrub, true, result, maxlen);
		return SEALED_REPLIED;
	case SEALED_VERB_ANCHOR_ATTACH:
		return sealed_attach_anchor(target, message);
	case SEALED_VERB_REKEY_START:
		return sealed_start_rekey(target, message);
	case SEALED_VERB_ANCHOR_DETACH:
		if (message->lost)
			return sealed_detach_anchor(device, message, result,
						    maxlen);
		break;
	default:
		break;
	}
	if (mutex_lock_killable(&device->control_lock))
		return -EINTR;
	error = run_in_turn(device, message, result, maxlen);
	mutex_unlock(&device->control_lock);
	return error;
}

/* Returns NULL, or why @message means nothing for this table's volume. */
static const char *check_message(const struct sealed_table *table,
				 const struct sealed_message *message)
{
	switch (message->verb) {
	case SEALED_VERB_ANCHOR_DETACH:
	case SEALED_VERB_ANCHOR_ATTACH:
	case SEALED_VERB_REKEY_START:
		if (table->ephemeral || table->has_expect)
			return "this volume has no anchor";
		return NULL;
	case SEALED_VERB_ATOMIC_BEGIN:
	case SEALED_VERB_ATOMIC_END:
	case SEALED_VERB_ATOMIC_ABORT:
	case SEALED_VERB_HOLD:
	case SEALED_VERB_RELEASE:
	case SEALED_VERB_UPGRADE:
		if (table->ephemeral)
			return "this is for a volume that opens again, not an ephemeral one";
		return NULL;
	case SEALED_VERB_RESIZE:
		if (table->ephemeral && message->has_policy)
			return "an ephemeral volume never runs out of spare";
		return NULL;
	default:
		return NULL;
	}
}

int sealed_target_message(struct dm_target *ti, unsigned int argc, char **argv,
			  char *result, unsigned int maxlen)
{
	struct sealed_target *target = ti->private;
	struct sealed_device *device = target->device;
	struct sealed_message message;
	const char *problem = sealed_message_parse(argc, argv, &message);
	int refusal = -EINVAL;

	if (!problem) {
		problem = check_message(&target->table, &message);
		refusal = -EOPNOTSUPP;
	}
	if (problem) {
		sealed_device_log(device, ERROR, "%s: %s", argv[0], problem);
		return refusal;
	}
	if (sealed_device_volume(device)) {
		sealed_device_check_disk(device);
		return run(target, &message, result, maxlen);
	}
	/* A volume that never opened has nothing to save and nothing to lose. */
	if (message.verb == SEALED_VERB_COMMIT ||
	    message.verb == SEALED_VERB_ABANDON)
		return 0;
	return -EAGAIN;
}
