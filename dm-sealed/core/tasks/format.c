// SPDX-License-Identifier: GPL-2.0-or-later
/* Labels on a disk that is not open: the first one, and the search for any. */
#include "format.h"

#include "dm-sealed/core/store/journal_reader.h"
#include "dm-sealed/core/store/transfer.h"

/* Too large for a kernel stack. */
struct workspace {
	struct sealed_keys keys;
	struct sealed_label label;
};

static int write_first_label(struct workspace *work, struct sealed_disk *disk,
			     const struct sealed_geometry *geometry)
{
	struct sealed_transfer *transfer = sealed_transfer_create(NULL, disk);
	struct sealed_journal_block *block = sealed_block_alloc();
	struct sealed_label *label = &work->label;
	int error = -ENOMEM;

	if (transfer && block)
		error = sealed_label_detach(label, block, geometry,
					    &work->keys);
	if (!error)
		error = sealed_journal_block_seal(block, &work->keys,
						  label->info.id.digest);
	if (!error) {
		for (u64 position = 0; position < sealed_label_end(label);
		     position++)
			sealed_transfer_write(
				transfer,
				sealed_ring_address(geometry, position), block);
		error = sealed_transfer_wait(transfer);
	}
	sealed_transfer_destroy(transfer);
	sealed_block_free(block);
	return error ?: sealed_disk_flush(disk);
}

static int finish(struct workspace *work, int error,
		  struct sealed_commit_info *info)
{
	if (!error)
		*info = work->label.info;
	sealed_keys_exit(&work->keys);
	sealed_free(work);
	return error;
}

/* Both roots are holes, so the rest of the disk may hold anything (G7). */
int sealed_volume_format(struct sealed_disk *disk,
			 const struct sealed_header *header,
			 const u8 key[SEALED_KEY_BYTES],
			 const struct sealed_sizing *sizing,
			 struct sealed_commit_info *info)
{
	struct workspace *work = sealed_alloc(sizeof(*work));
	struct sealed_label *label;
	int error;

	if (!work)
		return -ENOMEM;
	label = &work->label;
	label->info.sizing = *sizing;
	label->info.reason = SEALED_REASON_FORMAT;

	error = sealed_shape_plan(&header->geometry, sealed_disk_blocks(disk),
				  sizing, &label->info.shape);
	if (!error)
		error = sealed_header_hash(header, label->header_hash);
	if (!error)
		error = sealed_keys_init(&work->keys, header, key);
	if (!error)
		error = write_first_label(work, disk, &header->geometry);
	return finish(work, error, info);
}

int sealed_format_ephemeral(struct sealed_ephemeral *new)
{
	struct sealed_config *config = &new->config;
	struct sealed_sizing sizing = *config->ephemeral;
	struct sealed_header *header = &new->header;
	/* With a key that was used before, an old disk would be authentic (R46). */
	int error = sealed_random(new->key, sizeof(new->key));

	if (!error)
		error = sealed_random(header->uuid, sizeof(header->uuid));
	if (error)
		return error;
	header->version = SEALED_FORMAT_VERSION;
	if (config->header)
		header->geometry = config->header->geometry;
	else
		sealed_geometry_default(sealed_disk_blocks(config->disk),
					&header->geometry);
	sizing.policy = SEALED_POLICY_COMMIT;

	config->key = new->key;
	config->expect = &new->first.id;
	memcpy(config->uuid, header->uuid, SEALED_UUID_BYTES);
	return sealed_volume_format(config->disk, header, new->key, &sizing,
				    &new->first);
}

int sealed_volume_find_label(struct sealed_disk *disk,
			     const struct sealed_header *header,
			     const u8 key[SEALED_KEY_BYTES], u64 below,
			     struct sealed_commit_info *info)
{
	struct workspace *work = sealed_alloc(sizeof(*work));
	struct sealed_journal_reader *reader = NULL;
	int error;

	if (!work)
		return -ENOMEM;
	error = sealed_keys_init(&work->keys, header, key);
	if (!error)
		error = sealed_keys_add_old(&work->keys, header, key);
	if (error >= 0)
		error = sealed_journal_reader_open(disk, &header->geometry,
						   &work->keys, &reader);
	if (!error)
		error = sealed_journal_find_label(reader, below, &work->label);
	sealed_journal_reader_close(reader);
	return finish(work, error, info);
}
