// SPDX-License-Identifier: GPL-2.0-or-later

#include "compat.h"
#include "table.h"

#define FIXED_ARGUMENTS 4

static const char *parse_uuid(const char *word, struct sealed_table *table)
{
	uuid_t uuid;

	if (strlen(word) != UUID_STRING_LEN || uuid_parse(word, &uuid))
		return "The volume's id must be a UUID with hyphens";
	export_uuid(table->uuid, &uuid);
	return NULL;
}

/* Cuts ":PORT" off the end of @text. */
static bool split_port(char *text, u32 *port)
{
	char *colon = strrchr(text, ':');

	if (!colon)
		return false;
	*colon = '\0';
	return !kstrtou32(colon + 1, 10, port);
}

static const char *parse_tcp(char *text, struct sealed_endpoint *endpoint)
{
	bool bracketed;

	endpoint->transport = SEALED_TRANSPORT_TCP;
	if (!split_port(text, &endpoint->port) || !endpoint->port ||
	    endpoint->port > U16_MAX)
		return "A TCP anchor needs a port from 1 to 65535: tcp:ADDRESS:PORT";
	bracketed = text[0] == '[' && text[strlen(text) - 1] == ']';
	if (bracketed) {
		text[strlen(text) - 1] = '\0';
		text++;
	}
	if (bracketed != !!strchr(text, ':') ||
	    !sealed_copy_word(endpoint->name, text, sizeof(endpoint->name)))
		return "A TCP anchor needs an IPv4 address, or an IPv6 address in brackets";
	return NULL;
}

static const char *parse_vsock(char *text, struct sealed_endpoint *endpoint)
{
	endpoint->transport = SEALED_TRANSPORT_VSOCK;
	if (!split_port(text, &endpoint->port) ||
	    kstrtou32(text, 10, &endpoint->cid))
		return "A vsock anchor needs two numbers: vsock:CID:PORT";
	return NULL;
}

static const char *parse_unix(const char *text,
			      struct sealed_endpoint *endpoint)
{
	endpoint->transport = SEALED_TRANSPORT_UNIX;
	if (text[0] != '/' ||
	    !sealed_copy_word(endpoint->name, text, sizeof(endpoint->name)))
		return "A Unix anchor needs an absolute path of at most 107 bytes, with no spaces";
	return NULL;
}

static const char *parse_endpoint(char *text, struct sealed_endpoint *endpoint)
{
	const char *transport = strsep(&text, ":");

	if (text && !strcmp(transport, "unix"))
		return parse_unix(text, endpoint);
	if (text && !strcmp(transport, "tcp"))
		return parse_tcp(text, endpoint);
	if (text && !strcmp(transport, "vsock"))
		return parse_vsock(text, endpoint);
	return "An anchor is unix:PATH, tcp:ADDRESS:PORT or vsock:CID:PORT";
}

static const char *parse_anchors(char *list, struct sealed_table *table)
{
	const char *problem = NULL;

	if (!strcmp(list, SEALED_NO_ANCHOR))
		return NULL;
	while (list && !problem) {
		if (table->anchor_count == SEALED_MAX_ANCHORS)
			return "At most 16 anchor addresses are allowed";
		problem =
			parse_endpoint(strsep(&list, ","),
				       &table->anchors[table->anchor_count++]);
	}
	return problem;
}

static const char *set_on_corruption(struct sealed_table *table,
				     enum sealed_on_corruption action)
{
	if (table->on_corruption && table->on_corruption != action)
		return "Choose one of panic_on_corruption and restart_on_corruption";
	table->on_corruption = action;
	return NULL;
}

static const char *parse_megabytes(const char *text, u32 *value)
{
	if (kstrtou32(text, 10, value) || !*value ||
	    *value > SEALED_MAX_MEMORY_MB)
		return "cache_mb and queue_mb take a number from 1 to 16384";
	return NULL;
}

static const char *parse_seconds(const char *text, u32 *value)
{
	if (kstrtou32(text, 10, value) || *value > SEALED_MAX_SECONDS)
		return "anchor_timeout, anchor_heartbeat and disk_timeout take seconds from 0 to 86400";
	return NULL;
}

static const char *parse_rate(const char *text, u64 *value)
{
	if (kstrtou64(text, 10, value))
		return "cleaner_rate takes bytes per second, or 0 for no limit";
	return NULL;
}

static const char *parse_sector_size(const char *text, bool *small)
{
	*small = !strcmp(text, "512");
	if (!*small && strcmp(text, "4096") != 0)
		return "sector_size takes 512 or 4096";
	return NULL;
}

static const char *parse_expect(const char *text, struct sealed_table *table)
{
	if (strlen(text) != 2 * sizeof(table->expect) ||
	    hex2bin(table->expect, text, sizeof(table->expect)))
		return "expect takes a register as 112 hex digits";
	table->has_expect = true;
	return NULL;
}

