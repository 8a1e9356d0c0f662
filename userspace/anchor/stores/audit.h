/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The audit log: every change but an advance.
 */
#ifndef ANCHORD_AUDIT_H
#define ANCHORD_AUDIT_H

#include "userspace/anchor/register/store.h"

#define ANCHORD_EVENT_VERSION 1
#define ANCHORD_EVENT_KEY_BYTES 24
/*
 * A volume's key is enough to acquire and to rekey, so each of those has a ring of
 * keys, and no volume can fill the store. Other events all stay.
 */
#define ANCHORD_RING_EVENTS 1024

/* As stored. */
struct anchord_event {
	u8 version[2];
	u8 route;
	u8 call;
	u8 reserved[4];
	u8 unix_time_us[8];
	u8 before[SEALED_REGISTER_BYTES];
	u8 after[SEALED_REGISTER_BYTES];
	/* Padded with NULs. */
	char peer[64];
};

void anchord_event_make(struct anchord_event *event,
			const struct sealed_record *before,
			const struct sealed_record *after, const char *peer);
void anchord_event_key(const u8 uuid[SEALED_UUID_BYTES],
		       const struct anchord_event *event,
		       u8 key[ANCHORD_EVENT_KEY_BYTES]);
/* Repeats it on standard error. */
void anchord_event_log(const u8 uuid[SEALED_UUID_BYTES],
		       const struct anchord_event *event);

#endif
