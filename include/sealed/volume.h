/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The engine's public calls. Between open and close any thread may make any of
 * them, and all may sleep. They return 0 or a negative errno (see errors.h).
 */
#ifndef SEALED_VOLUME_H
#define SEALED_VOLUME_H

#include "sealed/anchor.h"
#include "sealed/errors.h"
#include "sealed/ondisk.h"

/* The largest read or write, in the default geometry. */
#define SEALED_MAX_REQUEST_BLOCKS 256

struct sealed_volume;

enum sealed_state {
	SEALED_STATE_OK,
	SEALED_STATE_WAITING, /* for the anchor or the disk; ends by itself */
	SEALED_STATE_READ_ONLY, /* this and the next two last until reopen */
	SEALED_STATE_FENCED,
	SEALED_STATE_FAILED,
};

/* Why a commit was made. Stored in its label. */
enum sealed_reason {
	SEALED_REASON_FORMAT,
	SEALED_REASON_FLUSH,
	SEALED_REASON_COMMAND,
	SEALED_REASON_SUSPEND,
	SEALED_REASON_CLOSE,
	SEALED_REASON_ATOMIC,
	SEALED_REASON_RESIZE,
	SEALED_REASON_FORCED,
	SEALED_REASON_UPGRADE,
	SEALED_REASON_UPKEEP, /* the contents are those of the commit before */
};

enum sealed_notice {
	SEALED_NOTICE_STATE,
	SEALED_NOTICE_CORRUPTION,
	SEALED_NOTICE_NO_SPACE, /* a transaction's first refused write */
};

/* What may change while a volume is open. */
struct sealed_options {
	bool allow_discards;
	u32 anchor_timeout_ms; /* 0: wait for ever */
	u32 anchor_heartbeat_ms; /* 0: do not poll */
	/*
	 * How long flushes and writes bear with a disk that fails, before they fail
	 * too. The volume keeps trying. With 0 the first failure makes it read-only.
	 */
	u32 disk_timeout_ms;
	bool cleans; /* unasked */
	u64 cleaner_rate; /* bytes a second while no writer needs more; 0: any */
};

/* Zero means the default. Each is raised to the least that can work. */
struct sealed_limits {
	u32 cache_blocks;
	u32 queue_entries; /* this and the next are rounded down to 2^n */
	u32 staging_blocks;
	u32 discard_ranges;
	u32 readers;
	/*
	 * Memory that the machine can give, or 0 for any. The defaults shrink to
	 * half of it, and a volume that needs nearly all is refused.
	 */
	u64 available_bytes;
	/*
	 * How far the cache may grow into free memory. By default it may hold the
	 * whole tree, unless @cache_blocks is given.
	 */
	u32 max_cache_blocks;
};

/* For turning queue_mb into queue_entries. */
#define SEALED_QUEUE_ENTRY_BYTES 80

struct sealed_config {
	/* These three, and @context, must outlast the volume. */
	const char *name; /* for the log */
	struct sealed_disk *disk;
	struct sealed_link *link; /* may be NULL with @expect */

	/*
	 * The one that the anchor knows. That is the header's, or its old key if the
	 * anchor has signed that it has not made the change yet (R42).
	 */
	const u8 *key;
	u8 uuid[SEALED_UUID_BYTES];
	/* Already verified with @key (R17), or NULL to have it read. */
	const struct sealed_header *header;
	/* Takes the anchor's place; its epoch is not used. Needs @read_only. */
	const struct sealed_register *expect;
	/*
	 * Makes a new volume of this sizing, whose key and id nobody else knows
	 * (R46). It needs no @link, @key or @uuid, and of @header only the geometry,
	 * if that is not to be the default. Its policy is always to commit.
	 */
	const struct sealed_sizing *ephemeral;
	bool read_only;
	/* If not 0, a smaller volume gets -EOVERFLOW before anyone is fenced. */
	u64 min_size_blocks;
	struct sealed_options options;
	struct sealed_limits limits;

