// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel makes an ephemeral volume by itself, over whatever the disk held
 * (R46). So what keeps it off somebody's data is here.
 */
#include "create.h"
#include "mapping.h"
#include "userspace/platform/disk.h"

static int check_options(const struct sealed_handle *handle)
{
	const u64 useful =
		O(EPHEMERAL) | EPHEMERAL_OPTIONS | O(WAIT) |
		(TABLE_OPTIONS & ~(O(ANCHOR_TIMEOUT) | O(ANCHOR_HEARTBEAT)));

	if (strlen(handle->options.text[OPTION_LABEL] ?: "") >=
	    SEALED_SIGNATURE_LABEL_BYTES)
		return fail(handle, -EINVAL,
			    "an ephemeral volume's label has at most %d bytes",
			    SEALED_SIGNATURE_LABEL_BYTES - 1);
	return forbid(
		handle, ~useful,
		"an ephemeral volume is new at each open, and has no key, id or anchor to give");
}

static int check_disk(const struct device *device)
{
	const char *kind = sealed_container_find(sealed_disk_fd(device->disk));
	struct sealed_signature other;
	int error;

	if (sealed_header_is_present(&device->copies))
		return fail(
			device->handle, -EBUSY,
			"%s holds a persistent sealed volume, which --ephemeral would destroy; if that is meant, run wipefs -a on it first",
			device->path);
	error = sealed_signature_find_lasting(sealed_disk_fd(device->disk),
					      &other);
	if (error)
		return fail_errno(device->handle, error, "%s", device->path);
	if (*other.type)
		return fail(
			device->handle, -EBUSY,
			"%s has a signature of type %s, whose data --ephemeral would destroy; if that is meant, run wipefs -a on it first",
			device->path, other.type);
	if (kind)
		return fail(
			device->handle, -EBUSY,
			"%s is a %s image, which --ephemeral would destroy; give a blank disk or file",
			device->path, kind);
	return 0;
}

/* Cut short, this leaves a blank disk or a marked one, and either opens. */
static int mark_disk(const struct sealed_handle *handle)
{
	int fd = sealed_disk_fd(handle->device.disk), error = 0;
	char label[SEALED_SIGNATURE_LABEL_BYTES] = "";

	/* A wiped volume's header would pass for a live one beside the mark. */
	if (!sealed_ephemeral_signature_load(fd, label))
		error = sealed_header_erase(fd);
	if (!error)
		error = sealed_ephemeral_signature_store(
			fd, handle->options.text[OPTION_LABEL] ?: label);
	return error ? fail_errno(handle, error, "%s", handle->device.path) : 0;
}

int mapping_open_ephemeral(struct sealed_handle *handle)
{
	struct creation plan = { .handle = handle,
				 .device = &handle->device,
				 .sizing = handle->options.sizing };
	int error = check_options(handle);

	if (error)
		return error;
	plan.sizing.features = 0;
	if (plan.sizing.spare_rule == SEALED_SPARE_DEFAULT) {
		plan.sizing.spare_rule = SEALED_SPARE_PERCENT;
		plan.sizing.spare_value =
			SEALED_DEFAULT_EPHEMERAL_SPARE_PERCENT;
	}
	mapping_drop_unfinished(handle);
	error = device_load(&handle->device, ACCESS_WRITE);
	if (!error)
		error = check_disk(&handle->device);
	if (!error)
		error = create_plan(&plan);
	if (!error)
		error = mapping_claim_new(handle);
	if (!error)
		error = mark_disk(handle);
	return error ?:
		       mapping_create_ephemeral(handle, &plan.sizing,
						&plan.shape);
}
