// SPDX-License-Identifier: GPL-2.0-or-later
/* The target's table line and its messages. */
#include "dm-sealed/linux/table.h"

#include <stdlib.h>

#include "dm-sealed/linux/message.h"
#include "fuzz.h"

#define MAX_WORDS 32

static void check_table(const struct sealed_table *table)
{
	sealed_assert(memchr(table->key_description, 0,
			     sizeof(table->key_description)));
	sealed_assert(table->anchor_count <= SEALED_MAX_ANCHORS);
	for (u32 i = 0; i < table->anchor_count; i++)
		sealed_assert(memchr(table->anchors[i].name, 0,
				     SEALED_ENDPOINT_NAME_BYTES));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *line = strndup((const char *)data, size), *words[MAX_WORDS];
	struct sealed_message message;
	struct sealed_table table;
	u32 count = 0;

	/* Each word on its own, so that reading past one is caught. */
	for (char *word = strtok(line, " \n"); word && count < MAX_WORDS;
	     word = strtok(NULL, " \n"))
		words[count++] = strdup(word);
	if (!sealed_table_parse(count, words, &table))
		check_table(&table);
	if (!sealed_message_parse(count, words, &message))
		sealed_assert(message.verb < SEALED_VERBS);
	while (count)
		free(words[--count]);
	free(line);
	return 0;
}