	/* Optional. These run under the volume's mutex, and must not call back. */
	void (*notify)(void *context, enum sealed_notice notice);
	/* Whether a filesystem or a stacked device is on the volume. */
	bool (*has_holder)(void *context);
	void *context;
};

/* How far a change of the volume key is. All zeros if none is under way. */
struct sealed_rekey_info {
	bool active; /* the old key is needed */
	u64 position; /* but by no block before this */
	u64 rate; /* bytes a second; 0: any */
};

/* A commit label, as far as it concerns anyone outside the engine. */
struct sealed_commit_info {
	struct sealed_register id; /* with the epoch of the label's writer */
	struct sealed_shape shape;
	struct sealed_sizing sizing;
	enum sealed_reason reason;
	bool written; /* some write has been committed since format */
	u64 forced_commits;
	u32 key_id;
	struct sealed_rekey_info rekey;
};

/**
 * sealed_volume_format() - Write and flush a new volume's first label.
 * @disk: Whatever it holds.
 * @header: The caller writes it afterwards.
 * @key: The volume key.
 * @sizing: The spare, the policy and the features.
 * @info: Gets the commit, whose id the caller enrolls.
 *
 * Return: 0, or an error of the disk or of sealed_shape_plan().
 */
int sealed_volume_format(struct sealed_disk *disk,
			 const struct sealed_header *header,
			 const u8 key[SEALED_KEY_BYTES],
			 const struct sealed_sizing *sizing,
			 struct sealed_commit_info *info);

/**
 * sealed_volume_find_label() - Find the newest authentic label on a disk.
 * @disk: Not open as a volume.
 * @header: Decoded and verified.
 * @key: The volume key.
 * @below: Only lower sequences count; U64_MAX for any.
 * @info: Gets the one of the latest epoch with the highest sequence.
 *
 * This says nothing of freshness, nor that the label's data reached the disk
 * (R26).
 *
 * Return: 0, -ENODATA if there is none, or an error.
 */
int sealed_volume_find_label(struct sealed_disk *disk,
			     const struct sealed_header *header,
			     const u8 key[SEALED_KEY_BYTES], u64 below,
			     struct sealed_commit_info *info);

/**
 * sealed_volume_open() - Verify a disk against its anchor, and take it over.
 * @config: Need not outlast the call, but for what it says must.
 * @volume: Gets the open volume.
 *
 * Return: 0, or an error that it has logged. It has then written nothing, unless
 * it could not put a carried commit on the disk (R39).
 */
int sealed_volume_open(const struct sealed_config *config,
		       struct sealed_volume **volume);

/**
 * sealed_volume_close() - Stop and free a volume, without committing.
 * @volume: No call may be running, and no read or walk unfinished.
 */
void sealed_volume_close(struct sealed_volume *volume);

/* Embed this; the engine owns it from the call until it returns or is done. */
struct sealed_request {
	u64 block;
	u64 count; /* reads and writes: at most 2^request_shift */
	/*
	 * Moves one block into @data for a write, or out of it for a read, where
	 * NULL is a hole. Called once per block, in rising order, with no lock.
	 */
	void (*copy)(struct sealed_request *request, u32 index, void *data);
	/*
	 * Optional, for reads: called in the place of @copy for a block that is
	 * unreadable or not authentic. Without it such a block ends the read.
	 */
	void (*bad)(struct sealed_request *request, u32 index, int error);
	/*
	 * Ends a read or flush, perhaps before the call returns, with no lock. It
	 * must not wait for the volume: commits are completed from their task.
	 */
	void (*done)(struct sealed_request *request, int error);

	/* The engine's. */
	struct list_head link;
	u64 sequence;
};

/**
 * sealed_volume_read() - Start a read, which ends in its callback.
 * @volume: An open one.
 * @request: The blocks, and where they go.
 *
 * Waits for buffers and tree nodes, but not for the data.
 */
