// SPDX-License-Identifier: GPL-2.0-or-later
#include "online.h"

#include <blkid/blkid.h>
#include <stdlib.h>
#include <unistd.h>

#include "old_key.h"

static int check_can_commit(const struct sealed_handle *handle,
			    const char *status)
{
	if (!*sealed_field(status, "anchor_link"))
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"the loaded dm-sealed module is too old for %s; close every volume and load the new one, or reboot",
			handle->call);
	if (sealed_field_number(status, "read_only"))
		return fail(
			handle, -EROFS,
			"%s was opened read-only; close it, and open it for writing",
			handle->name);
	if (sealed_field_is(status, "state", "fenced"))
		return fail_mapping(handle, -SEALED_ERR_FENCED);
	/* Read-only may mean a worn key, which a rekey cures. The target decides. */
	if (sealed_field_is(status, "state", "failed"))
		return fail_mapping(handle, -EIO);
	return 0;
}

int online_begin(struct online *online, struct sealed_handle *handle)
{
	struct sealed_mapping *mapping = &online->mapping;
	struct device *device = &handle->device;
	int error;

	*online = (struct online){ .handle = handle, .fd = -1 };
	error = mapping_find(handle, mapping);
	if (error)
		return error;
	uuid_copy(handle->options.uuid, mapping->uuid);
	handle->options.given |= O(UUID);
	device->path = online->path = blkid_devno_to_devname(mapping->disk);
	if (!device->path)
		return fail(handle, -ENODEV, "the disk of %s is not in /dev",
			    handle->name);
	online->fd = sealed_header_open(device->path, false, &device->copies);
	if (online->fd < 0)
		return fail_disk(handle, online->fd, device->path);
	/* Again, since another command may have had its turn meanwhile. */
	return mapping_find(handle, mapping) ?:
		       check_can_commit(handle, mapping->status);
}

void online_end(struct online *online)
{
	if (online->fd >= 0)
		close(online->fd);
	free(online->path);
	sealed_wipe(online, sizeof(*online));
	online->fd = -1;
}

void online_describe_anchor(struct online *online, const char *address)
{
	struct sealed_handle *handle = online->handle;

	anchor_locate(handle, address,
		      handle->device.unlocked.header.anchor_key,
		      &online->anchor);
}

int online_detach(struct online *online, bool anchor_lost)
{
	const struct sealed_handle *handle = online->handle;
	char reply[SEALED_MAPPER_TEXT_BYTES];
	struct sealed_evidence evidence;
	int error = mapping_commit(handle,
				   anchor_lost ? SEALED_MSG_ANCHOR_DETACH
					   " " SEALED_ARG_LOST :
						 SEALED_MSG_ANCHOR_DETACH,
				   reply);

	if (error)
		return fail_mapping(handle, error);
	error = mapping_take_evidence(handle, &online->mapping, reply,
				      &evidence);
	if (error)
		return error;
	online->value = evidence.value;
	online->ticket = sealed_field_number(reply, "ticket");
	/* The host may have put back a header from before a rekey. */
	if (old_key_find_subkey(&handle->device, &evidence, online->subkey))
		return 0;
	if (!online_was_detached(online))
		online_attach(online);
	return fail(
		handle, -SEALED_ERR_ROLLBACK,
		"the header on %s does not have the key that %s is using: an older one was put back; copy the data off before you close it",
		handle->device.path, handle->name);
}

static int attach(const struct online *online, const char *message)
{
	const struct sealed_handle *handle = online->handle;
	int error = mapping_commit(handle, message, NULL);

	if (error == -SEALED_ERR_FENCED)
		return fail(
			handle, error,
			"another copy of %s has been opened, so this one cannot commit again; unmount it after close --abandon",
			handle->name);
	return error ? fail_errno(handle, error, "%s", handle->name) : 0;
}

int online_attach(const struct online *online)
{
	return attach(online, SEALED_MSG_ANCHOR_ATTACH);
}

int online_attach_moved(const struct online *online)
{
	return attach(online, SEALED_MSG_ANCHOR_ATTACH " " SEALED_ARG_MOVED);
}
