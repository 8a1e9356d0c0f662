// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * platform.h's disk, over a file or a block device. Each transfer is done by
 * the time it returns; callers get parallelism from threads.
 */
#include "disk.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

struct sealed_disk {
	int fd;
	bool is_device;
	pthread_mutex_t write_lock;
};

struct sealed_io {
	struct sealed_disk *disk;
	int error;
};

static int check_kind(int fd, bool *is_device)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	*is_device = S_ISBLK(status.st_mode);
	return *is_device || S_ISREG(status.st_mode) ? 0 : -ENOTBLK;
}

/* @lock is for flock(), or 0. O_EXCL claims a device, and ignores a file. */
static int open_disk(const char *path, int flags, int lock,
		     struct sealed_disk **disk)
{
	/* Without O_NONBLOCK, opening a FIFO by mistake would hang. */
	int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK);
	bool is_device = false;
	int error;

	if (fd < 0)
		return errno == EISDIR ? -ENOTBLK : -errno;
	error = check_kind(fd, &is_device);
	if (!error && lock && !is_device && flock(fd, lock | LOCK_NB))
		error = errno == EWOULDBLOCK ? -EBUSY : -errno;
	/* A mapping writes past the device's page cache, which may be stale. */
	if (!error && is_device)
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	if (!error) {
		*disk = malloc(sizeof(**disk));
		error = *disk ? 0 : -ENOMEM;
	}
	if (error) {
		close(fd);
		return error;
	}
	**disk = (struct sealed_disk){ fd, is_device,
				       PTHREAD_MUTEX_INITIALIZER };
	return 0;
}

int sealed_disk_open(const char *path, bool writable, struct sealed_disk **disk)
{
	return open_disk(path, O_EXCL | (writable ? O_RDWR : O_RDONLY),
			 writable ? LOCK_EX : LOCK_SH, disk);
}

int sealed_disk_peek(const char *path, struct sealed_disk **disk)
{
	return open_disk(path, O_RDONLY, 0, disk);
}

void sealed_disk_close(struct sealed_disk *disk)
{
	if (disk)
		close(disk->fd);
	free(disk);
}

int sealed_disk_fd(const struct sealed_disk *disk)
{
	return disk->fd;
}

u64 sealed_disk_blocks(struct sealed_disk *disk)
{
	off_t bytes = lseek(disk->fd, 0, SEEK_END);

	return bytes < 0 ? 0 : bytes >> SEALED_BLOCK_SHIFT;
}

int sealed_disk_flush(struct sealed_disk *disk)
{
	return fdatasync(disk->fd) ? -EIO : 0;
}

void sealed_disk_discard(struct sealed_disk *disk, u64 address, u64 count)
{
	fallocate(disk->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  address << SEALED_BLOCK_SHIFT, count << SEALED_BLOCK_SHIFT);
}

struct sealed_io *sealed_io_create(struct sealed_disk *disk)
{
	struct sealed_io *io = malloc(sizeof(*io));

	if (io)
		*io = (struct sealed_io){ .disk = disk };
	return io;
}

void sealed_io_destroy(struct sealed_io *io)
{
	free(io);
}

static void transfer(struct sealed_io *io,
		     ssize_t (*call)(int, const struct iovec *, int, off_t),
		     u64 address, void *const *blocks, u32 count)
{
	struct iovec vectors[SEALED_IO_MAX_BLOCKS];

	for (u32 i = 0; i < count; i++)
		vectors[i] = (struct iovec){ blocks[i], SEALED_BLOCK_BYTES };
	/* On a disk, a short transfer means its end, an error or no space. */
	if (call(io->disk->fd, vectors, count, address << SEALED_BLOCK_SHIFT) !=
	    (ssize_t)count * SEALED_BLOCK_BYTES)
		io->error = -EIO;
}

void sealed_io_read(struct sealed_io *io, u64 address, void *const *blocks,
		    u32 count)
{
	transfer(io, preadv, address, blocks, count);
}

void sealed_io_write(struct sealed_io *io, u64 address, void *const *blocks,
		     u32 count)
{
	struct sealed_disk *disk = io->disk;

	/* A file takes one write at a time, and the kernel spins for its turn. */
	if (!disk->is_device)
		pthread_mutex_lock(&disk->write_lock);
	transfer(io, pwritev, address, blocks, count);
	if (!disk->is_device)
		pthread_mutex_unlock(&disk->write_lock);
}

int sealed_io_wait(struct sealed_io *io)
{
	int error = io->error;

	io->error = 0;
	return error;
}

void sealed_io_then(struct sealed_io *io, void (*done)(void *, int error),
		    void *argument)
{
	done(argument, sealed_io_wait(io));
}
