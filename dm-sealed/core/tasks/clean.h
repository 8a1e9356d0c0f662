/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cleaner: when to take strays home, and how hard to work at it.
 *
 * - When free clusters run short, it keeps pace with the writers, who wait for it.
 * - When there are many strays it makes a round, gently: through the list, and then
 *   if need be through the tree. It all but stops while the volume is in use.
 * - A defrag is such a round, at full speed. So is the one for which a large
 *   transaction waits on a small volume.
 * - A change of key takes the place of all rounds until it is over.
 */
#ifndef SEALED_TASKS_CLEAN_H
#define SEALED_TASKS_CLEAN_H

#include "volume.h"

extern const struct sealed_task_type sealed_clean_type;

/* Destroy accepts NULL. */
struct sealed_clean_task *
sealed_clean_create(struct sealed_volume *volume,
		    const struct sealed_limits *limits);
void sealed_clean_destroy(struct sealed_clean_task *task);
struct sealed_copier *sealed_clean_copier(const struct sealed_clean_task *task);

/* For a writer: before it looks for room, whether to wait, and what it has added. */
void sealed_clean_look_ahead(struct sealed_clean_task *task);
bool sealed_clean_holds_writers(const struct sealed_clean_task *task);
void sealed_clean_charge(struct sealed_clean_task *task, u32 strays);

int sealed_clean_defrag(struct sealed_clean_task *task, u64 rate);
void sealed_clean_stop_defrag(struct sealed_clean_task *task);
/* Goes on @from there, with the volume's keys as they are now. */
void sealed_clean_rekey(struct sealed_clean_task *task,
			const struct sealed_rekey_info *from);
void sealed_clean_set_rekey_rate(struct sealed_clean_task *task, u64 rate);
bool sealed_clean_is_rekeying(const struct sealed_clean_task *task);
/* Fills in what @status says of the cleaner. */
void sealed_clean_status(const struct sealed_clean_task *task,
			 struct sealed_status *status);

#endif
