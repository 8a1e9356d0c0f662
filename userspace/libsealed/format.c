// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <unistd.h>

#include "create.h"
#include "file.h"
#include "handle.h"
#include "mapping.h"

static int prepare(struct sealed_handle *handle, struct creation *creation)
{
	int error;

	*creation = (struct creation){
		.handle = handle,
		.device = &handle->device,
		.secret = &handle->secret,
		.sizing = handle->options.sizing,
	};
	if (!given(handle, O(UUID)))
		uuid_generate_random(handle->options.uuid);
	error = require(handle, O(ANCHOR) | O(ANCHOR_PUBKEY));
	if (!error)
		error = anchor_describe(handle, NULL, &creation->admin);
	if (!error)
		error = device_load(&handle->device, ACCESS_WRITE);
	if (!error)
		error = create_ask(creation);
	return error;
}

static int format(struct sealed_handle *handle, struct creation *creation,
		  bool asks)
{
	const struct sealed_header_copies *copies = &handle->device.copies;
	bool any_id = !given(handle, O(UUID)), found = false;
	struct creation earlier = *creation;
	int error = 0;

	if (sealed_header_is_unfinished(copies) &&
	    (any_id || sealed_header_names(copies, handle->options.uuid))) {
		error = read_secret(handle, true);
		if (!error)
			error = create_find_unfinished(&earlier, any_id,
						       &found);
	}
	if (error)
		return error;
	/* One with data in it is a clone's to finish. */
	if (found && !earlier.is_written) {
		note(handle, "finishing the interrupted format of %s",
		     handle->device.path);
		*creation = earlier;
		return create_resume(creation);
	}
	error = create_check(creation) ?: create_plan(creation);
	if (!error && asks)
		error = handle_confirm(handle, "This destroys all data on %s.",
				       handle->device.path);
	if (!error)
		error = read_secret(handle, true);
	if (!error)
		error = create_begin(creation);
	if (!error)
		error = create_seal(creation);
	if (!error)
		error = create_enroll(creation);
	return error;
}

static int plan_or_format(struct sealed_handle *handle,
			  struct sealed_new_volume *made)
{
	struct creation creation = { .handle = handle,
				     .device = &handle->device,
				     .sizing = handle->options.sizing };
	int error;

	if (given(handle, O(DRY_RUN)))
		error = device_load(&handle->device, ACCESS_PEEK) ?:
				create_plan(&creation);
	else
		error = prepare(handle, &creation) ?:
				format(handle, &creation, true);
	create_describe(&creation, made);
	sealed_wipe(&creation, sizeof(creation));
	return error;
}

int sealed_create(struct sealed_handle *handle, const char *device,
		  struct sealed_new_volume *made)
{
	int error = handle_begin(handle, "format", TAKES_FORMAT, device, NULL);

	return handle_end(handle, error ?: plan_or_format(handle, made));
}

int sealed_format(struct sealed_handle *handle, const char *device,
		  char uuid[SEALED_UUID_TEXT_BYTES])
{
	struct sealed_new_volume made;
	int error = sealed_create(handle, device, &made);

	*uuid = '\0';
	if (!error && !given(handle, O(DRY_RUN)))
		uuid_unparse_lower(made.uuid, uuid);
	return error;
}

/* Leaves handle->device unlocked. Only the anchor can say that a volume is new. */
static int format_if_new(struct sealed_handle *handle)
{
	struct device *device = &handle->device;
	struct creation creation;
	int error = prepare(handle, &creation);

	if (error)
		return error;
	if (creation.is_enrolled && !sealed_header_is_present(&device->copies))
		return create_check(&creation);
	if (!creation.is_enrolled &&
	    (sealed_header_is_unfinished(&device->copies) ||
	     !sealed_header_names(&device->copies, handle->options.uuid))) {
		struct sealed_header header;

		/* Another volume's disk is the wrong disk, not a busy one. */
		if (sealed_header_is_present(&device->copies) &&
		    !given(handle, O(FORCE)))
			error = device_identify(handle, &header);
		error = error ?: format(handle, &creation, false);
		sealed_wipe(&creation, sizeof(creation));
		return error;
	}
	error = device_unlock(handle);
	if (!error && creation.is_enrolled &&
	    sealed_header_is_unfinished(&device->copies))
		error = create_mark_finished(device);
	return error;
}

/* Sets @is_ready if the mapping is there, in order and has been written. */
static int take_over(const struct sealed_handle *handle, bool *is_ready)
{
	struct sealed_mapping mapping;
	const char *status = mapping.status;
	int error, failure = mapping_claim(handle, &mapping);

	if (failure || !mapping.is_open)
		return failure;
	if (uuid_compare(mapping.uuid, handle->options.uuid))
		return fail(handle, -EBUSY,
			    "%s already exists, and is another volume",
			    handle->name);
	*is_ready = sealed_field_number(status, "written") &&
		    (sealed_field_is(status, "state", "ok") ||
		     sealed_field_is(status, "state", "waiting"));
	/* What an interrupted run left behind is dropped by reopening. */
	error = *is_ready ? 0 : sealed_mapping_remove(handle->name);
	return error ? fail_mapping(handle, error) : 0;
}

static int undo_open(const struct sealed_handle *handle, int error)
{
	if (sealed_mapping_remove(handle->name))
		note(handle,
		     "%s is still in use; close it before you try again",
		     handle->name);
	return error;
}

static int provision(struct sealed_handle *handle, struct sealed_work *work)
{
	struct sealed_mapping mapping;
	bool is_ready = false;
	int error = take_over(handle, &is_ready);

	if (error || is_ready)
		return error;
	error = format_if_new(handle);
	if (!error)
		error = device_start(handle);
	if (!error)
		error = mapping_create(handle);
	if (!error)
		error = mapping_find(handle, &mapping);
	/* The anchored label knows, whatever the filesystem looks like. */
	if (error || sealed_field_number(mapping.status, "written"))
		return error;
	error = mapping_run_atomically(handle, work, "");
	return error ? undo_open(handle, error) : 0;
}

static int provision_ephemeral(struct sealed_handle *handle,
			       struct sealed_work *work)
{
	int error = mapping_open_ephemeral(handle);

	if (error || work->run(work))
		return error;
	return undo_open(handle, fail(handle, -ECHILD,
				      "%s failed, so %s is closed again",
				      work->title, handle->name));
}

/* A second run would take the first one's work for that of a killed run. */
static int provision_in_turn(struct sealed_handle *handle,
			     struct sealed_work *work)
{
	int fd = open(handle->device.path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	int error = fd < 0 ? -errno :
			     sealed_take_turn(fd, SEALED_LOCK_PROVISION);
	int failure = error ? fail_disk(handle, error, handle->device.path) :
			      provision(handle, work);

	if (fd >= 0)
		close(fd);
	return failure;
}

int sealed_provision(struct sealed_handle *handle, const char *device,
		     const char *name, struct sealed_work *work)
{
	int error = handle_begin(handle, "provision", TAKES_PROVISION, device,
				 name);

	if (!error && given(handle, O(EPHEMERAL)))
		return handle_end(handle, provision_ephemeral(handle, work));
	if (!error)
		error = require(handle, O(UUID) | O(ANCHOR) | O(ANCHOR_PUBKEY));
	return handle_end(handle, error ?: provision_in_turn(handle, work));
}
