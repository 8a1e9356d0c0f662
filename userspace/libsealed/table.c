// SPDX-License-Identifier: GPL-2.0-or-later
/* Hands a volume that userspace has checked over to the kernel. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "file.h"
#include "loop.h"
#include "mapping.h"
#include "userspace/platform/disk.h"
#include "userspace/platform/keyfile.h"
#include "userspace/platform/socket.h"

#define UNIX_PREFIX "unix:"

/* The kernel has neither a resolver nor a working directory. */
static int resolve(const char *text, struct sealed_address *addresses, int room)
{
	char folder[PATH_MAX], absolute[2 * PATH_MAX];

	if (!strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) &&
	    text[strlen(UNIX_PREFIX)] != '/' &&
	    getcwd(folder, sizeof(folder))) {
		snprintf(absolute, sizeof(absolute), UNIX_PREFIX "%s/%s",
			 folder, text + strlen(UNIX_PREFIX));
		text = absolute;
	}
	return sealed_address_resolve(text, addresses, room);
}

static int add_list(const struct sealed_handle *handle,
		    struct sealed_table *table, const char *list)
{
	return sealed_table_add_quoted(table, list) ?
		       fail(handle, -EINVAL, "the table line is too long") :
		       0;
}

int mapping_add_anchors(const struct sealed_handle *handle, const char *anchors,
			struct sealed_table *table)
{
	char list[SEALED_MAX_ANCHORS * SEALED_ADDRESS_TEXT_BYTES + 1] = "";
	char copy[SEALED_MAPPER_TEXT_BYTES], *rest = copy, *end = list;
	struct sealed_address addresses[SEALED_MAX_ANCHORS];
	/* Each name keeps a place, however many addresses the earlier ones have. */
	int extra = SEALED_MAX_ANCHORS - 1;

	snprintf(copy, sizeof(copy), "%s", anchors);
	for (const char *next = copy; *next; next++)
		extra -= *next == ',';
	if (extra < 0)
		return fail(handle, -EINVAL,
			    "a mapping has at most %d anchor addresses",
			    SEALED_MAX_ANCHORS);
	while (rest) {
		const char *next = strsep(&rest, ",");
		int count = resolve(next, addresses, 1 + extra);

		/* One dead name must not keep the others from serving. */
		if (count < 0)
			note(handle, "leaving out %s: %s", next,
			     sealed_socket_explain(count));
		for (int i = 0; i < count; i++) {
			end = stpcpy(end, *list ? "," : "");
			sealed_address_format(&addresses[i], end);
			end += strlen(end);
		}
		extra -= max_t(int, count, 0) - 1;
	}
	if (!*list)
		return fail(
			handle, -EINVAL,
			"the kernel can use none of the anchor's addresses");
	return add_list(handle, table, list);
}

const char *mapping_option_word(int option)
{
	static const char *const words[SEALED_OPTION_COUNT] = {
		[OPTION_ALLOW_DISCARDS] = SEALED_OPT_ALLOW_DISCARDS,
		[OPTION_CACHE_MB] = SEALED_OPT_CACHE_MB,
		[OPTION_QUEUE_MB] = SEALED_OPT_QUEUE_MB,
		[OPTION_ANCHOR_TIMEOUT] = SEALED_OPT_ANCHOR_TIMEOUT,
		[OPTION_ANCHOR_HEARTBEAT] = SEALED_OPT_ANCHOR_HEARTBEAT,
		[OPTION_DISK_TIMEOUT] = SEALED_OPT_DISK_TIMEOUT,
		[OPTION_NO_CLEANER] = SEALED_OPT_NO_CLEANER,
		[OPTION_CLEANER_RATE] = SEALED_OPT_CLEANER_RATE,
		[OPTION_PANIC] = SEALED_OPT_PANIC,
		[OPTION_RESTART] = SEALED_OPT_RESTART,
	};

	return words[option];
}

