/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The inside of a handle, and the steps that the library's calls share. Whatever
 * takes a handle or a device returns a negative errno that it has explained to
 * the log, unless its comment says that it is quiet. Where a function has both
 * kinds, `failure` has been explained and `error` has not.
 */
#ifndef SEALED_HANDLE_H
#define SEALED_HANDLE_H

#include <limits.h>
#include <stdio.h>
#include <uuid/uuid.h>

#include "header.h"
#include "private.h"

/* Room for two paths and some words. */
#define SEALED_MESSAGE_BYTES (3 * PATH_MAX)

/* The options of one call, parsed. */
struct options {
	u64 given; /* a set of them */
	const char *text[SEALED_OPTION_COUNT]; /* NULL for a flag */
	u64 number[SEALED_OPTION_COUNT];
	u8 uuid[SEALED_UUID_BYTES];
	u8 new_uuid[SEALED_UUID_BYTES];
	struct sealed_sizing sizing;
	struct sealed_evidence evidence; /* from "expect" */
	/* From "anchor-pubkey", which is read once since it may be a pipe. */
	bool has_anchor_key;
	u8 anchor_key[SEALED_PUBLIC_KEY_BYTES];
};

/* A disk, as far as it has been opened. */
struct device {
	const struct sealed_handle *handle; /* for the log */
	const char *path;
	struct sealed_disk *disk;
	struct sealed_header_copies copies;
	struct sealed_unlocked unlocked;
	struct sealed_link *link;
	struct sealed_volume *volume;
	struct sealed_status status; /* as it was at open */
};

struct secret {
	struct sealed_secret value;
	bool is_passphrase;
	bool is_callers; /* from sealed_set_key(), so it outlasts the call */
};

struct sealed_handle {
	char *values[SEALED_OPTION_COUNT];
	struct secret secret, new_secret;
	sealed_log_fn *log;
	void *log_context;
	sealed_progress_fn *progress;
	void *progress_context;
	struct sealed_user *user; /* or NULL */

	/* From handle_begin() to handle_end(). */
	const char *call; /* for messages */
	const char *name; /* of the mapping */
	struct options options;
	struct device device;
};

static inline bool given(const struct sealed_handle *handle, u64 options)
{
	return handle->options.given & options;
}

static inline u64 volume_bytes(const struct device *device)
{
	return device->status.anchored.shape.size_blocks * SEALED_BLOCK_BYTES;
}

static inline u64 volume_features(const struct device *device)
{
	return device->status.anchored.sizing.features;
}

/* handle.c. Each call of the library begins, and ends even if that failed. */
int handle_begin(struct sealed_handle *handle, const char *call, u64 takes,
		 const char *device, const char *name);
/* Closes the disk, wipes the keys that were read, and returns @result. */
int handle_end(struct sealed_handle *handle, int result);
/* Quiet. -EINTR if the caller wants the work to stop. */
int handle_progress(const struct sealed_handle *handle, u64 position_bytes,
		    u64 total_bytes, u64 data_bytes);
__printf(2, 3) int handle_confirm(const struct sealed_handle *handle,
				  const char *format, ...);

/* report.c */
__printf(4, 5) void handle_log(const struct sealed_handle *handle,
			       enum sealed_message_level level,
			       const char *cause, const char *format, ...);
const char *cause_of(int error);
#define note(handle, ...) \
	handle_log(handle, SEALED_MESSAGE_NOTICE, "", __VA_ARGS__)
#define fail(handle, error, ...)                                           \
	({                                                                 \
		int told = (error);                                        \
		handle_log(handle, SEALED_MESSAGE_ERROR, "", __VA_ARGS__); \
		told;                                                      \
	})
/* Adds the cause and cure of a negative errno. */
#define fail_errno(handle, error, ...)                                    \
	({                                                                \
		int cause = (error);                                      \
		handle_log(handle, SEALED_MESSAGE_ERROR, cause_of(cause), \
			   __VA_ARGS__);                                  \
		unsigned_answer(cause);                                   \
	})
/* For what a call of admin.h returned. */
int fail_anchor(const struct sealed_handle *handle, int result,
		const struct sealed_admin *admin);

/* R20: only anchor_ask() checks who says "not enrolled". Never returns 0. */
static inline int unsigned_answer(int error)
{
	if (error == -SEALED_ERR_NOT_ENROLLED)
		return -SEALED_ERR_FALSE_ANCHOR;
	return error < 0 ? error : -EIO;
}

