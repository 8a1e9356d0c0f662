// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands for plain images. */
#include "sealedctl.h"

static int run_export(struct sealed_handle *handle,
		      const struct arguments *args)
{
	return sealed_export(handle, args->device, args->file);
}

const struct command export_command = {
	.name = "export",
	.operands = "DEVICE FILE",
	.summary = "Write the plain image to a file, a device or -",
	.example =
		"export /backup/data.img plain.img --expect /trusted/data.evidence",
	.options = TAKES_EXPORT,
	.run = run_export,
};

bool reads_image(const struct arguments *args)
{
	return !strcmp(args->command->name, "import") &&
	       (!strcmp(args->file, "-") || !strcmp(args->file, "/dev/stdin"));
}

static int run_import(struct sealed_handle *handle,
		      const struct arguments *args)
{
	u64 image_bytes, size_bytes;
	int error;

	if (reads_image(args) &&
	    !strcmp(args->text[OPTION_KEY_FILE] ?: "", "-"))
		return fail(
			-EINVAL,
			"the key and the image cannot both come from standard input");
	error = sealed_import(handle, args->file, args->device, &image_bytes,
			      &size_bytes);
	if (!error) {
		put_number(report, "image_bytes", image_bytes);
		put_number(report, "size_bytes", size_bytes);
	}
	return error;
}

const struct command import_command = {
	.name = "import",
	.operands = "FILE DEVICE",
	.summary =
		"Fill a new volume from a plain image: a file, a device or -",
	.example =
		"import /dev/mapper/old-luks /dev/nvme1n1 --uuid $ID --anchor $ANCHOR",
	.options = TAKES_IMPORT | O(JSON),
	.run = run_import,
};
