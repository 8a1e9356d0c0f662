/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A device-mapper message, decoded. control.h says what each one does. */
#ifndef SEALED_MESSAGE_H
#define SEALED_MESSAGE_H

#include "sealed/control.h"
#include "words.h"

enum sealed_verb {
	SEALED_VERB_COMMIT,
	SEALED_VERB_ABANDON,
	SEALED_VERB_ATOMIC_BEGIN,
	SEALED_VERB_ATOMIC_END,
	SEALED_VERB_ATOMIC_ABORT,
	SEALED_VERB_HOLD,
	SEALED_VERB_RELEASE,
	SEALED_VERB_RESIZE,
	SEALED_VERB_UPGRADE,
	SEALED_VERB_SCRUB_START,
	SEALED_VERB_SCRUB_STOP,
	SEALED_VERB_SCRUB_STATUS,
	SEALED_VERB_DEFRAG_START,
	SEALED_VERB_DEFRAG_STOP,
	SEALED_VERB_ANCHOR_DETACH,
	SEALED_VERB_ANCHOR_ATTACH,
	SEALED_VERB_REKEY_START,
	SEALED_VERBS
};

struct sealed_message {
	enum sealed_verb verb;
	u32 patience_ms; /* 0: for ever */
	u32 owner; /* 0: the caller */
	u64 rate_bytes; /* per second; 0: no limit */
	u64 features;
	bool lost;
	bool moved;
	struct sealed_key_name key;
	bool has_spare, has_policy;
	struct sealed_sizing sizing;
};

/**
 * sealed_message_parse() - Decode a message.
 * @argc: The number of words.
 * @argv: The words. Those after the verb are cut up.
 * @message: The result.
 *
 * Return: NULL, or a constant string that says what is wrong.
 */
const char *sealed_message_parse(unsigned int argc, char **argv,
				 struct sealed_message *message);

#endif
