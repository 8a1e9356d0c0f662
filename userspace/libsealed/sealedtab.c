// SPDX-License-Identifier: GPL-2.0-or-later
#include "sealedtab.h"

#include <blkid/blkid.h>
#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "file.h"
#include "lines.h"
#include "userspace/platform/socket.h"
#include "values.h"

#define MAX_ENTRIES 4096

enum {
	NAME,
	DEVICE,
	KEY_FILE,
	OPTIONS,
	FIELDS
};

static const struct {
	const char *name;
	const char *alias;
	enum sealed_value_kind kind;
	bool is_boolean; /* a flag that also takes yes or no, as in crypttab */
} options[] = {
#define OPTION(text, value, ...)                                        \
	{                                                               \
		.name = text, .kind = SEALED_VALUE_##value, __VA_ARGS__ \
	}
	OPTION("allow-discards", FLAG, .alias = "discard"),
	OPTION("anchor", TEXT),
	OPTION("anchor-heartbeat", SECONDS),
	OPTION("anchor-pubkey", TEXT),
	OPTION("anchor-timeout", TIMEOUT),
	OPTION("cache-mb", MEGABYTES),
	OPTION("cleaner-rate", RATE),
	OPTION("compat", RELEASE),
	OPTION("disk-timeout", SECONDS),
	OPTION("enroll-token", TEXT),
	OPTION("ephemeral", FLAG),
	OPTION("headless", FLAG, .is_boolean = true),
	OPTION("key-command", TEXT),
	OPTION("key-slot", SLOT, .alias = "keyslot"),
	OPTION("keyfile-offset", SIZE),
	OPTION("keyfile-size", SIZE),
	OPTION("label", LABEL),
	OPTION("no-cleaner", FLAG),
	OPTION("noauto", FLAG, .is_boolean = true),
	OPTION("nofail", FLAG, .is_boolean = true),
	OPTION("on-spare-full", POLICY),
	OPTION("panic-on-corruption", FLAG),
	OPTION("pbkdf-memory", KDF_MEMORY),
	OPTION("queue-mb", MEGABYTES),
	OPTION("readonly", FLAG, .alias = "read-only"),
	OPTION("restart-on-corruption", FLAG),
	OPTION("sector-size", SECTOR_SIZE),
	OPTION("spare", SPARE),
	OPTION("swap", FLAG),
	OPTION("timeout", TIMEOUT),
	OPTION("tmp", OPTIONAL_TEXT),
	OPTION("tries", COUNT),
	OPTION("uuid", UUID),
	OPTION("wait", SECONDS),
	OPTION("x-mkfs", TEXT),
	OPTION("x-systemd.device-timeout", TIMEOUT),
#undef OPTION
};

/* crypttab's other words, for what is always so or makes no difference here. */
static const char idle_words[] =
	"_netdev auto defaults fail loud luks no-read-workqueue "
	"no-write-workqueue noearly quiet same-cpu-crypt "
	"submit-from-crypt-cpus verify";

struct entry {
	struct sealed_tab_entry public;
	const char *values[ARRAY_SIZE(options)];
	char *link; /* for UUID= and its kin */
	char problem[192];
};

struct sealed_tab {
	unsigned int count;
	struct entry *entries[MAX_ENTRIES];
	char text[];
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

/* The first problem is the one to tell. */
static __printf(2, 3) void refuse(struct entry *entry, const char *format, ...)
{
	va_list arguments;

	if (entry->public.problem)
		return;
	va_start(arguments, format);
	vsnprintf(entry->problem, sizeof(entry->problem), format, arguments);
	va_end(arguments);
	entry->public.problem = entry->problem;
}

static bool is_among(const char *word, const char *words)
{
	size_t length;

	for (; *words; words += length + !!words[length]) {
		length = strcspn(words, " ");
		if (length == strlen(word) && !strncasecmp(word, words, length))
			return true;
	}
	return false;
}

/* Turns \040 into a space, as fstab does, and with @as_udev also \x20. */
static char *unescape(char *text, bool as_udev)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		char digits[4] = { 0 };
		unsigned long code = 0;

		if (*from == '\\' && strspn(from + 1, "01234567") >= 3)
			code = strtoul(memcpy(digits, from + 1, 3), NULL, 8);
		else if (as_udev && !strncmp(from, "\\x", 2) &&
			 isxdigit((u8)from[2]) && isxdigit((u8)from[3]))
			code = strtoul(memcpy(digits, from + 2, 2), NULL, 16);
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

static int find_option(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!strcmp(name, options[i].name) ||
		    (options[i].alias && !strcmp(name, options[i].alias)))
			return i;
	return -ENOENT;
}

