// SPDX-License-Identifier: GPL-2.0-or-later
/* The header's bytes. Only userspace writes them. */
#include "label.h"

#define MAGIC "DMSEALED"
#define HEADER_KEY_INFO "dm-sealed header"
#define OLD_KEY_INFO "dm-sealed old key"
#define KEY_CHECK_INFO "dm-sealed key check"

struct fixed_part {
	u8 magic[8];
	u8 version[4];
	u8 padding[4];
	u8 features[8];
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_geometry geometry;
	u8 reserved[83];
};

/* Magic, version, features and checksum stay in place in every version. */
struct stored_header {
	struct fixed_part fixed;
	u8 generation[8];
	u8 flags[4];
	u8 padding[4];
	char name[SEALED_NAME_BYTES];
	u8 anchor_key[SEALED_PINNED_KEY_BYTES];
	u8 no_partitions[237];
	/* Keeps blkid from calling the disk blank. */
	u8 boot_signature[2];
	u8 slots[SEALED_KEY_SLOTS][SEALED_KEY_SLOT_BYTES];
	u8 old_key[SEALED_KEY_BYTES];
	u8 old_key_check[SEALED_DIGEST_BYTES];
	u8 next_anchor_key[SEALED_PINNED_KEY_BYTES];
	u8 reserved[1367];
	u8 mac[SEALED_DIGEST_BYTES];
	u8 checksum[8];
};

static_assert(sizeof(struct fixed_part) == 128 &&
		      offsetof(struct stored_header, slots) == 512 &&
		      sizeof(struct stored_header) == SEALED_BLOCK_BYTES,
	      "the header has no padding");

static void encode_fixed(const struct sealed_header *header,
			 struct fixed_part *fixed)
{
	memset(fixed, 0, sizeof(*fixed));
	memcpy(fixed->magic, MAGIC, sizeof(fixed->magic));
	sealed_put32(fixed->version, header->version);
	sealed_put64(fixed->features, header->features);
	memcpy(fixed->uuid, header->uuid, SEALED_UUID_BYTES);
	fixed->geometry = header->geometry;
}

int sealed_header_hash(const struct sealed_header *header,
		       u8 hash[SEALED_DIGEST_BYTES])
{
	struct fixed_part fixed;

	encode_fixed(header, &fixed);
	sealed_put64(fixed.features,
		     header->features & ~SEALED_HEADER_FEATURE_OLD_KEY);
	return sealed_sha256(&fixed, sizeof(fixed), hash);
}

static int compute_mac(const struct stored_header *stored, const u8 *key,
		       u8 mac[SEALED_DIGEST_BYTES])
{
	u8 subkey[SEALED_KEY_BYTES];
	int error;

	error = sealed_hkdf(key, stored->fixed.uuid, HEADER_KEY_INFO, subkey);
	if (!error)
		error = sealed_hmac(subkey, stored,
				    offsetof(struct stored_header, mac), mac);
	sealed_wipe(subkey, sizeof(subkey));
	return error;
}

static u64 compute_checksum(const struct stored_header *stored)
{
	return sealed_checksum(stored,
			       offsetof(struct stored_header, checksum));
}

int sealed_header_encode(const struct sealed_header *header,
			 const u8 key[SEALED_KEY_BYTES], u8 *block)
{
	struct stored_header *out = (struct stored_header *)block;
	int error;

	memset(out, 0, sizeof(*out));
	encode_fixed(header, &out->fixed);
	sealed_put64(out->generation, header->generation);
	sealed_put32(out->flags, header->flags);
	memcpy(out->name, header->name, SEALED_NAME_BYTES - 1);
	memcpy(out->anchor_key, header->anchor_key, sizeof(out->anchor_key));
	sealed_put16(out->boot_signature, 0xaa55);
	memcpy(out->slots, header->slots, sizeof(out->slots));
	memcpy(out->old_key, header->old_key, sizeof(out->old_key));
	memcpy(out->old_key_check, header->old_key_check,
	       sizeof(out->old_key_check));
	memcpy(out->next_anchor_key, header->next_anchor_key,
	       sizeof(out->next_anchor_key));
	error = compute_mac(out, key, out->mac);
	sealed_put64(out->checksum, compute_checksum(out));
	return error;
}

static int check(const struct stored_header *in, const u8 *key)
{
	const struct fixed_part *fixed = &in->fixed;
	u8 mac[SEALED_DIGEST_BYTES];
	int error;

	if (memcmp(fixed->magic, MAGIC, sizeof(fixed->magic)) != 0)
		return -SEALED_ERR_NOT_SEALED;
	if (sealed_get64(in->checksum) != compute_checksum(in))
		return -SEALED_ERR_CORRUPT;
	if (sealed_get32(fixed->version) != SEALED_FORMAT_VERSION ||
	    sealed_get64(fixed->features) & ~SEALED_HEADER_FEATURE_OLD_KEY)
		return -SEALED_ERR_UNSUPPORTED; /* R19 */
	if (!sealed_geometry_valid(&fixed->geometry) ||
	    in->name[SEALED_NAME_BYTES - 1])
		return -SEALED_ERR_CORRUPT;
	if (!key)
		return 0;

	error = compute_mac(in, key, mac);
	if (!error && !sealed_equal(mac, in->mac, sizeof(mac)))
		error = -SEALED_ERR_KEY;
	return error;
}

