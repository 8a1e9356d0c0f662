/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a write or a discard all the room that it needs, at once. */
#ifndef SEALED_ADMIT_H
#define SEALED_ADMIT_H

#include "engine.h"

/*
 * Waits until there is room for @blocks blocks, or for a discard if that is 0.
 * The caller takes the room before it drops the mutex.
 */
int sealed_admit(struct sealed_volume *volume, u32 blocks);

#endif
