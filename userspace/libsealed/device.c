// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps from a path to an open volume. */
#include "file.h"
#include "handle.h"
#include "memory.h"
#include "old_key.h"
#include "userspace/platform/disk.h"
#include "userspace/platform/socket.h"

/* A call that has begun to write sits out an outage this long. */
#define ANCHOR_TIMEOUT_MS 60000

/* A call goes through a volume once and in order, so caches gain nothing. */
static const struct sealed_limits one_pass_limits = {
	.cache_blocks = 256,
	.queue_entries = 32768,
	/* Enough to go on for the time slice that a preempted writer misses. */
	.staging_blocks = 4096,
	.readers = 64,
};

int device_load(struct device *device, enum access access)
{
	int error = access == ACCESS_PEEK ?
			    sealed_disk_peek(device->path, &device->disk) :
			    sealed_disk_open(device->path,
					     access >= ACCESS_WRITE,
					     &device->disk);

	if (!error && access >= ACCESS_WRITE &&
	    sealed_is_read_only_device(sealed_disk_fd(device->disk)))
		error = -EROFS;
	if (!error && access == ACCESS_WRITE_HEADER)
		error = sealed_take_turn(sealed_disk_fd(device->disk),
					 SEALED_LOCK_HEADER);
	if (!error)
		error = sealed_header_load(sealed_disk_fd(device->disk),
					   &device->copies);
	return error ? fail_disk(device->handle, error, device->path) : 0;
}

int fail_disk(const struct sealed_handle *handle, int error, const char *path)
{
	if (error == -ENOENT || error == -EISDIR || error == -ENOTDIR)
		return fail(handle, -ENODEV, "%s: %s", path, strerror(-error));
	return fail_errno(handle, error, "%s", path);
}

int fail_wiped(const struct sealed_handle *handle, const char *path)
{
	return fail(
		handle, -SEALED_ERR_NOT_SEALED,
		"%s held a volume, but its signature was wiped; if that was a mistake, sealedctl repair brings it back",
		path);
}

int fail_label(const struct sealed_handle *handle, int error, const char *path)
{
	if (error == -ENODATA)
		return fail(
			handle, -SEALED_ERR_CORRUPT,
			"%s has no authentic commit: its journal is damaged",
			path);
	return fail_errno(handle, error, "%s", path);
}

int device_identify(const struct sealed_handle *handle,
		    struct sealed_header *header)
{
	int copy = sealed_header_peek(&handle->device.copies, header);
	char found[UUID_STR_LEN], wanted[UUID_STR_LEN];
	char label[SEALED_SIGNATURE_LABEL_BYTES];

	/* The key commands have no disk here, but only a descriptor. */
	if (copy < 0 && handle->device.disk &&
	    sealed_ephemeral_signature_load(sealed_disk_fd(handle->device.disk),
					    label))
		return fail(
			handle, -SEALED_ERR_NOT_SEALED,
			"%s is a disk for ephemeral volumes, and keeps nothing; attach the right disk, or use open --ephemeral",
			handle->device.path);
	if (copy < 0 &&
	    handle->device.copies.signature == SEALED_SIGNATURE_WIPED)
		return fail_wiped(handle, handle->device.path);
	if (copy < 0)
		return fail_errno(handle, copy, "%s", handle->device.path);
	if (!given(handle, O(UUID)) ||
	    !uuid_compare(header->uuid, handle->options.uuid))
		return 0;
	/* A stray copy of another volume's header does not hide a good one. */
	if (sealed_header_names(&handle->device.copies, handle->options.uuid)) {
		uuid_copy(header->uuid, handle->options.uuid);
		return 0;
	}
	uuid_unparse_lower(header->uuid, found);
	uuid_unparse_lower(handle->options.uuid, wanted);
	return fail(
		handle, -SEALED_ERR_OTHER_VOLUME,
		"%s holds another volume, %s and not %s; attach the right disk",
		handle->device.path, found, wanted);
}

static int fail_unlock(const struct sealed_handle *handle,
		       const struct sealed_header *header, int error)
{
	const struct sealed_secret *secret = &handle->secret.value;

	if (error == -ENOMEM)
		return fail(
			handle, -ENOMEM,
			"%s: there is not enough memory for the key slot; sealedctl dump shows its cost: free that much, or raise this process's limit",
			handle->device.path);
	if (error != -SEALED_ERR_KEY)
		return fail_errno(handle, error, "%s", handle->device.path);
	if (sealed_is_zero(header->slots, sizeof(header->slots)))
		return fail(handle, error, "%s has no key slot: it was erased",
			    handle->device.path);
	if (sealed_header_has_old_key(header))
		note(handle,
		     "a rekey has begun, which kept only its own key slot");
	return fail(handle, error, "%s: wrong key: no key slot opens with it%s",
		    handle->device.path,
		    secret->size && secret->bytes[secret->size - 1] == '\n' ?
			    " (the key file's final newline counts)" :
			    "");
}

