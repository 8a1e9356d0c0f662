/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The disk's layout and its header, in their decoded forms. docs/reference/format.md has
 * the bytes. Nothing here does I/O or keeps state.
 *
 *   header, header, journal ring, group, group, ...
 *   group = space-map slots, tree nodes, data
 */
#ifndef SEALED_ONDISK_H
#define SEALED_ONDISK_H

#include "sealed/crypto.h"
#include "sealed/platform.h"

#define SEALED_FORMAT_VERSION 1
/* Journal blocks and the tree's inner nodes are stored twice (R32). */
#define SEALED_FEATURE_TWINS BIT_ULL(0)
/* The anchor may hold blocks of the last commit that the disk lacks (R38). */
#define SEALED_FEATURE_CARRY BIT_ULL(1)
#define SEALED_FEATURE_SECTOR_512 BIT_ULL(2)
/* What format and upgrade turn on. */
#define SEALED_DEFAULT_FEATURES (SEALED_FEATURE_TWINS | SEALED_FEATURE_CARRY)
/* Required features that this release knows, all of them a label's (R19). */
#define SEALED_KNOWN_FEATURES \
	(SEALED_DEFAULT_FEATURES | SEALED_FEATURE_SECTOR_512)

#define SEALED_HEADER_COPIES 2
#define SEALED_HEADER_ADDRESS(copy) ((u64)(copy)*16)
#define SEALED_RING_ADDRESS 32
#define SEALED_MAX_DISK_BLOCKS BIT_ULL(35)

/* Both trees have their full height at any size, so growing moves nothing. */
#define SEALED_TREE_LEVELS 5
#define SEALED_MAP_LEVELS 4
#define SEALED_KEY_IDS 16

#define SEALED_KEY_SLOTS 8
#define SEALED_KEY_SLOT_BYTES 256
#define SEALED_NAME_BYTES 64
#define SEALED_PINNED_KEY_BYTES 65

/*
 * Fixed at format; each is the log2 of a count of blocks or pointers. Only
 * tests depart from sealed_geometry_default(), to make rare paths common.
 */
struct sealed_geometry {
	u8 ring_shift; /* 3 to 16 */
	u8 group_shift; /* 6 to 15 */
	u8 fanout_shift; /* 2 to 7 */
	u8 request_shift; /* 0 to 8: the largest write that is never cut */
	u8 key_shift; /* 4 to 40: blocks that one key may serve (R1) */
};

enum sealed_spare_rule {
	SEALED_SPARE_DEFAULT,
	SEALED_SPARE_BLOCKS,
	SEALED_SPARE_PERCENT, /* of the volume, up to 100 */
};

/* What happens to a transaction that outgrows the spare. */
enum sealed_policy {
	SEALED_POLICY_FAIL,
	SEALED_POLICY_COMMIT,
	SEALED_POLICY_AUTO, /* commit if the volume has a holder, or else fail */
};

/* What the user chose. Labels keep it, so that growing can apply it again. */
struct sealed_sizing {
	enum sealed_spare_rule spare_rule;
	u64 spare_value;
	enum sealed_policy policy;
	u64 features;
};

/* How a disk is divided. */
struct sealed_shape {
	u64 disk_blocks; /* the part in use; the disk may be longer */
	u64 size_blocks;
	u64 spare_blocks;
};

void sealed_geometry_default(u64 disk_blocks, struct sealed_geometry *geometry);
bool sealed_geometry_valid(const struct sealed_geometry *geometry);
/* -ENOSPC if no volume fits, -EFBIG past the format's limits, or -EINVAL. */
int sealed_shape_plan(const struct sealed_geometry *geometry, u64 disk_blocks,
		      const struct sealed_sizing *sizing,
		      struct sealed_shape *shape);

/* Format has written this header, but may not have enrolled the volume (R24). */
#define SEALED_HEADER_UNFINISHED 1U

/*
 * The header's only feature, which its hash leaves out: it holds an old volume key.
 * An older release would drop that when it changed a key slot.
 */
#define SEALED_HEADER_FEATURE_OLD_KEY BIT_ULL(0)

struct sealed_header {
	/* The fixed part, whose hash is in every label. */
	u32 version;
	u64 features;
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_geometry geometry;

	/* The rest changes, under the header subkey. */
	u64 generation;
	u32 flags;
	char name[SEALED_NAME_BYTES]; /* --label, NUL-terminated */
	u8 anchor_key[SEALED_PINNED_KEY_BYTES]; /* uncompressed P-256 */
	u8 slots[SEALED_KEY_SLOTS][SEALED_KEY_SLOT_BYTES];
	u8 next_anchor_key[SEALED_PINNED_KEY_BYTES]; /* of a move, or zeros */
	/* Only for the calls below. */
	u8 old_key[SEALED_KEY_BYTES], old_key_check[SEALED_DIGEST_BYTES];
};

int sealed_header_encode(const struct sealed_header *header,
			 const u8 key[SEALED_KEY_BYTES], u8 *block);
/*
 * Decodes one copy. With a NULL @key the result is well-formed but hostile.
 * Fails with SEALED_ERR_NOT_SEALED, _CORRUPT (torn), _UNSUPPORTED or _KEY.
 */
int sealed_header_decode(const u8 *block, const u8 *key,
			 struct sealed_header *header);
/* Decodes the newest good copy and returns its index, or the best reason. */
int sealed_header_select(void *const blocks[SEALED_HEADER_COPIES],
			 const u8 *key, struct sealed_header *header);

/* While the volume key is changed, the header has the old under the new (R42). */
static inline bool sealed_header_has_old_key(const struct sealed_header *header)
{
	return header->features & SEALED_HEADER_FEATURE_OLD_KEY;
}

/* @key must be newly drawn: it may never be given another old key. */
int sealed_header_set_old_key(struct sealed_header *header,
			      const u8 key[SEALED_KEY_BYTES],
			      const u8 old[SEALED_KEY_BYTES]);
/* SEALED_ERR_KEY if it has none under @key. */
int sealed_header_get_old_key(const struct sealed_header *header,
			      const u8 key[SEALED_KEY_BYTES],
			      u8 old[SEALED_KEY_BYTES]);
/* SEALED_ERR_KEY unless @old is its old key. This authenticates nothing. */
int sealed_header_check_old_key(const struct sealed_header *header,
				const u8 old[SEALED_KEY_BYTES]);
void sealed_header_drop_old_key(struct sealed_header *header);

#endif
