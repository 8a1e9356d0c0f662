// SPDX-License-Identifier: GPL-2.0-or-later
#include "old_key.h"

#include <fcntl.h>

#include "userspace/platform/disk.h"

struct both_keys {
	u8 old[SEALED_KEY_BYTES];
	u8 old_subkey[SEALED_KEY_BYTES], new_subkey[SEALED_KEY_BYTES];
};

/* Quiet. Wipe @keys after use. */
static int derive(const struct sealed_unlocked *unlocked,
		  struct both_keys *keys)
{
	const struct sealed_header *header = &unlocked->header;
	const u8 *new = unlocked->is_behind ? unlocked->new_key : unlocked->key;
	int error = sealed_hkdf(new, header->uuid, SEALED_ANCHOR_KEY_INFO,
				keys->new_subkey);

	if (error || !sealed_header_has_old_key(header))
		return error;
	return sealed_header_get_old_key(header, new, keys->old) ?:
		       sealed_hkdf(keys->old, header->uuid,
				   SEALED_ANCHOR_KEY_INFO, keys->old_subkey);
}

/*
 * The host can show this header for ever, and whoever has the old key can speak for
 * the anchor in all that is not signed.
 */
static bool still_has_old(const struct sealed_admin *admin,
			  const struct both_keys *keys)
{
	struct sealed_register value;

	return sealed_admin_try_rekey(admin, keys->new_subkey, &value) ==
		       SEALED_ANCHOR_WRONG_KEY &&
	       sealed_admin_try_rekey(admin, keys->old_subkey, &value) ==
		       SEALED_ANCHOR_OK;
}

int old_key_choose(struct device *device, const struct sealed_admin *admin)
{
	struct sealed_unlocked *unlocked = &device->unlocked;
	struct both_keys keys;
	int error;

	if (!sealed_header_has_old_key(&unlocked->header) ||
	    unlocked->is_behind)
		return 0;
	error = derive(unlocked, &keys);
	if (!error && still_has_old(admin, &keys)) {
		memcpy(unlocked->new_key, unlocked->key, SEALED_KEY_BYTES);
		memcpy(unlocked->key, keys.old, SEALED_KEY_BYTES);
		unlocked->is_behind = true;
	}
	sealed_wipe(&keys, sizeof(keys));
	return error ? fail_errno(device->handle, error, "%s", device->path) :
		       0;
}

int old_key_swap(struct device *device, const struct sealed_admin *admin,
		 const struct sealed_register *value)
{
	struct sealed_unlocked *unlocked = &device->unlocked;
	struct sealed_register now;
	struct both_keys keys;
	int result;

	if (!unlocked->is_behind)
		return 0;
	result = derive(unlocked, &keys) ?:
			 sealed_admin_rekey(admin, keys.old_subkey,
					    keys.new_subkey, value, &now);
	sealed_wipe(&keys, sizeof(keys));
	if (result)
		return fail_anchor(device->handle, result, admin);
	memcpy(unlocked->key, unlocked->new_key, SEALED_KEY_BYTES);
	unlocked->is_behind = false;
	return 0;
}

/* The engine refuses a commit that needs the old key, if the header lacks it. */
static int drop_if_unneeded(struct device *device)
{
	struct sealed_header *header = &device->unlocked.header;
	struct sealed_config config = { .read_only = true };
	struct sealed_header before = *header;

	sealed_header_drop_old_key(header);
	if (!device_engine(device, &config))
		return device_update_header(device,
					    sealed_disk_fd(device->disk));
	*header = before;
	return 0;
}

int old_key_resume(struct device *device, const struct sealed_admin *admin,
		   const struct sealed_register *value)
{
	struct sealed_config config = { .read_only = true };
	int error, failure, fd = sealed_disk_fd(device->disk);

	if (!sealed_header_has_old_key(&device->unlocked.header) ||
	    (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR)
		return 0;
	if (device->unlocked.is_behind)
		failure = device_update_header(device, fd) ?:
				  old_key_swap(device, admin, value);
	else
		failure = drop_if_unneeded(device);
	error = failure ? 0 : device_engine(device, &config);
	return error ? fail_to_open(device->handle, error, value) : failure;
}

/* The host can keep this header for ever, and it makes the old key good again. */
int old_key_check_unanchored(const struct device *device)
{
	if (!sealed_header_has_old_key(&device->unlocked.header) ||
	    given(device->handle, O(FORCE)))
		return 0;
	return fail(
		device->handle, -SEALED_ERR_ROLLBACK,
		"%s is in the middle of a rekey, or shows a header from then, so whoever has the old key can forge all of it; use --expect, or --force if that key has not leaked",
		device->path);
}

bool old_key_find_subkey(const struct device *device,
			 const struct sealed_evidence *evidence,
			 u8 subkey[SEALED_KEY_BYTES])
{
	const struct sealed_header *header = &device->unlocked.header;
	struct both_keys keys;
	const u8 *const subkeys[] = { keys.new_subkey, keys.old_subkey };
	int count = derive(&device->unlocked, &keys) ?
			    0 :
			    1 + sealed_header_has_old_key(header);
	bool found = false;

	for (int i = 0; i < count && !found; i++) {
		memcpy(subkey, subkeys[i], SEALED_KEY_BYTES);
		found = !sealed_evidence_verify(evidence, subkey, header->uuid);
	}
	sealed_wipe(&keys, sizeof(keys));
	return found;
}
