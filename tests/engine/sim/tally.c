// SPDX-License-Identifier: GPL-2.0-or-later
#include "tally.h"

#include <stdio.h>

static u64 marks[SIM_MARK_COUNT], counters[SEALED_COUNTERS];

void sim_mark(enum sim_mark mark)
{
	marks[mark]++;
}

void sim_tally(struct sim_mount *mount)
{
	struct sealed_status status = sim_status(mount);
	u64 failures = status.counters[SEALED_COUNT_AUTH_FAILURES];

	sim_check(mount->host->dishonest || mount->host->rotten ||
			  (!failures && !mount->corruption_notices),
		  "R3: an honest disk is accused of tampering");
	for (u32 i = 0; i < SEALED_COUNTERS; i++)
		counters[i] += status.counters[i];
	marks[SIM_MARK_REPLAYS] += status.replayed_records > 0;
	marks[SIM_MARK_DROPPED_WRITES] += status.recovery ==
					  SEALED_RECOVERY_DROPPED_WRITES;
	marks[SIM_MARK_DROPPED_COMMITS] += status.recovery ==
					   SEALED_RECOVERY_DROPPED_COMMIT;
	marks[SIM_MARK_CARRIED_COMMITS] += status.recovery ==
					   SEALED_RECOVERY_CARRIED_COMMIT;
	marks[SIM_MARK_RESUMED_REKEYS] += mount->opened.rekey.position > 0;
	marks[SIM_MARK_FAILED_ALLOCATIONS] += mount->guest.allocation_failed;
	marks[SIM_MARK_FAILED_CIPHERS] += mount->guest.cipher_failed;
	marks[SIM_MARK_READ_ONLY] += status.state == SEALED_STATE_READ_ONLY;
	marks[SIM_MARK_KEY_CHANGES] += status.anchored.key_id >
				       mount->opened.key_id;
	marks[SIM_MARK_FORCED_COMMITS] +=
		status.anchored.forced_commits - mount->opened.forced_commits;
	sim_check(mount->forcing || status.anchored.forced_commits ==
					    mount->opened.forced_commits,
		  "G3: a forced commit that the user did not choose");
}

static bool report(const char *what, u64 count)
{
	printf("%s - reached: %s (%llu)\n", count ? "ok" : "not ok", what,
	       count);
	return count;
}

bool sim_report_tally(void)
{
#define SIM_MARK_TEXT(name, text) text,
	static const char *const names[] = { SIM_MARKS(SIM_MARK_TEXT) };
	bool passed = true;

	for (u32 i = 0; i < SEALED_COUNTERS; i++)
		passed &= report(sealed_counter_name(i), counters[i]);
	for (u32 i = 0; i < SIM_MARK_COUNT; i++)
		passed &= report(names[i], marks[i]);
	return passed;
}
