// SPDX-License-Identifier: GPL-2.0-or-later
#include "carry.h"

/* The label, its twin, and the data. */
#define LABEL_BLOCKS 2
#define MAX_DATA_BLOCKS (SEALED_MAX_PARCELS - 1)
/* A lone fsync's worth always goes, which also keeps the costs up to date. */
#define FEW_BLOCKS 4

static_assert(LABEL_BLOCKS + MAX_DATA_BLOCKS <= SEALED_OVERLAY_BLOCKS,
	      "an overlay holds any cargo");

/* Each block that the label needs must be carried, or be flushed already (R38). */
bool sealed_carry_is_possible(const struct sealed_volume *volume,
			      const struct sealed_label *label)
{
	const struct sealed_commits *commits = volume->commits;
	const struct sealed_mark *start = sealed_commits_anchored_cut(commits);
	const struct sealed_label *before = sealed_commits_anchored(commits);
	const struct sealed_mark *end = sealed_commits_last_cut(commits);

	/* A release that could not recover it must already refuse the volume. */
	if (!(before->info.sizing.features & SEALED_FEATURE_CARRY) ||
	    label->info.reason != SEALED_REASON_FLUSH ||
	    !sealed_client_carries(volume->client))
		return false;
	if (sealed_checkpoints_pending(volume->checkpoints))
		return false;
	if (end->position != sealed_label_end(before) ||
	    end->skip > SEALED_LABEL_RECORDS)
		return false;
	/* Unless its replay leads to the disk, it would open over any old one. */
	if (label->replay_position >= end->position)
		return false;
	return end->staged - start->staged <= MAX_DATA_BLOCKS &&
	       sealed_staging_keeps(volume->staging, start->staged);
}

bool sealed_carry_pays(const struct sealed_volume *volume,
		       struct sealed_carry_costs *costs)
{
	u64 blocks = sealed_commits_last_cut(volume->commits)->staged -
		     sealed_commits_anchored_cut(volume->commits)->staged;

	if (blocks <= FEW_BLOCKS || blocks * costs->parcel_us <= costs->disk_us)
		return true;
	/* Or one slow send could end carrying for good. */
	costs->parcel_us -= DIV_ROUND_UP(costs->parcel_us, 64);
	return false;
}

int sealed_carry_send(struct sealed_volume *volume, struct sealed_label *label,
		      struct sealed_carry_costs *costs) __drops_mutex
{
	struct sealed_parcel *parcels = sealed_client_hold(volume->client);
	u64 position = sealed_commits_anchored_cut(volume->commits)->staged;
	u64 end = sealed_commits_last_cut(volume->commits)->staged;
	const struct sealed_staging *staging = volume->staging;
	u32 count = 1;
	u64 start_us;
	int error;

	/* Under the mutex, since the next writer may take a written buffer. */
	for (; position < end; position++, count++) {
		sealed_parcel_init(
			&parcels[count],
			sealed_pointer_address(
				sealed_staging_pointer(staging, position)));
		memcpy(parcels[count].block,
		       sealed_staging_buffer(staging, position),
		       SEALED_BLOCK_BYTES);
	}
	sealed_parcel_init(&parcels[0],
			   sealed_ring_address(&volume->shared.geometry,
					       label->info.id.position));
	error = sealed_journal_seal_label(volume->journal, label,
					  parcels[0].block);
	if (error)
		return error;
	start_us = sealed_clock_us();
	sealed_client_send_carry(volume->client,
				 sealed_commits_register(volume->commits),
				 &label->info.id, count);
	sealed_carry_note(&costs->parcel_us,
			  div64_u64(sealed_clock_us() - start_us, count));
	return 0;
}

static void lay(struct sealed_overlay *overlay, u64 address, const void *block)
{
	overlay->addresses[overlay->count] = address;
	memcpy(overlay->blocks[overlay->count++], block, SEALED_BLOCK_BYTES);
}

int sealed_carry_fetch(struct sealed_volume *volume,
		       const struct sealed_register *id,
		       struct sealed_cargo_recovery *recovery)
{
	struct sealed_overlay *overlay = &volume->overlay;
	struct sealed_shared *shared = &volume->shared;
	int result;

	sealed_lock(shared);
	result = sealed_client_fetch(volume->client, id);
	sealed_unlock(shared);
	recovery->unanswered = result == -SEALED_ERR_UNSUPPORTED;
	if (result <= 0)
		return recovery->unanswered ? 0 : result;

