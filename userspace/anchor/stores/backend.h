/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * store.h's load and compare-and-swap for many volumes at once, which is how
 * they come to share one sync. A back end logs its own failures.
 */
#ifndef ANCHORD_BACKEND_H
#define ANCHORD_BACKEND_H

#include "audit.h"
#include "userspace/anchor/register/service.h"

#define ANCHORD_SEALED_KEY_FILE "anchor.sealed"

/* One volume, from its load until its change is durable. */
struct anchord_entry {
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_record record;
	/* The record's number when it was loaded. */
	u64 loaded_number;
	/* The back end's own note of what it loaded or stored, or 0. */
	u64 revision;
	/* Whether a stale load will do, because a swap is going to check it. */
	bool tentative;
	/* Stored together with the record, if the change is audited. */
	bool has_event;
	struct anchord_event event;
	/* Whether the stored cargo gives way to the record's, which is here. */
	bool replaces_cargo;
	const struct sealed_parcel *parcels;
	/* -EAGAIN if another daemon changed the volume first. */
	int error;
};

static inline bool anchord_entry_changed(const struct anchord_entry *entry)
{
	return entry->record.number != entry->loaded_number;
}

/* It was filled in from an earlier batch, and load() leaves it alone. */
static inline bool anchord_entry_is_guess(const struct anchord_entry *entry)
{
	return entry->tentative && entry->revision;
}

enum anchord_table {
	/* From a volume's id to its encoded record. */
	ANCHORD_VOLUMES,
	/* From an event's key to the event. */
	ANCHORD_EVENTS,
};

/* Up to @limit rows in order of key, from the first that is not below @from. */
struct anchord_scan {
	enum anchord_table table;
	const u8 *from;
	unsigned int limit;
	/*
	 * An error ends the scan. Sizes are those of the table, and a damaged
	 * value is zeros.
	 */
	int (*visit)(void *context, const u8 *key, const void *value);
	void *context;
};

static inline size_t anchord_key_bytes(enum anchord_table table)
{
	return table == ANCHORD_VOLUMES ? SEALED_UUID_BYTES :
					  ANCHORD_EVENT_KEY_BYTES;
}

static inline size_t anchord_value_bytes(enum anchord_table table)
{
	return table == ANCHORD_VOLUMES ? SEALED_RECORD_BYTES :
					  sizeof(struct anchord_event);
}

struct anchord_backend {
	/*
	 * Fills in the records, which start as zeros. One that is damaged, or
	 * missing although the volume has events, gets -EBADMSG (R30).
	 */
	int (*load)(struct anchord_backend *backend,
		    struct anchord_entry *entries, size_t count);
	/*
	 * Makes changed entries durable, all but those given an error of their
	 * own. After a failure, any of them may or may not be stored. With
	 * none, it still shows whether the store can be written. -EBUSY is no
	 * failure: the store takes no write just now.
	 */
	int (*store)(struct anchord_backend *backend,
		     struct anchord_entry *const *entries, size_t count);
	int (*scan)(struct anchord_backend *backend,
		    const struct anchord_scan *scan);
	/* Tombstones included. */
	int (*count)(struct anchord_backend *backend, u64 *volumes);
	/*
	 * Only in a store that can carry. Sets the cargo of @record, which is as
	 * stored; one that is damaged counts as none. Unless @parcels is NULL, it
	 * is verified, and copied there: room for SEALED_MAX_PARCELS.
	 */
	int (*load_cargo)(struct anchord_backend *backend, const u8 *uuid,
			  struct sealed_record *record,
			  struct sealed_parcel *parcels);
	/* Likewise. Verifies the next few cargoes, and so in time all. */
	int (*check_cargo)(struct anchord_backend *backend);
	/* Only in a store that holds the admin's key. */
	int (*set_admin)(struct anchord_backend *backend,
			 const u8 admin[SEALED_PUBLIC_KEY_BYTES]);
	/* Optional. Reads its certificates again. */
	int (*reload)(struct anchord_backend *backend);
	void (*close)(struct anchord_backend *backend);

	/* Whether it heeds an entry's @tentative. */
	bool loads_tentatively;
	/* Whether it takes new cargo. */
	bool carries;
	/* Since the daemon started. */
	u64 syncs;
	u64 damaged_cargo;
	u64 tpm_increments;
	u64 tpm_throttled;
	u64 tpm_mended;
	u64 etcd_failovers;
	u64 etcd_refusals;
	u64 etcd_compactions;
	/* Since the TPM was made. */
	u64 tpm_counter;
};

struct anchord_backend_config {
	const char *state_dir;
	/* What follows the colon in --store, or NULL. */
	const char *argument;
	/* If not, a store that is missing has been lost: do not make another. */
	bool may_create;
	bool declines_cargo;
	const u8 *secret;
	/* A store that holds the identity or the admin's key sets them here. */
	struct sealed_service *service;
	const char *etcd_prefix;
	const char *etcd_cacert;
	const char *etcd_cert;
	const char *etcd_key;
};

/* These return NULL on failure. */
struct anchord_backend *
anchord_sqlite_open(const struct anchord_backend_config *config);
struct anchord_backend *
anchord_tpm2_open(const struct anchord_backend_config *config);
struct anchord_backend *
anchord_etcd_open(const struct anchord_backend_config *config);
/* With no file behind it. */
struct anchord_backend *anchord_memory_open(void);

#endif
