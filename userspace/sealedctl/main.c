// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sealedctl.h"
#include "userspace/libsealed/sealedtab.h"

/* The one place where a cause becomes an exit code. */
static int exit_code_of(int error)
{
	switch (-error) {
	case SEALED_ERR_KEY:
	case ENOKEY:
	case EKEYEXPIRED:
	case EACCES:
	case EPERM:
	case EROFS:
		return 2;
	case ENOMEM:
		return 3;
	case SEALED_ERR_NOT_SEALED:
	case SEALED_ERR_OTHER_VOLUME:
	case SEALED_ERR_SHORT_DISK:
	case ENOTBLK:
	case ENODEV:
	case ENXIO:
	case EIO:
		return 4;
	case SEALED_ERR_FENCED:
	case EBUSY:
	case EEXIST:
	case EAGAIN:
		return 5;
	case SEALED_ERR_ROLLBACK:
		return 6;
	case SEALED_ERR_CORRUPT:
		return 7;
	case SEALED_ERR_UNREACHABLE:
		return 8;
	case SEALED_ERR_FALSE_ANCHOR:
	case SEALED_ERR_ANCHOR_BEHIND:
		return 9;
	case SEALED_ERR_NOT_ENROLLED:
	case SEALED_ERR_RETIRED:
		return 10;
	case SEALED_ERR_UNSUPPORTED:
		return 11;
	default:
		return 1;
	}
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *next = commands; *next; next++)
		if (!strcmp((*next)->name, name))
			return *next;
	return NULL;
}

static void print_overview(void)
{
	puts("Usage: sealedctl COMMAND [OPTION...] [OPERAND...]\n\n"
	     "Manages dm-sealed volumes: encrypted disks that notice when they are\n"
	     "changed or rolled back.\n\nCommands:");
	for (const struct command *const *next = commands; *next; next++)
		printf("  %-12s %s\n", (*next)->name, (*next)->summary);
	printf("\nExample:\n  sealedctl %s\n  sealedctl %s\n\n"
	       "See sealedctl COMMAND --help, sealedctl(8) and sealedtab(5).\n",
	       find_command("format")->example, find_command("open")->example);
}

static void print_help(const struct command *command)
{
	printf("Usage: sealedctl %s [OPTION...] %s\n\n%s.\n\nOptions:\n",
	       command->name, command->operands, command->summary);
	options_print(command->options & ~EVERY_COMMAND_TAKES);
	options_print(EVERY_COMMAND_TAKES);
	printf("\nExample:\n  sealedctl %s\n", command->example);
}

static int usage_error(const struct command *command, const char *problem)
{
	return fail(-EINVAL, "%s; usage: sealedctl %s [OPTION...] %s", problem,
		    command->name, command->operands);
}

static const char **place_of(struct arguments *args, const char *operand)
{
	if (strstr(operand, "DEVICE") || strstr(operand, "SOURCE"))
		return &args->device;
	return strstr(operand, "NAME") ? &args->name : &args->file;
}

static int bind_operands(struct arguments *args, const char **words,
			 int word_count)
{
	const struct command *command = args->command;
	char pattern[64], *rest = pattern, *operands[3], *next;
	int count = 0, extra = word_count;

	snprintf(pattern, sizeof(pattern), "%s", command->operands);
	while ((next = strsep(&rest, " ")) && *next && *next != '-') {
		operands[count++] = next;
		extra -= *next != '[';
	}
	if (extra < 0)
		return usage_error(command, "an operand is missing");
	for (int i = 0; i < count; i++)
		if (*operands[i] != '[' || extra-- > 0)
			*place_of(args, operands[i]) = *words++;
	return extra > 0 ? usage_error(command, "there are too many operands") :
			   0;
}

/* What follows "--" is the child's, and was parsed as the last operands. */
static int bind_child(struct arguments *args, int *word_count, char **argv)
{
	int child_count = 0;

	if (!strstr(args->command->operands, "-- COMMAND"))
		return 0;
	while (*argv && strcmp(*argv, "--") != 0)
		argv++;
	args->child = argv + !!*argv;
	while (args->child[child_count])
		child_count++;
	if (!child_count || child_count > *word_count)
		return usage_error(args->command, "put a command after --");
	*word_count -= child_count;
	return 0;
}

