// SPDX-License-Identifier: GPL-2.0-or-later
/* Opening, closing and resizing a mapping, and asking for its status. */
#include <unistd.h>

#include "handle.h"
#include "loop.h"
#include "mapping.h"

static int run_open(struct sealed_handle *handle)
{
	bool read_only = given(handle, O(READONLY));
	int error;

	if (given(handle, O(EPHEMERAL)))
		return mapping_open_ephemeral(handle);
	if (given(handle, O(EXPECT)) && !read_only)
		return fail(
			handle, -EINVAL,
			"--expect needs --readonly; to write to an old image, restore or clone it");
	mapping_drop_unfinished(handle);
	/* The disk comes first, so that its faults are told without root too. */
	error = device_open(handle, read_only ? ACCESS_READ : ACCESS_WRITE);
	if (!error)
		error = mapping_claim_new(handle);
	return error ?: mapping_create(handle);
}

int sealed_open(struct sealed_handle *handle, const char *device,
		const char *name)
{
	int error = handle_begin(handle, "open", TAKES_OPEN, device, name);

	return handle_end(handle, error ?: run_open(handle));
}

int sealed_make_table(struct sealed_handle *handle, const char *device,
		      struct sealed_table *table)
{
	int error = handle_begin(handle, "table", TAKES_TABLE, device, NULL);

	if (!error)
		error = device_open(handle, ACCESS_PEEK);
	if (!error)
		error = mapping_make_table(handle, table);
	if (!error && given(handle, O(READONLY)))
		note(handle,
		     "give dmsetup --readonly too, or the mapping fences every other copy");
	return handle_end(handle, error);
}

/* Removal commits too, but cannot tell anyone that it failed to. */
static int commit_for_close(const struct sealed_handle *handle,
			    const struct sealed_mapping *mapping)
{
	const char *status = mapping->status;
	int error;

	if (!sealed_field_is(status, "state", "ok") &&
	    !sealed_field_is(status, "state", "waiting")) {
		note(handle, "%s had stopped, and keeps its last commit: %s",
		     handle->name,
		     sealed_field(status, SEALED_STATUS_LAST_KEY));
		return 0;
	}
	if (sealed_field_number(status, "atomic_active")) {
		note(handle, "closing %s aborts the atomic command on it",
		     handle->name);
		return 0;
	}
	error = mapping_commit(handle, SEALED_MSG_COMMIT, NULL);
	if (error == -SEALED_ERR_UNREACHABLE)
		return fail(
			handle, -SEALED_ERR_UNREACHABLE,
			"%s stays open, since its anchor is unreachable; try again, or drop what is not committed with --abandon",
			handle->name);
	if (error == -SEALED_ERR_NOT_ENROLLED ||
	    error == -SEALED_ERR_FALSE_ANCHOR)
		return fail(
			handle, fail_mapping(handle, error),
			"%s stays open; put its anchor right, or drop what is not committed with --abandon",
			handle->name);
	if (error == -EIO && mapping_is_waiting(handle))
		return fail(
			handle, error,
			"%s stays open, since its disk keeps failing; try again once it works, or drop what is not committed with --abandon",
			handle->name);
	return error ? fail_mapping(handle, error) : 0;
}

static int abandon(const struct sealed_handle *handle)
{
	int error, failure = handle_confirm(
			   handle, "This drops all that %s has not committed.",
			   handle->name);

	if (failure)
		return failure;
	error = sealed_mapping_message(handle->name, SEALED_MSG_ABANDON, NULL);
	return error ? fail_mapping(handle, error) : 0;
}

