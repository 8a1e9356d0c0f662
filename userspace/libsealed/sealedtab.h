/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads /etc/sealedtab; see sealedtab(5). Every check of a line is made here,
 * so that the boot and sealedctl cannot disagree about one.
 */
#ifndef SEALED_SEALEDTAB_H
#define SEALED_SEALEDTAB_H

#include <stdbool.h>
#include <stddef.h>

#define SEALED_TAB_PATH "/etc/sealedtab"
#define SEALED_MAPPING_NAME_BYTES 128

struct sealed_tab;

/* It and its strings last as long as the table. */
struct sealed_tab_entry {
	unsigned int line;
	const char *name; /* empty if the whole file is unreadable as text */
	const char *problem; /* if set, the rest is not to be used */
	const char *device; /* a path, also for UUID= and its kin */
	const char *key_file; /* NULL: ask, unless the options say otherwise */
};

/*
 * A bad line is an entry with a problem, and does not hide the others. -EFBIG
 * is for more than 1 MiB or 4096 entries.
 */
int sealed_tab_read(const char *path, struct sealed_tab **tab);
int sealed_tab_parse(const void *text, size_t size, struct sealed_tab **tab);
/* Accepts NULL. */
void sealed_tab_free(struct sealed_tab *tab);

/* In the order of the file, and NULL past the last. */
const struct sealed_tab_entry *sealed_tab_entry(const struct sealed_tab *tab,
						unsigned int index);
/*
 * The value of an option, by its first name in sealedtab(5), which is that of
 * sealedctl's flag. NULL if the line does not have it, and "" for a flag.
 */
const char *sealed_tab_option(const struct sealed_tab_entry *entry,
			      const char *name);

/* Does its key have to be typed? */
static inline bool sealed_tab_asks(const struct sealed_tab_entry *entry)
{
	return !entry->key_file && !sealed_tab_option(entry, "key-command") &&
	       !sealed_tab_option(entry, "ephemeral");
}

/* Would udev give it a node under that very name? */
bool sealed_mapping_name_is_valid(const char *name);

#endif
