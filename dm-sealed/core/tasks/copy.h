/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Carries out the cleaner's planned moves, as ciphertext that it has verified. While
 * the key is changed, it encrypts anew whatever may be old.
 */
#ifndef SEALED_TASKS_COPY_H
#define SEALED_TASKS_COPY_H

#include "volume.h"

struct sealed_copier;

/* Lends a copier, which is its context, a second CPU for the cipher. */
extern const struct sealed_task_type sealed_check_type;

/* For up to @capacity moves at a time. Destroy accepts NULL. */
struct sealed_copier *sealed_copier_create(struct sealed_volume *volume,
					   u32 capacity);
void sealed_copier_destroy(struct sealed_copier *copier);

/*
 * Inside background I/O, with up to @depth requests in flight. Each move ends up
 * ready or dropped.
 */
void sealed_copy(struct sealed_copier *copier, u32 depth) __drops_mutex;

#endif