static int run_close(struct sealed_handle *handle)
{
	struct sealed_mapping mapping;
	int failure = 0, error = sealed_mapping_query(handle->name, &mapping);

	if (error)
		return fail_mapping(handle, error);
	if (mapping.is_open)
		failure = mapping_find_any(handle, &mapping);
	if (mapping.is_open && !failure)
		failure = given(handle, O(ABANDON)) ?
				  abandon(handle) :
				  commit_for_close(handle, &mapping);
	if (failure)
		return failure;
	error = sealed_mapping_remove(handle->name);
	if (error == -EBUSY)
		return fail(
			handle, -EBUSY,
			"%s is still in use%s; unmount it, and close it again",
			handle->name,
			given(handle, O(ABANDON)) ?
				", though its I/O now fails" :
				"");
	if (error)
		return fail_mapping(handle, error);
	sealed_key_drop(mapping.uuid, true);
	return 0;
}

int sealed_close(struct sealed_handle *handle, const char *name)
{
	int error = handle_begin(handle, "close", TAKES_CLOSE, NULL, name);

	return handle_end(handle, error ?: run_close(handle));
}

static void describe_resize(const struct sealed_handle *handle, char *text,
			    size_t size)
{
	const struct sealed_sizing *sizing = &handle->options.sizing;
	char spare[SPARE_TEXT_BYTES];

	snprintf(text, size, SEALED_MSG_RESIZE "%s%s%s%s",
		 given(handle, O(SPARE)) ? " " SEALED_ARG_SPARE ":" : "",
		 given(handle, O(SPARE)) ? mapping_spare_text(sizing, spare) :
					   "",
		 given(handle, O(ON_SPARE_FULL)) ? " " SEALED_ARG_POLICY ":" :
						   "",
		 given(handle, O(ON_SPARE_FULL)) ?
			 sealed_policy_name(sizing->policy) :
			 "");
}

/* The volume grows first and the table second, so a rerun finishes the job. */
static int run_resize(struct sealed_handle *handle)
{
	char message[128], reply[SEALED_MAPPER_TEXT_BYTES];
	struct sealed_mapping mapping;
	int disk, error, failure = mapping_find_any(handle, &mapping);
	u64 sectors;

	if (failure)
		return failure;
	disk = mapping_open_disk(&mapping);
	if (disk >= 0) {
		sealed_loop_refresh(disk);
		close(disk);
	}
	describe_resize(handle, message, sizeof(message));
	error = mapping_commit(handle, message, reply);
	/* The policy and this key came with the same release of the target. */
	if (error == -EINVAL && strstr(message, ":auto") &&
	    !*sealed_field(mapping.status, "uncommitted_age_ms"))
		return fail(
			handle, error,
			"the loaded dm-sealed module does not know --on-spare-full auto; load the new one, or use commit");
	if (error == -EINVAL || error == -ENOSPC)
		return fail(
			handle, -EINVAL,
			"%s would have to shrink, which it cannot; grow the disk first, or choose a smaller --spare",
			handle->name);
	if (error)
		return fail_mapping(handle, error);
	sectors =
		sealed_field_number(reply, "size_bytes") / SEALED_SECTOR_BYTES;
	if (sectors > mapping.table.sectors) {
		mapping.table.sectors = sectors;
		error = sealed_mapping_reload(handle->name, &mapping.table);
	}
	return error ? fail_mapping(handle, error) : 0;
}

int sealed_resize(struct sealed_handle *handle, const char *name)
{
	int error = handle_begin(handle, "resize", TAKES_RESIZE, NULL, name);

	return handle_end(handle, error ?: run_resize(handle));
}

int sealed_query(struct sealed_handle *handle, const char *name,
		 sealed_field_fn *field, void *context)
{
	struct sealed_mapping mapping;
	char *rest = mapping.status;
	int error = handle_begin(handle, "status", 0, NULL, name) ?:
			    mapping_find_any(handle, &mapping);

	if (error)
		return handle_end(handle, error);
	field(context, "name", name);
	field(context, "anchor", mapping.anchor);
	while (rest) {
		const char *key = strsep(&rest, "=");
		bool is_last = !strcmp(key, SEALED_STATUS_LAST_KEY);

		if (rest)
			field(context, key,
			      strsep(&rest, is_last ? "\n" : " "));
	}
	return handle_end(handle, 0);
}
