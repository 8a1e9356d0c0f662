// SPDX-License-Identifier: GPL-2.0-or-later
/* An import is one transaction: interrupted, it leaves the volume unwritten. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "copy.h"
#include "file.h"
#include "handle.h"
#include "units.h"

struct input {
	struct sealed_source source;
	const struct sealed_handle *handle;
	const char *name;
	int fd;
	bool is_seekable;
	u64 size; /* of a seekable one, or what --size says, or 0 */
	u64 limit; /* the volume's size */
	u64 offset, read_bytes;
	u64 data_end; /* up to here there is no hole to look for */
	int head; /* a copy of a pipe's first batch, which blkid has seen */
	int error;
};

static int fail_too_large(const struct sealed_handle *handle)
{
	char size[SEALED_SIZE_TEXT_BYTES];

	return fail(
		handle, -ENODEV,
		"the image is larger than the volume's %s (%llu bytes); format a larger disk, or one with a smaller --spare",
		sealed_size_format(volume_bytes(&handle->device), size),
		volume_bytes(&handle->device));
}

static void skip_hole(struct input *input)
{
	s64 data = lseek(input->fd, input->offset, SEEK_DATA), hole;

	/* Any other failure means that it knows nothing of holes. */
	if (data < 0 && errno == ENXIO)
		input->offset = input->size;
	hole = data < 0 ? -1 : lseek(input->fd, data, SEEK_HOLE);
	if (data >= 0)
		input->offset = data - data % SEALED_BLOCK_BYTES;
	input->data_end = hole < 0 ? input->size : (u64)hole;
}

static s64 read_bytes(struct input *input, u8 *data)
{
	u64 wanted;

	if (!input->is_seekable && !input->offset)
		return sealed_read_fully(input->head, data, SEALED_BATCH_BYTES,
					 0);
	/* Only the last batch is short. */
	if (input->offset % SEALED_BLOCK_BYTES)
		return 0;
	if (!input->is_seekable)
		return sealed_read_fully(input->fd, data, SEALED_BATCH_BYTES,
					 SEALED_STREAM);
	if (input->offset >= input->data_end)
		skip_hole(input);
	if (input->offset >= input->size)
		return 0;
	wanted = DIV_ROUND_UP(input->data_end - input->offset,
			      SEALED_BLOCK_BYTES) *
		 SEALED_BLOCK_BYTES;
	return sealed_read_fully(input->fd, data,
				 min_t(u64, wanted, SEALED_BATCH_BYTES),
				 input->offset);
}

static int read_batch(struct sealed_source *source, u64 *block, u8 *data)
{
	struct input *input = container_of(source, struct input, source);
	s64 size = read_bytes(input, data), blocks;

	if (size > 0 && input->offset + size > input->limit)
		size = -EFBIG;
	if (size < 0) {
		input->error = size;
		return size;
	}
	blocks = DIV_ROUND_UP(size, SEALED_BLOCK_BYTES);
	memset(data + size, 0, blocks * SEALED_BLOCK_BYTES - size);
	*block = input->offset / SEALED_BLOCK_BYTES;
	input->offset += size;
	input->read_bytes += size;
	return handle_progress(input->handle, input->offset, input->size, input->read_bytes) ?:
		       blocks;
}

static int keep_head(struct input *input)
{
	u8 *data = malloc(SEALED_BATCH_BYTES);
	s64 size = data ? sealed_read_fully(input->fd, data, SEALED_BATCH_BYTES,
					    SEALED_STREAM) :
			  -ENOMEM;

	input->head = memfd_create("head", MFD_CLOEXEC);
	if (size >= 0)
		size = input->head < 0 ?
			       -errno :
			       sealed_write_fully(input->head, data, size, 0);
	free(data);
	return size;
}

static int open_input(const struct sealed_handle *handle, struct input *input)
{
	bool is_stdin = !strcmp(input->name, "-") ||
			!strcmp(input->name, "/dev/stdin");
	struct stat status;

	/* For a device, O_EXCL refuses one that is mounted, and so changing. */
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(input->name, O_RDONLY | O_EXCL | O_CLOEXEC);
	if (input->fd < 0 || fstat(input->fd, &status))
		return fail_errno(handle, -errno, "%s", input->name);
	if (isatty(input->fd))
		return fail(
			handle, -EINVAL,
			"an image does not come from a terminal; name a file, or use a pipe");
	input->is_seekable =
		(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) &&
		!lseek(input->fd, 0, SEEK_CUR);
	input->size = input->is_seekable ? (u64)lseek(input->fd, 0, SEEK_END) :
					   handle->options.number[OPTION_SIZE];
	return 0;
}

/* Has it, or is it about to get them? */
static bool has_small_sectors(const struct sealed_handle *handle)
{
	return (volume_features(&handle->device) |
		handle->options.sizing.features) &
	       SEALED_FEATURE_SECTOR_512;
}