void sealed_volume_read(struct sealed_volume *volume,
			struct sealed_request *request);

/**
 * sealed_volume_write() - Accept a write into the open transaction.
 * @volume: An open one.
 * @request: The blocks, and where they come from.
 *
 * Waits for room, for as long as it takes, so reads and flushes need other
 * threads. A FUA write is a write and then a flush.
 *
 * Return: 0, -ENOSPC past the spare (G3), or another error.
 */
int sealed_volume_write(struct sealed_volume *volume,
			struct sealed_request *request);

/**
 * sealed_volume_write_partial() - A write that keeps part of its outer blocks.
 * @volume: An open one.
 * @request: Its copy finds the present contents in a block that is kept, and
 *   replaces what it likes of them.
 * @first: A buffer of one block if the first is to be kept, or else NULL.
 * @last: Another, for the last block.
 *
 * No other change to these blocks comes between the read and the write (R45).
 *
 * Return: As sealed_volume_write(), or a read's error if a kept block is bad.
 */
int sealed_volume_write_partial(struct sealed_volume *volume,
				struct sealed_request *request, void *first,
				void *last);

/**
 * sealed_volume_discard() - Make blocks into holes, as a write would.
 * @volume: An open one.
 * @block: The first.
 * @count: Any number within the volume.
 *
 * Return: 0 or an error, which is never -ENOSPC.
 */
int sealed_volume_discard(struct sealed_volume *volume, u64 block, u64 count);

/**
 * sealed_volume_write_stable() - A write that saves a copy.
 * @volume: An open one.
 * @block: The first.
 * @count: As in a request.
 * @data: Cannot change during the call.
 *
 * Return: As sealed_volume_write().
 */
int sealed_volume_write_stable(struct sealed_volume *volume, u64 block,
			       u64 count, const void *data);

/**
 * sealed_volume_flush() - Ask for all that was accepted to be anchored.
 * @volume: An open one.
 * @request: Only its callback is used.
 *
 * Only takes the mutex, which nobody holds across I/O.
 */
void sealed_volume_flush(struct sealed_volume *volume,
			 struct sealed_request *request);

/**
 * sealed_volume_interrupt() - End waits, for a suspend.
 * @volume: An open one.
 * @error: What they end with, or 0 to let them wait again.
 *
 * This is for flushes that have to wait and writes that have to wait for room,
 * those already waiting too. Commits carry on.
 */
void sealed_volume_interrupt(struct sealed_volume *volume, int error);

/**
 * sealed_volume_commit() - Flush, and wait for it.
 * @volume: An open one.
 * @reason: For the label.
 * @patience_ms: How long to bear with an anchor that is out of reach; 0 for
 *   ever.
 *
 * Return: 0; -EBUSY inside atomic or a hold; or an error. After
 * SEALED_ERR_UNREACHABLE, _NOT_ENROLLED or _FALSE_ANCHOR, which say why
 * patience ran out, the commit carries on. So it may after -EIO.
 */
int sealed_volume_commit(struct sealed_volume *volume,
			 enum sealed_reason reason, u32 patience_ms);

/**
 * sealed_volume_atomic_begin() - Commit, and then let flushes succeed without
 *   committing (R12).
 * @volume: An open one.
 * @patience_ms: As for sealed_volume_commit().
 *
 * To abort, call sealed_volume_stop() with SEALED_STATE_FAILED.
 *
 * Return: As sealed_volume_commit().
 */
int sealed_volume_atomic_begin(struct sealed_volume *volume, u32 patience_ms);

/**
 * sealed_volume_atomic_end() - Commit all since the begin, at once.
 * @volume: An open one.
 * @patience_ms: As for sealed_volume_commit().
 *
 * Return: As sealed_volume_commit(), or -EINVAL outside atomic.
 */
