/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Appending to the journal, which lives in a ring of slots on the disk.
 * journal_reader.h reads it. Positions never wrap.
 *
 *   tail           written            head
 *    | on the disk    | closed, in memory | being filled
 *
 * The ring never makes anybody wait. When it has no room the journal overflows:
 * the open transaction goes without records, and will commit by checkpoint. That
 * kind of label needs nothing before it, so it is detached from the chain of
 * blocks, and later records need not wait for it.
 */
#ifndef SEALED_STORE_JOURNAL_H
#define SEALED_STORE_JOURNAL_H

#include "mark.h"
#include "shared.h"
#include "transfer.h"

struct sealed_journal;

/*
 * It goes on after the anchored @label, at @pointer, and can take @records at once
 * if the ring can. Destroy accepts NULL.
 */
struct sealed_journal *
sealed_journal_create(struct sealed_shared *shared,
		      const struct sealed_label *label,
		      const struct sealed_pointer *pointer, u32 records);
void sealed_journal_destroy(struct sealed_journal *journal);

/* Fills in the journal's part of @mark. */
void sealed_journal_mark(const struct sealed_journal *journal,
			 struct sealed_mark *mark);

/* For writers. Whether memory has room for so many records, and then a label. */
bool sealed_journal_has_room(const struct sealed_journal *journal, u32 records);
/* The same, while it still has every block from @position on. */
bool sealed_journal_keeps(const struct sealed_journal *journal, u64 position,
			  u32 records);
void sealed_journal_add_write(struct sealed_journal *journal, u64 block,
			      const struct sealed_pointer *pointer);
void sealed_journal_add_discard(struct sealed_journal *journal, u64 block,
				u64 count);
void sealed_journal_overflow(struct sealed_journal *journal);
bool sealed_journal_has_overflowed(const struct sealed_journal *journal);
/*
 * Between commits, with background I/O paused: the next label has a twin, and so
 * has all that follows. False if the ring is too full for that.
 */
bool sealed_journal_start_twins(struct sealed_journal *journal);

/* For the commit task. */
bool sealed_journal_can_add_label(const struct sealed_journal *journal);
/* Sets the label's position and key usage. */
int sealed_journal_add_label(struct sealed_journal *journal,
			     struct sealed_label *label);
/* Encrypts that label's block ahead of writeback, and sets @copy and the digest. */
int sealed_journal_seal_label(struct sealed_journal *journal,
			      struct sealed_label *label,
			      void *copy) __drops_mutex;
/* Sets its digest, once it has been written. */
void sealed_journal_get_digest(const struct sealed_journal *journal,
			       struct sealed_label *label);
/* Ends a transaction with a gap for a detached label, and returns where. */
u64 sealed_journal_detach(struct sealed_journal *journal);
/* Makes @label into a block for that gap, with no replay, and sets its digest. */
int sealed_journal_seal_detached(struct sealed_journal *journal,
				 struct sealed_label *label) __drops_mutex;
/* Starts writing that block. Needs no lock. */
void sealed_journal_write_detached(const struct sealed_journal *journal,
				   struct sealed_transfer *transfer,
				   u64 position);
/* Frees the slots that @label, now anchored, does not need (R10). */
void sealed_journal_release(struct sealed_journal *journal,
			    const struct sealed_label *label);

/* For writeback. Up to where it is worth writing, or 0 if it is not. */
u64 sealed_journal_due(const struct sealed_journal *journal);
/* Whether there are blocks before @end to write, and nobody is writing any. */
bool sealed_journal_can_issue(const struct sealed_journal *journal, u64 end);
/* Takes them, until the retire. */
void sealed_journal_issue(struct sealed_journal *journal);
/* These two need no lock. The second starts the writes, and can be repeated. */
int sealed_journal_seal(struct sealed_journal *journal, u64 end);
void sealed_journal_write(const struct sealed_journal *journal,
			  struct sealed_transfer *transfer, u64 position,
			  u64 end);
void sealed_journal_retire(struct sealed_journal *journal, u64 end);
/* All before this position is on the disk. */
u64 sealed_journal_written(const struct sealed_journal *journal);

#endif
