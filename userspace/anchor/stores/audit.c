// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit.h"

#include <endian.h>
#include <stdio.h>
#include <sys/time.h>
#include <uuid/uuid.h>

#include "userspace/platform/daemon.h"

void anchord_event_make(struct anchord_event *event,
			const struct sealed_record *before,
			const struct sealed_record *after, const char *peer)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	memset(event, 0, sizeof(*event));
	sealed_put16(event->version, ANCHORD_EVENT_VERSION);
	event->route = after->route;
	event->call = after->call;
	sealed_put64(event->unix_time_us,
		     now.tv_sec * 1000000ULL + now.tv_usec);
	sealed_register_encode(&before->value, event->before);
	sealed_register_encode(&after->value, event->after);
	snprintf(event->peer, sizeof(event->peer), "%s", peer);
}

/* Each event begins an epoch, which names it. No epoch reaches 2^63. */
static u64 slot_of(const struct anchord_event *event)
{
	u64 epoch = sealed_get64(event->after);

	switch (event->call) {
	case SEALED_ANCHOR_ACQUIRE:
		return epoch % ANCHORD_RING_EVENTS;
	case SEALED_ANCHOR_REKEY:
		return BIT_ULL(63) + epoch % ANCHORD_RING_EVENTS;
	default:
		return epoch + ANCHORD_RING_EVENTS;
	}
}

void anchord_event_key(const u8 uuid[SEALED_UUID_BYTES],
		       const struct anchord_event *event,
		       u8 key[ANCHORD_EVENT_KEY_BYTES])
{
	u64 slot = htobe64(slot_of(event));

	memcpy(key, uuid, SEALED_UUID_BYTES);
	memcpy(key + SEALED_UUID_BYTES, &slot, sizeof(slot));
}

void anchord_event_log(const u8 uuid[SEALED_UUID_BYTES],
		       const struct anchord_event *event)
{
	struct sealed_register value;
	char name[UUID_STR_LEN];

	uuid_unparse_lower(uuid, name);
	sealed_register_decode(event->after, &value);
	sealed_daemon_log("%s %s: epoch %llu, sequence %llu, from %s",
			  sealed_anchor_call_name(event->call), name,
			  value.epoch, value.sequence, event->peer);
}
