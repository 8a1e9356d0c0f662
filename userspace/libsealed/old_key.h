/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What any command must do about a header in the middle of a rekey (R42). With any
 * other header, the first four do nothing.
 */
#ifndef SEALED_OLD_KEY_H
#define SEALED_OLD_KEY_H

#include "handle.h"

/* Has @device use its old key, if the anchor signs that it still has that one. */
int old_key_choose(struct device *device, const struct sealed_admin *admin);
/*
 * Then has the anchor, whose register is @value, and @device go over to the new one.
 * Both copies of the header must have it durably.
 */
int old_key_swap(struct device *device, const struct sealed_admin *admin,
		 const struct sealed_register *value);
/*
 * For a closed volume that has just opened against @value: if its disk is open for
 * writing, takes the steps that an interrupted rekey has left to userspace.
 */
int old_key_resume(struct device *device, const struct sealed_admin *admin,
		   const struct sealed_register *value);

/* Before taking the disk's own word for its state. */
int old_key_check_unanchored(const struct device *device);

/* Is @evidence under the subkey of either key? That one is left in @subkey. */
bool old_key_find_subkey(const struct device *device,
			 const struct sealed_evidence *evidence,
			 u8 subkey[SEALED_KEY_BYTES]);

#endif
