// SPDX-License-Identifier: GPL-2.0-or-later
#include "sql.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "sealed/crypto.h"
#include "userspace/platform/daemon.h"

#define BUSY_TIMEOUT_MS 1000

static const char *cure(int code)
{
	switch (code) {
	case SQLITE_FULL:
		return "; free some space on the state disk";
	case SQLITE_IOERR:
	case SQLITE_READONLY:
	case SQLITE_CANTOPEN:
		return "; the state disk may be full, read-only or failing";
	case SQLITE_CORRUPT:
		return "; stop the daemon and run `sealed-anchorctl salvage`";
	case SQLITE_BUSY:
		return "; another program is writing to it";
	default:
		return "";
	}
}

static int fail(sqlite3 *database)
{
	sealed_daemon_log_limited("store %s: %s%s",
				  sqlite3_db_filename(database, "main") ?: "",
				  sqlite3_errmsg(database),
				  cure(sqlite3_errcode(database)));
	return sqlite3_errcode(database) == SQLITE_CORRUPT ? -EBADMSG : -EIO;
}

int anchord_sql_exec(sqlite3 *database, const char *text)
{
	return sqlite3_exec(database, text, NULL, NULL, NULL) ? fail(database) :
								0;
}

int anchord_sql_step(sqlite3_stmt *statement)
{
	int code = sqlite3_step(statement);
	int error;

	if (code == SQLITE_ROW)
		return 1;
	error = code == SQLITE_DONE ? 0 : fail(sqlite3_db_handle(statement));
	sqlite3_reset(statement);
	return error;
}

int anchord_sql_end(sqlite3 *database, int error)
{
	if (!error)
		error = anchord_sql_exec(database, "COMMIT");
	if (!sqlite3_get_autocommit(database))
		anchord_sql_exec(database, "ROLLBACK");
	return error;
}

int anchord_sql_number(sqlite3 *database, const char *text, u64 *number)
{
	sqlite3_stmt *query;
	int found;

	if (sqlite3_prepare_v2(database, text, -1, &query, NULL))
		return fail(database);
	found = anchord_sql_step(query);
	*number = found > 0 ? sqlite3_column_int64(query, 0) : 0;
	sqlite3_finalize(query);
	return min_t(int, found, 0);
}

/* SQLite checks no page's contents. Rows of another size get NULL. */
static void checksum(sqlite3_context *context, int count, sqlite3_value **row)
{
	u8 bytes[SEALED_UUID_BYTES + SEALED_RECORD_BYTES];

	if (sqlite3_value_bytes(row[0]) != SEALED_UUID_BYTES ||
	    sqlite3_value_bytes(row[1]) != SEALED_RECORD_BYTES)
		return;
	memcpy(bytes, sqlite3_value_blob(row[0]), SEALED_UUID_BYTES);
	memcpy(bytes + SEALED_UUID_BYTES, sqlite3_value_blob(row[1]),
	       SEALED_RECORD_BYTES);
	sqlite3_result_int64(context, sealed_checksum(bytes, sizeof(bytes)));
	sealed_wipe(bytes, sizeof(bytes));
}

/* In one transaction, so that a kill leaves either version whole. */
static int prepare_schema(sqlite3 *database, const char *path,
			  const struct anchord_sql_schema *schema,
			  bool may_create)
{
	u64 version, latest = schema->step_count;
	int error =
		anchord_sql_number(database, "PRAGMA user_version", &version);
	char pragma[48];

	if (error || version == latest)
		return error;
	if (version > latest || (!version && !may_create)) {
		sealed_daemon_log("%s %s", path,
				  version ? "is from a later release: upgrade" :
					    "has been emptied: put it back");
		return -EIO;
	}
	error = anchord_sql_exec(database, "BEGIN");
	while (!error && version < latest)
		error = anchord_sql_exec(database, schema->steps[version++]);
	snprintf(pragma, sizeof(pragma), "PRAGMA user_version = %llu", latest);
	return anchord_sql_end(database,
			       error ?: anchord_sql_exec(database, pragma));
}

