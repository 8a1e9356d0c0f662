// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * These change only the header, which the kernel never writes, so the volume
 * may be open. Each recognizes its own work, for a rerun after an interrupt.
 */
#include <unistd.h>

#include "handle.h"
#include "live.h"

#define NO_SLOT (-1)
#define ALL_SLOTS (BIT_ULL(SEALED_KEY_SLOTS) - 1)

struct editor {
	struct sealed_handle *handle;
	int fd;
	struct sealed_unlocked *unlocked;
	int chosen; /* by --key-slot, which here is not the slot to try */
	int added; /* the slot that has the new key */
	bool is_written; /* by the edit itself */
};

static bool is_empty(const struct editor *editor, int slot)
{
	return sealed_is_zero(editor->unlocked->header.slots[slot],
			      SEALED_KEY_SLOT_BYTES);
}

/* Sets @slots to those that @secret opens: a key may be in several. */
static int find_slots(const struct editor *editor, const struct secret *secret,
		      unsigned int *slots)
{
	const struct sealed_header *header = &editor->unlocked->header;
	u8 key[SEALED_KEY_BYTES];
	int error = 0;

	for (int slot = 0; error != -ENOMEM && slot < SEALED_KEY_SLOTS;
	     slot++) {
		if (*slots & BIT_ULL(slot))
			continue;
		error = sealed_slot_open(header->slots[slot], header->uuid,
					 &secret->value, key);
		*slots |= !error << slot;
	}
	sealed_wipe(key, sizeof(key));
	if (error == -ENOMEM)
		return fail(
			editor->handle, -ENOMEM,
			"%s: there is not enough memory to see which slots hold the key; sealedctl dump shows their costs",
			editor->handle->device.path);
	return 0;
}

/* Those of the key that unlocked the header, which a slot of it must have done. */
static int find_old_slots(const struct editor *editor, unsigned int *slots)
{
	*slots = BIT_ULL(editor->unlocked->slot);
	return find_slots(editor, &editor->handle->secret, slots);
}

/* Those that the new key opens already, or the chosen one if it does. */
static int find_new_slots(const struct editor *editor, unsigned int *slots)
{
	unsigned int wanted =
		editor->chosen == NO_SLOT ? ALL_SLOTS : BIT_ULL(editor->chosen);
	int error;

	*slots = ALL_SLOTS & ~wanted;
	error = find_slots(editor, &editor->handle->new_secret, slots);
	*slots &= wanted;
	return error;
}

static void empty_slots(const struct editor *editor, unsigned int slots)
{
	for (int slot = 0; slot < SEALED_KEY_SLOTS; slot++)
		if (slots & BIT_ULL(slot))
			memset(editor->unlocked->header.slots[slot], 0,
			       SEALED_KEY_SLOT_BYTES);
}

/* It takes the place of the slots in @replaced, and the dearest one's costs. */
static int seal_new_key(const struct editor *editor, int slot,
			unsigned int replaced)
{
	struct sealed_unlocked *unlocked = editor->unlocked;
	const struct sealed_handle *handle = editor->handle;
	struct sealed_kdf kdf, dearest = { 0 };
	int error;

	for (int i = 0; i < SEALED_KEY_SLOTS; i++)
		if ((replaced & BIT_ULL(i)) &&
		    !sealed_slot_describe(unlocked->header.slots[i], &kdf) &&
		    kdf.memory_kib > dearest.memory_kib)
			dearest = kdf;
	choose_kdf(handle, &handle->new_secret, &dearest, &kdf);
	empty_slots(editor, replaced);
	error = sealed_slot_seal(unlocked->header.slots[slot],
				 unlocked->header.uuid, &kdf,
				 &handle->new_secret.value, unlocked->key);
	return error ? fail_slot(handle, error, handle->device.path, &kdf) : 0;
}

static int refuse_outdated_key(const struct editor *editor)
{
	return fail(editor->handle, -SEALED_ERR_KEY,
		    "%s: that key has been changed or removed; use another",
		    editor->handle->device.path);
}

