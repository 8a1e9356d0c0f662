// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that change the keys or the anchor of a volume that may be in use. */
#include "userspace/libsealed/live.h"
#include "sealedctl.h"

static int run_erase(struct sealed_handle *handle, const struct arguments *args)
{
	return sealed_erase(handle, args->device);
}

const struct command erase_command = {
	.name = "erase",
	.operands = "DEVICE",
	.summary = "Remove every key slot; this needs no key",
	.example = "erase /dev/nvme1n1 --uuid $ID",
	.options = TAKES_ERASE,
	.run = run_erase,
};

static int run_rekey(struct sealed_handle *handle, const struct arguments *args)
{
	struct sealed_rekeying done;
	int error = sealed_rekey(handle, args->name, &done);

	if (!error) {
		put_number(report, "rekeyed_bytes", done.rekeyed_bytes);
		put_number(report, "lost_bytes", done.lost_bytes);
	}
	return error;
}

const struct command rekey_command = {
	.name = "rekey",
	.operands = "NAME",
	.summary = "Encrypt an open volume anew, under a new volume key",
	.example = "rekey data -d old.key --new-keyfile new.key --rate 50M",
	.options = TAKES_REKEY | O(JSON),
	.uses_sealedtab = true,
	.run = run_rekey,
};

static int run_move_anchor(struct sealed_handle *handle,
			   const struct arguments *args)
{
	return sealed_move_anchor(handle, args->device,
				  args->device ? NULL : args->name);
}

const struct command move_anchor_command = {
	.name = "move-anchor",
	.operands = "DEVICE|NAME",
	.summary = "Retire a volume at its anchor, and enroll it at another",
	.example =
		"move-anchor data --admin-key old/admin.key --new-anchor $NEW --new-anchor-pubkey new/anchor.pub --new-admin-key new/admin.key",
	.options = TAKES_MOVE,
	.uses_sealedtab = true,
	.run = run_move_anchor,
};

static int run_rescue(struct sealed_handle *handle,
		      const struct arguments *args)
{
	return sealed_rescue(handle, args->name);
}

const struct command rescue_command = {
	.name = "rescue",
	.operands = "NAME",
	.summary = "Give an open volume a new anchor, when its own is lost",
	.example =
		"rescue data --new-anchor $NEW --new-anchor-pubkey anchor.pub --new-admin-key data.grant",
	.options = TAKES_RESCUE,
	.uses_sealedtab = true,
	.run = run_rescue,
};

static int run_refresh(struct sealed_handle *handle,
		       const struct arguments *args)
{
	return sealed_refresh(handle, args->name);
}

const struct command refresh_command = {
	.name = "refresh",
	.operands = "NAME",
	.summary =
		"Reload an open volume's addresses and options, from this network namespace",
	.example = "refresh data --anchor tcp:anchor.example:7400",
	.options = TAKES_REFRESH,
	.uses_sealedtab = true,
	.run = run_refresh,
};
