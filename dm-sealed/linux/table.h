/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table line, decoded. control.h has its grammar. */
#ifndef SEALED_TABLE_H
#define SEALED_TABLE_H

#include "sealed/anchor.h"
#include "sealed/control.h"
#include "words.h"

/* As in a sockaddr_un. */
#define SEALED_ENDPOINT_NAME_BYTES 108

enum sealed_transport {
	SEALED_TRANSPORT_UNIX,
	SEALED_TRANSPORT_TCP,
	SEALED_TRANSPORT_VSOCK,
};

struct sealed_endpoint {
	enum sealed_transport transport;
	/* A path, or an IP address without brackets, which socket.c checks. */
	char name[SEALED_ENDPOINT_NAME_BYTES];
	u32 cid;
	u32 port;
};

enum sealed_on_corruption {
	SEALED_CORRUPTION_FAILS_READ,
	SEALED_CORRUPTION_PANICS,
	SEALED_CORRUPTION_RESTARTS,
};

struct sealed_table {
	bool ephemeral; /* and so with no key, id or anchor */
	bool has_spare;
	struct sealed_sizing sizing; /* of an ephemeral volume */

	struct sealed_key_name key;
	u8 uuid[SEALED_UUID_BYTES];
	u32 anchor_count;
	struct sealed_endpoint anchors[SEALED_MAX_ANCHORS];

	bool allow_discards, no_cleaner;
	enum sealed_on_corruption on_corruption;
	bool small_sectors; /* of 512 bytes */
	u32 cache_mb, queue_mb; /* 0: the engine's default */
	u32 timeout_seconds, heartbeat_seconds, disk_timeout_seconds;
	u64 cleaner_rate; /* bytes per second; 0: no limit */
	bool has_expect;
	u8 expect[SEALED_REGISTER_BYTES];
};

static inline u32 sealed_sector_bytes(const struct sealed_table *table)
{
	return table->small_sectors ? 512 : SEALED_BLOCK_BYTES;
}

/**
 * sealed_table_parse() - Decode a table line.
 * @argc: The number of words.
 * @argv: The words, which are cut up. The first, the device, is left alone.
 * @table: The result.
 *
 * Return: NULL, or a constant string that says what is wrong.
 */
const char *sealed_table_parse(unsigned int argc, char **argv,
			       struct sealed_table *table);

#endif
