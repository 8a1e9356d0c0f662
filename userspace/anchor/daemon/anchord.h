/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the parts of sealed-anchord share. It all belongs to the serving thread.
 */
#ifndef ANCHORD_H
#define ANCHORD_H

#include "protocol.h"
#include "userspace/anchor/stores/backend.h"

#define ANCHORD_DEFAULT_MAX_VOLUMES 1000000
#define ANCHORD_LATENCY_BUCKETS 8

/* Upper bounds; what is slower still counts only in the total. */
extern const u64 anchord_latency_bounds_us[ANCHORD_LATENCY_BUCKETS];

struct anchord_stats {
	/* Of the direct route, by call (0 for an invalid one) and status. */
	u64 replies[SEALED_ANCHOR_LAST_CALL + 1][SEALED_ANCHOR_NOT_AUTHENTIC];
	/* Made durable, by call, on either route. */
	u64 changes[SEALED_ANCHOR_LAST_CALL + 1];
	/* The advances among them whose cargo was stored. */
	u64 carried_commits, carried_parcels;
	u64 store_errors;
	u64 batches;
	u64 batch_us;
	u64 batches_within[ANCHORD_LATENCY_BUCKETS];
	/* Whether the last try at each failed. */
	bool reads_fail, writes_fail;
	/* Damage that keeps some of the store from being listed. */
	bool damaged_pages;
	bool reload_failed;
};

struct anchord {
	struct anchord_identity identity;
	/* The one that admin.pub and enclaves were last given. */
	u8 known_admin[SEALED_PUBLIC_KEY_BYTES];
	const char *store_name;
	struct anchord_backend *backend;
	struct anchord_roster roster;
	struct sealed_server *server;
	struct anchord_status *status;
	u64 max_volumes;
	/* As last counted; other daemons may have enrolled more. */
	u64 volumes;
	struct anchord_stats stats;
	/* Where the next check of the store begins. */
	u8 check_from[SEALED_UUID_BYTES];
};

#endif
