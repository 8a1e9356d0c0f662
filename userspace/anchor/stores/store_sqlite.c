// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The default store: one transaction, and so one sync, for each batch. The
 * state folder's lock makes this daemon the only writer, so no swap is lost.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cargo.h"
#include "floor.h"
#include "sql.h"
#include "userspace/platform/daemon.h"

#define CHECKED_RECORD "iif(checksum = checksum(uuid, record), record, NULL)"

enum query {
	GET,
	PUT,
	PUT_EVENT,
	SCAN,
	SCAN_EVENTS,
	REVISE,
	QUERIES
};

static const char *const queries[QUERIES] = {
	[GET] = "SELECT " CHECKED_RECORD
		" FROM volumes WHERE uuid = ?1 UNION ALL "
		"SELECT NULL FROM (SELECT key FROM events WHERE key > ?1 ORDER BY key LIMIT 1) WHERE substr(key, 1, 16) = ?1",
	[PUT] = "INSERT INTO volumes VALUES (?1, ?2, checksum(?1, ?2)) ON CONFLICT DO UPDATE SET record = ?2, checksum = excluded.checksum",
	[PUT_EVENT] = "REPLACE INTO events VALUES (?1, ?2)",
	[SCAN] = "SELECT uuid, " CHECKED_RECORD
		 " FROM volumes WHERE uuid >= ?1 ORDER BY uuid LIMIT ?2",
	[SCAN_EVENTS] =
		"SELECT key, event FROM events WHERE key >= ?1 ORDER BY key LIMIT ?2",
	[REVISE] = "UPDATE progress SET revision = ?1",
};

static const char *const steps[] = {
	"CREATE TABLE volumes (uuid BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;"
	"CREATE TABLE events (key BLOB PRIMARY KEY, event BLOB NOT NULL) WITHOUT ROWID",

	"ALTER TABLE volumes ADD checksum INTEGER;"
	"UPDATE volumes SET checksum = checksum(uuid, record);"
	"CREATE TABLE progress (revision INTEGER NOT NULL, running INTEGER NOT NULL);"
	"INSERT INTO progress VALUES (0, 0)",

	ANCHORD_CARGO_TABLE,
};

struct sqlite_store {
	struct anchord_backend backend;
	sqlite3 *database;
	sqlite3_stmt *statements[QUERIES];
	struct anchord_cargo_table cargo;
	/* Counts transactions. A database in memory has no floor under it. */
	u64 revision;
	struct anchord_floor floor;
	bool running;
	/* Counting reads the whole table, so it is done once. */
	bool counted;
	u64 volumes;
};

static struct sqlite_store *to_store(struct anchord_backend *backend)
{
	return container_of(backend, struct sqlite_store, backend);
}

static int load_one(sqlite3_stmt *get, struct anchord_entry *entry)
{
	const void *bytes;
	int found;

	sqlite3_bind_blob(get, 1, entry->uuid, SEALED_UUID_BYTES,
			  SQLITE_STATIC);
	found = anchord_sql_step(get);
	if (found == -EBADMSG)
		entry->error = found;
	if (found <= 0)
		return entry->error ? 0 : found;
	bytes = sqlite3_column_blob(get, 0);
	entry->error = sqlite3_column_bytes(get, 0) == SEALED_RECORD_BYTES ?
			       sealed_record_decode(bytes, &entry->record) :
			       -EBADMSG;
	sqlite3_reset(get);
	return 0;
}

static int sqlite_load(struct anchord_backend *backend,
		       struct anchord_entry *entries, size_t count)
{
	struct sqlite_store *store = to_store(backend);
	int error;

	/* A transaction saves taking the file's locks for each volume. */
	if (count == 1)
		return load_one(store->statements[GET], entries);
	error = anchord_sql_exec(store->database, "BEGIN");
	for (size_t i = 0; i < count && !error; i++)
		error = load_one(store->statements[GET], &entries[i]);
	return anchord_sql_end(store->database, error);
}

static int sqlite_store(struct anchord_backend *backend,
			struct anchord_entry *const *entries, size_t count)
{
	struct sqlite_store *store = to_store(backend);
	int error = anchord_sql_exec(store->database, "BEGIN IMMEDIATE");
	u8 bytes[SEALED_RECORD_BYTES];

	for (size_t i = 0; i < count && !error; i++) {
		sealed_record_encode(&entries[i]->record, bytes);
		error = anchord_sql_put(store->statements[PUT], ANCHORD_VOLUMES,
					entries[i]->uuid, bytes);
		if (!error)
			error = anchord_sql_put_event(
				store->statements[PUT_EVENT], entries[i]);
		if (!error)
			error = anchord_cargo_put(&store->cargo, entries[i]);
		store->volumes += !entries[i]->loaded_number;
	}
	sealed_wipe(bytes, sizeof(bytes));
	sqlite3_bind_int64(store->statements[REVISE], 1, store->revision + 1);
	if (!error)
		error = anchord_sql_step(store->statements[REVISE]);
	error = anchord_sql_end(store->database, error);
	if (error) {
		store->counted = false;
		return error;
	}
	backend->syncs++;
	store->revision++;
	if (store->running)
		anchord_floor_raise(&store->floor, 0, store->revision);
	return 0;
}

