// SPDX-License-Identifier: GPL-2.0-or-later
/* Arguments that come from a line of sealedtab. */
#include "sealedctl.h"
#include "userspace/libsealed/sealedtab.h"

static int apply_entry(struct arguments *args, const char *path,
		       const struct sealed_tab_entry *entry)
{
	u64 wanted = (args->command->options | EVERY_COMMAND_TAKES) &
		     ~args->given;
	bool has_key = given(args, O(KEY_FILE) | O(KEY_COMMAND));
	bool is_ephemeral = sealed_tab_option(entry, "ephemeral");

	if (!strcmp(args->command->name, "provision") &&
	    sealed_tab_option(entry, "readonly"))
		return fail(
			-EINVAL,
			"%s, line %u: readonly: provision maps for writing; use open",
			path, entry->line);
	if (is_ephemeral && !(args->command->options & O(EPHEMERAL)) &&
	    strcmp(args->command->name, "dump") != 0)
		return fail(
			-EINVAL,
			"%s, line %u: %s is ephemeral, and %s needs a persistent volume",
			path, entry->line, entry->name, args->command->name);
	/* On any other line, these are for format. */
	if (!is_ephemeral && !strcmp(args->command->name, "open"))
		wanted &= ~EPHEMERAL_OPTIONS;
	/* The line says how the volume was made, which is what upgrade changes. */
	if (!strcmp(args->command->name, "upgrade"))
		wanted &= ~O(COMPAT);
	/* The line describes the source, not the copy. */
	if (strstr(args->command->operands, "SOURCE"))
		wanted &= ~(FORMAT_OPTIONS & ~O(ENROLL_TOKEN));
	/* For these it would name the slot to change, not the one to try. */
	if (strstr(args->command->name, "-key"))
		wanted &= ~O(KEY_SLOT);
	/* They describe the line's own key. */
	if (has_key)
		wanted &=
			~(O(KEY_COMMAND) | O(KEYFILE_OFFSET) | O(KEYFILE_SIZE));
	for (int i = 0; i < OPTION_COUNT; i++) {
		const char *value = sealed_tab_option(entry, option_name(i));

		if (value && (wanted & BIT_ULL(i)))
			option_set(args, i, value);
	}
	if (entry->key_file && !has_key)
		option_set(args, OPTION_KEY_FILE, entry->key_file);
	args->line_name = entry->name;
	args->device = args->device ?: entry->device;
	return 0;
}

/* A bad line for one volume does not keep the others from opening. */
static const struct sealed_tab_entry *
find_entry(const struct sealed_tab *tab, const char *path, const char *name)
{
	const struct sealed_tab_entry *entry, *found = NULL;

	for (unsigned int i = 0; (entry = sealed_tab_entry(tab, i)); i++) {
		if (entry->problem)
			note("%s, line %u: %s", path, entry->line,
			     entry->problem);
		if (!*entry->name || !strcmp(entry->name, name))
			found = entry;
	}
	return found;
}

int look_up_name(struct arguments *args, const char *name, bool must_exist)
{
	/* The arguments point into it until exit. */
	static struct sealed_tab *tab;
	const char *path = args->text[OPTION_SEALEDTAB] ?: SEALED_TAB_PATH;
	const struct sealed_tab_entry *entry;
	int error = sealed_tab_read(path, &tab);

	if (error && (error != -ENOENT || given(args, O(SEALEDTAB))))
		return fail(error, "%s: %s", path, strerror(-error));
	entry = tab ? find_entry(tab, path, name) : NULL;
	if (entry)
		return entry->problem ? -EINVAL :
					apply_entry(args, path, entry);
	if (!must_exist)
		return 0;
	if (args->name)
		return fail(
			-EINVAL,
			"%s has no line for %s; add one, or give DEVICE and NAME",
			path, name);
	return fail(-ENODEV, "%s is neither a file nor a name in %s", name,
		    path);
}
