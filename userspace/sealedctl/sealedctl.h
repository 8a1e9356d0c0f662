/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sealedctl turns a command line into one call of libsealed, and its result into
 * output. Here too an int is a negative errno that has been explained.
 */
#ifndef SEALEDCTL_H
#define SEALEDCTL_H

#include <json-c/json.h>
#include <signal.h>
#include <stdio.h>

#include "userspace/libsealed/private.h"

/* The options that do not concern the library, in the form of its own. */
/* clang-format off */
#define OWN_OPTIONS(X) \
X(ASK_PASSWORD, "ask-password", 0, FLAG, NULL, "Get passphrases from systemd-ask-password") \
X(BATCH_MODE, "batch-mode", 'q', FLAG, NULL, "Ask for no confirmation, and show no progress") \
X(HELP, "help", 'h', FLAG, NULL, "Show this help") \
X(JSON, "json", 0, FLAG, NULL, "Print JSON") \
X(PROMETHEUS, "prometheus", 0, FLAG, NULL, "Print Prometheus metrics") \
X(SEALEDTAB, "sealedtab", 0, TEXT, "FILE", "Look names up here (/etc/sealedtab)") \
X(TIMEOUT, "timeout", 0, TIMEOUT, "SECONDS", "How long to wait for a passphrase (for ever)") \
X(TRIES, "tries", 0, COUNT, "N", "How often to ask for a passphrase; 0 for no limit (3)") \
X(UDEV, "udev", 0, FLAG, NULL, "Print properties for udev") \
X(VERBOSE, "verbose", 'v', FLAG, NULL, "Show the logs of the engine and libdevmapper") \
X(VERSION, "version", 'V', FLAG, NULL, "Show the version")
/* clang-format on */

enum {
	LAST_LIBRARY_OPTION = SEALED_OPTION_COUNT - 1,
#define X(id, ...) OPTION_##id,
	OWN_OPTIONS(X)
#undef X
	OPTION_COUNT
};

_Static_assert(OPTION_COUNT <= 64, "a set of options is one word");

#define EVERY_COMMAND_TAKES                                         \
	(COMMON_OPTIONS | O(ASK_PASSWORD) | O(TRIES) | O(TIMEOUT) | \
	 O(BATCH_MODE) | O(SEALEDTAB) | O(VERBOSE) | O(HELP))

struct arguments {
	const struct command *command;
	const char *device, *name, *file;
	const char *line_name; /* if sealedtab was used */
	char **child;
	u64 given; /* a set of options */
	const char *text[OPTION_COUNT]; /* "" for a flag */
	u64 number[OPTION_COUNT];
};

static inline bool given(const struct arguments *args, u64 options)
{
	return args->given & options;
}

struct command {
	const char *name;
	/*
	 * Words for --help that also drive parsing: DEVICE or SOURCE, NAME, and
	 * one other word for the file. Brackets make one optional, and
	 * "-- COMMAND..." may follow. DEVICE|NAME is NAME if that is mapped.
	 */
	const char *operands;
	const char *summary;
	const char *example;
	u64 options; /* besides EVERY_COMMAND_TAKES */
	/* Even for a NAME alone, it takes what that line of sealedtab has. */
	bool uses_sealedtab;
	/* Exits 125 for its own failures, leaving other codes to its child. */
	bool is_wrapper;
	/* Returns a positive number only as the exit code of its child. */
	int (*run)(struct sealed_handle *handle, const struct arguments *args);
};

/* commands.c: in the order of --help, up to a NULL. */
extern const struct command *const commands[];

/* image.c: is standard input the image of an import? */
bool reads_image(const struct arguments *args);

/* options.c */
const char *option_name(int option);
/* Returns what is wrong with @value, which is "" for a flag, or NULL. */
const char *option_set(struct arguments *args, int option, const char *value);
/* Sets @words to the arguments that are not options. */
int options_parse(struct arguments *args, int argc, char **argv,
		  const char ***words);
void options_print(u64 options);

/* lookup.c: takes from sealedtab what the command line left out. */
int look_up_name(struct arguments *args, const char *name, bool must_exist);

/* output.c: messages, and the report, as text or JSON from the same fields. */
__printf(1, 2) void note(const char *format, ...);
#define fail(error, ...) (note(__VA_ARGS__), (error))
/* Printed at the end, if it has fields. */
extern struct json_object *report;
void put_text(struct json_object *object, const char *key, const char *text);
void put_number(struct json_object *object, const char *key, u64 number);
void put_flag(struct json_object *object, const char *key, bool flag);
void put_hex(struct json_object *object, const char *key, const u8 *bytes,
	     size_t size);
void put_uuid(struct json_object *object, const u8 uuid[SEALED_UUID_BYTES]);
void put_shape(struct json_object *object, const struct sealed_shape *shape,
	       enum sealed_policy policy);
void put_features(struct json_object *object, u64 features);
/* The report's list of them, which this adds if need be. */
struct json_object *bad_ranges(void);
void print_bad_range(const struct arguments *args, u64 offset, u64 length);
void print_report(bool as_json);
int flush_output(void);

/* progress.c: one bar on standard error, for long work on a terminal. */
void progress_attach(struct sealed_handle *handle,
		     const struct arguments *args);
/* From now on, SIGINT and SIGTERM ask the work to stop. */
void progress_catch_interrupts(void);
/* Makes room for other output. An update brings the bar back. */
void progress_clear(void);

/* terminal.c: has the library's questions go to the user. */
void terminal_attach(struct sealed_handle *handle,
		     const struct arguments *args);

/* child.c */
struct child {
	struct sealed_work work;
	char **argv;
	int output; /* becomes its standard output */
	int code; /* as a shell would give it */
};

/* A signal to end sealedctl is passed on to it, and counts as a failure. */
void child_prepare(struct child *child, char **argv, int output);
/* What a command returns, given what the call that ran @child did. */
int child_result(const struct child *child, int error);
/* @mask may be NULL. Returns an errno. */
int spawn_child(char **argv, int output, const sigset_t *mask, pid_t *pid);

/* As env(1) has them. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL 128

#endif
