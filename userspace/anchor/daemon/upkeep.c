// SPDX-License-Identifier: GPL-2.0-or-later
#include "upkeep.h"

#include <time.h>
#include <uuid/uuid.h>

#include "userspace/anchor/stores/pulse.h"

/* Commits wait while these are read. */
#define ROWS_PER_CHECK 256

struct check {
	struct anchord *anchord;
	unsigned int rows;
	u8 next[SEALED_UUID_BYTES];
};

static int note_outcome(struct anchord *anchord, bool *fails, int error)
{
	if (*fails && !error)
		sealed_daemon_log("the store works again");
	*fails = error;
	anchord->stats.store_errors += !!error;
	return error;
}

/* A damaged page is an alert, and no reason to stop serving the others. */
static int note_read(struct anchord *anchord, int error)
{
	if (error == -EBADMSG) {
		anchord->stats.damaged_pages = true;
		error = 0;
	}
	return note_outcome(anchord, &anchord->stats.reads_fail, error);
}

int anchord_load(struct anchord *anchord, struct anchord_entry *entries,
		 size_t count)
{
	struct anchord_backend *backend = anchord->backend;

	return note_outcome(anchord, &anchord->stats.reads_fail,
			    backend->load(backend, entries, count));
}

int anchord_load_cargo(struct anchord *anchord, const u8 *uuid,
		       struct sealed_record *record,
		       struct sealed_parcel *parcels)
{
	struct anchord_backend *backend = anchord->backend;

	if (!backend->load_cargo)
		return 0;
	return note_read(anchord,
			 backend->load_cargo(backend, uuid, record, parcels));
}

int anchord_check_cargo(struct anchord *anchord)
{
	struct anchord_backend *backend = anchord->backend;

	if (!backend->check_cargo)
		return 0;
	return note_read(anchord, backend->check_cargo(backend));
}

int anchord_store(struct anchord *anchord, struct anchord_entry *const *entries,
		  size_t count)
{
	struct anchord_backend *backend = anchord->backend;
	int error = backend->store(backend, entries, count);

	if (error == -EBUSY)
		return error;
	anchord->stats.damaged_pages |= error == -EBADMSG;
	return note_outcome(anchord, &anchord->stats.writes_fail, error);
}

int anchord_count(struct anchord *anchord)
{
	struct anchord_backend *backend = anchord->backend;

	return note_read(anchord, backend->count(backend, &anchord->volumes));
}

static int check_row(void *context, const u8 *uuid, const void *bytes)
{
	struct check *check = context;
	struct sealed_record record;

	if (check->rows++ == ROWS_PER_CHECK) {
		uuid_copy(check->next, uuid);
		return 0;
	}
	anchord_roster_note(&check->anchord->roster, uuid,
			    sealed_record_decode(bytes, &record) ? NULL :
								   &record);
	sealed_wipe(&record, sizeof(record));
	return 0;
}

int anchord_check_some(struct anchord *anchord)
{
	struct anchord_backend *backend = anchord->backend;
	struct check check = { .anchord = anchord };
	struct anchord_scan scan = { ANCHORD_VOLUMES, anchord->check_from,
				     ROWS_PER_CHECK + 1, check_row, &check };
	int error = note_read(anchord, backend->scan(backend, &scan));

	if (error)
		return error;
	/* A damaged id can be out of order, and must not make the scan circle. */
	if (memcmp(check.next, anchord->check_from, sizeof(check.next)) <= 0)
		uuid_clear(check.next);
	uuid_copy(anchord->check_from, check.next);
	/* A daemon that is not ready may get no commit that shows it well again. */
	return anchord->stats.writes_fail ? anchord_store(anchord, NULL, 0) : 0;
}

int anchord_check_all(struct anchord *anchord)
{
	int error;

	uuid_clear(anchord->check_from);
	do {
		anchord_pulse(ANCHORD_PULSE_WORKING);
		error = anchord_check_some(anchord);
	} while (!error && !uuid_is_null(anchord->check_from));
	return error;
}

/* R30: no recorded request or earlier grant fits this register. */
static int make_lost(struct anchord_entry *entry)
{
	static const struct sealed_record nothing;
	struct sealed_record *record = &entry->record;

	/* The volume is counted already. */
	entry->loaded_number = 1;
	entry->error = 0;
	*record = (struct sealed_record){
		.number = 2,
		.route = SEALED_ROUTE_DIRECT,
		.call = SEALED_ANCHOR_RESTORE,
		.value.epoch = time(NULL) * 1000ULL,
		.lost = true,
	};
	if (sealed_random(record->key, sizeof(record->key)) ||
	    sealed_random(record->value.digest, sizeof(record->value.digest)))
		return -EIO;
	anchord_event_make(&entry->event, &nothing, record, "repair");
	entry->has_event = true;
	return 0;
}

int anchord_repair(struct anchord *anchord, const u8 *uuid)
{
	struct anchord_entry entry = {}, *changed = &entry;
	int error;

	uuid_copy(entry.uuid, uuid);
	error = anchord_load(anchord, &entry, 1);
	if (!error && entry.error == -EBADMSG) {
		error = make_lost(&entry)			    ?:
				anchord_store(anchord, &changed, 1) ?:
								      entry.error;
		if (!error)
			anchord_event_log(uuid, &entry.event);
	} else if (!error && !sealed_record_is_lost(&entry.record)) {
		error = entry.error ?: entry.record.number ? -EEXIST : -ENOENT;
	}
	if (!error)
		anchord_roster_note(&anchord->roster, uuid, &entry.record);
	sealed_wipe(&entry, sizeof(entry));
	return error;
}
