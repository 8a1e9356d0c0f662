// SPDX-License-Identifier: GPL-2.0-or-later
/* Labels on a disk that is not open: the first one, and the search for any. */
#include "journal.h"
#include "ring.h"

/* Too large for a kernel stack. */
struct workspace {
	struct sealed_keys keys;
	struct sealed_label label;
	struct sealed_transfer transfer;
};

static int write_first_label(struct workspace *work, struct sealed_disk *disk,
			     const struct sealed_geometry *geometry)
{
	void *block = sealed_block_alloc();
	int error = -ENOMEM;

	if (block)
		error = sealed_transfer_init(&work->transfer, disk);
	if (!error)
		error = sealed_detached_label_build(geometry, &work->keys,
						    &work->label, block);
	if (!error)
		error = sealed_detached_label_write(
			&work->keys, &work->transfer, &work->label, block);
	sealed_transfer_exit(&work->transfer);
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
	label->features = header->features;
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

int sealed_volume_find_label(struct sealed_disk *disk,
			     const struct sealed_header *header,
			     const u8 key[SEALED_KEY_BYTES], u64 below,
			     struct sealed_commit_info *info)
{
	struct workspace *work = sealed_alloc(sizeof(*work));
	struct sealed_ring *ring = NULL;
	int error;

	if (!work)
		return -ENOMEM;
	error = sealed_keys_init(&work->keys, header, key);
	if (!error)
		error = sealed_ring_open(disk, &header->geometry, &work->keys,
					 &ring);
	if (!error)
		error = sealed_ring_find_label(ring, below, &work->label);
	sealed_ring_close(ring);
	return finish(work, error, info);
}
