// SPDX-License-Identifier: GPL-2.0-or-later
/* What sealedctl asks of its user: passphrases and consent. */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sealedctl.h"

#define MAX_PASSPHRASE_BYTES 512
#define DEFAULT_TRIES 3

struct terminal {
	struct sealed_user user;
	const struct arguments *args;
};

static void forget(struct sealed_secret *secret)
{
	if (secret->bytes)
		explicit_bzero(secret->bytes, secret->size);
	free(secret->bytes);
	*secret = (struct sealed_secret){ 0 };
}

/* One byte at a time, since what follows the line is somebody else's. */
static bool read_line(int fd, char *text, size_t room, size_t *size)
{
	for (*size = 0; *size < room; ++*size) {
		if (read(fd, text + *size, 1) != 1)
			return false;
		if (text[*size] == '\n')
			return true;
	}
	return false;
}

static int ask_systemd(const struct arguments *args, const char *prompt,
		       char *text, size_t room, size_t *size)
{
	char id[PATH_MAX], timeout[32];
	char *argv[] = { "systemd-ask-password", id, timeout, (char *)prompt,
			 NULL };
	int ends[2], error, status = -1;
	pid_t child;

	snprintf(id, sizeof(id), "--id=sealed:%s", args->name ?: args->device);
	snprintf(timeout, sizeof(timeout), "--timeout=%llu",
		 args->number[OPTION_TIMEOUT]);
	if (pipe2(ends, O_CLOEXEC))
		return fail(-EINVAL, "%s: %s", *argv, strerror(errno));
	error = spawn_child(argv, ends[1], NULL, &child);
	close(ends[1]);
	if (!error)
		read_line(ends[0], text, room, size);
	close(ends[0]);
	if (error)
		return fail(-EINVAL, "%s: %s", *argv, strerror(error));
	waitpid(child, &status, 0);
	return status ? fail(-EINVAL, "%s got no passphrase", *argv) : 0;
}

static bool is_text(const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (iscntrl((u8)bytes[i]) && !isspace((u8)bytes[i]))
			return false;
	return true;
}

/* What standard input has ready, which stays there for its next reader. */
static size_t peek_input(char *bytes, size_t room)
{
	ssize_t size = pread(STDIN_FILENO, bytes, room,
			     lseek(STDIN_FILENO, 0, SEEK_CUR));
	int ends[2];

	if (size >= 0 || pipe2(ends, O_CLOEXEC))
		return max_t(ssize_t, size, 0);
	size = tee(STDIN_FILENO, ends[1], room, SPLICE_F_NONBLOCK);
	if (size > 0)
		size = read(ends[0], bytes, size);
	close(ends[0]);
	close(ends[1]);
	return max_t(ssize_t, size, 0);
}

/*
 * A key file on standard input would be cut down to its first line, which may be
 * one byte, or "-----BEGIN". A repeat of the line is a script that confirms it.
 */
static int check_is_whole(const struct arguments *args, const char *cure,
			  const char *line, size_t size)
{
	char rest[2 * MAX_PASSPHRASE_BYTES];
	size_t count = peek_input(rest, sizeof(rest));
	bool whole = is_text(line, size) && is_text(rest, count);

	for (size_t at = 0; whole && !args->child && at < count;) {
		size_t length = min_t(size_t, size, count - at);

		if (size && !memcmp(rest + at, line, length))
			at += length;
		else
			whole = isspace((u8)rest[at++]);
	}
	explicit_bzero(rest, sizeof(rest));
	if (whole)
		return 0;
	return fail(
		-EINVAL,
		"standard input is not one line of text, and a passphrase ends at the first newline; to use all of it as the key, give %s -",
		cure);
}

/* For a new one, @file_option is what would take it from a file instead. */
static int read_passphrase(const struct arguments *args, const char *prompt,
			   const char *file_option,
			   struct sealed_secret *secret)
{
	/* One byte more shows that it is too long, and one is for the NUL. */
	size_t room = MAX_PASSPHRASE_BYTES + 2, *size = &secret->size;
	char *text = calloc(1, room);
	int error = 0;

