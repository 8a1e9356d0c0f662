// SPDX-License-Identifier: GPL-2.0-or-later

#include "compat.h"
#include "message.h"

enum {
	TAKES_WAIT = 1,
	TAKES_OWNER = 2,
	TAKES_SIZING = 4,
	TAKES_RATE = 8,
	TAKES_FEATURES = 16,
	TAKES_LOST = 32,
	NEEDS_KEY = 64,
	TAKES_MOVED = 128,
	TAKES_BOTH = TAKES_WAIT | TAKES_OWNER,
};

static const struct {
	const char *phrase;
	unsigned int takes;
} verbs[SEALED_VERBS] = {
	[SEALED_VERB_COMMIT] = { SEALED_MSG_COMMIT, TAKES_WAIT },
	[SEALED_VERB_ABANDON] = { SEALED_MSG_ABANDON, 0 },
	[SEALED_VERB_ATOMIC_BEGIN] = { SEALED_MSG_ATOMIC_BEGIN, TAKES_BOTH },
	[SEALED_VERB_ATOMIC_END] = { SEALED_MSG_ATOMIC_END, TAKES_BOTH },
	[SEALED_VERB_ATOMIC_ABORT] = { SEALED_MSG_ATOMIC_ABORT, TAKES_BOTH },
	[SEALED_VERB_HOLD] = { SEALED_MSG_HOLD, TAKES_BOTH },
	[SEALED_VERB_RELEASE] = { SEALED_MSG_RELEASE, TAKES_BOTH },
	[SEALED_VERB_RESIZE] = { SEALED_MSG_RESIZE, TAKES_WAIT | TAKES_SIZING },
	[SEALED_VERB_UPGRADE] = { SEALED_MSG_UPGRADE,
				  TAKES_WAIT | TAKES_FEATURES },
	[SEALED_VERB_SCRUB_START] = { SEALED_MSG_SCRUB_START, TAKES_RATE },
	[SEALED_VERB_SCRUB_STOP] = { SEALED_MSG_SCRUB_STOP, 0 },
	[SEALED_VERB_SCRUB_STATUS] = { SEALED_MSG_SCRUB_STATUS, 0 },
	[SEALED_VERB_DEFRAG_START] = { SEALED_MSG_DEFRAG_START, TAKES_RATE },
	[SEALED_VERB_DEFRAG_STOP] = { SEALED_MSG_DEFRAG_STOP, 0 },
	[SEALED_VERB_ANCHOR_DETACH] = { SEALED_MSG_ANCHOR_DETACH,
					TAKES_WAIT | TAKES_LOST },
	[SEALED_VERB_ANCHOR_ATTACH] = { SEALED_MSG_ANCHOR_ATTACH,
					TAKES_WAIT | TAKES_MOVED },
	[SEALED_VERB_REKEY_START] = { SEALED_MSG_REKEY_START,
				      NEEDS_KEY | TAKES_WAIT | TAKES_RATE },
};

/* How many words @phrase takes up at the start of @argv, or 0. */
static unsigned int match_phrase(const char *phrase, unsigned int argc,
				 char **argv)
{
	for (unsigned int i = 0; i < argc; i++) {
		size_t length = strcspn(phrase, " ");

		if (strncmp(argv[i], phrase, length) != 0 || argv[i][length])
			break;
		if (!phrase[length])
			return i + 1;
		phrase += length + 1;
	}
	return 0;
}

static const char *parse_wait(const char *text, struct sealed_message *message)
{
	u32 seconds;

	if (kstrtou32(text, 10, &seconds) || seconds > SEALED_MAX_SECONDS)
		return "wait takes seconds from 0 to 86400";
	message->patience_ms = seconds * MSEC_PER_SEC;
	return NULL;
}

static const char *parse_policy(const char *text, struct sealed_sizing *sizing)
{
	if (!strcmp(text, "fail"))
		sizing->policy = SEALED_POLICY_FAIL;
	else if (!strcmp(text, "commit"))
		sizing->policy = SEALED_POLICY_COMMIT;
	else if (!strcmp(text, "auto"))
		sizing->policy = SEALED_POLICY_AUTO;
	else
		return "on_spare_full takes auto, fail or commit";
	return NULL;
}

static u64 upgradable_feature(const char *name)
{
	for (u64 bit = 1; bit <= SEALED_DEFAULT_FEATURES; bit <<= 1)
		if (!strcmp(name, sealed_features_text(bit)))
			return bit & SEALED_DEFAULT_FEATURES;
	return 0;
}

static const char *parse_features(char *list, u64 *features)
{
	*features = 0;
	while (list) {
		u64 feature = upgradable_feature(strsep(&list, ","));

		if (!feature)
			return "features takes twins and carry, with a comma";
		*features |= feature;
	}
	return NULL;
}

static const char *parse_argument(char *value, struct sealed_message *message)
{
	unsigned int takes = verbs[message->verb].takes;
	const char *name = strsep(&value, ":");

	if ((takes & TAKES_LOST) && !value && !strcmp(name, SEALED_ARG_LOST)) {
		message->lost = true;
		return NULL;
	}
	if ((takes & TAKES_MOVED) && !value &&
	    !strcmp(name, SEALED_ARG_MOVED)) {
		message->moved = true;
		return NULL;
	}
	if (!value)
		takes = 0;
	if ((takes & TAKES_WAIT) && !strcmp(name, SEALED_ARG_WAIT))
		return parse_wait(value, message);
	if ((takes & TAKES_OWNER) && !strcmp(name, SEALED_ARG_OWNER)) {
		if (kstrtou32(value, 10, &message->owner) || !message->owner ||
		    message->owner > INT_MAX)
			return "owner takes a process id";
		return NULL;
	}
	if ((takes & TAKES_RATE) && !strcmp(name, SEALED_ARG_RATE)) {
		if (kstrtou64(value, 10, &message->rate_bytes))
			return "rate takes bytes per second";
		return NULL;
	}
	if ((takes & TAKES_SIZING) && !strcmp(name, SEALED_ARG_SPARE)) {
		message->has_spare = true;
		return sealed_parse_spare(value, &message->sizing);
	}
	if ((takes & TAKES_SIZING) && !strcmp(name, SEALED_ARG_POLICY)) {
		message->has_policy = true;
		return parse_policy(value, &message->sizing);
	}
	if ((takes & TAKES_FEATURES) && !strcmp(name, SEALED_ARG_FEATURES))
		return parse_features(value, &message->features);
	if ((takes & NEEDS_KEY) && !strcmp(name, SEALED_ARG_KEY))
		return sealed_parse_key(value, &message->key);
	return "unknown argument for this message";
}

const char *sealed_message_parse(unsigned int argc, char **argv,
				 struct sealed_message *message)
{
	const char *problem = NULL;
	unsigned int used = 0;

	memset(message, 0, sizeof(*message));
	message->patience_ms = SEALED_DEFAULT_WAIT_SECONDS * MSEC_PER_SEC;
	message->features = SEALED_FEATURE_TWINS;
	for (unsigned int verb = 0; verb < SEALED_VERBS && !used; verb++) {
		message->verb = verb;
		used = match_phrase(verbs[verb].phrase, argc, argv);
	}
	if (!used)
		return "unknown message";
	while (used < argc && !problem)
		problem = parse_argument(argv[used++], message);
	if (!problem && (verbs[message->verb].takes & NEEDS_KEY) &&
	    !message->key.description[0])
		return "name the new key, as key::32:logon:DESCRIPTION";
	return problem;
}
