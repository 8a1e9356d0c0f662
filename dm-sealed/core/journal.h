/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Appending to the journal; ring.h reads it. Positions never wrap.
 *
 *   tail           written            head
 *    | on the disk    | closed, in memory | being filled
 *
 * The ring never makes anybody wait. When it has no room the open transaction
 * stops journalling, and will commit by checkpoint. That kind of label needs
 * nothing before it, so it is detached from the chain of blocks, and later
 * records need not wait for it.
 *
 * Everything is under the volume's mutex, except that whoever set @writing
 * owns @previous, @label_digest and the closed blocks.
 */
#ifndef SEALED_JOURNAL_H
#define SEALED_JOURNAL_H

#include "seal.h"
#include "transfer.h"

struct sealed_journal {
	const struct sealed_geometry *geometry;
	struct sealed_keys *keys;
	void **buffers;
	u32 buffer_count; /* a power of two */

	u64 tail; /* the oldest block that the anchored label needs */
	u64 written, head;
	u32 count; /* records at the head */
	bool overflowed; /* the open transaction has records missing */
	bool writing;
	struct sealed_pointer previous;
	u8 label_digest[SEALED_DIGEST_BYTES]; /* of the last chained label */
};

/* Call exit after a failure too. */
int sealed_journal_init(struct sealed_journal *journal, u64 *account,
			const struct sealed_geometry *geometry,
			struct sealed_keys *keys);
void sealed_journal_exit(struct sealed_journal *journal);
/* Frees the slots that @label, now anchored, does not need (R10). */
void sealed_journal_release(struct sealed_journal *journal,
			    const struct sealed_label *label);

/* Whether memory has room for so many records, and then a label. */
bool sealed_journal_has_buffers(const struct sealed_journal *journal,
				u32 records);
void sealed_journal_add_write(struct sealed_journal *journal, u64 block,
			      const struct sealed_pointer *pointer);
void sealed_journal_add_discard(struct sealed_journal *journal, u64 block,
				u64 count);

bool sealed_journal_can_add_label(const struct sealed_journal *journal);
/* Sets the label's position and key usage. Writing it gives its digest. */
int sealed_journal_add_label(struct sealed_journal *journal,
			     struct sealed_label *label);
/* Ends a transaction with a gap for a detached label, and returns where. */
u64 sealed_journal_detach(struct sealed_journal *journal);

/* Seals closed blocks and starts writing them. Needs no lock. */
int sealed_journal_write(struct sealed_journal *journal,
			 struct sealed_transfer *transfer, u64 end);

/* Puts a label with no replay in @block, for the position that it has. */
int sealed_detached_label_build(const struct sealed_geometry *geometry,
				struct sealed_keys *keys,
				struct sealed_label *label, void *block);
/* Seals that block, sets the digest, and writes it. Needs no lock. */
int sealed_detached_label_write(const struct sealed_keys *keys,
				struct sealed_transfer *transfer,
				struct sealed_label *label, void *block);

#endif
