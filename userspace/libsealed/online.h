/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps that change the anchor or the key under an open volume: userspace
 * writes the header and makes the signed calls, while the target stands aside.
 */
#ifndef SEALED_ONLINE_H
#define SEALED_ONLINE_H

#include "mapping.h"

struct online {
	struct sealed_handle *handle;
	struct sealed_mapping mapping; /* as it was found */
	char *path; /* of the disk */
	int fd; /* for its header, or -1 */
	struct sealed_admin anchor; /* the one that the header pins */

	/* From online_detach(). */
	struct sealed_register value;
	u32 ticket;
	u8 subkey[SEALED_KEY_BYTES]; /* the one that the volume speaks with */
};

static inline bool online_was_detached(const struct online *online)
{
	return sealed_field_is(online->mapping.status, "anchor_link",
			       "detached");
}

/*
 * Finds a mapping that can still commit, and loads its header into
 * handle->device. Other commands wait for that until online_end().
 */
int online_begin(struct online *online, struct sealed_handle *handle);
/* Closes the header, and wipes @online. Follows any online_begin(). */
void online_end(struct online *online);
/* Follows the unlocking of the header. */
void online_describe_anchor(struct online *online, const char *address);

/* Flushes wait from here on. It fails if the header is not this volume's last. */
int online_detach(struct online *online, bool anchor_lost);
int online_attach(const struct online *online);
/* Only to the new anchor, whichever the host lets answer (R41). */
int online_attach_moved(const struct online *online);

/* Is @value where the mapping was found, or further on in its epoch? */
bool mapping_is_at(const struct sealed_mapping *mapping,
		   const struct sealed_register *value);
/*
 * Sets @table to the mapping's with other @anchors, and with the handle's options
 * if @with_options.
 */
int mapping_edit_table(const struct sealed_handle *handle,
		       const struct sealed_mapping *mapping,
		       const char *anchors, bool with_options,
		       struct sealed_table *table);

#endif
