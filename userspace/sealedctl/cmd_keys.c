// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * These change only the header, which the kernel never writes, so the volume
 * may be open. Each recognizes its own work, for a rerun after an interrupt.
 */
#include <fcntl.h>
#include <unistd.h>

#include "commands.h"
#include "userspace/lib/file.h"

#define NO_SLOT (-1)

struct editor {
	struct job *job;
	struct sealed_unlocked *unlocked;
	int chosen; /* by --key-slot, which here is not the slot to try */
};

static bool is_empty(const struct editor *editor, int slot)
{
	return sealed_is_zero(editor->unlocked->header.slots[slot],
			      SEALED_KEY_SLOT_BYTES);
}

/* The slot that the new key opens already, if any. */
static int find_new_key(const struct editor *editor)
{
	const struct sealed_header *header = &editor->unlocked->header;
	u8 key[SEALED_KEY_BYTES];
	int found = NO_SLOT;

	for (int slot = 0; found == NO_SLOT && slot < SEALED_KEY_SLOTS; slot++)
		if ((editor->chosen == NO_SLOT || editor->chosen == slot) &&
		    !sealed_slot_open(header->slots[slot], header->uuid,
				      &editor->job->new_secret.value, key))
			found = slot;
	sealed_wipe(key, sizeof(key));
	return found;
}

static int seal_new_key(const struct editor *editor, int slot)
{
	struct sealed_unlocked *unlocked = editor->unlocked;
	const struct job *job = editor->job;
	struct sealed_kdf kdf;
	int error;

	choose_kdf(job, &job->new_secret, &kdf);
	error = sealed_slot_seal(unlocked->header.slots[slot],
				 unlocked->header.uuid, &kdf,
				 &job->new_secret.value, unlocked->key);
	return error ? fail_errno(error, "key slot %d", slot) : 0;
}

static int refuse_outdated_key(const struct editor *editor)
{
	return fail(EXIT_DENIED,
		    "%s: that key has been changed or removed; use another",
		    editor->job->device.path);
}

static int add_key(struct editor *editor)
{
	int found, slot = editor->chosen, code = device_unlock(editor->job);

	if (!code && editor->unlocked->slot == NO_SLOT)
		return refuse_outdated_key(editor);
	code = code ?: read_new_secret(editor->job);
	if (code)
		return code;
	found = find_new_key(editor);
	if (found != NO_SLOT) {
		note("that key is there already");
		put_number(editor->job->report, "key_slot", found);
		return 0;
	}
	for (int i = 0; slot == NO_SLOT && i < SEALED_KEY_SLOTS; i++)
		slot = is_empty(editor, i) ? i : NO_SLOT;
	if (slot == NO_SLOT)
		return fail(EXIT_BUSY,
			    "all 8 key slots are in use; remove a key first");
	if (!is_empty(editor, slot))
		return fail(
			EXIT_BUSY,
			"key slot %d is in use; choose another, or use change-key",
			slot);
	put_number(editor->job->report, "key_slot", slot);
	return seal_new_key(editor, slot);
}

static void warn_of_old_headers(void)
{
	note("the volume key is the same, so old copies of the header, which the host may have kept, still open with the old key; if that key has leaked, use sealedctl clone");
}

/* With both keys in files, a rerun finds the new one in the old one's place. */
static bool is_changed_already(const struct editor *editor)
{
	struct job *job = editor->job;
	const struct sealed_header_copies *copies = &job->device.copies;
	struct sealed_header header;

	if (!job->new_secret.value.bytes ||
	    sealed_header_peek(copies, &header) < 0)
		return false;
	if (given(job, O(UUID)))
		uuid_copy(header.uuid, job->uuid);
	return sealed_header_unlock(copies, header.uuid, &job->secret.value,
				    editor->chosen,
				    editor->unlocked) == -SEALED_ERR_KEY &&
	       !sealed_header_unlock(copies, header.uuid,
				     &job->new_secret.value, editor->chosen,
				     editor->unlocked) &&
	       editor->unlocked->slot != NO_SLOT;
}

