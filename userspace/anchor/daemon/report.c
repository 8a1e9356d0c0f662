// SPDX-License-Identifier: GPL-2.0-or-later
#include "report.h"

#include <openssl/crypto.h>
#include <stdio.h>
#include <time.h>
#include <uuid/uuid.h>

#include "upkeep.h"
#include "userspace/platform/keyfile.h"

/* Commits wait while a page is made. */
#define PAGE_ROWS 256

struct page {
	struct anchord *anchord;
	enum anchord_table table;
	/* NULL for all volumes. */
	const u8 *volume;
	json_object *object, *items;
};

static void add_text(json_object *object, const char *name, const char *text)
{
	json_object_object_add(object, name, json_object_new_string(text));
}

static void add_number(json_object *object, const char *name, u64 number)
{
	json_object_object_add(object, name, json_object_new_uint64(number));
}

static void add_hex(json_object *object, const char *name, const u8 *data,
		    size_t size)
{
	char text[2 * SEALED_DIGEST_BYTES + 1];

	add_text(object, name, sealed_text_hex(data, size, text));
}

/* Named as `sealedctl status` names them. */
static void add_register(json_object *object,
			 const struct sealed_register *value)
{
	add_number(object, "writer_epoch", value->epoch);
	add_number(object, "anchored_seq", value->sequence);
	add_number(object, "position", value->position);
	add_hex(object, "root", value->digest, sizeof(value->digest));
}

static const char *route_name(enum sealed_route route)
{
	return route == SEALED_ROUTE_ENCLAVE ? "enclave" : "direct";
}

static void describe_volume(struct anchord *anchord, json_object *item,
			    const u8 *uuid, const u8 *bytes)
{
	struct sealed_record record;

	if (sealed_record_decode(bytes, &record)) {
		add_text(item, "state", "damaged");
		return;
	}
	add_text(item, "state",
		 record.call == SEALED_ANCHOR_RETIRE ? "retired" :
		 sealed_record_is_lost(&record)	     ? "damaged" :
						       "active");
	add_text(item, "route", route_name(record.route));
	add_register(item, &record.value);
	add_text(item, "last_call", sealed_anchor_call_name(record.call));
	add_number(item, "changes", record.number);
	if (!anchord_load_cargo(anchord, uuid, &record, NULL))
		add_number(item, "parcels", record.cargo.count);
	if (*sealed_record_token(&record))
		add_text(item, "token", record.token);
	sealed_wipe(&record, sizeof(record));
}

static void add_time(json_object *item, u64 unix_time_us)
{
	time_t seconds = unix_time_us / 1000000;
	struct tm parts = {};
	char text[48];
	size_t length;

	gmtime_r(&seconds, &parts);
	length = strftime(text, sizeof(text), "%FT%T", &parts);
	snprintf(text + length, sizeof(text) - length, ".%06lluZ",
		 unix_time_us % 1000000);
	add_text(item, "time", text);
}

static void describe_event(json_object *item, const struct anchord_event *event)
{
	char peer[sizeof(event->peer) + 1] = "";
	json_object *before = NULL;
	struct sealed_register value;

	if (sealed_get16(event->version) != ANCHORD_EVENT_VERSION) {
		add_text(item, "event", "damaged");
		return;
	}
	add_time(item, sealed_get64(event->unix_time_us));
	add_text(item, "event", sealed_anchor_call_name(event->call));
	add_text(item, "route", route_name(event->route));
	add_text(item, "peer", memcpy(peer, event->peer, sizeof(event->peer)));
	sealed_register_decode(event->after, &value);
	add_register(item, &value);
	if (!sealed_is_zero(event->before, sizeof(event->before))) {
		before = json_object_new_object();
		sealed_register_decode(event->before, &value);
		add_register(before, &value);
	}
	json_object_object_add(item, "before", before);
}