static const char *parse_flag(const char *word, struct sealed_table *table)
{
	if (!strcmp(word, SEALED_OPT_ALLOW_DISCARDS)) {
		table->allow_discards = true;
		return NULL;
	}
	if (!strcmp(word, SEALED_OPT_NO_CLEANER)) {
		table->no_cleaner = true;
		return NULL;
	}
	if (!strcmp(word, SEALED_OPT_EPHEMERAL)) {
		table->ephemeral = true;
		return NULL;
	}
	if (!strcmp(word, SEALED_OPT_PANIC))
		return set_on_corruption(table, SEALED_CORRUPTION_PANICS);
	if (!strcmp(word, SEALED_OPT_RESTART))
		return set_on_corruption(table, SEALED_CORRUPTION_RESTARTS);
	return "Unknown option";
}

static const char *parse_option(char *value, struct sealed_table *table)
{
	const char *name = strsep(&value, ":");

	if (!value)
		return parse_flag(name, table);
	if (!strcmp(name, SEALED_OPT_CACHE_MB))
		return parse_megabytes(value, &table->cache_mb);
	if (!strcmp(name, SEALED_OPT_QUEUE_MB))
		return parse_megabytes(value, &table->queue_mb);
	if (!strcmp(name, SEALED_OPT_ANCHOR_TIMEOUT))
		return parse_seconds(value, &table->timeout_seconds);
	if (!strcmp(name, SEALED_OPT_ANCHOR_HEARTBEAT))
		return parse_seconds(value, &table->heartbeat_seconds);
	if (!strcmp(name, SEALED_OPT_DISK_TIMEOUT))
		return parse_seconds(value, &table->disk_timeout_seconds);
	if (!strcmp(name, SEALED_OPT_CLEANER_RATE))
		return parse_rate(value, &table->cleaner_rate);
	if (!strcmp(name, SEALED_OPT_SECTOR_SIZE))
		return parse_sector_size(value, &table->small_sectors);
	if (!strcmp(name, SEALED_OPT_SPARE)) {
		table->has_spare = true;
		return sealed_parse_spare(value, &table->sizing);
	}
	if (!strcmp(name, SEALED_OPT_EXPECT))
		return parse_expect(value, table);
	return "Unknown option";
}

static const char *parse_options(unsigned int argc, char **argv,
				 struct sealed_table *table)
{
	const char *problem = NULL;
	u32 count;

	if (argc && (kstrtou32(argv[0], 10, &count) || count != argc - 1))
		return "The number after the anchor must count the options that follow it";
	for (unsigned int i = 1; i < argc && !problem; i++)
		problem = parse_option(argv[i], table);
	return problem;
}

static const char *parse_identity(char **argv, struct sealed_table *table)
{
	const char *problem = sealed_parse_key(argv[1], &table->key) ?:
				      parse_uuid(argv[2], table)     ?:
				      parse_anchors(argv[3], table);

	if (problem)
		return problem;
	if (!table->anchor_count && !table->has_expect)
		return "Only a table with the expect option may leave out the anchor";
	if (table->has_spare)
		return "Only an ephemeral volume takes spare from its table: send resize";
	return NULL;
}

static const char *check_ephemeral(char **argv,
				   const struct sealed_table *table)
{
	for (unsigned int i = 1; i < FIXED_ARGUMENTS; i++)
		if (strcmp(argv[i], "-") != 0)
			return "An ephemeral volume has no key, id or anchor: give - for each";
	if (table->has_expect || table->timeout_seconds ||
	    table->heartbeat_seconds != SEALED_DEFAULT_HEARTBEAT_SECONDS)
		return "An ephemeral volume takes no expect, anchor_timeout or anchor_heartbeat";
	return NULL;
}

const char *sealed_table_parse(unsigned int argc, char **argv,
			       struct sealed_table *table)
{
	const char *problem;

	memset(table, 0, sizeof(*table));
	table->heartbeat_seconds = SEALED_DEFAULT_HEARTBEAT_SECONDS;
	table->disk_timeout_seconds = SEALED_DEFAULT_DISK_TIMEOUT_SECONDS;
	table->sizing.spare_rule = SEALED_SPARE_PERCENT;
	table->sizing.spare_value = SEALED_DEFAULT_EPHEMERAL_SPARE_PERCENT;
	if (argc < FIXED_ARGUMENTS)
		return "Expected <device> <key> <uuid> <anchor> [<#options> <option>...]";
	problem = parse_options(argc - FIXED_ARGUMENTS, argv + FIXED_ARGUMENTS,
				table);
	if (problem)
		return problem;
	return table->ephemeral ? check_ephemeral(argv, table) :
				  parse_identity(argv, table);
}