int sealed_volume_atomic_end(struct sealed_volume *volume, u32 patience_ms);

/**
 * sealed_volume_stop() - Enter a state that lasts until the next open.
 * @volume: An open one.
 * @state: SEALED_STATE_READ_ONLY or a later one.
 * @reason: A string constant.
 */
void sealed_volume_stop(struct sealed_volume *volume, enum sealed_state state,
			const char *reason);

/**
 * sealed_volume_pause() - Stop background I/O, without committing.
 * @volume: An open one.
 *
 * It lasts until as many resumes. Meanwhile a commit that has anything to write
 * waits.
 */
void sealed_volume_pause(struct sealed_volume *volume);

void sealed_volume_resume(struct sealed_volume *volume);

/**
 * sealed_volume_hold() - Commit, then write nothing until the release (R26).
 * @volume: An open one.
 * @patience_ms: As for sealed_volume_commit().
 * @evidence: Gets the register that fits the disk meanwhile.
 * @mac: Gets its proof.
 *
 * Return: As sealed_volume_commit().
 */
int sealed_volume_hold(struct sealed_volume *volume, u32 patience_ms,
		       struct sealed_register *evidence,
		       u8 mac[SEALED_DIGEST_BYTES]);

void sealed_volume_release(struct sealed_volume *volume);

/**
 * sealed_volume_detach() - Stop talking to the anchor, so that it can be changed.
 * @volume: An open one.
 * @anchor_lost: Do not commit first. An advance may then be left waiting.
 * @patience_ms: As for sealed_volume_commit().
 * @value: Gets the register, whose commit is whole on the disk (R40).
 * @ticket: Gets what must begin the challenge of a restore of @value (R41).
 * @mac: Gets the proof of @value, as for a hold.
 *
 * Reads and writes go on, and flushes wait. A repeat gives the same again.
 *
 * Return: As sealed_volume_commit(), -EROFS, or -EINVAL if it has no anchor.
 */
int sealed_volume_detach(struct sealed_volume *volume, bool anchor_lost,
			 u32 patience_ms, struct sealed_register *value,
			 u32 *ticket, u8 mac[SEALED_DIGEST_BYTES]);

/**
 * sealed_volume_attach() - Go on with the anchor that the link now reaches.
 * @volume: An open one. If it is not detached, there is nothing to do.
 * @moved: Do not take the anchor that it has left.
 *
 * The register must be as a restore with the ticket made it, or as it was left.
 * It asks for a few seconds at most.
 *
 * Return: 0; or, still detached, SEALED_ERR_FENCED for any other register,
 * -EAGAIN if a pause holds up a commit, or another error of the anchor.
 */
int sealed_volume_attach(struct sealed_volume *volume, bool moved);

/**
 * sealed_volume_rekey() - Attach under a new volume key, and change over to it.
 * @volume: A detached one, whose anchor has been given @key's subkey since.
 * @key: Durable in both copies of the header, with the present one as its old key
 *   (R42). If the volume has this key already, only @rate is taken.
 * @rate: The most bytes to encrypt again in a second, or 0 for any.
 *
 * All that is written from now on has @key. The cleaner sees to the rest, also after
 * any later open, and commits as it does for sealed_volume_defrag(). The header may
 * lose its old key once the status no longer says that the change is active.
 *
 * Return: As sealed_volume_attach(), -EINVAL if it is not detached, -EBUSY during
 * an earlier change, -EROFS or -ENOMEM. After an error it has its old key.
 */
int sealed_volume_rekey(struct sealed_volume *volume,
			const u8 key[SEALED_KEY_BYTES], u64 rate);

/**
 * sealed_volume_resize() - Take in all of the disk, and commit.
 * @volume: An open one.
 * @sizing: NULL for the present one. The features stay as they are.
 * @patience_ms: As for sealed_volume_commit().
 *
 * Return: As sealed_volume_commit() and sealed_shape_plan(), or -EINVAL if the
 * volume would shrink.
 */
