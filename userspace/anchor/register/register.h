/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SEALED_REGISTER_H
#define SEALED_REGISTER_H

#include "store.h"

/*
 * A restore onto an anchor that never saw the id, or the image's epoch, raises the
 * epoch at least this far. The old anchor may have issued epochs that reached no
 * label; were one reused, requests recorded back then would be valid again.
 */
#define SEALED_MOVE_EPOCH_GAP BIT_ULL(32)

/**
 * sealed_register_apply() - the state transition of an authenticated call
 * @record: the volume's record, or zeros. Its number rises if it changes.
 * @call: for a carry, an advance.
 * @next: for a restore, its epoch is a floor that the new one will exceed.
 * @scatter: random. It widens the gap, or two anchors that were given the same
 *	image would issue the same epochs, and accept each other's requests.
 */
enum sealed_anchor_status
sealed_register_apply(struct sealed_record *record,
		      enum sealed_anchor_call call,
		      const struct sealed_register *expected,
		      const struct sealed_register *next, u32 scatter);

#endif