/* options.c */
int options_load(struct sealed_handle *handle, u64 taken);
int require(const struct sealed_handle *handle, u64 options);
int forbid(const struct sealed_handle *handle, u64 options, const char *reason);

/* secret.c */
/* Can it be had without asking? */
bool has_secret(const struct sealed_handle *handle);
bool has_new_secret(const struct sealed_handle *handle);
/* These fill handle->secret and ->new_secret, unless they are full. */
int read_secret(struct sealed_handle *handle, bool is_first);
int read_new_secret(struct sealed_handle *handle);
void forget_secret(struct secret *secret);
/* @before is that of the slot which the new one takes over from, or NULL. */
void choose_kdf(const struct sealed_handle *handle, const struct secret *secret,
		const struct sealed_kdf *before, struct sealed_kdf *kdf);
int fail_slot(const struct sealed_handle *handle, int error, const char *path,
	      const struct sealed_kdf *kdf);

/* device.c: the steps from a path to a volume, in order. */
enum access {
	ACCESS_PEEK, /* it may be in use */
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_WRITE_HEADER, /* and the key commands wait meanwhile */
};

/* Opens it and reads the header, once (R17). */
int device_load(struct device *device, enum access access);
/* Holds the header against --uuid if that was given, before asking for a key. */
int device_identify(const struct sealed_handle *handle,
		    struct sealed_header *header);
int device_unlock(struct sealed_handle *handle);
int device_store_header(struct device *device);
/* The same through @fd, from sealed_header_open(), if the disk may be in use. */
int device_update_header(struct device *device, int fd);
/* Does the unlocked header name an anchor that the volume is on its way to? */
bool device_is_moving(const struct device *device);
int device_anchor_key(const struct device *device, u8 key[SEALED_KEY_BYTES]);
/* Checks that --expect is this volume's and authentic. */
int device_check_evidence(const struct sealed_handle *handle);
/* The newest label on the disk with a lower sequence. Quiet. */
int device_find_label(const struct device *device, u64 below,
		      struct sealed_commit_info *label);
/*
 * Loads, unlocks, and opens read-only: against the anchor or --expect, or with
 * --accept-unanchored against nothing.
 */
int device_open(struct sealed_handle *handle, enum access access);
/* The last of those steps. */
int device_start(struct sealed_handle *handle);
/* Opens the engine, closing it first if need be. Quiet. */
int device_engine(struct device *device, struct sealed_config *config);
void device_stop(struct device *device);
void device_close(struct device *device);
int fail_disk(const struct sealed_handle *handle, int error, const char *path);
int fail_wiped(const struct sealed_handle *handle, const char *path);
int fail_label(const struct sealed_handle *handle, int error, const char *path);
/* For what device_engine() returned, when asked for the commit @wanted. */
int fail_to_open(const struct sealed_handle *handle, int error,
		 const struct sealed_register *wanted);

/* anchor.c */
int anchor_read_key(const struct sealed_handle *handle, const char *path,
		    u8 key[SEALED_PUBLIC_KEY_BYTES]);
/* @error, which may be 0, is from reading that public key. */
int anchor_explain_key(const struct sealed_handle *handle, const char *path,
		       int error);
/* Reads the admin key or the grant that @option names. */
int anchor_read_authority(const struct sealed_handle *handle, int option,
			  struct sealed_authority *authority);
/* Whatever their epochs. */
bool is_same_commit(const struct sealed_register *a,
		    const struct sealed_register *b);
/* Takes the key from --anchor-pubkey, or else @pinned, which may be NULL. */
int anchor_describe(struct sealed_handle *handle, const u8 *pinned,
		    struct sealed_admin *admin);
/* For the volume of --uuid, at any anchor. */
void anchor_locate(const struct sealed_handle *handle, const char *address,
		   const u8 *key, struct sealed_admin *admin);
/* sealed_admin_ask(), again and again within --wait. Quiet. */
int anchor_await(const struct sealed_handle *handle,
		 const struct sealed_admin *admin,
		 struct sealed_register *value);
/* Succeeds for an enrolled id, and for an unknown one if @known is not NULL. */
int anchor_ask(const struct sealed_handle *handle,
	       const struct sealed_admin *admin, struct sealed_register *value,
	       bool *known);

#endif
