// SPDX-License-Identifier: GPL-2.0-or-later
/* Has the target's cleaner put an open volume in order, and waits for that. */
#include "sweep.h"

static const struct sweep defrag = {
	.name = "defrag",
	.position = "defrag_position_bytes",
	.counter = "moved_blocks",
	.stop = SEALED_MSG_DEFRAG_STOP,
};

static int start(const struct sealed_handle *handle,
		 const struct sealed_mapping *mapping)
{
	char message[64];

	if (sweep_is_running(&defrag, mapping)) {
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
	moved_before = sweep_bytes(&defrag, &mapping);
	error = handle_progress(handle, 0, 0, 0) ?:
			start(handle, &mapping)	 ?:
			sweep_follow(&defrag, handle, &mapping);
	if (error)
		return fail_mapping(handle, error);
	*tidying = (struct sealed_tidying){
		.is_known = true,
		.is_complete =
			sealed_field_is(mapping.status, "defrag", "done"),
		.moved_bytes = sweep_bytes(&defrag, &mapping) - moved_before,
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
