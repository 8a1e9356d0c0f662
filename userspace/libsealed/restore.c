// SPDX-License-Identifier: GPL-2.0-or-later
/* The calls that need the anchor's admin key, or a grant from it. */
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include "handle.h"
#include "old_key.h"
#include "survey.h"

/*
 * R26: a label can reach the disk before its data. Bad metadata that costs no data
 * is no obstacle, since the volume heals it. Quiet.
 */
static int verify_state(struct survey *survey,
			const struct sealed_register *state)
{
	struct sealed_config config = { .read_only = true, .expect = state };
	struct sealed_handle *handle = survey->handle;

	*survey = (struct survey){ .handle = handle };
	return device_engine(&handle->device, &config) ?: survey_run(survey);
}

/* Sets @state to a commit that is whole, with the disk's highest epoch. */
static int choose_state(struct sealed_handle *handle,
			struct sealed_register *state)
{
	struct survey survey = { .handle = handle },
		      older = { .handle = handle };
	const struct device *device = &handle->device;
	struct sealed_commit_info newest, label;
	int failure = given(handle, O(EXPECT)) ?
			      device_check_evidence(handle) :
			      old_key_check_unanchored(device);
	int error = failure ? 0 : device_find_label(device, U64_MAX, &newest);
	bool opened;

	if (failure || error)
		return failure ?: fail_label(handle, error, device->path);
	*state = given(handle, O(EXPECT)) ? handle->options.evidence.value :
					    newest.id;
	error = verify_state(&survey, state);
	opened = device->volume;
	/* One commit at most can have been in flight when the image was taken. */
	if (error == -SEALED_ERR_CORRUPT && !given(handle, O(EXPECT)) &&
	    !device_find_label(device, newest.id.sequence, &label) &&
	    !verify_state(&older, &label.id)) {
		note(handle,
		     "commit %llu is not whole on %s; taking commit %llu",
		     newest.id.sequence, device->path, label.id.sequence);
		*state = label.id;
		error = 0;
	}
	if (error)
		return opened ? fail_survey(&survey, error) :
				fail_to_open(handle, error, state);
	state->epoch = max_t(u64, state->epoch, newest.id.epoch);
	return 0;
}

/* G5: an image that was just copied may have been verified from a cache. */
static int make_durable(struct device *device)
{
	int error = sealed_disk_flush(device->disk);

	/* R42: an anchor may be about to get the new key. */
	if (!error && sealed_header_has_old_key(&device->unlocked.header) &&
	    !device->unlocked.copies_agree)
		return device_store_header(device);
	return error ? fail_errno(device->handle, error, "flushing %s",
				  device->path) :
		       0;
}

/* Before the change, so that an interrupt cannot lose the way back. */
static int show_replaced(const struct sealed_handle *handle, const u8 *key,
			 const struct sealed_register *value)
{
	struct sealed_evidence evidence = { .value = *value };
	int error = sealed_evidence_mac(key, handle->options.uuid, value,
					evidence.mac);
	char text[SEALED_EVIDENCE_TEXT_BYTES];

	if (error)
		return fail_errno(handle, error, "evidence");
	uuid_copy(evidence.uuid, handle->options.uuid);
	sealed_evidence_format(&evidence, text);
	return handle->user ? handle->user->show_evidence(handle->user, text) :
			      0;
}

static int replace(struct sealed_handle *handle,
		   const struct sealed_admin *admin,
		   const struct sealed_authority *authority, const u8 *key,
		   const struct sealed_register *state)
{
	struct sealed_register old, now;
	bool known;
	/* Again, since verifying took a while. */
	int result, error = anchor_ask(handle, admin, &old, &known);

	if (error)
		return error;
	/* A grant is good once, and an interrupted run has used this one. */
	if (known && authority->is_grant &&
	    authority->scope.epoch < old.epoch && state->epoch < old.epoch &&
	    is_same_commit(&old, state))
		return given(handle, O(DRY_RUN)) ?
			       0 :
			       old_key_swap(&handle->device, admin, &old);
	if (known)
		note(handle,
		     "the anchor has commit %llu; %s holds commit %llu, and it is whole",
		     old.sequence, handle->device.path, state->sequence);
	else
		note(handle,
		     "the anchor does not know this volume; %s holds commit %llu, and it is whole",
		     handle->device.path, state->sequence);
	if (!given(handle, O(DRY_RUN)))
		error = handle_confirm(
			handle,
			"This fences every other copy of the volume, and gives up any later commit.");
	if (!error && known)
		error = show_replaced(handle, key, &old);
	if (error || given(handle, O(DRY_RUN)))
		return error;
	/* R25: the very register that was shown. */
	result = sealed_admin_restore(admin, authority, key,
				      known ? &old : NULL, state, &now);
	if (result == SEALED_ANCHOR_WRONG_KEY)
		return fail(
			handle, -EBUSY,
			"anchor %s has another key for this volume than %s; an image from before a rekey can be cloned, but not restored",
			admin->address, handle->device.path);
	if (result)
		return fail_anchor(handle, result, admin);
	/* The image may be from after a swap that this anchor has not seen. */
	return old_key_swap(&handle->device, admin, &now);
}