int sealed_volume_resize(struct sealed_volume *volume,
			 const struct sealed_sizing *sizing, u32 patience_ms);

/**
 * sealed_volume_upgrade() - Turn features on, in one commit.
 * @volume: An open one.
 * @features: Those that it has already are no error.
 * @patience_ms: As for sealed_volume_commit().
 *
 * Return: As sealed_volume_commit(), -ENOMEM, or -ENOSPC if twins do not fit.
 */
int sealed_volume_upgrade(struct sealed_volume *volume, u64 features,
			  u32 patience_ms);

/**
 * sealed_volume_defrag() - Have the cleaner put the whole volume in order.
 * @volume: An open one.
 * @rate: The most bytes to move in a second, or 0 for any.
 *
 * It works in the background, and the status shows how far it is. It commits
 * when nothing else is uncommitted, and otherwise waits for flushes.
 *
 * Return: 0, -EBUSY if it is doing so already, or an error.
 */
int sealed_volume_defrag(struct sealed_volume *volume, u64 rate);

void sealed_volume_stop_defrag(struct sealed_volume *volume);

void sealed_volume_set_options(struct sealed_volume *volume,
			       const struct sealed_options *options);

/*
 * A walk lists, in order, the blocks that held data when it started, in time
 * that follows the data and not the size. It reads every clean tree node from
 * the disk again. One thread at a time may use it.
 *
 * A walk that repairs also has bad metadata replaced, and takes back leaked
 * space. A volume has one such walk at a time. Its calls give -EAGAIN while a
 * repair takes longer than a moment, and should then be made again.
 */
struct sealed_walk;

struct sealed_extent {
	u64 block;
	u64 count; /* fits one read, unless there is an error */
	int error; /* the tree is bad here, or was */
};

/* What a walk has found in the metadata, in blocks. */
struct sealed_walk_report {
	u64 damaged, unreadable;
	u64 repaired; /* of those, once the next commit is made */
	u64 reclaimed; /* blocks of any kind, likewise */
};

/**
 * sealed_walk_start() - Begin a walk.
 * @volume: An open one.
 * @repairs: Means nothing for a volume that cannot be written.
 * @walk: Gets it, for sealed_walk_end().
 *
 * Return: 0 or -ENOMEM.
 */
int sealed_walk_start(struct sealed_volume *volume, bool repairs,
		      struct sealed_walk **walk);

/**
 * sealed_walk_next() - Find the next blocks that hold data, or are bad.
 * @walk: From sealed_walk_start().
 * @extent: Gets them.
 *
 * Return: 1, 0 at the end, -EAGAIN, or an error if the volume has stopped.
 */
int sealed_walk_next(struct sealed_walk *walk, struct sealed_extent *extent);

/**
 * sealed_walk_finish() - Check the space map and the journal too.
 * @walk: At its end.
 * @findings: Gets what was wrong with all the metadata.
 *
 * Return: 0, -EAGAIN, or an error.
 */
int sealed_walk_finish(struct sealed_walk *walk,
		       struct sealed_walk_report *findings);

void sealed_walk_end(struct sealed_walk *walk);