const char *mapping_spare_text(const struct sealed_sizing *sizing,
			       char text[SPARE_TEXT_BYTES])
{
	if (sizing->spare_rule == SEALED_SPARE_DEFAULT)
		return "default";
	if (sizing->spare_rule == SEALED_SPARE_PERCENT)
		snprintf(text, SPARE_TEXT_BYTES, "%llu%%", sizing->spare_value);
	else
		snprintf(text, SPARE_TEXT_BYTES, "%llu",
			 min_t(u64, sizing->spare_value,
			       SEALED_MAX_DISK_BLOCKS) *
				 SEALED_BLOCK_BYTES);
	return text;
}

/* Their count is that of the words, and of @more which the caller adds. */
static int add_options(const struct sealed_handle *handle, u64 features,
		       int more, struct sealed_table *table)
{
	bool small_sectors = features & SEALED_FEATURE_SECTOR_512;
	u64 set = handle->options.given & (TABLE_OPTIONS | O(EXPECT));
	int count = hweight64(set) + small_sectors + more;
	char hex[2 * SEALED_REGISTER_BYTES + 1];
	u8 value[SEALED_REGISTER_BYTES];
	int error = count ? sealed_table_add(table, " %d", count) : 0;

	if (!error && small_sectors)
		error = sealed_table_add(table,
					 " " SEALED_OPT_SECTOR_SIZE ":%d",
					 SEALED_SECTOR_BYTES);
	for (int i = 0; !error && i < SEALED_OPTION_COUNT; i++)
		if (mapping_option_word(i) && (set & BIT_ULL(i)))
			error = sealed_table_add(
				table,
				handle->options.text[i] ? " %s:%llu" : " %s",
				mapping_option_word(i),
				handle->options.number[i]);
	if (error || !given(handle, O(EXPECT)))
		return error;
	sealed_register_encode(&handle->options.evidence.value, value);
	return sealed_table_add(table, " " SEALED_OPT_EXPECT ":%s",
				sealed_text_hex(value, sizeof(value), hex));
}

/* Sets @loop to a loop device that has to stay open, if it attaches one. */
static int find_block_device(const struct sealed_handle *handle,
			     bool for_dmsetup, char path[PATH_MAX], int *loop)
{
	const struct device *device = &handle->device;
	int fd = sealed_disk_fd(device->disk);
	struct sealed_disk *again = NULL;
	bool read_only = given(handle, O(READONLY) | O(EXPECT));

	if (sealed_is_block_device(fd))
		return realpath(device->path, path) ?
			       0 :
			       fail_disk(handle, -errno, device->path);
	if (for_dmsetup && sealed_loop_find(fd, path))
		return 0;
	if (for_dmsetup) {
		*loop = sealed_disk_open(device->path, !read_only, &again);
		if (*loop)
			return fail_disk(handle, *loop, device->path);
		fd = sealed_disk_fd(again);
	}
	*loop = sealed_loop_attach(fd, read_only, for_dmsetup, path);
	sealed_disk_close(again);
	if (*loop < 0)
		return fail_errno(handle, *loop, "%s needs a loop device",
				  device->path);
	if (for_dmsetup)
		note(handle, "%s is attached to %s until losetup -d",
		     device->path, path);
	return 0;
}

static int build_table(struct sealed_handle *handle, bool for_dmsetup,
		       struct sealed_table *table, int *loop)
{
	struct device *device = &handle->device;
	char path[PATH_MAX], id[UUID_STR_LEN];
	int error, failure;

	failure = find_block_device(handle, for_dmsetup, path, loop);
	if (failure)
		return failure;
	table->sectors = volume_bytes(device) / SEALED_SECTOR_BYTES;
	uuid_unparse_lower(handle->options.uuid, id);
	error = sealed_table_add_quoted(table, path);
	if (!error)
		error = sealed_table_add_key(table, handle->options.uuid,
					     device->unlocked.key, for_dmsetup);
	if (!error)
		error = sealed_table_add_quoted(table, id);
	if (error)
		return fail_errno(handle, error,
				  "loading the key into the keyring");
	failure = given(handle, O(EXPECT)) ?
			  add_list(handle, table, SEALED_NO_ANCHOR) :
			  mapping_add_anchors(
				  handle, handle->options.text[OPTION_ANCHOR],
				  table);
	if (!failure && add_options(handle, volume_features(device), 0, table))
		failure = fail(handle, -EINVAL, "the table line is too long");
	/* The kernel takes the disk for itself. */
	device_close(device);
	return failure;
}