	overlay->blocks = sealed_blocks_alloc(NULL, result + 1);
	if (!overlay->blocks)
		return -ENOMEM;
	recovery->parcels = result;
	/* Only the label says whether it has a twin. */
	for (u32 copy = 0; copy < LABEL_BLOCKS; copy++)
		lay(overlay,
		    sealed_ring_address(&shared->geometry, id->position + copy),
		    sealed_client_hold(volume->client)[0].block);
	return 0;
}

static int check_data(struct sealed_volume *volume,
		      const struct sealed_entry *entry, void *block)
{
	struct sealed_identity identity = { SEALED_KIND_DATA, 0, entry->block };

	return sealed_unseal(&volume->shared.keys, identity, &entry->pointer,
			     block);
}

/* The other parcels were superseded, and their addresses may be in use again. */
static int claim_parcel(struct sealed_volume *volume,
			const struct sealed_entry *entry, u32 count,
			void *scratch)
{
	const struct sealed_parcel *parcels =
		sealed_client_hold(volume->client);
	u64 address = sealed_pointer_address(&entry->pointer);

	/* Whoever has the key can make many records that name one address. */
	for (u32 i = 1; i < count && volume->overlay.count <= count; i++) {
		int error;

		if (sealed_get64(parcels[i].address) != address)
			continue;
		memcpy(scratch, parcels[i].block, SEALED_BLOCK_BYTES);
		error = check_data(volume, entry, scratch);
		if (error == -SEALED_ERR_CORRUPT)
			continue;
		if (!error)
			lay(&volume->overlay, address, parcels[i].block);
		return error;
	}
	return 0;
}

/* A label can reach the disk before its data (R39). */
static int claim_entries(struct sealed_volume *volume,
			 struct sealed_cargo_recovery *recovery,
			 struct sealed_transfer *transfer, void *scratch)
{
	for (u32 i = 0; i < recovery->entries; i++) {
		struct sealed_entry entry;
		int error;

		sealed_lock(&volume->shared);
		entry = *sealed_queue_at(volume->queue, i);
		sealed_unlock(&volume->shared);

		error = claim_parcel(volume, &entry, recovery->parcels,
				     scratch);
		if (error)
			return error;
		if (sealed_transfer_read_one(
			    transfer, sealed_pointer_address(&entry.pointer),
			    scratch) ||
		    check_data(volume, &entry, scratch))
			recovery->lacking = true;
	}
	return 0;
}

int sealed_carry_claim(struct sealed_volume *volume,
		       const struct sealed_label *label,
		       struct sealed_cargo_recovery *recovery)
{
	struct sealed_transfer *transfer =
		sealed_transfer_create(NULL, volume->shared.disk);
	void *scratch = sealed_block_alloc();
	int error = -ENOMEM;

	if (recovery->parcels)
		volume->overlay.count =
			sealed_journal_copies(&label->info.sizing);
	if (transfer && scratch)
		error = claim_entries(volume, recovery, transfer, scratch);
	sealed_block_free(scratch);
	sealed_transfer_destroy(transfer);

	/* The host can say that for the anchor, and our next commit would drop them. */
	if (!error && recovery->lacking && recovery->unanswered) {
		sealed_log(
			SEALED_LOG_ERROR, volume->shared.name,
			"the disk lacks blocks of commit %llu, and the anchor now claims that it cannot carry any",
			label->info.id.sequence);
		return -SEALED_ERR_FALSE_ANCHOR;
	}
	return error;
}

/* Even those that the disk has, since a flush may have failed them (R39). */
int sealed_carry_unload(struct sealed_volume *volume)
{
	struct sealed_overlay *overlay = &volume->overlay;
	struct sealed_transfer *transfer;
	int error;

	if (!overlay->count)
		return 0;
	transfer = sealed_transfer_create(NULL, volume->shared.disk);
	if (!transfer)
		return -ENOMEM;
	for (u32 i = 0; i < overlay->count; i++)
		sealed_transfer_write(transfer, overlay->addresses[i],
				      overlay->blocks[i]);
	error = sealed_transfer_wait(transfer);
	sealed_transfer_destroy(transfer);
	sealed_blocks_free(overlay->blocks);
	*overlay = (struct sealed_overlay){};
	return error ?: sealed_disk_flush(volume->shared.disk);
}
