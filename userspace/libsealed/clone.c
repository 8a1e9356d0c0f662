// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A clone is a format with the copy before the header. Until the copy is whole
 * there is no volume to mistake for it, and no id is spent.
 */
#include <unistd.h>

#include "create.h"
#include "file.h"
#include "handle.h"
#include "local_anchor.h"
#include "survey.h"
#include "userspace/platform/disk.h"

struct copier {
	struct survey survey;
	struct device *target;
	_Atomic int error;
};

static int write_blocks(struct sealed_sink *sink, u64 block, u64 count,
			const u8 *data)
{
	struct copier *copier = container_of(sink, struct copier, survey.sink);
	int error = sealed_write_sparse(copier->target->volume,
					&copier->target->status.geometry, block,
					count, data);

	if (error)
		copier->error = error;
	return error;
}

static int copy_data(struct sealed_handle *handle, struct creation *creation)
{
	struct copier copier = {
		.survey = { .sink.write = write_blocks, .handle = handle },
		.target = creation->device,
	};
	int error = survey_run(&copier.survey);

	if (error && !copier.error)
		return fail_survey(&copier.survey, error);
	if (!error)
		error = sealed_volume_commit(creation->device->volume,
					     SEALED_REASON_COMMAND, 0);
	return error ? fail_errno(handle, error, "%s", creation->device->path) :
		       0;
}

static int fill(struct sealed_handle *handle, struct creation *creation)
{
	struct sealed_local_anchor anchor = { .value = creation->first };
	struct device *target = creation->device;
	int error, failure = device_anchor_key(target, anchor.key);

	if (failure)
		return failure;
	error = sealed_local_anchor_link(&anchor, &target->link);
	if (!error)
		error = device_engine(target, &(struct sealed_config){ 0 });
	failure = error ? fail_errno(handle, error, "%s", target->path) :
			  copy_data(handle, creation);
	device_stop(target);
	/* An empty source made no commit, and so no label of the new epoch. */
	if (!is_same_commit(&anchor.value, &creation->first))
		creation->first = anchor.value;
	sealed_wipe(&anchor, sizeof(anchor));
	return failure;
}

static int describe_copy(struct sealed_handle *handle,
			 struct creation *creation)
{
	const struct sealed_header *source = &handle->device.unlocked.header;
	int error =
		anchor_describe(handle, source->anchor_key, &creation->admin);

	creation->admin.address = handle->options.text[OPTION_NEW_ANCHOR] ?:
					  creation->admin.address;
	if (!given(handle, O(NEW_UUID)))
		uuid_generate_random(handle->options.new_uuid);
	uuid_copy(creation->admin.uuid, handle->options.new_uuid);
	creation->sizing = handle->device.status.anchored.sizing;
	creation->sizing.features = handle->options.sizing.features;
	if (!given(handle, O(SECTOR_SIZE)))
		creation->sizing.features |= volume_features(&handle->device) &
					     SEALED_FEATURE_SECTOR_512;
	creation->label = source->name;
	if (given(handle, O(SPARE))) {
		creation->sizing.spare_rule = handle->options.sizing.spare_rule;
		creation->sizing.spare_value =
			handle->options.sizing.spare_value;
	}
	if (given(handle, O(ON_SPARE_FULL)))
		creation->sizing.policy = handle->options.sizing.policy;
	creation->secret = has_new_secret(handle) ? &handle->new_secret :
						    &handle->secret;
	if (!has_new_secret(handle))
		creation->source_kdf = &handle->device.unlocked.kdf;
	return error ?: (has_new_secret(handle) ? read_new_secret(handle) : 0);
}

static int load_target(struct sealed_handle *handle, struct creation *creation)
{
	const struct sealed_shape *source =
		&handle->device.status.anchored.shape;
	int error;

	if (sealed_is_same_file(sealed_disk_fd(handle->device.disk),
				creation->device->path))
		return fail(handle, -EINVAL, "%s is the source's own disk",
			    creation->device->path);
	if (access(creation->device->path, F_OK) && errno == ENOENT)
		return fail(
			handle, -ENODEV,
			"%s does not exist; for an image file, first run truncate -s %llu on it",
			creation->device->path,
			source->disk_blocks * SEALED_BLOCK_BYTES);
	error = device_load(creation->device, ACCESS_WRITE) ?:
			create_plan(creation);
	/* A volume with a smaller ring than today's still fits a disk like its own. */
	if (!error && creation->shape.size_blocks < source->size_blocks) {
		creation->max_ring_shift =
			handle->device.status.geometry.ring_shift;
		error = create_plan(creation);
	}
	if (error || creation->shape.size_blocks >= source->size_blocks)
		return error;
	return fail(
		handle, -ENODEV,
		"%s is too small: it would offer %llu bytes, and the source has %llu; use a larger disk, or a smaller --spare",
		creation->device->path,
		creation->shape.size_blocks * SEALED_BLOCK_BYTES,
		volume_bytes(&handle->device));
}

static int make_copy(struct sealed_handle *handle, struct creation *creation)
{
	bool any_id = !given(handle, O(NEW_UUID)), found = false;
	struct creation earlier = *creation;
	int error = 0;

	if (sealed_header_is_unfinished(&creation->device->copies))
		error = create_find_unfinished(&earlier, any_id, &found);
	if (error)
		return error;
	/*
	 * The source may have changed since an interrupted run, so its copy never
	 * passes for ours: it is made again, or refused if its id is spent.
	 */
	if (found && creation->is_enrolled)
		error = create_mark_finished(creation->device);
	if (!error && (!found || creation->is_enrolled))
		error = create_check(creation);
	if (!error)
		error = handle_confirm(handle, "This destroys all data on %s.",
				       creation->device->path);
	if (!error)
		error = create_begin(creation);
	if (!error)
		error = fill(handle, creation);
	if (!error)
		error = create_seal(creation);
	if (!error)
		error = create_enroll(creation);
	return error;
}

int sealed_clone(struct sealed_handle *handle, const char *source,
		 const char *target, struct sealed_new_volume *made)
{
	struct device copy = { .handle = handle, .path = target };
	struct creation creation = { .handle = handle, .device = &copy };
	int error = handle_begin(handle, "clone", TAKES_CLONE, source, NULL);

	if (!error)
		error = require(handle,
				given(handle, O(NEW_ANCHOR)) ? 0 : O(ANCHOR));
	if (!error)
		error = device_open(handle, ACCESS_READ);
	if (!error)
		error = describe_copy(handle, &creation);
	if (!error)
		error = load_target(handle, &creation);
	if (!error)
		error = create_ask(&creation);
	if (!error)
		error = make_copy(handle, &creation);
	create_describe(&creation, made);
	sealed_wipe(&creation, sizeof(creation));
	device_close(&copy);
	return handle_end(handle, error);
}
