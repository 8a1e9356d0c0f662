// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that need the anchor's admin. */
#include "sealedctl.h"

static int run_restore(struct sealed_handle *handle,
		       const struct arguments *args)
{
	return sealed_restore(handle, args->device);
}

const struct command restore_command = {
	.name = "restore",
	.operands = "DEVICE",
	.summary =
		"Anchor an older image on purpose, or move a volume to a new anchor",
	.example =
		"restore /dev/nvme1n1 --expect data.evidence --anchor $ANCHOR --admin-key admin.key",
	.options = TAKES_RESTORE,
	.run = run_restore,
};

static int run_retire(struct sealed_handle *handle,
		      const struct arguments *args)
{
	return sealed_retire(handle);
}

const struct command retire_command = {
	.name = "retire",
	.operands = "",
	.summary = "End a volume's id for good",
	.example =
		"retire --uuid $ID --anchor $ANCHOR --admin-key admin.key --anchor-pubkey anchor.pub",
	.options = TAKES_RETIRE,
	.run = run_retire,
};
