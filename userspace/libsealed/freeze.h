/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Freezes the filesystems on a mapping. A freeze outlives whoever asked for it,
 * so a process of its own does that, and thaws when ours ends, by whatever means.
 */
#ifndef SEALED_FREEZE_H
#define SEALED_FREEZE_H

#include "handle.h"

/* Zero it first. The last two calls accept one that never started. */
struct freezer {
	pid_t keeper;
	int socket;
};

int freezer_start(struct freezer *freezer, const struct sealed_handle *handle,
		  dev_t device);
/* Thaws those that can be thawed on a disk that takes no writes. */
void freezer_cut_is_made(const struct freezer *freezer);
void freezer_end(struct freezer *freezer, const struct sealed_handle *handle);

#endif