static int add_key(struct editor *editor)
{
	int slot = editor->chosen, error = device_unlock(editor->handle);
	unsigned int found;

	if (!error && editor->unlocked->slot == NO_SLOT)
		return refuse_outdated_key(editor);
	error = error ?: read_new_secret(editor->handle);
	error = error ?: find_new_slots(editor, &found);
	if (error)
		return error;
	if (found) {
		note(editor->handle, "that key is there already");
		editor->added = __ffs64(found);
		return 0;
	}
	for (int i = 0; slot == NO_SLOT && i < SEALED_KEY_SLOTS; i++)
		slot = is_empty(editor, i) ? i : NO_SLOT;
	if (slot == NO_SLOT)
		return fail(editor->handle, -EBUSY,
			    "all 8 key slots are in use; remove a key first");
	if (!is_empty(editor, slot))
		return fail(
			editor->handle, -EBUSY,
			"key slot %d is in use; choose another, or use change-key",
			slot);
	editor->added = slot;
	return seal_new_key(editor, slot, 0);
}

static void warn_of_old_headers(const struct editor *editor)
{
	note(editor->handle,
	     "the volume key is the same, so old copies of the header, which the host may have kept, still open with the old key; if that key has leaked, use sealedctl rekey --new-keyfile");
}

/* With both keys at hand, a rerun finds the new one in the old one's place. */
static bool is_changed_already(const struct editor *editor)
{
	struct sealed_handle *handle = editor->handle;
	const struct sealed_header_copies *copies = &handle->device.copies;
	struct sealed_header header;

	if (!handle->new_secret.value.bytes ||
	    sealed_header_peek(copies, &header) < 0)
		return false;
	if (given(handle, O(UUID)))
		uuid_copy(header.uuid, handle->options.uuid);
	return sealed_header_unlock(copies, header.uuid, &handle->secret.value,
				    SEALED_ANY_SLOT,
				    editor->unlocked) == -SEALED_ERR_KEY &&
	       !sealed_header_unlock(copies, header.uuid,
				     &handle->new_secret.value, editor->chosen,
				     editor->unlocked) &&
	       editor->unlocked->slot != NO_SLOT;
}

static int change_key(struct editor *editor)
{
	struct sealed_handle *handle = editor->handle;
	unsigned int slots;
	int slot, error = 0;

	if (editor->chosen != NO_SLOT)
		handle->options.given |= O(KEY_SLOT);
	if (has_secret(handle) && has_new_secret(handle))
		error = read_secret(handle, false) ?: read_new_secret(handle);
	if (!error && is_changed_already(editor)) {
		note(handle, "the key was changed already");
		return 0;
	}
	error = error ?: device_unlock(handle) ?: read_new_secret(handle);
	if (error)
		return error;
	slot = editor->unlocked->slot;
	if (slot != NO_SLOT)
		error = find_old_slots(editor, &slots) ?:
				seal_new_key(editor, slot, slots);
	else
		error = find_new_slots(editor, &slots) ?:
				(slots ? 0 : refuse_outdated_key(editor));
	if (!error)
		warn_of_old_headers(editor);
	return error;
}

static int remove_key(struct editor *editor)
{
	int slot, others = 0, error = device_unlock(editor->handle);
	unsigned int own, removed;

	if (error)
		return error;
	slot = editor->chosen == NO_SLOT ? editor->unlocked->slot :
					   editor->chosen;
	if (slot == NO_SLOT || is_empty(editor, slot)) {
		note(editor->handle, slot == NO_SLOT ?
					     "that key was removed already" :
					     "that key slot is empty already");
		return 0;
	}
	if (editor->unlocked->slot == NO_SLOT)
		return refuse_outdated_key(editor);
	/* Removing another key's slot must not need the memory to open it. */
	own = BIT_ULL(editor->unlocked->slot);
	if (slot == editor->unlocked->slot)
		error = find_old_slots(editor, &own);
	if (error)
		return error;
	removed = editor->chosen == NO_SLOT ? own : BIT_ULL(slot);
	for (int i = 0; i < SEALED_KEY_SLOTS; i++)
		others += !(removed & BIT_ULL(i)) && !is_empty(editor, i);
	if (!others)
		return fail(
			editor->handle, -EINVAL,
			"that is the last key, and without it nothing could open the volume; add another first, or end the volume with retire");
	error = handle_confirm(
		editor->handle, "This removes key slot %d%s.", slot,
		hweight64(removed) > 1 ? ", and the others with its key" : "");
	if (error)
		return error;
	empty_slots(editor, removed);
	if (editor->chosen != NO_SLOT && (own & ~removed))
		note(editor->handle,
		     "the key that you gave still opens slot %d",
		     (int)__ffs64(own & ~removed));
	warn_of_old_headers(editor);
	return 0;
}

