// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that make a volume. */
#include <unistd.h>

#include "sealedctl.h"
#include "userspace/libsealed/units.h"

static void explain_spare(const struct sealed_new_volume *made)
{
	static const char *const past_it[] = {
		[SEALED_POLICY_FAIL] = "writes fail once no space is free",
		[SEALED_POLICY_COMMIT] = "the volume commits by itself",
		[SEALED_POLICY_AUTO] =
			"the volume commits by itself under a filesystem, and fails the writes of a program on the raw device",
	};
	const struct sealed_sizing small = { .spare_rule = SEALED_SPARE_PERCENT,
					     .spare_value = 5,
					     .features = made->features };
	const struct sealed_shape *shape = &made->shape;
	char spare[SEALED_SIZE_TEXT_BYTES], size[SEALED_SIZE_TEXT_BYTES];
	struct sealed_shape larger;

	sealed_size_format(shape->spare_blocks * SEALED_BLOCK_BYTES, spare);
	if (shape->spare_blocks < shape->size_blocks)
		note("between two flushes, up to %s can be overwritten; past that, %s. A larger --spare raises the limit and leaves a smaller volume.",
		     spare, past_it[made->policy]);
	/* Not for a gain of under a tenth. */
	if (!sealed_shape_plan(&made->geometry, shape->disk_blocks, &small,
			       &larger) &&
	    larger.size_blocks > shape->size_blocks + shape->size_blocks / 10)
		note("%s of the disk is spare. For more space, give --spare 5%% to format or, at any time, to resize: the volume then has %s.",
		     spare,
		     sealed_size_format(larger.size_blocks * SEALED_BLOCK_BYTES,
					size));
}

static int run_format(struct sealed_handle *handle,
		      const struct arguments *args)
{
	struct sealed_new_volume made;
	int error = sealed_create(handle, args->device, &made);

	if (error)
		return error;
	if (!given(args, O(DRY_RUN)))
		put_uuid(report, made.uuid);
	put_shape(report, &made.shape, made.policy);
	put_features(report, made.features);
	if (!given(args, O(JSON) | O(BATCH_MODE)))
		explain_spare(&made);
	return 0;
}

const struct command format_command = {
	.name = "format",
	.operands = "DEVICE",
	.summary = "Create a volume, and enroll it at the anchor",
	.example =
		"format /dev/nvme1n1 --anchor tcp:anchor.example:7400 --anchor-pubkey anchor.pub",
	.options = TAKES_FORMAT | O(JSON),
	.run = run_format,
};

static int run_provision(struct sealed_handle *handle,
			 const struct arguments *args)
{
	struct child child;

	child_prepare(&child, args->child, STDOUT_FILENO);
	return child_result(&child, sealed_provision(handle, args->device,
						     args->name, &child.work));
}

const struct command provision_command = {
	.name = "provision",
	.operands = "[DEVICE] NAME -- COMMAND...",
	.summary =
		"Format if new, open, and run COMMAND if the volume was never written",
	.example = "provision data -- mkfs.ext4 /dev/mapper/data",
	.options = TAKES_PROVISION,
	.run = run_provision,
};

static int run_clone(struct sealed_handle *handle, const struct arguments *args)
{
	struct sealed_new_volume made;
	int error = sealed_clone(handle, args->device, args->file, &made);

	if (!error) {
		put_uuid(report, made.uuid);
		put_shape(report, &made.shape, made.policy);
		put_features(report, made.features);
	}
	return error;
}

const struct command clone_command = {
	.name = "clone",
	.operands = "SOURCE TARGET",
	.summary =
		"Copy a volume to a new id and a new volume key, fencing nobody",
	.example =
		"clone /backup/data.img /dev/nvme2n1 --expect data.evidence --anchor $ANCHOR",
	.options = TAKES_CLONE | O(JSON),
	.run = run_clone,
};
