/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The engine's disk, over a file or a block device. */
#ifndef SEALED_USERSPACE_DISK_H
#define SEALED_USERSPACE_DISK_H

#include "sealed/platform.h"

/*
 * Opens it for this process alone, though readers may share a file: -EBUSY if
 * it is in use, -ENOTBLK if it is neither a file nor a block device.
 */
int sealed_disk_open(const char *path, bool writable,
		     struct sealed_disk **disk);
/* Only to read the header of a disk that may be in use. */
int sealed_disk_peek(const char *path, struct sealed_disk **disk);
/* Accepts NULL. */
void sealed_disk_close(struct sealed_disk *disk);
int sealed_disk_fd(const struct sealed_disk *disk);

#endif