/* Counted since open. Tests use the rare ones to show that they got there. */
enum sealed_counter {
	SEALED_COUNT_COMMITS,
	SEALED_COUNT_COMMITS_BY_CHECKPOINT,
	SEALED_COUNT_CHECKPOINTS,
	SEALED_COUNT_CHECKPOINTS_DROPPED,
	SEALED_COUNT_RING_OVERFLOWS,
	SEALED_COUNT_EVICTIONS, /* dirty nodes written to make room */
	SEALED_COUNT_NODE_READS,
	SEALED_COUNT_MAP_READS,
	SEALED_COUNT_COALESCED,
	SEALED_COUNT_STAGED_READS,
	SEALED_COUNT_READ_RETRIES,
	SEALED_COUNT_AUTH_FAILURES,
	SEALED_COUNT_WRITE_WAITS,
	SEALED_COUNT_SPACE_WAITS,
	SEALED_COUNT_NO_SPACE,
	SEALED_COUNT_APPLY_WAITS, /* for a commit to be anchored */
	SEALED_COUNT_REUSED_BY_REPLAY,
	SEALED_COUNT_DISK_FLUSHES,
	SEALED_COUNT_DISK_DISCARDS,
	SEALED_COUNT_ANCHOR_ADVANCES,
	SEALED_COUNT_ANCHOR_RETRIES,
	SEALED_COUNT_UPKEEP_COMMITS,
	SEALED_COUNT_REPAIRS, /* of a node or the journal, from a twin */
	SEALED_COUNT_LOST_NODES,
	SEALED_COUNT_MAP_REBUILDS,
	SEALED_COUNT_RECLAIMED, /* blocks that had leaked */
	SEALED_COUNT_DISK_RETRIES,
	SEALED_COUNT_REWRITES, /* of all that was unflushed */
	SEALED_COUNT_MOVED, /* blocks, by the cleaner */
	SEALED_COUNT_MOVES_DROPPED,
	SEALED_COUNT_EVACUATIONS,
	SEALED_COUNT_REKEYED, /* blocks, copied under the new key */
	SEALED_COUNT_REKEY_LOSSES, /* blocks that were too bad for that */
	SEALED_COUNT_CLEANER_WAITS, /* of writes */
	SEALED_COUNT_BORROWED, /* blocks, by the cache */
	SEALED_COUNT_RETURNED,
	SEALED_COUNT_CARRIED_COMMITS,
	SEALED_COUNTERS
};

/* What open decided. */
enum sealed_recovery {
	SEALED_RECOVERY_CLEAN, /* nothing follows the anchored label */
	SEALED_RECOVERY_DROPPED_WRITES, /* uncommitted records were ignored */
	SEALED_RECOVERY_DROPPED_COMMIT, /* so was an unanchored label (R11) */
	SEALED_RECOVERY_CARRIED_COMMIT, /* the disk lacked part of it (R39) */
};

struct sealed_latency {
	u64 p50_us, p99_us;
};

struct sealed_status {
	enum sealed_state state;
	/* A string constant. When ok: "", or the cure for a refused write. */
	const char *state_reason;
	struct sealed_commit_info anchored; /* id is the anchor's register */
	struct sealed_geometry geometry;
	u64 committed_sequence; /* of the last label on the disk */
	u64 free_blocks; /* at least so many can be written before a flush */
	u64 uncommitted_blocks;
	u64 uncommitted_age_ms; /* of the oldest such change, or 0 for none */
	u64 scattered_blocks; /* about so many lie apart from their neighbours */
	bool defragging;
	u64 defrag_position; /* in blocks, up to the volume's size */
	struct sealed_rekey_info rekey; /* ahead of the anchored one */
	u64 queue_entries;
	u64 memory_bytes;
	u64 borrowed_bytes; /* besides that, until memory is short */
	bool atomic_active;
	bool held;
	bool detached;
	u8 uuid[SEALED_UUID_BYTES];
	enum sealed_recovery recovery;
	u64 replayed_records;
	const char *cipher_driver; /* valid until close */
	struct sealed_latency commit_latency, anchor_latency;
	u64 counters[SEALED_COUNTERS];
};

/* Never waits for the disk or the anchor. */
void sealed_volume_status(struct sealed_volume *volume,
			  struct sealed_status *status);

/* The words that status and dump print. */
const char *sealed_state_name(enum sealed_state state);
const char *sealed_reason_name(enum sealed_reason reason);
const char *sealed_policy_name(enum sealed_policy policy);
const char *sealed_recovery_name(enum sealed_recovery recovery);
const char *sealed_counter_name(enum sealed_counter counter);

#endif
