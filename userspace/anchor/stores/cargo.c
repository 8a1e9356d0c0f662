// SPDX-License-Identifier: GPL-2.0-or-later
#include "cargo.h"

#include "userspace/platform/daemon.h"

/* Commits wait while these are read: up to 1 MiB. */
#define ROWS_PER_CHECK 8

/* What verify() reads. */
#define COLUMNS "digest, parcels, lower(hex(uuid))"

static const char *const queries[CARGO_QUERIES] = {
	[CARGO_PUT] =
		"INSERT INTO cargo VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET root = ?2, digest = ?3, parcels = ?4",
	[CARGO_DROP] = "DELETE FROM cargo WHERE uuid = ?1",
	[CARGO_GET] = "SELECT " COLUMNS
		      " FROM cargo WHERE uuid = ?1 AND root = ?2",
	[CARGO_MEASURE] =
		"SELECT length(parcels) FROM cargo WHERE uuid = ?1 AND root = ?2",
	[CARGO_SCAN] =
		"SELECT " COLUMNS
		", rowid FROM cargo WHERE rowid > ?1 ORDER BY rowid LIMIT ?2",
};

int anchord_cargo_open(struct anchord_cargo_table *table, sqlite3 *database,
		       struct anchord_backend *backend)
{
	table->backend = backend;
	return anchord_sql_prepare(database, queries, CARGO_QUERIES,
				   table->statements);
}

/* A write that meets a damaged page would fail its whole batch, every time. */
static int step(struct anchord_cargo_table *table, sqlite3_stmt *statement)
{
	int result = anchord_sql_step(statement);

	if (result == -EBADMSG && !table->has_damaged_page) {
		sealed_daemon_log("no more commits are carried until then");
		table->has_damaged_page = true;
		table->backend->carries = false;
	}
	return result;
}

static sqlite3_stmt *about(struct anchord_cargo_table *table,
			   enum anchord_cargo_query query, const u8 *uuid,
			   const struct sealed_record *record)
{
	sqlite3_stmt *statement = table->statements[query];

	sqlite3_bind_blob(statement, 1, uuid, SEALED_UUID_BYTES, SQLITE_STATIC);
	if (query != CARGO_DROP)
		sqlite3_bind_blob(statement, 2, record->value.digest,
				  SEALED_DIGEST_BYTES, SQLITE_STATIC);
	return statement;
}

int anchord_cargo_put(struct anchord_cargo_table *table,
		      const struct anchord_entry *entry)
{
	const struct sealed_cargo *cargo = &entry->record.cargo;
	sqlite3_stmt *put;

	if (!entry->replaces_cargo)
		return 0;
	/* The page turned up since this batch took the carry. */
	if (table->has_damaged_page)
		return cargo->count ? -EBADMSG : 0;
	if (!cargo->count)
		return step(table, about(table, CARGO_DROP, entry->uuid, NULL));
	put = about(table, CARGO_PUT, entry->uuid, &entry->record);
	sqlite3_bind_blob(put, 3, cargo->digest, sizeof(cargo->digest),
			  SQLITE_STATIC);
	sqlite3_bind_blob(put, 4, entry->parcels,
			  (int)(cargo->count * sizeof(*entry->parcels)),
			  SQLITE_STATIC);
	return step(table, put);
}

/* Returns the parcels of @row and describes them, or NULL if they are damaged. */
static const struct sealed_parcel *verify(struct anchord_cargo_table *table,
					  sqlite3_stmt *row,
					  struct sealed_cargo *cargo)
{
	const void *digest = sqlite3_column_blob(row, 0);
	const struct sealed_parcel *parcels = sqlite3_column_blob(row, 1);
	unsigned int count = sqlite3_column_bytes(row, 1) / sizeof(*parcels);

	if (count && sqlite3_column_bytes(row, 0) == SEALED_DIGEST_BYTES &&
	    !sealed_cargo_describe(cargo, parcels, count) &&
	    !memcmp(cargo->digest, digest, SEALED_DIGEST_BYTES))
		return parcels;
	memset(cargo, 0, sizeof(*cargo));
	table->backend->damaged_cargo++;
	sealed_daemon_log_limited(
		"the carried blocks of %.32s are damaged, so only its disk has them; check the state disk",
		(const char *)sqlite3_column_text(row, 2) ?: "a volume");
	return NULL;
}

int anchord_cargo_get(struct anchord_cargo_table *table, const u8 *uuid,
		      struct sealed_record *record,
		      struct sealed_parcel *parcels)
{
	sqlite3_stmt *row =
		about(table, parcels ? CARGO_GET : CARGO_MEASURE, uuid, record);
	struct sealed_cargo *cargo = &record->cargo;
	const struct sealed_parcel *stored;
	int found = step(table, row);

	memset(cargo, 0, sizeof(*cargo));
	if (found <= 0)
		return found;
	if (!parcels) {
		cargo->count = sqlite3_column_int(row, 0) / sizeof(*parcels);
	} else {
		stored = verify(table, row, cargo);
		if (stored)
			memcpy(parcels, stored,
			       cargo->count * sizeof(*parcels));
	}
	sqlite3_reset(row);
	return 0;
}

int anchord_cargo_check(struct anchord_cargo_table *table)
{
	sqlite3_stmt *scan = table->statements[CARGO_SCAN];
	struct sealed_cargo cargo;
	int found, rows = 0;

	sqlite3_bind_int64(scan, 1, table->checked);
	sqlite3_bind_int(scan, 2, ROWS_PER_CHECK);
	for (; (found = step(table, scan)) > 0; rows++) {
		verify(table, scan, &cargo);
		table->checked = sqlite3_column_int64(scan, 3);
	}
	if (rows < ROWS_PER_CHECK)
		table->checked = 0;
	return found;
}