static bool is_mapped(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/dev/mapper/%s", name);
	return !access(path, F_OK);
}

static int consult_sealedtab(struct arguments *args)
{
	const char *path = args->device;

	if (!path && args->name && strstr(args->command->operands, "DEVICE"))
		return look_up_name(args, args->name, true);
	if (path && args->name && !given(args, O(UUID) | O(EXPECT)))
		return look_up_name(args, args->name, false);
	if (path && !args->name && sealed_mapping_name_is_valid(path) &&
	    access(path, F_OK)) {
		args->device = NULL;
		if (!strstr(args->command->operands, "|NAME") ||
		    !is_mapped(path))
			return look_up_name(args, path, true);
		args->name = path;
	}
	if (args->command->uses_sealedtab && args->name && !args->device) {
		int error = look_up_name(args, args->name, false);

		/* The mapping knows its own disk. */
		args->device = NULL;
		return error;
	}
	return 0;
}

static int prepare(struct arguments *args, const char **words, char **argv)
{
	const struct command *command = args->command;
	u64 foreign = args->given & ~(command->options | EVERY_COMMAND_TAKES);
	int error, word_count = 0;

	if (foreign)
		return fail(-EINVAL,
			    "%s does not take --%s; see sealedctl %s --help",
			    command->name, option_name(__ffs64(foreign)),
			    command->name);
	while (words[word_count])
		word_count++;
	error = bind_child(args, &word_count, argv);
	if (!error)
		error = bind_operands(args, words, word_count);
	if (!error)
		error = consult_sealedtab(args);
	return error;
}

static void print_message(void *context, enum sealed_message_level level,
			  const char *message)
{
	note("%s", message);
}

static void print_debug(const char *line)
{
	fprintf(stderr, "%s\n", line);
}

static int run(const struct arguments *args)
{
	struct sealed_handle *handle = sealed_handle_new();
	int result = 0;

	if (!handle)
		return fail(-ENOMEM, "%s", strerror(ENOMEM));
	sealed_set_log(handle, print_message, NULL);
	if (given(args, O(VERBOSE)))
		sealed_set_debug_log(print_debug);
	progress_attach(handle, args);
	terminal_attach(handle, args);
	for (int i = 0; !result && i < SEALED_OPTION_COUNT; i++)
		result = sealed_set_option(handle, option_name(i),
					   args->text[i]);
	result = result ?: args->command->run(handle, args);
	sealed_handle_free(handle);
	return result;
}

static int dispatch(struct arguments *args, int argc, char **argv)
{
	const char **words;
	int error = options_parse(args, argc, argv, &words);

	if (*words && !strcmp(*words, "help")) {
		args->given |= O(HELP);
		words++;
	}
	/* Even after a bad option: the command decides the exit code. */
	args->command = *words ? find_command(*words) : NULL;
	if (*words && !args->command)
		return fail(-EINVAL,
			    "no command is called '%s'; see sealedctl --help",
			    *words);
	if (error)
		return error;
	if (given(args, O(VERSION)))
		puts("sealedctl " SEALED_VERSION);
	else if (given(args, O(HELP)))
		args->command ? print_help(args->command) : print_overview();
	else if (!args->command)
		return fail(-EINVAL, "name a command; see sealedctl --help");
	else
		return prepare(args, words + 1, argv) ?: run(args);
	return 0;
}

static void protect_process(void)
{
	int fd;

	/* Or a message could land on a disk that was given a closed number. */
	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	close(fd);
	/* If it were ignored, the exit codes of children would be lost. */
	signal(SIGCHLD, SIG_DFL);
	/* Keeps keys out of core dumps. LeakSanitizer has to trace us. */
#ifndef __SANITIZE_ADDRESS__
	prctl(PR_SET_DUMPABLE, 0);
#endif
}

int main(int argc, char **argv)
{
	static struct arguments args;
	int result;

	protect_process();
	report = json_object_new_object();
	result = dispatch(&args, argc, argv);
	if (json_object_object_length(report))
		print_report(given(&args, O(JSON)));
	result = result ?: flush_output();
	if (result >= 0)
		return result;
	return args.command && args.command->is_wrapper ? EXIT_OWN_FAILURE :
							  exit_code_of(result);
}