static int check_sectors(const struct sealed_handle *handle,
			 const struct input *input,
			 const struct sealed_signature *found)
{
	if (has_small_sectors(handle))
		return 0;
	if (found->is_partition_table)
		return fail(
			handle, -EINVAL,
			"%s has a %s partition table, which counts 512-byte sectors, and this volume's are 4096 bytes; give --sector-size 512, or import one partition",
			input->name, found->type);
	if (found->is_filesystem && found->sector_bytes &&
	    found->sector_bytes < SEALED_BLOCK_BYTES)
		return fail(
			handle, -EINVAL,
			"%s holds %s made for %u-byte sectors, which cannot mount on this volume's 4096-byte sectors; give --sector-size 512",
			input->name, found->type, found->sector_bytes);
	return 0;
}

static int check_contents(const struct sealed_handle *handle,
			  struct input *input)
{
	int error = input->is_seekable ? 0 : keep_head(input);
	int fd = input->is_seekable ? input->fd : input->head;
	struct sealed_header_copies copies;
	struct sealed_signature found;
	const char *container;

	if (!error && !lseek(fd, 0, SEEK_END))
		return fail(handle, -EINVAL, "%s is empty", input->name);
	if (!error)
		error = sealed_header_load(fd, &copies);
	if (!error)
		error = sealed_signature_find(fd, &found);
	if (error)
		return fail_errno(handle, error, "%s", input->name);
	if (given(handle, O(FORCE)))
		return 0;
	if (sealed_header_is_present(&copies))
		return fail(
			handle, -EINVAL,
			"%s is a sealed volume, not a plain image; use clone, or --force to import its ciphertext",
			input->name);
	container = sealed_container_find(fd);
	if (container)
		return fail(
			handle, -EINVAL,
			"%s is in %s format, not a plain image; unpack it or use qemu-img convert -O raw, or use --force to import it as it is",
			input->name, container);
	if (!strcmp(found.type, "crypto_LUKS"))
		return fail(
			handle, -EINVAL,
			"%s is a LUKS container; open it with cryptsetup and import /dev/mapper/NAME, or use --force to import its ciphertext",
			input->name);
	return check_sectors(handle, input, &found);
}

static int check_unwritten(const struct device *device)
{
	if (!device->status.anchored.written)
		return 0;
	return fail(
		device->handle, -EBUSY,
		"%s has been written, and import needs a newly formatted volume",
		device->path);
}

static int copy_and_commit(struct sealed_handle *handle, struct input *input)
{
	struct device *device = &handle->device;
	int failure,
		error = device_engine(device, &(struct sealed_config){ 0 });

	failure = error ? fail_errno(handle, error, "%s", device->path) :
			  check_unwritten(device);
	if (failure)
		return failure;
	input->limit = volume_bytes(device);
	if (has_small_sectors(handle) &&
	    !(volume_features(device) & SEALED_FEATURE_SECTOR_512))
		error = sealed_volume_upgrade(device->volume,
					      SEALED_FEATURE_SECTOR_512, 0);
	if (!error)
		error = handle_progress(handle, 0, input->size, 0) ?:
				sealed_copy_in(device->volume, &input->source);
	if (input->error == -EFBIG)
		return fail_too_large(handle);
	if (input->error)
		return fail_errno(handle, input->error, "reading %s",
				  input->name);
	if (!error && input->size && input->offset != input->size)
		return fail(
			handle, -EINVAL,
			"the image has %llu bytes and not %llu, so nothing was committed",
			input->offset, input->size);
	if (!error)
		error = sealed_volume_commit(device->volume,
					     SEALED_REASON_COMMAND, 0);
	return error ? fail_errno(handle, error, "%s", device->path) : 0;
}

static int check_size(const struct sealed_handle *handle,
		      const struct input *input)
{
	if (has_small_sectors(handle) &&
	    handle->options.number[OPTION_SECTOR_SIZE] == SEALED_BLOCK_BYTES)
		return fail(
			handle, -EINVAL,
			"%s has 512-byte sectors for good; leave out --sector-size, or format it again",
			handle->device.path);
	if (given(handle, O(SIZE)) &&
	    input->size != handle->options.number[OPTION_SIZE])
		return fail(handle, -EINVAL,
			    "%s has %llu bytes, which is not --size",
			    input->name, input->size);
	return input->size > volume_bytes(&handle->device) ?
		       fail_too_large(handle) :
		       0;
}

int sealed_import(struct sealed_handle *handle, const char *file,
		  const char *device, u64 *image_bytes, u64 *size_bytes)
{
	struct input input = { .source.read = read_batch,
			       .handle = handle,
			       .name = file,
			       .fd = -1,
			       .head = -1 };
	int error =
		handle_begin(handle, "import", TAKES_IMPORT, device, NULL) ?:
			require(handle, O(UUID) | O(ANCHOR));

	/* All that can refuse comes before the open that fences other writers. */
	if (!error)
		error = open_input(handle, &input);
	if (!error)
		error = device_open(handle, ACCESS_WRITE);
	if (!error)
		error = check_unwritten(&handle->device);
	if (!error)
		error = check_size(handle, &input);
	if (!error)
		error = check_contents(handle, &input);
	if (!error)
		error = copy_and_commit(handle, &input);
	if (input.fd >= 0)
		close(input.fd);
	if (input.head >= 0)
		close(input.head);
	*image_bytes = input.offset;
	*size_bytes = input.limit;
	return handle_end(handle, error);
}
