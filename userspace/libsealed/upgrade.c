// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives a volume today's features, in one commit that a crash keeps or drops. */
#include "mapping.h"

static u64 missing_from(const struct sealed_handle *handle, u64 features)
{
	return handle->options.sizing.features & ~features;
}

static int note_current(const struct sealed_handle *handle, const char *volume)
{
	note(handle, "%s has every feature%s already", volume,
	     given(handle, O(COMPAT)) ? " of that release" : "");
	return 0;
}

static int confirm(const struct sealed_handle *handle, const char *volume)
{
	bool carries = handle->options.sizing.features & SEALED_FEATURE_CARRY;

	return handle_confirm(handle, "After this, %s cannot open %s any more.",
			      carries ? "releases 0.1 and 0.2" : "release 0.1",
			      volume);
}

static u64 features_in(const char *status)
{
	for (u64 features = SEALED_KNOWN_FEATURES; features; features--)
		if (sealed_field_is(status, "volume_features",
				    sealed_features_text(features)))
			return features;
	return 0;
}

static bool module_can(const char *status, u64 features)
{
	/* Each key came with the same release of the target as its features. */
	return *sealed_field(status, features == SEALED_FEATURE_TWINS ?
					     "volume_features" :
					     "sector_size");
}

static int upgrade_open(const struct sealed_handle *handle, u64 *features)
{
	struct sealed_mapping mapping;
	char message[128] = SEALED_MSG_UPGRADE;
	int error, failure = mapping_find(handle, &mapping);
	u64 missing;

	if (failure)
		return failure;
	*features = features_in(mapping.status);
	missing = missing_from(handle, *features);
	if (!missing)
		return note_current(handle, handle->name);
	if (!module_can(mapping.status, missing))
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"the loaded dm-sealed module cannot upgrade to %s; close every volume and load the new one, or reboot",
			sealed_features_text(missing));
	if (sealed_field_number(mapping.status, "read_only"))
		return fail(handle, -EROFS,
			    "%s was opened read-only; close it first",
			    handle->name);
	failure = confirm(handle, handle->name);
	if (failure)
		return failure;
	if (missing != SEALED_FEATURE_TWINS)
		snprintf(message, sizeof(message),
			 SEALED_MSG_UPGRADE " " SEALED_ARG_FEATURES ":%s",
			 sealed_features_text(missing));
	error = mapping_commit(handle, message, NULL);
	return error ? fail_mapping(handle, error) : 0;
}

static int upgrade_closed(struct sealed_handle *handle, u64 *features)
{
	struct sealed_config config = {
		.options.disk_timeout_ms =
			handle->options.number[OPTION_DISK_TIMEOUT] * 1000,
	};
	struct device *device = &handle->device;
	int error, failure = device_open(handle, ACCESS_WRITE);

	if (failure)
		return failure;
	*features = volume_features(device);
	/* Before the open that fences other writers. */
	if (!missing_from(handle, *features))
		return note_current(handle, device->path);
	failure = confirm(handle, device->path);
	if (failure)
		return failure;
	error = device_engine(device, &config) ?:
			sealed_volume_upgrade(device->volume,
					      missing_from(handle, *features),
					      0);
	return error ? fail_errno(handle, error, "%s", device->path) : 0;
}

int sealed_upgrade(struct sealed_handle *handle, const char *device,
		   const char *name, u64 *features)
{
	int error =
		handle_begin(handle, "upgrade", TAKES_UPGRADE, device, name);

	if (!error)
		error = name ? upgrade_open(handle, features) :
			       upgrade_closed(handle, features);
	if (!error)
		*features |= handle->options.sizing.features;
	return handle_end(handle, error);
}
