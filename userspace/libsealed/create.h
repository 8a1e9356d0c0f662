/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How format, provision and clone make a volume (R24), in this order:
 *
 *   plan, ask    write nothing
 *   begin        the first label; with no header yet, a rerun starts over
 *   seal         a header marked unfinished; a rerun of format resumes here
 *   enroll       then clears the mark
 */
#ifndef SEALED_CREATE_H
#define SEALED_CREATE_H

#include "handle.h"

struct creation {
	struct sealed_handle *handle;
	struct device *device; /* loaded */
	const struct secret *secret;
	struct sealed_admin admin; /* has the new id */
	struct sealed_sizing sizing;
	const char *label; /* unless --label is given; or NULL */
	u8 max_ring_shift; /* or 0 */
	const struct sealed_kdf
		*source_kdf; /* of a clone with its source's key */

	struct sealed_geometry geometry;
	struct sealed_shape shape;
	bool is_enrolled;
	struct sealed_register anchored; /* if so */
	struct sealed_register first; /* what to enroll */
	bool is_written;
	u8 token[SEALED_KEY_BYTES]; /* read before the first write; wipe it */
};

int create_plan(struct creation *creation);
int create_ask(struct creation *creation);
/*
 * Sets @found if the disk has an unfinished header that the secret unlocks, of
 * a volume that no writer has opened. Only then does it take on that id.
 */
int create_find_unfinished(struct creation *creation, bool any_id, bool *found);
/* Refuses an enrolled id, and a disk with a signature unless --force. */
int create_check(const struct creation *creation);
int create_begin(struct creation *creation);
int create_seal(struct creation *creation);
int create_enroll(struct creation *creation);
/* Seals and enrolls what create_find_unfinished() found. */
int create_resume(struct creation *creation);
int create_mark_finished(struct device *device);
void create_describe(const struct creation *creation,
		     struct sealed_new_volume *made);

#endif
