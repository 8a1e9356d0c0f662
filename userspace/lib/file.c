// SPDX-License-Identifier: GPL-2.0-or-later
#include "file.h"

#include <blkid/blkid.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

s64 sealed_read_fully(int fd, void *data, size_t size, s64 offset)
{
	size_t done = 0;

	while (done < size) {
		u8 *at = (u8 *)data + done;
		ssize_t moved =
			offset == SEALED_STREAM ?
				read(fd, at, size - done) :
				pread(fd, at, size - done, offset + done);

		if (!moved)
			break;
		if (moved > 0)
			done += moved;
		else if (errno != EINTR)
			return -errno;
	}
	return done;
}

int sealed_write_fully(int fd, const void *data, size_t size, s64 offset)
{
	size_t done = 0;

	while (done < size) {
		const u8 *at = (const u8 *)data + done;
		ssize_t moved =
			offset == SEALED_STREAM ?
				write(fd, at, size - done) :
				pwrite(fd, at, size - done, offset + done);

		if (!moved)
			return -ENOSPC;
		if (moved > 0)
			done += moved;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

s64 sealed_read_file(const char *path, size_t limit, char **text)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
				     dup(STDIN_FILENO);
	s64 size = -ENOMEM;

	*text = NULL;
	if (fd < 0)
		return -errno;
	/* Only the pages that are filled cost memory. */
	*text = malloc(limit + 1);
	if (*text)
		size = sealed_read_fully(fd, *text, limit + 1, SEALED_STREAM);
	close(fd);
	if (size >= 0 && (size_t)size <= limit)
		return size;
	free(*text);
	*text = NULL;
	return size < 0 ? size : -EFBIG;
}

bool sealed_is_block_device(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISBLK(status.st_mode);
}

bool sealed_is_same_file(int fd, const char *path)
{
	struct stat a, b;

	if (fstat(fd, &a) || stat(path, &b))
		return false;
	if (S_ISBLK(a.st_mode) && S_ISBLK(b.st_mode))
		return a.st_rdev == b.st_rdev;
	return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

void sealed_forget_cached(int fd)
{
	if (sealed_is_block_device(fd))
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

static blkid_probe start_probe(int fd)
{
	blkid_probe probe = blkid_new_probe();

	if (!probe)
		return NULL;
	if (blkid_probe_set_device(probe, fd, 0, 0)) {
		blkid_free_probe(probe);
		return NULL;
	}
	/* A damaged signature is still somebody's data. */
	blkid_probe_set_superblocks_flags(
		probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE |
			       BLKID_SUBLKS_MAGIC | BLKID_SUBLKS_BADCSUM);
	blkid_probe_enable_partitions(probe, true);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC |
							BLKID_PARTS_FORCE_GPT);
	return probe;
}

static const char *value_of(blkid_probe probe, const char *name)
{
	const char *value;

	return blkid_probe_lookup_value(probe, name, &value, NULL) ? "" : value;
}

int sealed_signature_find(int fd, struct sealed_signature *signature)
{
	blkid_probe probe = start_probe(fd);
	int result;

	*signature = (struct sealed_signature){ 0 };
	if (!probe)
		return -EIO;
	result = blkid_do_probe(probe);
	if (!result) {
		bool is_table = !*value_of(probe, "TYPE");

		snprintf(signature->type, sizeof(signature->type), "%s",
			 value_of(probe, is_table ? "PTTYPE" : "TYPE"));
		signature->is_partition_table = is_table;
		signature->is_filesystem =
			!strcmp(value_of(probe, "USAGE"), "filesystem");
		signature->sector_bytes =
			strtoul(value_of(probe, "BLOCK_SIZE"), NULL, 10);
	}
	blkid_free_probe(probe);
	return result < 0 ? -EIO : 0;
}

int sealed_signatures_wipe(int fd)
{
	blkid_probe probe = start_probe(fd);
	int result;

	if (!probe)
		return -EIO;
	do
		result = blkid_do_probe(probe) ?: blkid_do_wipe(probe, false);
	while (!result);
	blkid_free_probe(probe);
	return result < 0 ? -EIO : 0;
}
