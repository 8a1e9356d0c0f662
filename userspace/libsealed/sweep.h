/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watches the target's cleaner go through a whole volume. All of it is quiet. */
#ifndef SEALED_SWEEP_H
#define SEALED_SWEEP_H

#include "mapping.h"

struct sweep {
	const char *name, *position, *counter; /* keys of the status */
	const char *stop; /* the message, if it can be stopped */
};

bool sweep_is_running(const struct sweep *sweep,
		      const struct sealed_mapping *mapping);
/* How much it has copied since the volume was opened. */
u64 sweep_bytes(const struct sweep *sweep,
		const struct sealed_mapping *mapping);
/* Shows progress from @mapping's status on, and leaves the last one there. */
int sweep_follow(const struct sweep *sweep, const struct sealed_handle *handle,
		 struct sealed_mapping *mapping);

#endif
