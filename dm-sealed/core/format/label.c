// SPDX-License-Identifier: GPL-2.0-or-later
#include "label.h"

/* It comes and goes, and so is not among the features that a user chooses. */
#define FEATURE_OLD_KEY BIT_ULL(3)

static_assert(!(FEATURE_OLD_KEY & SEALED_KNOWN_FEATURES), "a bit of its own");

struct stored_label {
	u8 sequence[8];
	u8 epoch[8];
	u8 features[8];
	u8 header_hash[SEALED_DIGEST_BYTES];
	struct sealed_pointer tree, map;
	u8 live_nodes[8];
	u8 live_data[8];
	u8 replay_position[8];
	u8 replay_entries[4];
	u8 replay_ranges[4];
	u8 replay_skip;
	u8 reason;
	u8 written;
	u8 key_id;
	u8 policy;
	u8 spare_rule;
	u8 auto_policy; /* apart, so that an older release reads "fail" */
	u8 carried;
	u8 spare_value[8];
	u8 disk_blocks[8];
	u8 size_blocks[8];
	u8 spare_blocks[8];
	u8 key_count[8];
	u8 forced_commits[8];
	u8 cursor[8];
	u8 strays[8]; /* and one, since the first release leaves a zero */
	u8 rekey_position[8];
	u8 rekey_rate[8];
};

static_assert(sizeof(struct stored_label) == SEALED_LABEL_BYTES,
	      "a label fills the end of its block");

void sealed_label_encode(const struct sealed_label *label,
			 u8 bytes[SEALED_LABEL_BYTES])
{
	const struct sealed_commit_info *info = &label->info;
	const struct sealed_roots *roots = &label->roots;
	struct stored_label *out = (struct stored_label *)bytes;

	memset(out, 0, sizeof(*out));
	sealed_put64(out->sequence, info->id.sequence);
	sealed_put64(out->epoch, info->id.epoch);
	sealed_put64(out->features,
		     info->sizing.features |
			     info->rekey.active * FEATURE_OLD_KEY);
	memcpy(out->header_hash, label->header_hash, SEALED_DIGEST_BYTES);
	out->tree = roots->tree;
	out->map = roots->map;
	sealed_put64(out->live_nodes, roots->live_blocks[SEALED_REGION_NODES]);
	sealed_put64(out->live_data, roots->live_blocks[SEALED_REGION_DATA]);
	sealed_put64(out->replay_position, label->replay_position);
	sealed_put32(out->replay_entries, label->replay_entries);
	sealed_put32(out->replay_ranges, label->replay_ranges);
	out->replay_skip = label->replay_skip;
	out->carried = label->carried;
	out->reason = info->reason;
	out->written = info->written;
	out->key_id = info->key_id;
	out->policy = info->sizing.policy == SEALED_POLICY_COMMIT;
	out->auto_policy = info->sizing.policy == SEALED_POLICY_AUTO;
	out->spare_rule = info->sizing.spare_rule;
	sealed_put64(out->spare_value, info->sizing.spare_value);
	sealed_put64(out->disk_blocks, info->shape.disk_blocks);
	sealed_put64(out->size_blocks, info->shape.size_blocks);
	sealed_put64(out->spare_blocks, info->shape.spare_blocks);
	sealed_put64(out->key_count, label->key_count);
	sealed_put64(out->forced_commits, info->forced_commits);
	sealed_put64(out->cursor, label->cursor);
	sealed_put64(out->strays, label->strays + 1);
	sealed_put64(out->rekey_position, info->rekey.position);
	sealed_put64(out->rekey_rate, info->rekey.rate);
}

void sealed_label_decode(const u8 bytes[SEALED_LABEL_BYTES],
			 struct sealed_label *label)
{
	const struct stored_label *in = (const struct stored_label *)bytes;
	struct sealed_commit_info *info = &label->info;
	struct sealed_roots *roots = &label->roots;

