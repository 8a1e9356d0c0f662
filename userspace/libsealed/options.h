/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each option is declared once, for the library, the command line and --help. */
#ifndef SEALED_OPTIONS_H
#define SEALED_OPTIONS_H

#include "sealed/ondisk.h"

/* X(id, name, short name, kind in values.h, name of its value, help) */
/* clang-format off */
#define SEALED_OPTIONS(X) \
X(ABANDON, "abandon", 0, FLAG, NULL, "Drop what is not committed") \
X(ACCEPT_UNANCHORED, "accept-unanchored", 0, FLAG, NULL, "Take the disk's newest state, which the host chooses") \
X(ADMIN_KEY, "admin-key", 0, TEXT, "FILE", "The anchor's admin.key, or a grant from it") \
X(ALLOW_DISCARDS, "allow-discards", 0, FLAG, NULL, "Pass discards on to the disk") \
X(DEVELOPMENT, "allow-development-platform", 0, FLAG, NULL, "Accept a platform that keeps no secret from its host") \
X(ANCHOR, "anchor", 0, TEXT, "ADDRESS", "unix:PATH, tcp:HOST:PORT or vsock:CID:PORT") \
X(ANCHOR_HEARTBEAT, "anchor-heartbeat", 0, SECONDS, "SECONDS", "How often to poll the anchor (5)") \
X(ANCHOR_PUBKEY, "anchor-pubkey", 0, TEXT, "FILE", "The anchor's anchor.pub or enclave.pub") \
X(ANCHOR_TIMEOUT, "anchor-timeout", 0, TIMEOUT, "SECONDS", "Turn read-only after an outage this long (never)") \
X(CACHE_MB, "cache-mb", 0, MEGABYTES, "N", "Memory for tree nodes") \
X(CLEANER_RATE, "cleaner-rate", 0, RATE, "SIZE", "The most that the cleaner moves in a second, unasked") \
X(COMPAT, "compat", 0, RELEASE, "RELEASE", "Leave out the features that this release lacks: 0.1, 0.2 or 0.3") \
X(DISK_TIMEOUT, "disk-timeout", 0, SECONDS, "SECONDS", "How long flushes bear with a disk that fails (15)") \
X(DRY_RUN, "dry-run", 0, FLAG, NULL, "Say what would be done, and change nothing") \
X(ENROLL_TOKEN, "enroll-token", 0, TEXT, "FILE", "The token, if the anchor demands one") \
X(EPHEMERAL, "ephemeral", 0, FLAG, NULL, "Map a new volume with no key or anchor, which is gone at close") \
X(EXPECT, "expect", 0, TEXT, "EVIDENCE", "What backup or evidence printed, or a file that holds it") \
X(FORCE, "force", 0, FLAG, NULL, "Go on in spite of a signature, or of an unfinished rekey") \
X(KEY_COMMAND, "key-command", 0, TEXT, "COMMAND", "A shell command that prints the key") \
X(KEY_FILE, "key-file", 'd', TEXT, "FILE", "The key: a file, a socket, credential:NAME or -; every byte counts") \
X(KEY_SLOT, "key-slot", 'S', SLOT, "0-7", "The key slot to use") \
X(KEYFILE_OFFSET, "keyfile-offset", 0, SIZE, "SIZE", "Skip so much of --key-file") \
X(KEYFILE_SIZE, "keyfile-size", 0, SIZE, "SIZE", "Read only so much of --key-file") \
X(LABEL, "label", 0, LABEL, "TEXT", "A name for people, stored in clear") \
X(NEW_ADMIN_KEY, "new-admin-key", 0, TEXT, "FILE", "The new anchor's admin.key, or a grant from it") \
X(NEW_ANCHOR, "new-anchor", 0, TEXT, "ADDRESS", "The anchor to go to (clone: --anchor)") \
X(NEW_ANCHOR_PUBKEY, "new-anchor-pubkey", 0, TEXT, "FILE", "The new anchor's anchor.pub or enclave.pub") \
X(NEW_KEYFILE, "new-keyfile", 0, TEXT, "FILE", "The new key") \
X(NEW_UUID, "new-uuid", 0, UUID, "UUID", "The copy's id (a random one)") \
X(NO_CLEANER, "no-cleaner", 0, FLAG, NULL, "Move no block unasked, and let the volume age") \
X(NO_FREEZE, "no-freeze", 0, FLAG, NULL, "Only sync the filesystems, so that the image is as after a crash") \
X(NONCE, "nonce", 0, TEXT, "HEX", "The verifier's challenge") \
X(ON_SPARE_FULL, "on-spare-full", 0, POLICY, "auto|fail|commit", "When a transaction outgrows the spare (auto)") \
X(PANIC, "panic-on-corruption", 0, FLAG, NULL, "Panic when a block is not authentic") \
X(PBKDF_MEMORY, "pbkdf-memory", 0, KDF_MEMORY, "KIB", "Argon2id's memory, 8M to 1G (128M)") \
X(QUEUE_MB, "queue-mb", 0, MEGABYTES, "N", "Memory for pending tree updates") \
X(RATE, "rate", 0, RATE, "SIZE", "At most so much a second; 0 for no limit (scrub: 200M)") \
X(READONLY, "readonly", 'r', FLAG, NULL, "Write nothing, and fence nobody") \
X(RESTART, "restart-on-corruption", 0, FLAG, NULL, "Restart when a block is not authentic") \
X(SALVAGE, "salvage", 0, FLAG, NULL, "Put zeros for bad blocks, and list them") \
X(SECTOR_SIZE, "sector-size", 0, SECTOR_SIZE, "512|4096", "The smallest unit of I/O (4096)") \
X(SIZE, "size", 0, SIZE, "SIZE", "Commit only if the input has exactly this size") \
X(SPARE, "spare", 0, SPARE, "SIZE|PERCENT%", "How much one transaction may overwrite") \
X(UUID, "uuid", 0, UUID, "UUID", "The volume's id; any other disk is refused") \
X(WAIT, "wait", 0, SECONDS, "SECONDS", "How long to wait for an absent anchor or key broker")
/* clang-format on */

