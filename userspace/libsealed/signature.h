/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What blkid and wipefs see on a disk: other people's signatures, and ours. */
#ifndef SEALED_SIGNATURE_H
#define SEALED_SIGNATURE_H

#include "sealed/ondisk.h"

/* The type that a disk for ephemeral volumes has, here and for udev. */
#define SEALED_EPHEMERAL_TYPE "crypto_sealed_ephemeral"
/* What blkid has room for, with the NUL. */
#define SEALED_SIGNATURE_LABEL_BYTES 48

/* What blkid sees. Strings are empty, and the size 0, where it sees nothing. */
struct sealed_signature {
	char type[32];
	bool is_filesystem;
	bool is_partition_table;
	u32 sector_bytes; /* the largest sector that it can be used on */
};

/* Reports the first one, even among several that contradict each other. */
int sealed_signature_find(int fd, struct sealed_signature *signature);
/* The same, but it passes over SEALED_EPHEMERAL_TYPE. */
int sealed_signature_find_lasting(int fd, struct sealed_signature *signature);
int sealed_signatures_wipe(int fd);
/* The name of a format that people keep images in, or NULL. blkid knows none. */
const char *sealed_container_find(int fd);

enum sealed_own_signature {
	SEALED_SIGNATURE_ABSENT,
	SEALED_SIGNATURE_PRESENT,
	SEALED_SIGNATURE_WIPED, /* all of it is there but the magic */
};

enum sealed_own_signature sealed_own_signature_load(int fd);
/* Durably, unless it is there already. */
int sealed_own_signature_store(int fd, const struct sealed_header *header);

/* Is it a disk for ephemeral volumes? Only then is @label set. */
bool sealed_ephemeral_signature_load(int fd,
				     char label[SEALED_SIGNATURE_LABEL_BYTES]);
/* Durably, unless it is there already. All of it is in one sector. */
int sealed_ephemeral_signature_store(int fd, const char *label);

#endif
