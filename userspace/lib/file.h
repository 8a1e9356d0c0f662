/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plain files, devices and pipes. Failures are negative errno values. */
#ifndef SEALED_FILE_H
#define SEALED_FILE_H

#include "sealed/base.h"

/* In the place of an offset: at the file's own position. */
#define SEALED_STREAM (-1)

/* Returns how much it read, which is less than @size only at the end. */
s64 sealed_read_fully(int fd, void *data, size_t size, s64 offset);
int sealed_write_fully(int fd, const void *data, size_t size, s64 offset);
/*
 * Returns the size of a whole file ("-" is standard input), or -EFBIG. The
 * caller frees @text, which has room for one byte more.
 */
s64 sealed_read_file(const char *path, size_t limit, char **text);

bool sealed_is_block_device(int fd);
bool sealed_is_same_file(int fd, const char *path);
/* A mapping writes past its disk's page cache, which then goes stale. */
void sealed_forget_cached(int fd);

/* What blkid sees. Strings are empty, and the size 0, where it sees nothing. */
struct sealed_signature {
	char type[32];
	bool is_filesystem;
	bool is_partition_table;
	u32 sector_bytes; /* the largest sector that it can be used on */
};

/* Reports the first one, even among several that contradict each other. */
int sealed_signature_find(int fd, struct sealed_signature *signature);
int sealed_signatures_wipe(int fd);

#endif
