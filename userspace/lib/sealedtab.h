/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Splits /etc/sealedtab into entries; see sealedtab(5). What the options mean
 * is up to the caller.
 */
#ifndef SEALED_SEALEDTAB_H
#define SEALED_SEALEDTAB_H

#include <limits.h>

#include "lines.h"

#define SEALED_TAB_PATH "/etc/sealedtab"
#define SEALED_TAB_MAX_OPTIONS 32
#define SEALED_MAPPING_NAME_BYTES 128

struct sealed_tab_option {
	const char *name; /* in lower case, with "-" for "_" unless it leads */
	const char *value; /* NULL without "=" */
};

/* Its strings point into the text. */
struct sealed_tab_entry {
	unsigned int line;
	const char *problem; /* if set, only @line and @name are */
	const char *name;
	char device[PATH_MAX]; /* a path, also for UUID= and its kin */
	const char *key_file; /* NULL: ask */
	struct sealed_tab_option options[SEALED_TAB_MAX_OPTIONS];
	unsigned int option_count;
};

/* False at the end. A bad line does not hide those after it. */
bool sealed_tab_next(struct sealed_lines *lines,
		     struct sealed_tab_entry *entry);

/* Would udev give it a node under that very name? */
bool sealed_mapping_name_is_valid(const char *name);

#endif
