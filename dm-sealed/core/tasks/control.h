/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an operator's commands have in common. */
#ifndef SEALED_TASKS_CONTROL_H
#define SEALED_TASKS_CONTROL_H

#include "volume.h"

/* One command at a time (R12). After this, the caller must set the next mode. */
int sealed_prepare_command(struct sealed_shared *shared);
/* Commits, enters a @mode without cuts, and waits out any later commit. */
int sealed_come_to_rest(struct sealed_volume *volume, enum sealed_mode mode,
			u32 patience_ms) __drops_mutex;

#endif