const char *sealed_tab_option(const struct sealed_tab_entry *entry,
			      const char *name)
{
	int index = find_option(name);

	return index < 0 ? NULL : ((const struct entry *)entry)->values[index];
}

static void set_option(struct entry *entry, const char *name, const char *value)
{
	int index = find_option(name);
	const char *problem;
	u64 number;

	if (index < 0) {
		if (strncmp(name, "x-", 2) != 0 && !is_among(name, idle_words))
			refuse(entry,
			       "%.40s: there is no such option; see sealedtab(5)",
			       name);
		return;
	}
	if (options[index].is_boolean && value) {
		if (is_among(value, "no false off 0"))
			return;
		if (is_among(value, "yes true on 1"))
			value = NULL;
	}
	problem = sealed_value_parse(options[index].kind, value, &number);
	/* Which disk, anchor or key is meant must never be a guess. */
	if (value && entry->values[index])
		problem = "it is given twice";
	if (problem)
		refuse(entry, "%s: %s", name, problem);
	entry->values[index] = value ?: "";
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

static void parse_options(struct entry *entry, char *text)
{
	while (text) {
		char *value = take_option(&text), *name = strsep(&value, "=");

		for (char *next = name; *next; next++)
			*next = *next == '_' && next != name ?
					'-' :
					tolower((u8)*next);
		if (*name || value)
			set_option(entry, name,
				   value ? unescape(value, false) : NULL);
	}
}

static void check_filesystem(struct entry *entry, const char *option)
{
	for (const char *next = sealed_tab_option(&entry->public, option);
	     next && *next; next++)
		if (!isalnum((u8)*next))
			refuse(entry,
			       "%s takes a filesystem's type, such as %s=ext4",
			       option, option);
}

/* A line that also speaks of a lasting volume must not cost that its data. */
static void check_ephemeral(struct entry *entry)
{
	static const char lasting[] =
		"anchor anchor-heartbeat anchor-pubkey anchor-timeout compat enroll-token key-command key-slot "
		"keyfile-offset keyfile-size on-spare-full pbkdf-memory readonly uuid x-mkfs";
	struct sealed_tab_entry *line = &entry->public;
	const char *tmp = sealed_tab_option(line, "tmp");
	const char *swap = sealed_tab_option(line, "swap");

	if (!tmp && !swap && !sealed_tab_option(line, "ephemeral"))
		return;
	entry->values[find_option("ephemeral")] = "";
	if (tmp && !*tmp)
		entry->values[find_option("tmp")] = "ext4";
	if (tmp && swap)
		refuse(entry, "choose one of swap and tmp");
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (entry->values[i] && is_among(options[i].name, lasting))
			refuse(entry,
			       "%s is for a persistent volume, and swap, tmp and ephemeral make a new one at each open",
			       options[i].name);
	if (line->key_file &&
	    !is_among(line->key_file, "/dev/urandom /dev/random"))
		refuse(entry,
		       "an ephemeral volume draws its own key: write none for the key file");
	line->key_file = NULL;
}

static void check_key(struct entry *entry)
{
	const struct sealed_tab_entry *line = &entry->public;
	const char *command = sealed_tab_option(line, "key-command");

	if (command && line->key_file)
		refuse(entry, "with key-command, write none for the key file");
	if (sealed_tab_option(line, "headless") && sealed_tab_asks(line))
		refuse(entry,
		       "headless never asks, so it needs a key file or key-command");
}

static void check_options(struct entry *entry)
{
	const struct sealed_tab_entry *line = &entry->public;
	const char *anchor = sealed_tab_option(line, "anchor");
	const char *type = sealed_tab_option(line, "x-mkfs");
	int error = anchor ? sealed_addresses_check(anchor) : 0;

	if (error)
		refuse(entry, "anchor: %s", sealed_socket_explain(error));
	check_filesystem(entry, "x-mkfs");
	check_filesystem(entry, "tmp");
	if (type && sealed_tab_option(line, "readonly"))
		refuse(entry, "x-mkfs writes: leave out either it or readonly");
	if (sealed_tab_option(line, "panic-on-corruption") &&
	    sealed_tab_option(line, "restart-on-corruption"))
		refuse(entry,
		       "choose one of panic-on-corruption and restart-on-corruption");
	check_ephemeral(entry);
	check_key(entry);
}

/* Sets @entry->link to the link that udev makes for @value in @folder. */
static int name_link(struct entry *entry, const char *folder, char *value)
{
	/* libblkid writes past a buffer that is too small, and then says so. */
	char encoded[(NAME_MAX + 2) * sizeof("\\x00")];

	unescape(value, true);
	for (char *next = value; strstr(folder, "uuid") && *next; next++)
		*next = tolower((u8)*next);
	if (!*value || strlen(value) > NAME_MAX ||
	    blkid_encode_string(value, encoded, sizeof(encoded))) {
		refuse(entry, "the device's %s is empty or too long", folder);
		return 0;
	}
	if (asprintf(&entry->link, "/dev/disk/by-%s/%s", folder, encoded) < 0) {
		entry->link = NULL;
		return -ENOMEM;
	}
	entry->public.device = entry->link;
	return 0;
}

static int parse_device(struct entry *entry, char *text)
{
	static const char *const tags[] = { "uuid", "partuuid", "label",
					    "partlabel" };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		size_t length = strlen(tags[i]);

		if (!strncasecmp(text, tags[i], length) && text[length] == '=')
			return name_link(entry, tags[i], text + length + 1);
	}
	entry->public.device = unescape(text, false);
	if (strlen(text) >= PATH_MAX)
		refuse(entry, "the device's path is too long");
	return 0;
}

