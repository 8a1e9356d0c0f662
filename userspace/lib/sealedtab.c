// SPDX-License-Identifier: GPL-2.0-or-later
#include "sealedtab.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
	NAME,
	DEVICE,
	KEY_FILE,
	OPTIONS,
	FIELDS
};

bool sealed_mapping_name_is_valid(const char *name)
{
	size_t length = strlen(name);

	for (const char *next = name; *next; next++)
		if (!isascii(*next) ||
		    (!isalnum(*next) && !strchr("#+-.:=@_", *next)))
			return false;
	return length && length < SEALED_MAPPING_NAME_BYTES &&
	       strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
	       strcmp(name, "control") != 0;
}

/* Turns \040 into a space, as fstab does. */
static char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		char digits[4] = { 0 };
		unsigned long code = 0;

		if (*from == '\\' && strspn(from + 1, "01234567") >= 3)
			code = strtoul(memcpy(digits, from + 1, 3), NULL, 8);
		if (code && code <= 0xff) {
			*to = code;
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return text;
}

static bool is_address(const char *text)
{
	return !strncmp(text, "unix:", 5) || !strncmp(text, "tcp:", 4) ||
	       !strncmp(text, "vsock:", 6);
}

/* The commas of anchor=tcp:a:1,tcp:b:1 belong to the value. */
static char *take_option(char **text)
{
	char *option = *text, *comma = strchr(option, ',');

	while (comma && is_address(comma + 1))
		comma = strchr(comma + 1, ',');
	if (comma)
		*comma = '\0';
	*text = comma ? comma + 1 : NULL;
	return option;
}

static const char *split_options(char *text, struct sealed_tab_entry *entry)
{
	while (text) {
		char *value = take_option(&text), *name = strsep(&value, "=");

		if (!*name && !value)
			continue;
		if (entry->option_count == SEALED_TAB_MAX_OPTIONS)
			return "there are more than 32 options";
		for (char *next = name; *next; next++)
			*next = *next == '_' && next != name ?
					'-' :
					tolower((unsigned char)*next);
		entry->options[entry->option_count++] =
			(struct sealed_tab_option){ name,
						    value ? unescape(value) :
							    NULL };
	}
	return NULL;
}

/* UUID= and its kin name the links that udev makes. */
static bool find_device(char *text, struct sealed_tab_entry *entry)
{
	static const char *const tags[][2] = {
		{ "UUID=", "/dev/disk/by-uuid/" },
		{ "PARTUUID=", "/dev/disk/by-partuuid/" },
		{ "LABEL=", "/dev/disk/by-label/" },
		{ "PARTLABEL=", "/dev/disk/by-partlabel/" },
	};
	const char *folder = "";

	for (size_t i = 0; !*folder && i < ARRAY_SIZE(tags); i++) {
		if (strncasecmp(text, tags[i][0], strlen(tags[i][0])) != 0)
			continue;
		folder = tags[i][1];
		text += strlen(tags[i][0]);
	}
	for (char *next = text; strstr(folder, "uuid") && *next; next++)
		*next = tolower((unsigned char)*next);
	return snprintf(entry->device, PATH_MAX, "%s%s", folder, text) <
	       PATH_MAX;
}

static const char *parse_fields(char **fields, unsigned int count,
				struct sealed_tab_entry *entry)
{
	if (!sealed_mapping_name_is_valid(entry->name))
		return "a name has up to 127 letters, digits and #+-.:=@_";
	if (count < FIELDS)
		return "expected NAME DEVICE KEY-FILE OPTIONS, with none for no key file";
	if (count > FIELDS)
		return "more than four fields: join options with commas alone, and write a space as \\040";
	if (strpbrk(fields[DEVICE], "\"'") ||
	    strpbrk(fields[KEY_FILE], "\"'") || strpbrk(fields[OPTIONS], "\"'"))
		return "quotes have no meaning here: leave them out, and write a space as \\040";
	if (!find_device(unescape(fields[DEVICE]), entry))
		return "the device's path is too long";
	if (strcasecmp(fields[KEY_FILE], "none") != 0 &&
	    strcmp(fields[KEY_FILE], "-") != 0)
		entry->key_file = unescape(fields[KEY_FILE]);
	return split_options(fields[OPTIONS], entry);
}

bool sealed_tab_next(struct sealed_lines *lines, struct sealed_tab_entry *entry)
{
	struct sealed_line line;

	if (!sealed_lines_next(lines, &line))
		return false;
	*entry = (struct sealed_tab_entry){
		.line = line.number,
		.name = line.fields[NAME] ?: "",
	};
	entry->problem =
		line.problem ?:
			       parse_fields(line.fields, line.field_count, entry);
	return true;
}
