/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts the rare paths that the runs took, since a path not taken is untested. */
#ifndef SIM_TALLY_H
#define SIM_TALLY_H

#include "host.h"

#define SIM_MARKS(X)                                                 \
	X(POWER_CUTS, "power cuts")                                  \
	X(CUTS_IN_OPEN, "power cuts during open")                    \
	X(REPLAYS, "opens that replayed records")                    \
	X(DROPPED_WRITES, "opens that dropped uncommitted writes")   \
	X(DROPPED_COMMITS, "opens that dropped an unanchored label") \
	X(CARRIED_COMMITS, "opens that took blocks from the anchor") \
	X(MOVES, "changes of anchor")                                \
	X(RESCUES, "changes of anchor while an advance waited")      \
	X(REKEYS, "changes of the volume key that ended")            \
	X(RESUMED_REKEYS, "opens past the start of such a change")   \
	X(EPHEMERALS, "ephemeral volumes")                           \
	X(REFUSALS, "refused opens of a dishonest disk")             \
	X(FAILED_ALLOCATIONS, "failed allocations")                  \
	X(FAILED_CIPHERS, "failures of the cipher")                  \
	X(LOST_WRITES, "writes that a crash dropped")                \
	X(TORN_WRITES, "writes that a crash tore")                   \
	X(UNREADABLE, "blocks that a crash left unreadable")         \
	X(REORDERINGS, "writes that outlasted an earlier one")       \
	X(READ_ERRORS, "failed reads")                               \
	X(WRITE_ERRORS, "failed writes")                             \
	X(FLUSH_ERRORS, "failed flushes")                            \
	X(DISK_OUTAGES, "outages of the disk")                       \
	X(LIES, "flushes that did nothing")                          \
	X(LOST_REQUESTS, "lost requests to the anchor")              \
	X(LOST_REPLIES, "lost replies")                              \
	X(OUTAGES, "outages of the anchor")                          \
	X(REPEATS, "repeated requests")                              \
	X(LATE_REQUESTS, "delayed requests that moved the anchor")   \
	X(FORGERIES, "forged replies")                               \
	X(TAMPERINGS, "tampered blocks")                             \
	X(ROTS, "bad blocks that must cost nothing")                 \
	X(RACES_WON, "second copies that fenced the first")          \
	X(RIVAL_COMMITS, "flushes of a second copy")                 \
	X(RACES_LOST, "second copies that were refused")             \
	X(FORCED_COMMITS, "forced commits")                          \
	X(KEY_CHANGES, "key changes")                                \
	X(READ_ONLY, "volumes that turned read-only")                \
	X(RESIZES, "resizes")                                        \
	X(UPGRADES, "upgrades")                                      \
	X(DEFRAGS, "defrags")                                        \
	X(ATOMIC_COMMITS, "atomic commits")                          \
	X(ATOMIC_ABORTS, "atomic aborts")                            \
	X(HOLDS, "holds")                                            \
	X(PAUSES, "pauses")                                          \
	X(INTERRUPTS, "interrupts")                                  \
	X(WALKS, "walks")                                            \
	X(AUDITS, "audits of the space map")                         \
	X(AUDITS_AFTER_REPAIR, "audits after a repair")

enum sim_mark {
#define SIM_MARK_ENUM(name, text) SIM_MARK_##name,
	SIM_MARKS(SIM_MARK_ENUM) SIM_MARK_COUNT
};

void sim_mark(enum sim_mark mark);
/* Once for each activation, shortly before it ends. */
void sim_tally(struct sim_mount *mount);
/* Prints TAP. Returns false if some path was never taken. */
bool sim_report_tally(void);

#endif
