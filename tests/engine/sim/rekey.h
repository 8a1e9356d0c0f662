/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sealedctl does to the header and the anchor in a change of key. */
#ifndef SIM_REKEY_H
#define SIM_REKEY_H

#include "calls.h"

/* Draws a new key, and gives the header both. */
void sim_add_new_key(struct sim_host *host);
bool sim_anchor_has_new_key(const struct sim_host *host);
/* After a detach. False if the register has moved since. */
bool sim_swap_subkey(struct sim_mount *mount);
/* Waits for so long at most. If the change has ended, drops the header's old key. */
bool sim_finish_rekey(struct sim_mount *mount, u64 patience_us);

#endif
