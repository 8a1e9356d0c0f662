// SPDX-License-Identifier: GPL-2.0-or-later
/* What sealedctl asks of its user: keys, passphrases and consent. */
#include <openssl/evp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "progress.h"
#include "userspace/lib/file.h"

#define MAX_KEY_FILE_BYTES (8U << 20)
#define MAX_PASSPHRASE_BYTES 512

void forget_secret(struct secret *secret)
{
	if (secret->value.bytes)
		sealed_wipe(secret->value.bytes, secret->value.size);
	free(secret->value.bytes);
	*secret = (struct secret){ 0 };
}

static int read_key_file(const struct job *job, const char *path,
			 struct secret *secret)
{
	char *bytes;
	s64 size;

	if (job->stdin_is_data && !strcmp(path, "-"))
		return fail(
			EXIT_USAGE,
			"the key and the image cannot both come from standard input");
	size = sealed_read_file(path, MAX_KEY_FILE_BYTES, &bytes);
	if (size == -EFBIG)
		return fail(EXIT_USAGE, "key file %s is larger than 8 MiB",
			    path);
	if (size < 0)
		return fail_errno(size, "key file %s", path);
	secret->value = (struct sealed_secret){ (u8 *)bytes, size };
	return size ? 0 : fail(EXIT_USAGE, "key file %s is empty", path);
}

/* One byte at a time, since what follows the line is somebody else's. */
static void read_line(char *text, size_t room, size_t *size)
{
	for (*size = 0; *size < room; ++*size)
		if (read(STDIN_FILENO, text + *size, 1) != 1 ||
		    text[*size] == '\n')
			break;
}

static int read_passphrase(const char *prompt, struct secret *secret)
{
	/* One byte more shows that it is too long, and one is for the NUL. */
	size_t room = MAX_PASSPHRASE_BYTES + 2, *size = &secret->value.size;
	char *text = calloc(1, room);

	if (!text)
		return fail_errno(-ENOMEM, "passphrase");
	*secret = (struct secret){ { (u8 *)text, 0 }, true };
	if (!isatty(STDIN_FILENO))
		read_line(text, room - 1, size);
	else if (!EVP_read_pw_string(text, room - 1, prompt, false))
		*size = strlen(text);
	if (*size > MAX_PASSPHRASE_BYTES)
		return fail(
			EXIT_USAGE,
			"a passphrase has at most 512 bytes; use --key-file");
	return *size ? 0 :
		       fail(EXIT_USAGE,
			    "no passphrase was given; type one, or use --key-file");
}

static int choose_passphrase(struct secret *secret)
{
	struct secret again = { 0 };
	int code = read_passphrase("Enter new passphrase: ", secret);

	if (code || !isatty(STDIN_FILENO))
		return code;
	code = read_passphrase("Verify passphrase: ", &again);
	if (!code &&
	    strcmp((char *)secret->value.bytes, (char *)again.value.bytes) != 0)
		code = fail(EXIT_DENIED, "the passphrases do not match");
	forget_secret(&again);
	return code;
}

int read_secret(struct job *job, bool is_new)
{
	char prompt[256];

	if (job->secret.value.bytes)
		return 0;
	if (given(job, O(KEY_FILE)))
		return read_key_file(job, job->text[OPTION_KEY_FILE],
				     &job->secret);
	if (job->stdin_is_data)
		return fail(
			EXIT_USAGE,
			"standard input holds the image, so give the key with --key-file");
	if (is_new)
		return choose_passphrase(&job->secret);
	snprintf(prompt, sizeof(prompt),
		 "Enter passphrase for %.200s: ", job->device.path);
	return read_passphrase(prompt, &job->secret);
}

int read_new_secret(struct job *job)
{
	if (job->new_secret.value.bytes)
		return 0;
	if (given(job, O(NEW_KEYFILE)))
		return read_key_file(job, job->text[OPTION_NEW_KEYFILE],
				     &job->new_secret);
	return choose_passphrase(&job->new_secret);
}

bool asks_at_terminal(const struct job *job)
{
	return !given(job, O(KEY_FILE)) && isatty(STDIN_FILENO);
}

/* R18: the costs never depend on this machine, whose clock the host runs. */
void choose_kdf(const struct job *job, const struct secret *secret,
		struct sealed_kdf *kdf)
{
	*kdf = (struct sealed_kdf){ .type = SEALED_KDF_HKDF };
	if (secret->is_passphrase || given(job, O(PBKDF_MEMORY)) ||
	    secret->value.size < SEALED_STRONG_KEY_BYTES)
		*kdf = (struct sealed_kdf){
			.type = SEALED_KDF_ARGON2ID,
			.memory_kib = job->number[OPTION_PBKDF_MEMORY] ?:
					      SEALED_KDF_DEFAULT_KIB,
			.passes = SEALED_KDF_DEFAULT_PASSES,
			.lanes = SEALED_KDF_LANES,
		};
}

int confirm(const struct job *job, const char *format, ...)
{
	va_list arguments;
	char answer[80];
	size_t size;

	if (given(job, O(BATCH_MODE)) || !isatty(STDIN_FILENO))
		return 0;
	progress_clear();
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputs("\nAre you sure? (Type 'yes' in capital letters): ", stderr);
	read_line(answer, sizeof(answer), &size);
	if (size == 3 && !memcmp(answer, "YES", size))
		return 0;
	return fail(EXIT_USAGE, "nothing was changed");
}