enum sealed_option {
#define X(id, ...) OPTION_##id,
	SEALED_OPTIONS(X)
#undef X
	SEALED_OPTION_COUNT
};

/* A set of one option. */
#define O(id) BIT_ULL(OPTION_##id)

/* Every call takes these, so that a script can pass one list to all. */
#define COMMON_OPTIONS                                                        \
	(O(KEY_FILE) | O(KEY_COMMAND) | O(KEYFILE_OFFSET) | O(KEYFILE_SIZE) | \
	 O(ANCHOR) | O(UUID))
#define TABLE_OPTIONS                                                        \
	(O(ALLOW_DISCARDS) | O(CACHE_MB) | O(QUEUE_MB) | O(ANCHOR_TIMEOUT) | \
	 O(ANCHOR_HEARTBEAT) | O(DISK_TIMEOUT) | O(PANIC) | O(RESTART) |     \
	 O(NO_CLEANER) | O(CLEANER_RATE))
#define FORMAT_OPTIONS                                                    \
	(O(ANCHOR_PUBKEY) | O(LABEL) | O(SPARE) | O(ON_SPARE_FULL) |      \
	 O(PBKDF_MEMORY) | O(ENROLL_TOKEN) | O(COMPAT) | O(SECTOR_SIZE) | \
	 O(FORCE))
/* Those that open takes only with "ephemeral". */
#define EPHEMERAL_OPTIONS (O(LABEL) | O(SPARE) | O(SECTOR_SIZE))
#define UNLOCK_OPTIONS (O(KEY_SLOT) | O(WAIT))

/* What each call takes besides the common ones. */
#define TAKES_FORMAT (FORMAT_OPTIONS | UNLOCK_OPTIONS | O(DRY_RUN))
#define TAKES_PROVISION \
	(FORMAT_OPTIONS | UNLOCK_OPTIONS | TABLE_OPTIONS | O(EPHEMERAL))
#define TAKES_CLONE                                                  \
	(FORMAT_OPTIONS | O(EXPECT) | O(NEW_UUID) | O(NEW_KEYFILE) | \
	 O(NEW_ANCHOR) | O(WAIT))
#define TAKES_TABLE (TABLE_OPTIONS | UNLOCK_OPTIONS | O(READONLY) | O(EXPECT))
#define TAKES_OPEN (TAKES_TABLE | O(EPHEMERAL) | EPHEMERAL_OPTIONS)
#define TAKES_COMMIT O(WAIT)
#define TAKES_BACKUP (TAKES_COMMIT | O(NO_FREEZE))
#define TAKES_EVIDENCE UNLOCK_OPTIONS
#define TAKES_CLOSE (TAKES_COMMIT | O(ABANDON))
#define TAKES_RESIZE (TAKES_COMMIT | O(SPARE) | O(ON_SPARE_FULL))
#define TAKES_UPGRADE (UNLOCK_OPTIONS | O(DISK_TIMEOUT) | O(COMPAT))
#define TAKES_VERIFY \
	(UNLOCK_OPTIONS | O(EXPECT) | O(ACCEPT_UNANCHORED) | O(FORCE))
#define TAKES_SCRUB O(RATE)
#define TAKES_DEFRAG (TAKES_COMMIT | O(RATE))
#define TAKES_EXPORT (TAKES_VERIFY | O(SALVAGE))
#define TAKES_IMPORT (UNLOCK_OPTIONS | O(SIZE) | O(SECTOR_SIZE) | O(FORCE))
#define TAKES_RETIRE (O(ADMIN_KEY) | O(ANCHOR_PUBKEY))
#define TAKES_RESTORE (TAKES_VERIFY | TAKES_RETIRE | O(DRY_RUN))
#define TAKES_NEW_KEY (O(NEW_KEYFILE) | O(KEY_SLOT) | O(PBKDF_MEMORY))
#define TAKES_REMOVE_KEY O(KEY_SLOT)
#define TAKES_REPAIR O(FORCE)
#define TAKES_QUOTE O(NONCE)
#define TAKES_CHECK_QUOTE (O(NONCE) | O(ANCHOR_PUBKEY) | O(DEVELOPMENT))

#endif
