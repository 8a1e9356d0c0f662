// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns bios into the engine's requests. Reads, writes and partial writes go to
 * worklists of their own, and flushes straight to the engine. So a write that
 * waits for room holds up no read, and one that must read first no other write.
 */

#include <linux/bio.h>
#include <linux/highmem.h>

#include "device.h"
#include "worklist.h"

#define BLOCK_SECTORS (SEALED_BLOCK_BYTES / SECTOR_SIZE)

struct sealed_bio {
	struct sealed_request request;
	struct list_head link;
	struct dm_target *ti;
	struct bvec_iter position; /* what the request has yet to copy */
};

static struct bio *bio_of(struct sealed_bio *job)
{
	return dm_bio_from_per_bio_data(job, sizeof(*job));
}

static struct sealed_device *device_of(struct sealed_bio *job)
{
	struct sealed_target *target = job->ti->private;

	return target->device;
}

static bool is_aligned(sector_t sector)
{
	return !(sector & (BLOCK_SECTORS - 1));
}

static bool has_whole_blocks(struct bio *bio)
{
	return is_aligned(bio->bi_iter.bi_sector) &&
	       is_aligned(bio_sectors(bio));
}

/* Makes the request one for these sectors of the bio. */
static void aim(struct sealed_bio *job, sector_t start, sector_t end)
{
	job->position = bio_of(job)->bi_iter;
	job->position.bi_sector = start;
	job->position.bi_size = (end - start) << SECTOR_SHIFT;
	job->request.block = start >> SEALED_SECTORS_SHIFT;
	job->request.count =
		(round_up(end, BLOCK_SECTORS) >> SEALED_SECTORS_SHIFT) -
		job->request.block;
}

/* A block may be spread over segments of any size and alignment. */
static void copy_block(struct sealed_request *request, u32 index, void *data)
{
	struct sealed_bio *job = container_of(request, typeof(*job), request);
	struct bvec_iter *position = &job->position;
	struct bio *bio = bio_of(job);
	unsigned int at = 0, end;

	if (!index)
		at = (position->bi_sector & (BLOCK_SECTORS - 1))
		     << SECTOR_SHIFT;
	end = min(at + position->bi_size, SEALED_BLOCK_BYTES);
	if (bio_op(bio) == REQ_OP_WRITE_ZEROES) {
		memset(data + at, 0, end - at);
		position->bi_size -= end - at;
		return;
	}
	while (at < end) {
		struct bio_vec piece = bio_iter_iovec(bio, *position);

		piece.bv_len = min(piece.bv_len, end - at);
		if (bio_op(bio) == REQ_OP_WRITE)
			memcpy_from_bvec(data + at, &piece);
		else if (data)
			memcpy_to_bvec(&piece, data + at);
		else
			memzero_bvec(&piece);
		bio_advance_iter_single(bio, position, piece.bv_len);
		at += piece.bv_len;
	}
}

static void dispatch(struct sealed_bio *job)
{
	struct sealed_device *device = device_of(job);
	struct sealed_worklist *list = device->writers;
	struct bio *bio = bio_of(job);

	if (bio_op(bio) == REQ_OP_READ)
		list = device->readers;
	else if (bio_sectors(bio) && !has_whole_blocks(bio))
		list = device->partial_writers;
	sealed_worklist_add(list, &job->link);
}

static void end_request(struct sealed_request *request, int error)
{
	struct sealed_bio *job = container_of(request, typeof(*job), request);
	struct bio *bio = bio_of(job);

	if (error == -SEALED_ERR_REQUEUE) {
		/* dm would fail the bio if the suspend has been called off. */
		if (!dm_noflush_suspending(job->ti)) {
			dispatch(job);
			return;
		}
		bio->bi_status = BLK_STS_DM_REQUEUE;
	} else if (error) {
		bio->bi_status = error == -ENOSPC ? BLK_STS_NOSPC :
						    BLK_STS_IOERR;
	}
	bio_endio(bio);
}

static void start_flush(struct sealed_bio *job)
{
	struct sealed_device *device = device_of(job);

	sealed_owner_check(&device->owner);
	sealed_volume_flush(device->volume, &job->request);
}

void sealed_bio_read(struct list_head *item)
{
	struct sealed_bio *job = container_of(item, typeof(*job), link);
	struct bio *bio = bio_of(job);

	aim(job, bio->bi_iter.bi_sector, bio_end_sector(bio));
	sealed_volume_read(device_of(job)->volume, &job->request);
}

