/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One bar on standard error, for long work on a terminal. */
#ifndef SEALEDCTL_PROGRESS_H
#define SEALEDCTL_PROGRESS_H

#include "sealedctl.h"

/* @total_bytes is 0 if it is not known. */
void progress_start(const struct job *job, u64 total_bytes);
/* The work has reached @position, and moved @data_bytes on its way there. */
void progress_update(u64 position, u64 data_bytes);
/* Makes room for other output. An update brings the bar back. */
void progress_clear(void);

#endif
