// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that write the header. */
#include "sealedctl.h"

static int run_add_key(struct sealed_handle *handle,
		       const struct arguments *args)
{
	int slot = sealed_add_key(handle, args->device);

	if (slot < 0)
		return slot;
	put_number(report, "key_slot", slot);
	return 0;
}

const struct command add_key_command = {
	.name = "add-key",
	.operands = "DEVICE",
	.summary = "Add a passphrase or a key file",
	.example = "add-key /dev/nvme1n1 --new-keyfile recovery.key",
	.options = TAKES_NEW_KEY | O(JSON),
	.run = run_add_key,
};

static int run_change_key(struct sealed_handle *handle,
			  const struct arguments *args)
{
	return sealed_change_key(handle, args->device);
}

const struct command change_key_command = {
	.name = "change-key",
	.operands = "DEVICE",
	.summary = "Replace a passphrase or a key file; the volume key stays",
	.example =
		"change-key /dev/nvme1n1 --key-file old.key --new-keyfile new.key",
	.options = TAKES_NEW_KEY,
	.run = run_change_key,
};

static int run_remove_key(struct sealed_handle *handle,
			  const struct arguments *args)
{
	return sealed_remove_key(handle, args->device);
}

const struct command remove_key_command = {
	.name = "remove-key",
	.operands = "DEVICE",
	.summary = "Remove the key that you give, or the one in --key-slot",
	.example = "remove-key /dev/nvme1n1 --key-slot 1",
	.options = TAKES_REMOVE_KEY,
	.run = run_remove_key,
};

static int run_repair(struct sealed_handle *handle,
		      const struct arguments *args)
{
	return sealed_repair(handle, args->device);
}

const struct command repair_command = {
	.name = "repair",
	.operands = "DEVICE",
	.summary =
		"Write the header's two copies and the signature for blkid again",
	.example = "repair /dev/nvme1n1",
	.options = TAKES_REPAIR,
	.run = run_repair,
};
