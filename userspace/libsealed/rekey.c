// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Changes the key of an open volume (R42):
 *
 *   1. detach
 *   2. write a header with one slot, for the new key, and the old key under the new
 *   3. have the anchor swap the subkeys
 *   4. give the target the new key, and wait until it needs the old one no more
 *   5. take that out of the header
 *
 * So nothing on the disk leads from the old key, or from another slot's secret, to
 * the new key. After a crash, old_key_resume() takes steps 3 and 5.
 */
#include "live.h"
#include "old_key.h"
#include "online.h"
#include "sealedtab.h"
#include "sweep.h"

static const struct sweep sweep = {
	.name = "rekey",
	.position = "rekey_position_bytes",
	.counter = "rekeyed_blocks",
};

static bool is_same_secret(const struct sealed_handle *handle)
{
	const struct sealed_secret *old = &handle->secret.value;
	const struct sealed_secret *new = &handle->new_secret.value;

	return old->size ==
	       new->size &&sealed_equal(old->bytes, new->bytes, old->size);
}

static bool opens(const struct sealed_handle *handle,
		  const struct secret *secret, struct sealed_unlocked *unlocked)
{
	return !sealed_header_unlock(&handle->device.copies,
				     handle->options.uuid, &secret->value,
				     SEALED_ANY_SLOT, unlocked);
}

static int refuse_late_secret(const struct sealed_handle *handle)
{
	return fail(
		handle, -EBUSY,
		"a rekey of %s is under way, whose key the old secret opens; finish it without --new-keyfile, and then run this again",
		handle->name);
}

/* The new secret opens the header, as it does in a rerun. Is it really new? */
static int check_secrets(struct sealed_handle *handle)
{
	bool is_under_way =
		sealed_header_has_old_key(&handle->device.unlocked.header);
	struct sealed_unlocked by_old;
	int error = read_secret(handle, false);

	if (error)
		return error;
	if (is_same_secret(handle))
		return is_under_way ?
			       0 :
			       fail(handle, -EINVAL,
				    "no rekey of %s is under way, and --new-keyfile is the present key; give another, or leave it out to keep this one",
				    handle->name);
	if (is_under_way && opens(handle, &handle->secret, &by_old) &&
	    sealed_header_has_old_key(&by_old.header))
		error = refuse_late_secret(handle);
	sealed_wipe(&by_old, sizeof(by_old));
	return error;
}

static int unlock(struct sealed_handle *handle)
{
	struct sealed_unlocked *unlocked = &handle->device.unlocked;
	int error;

	if (!has_new_secret(handle))
		return device_unlock(handle);
	error = read_new_secret(handle);
	if (!error && opens(handle, &handle->new_secret, unlocked))
		return has_secret(handle) ? check_secrets(handle) : 0;
	error = error ?: device_unlock(handle);
	if (!error && sealed_header_has_old_key(&unlocked->header))
		return refuse_late_secret(handle);
	return error;
}

/* Whoever has the old key can change the header's pin, and so be sent the subkey. */
static int check_pin(const struct online *online)
{
	const struct sealed_handle *handle = online->handle;
	const char *path = handle->options.text[OPTION_ANCHOR_PUBKEY];
	u8 key[SEALED_PUBLIC_KEY_BYTES];
	int error = path ? anchor_read_key(handle, path, key) : 0;

	if (error || !path ||
	    !memcmp(key, online->anchor.public_key, sizeof(key)))
		return error;
	return fail(
		handle, -SEALED_ERR_FALSE_ANCHOR,
		"the header of %s pins another anchor than %s: it has moved since, or the header is forged",
		handle->name, path);
}