int device_unlock(struct sealed_handle *handle)
{
	int slot = given(handle, O(KEY_SLOT)) ?
			   (int)handle->options.number[OPTION_KEY_SLOT] :
			   SEALED_ANY_SLOT;
	u64 tries = handle->user && !has_secret(handle) ? handle->user->tries :
							  1;
	struct device *device = &handle->device;
	struct sealed_header header;
	int failure = device_identify(handle, &header);

	while (!failure && !(failure = read_secret(handle, false))) {
		int error = sealed_header_unlock(&device->copies, header.uuid,
						 &handle->secret.value, slot,
						 &device->unlocked);

		if (!error)
			break;
		failure = fail_unlock(handle, &header, error);
		if (error == -SEALED_ERR_KEY && --tries) {
			forget_secret(&handle->secret);
			failure = 0;
		}
	}
	return failure;
}

int device_update_header(struct device *device, int fd)
{
	int error =
		sealed_header_update(fd, &device->copies, &device->unlocked);

	if (error == -EAGAIN)
		return fail(
			device->handle, -EBUSY,
			"%s: another command has changed the header meanwhile; run this one again",
			device->path);
	return error ? fail_errno(device->handle, error,
				  "%s: writing the header", device->path) :
		       0;
}

int device_store_header(struct device *device)
{
	int error = sealed_header_store(sealed_disk_fd(device->disk),
					&device->unlocked);

	return error ? fail_errno(device->handle, error,
				  "%s: writing the header", device->path) :
		       0;
}

bool device_is_moving(const struct device *device)
{
	return !sealed_is_zero(device->unlocked.header.next_anchor_key,
			       SEALED_PINNED_KEY_BYTES);
}

int device_anchor_key(const struct device *device, u8 key[SEALED_KEY_BYTES])
{
	int error = sealed_hkdf(device->unlocked.key,
				device->unlocked.header.uuid,
				SEALED_ANCHOR_KEY_INFO, key);

	return error ? fail_errno(device->handle, error, "%s", device->path) :
		       0;
}

int device_check_evidence(const struct sealed_handle *handle)
{
	u8 key[SEALED_KEY_BYTES];
	int error = 0;

	/* R26 */
	if (!old_key_find_subkey(&handle->device, &handle->options.evidence,
				 key))
		error = fail(
			handle, -SEALED_ERR_FALSE_ANCHOR,
			"the evidence is not authentic; use the line exactly as backup printed it");
	sealed_wipe(key, sizeof(key));
	return error;
}

int device_find_label(const struct device *device, u64 below,
		      struct sealed_commit_info *label)
{
	return sealed_volume_find_label(device->disk, &device->unlocked.header,
					device->unlocked.key, below, label);
}

int device_engine(struct device *device, struct sealed_config *config)
{
	int error;

	device_stop(device);
	config->name = device->path;
	config->disk = device->disk;
	config->link = device->link;
	config->key = device->unlocked.key;
	/* R17: the engine does not read the header again. */
	config->header = &device->unlocked.header;
	uuid_copy(config->uuid, device->unlocked.header.uuid);
	config->limits = one_pass_limits;
	config->limits.available_bytes = sealed_memory_available() ?: 1;
	config->options.anchor_timeout_ms = ANCHOR_TIMEOUT_MS;
	error = sealed_volume_open(config, &device->volume);
	if (error)
		device->volume = NULL;
	else
		sealed_volume_status(device->volume, &device->status);
	return error;
}

static int reach_anchor(struct sealed_handle *handle,
			struct sealed_admin *admin,
			struct sealed_register *value)
{
	const struct sealed_header *header = &handle->device.unlocked.header;
	bool known;
	int failure, error;

	/* Once there is a header, its pin counts and --anchor-pubkey does not. */
	anchor_locate(handle, handle->options.text[OPTION_ANCHOR],
		      header->anchor_key, admin);
	failure = anchor_ask(handle, admin, value, &known);
	if ((failure || !known) && device_is_moving(&handle->device))
		note(handle,
		     "%s was on its way to another anchor: run move-anchor again, or after a rescue, restore it there",
		     handle->device.path);
	if (failure)
		return failure;
	if (!known && (header->flags & SEALED_HEADER_UNFINISHED))
		return fail(
			handle, -SEALED_ERR_NOT_ENROLLED,
			"%s is not enrolled yet: run the interrupted format, provision or clone again",
			handle->device.path);
	if (!known)
		return fail(
			handle, -SEALED_ERR_NOT_ENROLLED,
			"%s is not enrolled at %s; if the anchor lost its state, see sealedctl restore",
			handle->device.path, admin->address);
	error = sealed_link_create(admin->address, admin->timeout_ms,
				   &handle->device.link);
	return error ? fail_anchor(handle, error, admin) :
		       old_key_choose(&handle->device, admin);
}