static int sqlite_scan(struct anchord_backend *backend,
		       const struct anchord_scan *scan)
{
	enum query query = scan->table == ANCHORD_VOLUMES ? SCAN : SCAN_EVENTS;

	return anchord_sql_scan(to_store(backend)->statements[query], scan);
}

static int sqlite_count(struct anchord_backend *backend, u64 *volumes)
{
	struct sqlite_store *store = to_store(backend);
	int error = 0;

	if (!store->counted)
		error = anchord_sql_number(store->database,
					   "SELECT count(*) FROM volumes",
					   &store->volumes);
	store->counted = !error;
	if (!error)
		*volumes = store->volumes;
	return error;
}

static int sqlite_load_cargo(struct anchord_backend *backend, const u8 *uuid,
			     struct sealed_record *record,
			     struct sealed_parcel *parcels)
{
	return anchord_cargo_get(&to_store(backend)->cargo, uuid, record,
				 parcels);
}

static int sqlite_check_cargo(struct anchord_backend *backend)
{
	return anchord_cargo_check(&to_store(backend)->cargo);
}

static void sqlite_close(struct anchord_backend *backend)
{
	struct sqlite_store *store = to_store(backend);

	if (store->running)
		anchord_sql_exec(store->database,
				 "UPDATE progress SET running = 0");
	anchord_floor_close(&store->floor);
	anchord_sql_close(store->database);
	free(store);
}

static struct anchord_backend *
open_store(const struct anchord_backend_config *config, const char *file)
{
	struct anchord_sql_schema schema = { file, steps, ARRAY_SIZE(steps),
					     queries, QUERIES };
	struct sqlite_store *store = calloc(1, sizeof(*store));

	if (store)
		store->database =
			anchord_sql_open(config, &schema, store->statements);
	if (!store || !store->database) {
		free(store);
		return NULL;
	}
	store->backend = (struct anchord_backend){
		.load = sqlite_load,
		.store = sqlite_store,
		.scan = sqlite_scan,
		.count = sqlite_count,
		.load_cargo = sqlite_load_cargo,
		.check_cargo = sqlite_check_cargo,
		.close = sqlite_close,
		.carries = !config->declines_cargo,
	};
	if (!anchord_cargo_open(&store->cargo, store->database,
				&store->backend))
		return &store->backend;
	sqlite_close(&store->backend);
	return NULL;
}

/*
 * R29. SQLite takes a missing log for an empty one, and a damaged one for a
 * shorter one. The floor shows both. In case it was left behind along with the
 * log, the main file itself says that it is not whole while a daemon runs.
 */
static int check_latest(struct sqlite_store *store, bool had_log)
{
	const struct anchord_floor *floor = &store->floor;
	u64 running;

	if (anchord_sql_number(store->database, "SELECT revision FROM progress",
			       &store->revision) ||
	    anchord_sql_number(store->database, "SELECT running FROM progress",
			       &running))
		return -EIO;
	if (store->revision < floor->revision)
		sealed_daemon_log(
			"rollback: anchor.db is at revision %llu, and this daemon has seen %llu: anchor.db-wal is lost or damaged, or the database is an older copy; " ANCHORD_FLOOR_CURE,
			store->revision, floor->revision);
	else if (running && !had_log && !floor->file)
		sealed_daemon_log(
			"rollback: anchor.db is a backup, or was moved without anchor.db-wal, which has its last commits; " ANCHORD_FLOOR_CURE);
	else
		return 0;
	return -ESTALE;
}

struct anchord_backend *
anchord_sqlite_open(const struct anchord_backend_config *config)
{
	struct anchord_backend *backend;
	struct sqlite_store *store;
	char path[PATH_MAX];
	struct stat log = {};

	snprintf(path, sizeof(path), "%s/anchor.db-wal", config->state_dir);
	stat(path, &log);
	backend = open_store(config, "anchor.db");
	if (!backend)
		return NULL;
	store = to_store(backend);
	if (!anchord_floor_open(&store->floor, config->state_dir) &&
	    !check_latest(store, log.st_size)) {
		anchord_floor_raise(&store->floor, 0, store->revision);
		store->running = !anchord_sql_exec(
			store->database,
			"UPDATE progress SET running = 1; PRAGMA wal_checkpoint(FULL)");
	}
	if (store->running)
		return backend;
	sqlite_close(backend);
	return NULL;
}

struct anchord_backend *anchord_memory_open(void)
{
	struct anchord_backend_config config = { .may_create = true };

	return open_store(&config, NULL);
}
