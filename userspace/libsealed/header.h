/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The only writer of the two header copies. They are read once, and everything
 * else works from that reading (R17).
 */
#ifndef SEALED_HEADER_H
#define SEALED_HEADER_H

#include "keyslot.h"
#include "signature.h"

#define SEALED_ANY_SLOT (-1)

struct sealed_header_copies {
	u8 blocks[SEALED_HEADER_COPIES][SEALED_BLOCK_BYTES];
	enum sealed_own_signature signature;
};

/* An authentic header and its key. Wipe it after use. */
struct sealed_unlocked {
	struct sealed_header header;
	u8 key[SEALED_KEY_BYTES];
	/* Early in a rekey, @key may be the old one, and the header's is kept here. */
	bool is_behind;
	u8 new_key[SEALED_KEY_BYTES];
	/* The slot that opened, or -1 if only the outdated copy still has it. */
	int slot;
	struct sealed_kdf kdf; /* of that slot */
	int copy; /* which one @header came from */
	bool copies_agree;
};

/*
 * What lies past the end of the disk reads as zeros. So does a header whose
 * signature was wiped, since to every other tool that disk is blank.
 */
int sealed_header_load(int fd, struct sealed_header_copies *copies);
int sealed_header_load_even_wiped(int fd, struct sealed_header_copies *copies);
/*
 * For a disk that may be in use: opens it for writing, waits for others who edit
 * its header, and loads that. Returns a descriptor, whose closing ends the turn.
 */
int sealed_header_open(const char *path, bool even_wiped,
		       struct sealed_header_copies *copies);
/* Has some copy that is worth keeping, or that of a later release. */
bool sealed_header_is_present(const struct sealed_header_copies *copies);
/* Some copy claims that format did not reach its end. */
bool sealed_header_is_unfinished(const struct sealed_header_copies *copies);
/* Some copy claims to be this volume's. */
bool sealed_header_names(const struct sealed_header_copies *copies,
			 const u8 uuid[SEALED_UUID_BYTES]);
/* The newest well-formed copy, which is hostile. Returns its index. */
int sealed_header_peek(const struct sealed_header_copies *copies,
		       struct sealed_header *header);
/* Ignores copies that are not of @uuid, and slots other than @slot. */
int sealed_header_unlock(const struct sealed_header_copies *copies,
			 const u8 uuid[SEALED_UUID_BYTES],
			 const struct sealed_secret *secret, int slot,
			 struct sealed_unlocked *unlocked);
/* For a header that was unlocked before, and has been loaded again. */
int sealed_header_adopt(const struct sealed_header_copies *copies,
			struct sealed_unlocked *unlocked);
/* Writes the next generation durably to both copies, the outdated one first. */
int sealed_header_store(int fd, struct sealed_unlocked *unlocked);
/*
 * The same, but -EAGAIN if the disk no longer has @copies, which it brings up to
 * date. Turns do not bind those who reach the disk by another node or file.
 */
int sealed_header_update(int fd, struct sealed_header_copies *copies,
			 struct sealed_unlocked *unlocked);
/* Durably zeroes all that comes before the journal. */
int sealed_header_erase(int fd);

#endif
