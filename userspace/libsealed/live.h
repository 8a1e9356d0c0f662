/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * More of private.h: the calls that change the keys or the anchor of a volume
 * that may be in use.
 */
#ifndef SEALED_LIVE_H
#define SEALED_LIVE_H

#include "private.h"

#define TAKES_ERASE O(FORCE)
#define TAKES_RESCUE                                                          \
	(O(NEW_ANCHOR) | O(NEW_ANCHOR_PUBKEY) | O(NEW_ADMIN_KEY) | O(FORCE) | \
	 O(DRY_RUN) | UNLOCK_OPTIONS)
#define TAKES_MOVE ((TAKES_RESCUE & ~O(FORCE)) | O(ADMIN_KEY))
#define TAKES_REFRESH (TABLE_OPTIONS | O(WAIT) | O(FORCE))
#define TAKES_REKEY                                                      \
	(O(NEW_KEYFILE) | O(PBKDF_MEMORY) | O(ANCHOR_PUBKEY) | O(RATE) | \
	 UNLOCK_OPTIONS)

int sealed_erase(struct sealed_handle *handle, const char *device);
/* Takes a closed @device or an open @name, and NULL for the other. */
int sealed_move_anchor(struct sealed_handle *handle, const char *device,
		       const char *name);
int sealed_rescue(struct sealed_handle *handle, const char *name);
int sealed_refresh(struct sealed_handle *handle, const char *name);

struct sealed_rekeying {
	u64 rekeyed_bytes, lost_bytes; /* since the volume was opened */
};

int sealed_rekey(struct sealed_handle *handle, const char *name,
		 struct sealed_rekeying *done);

#endif
