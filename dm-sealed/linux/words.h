/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What table lines and messages have in common. Each call returns NULL, or a
 * constant string that says what is wrong.
 */
#ifndef SEALED_WORDS_H
#define SEALED_WORDS_H

#include "sealed/ondisk.h"

#define SEALED_KEY_DESCRIPTION_BYTES 256

struct sealed_key_name {
	bool logon; /* or else of type "user" */
	char description[SEALED_KEY_DESCRIPTION_BYTES];
};

/* False unless @from fits, and is one word. */
bool sealed_copy_word(char *to, const char *from, size_t size);
const char *sealed_parse_key(const char *text, struct sealed_key_name *key);
/* Cuts @text up, and sets only the spare in @sizing. */
const char *sealed_parse_spare(char *text, struct sealed_sizing *sizing);

#endif
