/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How userspace drives the target through device-mapper. docs/reference/target.md is the
 * manual. Every number is decimal, and byte strings are lower-case hex.
 *
 * Loading a table fails with:
 *   EINVAL     a bad line or an unusable disk; the kernel's log says which
 *   ENOKEY     the key is not in the caller's keyrings (or EKEYEXPIRED)
 *   EBUSY      another mapping has this disk, or writes a volume with this id
 *   EROFS      the table is writable and the disk is not
 * A reload is also held against the open volume, whose key it may leave out of
 * the keyring: SEALED_ERR_KEY, SEALED_ERR_OTHER_VOLUME, EOVERFLOW or EROFS.
 *
 * The first resume opens the volume. It fails with a code from errors.h, with
 * ENOMEM if the machine is too small for it, or with EOVERFLOW if the table is
 * longer than the volume. The device then stays suspended until it is removed
 * or resumed again.
 */
#ifndef SEALED_CONTROL_H
#define SEALED_CONTROL_H

#include "sealed/errors.h"
#include "sealed/ondisk.h"

#define SEALED_TARGET_NAME "sealed"
/* A release may add options, messages and status keys, but changes none. */
#define SEALED_TARGET_MAJOR 1
#define SEALED_TARGET_MINOR 2

/*
 * <device> <key> <uuid> <anchor> [<#options> <option>...]
 *
 * <key> is :32:logon:DESCRIPTION or :32:user:DESCRIPTION. <anchor> is a list of
 * addresses with commas, or SEALED_NO_ANCHOR together with "expect". With
 * "ephemeral", all three are SEALED_EPHEMERAL_FIELDS.
 */
#define SEALED_NO_ANCHOR "-"
#define SEALED_EPHEMERAL_FIELDS "- - -"
#define SEALED_MAX_ANCHORS 16

#define SEALED_OPT_ALLOW_DISCARDS "allow_discards"
#define SEALED_OPT_NO_CLEANER "no_cleaner"
#define SEALED_OPT_PANIC "panic_on_corruption"
#define SEALED_OPT_RESTART "restart_on_corruption"
/*
 * The first resume makes a new volume, of the whole disk, under a key that it
 * draws. Its size is what sealed_shape_plan() gives for the default geometry, no
 * features, and the option "spare", which is written as for "resize".
 */
#define SEALED_OPT_EPHEMERAL "ephemeral"
#define SEALED_OPT_SPARE "spare"
#define SEALED_DEFAULT_EPHEMERAL_SPARE_PERCENT 10
/*
 * These take :VALUE. The first three cannot change in a reload.
 *
 * The sector size is 512, or by default 4096. The table alone decides it: the
 * volume's feature only tells userspace what to ask for.
 */
#define SEALED_OPT_SECTOR_SIZE "sector_size"
#define SEALED_OPT_CACHE_MB "cache_mb"
#define SEALED_OPT_QUEUE_MB "queue_mb"
#define SEALED_OPT_ANCHOR_TIMEOUT "anchor_timeout"
#define SEALED_OPT_ANCHOR_HEARTBEAT "anchor_heartbeat"
#define SEALED_OPT_DISK_TIMEOUT "disk_timeout"
#define SEALED_OPT_CLEANER_RATE "cleaner_rate" /* bytes a second */
/* What sealed_register_encode() gives. Needs a read-only table. */
#define SEALED_OPT_EXPECT "expect"

#define SEALED_MAX_MEMORY_MB 16384
#define SEALED_MAX_SECONDS 86400
#define SEALED_DEFAULT_HEARTBEAT_SECONDS 5
#define SEALED_DEFAULT_DISK_TIMEOUT_SECONDS 15

/*
 * Messages, each followed by any of its NAME:VALUE arguments.
 *
 * wait:SECONDS  How long to bear with an absent anchor before failing with
 *               SEALED_ERR_UNREACHABLE, or _NOT_ENROLLED or _FALSE_ANCHOR if
 *               something does answer. A disk that outlasts its own timeout
 *               gives EIO. Either way the commit itself carries on.
 * owner:PID     The process to tie to or to speak for, if not the caller's.
 *
 * Besides the engine's codes:
 *   EINVAL      not a message
 *   EBUSY       an atomic section or a hold is in progress; or the scrub or
 *               defrag to be started is
 *   EAGAIN      the device is suspended
 *   ESRCH       the owner has no such thing in progress (any more)
 *   ECANCELED   atomic was aborted, and nothing of it was committed
 *   EOPNOTSUPP  it means nothing for an ephemeral volume, or one with "expect"
 */
#define SEALED_ARG_WAIT "wait"
#define SEALED_ARG_OWNER "owner"
#define SEALED_DEFAULT_WAIT_SECONDS 30

/* [wait]. Works while suspended, and is a success on a read-only mapping. */
#define SEALED_MSG_COMMIT "commit"
/* Fails all I/O from now on, so that removing the device commits nothing. */
#define SEALED_MSG_ABANDON "abandon"

/* [wait] [owner]. The owner's death aborts. Anybody may abort. */
#define SEALED_MSG_ATOMIC_BEGIN "atomic begin"
#define SEALED_MSG_ATOMIC_END "atomic end"
#define SEALED_MSG_ATOMIC_ABORT "atomic abort"

/*
 * [wait] [owner]. The owner's death releases. Hold replies
 * "uuid=UUID register=HEX mac=HEX", from sealed_register_encode() and
 * sealed_evidence_mac().
 */
