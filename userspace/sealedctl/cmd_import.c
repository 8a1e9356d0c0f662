// SPDX-License-Identifier: GPL-2.0-or-later
/* An import is one transaction: interrupted, it leaves the volume unwritten. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "progress.h"
#include "userspace/lib/copy.h"
#include "userspace/lib/file.h"
#include "userspace/lib/units.h"

struct input {
	struct sealed_source source;
	int fd;
	bool is_seekable;
	u64 size; /* of a seekable one, or what --size says, or 0 */
	u64 limit; /* the volume's size */
	u64 offset, read_bytes;
	u64 data_end; /* up to here there is no hole to look for */
	int head; /* a copy of a pipe's first batch, which blkid has seen */
	int error;
};

static int fail_too_large(const struct job *job)
{
	char size[SEALED_SIZE_TEXT_BYTES];

	return fail(
		EXIT_WRONG_DEVICE,
		"the image is larger than the volume's %s (%llu bytes); format a larger disk, or one with a smaller --spare",
		sealed_size_format(volume_bytes(&job->device), size),
		volume_bytes(&job->device));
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
	progress_update(input->offset, input->read_bytes);
	return blocks;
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

static int open_input(const struct job *job, struct input *input)
{
	struct stat status;

	/* For a device, O_EXCL refuses one that is mounted, and so changing. */
	input->fd = job->stdin_is_data ?
			    dup(STDIN_FILENO) :
			    open(job->file, O_RDONLY | O_EXCL | O_CLOEXEC);
	if (input->fd < 0 || fstat(input->fd, &status))
		return fail_errno(-errno, "%s", job->file);
	if (isatty(input->fd))
		return fail(
			EXIT_USAGE,
			"an image does not come from a terminal; name a file, or use a pipe");
	input->is_seekable =
		(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) &&
		!lseek(input->fd, 0, SEEK_CUR);
	input->size = input->is_seekable ? (u64)lseek(input->fd, 0, SEEK_END) :
					   job->number[OPTION_SIZE];
	return 0;
}

/* What people keep images in. blkid knows none of these. */
static const char *find_container(int fd)
{
	static const char *const kinds[][2] = {
		{ "QFI\xfb", "qcow2" },		{ "KDMV", "VMDK" },
		{ "vhdxfile", "VHDX" },		{ "conectix", "VHD" },
		{ "\x1f\x8b\x08", "gzip" },	{ "\3757zXZ", "xz" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
	};
	u8 head[8] = { 0 };

	if (sealed_read_fully(fd, head, sizeof(head), 0) <= 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!memcmp(head, kinds[i][0], strlen(kinds[i][0])))
			return kinds[i][1];
	return NULL;
}

static int check_contents(const struct job *job, struct input *input)
{
	int error = input->is_seekable ? 0 : keep_head(input);
	int fd = input->is_seekable ? input->fd : input->head;
	struct sealed_header_copies copies;
	struct sealed_signature found;
	const char *container;

	if (!error && !lseek(fd, 0, SEEK_END))
		return fail(EXIT_USAGE, "%s is empty", job->file);
	if (!error)
		error = sealed_header_load(fd, &copies);
	if (!error)
		error = sealed_signature_find(fd, &found);
	if (error)
		return fail_errno(error, "%s", job->file);
	if (given(job, O(FORCE)))
		return 0;
	if (sealed_header_is_present(&copies))
		return fail(
			EXIT_USAGE,
			"%s is a sealed volume, not a plain image; use clone, or --force to import its ciphertext",
			job->file);
	container = find_container(fd);
	if (container)
		return fail(
			EXIT_USAGE,
			"%s is in %s format, not a plain image; unpack it or use qemu-img convert -O raw, or use --force to import it as it is",
			job->file, container);
	if (!strcmp(found.type, "crypto_LUKS"))
		return fail(
			EXIT_USAGE,
			"%s is a LUKS container; open it with cryptsetup and import /dev/mapper/NAME, or use --force to import its ciphertext",
			job->file);
	if (found.is_partition_table)
		return fail(
			EXIT_USAGE,
			"%s has a %s partition table, which counts 512-byte sectors, and a volume's are 4096 bytes; import one partition, or use --force",
			job->file, found.type);
	if (found.is_filesystem && found.sector_bytes &&
	    found.sector_bytes < SEALED_BLOCK_BYTES)
		return fail(
			EXIT_USAGE,
			"%s holds %s made for %u-byte sectors, which cannot mount on a volume's 4096-byte sectors; run mkfs on the volume and copy the files, or use --force",
			job->file, found.type, found.sector_bytes);
	return 0;
}

static int check_unwritten(const struct device *device)
{
	if (!device->status.anchored.written)
		return 0;
	return fail(
		EXIT_BUSY,
		"%s has been written, and import needs a newly formatted volume",
		device->path);
}

static int copy_and_commit(struct job *job, struct input *input)
{
	struct device *device = &job->device;
	int code, error = device_engine(device, &(struct sealed_config){ 0 });

	code = error ? fail_errno(error, "%s", device->path) :
		       check_unwritten(device);
	if (code)
		return code;
	input->limit = volume_bytes(device);
	progress_start(job, input->size);
	error = sealed_copy_in(device->volume, &input->source);
	if (input->error == -EFBIG)
		return fail_too_large(job);
	if (input->error)
		return fail_errno(input->error, "reading %s", job->file);
	if (!error && input->size && input->offset != input->size)
		return fail(
			EXIT_USAGE,
			"the image has %llu bytes and not %llu, so nothing was committed",
			input->offset, input->size);
	if (!error)
		error = sealed_volume_commit(device->volume,
					     SEALED_REASON_COMMAND, 0);
	if (error)
		return fail_errno(error, "%s", device->path);
	put_number(job->report, "image_bytes", input->offset);
	put_number(job->report, "size_bytes", volume_bytes(device));
	return 0;
}

static int check_size(const struct job *job, const struct input *input)
{
	if (given(job, O(SIZE)) && input->size != job->number[OPTION_SIZE])
		return fail(EXIT_USAGE,
			    "%s has %llu bytes, which is not --size", job->file,
			    input->size);
	return input->size > volume_bytes(&job->device) ? fail_too_large(job) :
							  0;
}

static int run_import(struct job *job)
{
	struct input input = { .source.read = read_batch,
			       .fd = -1,
			       .head = -1 };
	int code;

	job->stdin_is_data = !strcmp(job->file, "-") ||
			     !strcmp(job->file, "/dev/stdin");
	/* All that can refuse comes before the open that fences other writers. */
	code = open_input(job, &input);
	if (!code)
		code = device_open(job, ACCESS_WRITE);
	if (!code)
		code = check_unwritten(&job->device);
	if (!code)
		code = check_size(job, &input);
	if (!code)
		code = check_contents(job, &input);
	if (!code)
		code = copy_and_commit(job, &input);
	if (input.fd >= 0)
		close(input.fd);
	if (input.head >= 0)
		close(input.head);
	return code;
}

const struct command import_command = {
	.name = "import",
	.operands = "FILE DEVICE",
	.summary =
		"Fill a new volume from a plain image: a file, a device or -",
	.example =
		"import /dev/mapper/old-luks /dev/nvme1n1 --uuid $ID --anchor $ANCHOR",
	.options = O(SIZE) | O(FORCE) | O(KEY_SLOT) | O(WAIT) | O(JSON),
	.required = O(UUID) | O(ANCHOR),
	.run = run_import,
};
