// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives an open volume a new table: other addresses, options or namespace. */
#include <stdlib.h>
#include <unistd.h>

#include "file.h"
#include "live.h"
#include "online.h"

/* The volume's memory was divided at open. */
#define FIXED_OPTIONS (O(CACHE_MB) | O(QUEUE_MB))
#define ANCHOR_ARGUMENT 3

/* Returns the space after that many, or the end. */
static const char *skip_arguments(const char *text, int count)
{
	for (; *text && (*text != ' ' || --count); text++)
		text += *text == '\\' && text[1];
	return text;
}

/* The option that @word of a table sets, as a set, if the library has it. */
static u64 option_of(const char *word)
{
	size_t length = strcspn(word, ":");

	for (int i = 0; i < SEALED_OPTION_COUNT; i++) {
		const char *known = mapping_option_word(i);

		if (known && strlen(known) == length &&
		    !memcmp(known, word, length))
			return BIT_ULL(i);
	}
	return 0;
}

/* Replaces @old, which is a count and then words, or empty. */
static int edit_options(const struct sealed_handle *handle, const char *old,
			struct sealed_table *table)
{
	char copy[SEALED_MAPPER_TEXT_BYTES], *rest = copy, *word;
	u64 set = handle->options.given & TABLE_OPTIONS & ~FIXED_OPTIONS;
	u64 unmet = handle->options.given & FIXED_OPTIONS;
	struct sealed_table words = { 0 };
	int count = hweight64(set), error = 0;

	snprintf(copy, sizeof(copy), "%s", old + !!*old);
	strsep(&rest, " ");
	while (!error && (word = strsep(&rest, " "))) {
		u64 option = option_of(word);

		if (option & ~FIXED_OPTIONS) {
			if (!(option & set))
				note(handle,
				     "dropping %s, which is not among the options now",
				     word);
			continue;
		}
		if ((option & unmet) &&
		    handle->options.number[__ffs64(option)] ==
			    strtoull(strchr(word, ':') + 1, NULL, 10))
			unmet &= ~option;
		error = sealed_table_add(&words, " %s", word);
		count++;
	}
	if (unmet)
		note(handle, "%s changes only when %s is next opened",
		     mapping_option_word(__ffs64(unmet)), handle->name);
	for (int i = 0; !error && i < SEALED_OPTION_COUNT; i++)
		if (set & BIT_ULL(i))
			error = sealed_table_add(
				&words,
				handle->options.text[i] ? " %s:%llu" : " %s",
				mapping_option_word(i),
				handle->options.number[i]);
	if (error || !count)
		return error;
	return sealed_table_add(table, " %d%s", count, words.arguments);
}

int mapping_edit_table(const struct sealed_handle *handle,
		       const struct sealed_mapping *mapping,
		       const char *anchors, bool with_options,
		       struct sealed_table *table)
{
	const char *old = mapping->table.arguments;
	const char *options = skip_arguments(old, ANCHOR_ARGUMENT + 1);
	int error, failure;

	*table = (struct sealed_table){ .sectors = mapping->table.sectors };
	memcpy(table->arguments, old,
	       skip_arguments(old, ANCHOR_ARGUMENT + !anchors) - old);
	failure = anchors ? mapping_add_anchors(handle, anchors, table) : 0;
	if (failure)
		return failure;
	error = with_options ? edit_options(handle, options, table) :
			       sealed_table_add(table, "%s", options);
	return error ? fail(handle, -EINVAL, "the table line is too long") : 0;
}

bool mapping_is_at(const struct sealed_mapping *mapping,
		   const struct sealed_register *value)
{
	return value->epoch ==
		       sealed_field_number(mapping->status, "writer_epoch") &&
	       value->sequence >=
		       sealed_field_number(mapping->status, "anchored_seq");
}

/*
 * An anchor that the volume has left, or a stale copy of its own, would fence it.
 * This guards against a mistake, so the header's word for the key will do.
 */
static int check_anchor(struct sealed_handle *handle,
			const struct sealed_mapping *mapping,
			const char *address)
{
	int fd = mapping_open_disk(mapping), error = -ENODEV;
	struct sealed_register value;
	struct sealed_header header;
	struct sealed_admin admin;

	if (fd >= 0) {
		sealed_forget_cached(fd);
		error = sealed_header_load(fd, &handle->device.copies) ?:
				sealed_header_peek(&handle->device.copies,
						   &header);
		close(fd);
	}
	if (error < 0)
		return fail_errno(handle, error, "the disk of %s",
				  handle->name);
	uuid_copy(handle->options.uuid, mapping->uuid);
	anchor_locate(handle, address, header.anchor_key, &admin);
	error = anchor_ask(handle, &admin, &value, NULL);
	if (error || mapping_is_at(mapping, &value))
		return error;
	return fail(
		handle, -SEALED_ERR_FENCED,
		"anchor %s has commit %llu of writer %llu, which would fence %s",
		address, value.sequence, value.epoch, handle->name);
}

static int run_refresh(struct sealed_handle *handle)
{
	struct sealed_mapping mapping;
	struct sealed_table table;
	const char *address;
	int error = mapping_find(handle, &mapping);

	if (error)
		return error;
	address = handle->options.text[OPTION_ANCHOR] ?: mapping.anchor;
	if (!strcmp(mapping.anchor, SEALED_NO_ANCHOR))
		address = NULL;
	if (address && !given(handle, O(FORCE)))
		error = check_anchor(handle, &mapping, address);
	if (error)
		return fail(
			handle, error,
			"%s is as it was; check --anchor or its line in sealedtab, or give --force",
			handle->name);
	error = mapping_edit_table(handle, &mapping, address, true, &table);
	if (error)
		return error;
	error = sealed_mapping_load(handle->name, &table, sealed_field_number(mapping.status, "read_only")) ?:
			sealed_mapping_swap(handle->name);
	return error ? fail_errno(handle, error, "reloading %s", handle->name) :
		       0;
}

int sealed_refresh(struct sealed_handle *handle, const char *name)
{
	int error = handle_begin(handle, "refresh", TAKES_REFRESH, NULL, name);

	return handle_end(handle, error ?: run_refresh(handle));
}
