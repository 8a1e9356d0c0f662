/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What sealedctl needs of the library beyond libsealed.h. It may change with any
 * release. Each call is the command of its name, under libsealed.h's rules.
 */
#ifndef SEALED_PRIVATE_H
#define SEALED_PRIVATE_H

#include "keyslot.h"
#include "mapper.h"
#include "options.h"
#include "sealed/enclave.h"
#include "sealed/libsealed.h"
#include "sealed/volume.h"
#include "userspace/anchor/admin.h"

static inline u32 sealed_sector_bytes(u64 features)
{
	return features & SEALED_FEATURE_SECTOR_512 ? SEALED_SECTOR_BYTES :
						      SEALED_BLOCK_BYTES;
}

/* For the whole process: the lines of the engine and of libdevmapper. */
void sealed_set_debug_log(void (*log)(const char *line));

enum sealed_question {
	SEALED_ASK_KEY,
	SEALED_ASK_FIRST_KEY, /* of a volume that is being formatted */
	SEALED_ASK_NEW_KEY,
};

/* The person at the other end. Embed this. Errors are the callback's to tell. */
struct sealed_user {
	/* Where no key is given. The library wipes and frees @secret. */
	int (*ask)(struct sealed_user *user, enum sealed_question question,
		   struct sealed_secret *secret);
	const char *volume_name; /* its line in sealedtab, or NULL */
	u64 tries; /* how often to ask, if the answer is wrong */
	/* Before what cannot be undone. */
	int (*confirm)(struct sealed_user *user, const char *warning);
	void (*show_bad_range)(struct sealed_user *user, u64 offset,
			       u64 length);
	/* That of the state which a restore is about to replace. */
	int (*show_evidence)(struct sealed_user *user, const char *evidence);
};

void sealed_set_user(struct sealed_handle *handle, struct sealed_user *user);

/* What the caller does inside a transaction or a hold. Embed this. */
struct sealed_work {
	const char *title;
	/* True for success. Otherwise the call fails with -ECHILD. */
	bool (*run)(struct sealed_work *work);
	bool never_began; /* set by @run: there is nothing to undo */
};

struct sealed_new_volume {
	u8 uuid[SEALED_UUID_BYTES]; /* not with "dry-run" */
	struct sealed_geometry geometry;
	struct sealed_shape shape;
	enum sealed_policy policy;
	u64 features;
};

int sealed_create(struct sealed_handle *handle, const char *device,
		  struct sealed_new_volume *made);
int sealed_provision(struct sealed_handle *handle, const char *device,
		     const char *name, struct sealed_work *work);
int sealed_clone(struct sealed_handle *handle, const char *source,
		 const char *target, struct sealed_new_volume *made);
int sealed_make_table(struct sealed_handle *handle, const char *device,
		      struct sealed_table *table);
int sealed_atomic(struct sealed_handle *handle, const char *name,
		  struct sealed_work *work);
int sealed_backup(struct sealed_handle *handle, const char *name,
		  struct sealed_work *work,
		  char evidence[SEALED_EVIDENCE_TEXT_BYTES]);
/* Checks a closed volume against its anchor, and gives what backup would. */
int sealed_make_evidence(struct sealed_handle *handle, const char *device,
			 char evidence[SEALED_EVIDENCE_TEXT_BYTES]);
int sealed_restore(struct sealed_handle *handle, const char *device);
int sealed_repair(struct sealed_handle *handle, const char *device);
/* Takes a closed @device or an open @name, and NULL for the other. */
int sealed_upgrade(struct sealed_handle *handle, const char *device,
		   const char *name, u64 *features);

/* A @file of "-" is standard output or input. */
int sealed_export(struct sealed_handle *handle, const char *device,
		  const char *file);
int sealed_import(struct sealed_handle *handle, const char *file,
		  const char *device, u64 *image_bytes, u64 *size_bytes);

/* The next three tell what they learned even if they fail. */
struct sealed_dump {
	bool has_header, is_authentic, has_commit;
	bool is_ephemeral; /* then @header has only a name */
	struct sealed_header header;
	struct sealed_commit_info newest; /* the disk's own word */
};

int sealed_dump(struct sealed_handle *handle, const char *device,
		struct sealed_dump *dump);

struct sealed_findings {
	bool are_known;
	u64 checked_bytes, bad_bytes, bad_metadata_blocks;
	/* Of those. The rest of what is bad is damaged. */
	u64 unreadable_bytes, unreadable_metadata_blocks;
	u64 repaired_metadata_blocks, reclaimed_bytes; /* only by a scrub */
	bool is_complete;
	/* Not from a scrub. */
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_status status;
	bool headers_agree;
};

int sealed_inspect(struct sealed_handle *handle, const char *device,
		   struct sealed_findings *findings);
int sealed_scrub(struct sealed_handle *handle, const char *name,
		 struct sealed_findings *findings);

struct sealed_tidying {
	bool is_known, is_complete;
	u64 moved_bytes, scattered_bytes;
};

/* Like those, it tells how far it came. */
int sealed_defrag(struct sealed_handle *handle, const char *name,
		  struct sealed_tidying *tidying);

#define SEALED_QUOTE_TEXT_BYTES (2 * sizeof(struct sealed_quote) + 32)

/* Without a @name, it needs "uuid" and "anchor". */
int sealed_fetch_quote(struct sealed_handle *handle, const char *name,
		       char text[SEALED_QUOTE_TEXT_BYTES]);
int sealed_check_quote(struct sealed_handle *handle, const char *file,
		       struct sealed_quote *quote);

#endif