static void decode(const struct stored_header *in, struct sealed_header *header)
{
	memset(header, 0, sizeof(*header));
	header->version = sealed_get32(in->fixed.version);
	header->features = sealed_get64(in->fixed.features);
	memcpy(header->uuid, in->fixed.uuid, SEALED_UUID_BYTES);
	header->geometry = in->fixed.geometry;
	header->generation = sealed_get64(in->generation);
	header->flags = sealed_get32(in->flags);
	memcpy(header->name, in->name, SEALED_NAME_BYTES);
	memcpy(header->anchor_key, in->anchor_key, sizeof(in->anchor_key));
	memcpy(header->slots, in->slots, sizeof(in->slots));
	memcpy(header->old_key, in->old_key, sizeof(in->old_key));
	memcpy(header->old_key_check, in->old_key_check,
	       sizeof(in->old_key_check));
	memcpy(header->next_anchor_key, in->next_anchor_key,
	       sizeof(in->next_anchor_key));
}

int sealed_header_decode(const u8 *block, const u8 *key,
			 struct sealed_header *header)
{
	const struct stored_header *in = (const struct stored_header *)block;
	int error = check(in, key);

	if (!error)
		decode(in, header);
	return error;
}

/* The further a copy got through check(), the more its failure says. */
static int informativeness(int error)
{
	switch (error) {
	case -SEALED_ERR_NOT_SEALED:
		return 0;
	case -SEALED_ERR_CORRUPT:
		return 1;
	case -SEALED_ERR_UNSUPPORTED:
		return 2;
	default:
		return 3;
	}
}

int sealed_header_select(void *const blocks[SEALED_HEADER_COPIES],
			 const u8 *key, struct sealed_header *header)
{
	int best = -SEALED_ERR_NOT_SEALED;

	for (int copy = 0; copy < SEALED_HEADER_COPIES; copy++) {
		const struct stored_header *in = blocks[copy];
		int error = check(in, key);

		if (!error && (best < 0 || sealed_get64(in->generation) >
						   header->generation)) {
			decode(in, header);
			best = copy;
		} else if (error && best < 0 &&
			   informativeness(error) > informativeness(best)) {
			best = error;
		}
	}
	return best;
}

/* The subkey hides nothing else, and the header's MAC covers the result. */
static int mask_old_key(const struct sealed_header *header, const u8 *key,
			const u8 *in, u8 *out)
{
	int error = sealed_hkdf(key, header->uuid, OLD_KEY_INFO, out);

	for (u32 i = 0; i < SEALED_KEY_BYTES && !error; i++)
		out[i] ^= in[i];
	return error;
}

int sealed_header_set_old_key(struct sealed_header *header,
			      const u8 key[SEALED_KEY_BYTES],
			      const u8 old[SEALED_KEY_BYTES])
{
	header->features |= SEALED_HEADER_FEATURE_OLD_KEY;
	return mask_old_key(header, key, old, header->old_key) ?:
		       sealed_hkdf(old, header->uuid, KEY_CHECK_INFO,
				   header->old_key_check);
}

int sealed_header_check_old_key(const struct sealed_header *header,
				const u8 old[SEALED_KEY_BYTES])
{
	u8 found[SEALED_DIGEST_BYTES];
	int error;

	if (!sealed_header_has_old_key(header))
		return -SEALED_ERR_KEY;
	error = sealed_hkdf(old, header->uuid, KEY_CHECK_INFO, found);
	if (!error &&
	    !sealed_equal(found, header->old_key_check, sizeof(found)))
		error = -SEALED_ERR_KEY;
	return error;
}

int sealed_header_get_old_key(const struct sealed_header *header,
			      const u8 key[SEALED_KEY_BYTES],
			      u8 old[SEALED_KEY_BYTES])
{
	int error = -SEALED_ERR_KEY;

	if (sealed_header_has_old_key(header))
		error = mask_old_key(header, key, header->old_key, old) ?:
				sealed_header_check_old_key(header, old);
	if (error)
		sealed_wipe(old, SEALED_KEY_BYTES);
	return error;
}

void sealed_header_drop_old_key(struct sealed_header *header)
{
	header->features &= ~SEALED_HEADER_FEATURE_OLD_KEY;
	memset(header->old_key, 0, sizeof(header->old_key));
	memset(header->old_key_check, 0, sizeof(header->old_key_check));
}
