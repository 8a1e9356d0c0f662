/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Mappings, through libdevmapper and the kernel's keyring. Calls return 0 or a
 * negative errno: the target's (control.h), -ENXIO for a name that is not in
 * use, -EACCES without privilege, or -ENOPKG without device-mapper.
 */
#ifndef SEALED_MAPPER_H
#define SEALED_MAPPER_H

#include <sys/types.h>

#include "sealed/control.h"
#include "sealed/crypto.h"

#define SEALED_MAPPER_TEXT_BYTES 8192
#define SEALED_SECTOR_BYTES 512
/* How long a shared key waits for dmsetup. */
#define SEALED_SHARED_KEY_SECONDS 900

struct sealed_table {
	u64 sectors;
	char arguments[SEALED_MAPPER_TEXT_BYTES];
};

struct sealed_mapping {
	/* If not, its creation was cut short, and only @device is set. */
	bool is_open;
	bool is_ephemeral;
	dev_t device, disk;
	u8 uuid[SEALED_UUID_BYTES];
	char anchor[SEALED_MAPPER_TEXT_BYTES];
	struct sealed_table table;
	char status[SEALED_MAPPER_TEXT_BYTES];
};

/* Adds to the arguments. -E2BIG if that makes them too long. */
__printf(2, 3) int sealed_table_add(struct sealed_table *table,
				    const char *format, ...);
/* Adds one argument, whatever blanks it has. */
int sealed_table_add_quoted(struct sealed_table *table, const char *text);
/*
 * Loads @key and adds its reference. A @shared key is for the other processes
 * of this session; any other is for the calling thread.
 */
int sealed_table_add_key(struct sealed_table *table,
			 const u8 uuid[SEALED_UUID_BYTES],
			 const u8 key[SEALED_KEY_BYTES], bool shared);
void sealed_key_drop(const u8 uuid[SEALED_UUID_BYTES], bool shared);

/* -EMEDIUMTYPE for another target's mapping. */
int sealed_mapping_query(const char *name, struct sealed_mapping *mapping);
/* Is a volume besides @name held, or waiting for its anchor or disk? */
bool sealed_mapping_other_is_stalled(const char *name);
/* Leaves nothing behind if it fails. */
int sealed_mapping_create(const char *name, const u8 uuid[SEALED_UUID_BYTES],
			  const struct sealed_table *table, bool read_only);
int sealed_mapping_reload(const char *name, const struct sealed_table *table);
/* A reload in steps: clear drops the loaded table, and swap makes it live. */
int sealed_mapping_load(const char *name, const struct sealed_table *table,
			bool read_only);
int sealed_mapping_clear(const char *name);
/* Flushes that wait are not waited for, and go on under the new table. */
int sealed_mapping_swap(const char *name);
int sealed_mapping_remove(const char *name);
/* @reply may be NULL. */
int sealed_mapping_message(const char *name, const char *message,
			   char reply[SEALED_MAPPER_TEXT_BYTES]);
/* Does the kernel refuse our module for its signature? */
bool sealed_module_is_refused(void);

/* For a status or a reply: where @key's value starts, or "" if it has none. */
const char *sealed_field(const char *fields, const char *key);
bool sealed_field_is(const char *fields, const char *key, const char *value);
u64 sealed_field_number(const char *fields, const char *key);

#endif
