/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The SQLite store's table of cargo: at most one row for each volume.
 *
 * A row names the commit that brought it, and counts for no other. The disk nearly
 * always has the same blocks, so damage here must not stop a volume: a damaged row
 * counts as none, and after a damaged page the table is no longer written.
 */
#ifndef ANCHORD_CARGO_H
#define ANCHORD_CARGO_H

#include "sql.h"

/* With row ids, so that a large row is overwritten where it lies. */
#define ANCHORD_CARGO_TABLE \
	"CREATE TABLE cargo (uuid BLOB NOT NULL UNIQUE, root BLOB NOT NULL, digest BLOB NOT NULL, parcels BLOB NOT NULL)"

enum anchord_cargo_query {
	CARGO_PUT,
	CARGO_DROP,
	CARGO_GET,
	CARGO_MEASURE,
	CARGO_SCAN,
	CARGO_QUERIES
};

struct anchord_cargo_table {
	struct anchord_backend *backend;
	sqlite3_stmt *statements[CARGO_QUERIES];
	bool has_damaged_page;
	/* The row id after which the next check begins. */
	s64 checked;
};

int anchord_cargo_open(struct anchord_cargo_table *table, sqlite3 *database,
		       struct anchord_backend *backend);
/* Within the transaction that stores @entry. */
int anchord_cargo_put(struct anchord_cargo_table *table,
		      const struct anchord_entry *entry);
/* A back end's load_cargo() and check_cargo(). */
int anchord_cargo_get(struct anchord_cargo_table *table, const u8 *uuid,
		      struct sealed_record *record,
		      struct sealed_parcel *parcels);
int anchord_cargo_check(struct anchord_cargo_table *table);

#endif
