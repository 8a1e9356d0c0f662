/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reading the journal from the disk, where every byte is hostile. One thread
 * uses a reader at a time, with no lock.
 */
#ifndef SEALED_STORE_JOURNAL_READER_H
#define SEALED_STORE_JOURNAL_READER_H

#include "dm-sealed/core/format/label.h"

struct sealed_journal_reader;
struct sealed_overlay;

/* SEALED_ERR_SHORT_DISK if the disk ends inside the ring. */
int sealed_journal_reader_open(struct sealed_disk *disk,
			       const struct sealed_geometry *geometry,
			       const struct sealed_keys *keys,
			       struct sealed_journal_reader **reader);
/* Accepts NULL. */
void sealed_journal_reader_close(struct sealed_journal_reader *reader);

/* From now on it reads through @overlay, if that is not NULL, and finds afresh. */
void sealed_journal_reader_overlay(struct sealed_journal_reader *reader,
				   const struct sealed_overlay *overlay);

/* Since it was opened: bad blocks whose twins have stood in for them. */
const struct sealed_walk_report *
sealed_journal_reader_findings(const struct sealed_journal_reader *reader);

/*
 * Reads and checks the label that @id names. Fails with -ENODATA if the disk has
 * something else there, or -EILSEQ if that looks like the label, but damaged.
 */
int sealed_journal_read_label(struct sealed_journal_reader *reader,
			      const struct sealed_register *id,
			      struct sealed_label *label,
			      struct sealed_pointer *pointer);

/* Verifies the records of the label at @pointer, and visits the newest first. */
int sealed_journal_walk_back(struct sealed_journal_reader *reader,
			     const struct sealed_label *label,
			     struct sealed_pointer pointer,
			     int (*visit)(void *context,
					  const struct sealed_journal_record *),
			     void *context);

/*
 * Says what follows the label at @pointer, which the anchor holds at @epoch, or
 * fails with SEALED_ERR_ANCHOR_BEHIND (R11).
 */
int sealed_journal_look_ahead(struct sealed_journal_reader *reader,
			      const struct sealed_label *label,
			      struct sealed_pointer pointer, u64 epoch,
			      enum sealed_recovery *recovery);

/* Searches the whole ring, as sealed_volume_find_label() describes. */
int sealed_journal_find_label(struct sealed_journal_reader *reader, u64 below,
			      struct sealed_label *label);

#endif
