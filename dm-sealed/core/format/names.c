// SPDX-License-Identifier: GPL-2.0-or-later
/* Words for people and for scripts. The names never change. */
#include "sealed/volume.h"

static const char *lookup(const char *const *names, u32 count, u32 value)
{
	return value < count ? names[value] : "unknown";
}

const char *sealed_state_name(enum sealed_state state)
{
	static const char *const names[] = {
		[SEALED_STATE_OK] = "ok",
		[SEALED_STATE_WAITING] = "waiting",
		[SEALED_STATE_READ_ONLY] = "read-only",
		[SEALED_STATE_FENCED] = "fenced",
		[SEALED_STATE_FAILED] = "failed",
	};

	return lookup(names, ARRAY_SIZE(names), state);
}

const char *sealed_reason_name(enum sealed_reason reason)
{
	static const char *const names[] = {
		[SEALED_REASON_FORMAT] = "format",
		[SEALED_REASON_FLUSH] = "flush",
		[SEALED_REASON_COMMAND] = "command",
		[SEALED_REASON_SUSPEND] = "suspend",
		[SEALED_REASON_CLOSE] = "close",
		[SEALED_REASON_ATOMIC] = "atomic",
		[SEALED_REASON_RESIZE] = "resize",
		[SEALED_REASON_FORCED] = "forced",
		[SEALED_REASON_UPGRADE] = "upgrade",
		[SEALED_REASON_UPKEEP] = "upkeep",
	};

	return lookup(names, ARRAY_SIZE(names), reason);
}

const char *sealed_policy_name(enum sealed_policy policy)
{
	static const char *const names[] = {
		[SEALED_POLICY_FAIL] = "fail",
		[SEALED_POLICY_COMMIT] = "commit",
		[SEALED_POLICY_AUTO] = "auto",
	};

	return lookup(names, ARRAY_SIZE(names), policy);
}

const char *sealed_recovery_name(enum sealed_recovery recovery)
{
	static const char *const names[] = {
		[SEALED_RECOVERY_CLEAN] = "clean",
		[SEALED_RECOVERY_DROPPED_WRITES] = "dropped-writes",
		[SEALED_RECOVERY_DROPPED_COMMIT] = "dropped-commit",
		[SEALED_RECOVERY_CARRIED_COMMIT] = "carried-commit",
	};

	return lookup(names, ARRAY_SIZE(names), recovery);
}

const char *sealed_counter_name(enum sealed_counter counter)
{
	static const char *const names[SEALED_COUNTERS] = {
		[SEALED_COUNT_COMMITS] = "commits",
		[SEALED_COUNT_COMMITS_BY_CHECKPOINT] = "commits_by_checkpoint",
		[SEALED_COUNT_CHECKPOINTS] = "checkpoints",
		[SEALED_COUNT_CHECKPOINTS_DROPPED] = "checkpoints_dropped",
		[SEALED_COUNT_RING_OVERFLOWS] = "ring_overflows",
		[SEALED_COUNT_EVICTIONS] = "evictions",
		[SEALED_COUNT_NODE_READS] = "node_reads",
		[SEALED_COUNT_MAP_READS] = "map_reads",
		[SEALED_COUNT_COALESCED] = "coalesced_writes",
		[SEALED_COUNT_STAGED_READS] = "staged_reads",
		[SEALED_COUNT_READ_RETRIES] = "read_retries",
		[SEALED_COUNT_AUTH_FAILURES] = "auth_failures",
		[SEALED_COUNT_WRITE_WAITS] = "write_waits",
		[SEALED_COUNT_SPACE_WAITS] = "space_waits",
		[SEALED_COUNT_NO_SPACE] = "no_space_errors",
		[SEALED_COUNT_APPLY_WAITS] = "apply_waits",
		[SEALED_COUNT_REUSED_BY_REPLAY] = "reused_by_replay",
		[SEALED_COUNT_DISK_FLUSHES] = "disk_flushes",
		[SEALED_COUNT_DISK_DISCARDS] = "disk_discards",
		[SEALED_COUNT_ANCHOR_ADVANCES] = "anchor_advances",
		[SEALED_COUNT_ANCHOR_RETRIES] = "anchor_retries",
		[SEALED_COUNT_UPKEEP_COMMITS] = "upkeep_commits",
		[SEALED_COUNT_REPAIRS] = "repairs",
		[SEALED_COUNT_LOST_NODES] = "lost_nodes",
		[SEALED_COUNT_MAP_REBUILDS] = "map_rebuilds",
		[SEALED_COUNT_RECLAIMED] = "reclaimed_blocks",
		[SEALED_COUNT_DISK_RETRIES] = "disk_retries",
		[SEALED_COUNT_REWRITES] = "disk_rewrites",
		[SEALED_COUNT_MOVED] = "moved_blocks",
		[SEALED_COUNT_MOVES_DROPPED] = "moves_dropped",
		[SEALED_COUNT_EVACUATIONS] = "evacuations",
		[SEALED_COUNT_REKEYED] = "rekeyed_blocks",
		[SEALED_COUNT_REKEY_LOSSES] = "rekey_lost_blocks",
		[SEALED_COUNT_CLEANER_WAITS] = "cleaner_waits",
		[SEALED_COUNT_BORROWED] = "borrowed_blocks",
		[SEALED_COUNT_RETURNED] = "returned_blocks",
		[SEALED_COUNT_CARRIED_COMMITS] = "carried_commits",
	};

	return lookup(names, ARRAY_SIZE(names), counter);
}

const char *sealed_error_text(int error)
{
	switch (-error) {
	case SEALED_ERR_KEY:
		return "wrong key: it does not authenticate this header; check the key and the device";
	case SEALED_ERR_NOT_SEALED:
		return "not a dm-sealed volume: the disk has no header; check the device";
	case SEALED_ERR_OTHER_VOLUME:
		return "the disk holds a volume with another id; attach the right disk, or check the id";
	case SEALED_ERR_SHORT_DISK:
		return "the disk is shorter than its volume needs; put the whole image on a disk of the original size";
	case SEALED_ERR_ROLLBACK:
		return "rollback: the disk lacks the commit that the anchor holds; attach the current disk, or accept this one with sealedctl restore";
	case SEALED_ERR_CORRUPT:
		return "corruption: a block is damaged or forged; run sealedctl verify, and salvage or restore a backup";
	case SEALED_ERR_UNREACHABLE:
		return "the anchor is unreachable; check its address and its service, and try again";
	case SEALED_ERR_FALSE_ANCHOR:
		return "the anchor is not authentic: it does not prove that it has this volume's key; check its address and route";
	case SEALED_ERR_ANCHOR_BEHIND:
		return "the anchor is behind the disk, as if put back from a backup; recover its state, or use sealedctl restore";
	case SEALED_ERR_NOT_ENROLLED:
		return "the anchor says that this volume is not enrolled; check its address, or move the volume there with sealedctl restore";
	case SEALED_ERR_RETIRED:
		return "the volume was retired, and its id can never be used again";
	case SEALED_ERR_FENCED:
		return "fenced: another copy of the volume was opened or restored; close this one";
	case SEALED_ERR_UNSUPPORTED:
		return "unsupported format: the volume needs a newer release of dm-sealed";
	case SEALED_ERR_DETACHED:
		return "a change of anchor or key has begun, and flushes wait for it; if its command has died, run it again";
	default:
		return NULL;
	}
}
