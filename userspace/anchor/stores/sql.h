/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the SQLite and TPM stores share of SQLite. Failures are logged, and
 * returned as -EBADMSG for a damaged page and otherwise as -EIO.
 */
#ifndef ANCHORD_SQL_H
#define ANCHORD_SQL_H

#include <sqlite3.h>

#include "backend.h"

struct anchord_sql_schema {
	/* In the state folder; NULL keeps the database in memory. */
	const char *file;
	/* The nth takes the database from user_version n to the next. */
	const char *const *steps;
	int step_count;
	const char *const *queries;
	size_t query_count;
};

/*
 * Prepares one of @statements for each query. A commit is durable. Queries may
 * call checksum(key, value).
 */
sqlite3 *anchord_sql_open(const struct anchord_backend_config *config,
			  const struct anchord_sql_schema *schema,
			  sqlite3_stmt **statements);
/* More of them, which closing frees as well. */
int anchord_sql_prepare(sqlite3 *database, const char *const *queries,
			size_t count, sqlite3_stmt **statements);
/* Accepts NULL. */
void anchord_sql_close(sqlite3 *database);

int anchord_sql_exec(sqlite3 *database, const char *text);
/* 1 with a row, after which the caller resets it; 0 at the end. */
int anchord_sql_step(sqlite3_stmt *statement);
/* Commits, or rolls back after @error. Returns the first error. */
int anchord_sql_end(sqlite3 *database, int error);

/* These bind a key to ?1 and a value to ?2. */
int anchord_sql_put(sqlite3_stmt *statement, enum anchord_table table,
		    const u8 *key, const void *value);
/* Does nothing for an entry without one. */
int anchord_sql_put_event(sqlite3_stmt *statement,
			  const struct anchord_entry *entry);
/* The one number that @text selects. */
int anchord_sql_number(sqlite3 *database, const char *text, u64 *number);
/* For a query of (key, value) from the key ?1, with the limit ?2. */
int anchord_sql_scan(sqlite3_stmt *statement, const struct anchord_scan *scan);

#endif