/* A wiped disk may have been put to another use. */
static int check_unused(const struct editor *editor)
{
	const struct device *device = &editor->handle->device;
	struct sealed_signature found = { 0 };

	if (device->copies.signature == SEALED_SIGNATURE_WIPED)
		sealed_signature_find(editor->fd, &found);
	if (*found.type && !given(editor->handle, O(FORCE)))
		return fail(
			editor->handle, -EBUSY,
			"%s was wiped, and now has a signature of type %s; --force destroys it",
			device->path, found.type);
	return 0;
}

static int repair(struct editor *editor)
{
	return check_unused(editor) ?: device_unlock(editor->handle);
}

/* The header stays, so that the disk is still known for what it was. */
static int erase(struct editor *editor)
{
	struct sealed_handle *handle = editor->handle;
	struct sealed_unlocked *unlocked = editor->unlocked;
	const struct device *device = &handle->device;
	bool is_illegible =
		sealed_header_is_present(&device->copies) &&
		sealed_header_peek(&device->copies, &unlocked->header) < 0;
	int error = check_unused(editor);

	if (!error && is_illegible && !given(handle, O(FORCE)))
		return fail(
			handle, -EBUSY,
			"%s has a damaged header, or that of a later release; --force erases all of it",
			device->path);
	if (!error && !is_illegible)
		error = device_identify(handle, &unlocked->header);
	if (!error)
		error = handle_confirm(
			handle,
			"This erases every key slot of %s, and no key will open it again.",
			device->path);
	if (error)
		return error;
	editor->is_written = is_illegible;
	empty_slots(editor, ALL_SLOTS);
	sealed_header_drop_old_key(&unlocked->header);
	/* Nobody has the key of its HMAC, so a running rekey cannot take it up. */
	error = is_illegible ?
			sealed_header_erase(editor->fd) :
			sealed_random(unlocked->key, sizeof(unlocked->key));
	return error ? fail_errno(handle, error, "%s", device->path) : 0;
}

static int edit_header(struct sealed_handle *handle,
		       int (*edit)(struct editor *editor))
{
	struct device *device = &handle->device;
	struct editor editor = {
		.handle = handle,
		.fd = sealed_header_open(device->path,
					 edit == repair || edit == erase,
					 &device->copies),
		.unlocked = &device->unlocked,
		.chosen = given(handle, O(KEY_SLOT)) ?
				  (int)handle->options.number[OPTION_KEY_SLOT] :
				  NO_SLOT,
	};
	int error = 0, failure;

	if (editor.fd < 0)
		return fail_disk(handle, editor.fd, device->path);
	handle->options.given &= ~O(KEY_SLOT);
	failure = edit(&editor);
	if (!failure && !editor.is_written)
		failure = device_update_header(device, editor.fd);
	if (!failure && edit == repair)
		error = sealed_own_signature_store(editor.fd,
						   &device->unlocked.header);
	close(editor.fd);
	return error   ? fail_errno(handle, error, "%s: writing the header",
				    device->path) :
	       failure ?:
			 editor.added;
}

int sealed_add_key(struct sealed_handle *handle, const char *device)
{
	int error =
		handle_begin(handle, "add-key", TAKES_NEW_KEY, device, NULL);

	return handle_end(handle, error ?: edit_header(handle, add_key));
}

int sealed_change_key(struct sealed_handle *handle, const char *device)
{
	int error =
		handle_begin(handle, "change-key", TAKES_NEW_KEY, device, NULL);

	return handle_end(handle, error ?: edit_header(handle, change_key));
}

int sealed_remove_key(struct sealed_handle *handle, const char *device)
{
	int error = handle_begin(handle, "remove-key", TAKES_REMOVE_KEY, device,
				 NULL);

	return handle_end(handle, error ?: edit_header(handle, remove_key));
}

int sealed_repair(struct sealed_handle *handle, const char *device)
{
	int error = handle_begin(handle, "repair", TAKES_REPAIR, device, NULL);

	return handle_end(handle, error ?: edit_header(handle, repair));
}

int sealed_erase(struct sealed_handle *handle, const char *device)
{
	int error = handle_begin(handle, "erase", TAKES_ERASE, device, NULL) ?:
			    edit_header(handle, erase);

	if (!error)
		note(handle,
		     "%s has no key slot now, and an open mapping works until it is closed. Backups, and copies of the header that the host may have kept, still open with their keys: destroy those keys, and retire the id at its anchor",
		     device);
	return handle_end(handle, error);
}
