// SPDX-License-Identifier: GPL-2.0-or-later
#include "roster.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <uuid/uuid.h>

/* Any id that falls on a damaged page of SQLite's looks damaged. */
#define MAX_DAMAGED 100000

struct anchord_tally {
	char token[SEALED_TOKEN_NAME_BYTES];
	u64 volumes;
};

struct anchord_guess {
	struct sealed_record record;
	u64 revision;
};

/* A tree, since clients choose the ids. Each is its member's first field. */
static int compare(const void *a, const void *b)
{
	return memcmp(a, b, SEALED_UUID_BYTES);
}

struct anchord_member *anchord_roster_find(struct anchord_roster *roster,
					   const u8 *uuid)
{
	struct anchord_member **found = tfind(uuid, &roster->tree, compare);

	return found ? *found : NULL;
}

static struct anchord_member *add(struct anchord_roster *roster, const u8 *uuid)
{
	struct anchord_member *member = calloc(1, sizeof(*member));

	if (!member)
		return NULL;
	uuid_copy(member->uuid, uuid);
	if (!tsearch(member, &roster->tree, compare)) {
		free(member);
		return NULL;
	}
	roster->members++;
	return member;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct anchord_tally *find_tally(const struct anchord_roster *roster,
					const char *token)
{
	struct anchord_tally **found =
		tfind(token, &roster->tallies, compare_names);

	return found ? *found : NULL;
}

u64 anchord_roster_used(const struct anchord_roster *roster, const char *token)
{
	const struct anchord_tally *tally = find_tally(roster, token);

	return tally ? tally->volumes : 0;
}

static struct anchord_tally *add_tally(struct anchord_roster *roster,
				       const char *token)
{
	struct anchord_tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	snprintf(tally->token, sizeof(tally->token), "%s", token);
	if (tsearch(tally, &roster->tallies, compare_names))
		return tally;
	free(tally);
	return NULL;
}

static void count_against(struct anchord_roster *roster,
			  struct anchord_member *member, const char *token)
{
	if (member->tally)
		member->tally->volumes--;
	member->tally = NULL;
	if (*token)
		member->tally = find_tally(roster, token) ?:
					add_tally(roster, token);
	if (member->tally)
		member->tally->volumes++;
}

static void report_damage(const u8 *uuid, bool repaired)
{
	char name[UUID_STR_LEN];

	uuid_unparse_lower(uuid, name);
	sealed_daemon_log_limited(
		"the record of %s is damaged%s", name,
		repaired ?
			" and repaired; restore the volume" :
			", or from a later release; run `sealed-anchorctl repair`, and then restore the volume");
}

bool anchord_roster_note(struct anchord_roster *roster, const u8 *uuid,
			 const struct sealed_record *record)
{
	struct anchord_member *member = anchord_roster_find(roster, uuid);
	bool retired = record && record->call == SEALED_ANCHOR_RETIRE;
	bool damaged = !record || (sealed_record_is_lost(record) && !retired);
	bool had_seat = member && member->route;

	if (!member &&
	    (damaged ? roster->damaged < MAX_DAMAGED : record->number))
		member = add(roster, uuid);
	if (!member)
		return false;
	if (damaged && !member->damaged)
		report_damage(uuid, record);
	if (record)
		count_against(roster, member,
			      retired ? "" : sealed_record_token(record));
	roster->damaged += damaged - member->damaged;
	member->damaged = damaged;
	member->route = damaged || retired ? 0 : record->route;
	if (member->route == SEALED_ROUTE_DIRECT &&
	    !sealed_equal(member->key, record->key, sizeof(member->key))) {
		memcpy(member->key, record->key, sizeof(member->key));
		member->is_rekeyed = true;
	}
	return member->route && !had_seat;
}

void anchord_roster_remember(struct anchord_roster *roster,
			     const struct anchord_entry *entry)
{
	struct anchord_member *member =
		entry->revision ? anchord_roster_find(roster, entry->uuid) :
				  NULL;

	if (member && !member->guess)
		member->guess = malloc(sizeof(*member->guess));
	if (member && member->guess)
		*member->guess = (struct anchord_guess){ entry->record,
							 entry->revision };
}

void anchord_roster_guess(struct anchord_roster *roster,
			  struct anchord_entry *entry)
{
	const struct anchord_member *member =
		anchord_roster_find(roster, entry->uuid);

	if (!member || !member->guess)
		return;
	entry->record = member->guess->record;
	entry->revision = member->guess->revision;
}

static void free_member(void *argument)
{
	struct anchord_member *member = argument;

	if (member->guess)
		sealed_wipe(member->guess, sizeof(*member->guess));
	free(member->guess);
	sealed_wipe(member, sizeof(*member));
	free(member);
}

void anchord_roster_destroy(struct anchord_roster *roster)
{
	tdestroy(roster->tree, free_member);
	tdestroy(roster->tallies, free);
}
