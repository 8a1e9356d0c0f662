// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "anchorctl.h"

#define BUSY_TIMEOUT_MS 10000
#define DATABASE "anchor.db"
#define DRAFT "unfinished.db"

static void check(sqlite3 *database, int code)
{
	if (code != SQLITE_OK && code != SQLITE_DONE)
		errx(EXIT_UNREACHABLE, "%s: %s",
		     sqlite3_db_filename(database, "main") ?: DATABASE,
		     sqlite3_errmsg(database));
}

static void run(sqlite3 *database, const char *text)
{
	check(database, sqlite3_exec(database, text, NULL, NULL, NULL));
}

static const char *join(char path[PATH_MAX], const char *dir, const char *name)
{
	snprintf(path, PATH_MAX, "%s/%s", dir, name);
	return path;
}

static sqlite3 *open_in(const char *dir, const char *name, int flags)
{
	char path[PATH_MAX];
	sqlite3 *database;
	int code =
		sqlite3_open_v2(join(path, dir, name), &database, flags, NULL);

	check(database,
	      code ?: sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS));
	return database;
}

static sqlite3_stmt *prepare(sqlite3 *database, const char *text)
{
	sqlite3_stmt *statement;

	check(database,
	      sqlite3_prepare_v2(database, text, -1, &statement, NULL));
	return statement;
}

static void finish_draft(const char *dir)
{
	int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || syncfs(folder) ||
	    renameat(folder, DRAFT, folder, DATABASE) || fsync(folder))
		anchorctl_exit_errno(-errno, dir);
	close(folder);
}

/* One snapshot, the log's commits included, which holds no commit up. */
void anchorctl_copy_database(const char *from, const char *to)
{
	sqlite3 *database = open_in(from, DATABASE, SQLITE_OPEN_READONLY);
	sqlite3_stmt *vacuum = prepare(database, "VACUUM INTO ?1");
	char path[PATH_MAX];

	sqlite3_bind_text(vacuum, 1, join(path, to, DRAFT), -1, SQLITE_STATIC);
	check(database, sqlite3_step(vacuum));
	sqlite3_finalize(vacuum);
	sqlite3_close(database);
	/* R29: the daemon will move on, so this must never pass for the latest. */
	database = open_in(to, DRAFT, SQLITE_OPEN_READWRITE);
	run(database, "UPDATE progress SET running = 1");
	sqlite3_close(database);
	finish_draft(to);
}

/* Copies the rows up to the first damaged page, and says if there was none. */
static bool copy_rows(sqlite3_stmt *get, sqlite3_stmt *put)
{
	int code;

	while ((code = sqlite3_step(get)) == SQLITE_ROW) {
		for (int i = 0; i < sqlite3_column_count(get); i++)
			sqlite3_bind_value(put, i + 1,
					   sqlite3_column_value(get, i));
		check(sqlite3_db_handle(put), sqlite3_step(put));
		sqlite3_reset(put);
	}
	if (code != SQLITE_CORRUPT)
		check(sqlite3_db_handle(get), code);
	sqlite3_reset(get);
	return code == SQLITE_DONE;
}

/* With @ids, once for each id that this selects from the new database. */
static bool copy(sqlite3 *old, const char *select, sqlite3 *new,
		 const char *insert, const char *ids)
{
	sqlite3_stmt *get = prepare(old, select), *put = prepare(new, insert);
	sqlite3_stmt *each = prepare(new, ids ?: "SELECT 0");
	bool whole = true;
	int code;

	while ((code = sqlite3_step(each)) == SQLITE_ROW) {
		if (ids)
			sqlite3_bind_value(get, 1,
					   sqlite3_column_value(each, 0));
		whole &= copy_rows(get, put);
	}
	check(new, code);
	sqlite3_finalize(each);
	sqlite3_finalize(put);
	sqlite3_finalize(get);
	return whole;
}

static int run_in(void *database, int count, char **columns, char **names)
{
	run(database, columns[0]);
	return 0;
}

/*
 * Each table names every volume, so a whole one says what to look for beyond the
 * other's damage. A volume that keeps only its events then counts as damaged.
 */
static void copy_tables(sqlite3 *old, sqlite3 *new)
{
	static const char volume[] = "REPLACE INTO volumes VALUES (?, ?, ?)";
	static const char event[] = "REPLACE INTO events VALUES (?, ?)";
	bool volumes = copy(old, "SELECT * FROM volumes", new, volume, NULL);
	bool events = copy(old, "SELECT * FROM events", new, event, NULL);

	/* R30: a volume that neither table names would be unknown. */
	if (!(volumes || events) ||
	    !copy(old, "SELECT * FROM progress", new,
		  "INSERT INTO progress VALUES (?, ?)", NULL))
		errx(EXIT_UNREACHABLE,
		     "too much is damaged; start a new anchor, and restore each volume");
	if (!volumes)
		copy(old, "SELECT * FROM volumes WHERE uuid = ?1", new, volume,
		     "SELECT DISTINCT substr(key, 1, 16) FROM events");
	if (!events)
		copy(old,
		     "SELECT * FROM events WHERE key BETWEEN ?1 AND CAST(?1 || x'ff' AS BLOB)",
		     new, event, "SELECT uuid FROM volumes");
}

/* One at a time, so that a damaged page costs only its own. */
static void copy_cargo(sqlite3 *old, sqlite3 *new)
{
	/* A store that only an earlier release has run has no such table. */
	if (!sqlite3_table_column_metadata(new, NULL, "cargo", NULL, NULL, NULL,
					   NULL, NULL, NULL))
		copy(old, "SELECT * FROM cargo WHERE uuid = ?1", new,
		     "REPLACE INTO cargo VALUES (?, ?, ?, ?)",
		     "SELECT uuid FROM volumes");
}

void anchorctl_salvage_database(const char *state_dir)
{
	sqlite3 *old = open_in(state_dir, DATABASE, SQLITE_OPEN_READWRITE),
		*new;
	char path[PATH_MAX], kept[PATH_MAX];

	/* This empties and removes the log, which would not fit the new file. */
	run(old, "PRAGMA journal_mode = DELETE");
	unlink(join(path, state_dir, DRAFT));
	new = open_in(state_dir, DRAFT,
		      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	run(new, "PRAGMA journal_mode = OFF; BEGIN");
	check(old,
	      sqlite3_exec(
		      old,
		      "SELECT sql FROM sqlite_schema WHERE sql NOTNULL UNION ALL "
		      "SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version",
		      run_in, new, NULL));
	copy_tables(old, new);
	copy_cargo(old, new);
	run(new, "COMMIT");
	sqlite3_close(new);
	sqlite3_close(old);
	if (link(join(path, state_dir, DATABASE),
		 join(kept, state_dir, "damaged.db")) &&
	    errno != EEXIST)
		anchorctl_exit_errno(-errno, kept);
	finish_draft(state_dir);
}
