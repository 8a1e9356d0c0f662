/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The words of tables and messages. This, table.c and message.c use nothing of
 * the kernel's, so that they can be fuzzed in userspace.
 */
#ifndef SEALED_WORDS_H
#define SEALED_WORDS_H

#include "sealed/base.h"

/* What follows "@name:" in @word, or NULL if it begins otherwise. */
const char *sealed_word_value(const char *word, const char *name);
/* Exactly @length decimal digits, which give at most @max. */
bool sealed_parse_digits(const char *text, size_t length, u64 max, u64 *value);
/* The same for a whole string, which must give at least @min. */
bool sealed_parse_u32(const char *text, u32 min, u32 max, u32 *value);
/* The first 2 * @size characters, in either case. */
bool sealed_parse_hex(const char *text, u8 *bytes, size_t size);

#endif