/* SQLite would make it readable by all, and its journal likewise. */
static int touch_privately(const char *path, bool may_create)
{
	int fd = open(path, O_RDWR | O_CLOEXEC | (may_create ? O_CREAT : 0),
		      0600);

	if (fd >= 0)
		return close(fd);
	sealed_daemon_log(
		"cannot open %s: %m%s", path,
		errno == ENOENT ?
			"; put it back, give the --store that anchor.key belongs to, or use a new --state and restore each volume" :
			"");
	return -EIO;
}

int anchord_sql_prepare(sqlite3 *database, const char *const *queries,
			size_t count, sqlite3_stmt **statements)
{
	for (size_t i = 0; i < count; i++)
		if (sqlite3_prepare_v2(database, queries[i], -1, &statements[i],
				       NULL))
			return fail(database);
	return 0;
}

sqlite3 *anchord_sql_open(const struct anchord_backend_config *config,
			  const struct anchord_sql_schema *schema,
			  sqlite3_stmt **statements)
{
	char path[PATH_MAX] = ":memory:";
	sqlite3 *database;
	int error;

	if (schema->file) {
		snprintf(path, sizeof(path), "%s/%s", config->state_dir,
			 schema->file);
		if (touch_privately(path, config->may_create))
			return NULL;
	}
	error = sqlite3_open_v2(path, &database,
				SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
				NULL);
	if (error || sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS) ||
	    sqlite3_create_function(database, "checksum", 2, SQLITE_UTF8, NULL,
				    checksum, NULL, NULL))
		error = fail(database);
	/*
	 * A backup may come back with a rollback journal, under which a power
	 * cut can undo the last commit even at this level of syncing.
	 */
	if (!error)
		error = anchord_sql_exec(database,
					 "PRAGMA journal_mode = WAL;"
					 "PRAGMA synchronous = FULL;"
					 "PRAGMA cache_size = -24576");
	if (!error)
		error = prepare_schema(database, path, schema,
				       config->may_create);
	/* A killed daemon's last commit may be readable, yet not on the disk. */
	if (!error)
		error = anchord_sql_exec(database,
					 "PRAGMA wal_checkpoint(FULL)");
	if (!error)
		error = anchord_sql_prepare(database, schema->queries,
					    schema->query_count, statements);
	if (!error)
		return database;
	anchord_sql_close(database);
	return NULL;
}

void anchord_sql_close(sqlite3 *database)
{
	sqlite3_stmt *statement;

	while (database && (statement = sqlite3_next_stmt(database, NULL)))
		sqlite3_finalize(statement);
	sqlite3_close(database);
}

int anchord_sql_put(sqlite3_stmt *statement, enum anchord_table table,
		    const u8 *key, const void *value)
{
	sqlite3_bind_blob(statement, 1, key, anchord_key_bytes(table),
			  SQLITE_STATIC);
	sqlite3_bind_blob(statement, 2, value, anchord_value_bytes(table),
			  SQLITE_STATIC);
	return anchord_sql_step(statement);
}

int anchord_sql_put_event(sqlite3_stmt *statement,
			  const struct anchord_entry *entry)
{
	u8 key[ANCHORD_EVENT_KEY_BYTES];

	if (!entry->has_event)
		return 0;
	anchord_event_key(entry->uuid, &entry->event, key);
	return anchord_sql_put(statement, ANCHORD_EVENTS, key, &entry->event);
}

int anchord_sql_scan(sqlite3_stmt *statement, const struct anchord_scan *scan)
{
	static const struct anchord_event damaged;
	int key_bytes = anchord_key_bytes(scan->table);
	int value_bytes = anchord_value_bytes(scan->table);
	int result;

	sqlite3_bind_blob(statement, 1, scan->from, key_bytes,
			  SQLITE_TRANSIENT);
	sqlite3_bind_int(statement, 2, scan->limit);
	while ((result = anchord_sql_step(statement)) > 0) {
		const void *found = sqlite3_column_blob(statement, 0);
		const void *value = sqlite3_column_blob(statement, 1);
		int size = sqlite3_column_bytes(statement, 0);
		u8 key[ANCHORD_EVENT_KEY_BYTES] = {};

		if (found)
			memcpy(key, found, min_t(int, size, key_bytes));
		if (size != key_bytes ||
		    sqlite3_column_bytes(statement, 1) != value_bytes)
			value = &damaged;
		result = scan->visit(scan->context, key, value);
		if (result)
			break;
	}
	sqlite3_reset(statement);
	return result;
}
