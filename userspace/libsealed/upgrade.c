// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives a volume today's features, in one commit that a crash keeps or drops. */
#include "mapping.h"

static int note_current(const struct sealed_handle *handle, const char *volume)
{
	note(handle, "%s has every feature already", volume);
	return 0;
}

static int confirm(const struct sealed_handle *handle, const char *volume)
{
	return handle_confirm(
		handle, "After this, release 0.1 cannot open %s any more.",
		volume);
}

static int upgrade_open(const struct sealed_handle *handle)
{
	struct sealed_mapping mapping;
	int error, failure = mapping_find(handle, &mapping);

	if (failure)
		return failure;
	if (!*sealed_field(mapping.status, "volume_features"))
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"the loaded dm-sealed module cannot upgrade; close every volume and load the new one, or reboot");
	if (sealed_field_is(mapping.status, "volume_features",
			    sealed_features_text(SEALED_DEFAULT_FEATURES)))
		return note_current(handle, handle->name);
	if (sealed_field_number(mapping.status, "read_only"))
		return fail(handle, -EROFS,
			    "%s was opened read-only; close it first",
			    handle->name);
	failure = confirm(handle, handle->name);
	if (failure)
		return failure;
	error = mapping_commit(handle, SEALED_MSG_UPGRADE, NULL);
	return error ? fail_mapping(handle, error) : 0;
}

static int upgrade_closed(struct sealed_handle *handle)
{
	struct sealed_config config = {
		.options.disk_timeout_ms =
			handle->options.number[OPTION_DISK_TIMEOUT] * 1000,
	};
	struct device *device = &handle->device;
	int error, failure = device_open(handle, ACCESS_WRITE);

	if (failure)
		return failure;
	/* Before the open that fences other writers. */
	if (device->status.anchored.sizing.features == SEALED_DEFAULT_FEATURES)
		return note_current(handle, device->path);
	failure = confirm(handle, device->path);
	if (failure)
		return failure;
	error = device_engine(device, &config) ?:
			sealed_volume_upgrade(device->volume,
					      SEALED_DEFAULT_FEATURES, 0);
	return error ? fail_errno(handle, error, "%s", device->path) : 0;
}

int sealed_upgrade(struct sealed_handle *handle, const char *device,
		   const char *name)
{
	int error =
		handle_begin(handle, "upgrade", TAKES_UPGRADE, device, name);

	if (!error)
		error = name ? upgrade_open(handle) : upgrade_closed(handle);
	return handle_end(handle, error);
}
