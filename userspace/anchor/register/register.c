// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The register's transitions, with no I/O and no cryptography.
 *
 * Every change names the whole value that it replaces and raises (epoch,
 * sequence), so no value returns and a replayed request never matches again.
 */
#include "register.h"

/* Callers choose epochs and sequences; this keeps both far from wrapping. */
#define MAX_CHOSEN_COUNT BIT_ULL(62)

static bool is_well_formed(enum sealed_anchor_call call,
			   const struct sealed_register *expected,
			   const struct sealed_register *next)
{
	if (call == SEALED_ANCHOR_ADVANCE)
		return next->epoch == expected->epoch &&
		       next->sequence == expected->sequence + 1;
	return next->epoch < MAX_CHOSEN_COUNT &&
	       next->sequence < MAX_CHOSEN_COUNT;
}

static bool changes_nothing(const struct sealed_record *record,
			    enum sealed_anchor_call call,
			    const struct sealed_register *next)
{
	switch (call) {
	case SEALED_ANCHOR_READ:
	case SEALED_ANCHOR_FETCH:
	case SEALED_ANCHOR_ASK:
		return true;
	case SEALED_ANCHOR_ENROLL:
		return record->number;
	case SEALED_ANCHOR_ADVANCE:
		return sealed_register_equal(&record->value, next);
	default:
		return false;
	}
}

static void change(struct sealed_record *record, enum sealed_anchor_call call,
		   const struct sealed_register *next, u64 move_gap)
{
	u64 epoch = max_t(u64, record->value.epoch, next->epoch);
	/* A higher epoch was issued elsewhere, and so may the next have been. */
	bool knows_epochs = record->number && !sealed_record_is_lost(record) &&
			    next->epoch <= record->value.epoch;

	switch (call) {
	case SEALED_ANCHOR_ACQUIRE:
	case SEALED_ANCHOR_REKEY:
	case SEALED_ANCHOR_RETIRE:
		record->value.epoch++;
		break;
	case SEALED_ANCHOR_RESTORE:
		record->value = *next;
		record->value.epoch = epoch + (knows_epochs ? 1 : move_gap);
		break;
	default:
		record->value = *next;
	}
	record->call = call;
	record->number++;
	if (!sealed_record_keeps_cargo(record))
		memset(&record->cargo, 0, sizeof(record->cargo));
}

enum sealed_anchor_status
sealed_register_apply(struct sealed_record *record,
		      enum sealed_anchor_call call,
		      const struct sealed_register *expected,
		      const struct sealed_register *next, u32 scatter)
{
	if (!is_well_formed(call, expected, next))
		return SEALED_ANCHOR_MALFORMED;
	if (!record->number && call != SEALED_ANCHOR_ENROLL &&
	    call != SEALED_ANCHOR_RESTORE)
		return SEALED_ANCHOR_UNKNOWN;
	if (record->call == SEALED_ANCHOR_RETIRE)
		return SEALED_ANCHOR_RETIRED;
	if (changes_nothing(record, call, next))
		return SEALED_ANCHOR_OK;
	/* R25, G6 */
	if (!sealed_register_equal(&record->value, expected))
		return SEALED_ANCHOR_CONFLICT;
	change(record, call, next, SEALED_MOVE_EPOCH_GAP + scatter);
	return SEALED_ANCHOR_OK;
}
