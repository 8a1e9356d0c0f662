/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a write or a discard all the room that it needs, at once. */
#ifndef SEALED_TASKS_ADMIT_H
#define SEALED_TASKS_ADMIT_H

#include "volume.h"

/* sealed_free() destroys it. */
struct sealed_admission *sealed_admission_create(struct sealed_shared *shared);

/*
 * Waits until there is room for @blocks blocks, or for a discard if that is 0.
 * The caller takes the room before it drops the mutex.
 */
int sealed_admit(struct sealed_volume *volume, u32 blocks) __drops_mutex;
/* The volume has a new spare or policy, which may have cured it. */
void sealed_admission_forget_refusal(struct sealed_admission *admission);
/* The volume has a new key. */
void sealed_admission_forget_spent_keys(struct sealed_admission *admission);
/* Adds what a writer would meet to the rest of @status. */
void sealed_admission_status(const struct sealed_volume *volume,
			     struct sealed_status *status);

#endif