static int fail_to_create(const struct sealed_handle *handle, const char *path,
			  int error)
{
	if (error == -EINVAL && sealed_module_is_refused())
		return fail(
			handle, -ENODEV,
			"the kernel refuses the dm-sealed module: under Secure Boot it must be signed with an enrolled key; run mokutil --import /var/lib/dkms/mok.pub, and reboot");
	if (error == -EINVAL)
		return fail(
			handle, -ENODEV,
			"the kernel refused %s: is the dm-sealed module installed, and as new as sealedctl? dmesg has the reason",
			path);
	/* This program has just opened it. */
	if (error == -SEALED_ERR_UNSUPPORTED)
		return fail(
			handle, error,
			"%s has features that the loaded dm-sealed module lacks; close every volume and load the new module, or reboot",
			path);
	if (error == -ENOMEM)
		return fail(
			handle, -ENOMEM,
			"%s: this machine has too little free memory for the volume; free some, or lower --cache-mb and --queue-mb; dmesg has the figures",
			path);
	if (error == -EBUSY)
		return fail(
			handle, -EBUSY,
			"%s, its volume or the name %s is already in use on this machine",
			path, handle->name);
	return error == -EACCES ? fail_mapping(handle, error) :
				  fail_errno(handle, error, "%s", path);
}

int mapping_create(struct sealed_handle *handle)
{
	const char *path = handle->device.path;
	struct sealed_table table = { 0 };
	int loop = -1, failure = build_table(handle, false, &table, &loop);
	int error = failure ?
			    0 :
			    sealed_mapping_create(handle->name,
						  handle->options.uuid, &table,
						  given(handle, O(READONLY)));

	if (loop >= 0)
		close(loop);
	/* The target has its own copy, and the caller may live long. */
	sealed_key_drop(handle->options.uuid, false);
	return error ? fail_to_create(handle, path, error) : failure;
}

int mapping_create_ephemeral(struct sealed_handle *handle,
			     const struct sealed_sizing *sizing,
			     const struct sealed_shape *shape)
{
	static const u8 no_id[SEALED_UUID_BYTES];
	struct sealed_table table = { .sectors = shape->size_blocks *
						 SEALED_BLOCK_BYTES /
						 SEALED_SECTOR_BYTES };
	const char *path = handle->device.path;
	char node[PATH_MAX], spare[SPARE_TEXT_BYTES];
	int error, loop = -1,
		   failure = find_block_device(handle, false, node, &loop);

	if (failure)
		return failure;
	device_close(&handle->device);
	error = sealed_table_add_quoted(&table, node);
	if (!error)
		error = sealed_table_add(&table, " " SEALED_EPHEMERAL_FIELDS);
	if (!error)
		error = add_options(handle, handle->options.sizing.features, 2,
				    &table);
	if (!error)
		error = sealed_table_add(&table,
					 " " SEALED_OPT_EPHEMERAL
					 " " SEALED_OPT_SPARE ":%s",
					 mapping_spare_text(sizing, spare));
	if (!error)
		error = sealed_mapping_create(handle->name, no_id, &table,
					      false);
	if (loop >= 0)
		close(loop);
	return error ? fail_to_create(handle, path, error) : 0;
}

int mapping_make_table(struct sealed_handle *handle, struct sealed_table *table)
{
	int loop = -1, error;

	*table = (struct sealed_table){ 0 };
	error = build_table(handle, true, table, &loop);
	if (loop >= 0)
		close(loop);
	return error;
}
