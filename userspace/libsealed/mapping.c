// SPDX-License-Identifier: GPL-2.0-or-later
#include "mapping.h"

#include <blkid/blkid.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "sealedtab.h"

#define MODULE_PATH "/sys/module/dm_sealed"

/* The target's refusals say less than its status does. */
static bool explain_state(const struct sealed_handle *handle, int error)
{
	struct sealed_mapping mapping;
	const char *state = mapping.status;

	if (sealed_mapping_query(handle->name, &mapping) || !mapping.is_open)
		return false;
	if (error == -EBUSY && sealed_field_number(state, "atomic_active"))
		handle_log(handle, SEALED_MESSAGE_ERROR, "",
			   "%s is busy inside sealedctl atomic", handle->name);
	else if (error == -EBUSY && sealed_field_number(state, "held"))
		handle_log(handle, SEALED_MESSAGE_ERROR, "",
			   "%s is busy inside sealedctl backup", handle->name);
	else if (error == -EBUSY || sealed_field_is(state, "state", "ok"))
		return false;
	else
		handle_log(handle, SEALED_MESSAGE_ERROR, "",
			   "%s is in state %.*s: %s", handle->name,
			   (int)strcspn(sealed_field(state, "state"), " "),
			   sealed_field(state, "state"),
			   sealed_field(state, SEALED_STATUS_LAST_KEY));
	return true;
}

int fail_mapping(const struct sealed_handle *handle, int error)
{
	switch (-error) {
	case ENXIO:
		return fail(handle, error, "%s is not active", handle->name);
	case EMEDIUMTYPE:
		return fail(handle, error, "%s is not a sealed mapping",
			    handle->name);
	case EACCES:
		return fail(handle, -EACCES, "%s needs root, for device-mapper",
			    handle->call);
	case EAGAIN:
		return fail(handle, -EBUSY,
			    "%s is suspended; see dmsetup resume",
			    handle->name);
	case SEALED_ERR_NOT_ENROLLED:
		return fail(handle, unsigned_answer(error), "%s: %s",
			    handle->name, sealed_error_text(error));
	default:
		if (explain_state(handle, error))
			return error;
		return fail_errno(handle, error, "%s", handle->name);
	}
}

int mapping_find_any(const struct sealed_handle *handle,
		     struct sealed_mapping *mapping)
{
	int error = sealed_mapping_query(handle->name, mapping);

	if (error || !mapping->is_open)
		return fail_mapping(handle, error ?: -ENXIO);
	if (given(handle, O(UUID)) &&
	    uuid_compare(mapping->uuid, handle->options.uuid))
		return fail(handle, -SEALED_ERR_OTHER_VOLUME,
			    "%s is another volume than --uuid", handle->name);
	return 0;
}

int mapping_find(const struct sealed_handle *handle,
		 struct sealed_mapping *mapping)
{
	int error = mapping_find_any(handle, mapping);

	if (error || !mapping->is_ephemeral)
		return error;
	return fail(handle, -EINVAL,
		    "%s is ephemeral, and %s needs a persistent volume",
		    handle->name, handle->call);
}

bool mapping_is_waiting(const struct sealed_handle *handle)
{
	struct sealed_mapping mapping;

	return !sealed_mapping_query(handle->name, &mapping) &&
	       sealed_field_is(mapping.status, "state", "waiting");
}

int mapping_commit(const struct sealed_handle *handle, const char *message,
		   char *reply)
{
	char text[256];

	if (!given(handle, O(WAIT)))
		return sealed_mapping_message(handle->name, message, reply);
	snprintf(text, sizeof(text), "%s " SEALED_ARG_WAIT ":%llu", message,
		 max_t(u64, handle->options.number[OPTION_WAIT], 1));
	return sealed_mapping_message(handle->name, text, reply);
}

int mapping_open_disk(const struct sealed_mapping *mapping)
{
	char *path = blkid_devno_to_devname(mapping->disk);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	free(path);
	return fd;
}

void mapping_drop_unfinished(const struct sealed_handle *handle)
{
	struct sealed_mapping mapping;

	if (!access(MODULE_PATH, F_OK) &&
	    !sealed_mapping_query(handle->name, &mapping) && !mapping.is_open)
		sealed_mapping_remove(handle->name);
}

int mapping_claim(const struct sealed_handle *handle,
		  struct sealed_mapping *mapping)
{
	int error;

	if (!sealed_mapping_name_is_valid(handle->name))
		return fail(
			handle, -EINVAL,
			"'%s' cannot be a name, which has up to 127 letters, digits and #+-.:=@_",
			handle->name);
	error = sealed_mapping_query(handle->name, mapping);
	if (error == -EMEDIUMTYPE)
		return fail(handle, -EBUSY,
			    "%s already exists; choose another name",
			    handle->name);
	if (!error && !mapping->is_open)
		error = sealed_mapping_remove(handle->name);
	return error && error != -ENXIO ? fail_mapping(handle, error) : 0;
}

int mapping_claim_new(const struct sealed_handle *handle)
{
	struct sealed_mapping mapping;
	int error = mapping_claim(handle, &mapping);

	if (error || !mapping.is_open)
		return error;
	return fail(handle, -EBUSY, "%s already exists; choose another name",
		    handle->name);
}
