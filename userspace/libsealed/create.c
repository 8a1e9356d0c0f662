// SPDX-License-Identifier: GPL-2.0-or-later
#include "create.h"

#include "file.h"
#include "units.h"
#include "userspace/platform/disk.h"
#include "userspace/platform/keyfile.h"

int create_plan(struct creation *creation)
{
	const struct device *device = creation->device;
	u64 blocks = sealed_disk_blocks(device->disk);
	char size[SEALED_SIZE_TEXT_BYTES];
	int error;

	if (given(creation->handle, O(COMPAT)) &&
	    (creation->sizing.features &
	     ~creation->handle->options.number[OPTION_COMPAT] &
	     SEALED_FEATURE_SECTOR_512))
		return fail(
			creation->handle, -EINVAL,
			"release %s has no 512-byte sectors; leave out --compat, or give --sector-size 4096",
			creation->handle->options.text[OPTION_COMPAT]);
	sealed_geometry_default(blocks, &creation->geometry);
	if (creation->max_ring_shift)
		creation->geometry.ring_shift =
			min_t(u8, creation->geometry.ring_shift,
			      creation->max_ring_shift);
	error = sealed_shape_plan(&creation->geometry, blocks,
				  &creation->sizing, &creation->shape);
	sealed_size_format(blocks * SEALED_BLOCK_BYTES, size);
	if (error == -ENOSPC)
		return fail(creation->handle, -ENODEV,
			    "%s is too small at %s; use a larger disk%s",
			    device->path, size,
			    creation->sizing.spare_rule == SEALED_SPARE_BLOCKS ?
				    " or a smaller --spare" :
				    "");
	if (error == -EFBIG)
		return fail(creation->handle, -ENODEV,
			    "%s is too large at %s; the limit is 128 TiB",
			    device->path, size);
	return error ? fail_errno(creation->handle, error, "%s", device->path) :
		       0;
}

static int read_token(struct creation *creation)
{
	const struct sealed_handle *handle = creation->handle;
	const char *path = handle->options.text[OPTION_ENROLL_TOKEN];
	int error = path ? sealed_token_read(path, creation->token) : 0;

	if (error == -EINVAL)
		return fail(
			handle, -EINVAL,
			"%s is not an enroll token, which is text of 16 bytes or more",
			path);
	return error ? fail_errno(handle, error, "enroll token %s", path) : 0;
}

int create_ask(struct creation *creation)
{
	return anchor_ask(creation->handle, &creation->admin,
			  &creation->anchored, &creation->is_enrolled);
}

int create_find_unfinished(struct creation *creation, bool any_id, bool *found)
{
	struct sealed_unlocked *unlocked = &creation->device->unlocked;
	const struct device *device = creation->device;
	struct creation earlier = *creation;
	struct sealed_commit_info label;
	struct sealed_header header;
	int error, failure;

	*found = false;
	if (any_id && sealed_header_peek(&device->copies, &header) >= 0)
		uuid_copy(earlier.admin.uuid, header.uuid);
	error = sealed_header_unlock(&device->copies, earlier.admin.uuid,
				     &creation->secret->value, SEALED_ANY_SLOT,
				     unlocked);
	if (!error)
		error = device_find_label(device, U64_MAX, &label);
	if (error)
		return error == -ENOMEM ? fail_errno(creation->handle, error,
						     "%s", device->path) :
					  0;
	failure = create_ask(&earlier);
	/* The host may have kept the header, and put it back on a used volume. */
	if (failure || (earlier.is_enrolled &&
			!sealed_register_equal(&earlier.anchored, &label.id)))
		return failure;
	earlier.first = label.id;
	earlier.geometry = unlocked->header.geometry;
	earlier.shape = label.shape;
	earlier.sizing = label.sizing;
	earlier.is_written = label.written;
	*creation = earlier;
	*found = true;
	return 0;
}

static int refuse_enrolled(const struct creation *creation)
{
	const struct device *device = creation->device;
	char id[UUID_STR_LEN];

	if (device->copies.signature == SEALED_SIGNATURE_WIPED)
		fail_wiped(creation->handle, device->path);
	uuid_unparse_lower(creation->admin.uuid, id);
	if (sealed_header_names(&device->copies, creation->admin.uuid))
		return fail(
			creation->handle, -EBUSY,
			"%s already holds volume %s, which is enrolled; open it, or choose another id",
			device->path, id);
	return fail(
		creation->handle, -SEALED_ERR_ROLLBACK,
		"volume %s is already enrolled, but %s does not hold it: this is a rollback or the wrong disk, not a new volume; attach its disk, or choose another id",
		id, device->path);
}