static int change_key(struct editor *editor)
{
	struct job *job = editor->job;
	int slot, code = 0;

	if (editor->chosen != NO_SLOT)
		job->given |= O(KEY_SLOT);
	if (given(job, O(KEY_FILE)) && given(job, O(NEW_KEYFILE)))
		code = read_secret(job, false) ?: read_new_secret(job);
	if (!code && is_changed_already(editor)) {
		note("the key was changed already");
		return 0;
	}
	code = code ?: device_unlock(job) ?: read_new_secret(job);
	if (code)
		return code;
	slot = editor->unlocked->slot;
	if (slot != NO_SLOT)
		code = seal_new_key(editor, slot);
	else if (find_new_key(editor) == NO_SLOT)
		code = refuse_outdated_key(editor);
	if (!code)
		warn_of_old_headers();
	return code;
}

static int remove_key(struct editor *editor)
{
	int slot, others = 0, code = device_unlock(editor->job);

	if (code)
		return code;
	slot = editor->chosen == NO_SLOT ? editor->unlocked->slot :
					   editor->chosen;
	if (slot == NO_SLOT || is_empty(editor, slot)) {
		note(slot == NO_SLOT ? "that key was removed already" :
				       "that key slot is empty already");
		return 0;
	}
	if (editor->unlocked->slot == NO_SLOT)
		return refuse_outdated_key(editor);
	for (int i = 0; i < SEALED_KEY_SLOTS; i++)
		others += i != slot && !is_empty(editor, i);
	if (!others)
		return fail(
			EXIT_USAGE,
			"that is the last key, and without it nothing could open the volume; add another first, or end the volume with retire");
	code = confirm(editor->job, "This removes key slot %d.", slot);
	if (code)
		return code;
	memset(editor->unlocked->header.slots[slot], 0, SEALED_KEY_SLOT_BYTES);
	warn_of_old_headers();
	return 0;
}

static int repair(struct editor *editor)
{
	return device_unlock(editor->job);
}

static int edit_header(struct job *job, int (*edit)(struct editor *editor))
{
	struct device *device = &job->device;
	struct editor editor = {
		.job = job,
		.unlocked = &device->unlocked,
		.chosen = given(job, O(KEY_SLOT)) ?
				  (int)job->number[OPTION_KEY_SLOT] :
				  NO_SLOT,
	};
	int fd = open(device->path, O_RDWR | O_CLOEXEC), error, code;

	if (fd < 0)
		return fail_disk(-errno, device->path);
	job->given &= ~O(KEY_SLOT);
	error = sealed_header_lock(fd);
	sealed_forget_cached(fd);
	error = error ?: sealed_header_load(fd, &device->copies);
	code = error ? fail_disk(error, device->path) : edit(&editor);
	error = code ? 0 : sealed_header_store(fd, &device->unlocked);
	close(fd);
	if (code || error)
		json_object_object_del(job->report, "key_slot");
	return error ? fail_errno(error, "%s: writing the header",
				  device->path) :
		       code;
}

static int run_add_key(struct job *job)
{
	return edit_header(job, add_key);
}

static int run_change_key(struct job *job)
{
	return edit_header(job, change_key);
}

static int run_remove_key(struct job *job)
{
	return edit_header(job, remove_key);
}

static int run_repair(struct job *job)
{
	return edit_header(job, repair);
}

const struct command add_key_command = {
	.name = "add-key",
	.operands = "DEVICE",
	.summary = "Add a passphrase or a key file",
	.example = "add-key /dev/nvme1n1 --new-keyfile recovery.key",
	.options = O(NEW_KEYFILE) | O(KEY_SLOT) | O(PBKDF_MEMORY) | O(JSON),
	.run = run_add_key,
};

const struct command change_key_command = {
	.name = "change-key",
	.operands = "DEVICE",
	.summary = "Replace a passphrase or a key file; the volume key stays",
	.example =
		"change-key /dev/nvme1n1 --key-file old.key --new-keyfile new.key",
	.options = O(NEW_KEYFILE) | O(KEY_SLOT) | O(PBKDF_MEMORY),
	.run = run_change_key,
};

const struct command remove_key_command = {
	.name = "remove-key",
	.operands = "DEVICE",
	.summary = "Remove the key that you give, or the one in --key-slot",
	.example = "remove-key /dev/nvme1n1 --key-slot 1",
	.options = O(KEY_SLOT),
	.run = run_remove_key,
};

const struct command repair_command = {
	.name = "repair",
	.operands = "DEVICE",
	.summary = "Write both copies of the header again, from the good one",
	.example = "repair /dev/nvme1n1",
	.run = run_repair,
};