/* The numbers that an operator needs to tell which disk this is. */
static void describe_disk(const struct device *device, int error,
			  const struct sealed_register *wanted)
{
	struct sealed_commit_info newest;

	if (device_find_label(device, U64_MAX, &newest))
		return;
	if (error == -SEALED_ERR_SHORT_DISK)
		note(device->handle,
		     "%s has %llu bytes, and its volume needs %llu",
		     device->path,
		     sealed_disk_blocks(device->disk) * SEALED_BLOCK_BYTES,
		     newest.shape.disk_blocks * SEALED_BLOCK_BYTES);
	else
		note(device->handle,
		     "commit %llu is wanted, and the newest on %s is %llu",
		     wanted->sequence, device->path, newest.id.sequence);
}

int fail_to_open(const struct sealed_handle *handle, int error,
		 const struct sealed_register *wanted)
{
	const char *path = handle->device.path;

	if (error == -SEALED_ERR_CORRUPT)
		return fail(
			handle, -SEALED_ERR_CORRUPT,
			"%s is corrupt in its journal, so commit %llu is lost; restore a backup, or save an earlier commit with export --salvage --accept-unanchored",
			path, wanted->sequence);
	if (error == -SEALED_ERR_SHORT_DISK || error == -SEALED_ERR_ROLLBACK ||
	    error == -SEALED_ERR_ANCHOR_BEHIND)
		describe_disk(&handle->device, error, wanted);
	if (error == -SEALED_ERR_ROLLBACK && given(handle, O(EXPECT)))
		return fail(
			handle, -SEALED_ERR_ROLLBACK,
			"%s does not hold commit %llu, which the evidence names: it is another snapshot, or a rollback",
			path, wanted->sequence);
	return fail_errno(handle, error, "%s", path);
}

/* Every block is still authenticated, so an old commit's reused ones are bad. */
static int start_unanchored(struct sealed_handle *handle)
{
	struct sealed_commit_info label = { .id.sequence = U64_MAX };
	struct sealed_config config = { .read_only = true,
					.expect = &label.id };
	struct device *device = &handle->device;
	int error = old_key_check_unanchored(device);

	if (error)
		return error;
	do {
		error = device_find_label(device, label.id.sequence, &label);
		if (error)
			return fail_label(handle, error, device->path);
		error = device_engine(device, &config);
		if (error == -SEALED_ERR_CORRUPT)
			note(handle,
			     "passing over commit %llu, whose journal is damaged",
			     label.id.sequence);
	} while (error == -SEALED_ERR_CORRUPT);
	if (error)
		return fail_to_open(handle, error, &label.id);
	note(handle,
	     "taking commit %llu on the word of %s alone: it may not be the latest",
	     label.id.sequence, device->path);
	return 0;
}

int device_start(struct sealed_handle *handle)
{
	struct sealed_register wanted = handle->options.evidence.value;
	bool offline = given(handle, O(EXPECT));
	/* R22: this fences nobody. */
	struct sealed_config config = { .read_only = true,
					.expect = offline ? &wanted : NULL };
	struct sealed_admin admin;
	int error, failure;

	if (given(handle, O(ACCEPT_UNANCHORED)))
		return start_unanchored(handle);
	failure = offline ? device_check_evidence(handle) :
			    reach_anchor(handle, &admin, &wanted);
	if (failure)
		return failure;
	error = device_engine(&handle->device, &config);
	if (error)
		return fail_to_open(handle, error, &wanted);
	return offline ? 0 : old_key_resume(&handle->device, &admin, &wanted);
}

int device_open(struct sealed_handle *handle, enum access access)
{
	bool offline = given(handle, O(EXPECT) | O(ACCEPT_UNANCHORED));
	int error = require(handle, O(UUID) | (offline ? 0 : O(ANCHOR)));

	if (given(handle, O(EXPECT)) && given(handle, O(ACCEPT_UNANCHORED)))
		return fail(handle, -EINVAL,
			    "choose one of --expect and --accept-unanchored");
	if (!error)
		error = device_load(&handle->device, access);
	if (!error)
		error = device_unlock(handle);
	if (!error)
		error = device_start(handle);
	return error;
}

void device_stop(struct device *device)
{
	if (device->volume)
		sealed_volume_close(device->volume);
	device->volume = NULL;
}

void device_close(struct device *device)
{
	device_stop(device);
	sealed_link_destroy(device->link);
	sealed_disk_close(device->disk);
	sealed_wipe(device, sizeof(*device));
}