static int add_row(void *context, const u8 *key, const void *value)
{
	struct page *page = context;
	char uuid[UUID_STR_LEN];
	json_object *item;

	if (page->volume && uuid_compare(key, page->volume))
		return -ECANCELED;
	if (json_object_array_length(page->items) == PAGE_ROWS) {
		add_hex(page->object, "next", key,
			anchord_key_bytes(page->table));
		return 0;
	}
	item = json_object_new_object();
	if (!item || json_object_array_add(page->items, item))
		return -ENOMEM;
	uuid_unparse_lower(key, uuid);
	add_text(item, "uuid", uuid);
	if (page->table == ANCHORD_VOLUMES)
		describe_volume(page->anchord, item, key, value);
	else
		describe_event(item, value);
	return 0;
}

int anchord_report_page(struct anchord *anchord, enum anchord_table table,
			const char *from, const char *volume,
			json_object *object)
{
	u8 uuid[SEALED_UUID_BYTES] = {}, key[ANCHORD_EVENT_KEY_BYTES] = {};
	struct page page = { anchord, table, volume ? uuid : NULL, object,
			     NULL };
	struct anchord_scan scan = { table, key, PAGE_ROWS + 1, add_row,
				     &page };
	int error;

	if (volume && uuid_parse(volume, uuid))
		return -EINVAL;
	memcpy(key, uuid, sizeof(uuid));
	if (from && *from &&
	    !OPENSSL_hexstr2buf_ex(key, sizeof(key), NULL, from, '\0'))
		return -EINVAL;
	page.items = json_object_new_array();
	if (!page.items || json_object_object_add(object, "items", page.items))
		return -ENOMEM;
	error = anchord->backend->scan(anchord->backend, &scan);
	return error == -ECANCELED ? 0 : error;
}

int anchord_report_tokens(struct anchord *anchord, json_object *page)
{
	const struct sealed_service *service = &anchord->identity.service;
	json_object *items;

	if (anchord_count(anchord) ||
	    (anchord->volumes > anchord->roster.members &&
	     anchord_check_all(anchord)))
		return -EIO;
	items = json_object_new_array();
	if (!items || json_object_object_add(page, "items", items))
		return -ENOMEM;
	for (size_t i = 0; i < service->named_token_count; i++) {
		const struct sealed_named_token *token =
			&service->named_tokens[i];
		json_object *item = json_object_new_object();

		if (!item || json_object_array_add(items, item))
			return -ENOMEM;
		add_text(item, "token", token->name);
		add_number(item, "volumes",
			   anchord_roster_used(&anchord->roster, token->name));
		add_number(item, "quota", token->quota);
	}
	return 0;
}

static const char *find_trouble(struct anchord *anchord)
{
	struct anchord_entry probe = {};
	int error = anchord_load(anchord, &probe, 1) ?: anchord_count(anchord);

	sealed_wipe(&probe, sizeof(probe));
	if (error)
		return ANCHORD_NO_ANSWER;
	if (anchord->stats.writes_fail)
		return "the last write to the store failed; see the daemon's log";
	if (anchord->stats.damaged_pages)
		return ANCHORD_DAMAGED_PAGES;
	if (anchord->roster.damaged)
		return "a record is damaged; the daemon's log names it, and `repair` and then a restore cure it";
	return NULL;
}

void anchord_report_health(struct anchord *anchord, json_object *health)
{
	const struct sealed_server_stats *server =
		sealed_server_stats(anchord->server);
	const struct anchord_backend *backend = anchord->backend;
	const struct anchord_stats *stats = &anchord->stats;
	const char *trouble = find_trouble(anchord);

	add_text(health, "state", trouble ? "failing" : "ok");
	add_text(health, "state_reason", trouble ?: "");
	add_text(health, "version", SEALED_VERSION);
	add_text(health, "store", anchord->store_name);
	add_number(health, "volumes", anchord->volumes);
	add_number(health, "max_volumes", anchord->max_volumes);
	add_number(health, "connections", server->connections);
	add_number(health, "commits", stats->changes[SEALED_ANCHOR_ADVANCE]);
	add_number(health, "carried_commits", stats->carried_commits);
	add_number(health, "store_syncs", backend->syncs);
	add_number(health, "store_errors", stats->store_errors);
	add_number(health, "damaged_records", anchord->roster.damaged);
	if (backend->tpm_counter) {
		add_number(health, "tpm_counter", backend->tpm_counter);
		add_number(health, "tpm_increments", backend->tpm_increments);
	}
}
