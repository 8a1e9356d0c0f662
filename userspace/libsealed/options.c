// SPDX-License-Identifier: GPL-2.0-or-later
/* A handle keeps its options as text. Each call reads those that it takes. */
#include <stdlib.h>

#include "file.h"
#include "handle.h"
#include "lines.h"
#include "units.h"
#include "values.h"

static const struct {
	const char *name, *value_name;
	enum sealed_value_kind kind;
} known[] = {
#define X(id, name, letter, kind, value_name, help) \
	{ name, value_name, SEALED_VALUE_##kind },
	SEALED_OPTIONS(X)
#undef X
};

/* Returns what is wrong with @value, or NULL. */
static const char *parse(struct options *options, int option, const char *value)
{
	enum sealed_value_kind kind = known[option].kind;
	const char *text = kind == SEALED_VALUE_FLAG && !*value ? NULL : value;
	const char *problem =
		sealed_value_parse(kind, text, &options->number[option]);

	if (problem)
		return problem;
	options->given |= BIT_ULL(option);
	options->text[option] = text;
	if (kind == SEALED_VALUE_UUID)
		sealed_uuid_parse(value, option == OPTION_UUID ?
						 options->uuid :
						 options->new_uuid);
	else if (kind == SEALED_VALUE_SPARE)
		sealed_spare_parse(value, &options->sizing);
	else if (kind == SEALED_VALUE_POLICY)
		options->sizing.policy = options->number[option];
	else if (kind == SEALED_VALUE_RELEASE)
		options->sizing.features = options->number[option] &
					   SEALED_DEFAULT_FEATURES;
	return NULL;
}

int sealed_set_option(struct sealed_handle *handle, const char *option,
		      const char *value)
{
	struct options unused = { 0 };
	const char *problem;
	char *copy;
	int i = 0;

	while (i < SEALED_OPTION_COUNT && strcmp(known[i].name, option) != 0)
		i++;
	if (i == SEALED_OPTION_COUNT)
		return fail(handle, -EINVAL,
			    "no option is called '%s'; see libsealed(3)",
			    option);
	problem = value ? parse(&unused, i, value) : NULL;
	if (problem)
		return fail(handle, -EINVAL, "--%s '%s': %s", option, value,
			    problem);
	copy = value ? strdup(value) : NULL;
	if (value && !copy)
		return fail_errno(handle, -ENOMEM, "--%s", option);
	free(handle->values[i]);
	handle->values[i] = copy;
	return 0;
}

static int read_evidence(struct sealed_handle *handle, const char *value)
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
		return fail_errno(handle, size, "--expect %s", value);
	sealed_lines_start(&lines, text, size);
	error = sealed_evidence_find(&lines, &handle->options.evidence, &line);
	free(text);
	if (!error)
		return 0;
	return fail(handle, error, "%s, line %u: %s",
		    is_inline ? "--expect" : value, line.number, line.problem);
}

static int take_evidence(struct sealed_handle *handle)
{
	struct options *options = &handle->options;
	int error = read_evidence(handle, options->text[OPTION_EXPECT]);

	if (error)
		return error;
	if (given(handle, O(UUID)) &&
	    uuid_compare(options->uuid, options->evidence.uuid))
		return fail(handle, -SEALED_ERR_OTHER_VOLUME,
			    "the evidence is for another volume than --uuid");
	/* It comes from the operator, so it names the volume as --uuid does. */
	uuid_copy(options->uuid, options->evidence.uuid);
	options->given |= O(UUID);
	return 0;
}

int options_load(struct sealed_handle *handle, u64 taken)
{
	handle->options = (struct options){
		.sizing.policy = SEALED_POLICY_AUTO,
		.sizing.features = SEALED_DEFAULT_FEATURES,
		.number[OPTION_DISK_TIMEOUT] =
			SEALED_DEFAULT_DISK_TIMEOUT_SECONDS,
	};
	for (int i = 0; i < SEALED_OPTION_COUNT; i++)
		if (handle->values[i] && (taken & BIT_ULL(i)))
			parse(&handle->options, i, handle->values[i]);
	if (handle->options.number[OPTION_SECTOR_SIZE] == SEALED_SECTOR_BYTES)
		handle->options.sizing.features |= SEALED_FEATURE_SECTOR_512;
	if (given(handle, O(KEY_FILE)) && given(handle, O(KEY_COMMAND)))
		return fail(handle, -EINVAL,
			    "choose one of --key-file and --key-command");
	if (given(handle, O(PANIC)) && given(handle, O(RESTART)))
		return fail(
			handle, -EINVAL,
			"choose one of --panic-on-corruption and --restart-on-corruption");
	return given(handle, O(EXPECT)) ? take_evidence(handle) : 0;
}

int require(const struct sealed_handle *handle, u64 set)
{
	u64 missing = set & ~handle->options.given;
	int first;

	if (!missing)
		return 0;
	first = __ffs64(missing);
	return fail(
		handle, -EINVAL, "%s needs --%s %s%s", handle->call,
		known[first].name, known[first].value_name,
		first == OPTION_UUID ?
			", as format printed it: the host can swap disks, so the disk's own word does not count" :
			"");
}

int forbid(const struct sealed_handle *handle, u64 set, const char *reason)
{
	u64 present = set & handle->options.given;

	return present ? fail(handle, -EINVAL, "leave out --%s: %s",
			      known[__ffs64(present)].name, reason) :
			 0;
}