#define SEALED_MSG_HOLD "hold"
#define SEALED_MSG_RELEASE "release"

/*
 * [spare:default|BYTES|PERCENT%] [on_spare_full:auto|fail|commit] [wait]. Takes
 * in the whole disk, and replies "size_bytes=N" for the table's next length.
 */
#define SEALED_MSG_RESIZE "resize"
#define SEALED_ARG_SPARE "spare"
#define SEALED_ARG_POLICY "on_spare_full"

/*
 * [wait] [features:NAME,...]. Turns features on in one commit: by default, twins.
 * ENOSPC if the volume has no room for them.
 */
#define SEALED_MSG_UPGRADE "upgrade"
#define SEALED_ARG_FEATURES "features"

/*
 * Detach takes [wait] [lost], and replies "uuid=UUID register=HEX ticket=N
 * mac=HEX" from sealed_volume_detach(). Attach takes [wait] [moved]. From then on the
 * volume uses the addresses and the network namespace of the table that was
 * loaded last, even if that is not resumed yet. "lost" and attach wait behind no
 * other message.
 */
#define SEALED_MSG_ANCHOR_DETACH "anchor detach"
#define SEALED_MSG_ANCHOR_ATTACH "anchor attach"
#define SEALED_ARG_LOST "lost"
#define SEALED_ARG_MOVED "moved"

/*
 * key:KEY [wait] [rate:BYTES_PER_SECOND], with KEY as in a table but from the
 * sender's keyrings. It is an attach, to an anchor that now knows this key: see
 * sealed_volume_rekey(). From then on a reload must name this key, or one that is
 * gone. The status has rekey=idle|running, and a position up to size_bytes.
 */
#define SEALED_MSG_REKEY_START "rekey start"
#define SEALED_ARG_KEY "key"

/*
 * Start takes [rate:BYTES_PER_SECOND]. Status replies with
 *
 *   scrub=idle|running|done|stopped|failed scrub_position_bytes=N
 *   scrub_checked_bytes=N scrub_bad_bytes=N scrub_bad_metadata_blocks=N
 *   scrub_damaged_bytes=N scrub_damaged_metadata_blocks=N
 *   scrub_unreadable_bytes=N scrub_unreadable_metadata_blocks=N
 *   scrub_repaired_metadata_blocks=N scrub_reclaimed_bytes=N
 *   scrub_bad_ranges=OFFSET+LENGTH,...
 *
 * What is bad is either damaged or unreadable, and stays counted if repaired.
 * The ranges are the first SEALED_MAX_BAD_RANGES, in bytes, or "-". The
 * position runs up to size_bytes. "done" says nothing about what was found.
 */
#define SEALED_MSG_SCRUB_START "scrub start"
#define SEALED_MSG_SCRUB_STOP "scrub stop"
#define SEALED_MSG_SCRUB_STATUS "scrub status"
#define SEALED_ARG_RATE "rate"
#define SEALED_MAX_BAD_RANGES 128

/*
 * Start takes [rate:BYTES_PER_SECOND], and works in spite of no_cleaner. The status
 * has defrag=idle|running|done|stopped|failed, and a position up to size_bytes.
 */
#define SEALED_MSG_DEFRAG_START "defrag start"
#define SEALED_MSG_DEFRAG_STOP "defrag stop"

/*
 * The status is KEY=VALUE pairs between single spaces. The last is always
 * state_reason, whose value is the rest of the line and may be empty.
 *
 *   words:    state uuid root recovery on_spare_full cipher_driver scrub
 *             volume_features defrag rekey
 *             anchor_link (attached, detached or none)
 *   0 or 1:   atomic_active held written read_only ephemeral
 *   numbers:  size_bytes spare_bytes free_bytes uncommitted_bytes memory_bytes
 *             uncommitted_age_ms committed_seq anchored_seq writer_epoch key_id
 *             forced_commits queue_entries replayed_records
 *             scattered_bytes defrag_position_bytes sector_size
 *             rekey_position_bytes rekey_rate borrowed_bytes
 *             commit_latency_us.p50 (and .p99) anchor_latency_us.p50 (and
 *             .p99), the scrub's numbers, and each sealed_counter_name()
 *
 * A table whose volume is not open has only "state=inactive state_reason=".
 * A dm event marks each change of state, atomic_active, held, anchor_link, scrub,
 * defrag and rekey, each corruption that is found, and a transaction's first
 * refused write.
 */
#define SEALED_STATUS_LAST_KEY "state_reason"

/* In the order of their bits. */
#define SEALED_FEATURE_NAMES "twins,carry,sector-512"

/* For sealed_features_text(). @text holds SEALED_FEATURE_NAMES, and is cut down. */
static inline const char *sealed_keep_features(char *text, u64 features)
{
	char *end = text;

	_Static_assert(SEALED_KNOWN_FEATURES < BIT_ULL(3),
		       "each feature needs a name");
	for (const char *next = text; *next; next++) {
		bool is_comma = *next == ',';

		features >>= is_comma;
		if ((features & 1) && (!is_comma || end != text))
			*end++ = *next;
	}
	*end = '\0';
	return end == text ? "none" : text;
}

/* Names with commas, or "none". The string lasts until the end of the block. */
#define sealed_features_text(features) \
	sealed_keep_features((char[]){ SEALED_FEATURE_NAMES }, features)

#endif
