// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "handle.h"
#include "mapping.h"
#include "stack.h"

/*
 * Only sync() is sure to reach all that writes to the volume. But it also waits
 * for every other volume, and one that an outer backup holds waits for us.
 */
static void sync_above(const struct sealed_handle *handle)
{
	struct sealed_mapping mapping;

	if (!sealed_mapping_other_is_stalled(handle->name))
		sync();
	else if (!sealed_mapping_query(handle->name, &mapping))
		sealed_sync_stack(mapping.device);
}

int mapping_commit_and_sync(const struct sealed_handle *handle)
{
	/* A sync waits for an absent anchor without end, so a commit goes first. */
	int error = mapping_commit(handle, SEALED_MSG_COMMIT, NULL);

	if (error)
		return fail_mapping(handle, error);
	sync_above(handle);
	return 0;
}

int sealed_commit(struct sealed_handle *handle, const char *name)
{
	struct sealed_mapping mapping;
	int failure =
		handle_begin(handle, "commit", TAKES_COMMIT, NULL, name) ?:
			mapping_find_any(handle, &mapping);
	int error = failure ? 0 :
			      mapping_commit(handle, SEALED_MSG_COMMIT, NULL);

	return handle_end(handle,
			  error ? fail_mapping(handle, error) : failure);
}

static int fail_to_end(const struct sealed_handle *handle,
		       const struct sealed_work *work, int error)
{
	int failure;

	if (error == -SEALED_ERR_UNREACHABLE)
		return fail(
			handle, -SEALED_ERR_UNREACHABLE,
			"the anchor is unreachable: all that %s wrote will commit when it returns, or none of it; see sealedctl status",
			work->title);
	if (error == -EIO && mapping_is_waiting(handle))
		return fail(
			handle, error,
			"the disk keeps failing: all that %s wrote will commit once it works, or none of it; see sealedctl status",
			work->title);
	failure = fail_mapping(handle, error);
	if (error == -ECANCELED || error == -ESRCH)
		note(handle, "nothing that %s wrote was committed",
		     work->title);
	return failure;
}

int mapping_run_atomically(const struct sealed_handle *handle,
			   struct sealed_work *work, const char *cure)
{
	int error, failure = mapping_commit_and_sync(handle);

	if (failure)
		return failure;
	error = mapping_commit(handle, SEALED_MSG_ATOMIC_BEGIN, NULL);
	if (error)
		return fail_mapping(handle, error);
	failure = work->run(work) ? 0 : -ECHILD;
	/* R12. Should the message fail, our exit aborts all the same. */
	if (failure && !work->never_began) {
		sealed_mapping_message(handle->name, SEALED_MSG_ATOMIC_ABORT,
				       NULL);
		return fail(
			handle, failure,
			"%s failed, so nothing that it wrote was committed%s",
			work->title, cure);
	}
	sync_above(handle);
	error = mapping_commit(handle, SEALED_MSG_ATOMIC_END, NULL);
	return error ? fail_to_end(handle, work, error) : failure;
}

int sealed_atomic(struct sealed_handle *handle, const char *name,
		  struct sealed_work *work)
{
	struct sealed_mapping mapping;
	int error = handle_begin(handle, "atomic", TAKES_COMMIT, NULL, name) ?:
			    mapping_find(handle, &mapping);

	if (!error)
		error = mapping_run_atomically(
			handle, work, "; unmount, close and reopen the volume");
	return handle_end(handle, error);
}
