// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that map a volume, and change its shape. */
#include "sealedctl.h"
#include "userspace/libsealed/units.h"

static int run_open(struct sealed_handle *handle, const struct arguments *args)
{
	if (given(args, EPHEMERAL_OPTIONS) && !given(args, O(EPHEMERAL)))
		return fail(
			-EINVAL,
			"open takes --%s only with --ephemeral: a persistent volume remembers what format was given",
			option_name(__ffs64(args->given & EPHEMERAL_OPTIONS)));
	return sealed_open(handle, args->device, args->name);
}

const struct command open_command = {
	.name = "open",
	.operands = "[DEVICE] NAME",
	.summary =
		"Check a volume against its anchor, and map it as /dev/mapper/NAME",
	.example =
		"open /dev/nvme1n1 data --uuid $ID --anchor tcp:anchor.example:7400",
	.options = TAKES_OPEN,
	.run = run_open,
};

static int run_close(struct sealed_handle *handle, const struct arguments *args)
{
	return sealed_close(handle, args->name);
}

const struct command close_command = {
	.name = "close",
	.operands = "NAME",
	.summary = "Commit, and remove the mapping",
	.example = "close data",
	.options = TAKES_CLOSE,
	.run = run_close,
};

static int run_table(struct sealed_handle *handle, const struct arguments *args)
{
	struct sealed_table table;
	int error = sealed_make_table(handle, args->device, &table);

	if (!error)
		printf("0 %llu " SEALED_TARGET_NAME " %s\n", table.sectors,
		       table.arguments);
	return error;
}

const struct command table_command = {
	.name = "table",
	.operands = "DEVICE",
	.summary = "Load the key into the keyring, and print the table line",
	.example =
		"table /dev/nvme1n1 --uuid $ID --anchor $ANCHOR | dmsetup create data",
	.options = TAKES_TABLE,
	.run = run_table,
};

static void put_sizes(void *context, const char *key, const char *value)
{
	u64 number;

	if ((!strcmp(key, "size_bytes") || !strcmp(key, "spare_bytes")) &&
	    !sealed_number_parse(value, &number))
		put_number(report, key, number);
}

static int run_resize(struct sealed_handle *handle,
		      const struct arguments *args)
{
	return sealed_resize(handle, args->name) ?:
		       sealed_query(handle, args->name, put_sizes, NULL);
}

const struct command resize_command = {
	.name = "resize",
	.operands = "NAME",
	.summary = "Grow an open volume to fill its disk, or change its spare",
	.example = "resize data && resize2fs /dev/mapper/data",
	.options = TAKES_RESIZE | O(JSON),
	.run = run_resize,
};

static int run_upgrade(struct sealed_handle *handle,
		       const struct arguments *args)
{
	u64 features;
	int error = sealed_upgrade(handle, args->device, args->name, &features);

	if (!error)
		put_features(report, features);
	return error;
}

const struct command upgrade_command = {
	.name = "upgrade",
	.operands = "DEVICE|NAME",
	.summary =
		"Give a volume of an earlier release today's features, for good",
	.example = "upgrade data",
	.options = TAKES_UPGRADE | O(JSON),
	.run = run_upgrade,
};