/* As blkid prints it, and fstab takes it: UUID="8b0f...". */
static void unquote_tag(char *text)
{
	char *quote = strstr(text, "=\"");
	size_t length = quote ? strlen(quote + 2) : 0;

	if (*text != '/' && length && quote[length + 1] == '"') {
		memmove(quote + 1, quote + 2, length - 1);
		quote[length] = '\0';
	}
}

static int parse_line(struct entry *entry, struct sealed_line *line)
{
	char **fields = line->fields;

	entry->public.line = line->number;
	entry->public.name = fields[NAME] ?: "";
	entry->public.problem = line->problem;
	if (!sealed_mapping_name_is_valid(entry->public.name))
		refuse(entry,
		       "a name has up to 127 letters, digits and #+-.:=@_");
	if (line->field_count < FIELDS)
		refuse(entry,
		       "expected NAME DEVICE KEY-FILE OPTIONS, with none for no key file");
	if (line->field_count > FIELDS)
		refuse(entry,
		       "more than four fields: join options with commas alone, and write a space as \\040");
	if (entry->public.problem)
		return 0;

	unquote_tag(fields[DEVICE]);
	for (int i = DEVICE; i < FIELDS; i++)
		if (strpbrk(fields[i], "\"'"))
			refuse(entry,
			       "quotes have no meaning here: leave them out, and write a space as \\040");
	if (!is_among(fields[KEY_FILE], "none -"))
		entry->public.key_file = unescape(fields[KEY_FILE], false);
	parse_options(entry, fields[OPTIONS]);
	check_options(entry);
	return parse_device(entry, fields[DEVICE]);
}

/* Neither of two lines with one name is the right one to guess. */
static void check_against_earlier(struct sealed_tab *tab, struct entry *entry)
{
	const char *name = entry->public.name;

	for (struct entry **earlier = tab->entries; *earlier != entry;
	     earlier++) {
		if (!*name)
			refuse(*earlier, "line %u cannot be read",
			       entry->public.line);
		if (strcmp((*earlier)->public.name, name) != 0)
			continue;
		refuse(entry, "%s is already on line %u", name,
		       (*earlier)->public.line);
		refuse(*earlier, "%s is on line %u too", name,
		       entry->public.line);
	}
}

static int add_entry(struct sealed_tab *tab, struct sealed_line *line)
{
	struct entry *entry;
	int error;

	if (tab->count == MAX_ENTRIES)
		return -EFBIG;
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	tab->entries[tab->count++] = entry;
	error = parse_line(entry, line);
	check_against_earlier(tab, entry);
	return error;
}

int sealed_tab_parse(const void *text, size_t size, struct sealed_tab **result)
{
	struct sealed_tab *tab = calloc(1, sizeof(*tab) + size + 1);
	struct sealed_lines lines;
	struct sealed_line line;
	int error = 0;

	*result = NULL;
	if (!tab)
		return -ENOMEM;
	sealed_lines_start(&lines, memcpy(tab->text, text, size), size);
	while (!error && sealed_lines_next(&lines, &line))
		error = add_entry(tab, &line);
	if (error)
		sealed_tab_free(tab);
	else
		*result = tab;
	return error;
}

int sealed_tab_read(const char *path, struct sealed_tab **tab)
{
	char *text;
	s64 size = sealed_read_file(path, SEALED_LINES_MAX_BYTES, &text);
	int error;

	*tab = NULL;
	if (size < 0)
		return size;
	error = sealed_tab_parse(text, size, tab);
	free(text);
	return error;
}

void sealed_tab_free(struct sealed_tab *tab)
{
	for (unsigned int i = 0; tab && i < tab->count; i++) {
		free(tab->entries[i]->link);
		free(tab->entries[i]);
	}
	free(tab);
}

const struct sealed_tab_entry *sealed_tab_entry(const struct sealed_tab *tab,
						unsigned int index)
{
	return index < tab->count ? &tab->entries[index]->public : NULL;
}
