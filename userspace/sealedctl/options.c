// SPDX-License-Identifier: GPL-2.0-or-later
#include <popt.h>
#include <stdlib.h>
#include <strings.h>

#include "sealed/control.h"
#include "sealedctl.h"
#include "userspace/lib/units.h"

enum kind {
	KIND_FLAG,
	KIND_TEXT,
	KIND_LABEL,
	KIND_UUID,
	KIND_SIZE,
	KIND_SECONDS,
	KIND_MEGABYTES,
	KIND_KDF_MEMORY,
	KIND_SLOT,
	KIND_SPARE,
	KIND_POLICY,
};

static const struct {
	const char *name, *value_name, *help;
	enum kind kind;
	char letter;
} options[] = {
#define X(id, name, letter, kind, value_name, help) \
	{ name, value_name, help, KIND_##kind, letter },
	OPTIONS(X)
#undef X
};

const char *option_name(enum option option)
{
	return options[option].name;
}

enum option option_find(const char *name)
{
	enum option option = 0;

	while (option < OPTION_COUNT && strcmp(options[option].name, name) != 0)
		option++;
	return option;
}

static bool is_number(const char *text, u64 most, u64 *number)
{
	return !sealed_number_parse(text, number) && *number <= most;
}

static bool is_size(const char *text, u64 unit, u64 least, u64 most,
		    u64 *number)
{
	if (sealed_size_parse(text, unit, number))
		return false;
	*number /= unit;
	return *number >= least && *number <= most;
}

/* Whoever types --spare 10 or --rate 50 does not mean bytes. */
static bool lacks_unit(enum option option, const char *text)
{
	u64 number;

	return (option == OPTION_SPARE || option == OPTION_RATE) &&
	       is_number(text, SEALED_BLOCK_BYTES - 1, &number) && number;
}

static const char *parse_value(struct job *job, enum option option,
			       const char *text)
{
	u64 *number = &job->number[option];

	if (lacks_unit(option, text))
		return "expected a size with its unit, such as 10M or 10G";
	switch (options[option].kind) {
	case KIND_LABEL:
		return strlen(text) < SEALED_NAME_BYTES ?
			       NULL :
			       "a label has at most 63 bytes";
	case KIND_UUID:
		return !sealed_uuid_parse(text, option == OPTION_UUID ?
							job->uuid :
							job->new_uuid) ?
			       NULL :
			       "expected an id such as 8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d";
	case KIND_SIZE:
		return is_size(text, 1, 0, U64_MAX, number) ?
			       NULL :
			       "expected a size such as 512M, 10G or 1.5TiB";
	case KIND_SECONDS:
		return is_number(text, SEALED_MAX_SECONDS, number) ?
			       NULL :
			       "expected whole seconds, from 0 to 86400";
	case KIND_MEGABYTES:
		return is_size(text, 1 << 20, 1, SEALED_MAX_MEMORY_MB, number) ?
			       NULL :
			       "expected MiB, from 1 to 16384";
	case KIND_KDF_MEMORY:
		return is_size(text, 1 << 10, SEALED_KDF_MIN_KIB,
			       SEALED_KDF_MAX_KIB, number) ?
			       NULL :
			       "expected KiB, from 8192 (8M) to 1048576 (1G)";
	case KIND_SLOT:
		return is_number(text, SEALED_KEY_SLOTS - 1, number) ?
			       NULL :
			       "expected a slot from 0 to 7";
	case KIND_SPARE:
		return !sealed_spare_parse(text, &job->sizing) ?
			       NULL :
			       "expected a size such as 2G, a whole percentage up to 100%, or default";
	case KIND_POLICY:
		job->sizing.policy = strcasecmp(text, "fail") ?
					     SEALED_POLICY_COMMIT :
					     SEALED_POLICY_FAIL;
		return !strcasecmp(text, "fail") ||
				       !strcasecmp(text, "commit") ?
			       NULL :
			       "expected fail or commit";
	default:
		return *text ? NULL : "the value is empty";
	}
}

const char *option_set(struct job *job, enum option option, const char *value)
{
	job->given |= BIT_ULL(option);
	job->text[option] = value;
	if (options[option].kind == KIND_FLAG)
		return value ? "it takes no value" : NULL;
	return value ? parse_value(job, option, value) : "it needs a value";
}

static int take_option(struct job *job, enum option option, char *value)
{
	const char *earlier = job->text[option], *problem;
	int code = 0;

	/* Which disk, anchor or key is meant must never be a guess. */
	if (earlier && strcmp(earlier, value) != 0)
		code = fail(EXIT_USAGE, "--%s is given twice%s",
			    option_name(option),
			    option == OPTION_ANCHOR ?
				    "; join addresses with commas" :
				    "");
	free((char *)earlier);
	problem = option_set(job, option, value);
	if (problem)
		code = fail(EXIT_USAGE, "--%s '%s': %s", option_name(option),
			    value, problem);
	return code;
}

int options_parse(struct job *job, int argc, char **argv, const char ***words)
{
	/* The words point into the context, so both last until exit. */
	static struct poptOption table[OPTION_COUNT + 1];
	static poptContext context;
	static const char *none[1];
	int next, code = 0;

	for (int i = 0; i < OPTION_COUNT; i++)
		table[i] = (struct poptOption){
			.longName = options[i].name,
			.shortName = options[i].letter,
			.argInfo = options[i].kind == KIND_FLAG ?
					   POPT_ARG_NONE :
					   POPT_ARG_STRING,
			.val = i + 1,
		};
	context = poptGetContext(NULL, argc, (const char **)argv, table,
				 POPT_CONTEXT_NO_EXEC);
	while ((next = poptGetNextOpt(context)) != -1) {
		if (next < 0)
			code = fail(EXIT_USAGE, "%s: %s; see --help",
				    poptBadOption(context,
						  POPT_BADOPTION_NOALIAS),
				    poptStrerror(next));
		else if (take_option(job, next - 1, poptGetOptArg(context)))
			code = EXIT_USAGE;
	}
	*words = poptGetArgs(context) ?: none;
	return code;
}

void options_print(u64 set)
{
	for (int i = 0; i < OPTION_COUNT; i++) {
		char left[64];

		if (!(set & BIT_ULL(i)))
			continue;
		snprintf(left, sizeof(left), "%s %s", options[i].name,
			 options[i].value_name ?: "");
		if (options[i].letter)
			printf("  -%c,", options[i].letter);
		printf("%*s--%-26s %s\n", options[i].letter ? 1 : 6, "", left,
		       options[i].help);
	}
}

int require(const struct job *job, u64 set)
{
	u64 missing = set & ~job->given;
	enum option first;

	if (!missing)
		return 0;
	first = __ffs64(missing);
	return fail(
		EXIT_USAGE, "%s needs --%s %s%s", job->command->name,
		options[first].name, options[first].value_name,
		first == OPTION_UUID ?
			", as format printed it: the host can swap disks, so the disk's own word does not count" :
			"");
}