	if (!text)
		return fail(-ENOMEM, "there is no memory for a passphrase");
	forget(secret);
	*secret = (struct sealed_secret){ .bytes = (u8 *)text };
	if (given(args, O(ASK_PASSWORD))) {
		error = ask_systemd(args, prompt, text, room - 1, size);
	} else if (isatty(STDIN_FILENO)) {
		/* OpenSSL ends the prompt at any signal. */
		alarm(args->number[OPTION_TIMEOUT]);
		if (!EVP_read_pw_string(text, room - 1, prompt, false))
			*size = strlen(text);
		alarm(0);
	} else if (read_line(STDIN_FILENO, text, room - 1, size) &&
		   file_option) {
		error = check_is_whole(args, file_option, text, *size);
	}
	if (!error && *size > MAX_PASSPHRASE_BYTES)
		return fail(
			-EINVAL,
			"a passphrase has at most 512 bytes; use --key-file");
	/* At boot, a stray Enter is one more wrong try. */
	if (error || *size || given(args, O(ASK_PASSWORD)))
		return error;
	return fail(-EINVAL,
		    "no passphrase was given; type one, or use --key-file");
}

static bool has_typist(const struct arguments *args)
{
	return given(args, O(ASK_PASSWORD)) || isatty(STDIN_FILENO);
}

static u64 allowed_tries(const struct arguments *args)
{
	return given(args, O(TRIES)) ? args->number[OPTION_TRIES] ?: U64_MAX :
				       DEFAULT_TRIES;
}

static int choose_passphrase(const struct arguments *args,
			     const char *file_option,
			     struct sealed_secret *secret)
{
	/* At boot, nobody is there to run the command again. */
	u64 tries = given(args, O(ASK_PASSWORD)) ? allowed_tries(args) : 1;
	const char *name = args->name ?: args->device;
	char prompt[256], second_prompt[256];
	struct sealed_secret again = { 0 };
	int error;

	snprintf(prompt, sizeof(prompt),
		 "Enter new passphrase for %.200s: ", name);
	snprintf(second_prompt, sizeof(second_prompt),
		 "Verify passphrase for %.200s: ", name);
	do {
		error = read_passphrase(args, prompt, file_option, secret);
		if (error || !has_typist(args))
			break;
		error = read_passphrase(args, second_prompt, NULL, &again);
		if (!error && !secret->size)
			error = fail(-EACCES, "the passphrase is empty");
		else if (!error && (secret->size != again.size ||
				    memcmp(secret->bytes, again.bytes,
					   secret->size) != 0))
			error = fail(-EACCES, "the passphrases do not match");
	} while (error == -EACCES && --tries);
	forget(&again);
	return error;
}

static const struct arguments *arguments_of(struct sealed_user *user)
{
	return container_of(user, struct terminal, user)->args;
}

static int ask(struct sealed_user *user, enum sealed_question question,
	       struct sealed_secret *secret)
{
	const struct arguments *args = arguments_of(user);
	char prompt[256];

	if (reads_image(args) && !given(args, O(ASK_PASSWORD)))
		return fail(
			-EINVAL,
			"standard input holds the image, so give the key with --key-file");
	if (question != SEALED_ASK_KEY)
		return choose_passphrase(args,
					 question == SEALED_ASK_NEW_KEY ?
						 "--new-keyfile" :
						 "--key-file",
					 secret);
	snprintf(prompt, sizeof(prompt),
		 "Enter passphrase for %.200s: ", args->name ?: args->device);
	return read_passphrase(args, prompt, NULL, secret);
}

/* Asks only on a terminal, and not in batch mode. */
static int confirm(struct sealed_user *user, const char *warning)
{
	char answer[80];
	size_t size;

	if (given(arguments_of(user), O(BATCH_MODE)) || !isatty(STDIN_FILENO))
		return 0;
	progress_clear();
	fprintf(stderr,
		"%s\nAre you sure? (Type 'yes' in capital letters): ", warning);
	read_line(STDIN_FILENO, answer, sizeof(answer), &size);
	if (size == 3 && !memcmp(answer, "YES", size))
		return 0;
	return fail(-ECANCELED, "nothing was changed");
}

static void show_bad_range(struct sealed_user *user, u64 offset, u64 length)
{
	print_bad_range(arguments_of(user), offset, length);
}

static int show_evidence(struct sealed_user *user, const char *evidence)
{
	progress_clear();
	puts(evidence);
	return flush_output();
}

void terminal_attach(struct sealed_handle *handle, const struct arguments *args)
{
	static struct terminal terminal = {
		.user = { .ask = ask,
			  .confirm = confirm,
			  .show_bad_range = show_bad_range,
			  .show_evidence = show_evidence },
	};

	terminal.args = args;
	terminal.user.volume_name = args->line_name;
	terminal.user.tries = has_typist(args) ? allowed_tries(args) : 1;
	sealed_set_user(handle, &terminal.user);
}
