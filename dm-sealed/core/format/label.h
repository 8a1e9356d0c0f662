/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A label: the record that ends a commit, and says all that open needs of it.
 * docs/reference/format.md has the bytes.
 */
#ifndef SEALED_FORMAT_LABEL_H
#define SEALED_FORMAT_LABEL_H

#include "sealed/volume.h"

#include "geometry.h"
#include "seal.h"

/* A checkpoint, as it is stored. */
struct sealed_roots {
	struct sealed_pointer tree, map;
	u64 live_blocks[SEALED_REGIONS];
};

struct sealed_label {
	/* The position and digest in info.id are those of the label's block. */
	struct sealed_commit_info info;
	u8 header_hash[SEALED_DIGEST_BYTES];
	struct sealed_roots roots;
	/* Replay begins after so many records of the block at this position. */
	u64 replay_position;
	u32 replay_skip;
	/* It needs no more queue than this. */
	u32 replay_entries, replay_ranges;
	/* If it was sent to the anchor: the records in its block, and one. */
	u32 carried;
	u64 key_count;
	bool under_old_key; /* not stored, but what its reader found */
	u64 cursor; /* a hint: the address where allocation goes on */
	u64 strays; /* a hint: about how many there are */
};

/* The position of the block that follows it. */
static inline u64 sealed_label_end(const struct sealed_label *label)
{
	return label->info.id.position +
	       sealed_journal_copies(&label->info.sizing);
}

void sealed_label_encode(const struct sealed_label *label,
			 u8 bytes[SEALED_LABEL_BYTES]);
/* Leaves the position and digest alone. */
void sealed_label_decode(const u8 bytes[SEALED_LABEL_BYTES],
			 struct sealed_label *label);
/* SEALED_ERR_UNSUPPORTED, or SEALED_ERR_CORRUPT if it makes no sense. */
int sealed_label_check(const struct sealed_label *label,
		       const struct sealed_geometry *geometry);

/* Gives @block its position, and a pointer to the slot for that. */
int sealed_journal_block_place(struct sealed_journal_block *block, u64 position,
			       const struct sealed_geometry *geometry,
			       struct sealed_keys *keys);
/* Into a block that has been placed, so that the key's count covers it (R1). */
void sealed_label_insert(struct sealed_label *label,
			 struct sealed_journal_block *block,
			 const struct sealed_keys *keys);
/* Makes @block hold only @label, with no replay, at the label's position. */
int sealed_label_detach(struct sealed_label *label,
			struct sealed_journal_block *block,
			const struct sealed_geometry *geometry,
			struct sealed_keys *keys);
/* Encrypts @block, and sets @digest if it has a label. Needs no lock. */
int sealed_journal_block_seal(struct sealed_journal_block *block,
			      const struct sealed_keys *keys,
			      u8 digest[SEALED_DIGEST_BYTES]);

/* Of the header's fixed part, as a label has it. */
int sealed_header_hash(const struct sealed_header *header,
		       u8 hash[SEALED_DIGEST_BYTES]);

#endif
