/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The format that is part of an ephemeral volume's open. */
#ifndef SEALED_TASKS_FORMAT_H
#define SEALED_TASKS_FORMAT_H

#include "sealed/volume.h"

/* All that a stored volume has in its table, its header and its anchor. */
struct sealed_ephemeral {
	struct sealed_config config;
	struct sealed_header header;
	struct sealed_commit_info first;
	u8 key[SEALED_KEY_BYTES];
};

/* Fills in the rest from @new->config, and points that at it. No lock. */
int sealed_format_ephemeral(struct sealed_ephemeral *new);

#endif
