// SPDX-License-Identifier: GPL-2.0-or-later
/* The target's table line and its messages. */
#include "dm-sealed/linux/table.h"

#include <stdlib.h>

#include "dm-sealed/linux/message.h"
#include "fuzz.h"

#define MAX_WORDS 32

static void check_table(const struct sealed_table *table)
{
	sealed_assert(memchr(table->key.description, 0,
			     sizeof(table->key.description)));
	sealed_assert(table->anchor_count <= SEALED_MAX_ANCHORS);
	for (u32 i = 0; i < table->anchor_count; i++)
		sealed_assert(memchr(table->anchors[i].name, 0,
				     SEALED_ENDPOINT_NAME_BYTES));
}

static void parse_table(u32 count, char **words)
{
	struct sealed_table table;

	if (!sealed_table_parse(count, words, &table))
		check_table(&table);
}

static void parse_message(u32 count, char **words)
{
	struct sealed_message message;

	if (!sealed_message_parse(count, words, &message))
		sealed_assert(message.verb < SEALED_VERBS);
}

static void feed(void (*parse)(u32, char **), const u8 *data, size_t size)
{
	char *line = strndup((const char *)data, size), *words[MAX_WORDS];
	u32 count = 0;

	/* Each word on its own, so that reading past one is caught. */
	for (char *word = strtok(line, " \n"); word && count < MAX_WORDS;
	     word = strtok(NULL, " \n"))
		words[count++] = strdup(word);
	parse(count, words);
	while (count)
		free(words[--count]);
	free(line);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	feed(parse_table, data, size);
	feed(parse_message, data, size);
	return 0;
}
