/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the target makes the objects that it hands to the engine. */
#ifndef SEALED_BACKEND_H
#define SEALED_BACKEND_H

#include "sealed/platform.h"
#include "table.h"

struct block_device;

/* For the life of the module. */
int sealed_crypto_init(void);
void sealed_crypto_exit(void);

/* The caller keeps @bdev open. NULL for lack of memory. */
struct sealed_disk *sealed_disk_create(struct block_device *bdev);
/* Accepts NULL. */
void sealed_disk_destroy(struct sealed_disk *disk);

/*
 * Resolves the table's addresses in the caller's network namespace, without
 * connecting. -EINVAL if an IP address is malformed.
 */
struct sealed_link *sealed_link_create(const struct sealed_table *table);
/* Accepts NULL. */
void sealed_link_destroy(struct sealed_link *link);
/* Gives @link, which may be in use, the addresses of @model. */
void sealed_link_redirect(struct sealed_link *link,
			  const struct sealed_link *model);

#endif