/* After the anchor, so that a refusal leaves the disk as it was. */
static int pin_anchor(struct device *device, const struct sealed_admin *admin)
{
	struct sealed_header *header = &device->unlocked.header;

	if (!memcmp(header->anchor_key, admin->public_key,
		    sizeof(header->anchor_key)) &&
	    device->unlocked.copies_agree && !device_is_moving(device))
		return 0;
	memset(header->next_anchor_key, 0, sizeof(header->next_anchor_key));
	memcpy(header->anchor_key, admin->public_key,
	       sizeof(header->anchor_key));
	return device_store_header(device);
}

static int run_restore(struct sealed_handle *handle,
		       struct sealed_authority *authority)
{
	bool dry_run = given(handle, O(DRY_RUN)), known;
	struct device *device = &handle->device;
	struct sealed_register state;
	struct sealed_admin admin;
	u8 key[SEALED_KEY_BYTES];
	int error;

	/* R26 */
	if (given(handle, O(EXPECT)) == given(handle, O(ACCEPT_UNANCHORED)))
		return fail(
			handle, -EINVAL,
			"restore needs either --expect with the backup's evidence, or --accept-unanchored to take whichever state the host has left on the disk");
	error = require(handle, dry_run ? 0 : O(ADMIN_KEY));
	if (!error && given(handle, O(ADMIN_KEY)))
		error = anchor_read_authority(handle, OPTION_ADMIN_KEY,
					      authority);
	if (!error)
		error = device_load(device, dry_run ? ACCESS_READ :
						      ACCESS_WRITE_HEADER);
	if (!error)
		error = device_unlock(handle);
	if (!error)
		error = anchor_describe(
			handle, device->unlocked.header.anchor_key, &admin);
	if (!error)
		error = anchor_ask(handle, &admin, &state, &known);
	if (!error)
		error = choose_state(handle, &state);
	if (!error && !dry_run)
		error = make_durable(device);
	if (!error)
		error = old_key_choose(device, &admin);
	if (!error)
		error = device_anchor_key(device, key);
	if (!error)
		error = replace(handle, &admin, authority, key, &state);
	sealed_wipe(key, sizeof(key));
	return error || dry_run ? error : pin_anchor(device, &admin);
}

int sealed_restore(struct sealed_handle *handle, const char *device)
{
	struct sealed_authority authority = { 0 };
	int error =
		handle_begin(handle, "restore", TAKES_RESTORE, device, NULL);

	if (!error)
		error = require(handle, O(UUID) | O(ANCHOR)) ?:
				run_restore(handle, &authority);
	sealed_wipe(&authority, sizeof(authority));
	return handle_end(handle, error);
}

/* With no disk there is no pinned key, but the anchor keeps the two together. */
static int describe_without_disk(struct sealed_handle *handle,
				 struct sealed_admin *admin)
{
	char copy[PATH_MAX], path[PATH_MAX + 16];
	int error = anchor_describe(handle, NULL, admin);

	if (error || given(handle, O(ANCHOR_PUBKEY)))
		return error;
	snprintf(copy, sizeof(copy), "%s",
		 handle->options.text[OPTION_ADMIN_KEY]);
	snprintf(path, sizeof(path), "%s/anchor.pub", dirname(copy));
	if (access(path, F_OK))
		return require(handle, O(ANCHOR_PUBKEY));
	return anchor_read_key(handle, path, admin->public_key);
}

static int run_retire(struct sealed_handle *handle,
		      struct sealed_authority *authority)
{
	struct sealed_register value, now;
	struct sealed_admin admin;
	int result,
		error = anchor_read_authority(handle, OPTION_ADMIN_KEY, authority) ?:
				describe_without_disk(handle, &admin);

	if (error)
		return error;
	result = sealed_admin_ask(&admin, &value);
	if (result == SEALED_ANCHOR_OK) {
		error = handle_confirm(
			handle,
			"This ends the volume for good, at commit %llu: no copy of it will open with this anchor.",
			value.sequence);
		if (error)
			return error;
		/* R25 */
		result = sealed_admin_retire(&admin, authority, &value, &now);
	}
	if (result == SEALED_ANCHOR_RETIRED)
		note(handle, "the volume was retired already");
	else if (result != SEALED_ANCHOR_OK)
		return fail_anchor(handle, result, &admin);
	return 0;
}

int sealed_retire(struct sealed_handle *handle)
{
	struct sealed_authority authority;
	int error = handle_begin(handle, "retire", TAKES_RETIRE, NULL, NULL);

	if (!error)
		error = require(handle, O(ADMIN_KEY) | O(UUID) | O(ANCHOR)) ?:
				run_retire(handle, &authority);
	sealed_wipe(&authority, sizeof(authority));
	return handle_end(handle, error);
}
