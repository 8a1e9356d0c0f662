/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Commits that the anchor carries. The advance takes a small commit's label and
 * data along, so that it need not wait for the disk (R38). After a crash the
 * anchor may therefore have blocks that the disk lacks (R39).
 */
#ifndef SEALED_TASKS_CARRY_H
#define SEALED_TASKS_CARRY_H

#include "volume.h"

/* Recent averages. */
struct sealed_carry_costs {
	u64 parcel_us; /* to digest and send one */
	u64 disk_us; /* to write and flush a commit */
};

static inline void sealed_carry_note(u64 *average_us, u64 us)
{
	*average_us = (*average_us * 3 + us) / 4;
}

/* For the commit task, from the cut on and without dropping the mutex. */
bool sealed_carry_is_possible(const struct sealed_volume *volume,
			      const struct sealed_label *label);
/* Whether sending a possible one should take less time than it saves (R50). */
bool sealed_carry_pays(const struct sealed_volume *volume,
		       struct sealed_carry_costs *costs);
/* Follows sealed_journal_add_label(). sealed_client_advance() gets the answer. */
int sealed_carry_send(struct sealed_volume *volume, struct sealed_label *label,
		      struct sealed_carry_costs *costs) __drops_mutex;

/* For open, in this order, with no lock. */
struct sealed_cargo_recovery {
	u32 parcels; /* in the client's hold */
	bool unanswered; /* the anchor did not prove that it has none */
	bool lacking; /* the disk does not have all of the commit */
	u32 entries; /* so many of the queue's oldest are that commit's */
};

/* Lays the label that @id names over the disk, if the anchor has it. */
int sealed_carry_fetch(struct sealed_volume *volume,
		       const struct sealed_register *id,
		       struct sealed_cargo_recovery *recovery);
/* The same for its data, once the queue has been loaded. */
int sealed_carry_claim(struct sealed_volume *volume,
		       const struct sealed_label *label,
		       struct sealed_cargo_recovery *recovery);
/* For a writer that has acquired the register. */
int sealed_carry_unload(struct sealed_volume *volume);

#endif