/* That it can swap keys, and has the one in the unlocked header. */
static int check_anchor(const struct online *online)
{
	const struct sealed_handle *handle = online->handle;
	const struct sealed_admin *anchor = &online->anchor;
	struct sealed_register value;
	u8 subkey[SEALED_KEY_BYTES];
	int result = 0,
	    error = anchor_ask(handle, anchor, &value, NULL) ?:
			    device_anchor_key(&handle->device, subkey);

	if (!error)
		result = sealed_admin_try_rekey(anchor, subkey, &value);
	sealed_wipe(subkey, sizeof(subkey));
	if (result == SEALED_ANCHOR_UNSUPPORTED)
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"anchor %s is too old to change a key; upgrade it, or use move-anchor first",
			anchor->address);
	if (result == SEALED_ANCHOR_WRONG_KEY)
		return fail(
			handle, -SEALED_ERR_ROLLBACK,
			"anchor %s has another key than the header of %s: one of them was put back, or someone else has the key",
			anchor->address, handle->name);
	return result ? fail_anchor(handle, result, anchor) : error;
}

static int confirm(const struct sealed_handle *handle)
{
	const struct sealed_unlocked *unlocked = &handle->device.unlocked;
	int others = 0;

	for (int i = 0; i < SEALED_KEY_SLOTS; i++)
		others += i != unlocked->slot &&
			  !sealed_is_zero(unlocked->header.slots[i],
					  SEALED_KEY_SLOT_BYTES);
	if (others)
		note(handle,
		     "a rekey keeps only key slot %d of %d; add the other keys again with add-key",
		     unlocked->slot, others + 1);
	return handle_confirm(
		handle,
		"This cannot be undone, and earlier backups of %s can then be cloned but not restored.",
		handle->name);
}

/* In memory. A slot's KDF is slow, so this comes before flushes have to wait. */
static int draw_header(struct sealed_handle *handle)
{
	struct sealed_unlocked *unlocked = &handle->device.unlocked;
	struct sealed_header *header = &unlocked->header;
	const struct secret *secret =
		has_new_secret(handle) ? &handle->new_secret : &handle->secret;
	struct sealed_kdf kdf;
	int error;

	choose_kdf(handle, secret, &unlocked->kdf, &kdf);
	memset(header->slots, 0, sizeof(header->slots));
	unlocked->is_behind = true;
	error = sealed_random(unlocked->new_key, sizeof(unlocked->new_key));
	if (!error)
		error = sealed_header_set_old_key(header, unlocked->new_key,
						  unlocked->key);
	if (!error)
		error = sealed_slot_seal(header->slots[unlocked->slot],
					 header->uuid, &kdf, &secret->value,
					 unlocked->new_key);
	return error ? fail_slot(handle, error, handle->device.path, &kdf) : 0;
}

static int set_out(struct online *online)
{
	struct sealed_handle *handle = online->handle;

	if (handle->device.unlocked.slot < 0)
		return fail(
			handle, -SEALED_ERR_KEY,
			"%s: that key has been changed or removed; use another",
			handle->device.path);
	return check_anchor(online) ?: confirm(handle) ?: draw_header(handle);
}

/* Step 4. It succeeds too if the target has that key already. Quiet. */
static int hand_over(const struct online *online)
{
	const struct sealed_handle *handle = online->handle;
	struct sealed_table message = { .arguments = SEALED_MSG_REKEY_START };
	struct sealed_table key = { 0 };
	const u8 *uuid = online->mapping.uuid;
	u64 rate = given(handle, O(RATE)) ?
			   handle->options.number[OPTION_RATE] :
			   sealed_field_number(online->mapping.status,
					       "rekey_rate");
	int error = sealed_table_add_key(&key, uuid,
					 handle->device.unlocked.key, false);

	error = error ?:
			sealed_table_add(&message, " " SEALED_ARG_KEY ":%s " SEALED_ARG_RATE ":%llu", key.arguments + 1, rate) ?:
			sealed_mapping_message(handle->name, message.arguments,
					       NULL);
	sealed_key_drop(uuid, false);
	/* One that `table` left there is the old key, and would fail a reload. */
	sealed_key_drop(uuid, true);
	return error;
}