static int write_sectors(struct sealed_bio *job, sector_t start, sector_t end)
{
	struct sealed_device *device = device_of(job);
	void *kept;
	int error;

	if (start == end)
		return 0;
	aim(job, start, end);
	if (is_aligned(start) && is_aligned(end))
		return sealed_volume_write(device->volume, &job->request);

	kept = mempool_alloc(&device->kept_blocks, GFP_NOIO);
	error = sealed_volume_write_partial(
		device->volume, &job->request, is_aligned(start) ? NULL : kept,
		is_aligned(end) ? NULL : kept + SEALED_BLOCK_BYTES);
	memzero_explicit(kept, 2 * SEALED_BLOCK_BYTES);
	mempool_free(kept, &device->kept_blocks);
	return error;
}

/* Only the whole blocks among these sectors. */
static int discard_sectors(struct sealed_bio *job, sector_t start, sector_t end)
{
	u64 first = round_up(start, BLOCK_SECTORS) >> SEALED_SECTORS_SHIFT;
	u64 limit = max_t(u64, first, end >> SEALED_SECTORS_SHIFT);

	return sealed_volume_discard(device_of(job)->volume, first,
				     limit - first);
}

/* The most sectors from @start that one request of the engine can cover. */
static unsigned int reach(const struct sealed_device *device, sector_t start)
{
	return device->max_request_sectors - (start & (BLOCK_SECTORS - 1));
}

/* A hole reads as zeros, so writing zeros is mostly a discard. */
static int zero_sectors(struct sealed_bio *job, sector_t start, sector_t end)
{
	/* In three steps, a commit could divide it. */
	if (!has_whole_blocks(bio_of(job)) &&
	    end - start <= reach(device_of(job), start))
		return write_sectors(job, start, end);
	return write_sectors(job, start, round_up(start, BLOCK_SECTORS)) ?:
		       write_sectors(job, round_down(end, BLOCK_SECTORS), end) ?:
		       discard_sectors(job, start, end);
}

void sealed_bio_write(struct list_head *item)
{
	struct sealed_bio *job = container_of(item, typeof(*job), link);
	struct sealed_device *device = device_of(job);
	struct bio *bio = bio_of(job);
	sector_t start = bio->bi_iter.bi_sector, end = bio_end_sector(bio);
	int error;

	if (bio_op(bio) == REQ_OP_WRITE)
		error = write_sectors(job, start, end);
	else if (bio_op(bio) == REQ_OP_WRITE_ZEROES)
		error = zero_sectors(job, start, end);
	else
		error = discard_sectors(job, start, end);

	if (error && error != -SEALED_ERR_REQUEUE)
		sealed_owner_write_failed(&device->owner);
	if (!error && (bio->bi_opf & (REQ_FUA | REQ_PREFLUSH)))
		start_flush(job);
	else
		end_request(&job->request, error);
}

/* The target is alone in its table, so a bio's sectors are the volume's. */
int sealed_target_map(struct dm_target *ti, struct bio *bio)
{
	struct sealed_bio *job = dm_per_bio_data(bio, sizeof(*job));
	struct sealed_target *target = ti->private;
	struct sealed_device *device = target->device;
	unsigned int most;

	job->ti = ti;
	job->request = (struct sealed_request){ .copy = copy_block,
						.done = end_request };
	/* dm sends a flush by itself, with no data. */
	if (bio->bi_opf & REQ_PREFLUSH) {
		start_flush(job);
		return DM_MAPIO_SUBMITTED;
	}
	if (unlikely(!has_whole_blocks(bio) && !target->table.small_sectors)) {
		sealed_device_log(
			device, ERROR,
			"%u bytes at sector %llu are not aligned to 4096 bytes",
			bio->bi_iter.bi_size, bio->bi_iter.bi_sector);
		if (op_is_write(bio_op(bio)))
			sealed_owner_write_failed(&device->owner);
		return DM_MAPIO_KILL;
	}
	if (unlikely(!bio->bi_iter.bi_size)) {
		bio_endio(bio);
		return DM_MAPIO_SUBMITTED;
	}
	most = reach(device, bio->bi_iter.bi_sector);
	if (bio_has_data(bio) && bio_sectors(bio) > most)
		dm_accept_partial_bio(bio, most);
	dispatch(job);
	return DM_MAPIO_SUBMITTED;
}

void sealed_bio_configure(struct dm_target *ti)
{
	const struct sealed_target *target = ti->private;

	ti->per_io_data_size = sizeof(struct sealed_bio);
	/* A flush commits and a discard frees, whatever the disk supports. */
	ti->num_flush_bios = !target->table.ephemeral;
	ti->flush_supported = !target->table.ephemeral;
	ti->num_discard_bios = 1;
	ti->discards_supported = true;
	ti->num_write_zeroes_bios = 1;
}
