// SPDX-License-Identifier: GPL-2.0-or-later
/* Arguments that come from files: a line of sealedtab, and evidence. */
#include <stdlib.h>
#include <strings.h>

#include "commands.h"
#include "userspace/lib/file.h"
#include "userspace/lib/sealedtab.h"

/* crypttab's words that only the boot process acts on. */
static bool is_for_boot(const char *name)
{
	return !strcmp(name, "noauto") || !strcmp(name, "nofail") ||
	       !strcmp(name, "_netdev") || !strncmp(name, "x-", 2);
}

static enum option find_in_sealedtab(const char *name)
{
	enum option option = option_find(name);

	if (!strcmp(name, "discard"))
		return OPTION_ALLOW_DISCARDS;
	if (!strcmp(name, "read-only"))
		return OPTION_READONLY;
	return SEALEDTAB_OPTIONS & BIT_ULL(option) ? option : OPTION_COUNT;
}

static int apply_entry(struct job *job, const char *path,
		       const struct sealed_tab_entry *entry)
{
	/* Takes what the job does not, so that every option is checked. */
	static struct job unused;
	u64 wanted = (job->command->options | COMMON_OPTIONS) & ~job->given;
	u64 seen = 0;

	/* The line describes the source, not the copy. */
	if (strstr(job->command->operands, "SOURCE"))
		wanted &= ~(FORMAT_OPTIONS & ~O(ENROLL_TOKEN));
	/* For these it would name the slot to change, not the one to try. */
	if (strstr(job->command->name, "-key"))
		wanted &= ~O(KEY_SLOT);
	for (unsigned int i = 0; i < entry->option_count; i++) {
		const struct sealed_tab_option *next = &entry->options[i];
		enum option option = find_in_sealedtab(next->name);
		const char *problem;

		if (is_for_boot(next->name))
			continue;
		if (option == OPTION_COUNT)
			problem = "there is no such option; see sealedtab(5)";
		else if (seen & BIT_ULL(option))
			problem = "it is given twice";
		else if (option == OPTION_READONLY &&
			 job->command == &provision_command)
			problem = "provision maps for writing; use open";
		else
			problem = option_set(wanted & BIT_ULL(option) ? job :
									&unused,
					     option, next->value);
		if (problem)
			return fail(EXIT_USAGE, "%s, line %u: %s: %s", path,
				    entry->line, next->name, problem);
		seen |= BIT_ULL(option);
	}
	if (entry->key_file && !given(job, O(KEY_FILE)))
		option_set(job, OPTION_KEY_FILE, entry->key_file);
	job->device.path = job->device.path ?: entry->device;
	return 0;
}

/* A bad line for one volume does not keep the others from opening. */
static int find_entry(struct sealed_lines *lines, const char *path,
		      const char *name, struct sealed_tab_entry *found)
{
	struct sealed_tab_entry entry;

	while (sealed_tab_next(lines, &entry)) {
		bool matches = !strcmp(entry.name, name);

		if (entry.problem)
			note("%s, line %u: %s", path, entry.line,
			     entry.problem);
		if (!matches && *entry.name)
			continue;
		if (entry.problem)
			return EXIT_USAGE;
		if (found->line)
			return fail(EXIT_USAGE,
				    "%s, line %u: %s is already on line %u",
				    path, entry.line, name, found->line);
		*found = entry;
	}
	return 0;
}

int look_up_name(struct job *job, const char *name, bool must_exist)
{
	/* The job points into both until exit. */
	static struct sealed_tab_entry entry;
	static char *text;
	const char *path = job->text[OPTION_SEALEDTAB] ?: SEALED_TAB_PATH;
	s64 size = sealed_read_file(path, SEALED_LINES_MAX_BYTES, &text);
	struct sealed_lines lines;

	if (size < 0 && (size != -ENOENT || given(job, O(SEALEDTAB))))
		return fail_errno(size, "%s", path);
	if (size >= 0) {
		sealed_lines_start(&lines, text, size);
		if (find_entry(&lines, path, name, &entry))
			return EXIT_USAGE;
	}
	if (entry.line)
		return apply_entry(job, path, &entry);
	if (!must_exist)
		return 0;
	if (job->name)
		return fail(
			EXIT_USAGE,
			"%s has no line for %s; add one, or give DEVICE and NAME",
			path, name);
	return fail(EXIT_WRONG_DEVICE, "%s is neither a file nor a name in %s",
		    name, path);
}

static int read_evidence(struct job *job, const char *value)
{
	bool is_inline = strcasestr(value, "sealed-evidence-v") &&
			 strchr(value, ':') && !strchr(value, '/');
	struct sealed_lines lines;
	struct sealed_line line;
	char *text;
	s64 size;
	int error;

	if (is_inline) {
		text = strdup(value);
		size = text ? (s64)strlen(text) : -ENOMEM;
	} else {
		size = sealed_read_file(value, SEALED_LINES_MAX_BYTES, &text);
	}
	if (size < 0)
		return fail_errno(size, "--expect %s", value);
	sealed_lines_start(&lines, text, size);
	error = sealed_evidence_find(&lines, &job->evidence, &line);
	free(text);
	if (!error)
		return 0;
	return fail(error == -EINVAL ? EXIT_USAGE : EXIT_UNSUPPORTED,
		    "%s, line %u: %s", is_inline ? "--expect" : value,
		    line.number, line.problem);
}

int look_up_evidence(struct job *job)
{
	const char *value = job->text[OPTION_EXPECT];
	int code = value ? read_evidence(job, value) : 0;

	if (code || !value)
		return code;
	if (given(job, O(UUID)) && uuid_compare(job->uuid, job->evidence.uuid))
		return fail(EXIT_WRONG_DEVICE,
			    "the evidence is for another volume than --uuid");
	/* It comes from the operator, so it names the volume as --uuid does. */
	uuid_copy(job->uuid, job->evidence.uuid);
	job->given |= O(UUID);
	return 0;
}