int create_check(const struct creation *creation)
{
	const struct device *device = creation->device;
	struct sealed_signature signature;
	int error;

	/* R24: --force does not reach this far. */
	if (creation->is_enrolled)
		return refuse_enrolled(creation);
	if (given(creation->handle, O(FORCE)))
		return 0;
	if (sealed_header_is_present(&device->copies))
		return fail(
			creation->handle, -EBUSY,
			"%s already holds a sealed volume%s; --force destroys it",
			device->path,
			sealed_header_is_unfinished(&device->copies) ?
				", which only the interrupted command and its key can finish" :
				"");
	error = sealed_signature_find(sealed_disk_fd(device->disk), &signature);
	if (error)
		return fail_errno(creation->handle, error, "%s", device->path);
	if (*signature.type)
		return fail(
			creation->handle, -EBUSY,
			"%s has a signature of type %s; --force destroys it",
			device->path, signature.type);
	return 0;
}

static int draw_header(const struct creation *creation)
{
	struct sealed_unlocked *unlocked = &creation->device->unlocked;
	struct sealed_header *header = &unlocked->header;
	const struct sealed_handle *handle = creation->handle;
	struct sealed_kdf kdf;
	int error;

	*unlocked = (struct sealed_unlocked){ 0 };
	header->version = SEALED_FORMAT_VERSION;
	header->geometry = creation->geometry;
	header->flags = SEALED_HEADER_UNFINISHED;
	uuid_copy(header->uuid, creation->admin.uuid);
	memcpy(header->anchor_key, creation->admin.public_key,
	       sizeof(header->anchor_key));
	snprintf(header->name, sizeof(header->name), "%s",
		 handle->options.text[OPTION_LABEL] ?:
			 creation->label	    ?:
						      "");
	choose_kdf(handle, creation->secret, creation->source_kdf, &kdf);
	error = sealed_random(unlocked->key, sizeof(unlocked->key));
	if (!error)
		error = sealed_slot_seal(
			header->slots[handle->options.number[OPTION_KEY_SLOT]],
			header->uuid, &kdf, &creation->secret->value,
			unlocked->key);
	return error ? fail_slot(handle, error, creation->device->path, &kdf) :
		       0;
}

int create_begin(struct creation *creation)
{
	const struct device *device = creation->device;
	const struct sealed_unlocked *unlocked = &device->unlocked;
	int fd = sealed_disk_fd(device->disk);
	struct sealed_commit_info label;
	/* What can fail without the disk comes before the first write. */
	int error, failure = read_token(creation) ?: draw_header(creation);

	if (failure)
		return failure;
	error = sealed_signatures_wipe(fd);
	if (!error)
		error = sealed_header_erase(fd);
	if (!error)
		error = sealed_volume_format(device->disk, &unlocked->header,
					     unlocked->key, &creation->sizing,
					     &label);
	if (error)
		return fail_errno(creation->handle, error, "%s", device->path);
	creation->first = label.id;
	creation->shape = label.shape;
	creation->is_written = false;
	return 0;
}

int create_seal(struct creation *creation)
{
	struct device *device = creation->device;
	int error, failure = device_store_header(device);

	if (failure)
		return failure;
	/* Not sooner: a rerun would take a lone signature for somebody's data. */
	error = sealed_own_signature_store(sealed_disk_fd(device->disk),
					   &device->unlocked.header);
	return error ? fail_errno(creation->handle, error, "%s", device->path) :
		       0;
}

/* The first run may have died before its header was durable. */
int create_resume(struct creation *creation)
{
	int error = read_token(creation);

	if (error)
		return error;
	return create_seal(creation) ?: create_enroll(creation);
}

int create_mark_finished(struct device *device)
{
	device->unlocked.header.flags &= ~SEALED_HEADER_UNFINISHED;
	return device_store_header(device);
}

int create_enroll(struct creation *creation)
{
	struct device *device = creation->device;
	const struct sealed_handle *handle = creation->handle;
	u8 key[SEALED_KEY_BYTES];
	int error = device_anchor_key(device, key);
	int result = SEALED_ANCHOR_OK;

	if (!error)
		result = sealed_admin_enroll(
			&creation->admin, key,
			given(handle, O(ENROLL_TOKEN)) ? creation->token : NULL,
			&creation->first, &creation->anchored);
	sealed_wipe(key, sizeof(key));
	if (error)
		return error;
	if (result == SEALED_ANCHOR_OK &&
	    !is_same_commit(&creation->anchored, &creation->first))
		result = SEALED_ANCHOR_CONFLICT;
	if (result != SEALED_ANCHOR_OK) {
		error = fail_anchor(handle, result, &creation->admin);
		return fail(
			handle, error,
			"%s is unfinished: cure that, and run the same command again",
			device->path);
	}
	/* A rerun may have gone to another anchor. */
	memcpy(device->unlocked.header.anchor_key, creation->admin.public_key,
	       SEALED_PINNED_KEY_BYTES);
	return create_mark_finished(device);
}

void create_describe(const struct creation *creation,
		     struct sealed_new_volume *made)
{
	uuid_copy(made->uuid, creation->admin.uuid);
	made->geometry = creation->geometry;
	made->shape = creation->shape;
	made->policy = creation->sizing.policy;
	made->features = creation->sizing.features;
}
