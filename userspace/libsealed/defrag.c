// SPDX-License-Identifier: GPL-2.0-or-later
/* Has the target's cleaner put an open volume in order, and waits for that. */
#include <unistd.h>

#include "mapping.h"

#define POLL_US 200000
/* A writer that flushes more often than this is not worth a word. */
#define SLOW_FLUSH_MS 2000

static bool is_running(const struct sealed_mapping *mapping)
{
	return sealed_field_is(mapping->status, "defrag", "running");
}

static u64 moved_bytes(const struct sealed_mapping *mapping)
{
	return sealed_field_number(mapping->status, "moved_blocks") *
	       SEALED_BLOCK_BYTES;
}

static int start(const struct sealed_handle *handle,
		 const struct sealed_mapping *mapping)
{
	char message[64];

	if (is_running(mapping)) {
		note(handle,
		     "following the defrag that is already running on %s",
		     handle->name);
		return 0;
	}
	snprintf(message, sizeof(message),
		 SEALED_MSG_DEFRAG_START " " SEALED_ARG_RATE ":%llu",
		 handle->options.number[OPTION_RATE]);
	/* The cleaner itself never commits what nobody has flushed (R35). */
	return mapping_commit(handle, SEALED_MSG_COMMIT, NULL) ?:
		       sealed_mapping_message(handle->name, message, NULL);
}

static const char *obstacle(const char *status)
{
	if (sealed_field_number(status, "atomic_active"))
		return "the end of sealedctl atomic";
	if (sealed_field_number(status, "held"))
		return "the end of sealedctl backup";
	if (sealed_field_is(status, "state", "waiting"))
		return "the anchor or the disk; see sealedctl status";
	if (sealed_field_number(status, "uncommitted_age_ms") >= SLOW_FLUSH_MS)
		return "a writer's flush, since it may not commit unflushed writes; if none comes, run sealedctl commit";
	return NULL;
}

/* Leaves the last status in @mapping. */
static int follow(const struct sealed_handle *handle,
		  struct sealed_mapping *mapping, u64 moved_before)
{
	const char *status = mapping->status, *told = NULL;
	int error;

	while (!(error = sealed_mapping_query(handle->name, mapping)) &&
	       mapping->is_open && is_running(mapping)) {
		const char *reason = obstacle(status);

		if (reason && reason != told) {
			note(handle, "%s: defrag waits for %s", handle->name,
			     reason);
			told = reason;
		}
		if (handle_progress(handle,
				    sealed_field_number(
					    status, "defrag_position_bytes"),
				    sealed_field_number(status, "size_bytes"),
				    moved_bytes(mapping) - moved_before))
			error = sealed_mapping_message(
				handle->name, SEALED_MSG_DEFRAG_STOP, NULL);
		if (error)
			return error;
		usleep(POLL_US);
	}
	return error ?: mapping->is_open ? 0 : -ENXIO;
}

static int run_defrag(struct sealed_handle *handle,
		      struct sealed_tidying *tidying)
{
	struct sealed_mapping mapping;
	int error, failure = mapping_find_any(handle, &mapping);
	u64 moved_before;

	if (failure)
		return failure;
	if (!*sealed_field(mapping.status, "defrag"))
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"the loaded dm-sealed module has no cleaner; close every volume and load the new one, or reboot");
	if (sealed_field_number(mapping.status, "read_only"))
		return fail(
			handle, -EROFS,
			"%s was opened read-only; close it, and open it for writing",
			handle->name);
	moved_before = moved_bytes(&mapping);
	error = handle_progress(handle, 0, 0, 0) ?:
			start(handle, &mapping)	 ?:
			follow(handle, &mapping, moved_before);
	if (error)
		return fail_mapping(handle, error);
	*tidying = (struct sealed_tidying){
		.is_known = true,
		.is_complete =
			sealed_field_is(mapping.status, "defrag", "done"),
		.moved_bytes = moved_bytes(&mapping) - moved_before,
		.scattered_bytes =
			sealed_field_number(mapping.status, "scattered_bytes"),
	};
	if (sealed_field_is(mapping.status, "defrag", "stopped"))
		return fail(
			handle, -EINTR,
			"the defrag was stopped before the end; what it has moved stays in order");
	return tidying->is_complete ? 0 : fail_mapping(handle, -EIO);
}

int sealed_defrag(struct sealed_handle *handle, const char *name,
		  struct sealed_tidying *tidying)
{
	int error = handle_begin(handle, "defrag", TAKES_DEFRAG, NULL, name);

	tidying->is_known = false;
	return handle_end(handle, error ?: run_defrag(handle, tidying));
}
