// SPDX-License-Identifier: GPL-2.0-or-later
#include "tokens.h"

#include <stdio.h>
#include <stdlib.h>

#include "broker_trust.h"
#include "userspace/platform/daemon.h"
#include "userspace/platform/keyfile.h"

/* A request does not name its token, so a stranger's costs an HMAC for each. */
#define MAX_TOKENS 256
#define MAX_QUOTA_DIGITS 9
#define BLANKS " \t"
#define DIGITS "0123456789"
#define NAME_LETTERS \
	DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"

const struct sealed_named_token *
anchord_tokens_find(const struct sealed_service *service, const char *name)
{
	for (size_t i = 0; i < service->named_token_count; i++)
		if (!strcmp(service->named_tokens[i].name, name))
			return &service->named_tokens[i];
	return NULL;
}

static bool is_taken(const struct sealed_service *service, const u8 *key)
{
	for (size_t i = 0; i < service->named_token_count; i++)
		if (sealed_equal(service->named_tokens[i].key, key,
				 SEALED_KEY_BYTES))
			return true;
	return service->needs_token &&
	       sealed_equal(service->token, key, SEALED_KEY_BYTES);
}

static bool is_word(const char *word, const char *letters, size_t longest)
{
	return !word[strspn(word, letters)] && strlen(word) <= longest;
}

/* Returns what is wrong with @line, without repeating it: it may be secret. */
static const char *add_token(struct sealed_service *service, char *line)
{
	struct sealed_named_token *token =
		&service->named_tokens[service->named_token_count];
	const char *name = strtok_r(line, BLANKS, &line);
	const char *quota = strtok_r(NULL, BLANKS, &line);
	const char *text = strtok_r(NULL, BLANKS, &line);

	if (!text || strtok_r(NULL, BLANKS, &line))
		return "a line has three words: NAME QUOTA TOKEN";
	if (!is_word(name, NAME_LETTERS, SEALED_TOKEN_NAME_BYTES - 1))
		return "a name has up to 30 letters, digits, '.', '_' and '-'";
	if (!is_word(quota, DIGITS, MAX_QUOTA_DIGITS))
		return "a quota is a whole number of up to 9 digits";
	if (strlen(text) < SEALED_MIN_TOKEN_BYTES ||
	    strlen(text) >= SEALED_TEXT_FILE_BYTES)
		return "a token has 16 to 4095 bytes; make one with `openssl rand -hex 32`";
	if (service->named_token_count == MAX_TOKENS)
		return "there may be 256 tokens at most";
	if (anchord_tokens_find(service, name))
		return "an earlier line has this name";
	if (sealed_sha256(text, strlen(text), token->key))
		return "out of memory";
	if (is_taken(service, token->key))
		return "an earlier line, or --enroll-token, has this token";
	snprintf(token->name, sizeof(token->name), "%s", name);
	token->quota = strtoull(quota, NULL, 10);
	service->named_token_count++;
	return NULL;
}

static int read_lines(struct sealed_service *service, FILE *file,
		      const char *path)
{
	const char *problem = NULL;
	unsigned int number = 0;
	char *line = NULL;
	size_t room = 0;
	ssize_t size;

	while (!problem && (size = getline(&line, &room, file)) > 0) {
		number++;
		if (memchr(line, '\0', size))
			problem = "it has a NUL; save it as UTF-8";
		else if (*sealed_text_trim(line) && *line != '#')
			problem = add_token(service, line);
	}
	if (!problem && ferror(file))
		problem = strerror(errno);
	if (problem)
		sealed_daemon_log("%s:%u: %s", path, number, problem);
	if (line)
		sealed_wipe(line, room);
	free(line);
	return problem ? -EINVAL : 0;
}

static int read_named(struct sealed_service *service, const char *path)
{
	FILE *file;
	int error;

	service->named_tokens =
		calloc(MAX_TOKENS, sizeof(*service->named_tokens));
	file = service->named_tokens ? fopen(path, "re") : NULL;
	if (!file) {
		sealed_daemon_log("%s: %m", path);
		return -EIO;
	}
	error = read_lines(service, file, path);
	fclose(file);
	return error;
}

static int read_unnamed(struct sealed_service *service, const char *path)
{
	int error = sealed_token_read(path, service->token);

	if (error == -EINVAL)
		sealed_daemon_log(
			"%s: an enroll token is text of %d to %d bytes; make one with `openssl rand -hex 32`",
			path, SEALED_MIN_TOKEN_BYTES,
			SEALED_TEXT_FILE_BYTES - 1);
	else if (error)
		sealed_daemon_log("%s: %s", path, strerror(-error));
	service->needs_token = true;
	return error;
}

int anchord_tokens_load(struct sealed_service *service,
			const struct anchord_options *options)
{
	struct sealed_service draft = *service;
	int error = 0;

	draft.named_tokens = NULL;
	draft.named_token_count = 0;
	if (options->token_file)
		error = read_unnamed(&draft, options->token_file);
	if (!error && options->named_tokens_file)
		error = read_named(&draft, options->named_tokens_file);
	if (!error)
		error = anchord_trust_check_tokens(options->backend.state_dir,
						   &draft);
	anchord_tokens_destroy(error ? &draft : service);
	if (!error)
		*service = draft;
	sealed_wipe(&draft, sizeof(draft));
	return error;
}

void anchord_tokens_destroy(struct sealed_service *service)
{
	if (service->named_tokens)
		sealed_wipe(service->named_tokens,
			    MAX_TOKENS * sizeof(*service->named_tokens));
	free(service->named_tokens);
}