	info->id.sequence = sealed_get64(in->sequence);
	info->id.epoch = sealed_get64(in->epoch);
	info->sizing.features = sealed_get64(in->features) & ~FEATURE_OLD_KEY;
	info->rekey = (struct sealed_rekey_info){};
	if (sealed_get64(in->features) & FEATURE_OLD_KEY) {
		info->rekey.active = true;
		info->rekey.position = sealed_get64(in->rekey_position);
		info->rekey.rate = sealed_get64(in->rekey_rate);
	}
	memcpy(label->header_hash, in->header_hash, SEALED_DIGEST_BYTES);
	roots->tree = in->tree;
	roots->map = in->map;
	roots->live_blocks[SEALED_REGION_NODES] = sealed_get64(in->live_nodes);
	roots->live_blocks[SEALED_REGION_DATA] = sealed_get64(in->live_data);
	label->replay_position = sealed_get64(in->replay_position);
	label->replay_entries = sealed_get32(in->replay_entries);
	label->replay_ranges = sealed_get32(in->replay_ranges);
	label->replay_skip = in->replay_skip;
	label->carried = in->carried;
	info->reason = in->reason;
	info->written = in->written;
	info->key_id = in->key_id;
	info->sizing.policy = in->auto_policy ? SEALED_POLICY_AUTO : in->policy;
	info->sizing.spare_rule = in->spare_rule;
	info->sizing.spare_value = sealed_get64(in->spare_value);
	info->shape.disk_blocks = sealed_get64(in->disk_blocks);
	info->shape.size_blocks = sealed_get64(in->size_blocks);
	info->shape.spare_blocks = sealed_get64(in->spare_blocks);
	label->key_count = sealed_get64(in->key_count);
	info->forced_commits = sealed_get64(in->forced_commits);
	label->cursor = sealed_get64(in->cursor);
	label->strays = min_t(u64, sealed_get64(in->strays) - 1,
			      roots->live_blocks[SEALED_REGION_DATA] +
				      label->replay_entries);
}

static bool replay_fits_ring(const struct sealed_label *label,
			     const struct sealed_geometry *geometry)
{
	u32 copies = sealed_journal_copies(&label->info.sizing);
	u64 end = sealed_label_end(label);
	u32 most = sealed_ring_blocks(geometry) * SEALED_BLOCK_RECORDS;

	return end >= copies && label->replay_position <= end &&
	       (end - label->replay_position) % copies == 0 &&
	       end - label->replay_position < sealed_ring_blocks(geometry) &&
	       label->replay_skip < SEALED_BLOCK_RECORDS &&
	       label->replay_entries <= most && label->replay_ranges <= most;
}

int sealed_label_check(const struct sealed_label *label,
		       const struct sealed_geometry *geometry)
{
	const struct sealed_commit_info *info = &label->info;

	if (info->sizing.features & ~SEALED_KNOWN_FEATURES) /* R19 */
		return -SEALED_ERR_UNSUPPORTED;
	if (!sealed_shape_valid(geometry, &info->shape) ||
	    !sealed_sizing_valid(&info->sizing) ||
	    !replay_fits_ring(label, geometry) ||
	    info->rekey.position > info->shape.size_blocks ||
	    info->key_id >= SEALED_KEY_IDS ||
	    label->key_count > BIT_ULL(geometry->key_shift))
		return -SEALED_ERR_CORRUPT;
	for (int region = 0; region < SEALED_REGIONS; region++)
		if (label->roots.live_blocks[region] >
		    sealed_region_blocks(geometry, region,
					 info->shape.disk_blocks))
			return -SEALED_ERR_CORRUPT;
	return 0;
}

int sealed_journal_block_place(struct sealed_journal_block *block, u64 position,
			       const struct sealed_geometry *geometry,
			       struct sealed_keys *keys)
{
	sealed_put64(block->position, position);
	return sealed_keys_new_pointer(
		keys, sealed_ring_address(geometry, position), &block->self);
}

void sealed_label_insert(struct sealed_label *label,
			 struct sealed_journal_block *block,
			 const struct sealed_keys *keys)
{
	sealed_keys_get_usage(keys, &label->info.key_id, &label->key_count);
	block->flags = SEALED_JOURNAL_HAS_LABEL;
	sealed_label_encode(label, block->label);
}

int sealed_label_detach(struct sealed_label *label,
			struct sealed_journal_block *block,
			const struct sealed_geometry *geometry,
			struct sealed_keys *keys)
{
	u64 position = label->info.id.position;
	int error;

	label->replay_position = sealed_label_end(label);
	label->replay_skip = 0;
	label->replay_entries = 0;
	label->replay_ranges = 0;
	memset(block, 0, sizeof(*block));
	error = sealed_journal_block_place(block, position, geometry, keys);
	if (!error)
		sealed_label_insert(label, block, keys);
	return error;
}

int sealed_journal_block_seal(struct sealed_journal_block *block,
			      const struct sealed_keys *keys,
			      u8 digest[SEALED_DIGEST_BYTES])
{
	bool has_label = block->flags & SEALED_JOURNAL_HAS_LABEL;
	int error = sealed_seal_journal(keys, block);

	/* Of the block as it is stored, and so of every record too (R5). */
	if (!error && has_label)
		error = sealed_sha256(block, sizeof(*block), digest);
	return error;
}