/* Steps 1 to 4, or those that are left. */
static int change_over(struct online *online)
{
	struct sealed_handle *handle = online->handle;
	struct device *device = &handle->device;
	int error, failure = 0;

	if (device->unlocked.is_behind) {
		failure = online_detach(online, false);
		if (failure)
			return failure;
		/* Even in a rerun: one copy may be all that was written. */
		failure = device_update_header(device, online->fd); /* R42 */
		if (failure && !online_was_detached(online))
			return online_attach(online) ?: failure;
		failure = failure ?:
				    old_key_swap(device, &online->anchor,
						 &online->value);
	}
	error = failure ? 0 : hand_over(online);
	/* Someone has attached it, and then the anchor got a late request. */
	if (error == -EINVAL && !online_was_detached(online)) {
		failure = check_anchor(online) ?: online_detach(online, true);
		if (failure)
			return failure;
		error = hand_over(online);
	}
	if (error)
		failure = fail_errno(handle, error, "%s", handle->name);
	if (!failure)
		return 0;
	return fail(
		handle, failure,
		"%s is between two keys, and its flushes may wait: cure that, and run the same command again",
		handle->name);
}

static int start(struct online *online)
{
	struct sealed_handle *handle = online->handle;
	struct device *device = &handle->device;
	int error;

	if (!*sealed_field(online->mapping.status, sweep.name))
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"the loaded dm-sealed module cannot rekey; close every volume and load the new one, or reboot");
	error = unlock(handle);
	if (error)
		return error;
	online_describe_anchor(online, online->mapping.anchor);
	error = check_pin(online);
	if (!error && sealed_header_has_old_key(&device->unlocked.header)) {
		note(handle,
		     "finishing an earlier rekey of %s, so no new key is drawn; for one, run this again afterwards",
		     handle->name);
		error = old_key_choose(device, &online->anchor);
	} else if (!error) {
		error = set_out(online);
	}
	if (!error && has_new_secret(handle))
		note(handle,
		     "once this has begun, only the new key opens %s; see that its line in " SEALED_TAB_PATH
		     " gives that one",
		     handle->name);
	return error ?: change_over(online);
}

/* Step 5. Other commands have had the header meanwhile. */
static int drop_old_key(struct online *online)
{
	const struct sealed_mapping *mapping = &online->mapping;
	struct sealed_handle *handle = online->handle;
	struct device *device = &handle->device;
	int error;

	if (sealed_header_adopt(&device->copies, &device->unlocked))
		return fail(
			handle, -SEALED_ERR_KEY,
			"the header of %s does not have the new key any more: it was erased, replaced or rekeyed again",
			handle->name);
	/* R42: under the old key, too, a volume is idle. */
	error = hand_over(online) ?:
			sealed_mapping_query(handle->name, &online->mapping);
	if (!error && !sealed_field_is(mapping->status, sweep.name, "idle"))
		error = -EIO;
	if (error)
		return fail_mapping(handle, error);
	sealed_header_drop_old_key(&device->unlocked.header);
	return device_update_header(device, online->fd);
}

static int follow(struct sealed_handle *handle, struct sealed_rekeying *done)
{
	struct sealed_mapping mapping;
	int error = mapping_find(handle, &mapping);

	if (error)
		return error;
	if (sweep_is_running(&sweep, &mapping))
		note(handle,
		     "%s is being encrypted anew. That goes on if this command ends; then run it again, to see it finish",
		     handle->name);
	error = handle_progress(handle, 0, 0, 0) ?:
			sweep_follow(&sweep, handle, &mapping);
	done->rekeyed_bytes = sweep_bytes(&sweep, &mapping);
	done->lost_bytes =
		sealed_field_number(mapping.status, "rekey_lost_blocks") *
		SEALED_BLOCK_BYTES;
	return error ? fail_mapping(handle, error) : 0;
}

static int in_turn(struct sealed_handle *handle,
		   int (*step)(struct online *online))
{
	struct online online;
	int error = online_begin(&online, handle) ?: step(&online);

	online_end(&online);
	return error;
}

int sealed_rekey(struct sealed_handle *handle, const char *name,
		 struct sealed_rekeying *done)
{
	int error = handle_begin(handle, "rekey", TAKES_REKEY, NULL, name);

	error = error ?: in_turn(handle, start);
	error = error ?: follow(handle, done);
	error = error ?: in_turn(handle, drop_old_key);
	if (!error && done->lost_bytes)
		note(handle,
		     "%llu bytes were damaged or unreadable, and stay so until they are written; sealedctl scrub lists them",
		     done->lost_bytes);
	return handle_end(handle, error);
}
