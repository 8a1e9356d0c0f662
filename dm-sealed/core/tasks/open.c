// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Open: ask the anchor, verify the disk backwards from the very label that it
 * names, load the records into the queue, and only then fence other writers.
 * Until then nothing is written to the disk (R22).
 */
#include "dm-sealed/core/store/journal_reader.h"

#include "apply.h"
#include "carry.h"
#include "clean.h"
#include "format.h"
#include "planner.h"
#include "setup.h"

#define OPEN_ATTEMPTS 8

struct opening {
	const struct sealed_config *config;
	const struct sealed_header *header;
	struct sealed_volume *volume;
	struct sealed_journal_reader *reader;
	struct sealed_register id;
	struct sealed_label label; /* the one that @id names */
	struct sealed_pointer label_pointer;
	u32 replayed_ranges;
	struct sealed_walk_report findings; /* in the journal */
	struct sealed_cargo_recovery cargo;
	bool has_old_key; /* the header's, since ours is its new one */
	bool label_is_missing; /* from the disk */
	/* The anchor may have moved on since it was read. */
	bool start_again;
};

/*
 * Until the anchor has the new key, the old one opens the volume (R42). It cannot
 * authenticate that header, but all that is used of it is in the label's hash.
 */
static int select_header(void *const *blocks, const u8 *key,
			 struct sealed_header *header)
{
	int result = sealed_header_select(blocks, key, header);

	if (result == -SEALED_ERR_KEY &&
	    sealed_header_select(blocks, NULL, header) >= 0)
		result = sealed_header_check_old_key(header, key);
	return result;
}

static int read_header(const struct sealed_config *config,
		       struct sealed_header *header)
{
	struct sealed_io *io;
	void **blocks;
	int result = -ENOMEM;

	if (sealed_disk_blocks(config->disk) < SEALED_RING_ADDRESS)
		return -SEALED_ERR_NOT_SEALED;
	blocks = sealed_blocks_alloc(NULL, SEALED_HEADER_COPIES);
	io = blocks ? sealed_io_create(config->disk) : NULL;
	if (io) {
		int disk_error = 0;

		/* One unreadable copy is what the other is for. */
		for (int i = 0; i < SEALED_HEADER_COPIES; i++) {
			sealed_io_read(io, SEALED_HEADER_ADDRESS(i), &blocks[i],
				       1);
			if (sealed_io_wait(io)) {
				memset(blocks[i], 0, SEALED_BLOCK_BYTES);
				disk_error = -EIO;
			}
		}
		result = select_header(blocks, config->key, header);
		if (result == -SEALED_ERR_NOT_SEALED && disk_error)
			result = disk_error;
		sealed_io_destroy(io);
	}
	sealed_blocks_free(blocks);
	return min_t(int, result, 0);
}

static int read_anchor(struct sealed_volume *volume, struct sealed_register *id)
{
	int error;

	sealed_lock(&volume->shared);
	error = sealed_client_read(volume->client, id);
	sealed_unlock(&volume->shared);
	return error;
}

/* Either way the volume is refused; this only finds the right words. */
static int explain_missing_label(struct opening *opening, bool looks_damaged)
{
	struct sealed_label *newest = &opening->label;
	const struct sealed_register *found = &newest->info.id;
	const struct sealed_register *id = &opening->id;
	int error;

	sealed_journal_reader_overlay(opening->reader, NULL);
	error = sealed_journal_find_label(opening->reader, U64_MAX, newest);
	if (error == -ENODATA)
		return looks_damaged ? -SEALED_ERR_CORRUPT :
				       -SEALED_ERR_ROLLBACK;
	if (error)
		return error;

	sealed_log(SEALED_LOG_ERROR, opening->volume->shared.name,
		   "commit %llu is wanted, and the disk's newest is %llu",
		   id->sequence, found->sequence);
	/* No crash leaves a label that far ahead (R11). */
	if (!opening->config->expect && found->epoch >= id->epoch &&
	    found->sequence > id->sequence + 1)
		return -SEALED_ERR_ANCHOR_BEHIND;
	if (looks_damaged && found->sequence + 1 >= id->sequence)
		return -SEALED_ERR_CORRUPT;
	return -SEALED_ERR_ROLLBACK;
}

static int read_label(struct opening *opening)
{
	return sealed_journal_read_label(opening->reader, &opening->id,
					 &opening->label,
					 &opening->label_pointer);
}

/* From the disk, or from the anchor if that has carried it (R39). */
static int find_label(struct opening *opening)
{
	const struct sealed_walk_report *findings =
		sealed_journal_reader_findings(opening->reader);
	struct sealed_volume *volume = opening->volume;
	int error = read_label(opening), fetch_error;

	opening->label_is_missing = error == -ENODATA || error == -EILSEQ ||
				    error == -EIO;
	if (opening->config->expect ||
	    (error ? !opening->label_is_missing : !opening->label.carried))
		return error;
	fetch_error = sealed_carry_fetch(volume, &opening->id, &opening->cargo);
	if (fetch_error || !opening->cargo.parcels)
		return fetch_error ?: error;

	opening->cargo.lacking = error || findings->damaged ||
				 findings->unreadable;
	sealed_journal_reader_overlay(opening->reader, &volume->overlay);
	return read_label(opening);
}

/* The anchored label says whether the old key is needed, whatever the header has. */
static int settle_keys(struct opening *opening)
{
	struct sealed_shared *shared = &opening->volume->shared;
	struct sealed_label *label = &opening->label;
	struct sealed_rekey_info *rekey = &label->info.rekey;

	if (rekey->active && (!opening->has_old_key || label->under_old_key)) {
		sealed_log(
			SEALED_LOG_ERROR, shared->name,
			"its key was being changed, and this header lacks the old one; put back the header of that time");
		return -SEALED_ERR_KEY;
	}
	if (label->under_old_key) {
		rekey->active = true;
		rekey->rate = shared->options.cleaner_rate;
		label->info.key_id = 0;
		label->key_count = 0;
	}
	/* The host can show such a header for ever (R43). */
	if (opening->has_old_key && !rekey->active)
		sealed_ciphers_drop_old(shared->keys.ciphers);
	sealed_keys_set_usage(&shared->keys, label->info.key_id,
			      label->key_count);
	return 0;
}

static int load_label(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	struct sealed_label *label = &opening->label;
	u8 hash[SEALED_DIGEST_BYTES];
	int error;

	error = find_label(opening);
	if (error == -ENODATA || error == -EILSEQ)
		return explain_missing_label(opening, error == -EILSEQ);
	if (!error)
		error = sealed_header_hash(opening->header, hash);
	if (error)
		return error;

	if (!sealed_equal(hash, label->header_hash, sizeof(hash)))
		return -SEALED_ERR_CORRUPT;
	if (sealed_disk_blocks(volume->shared.disk) <
	    label->info.shape.disk_blocks)
		return -SEALED_ERR_SHORT_DISK;
	if (label->info.shape.size_blocks < opening->config->min_size_blocks)
		return -EOVERFLOW;

	if (!opening->config->expect)
		label->info.id.epoch = opening->id.epoch;
	return settle_keys(opening);
}

static int replay_discard(struct opening *opening, u64 block, u64 count)
{
	if (!count || !sealed_in_bounds(opening->volume, block, count) ||
	    opening->replayed_ranges++ == opening->label.replay_ranges)
		return -SEALED_ERR_CORRUPT;
	/* Every write that we keep is newer than any discard of its block (R2). */
	sealed_queue_discard_before(opening->volume->queue, block, count);
	return 0;
}

static int replay_write(struct opening *opening, u64 block,
			const struct sealed_pointer *pointer)
{
	struct sealed_entry none,
		entry = { .block = block, .pointer = *pointer };
	struct sealed_volume *volume = opening->volume;
	u64 address = sealed_pointer_address(pointer);

	if (!sealed_in_bounds(volume, block, 1))
		return -SEALED_ERR_CORRUPT;
	/* Only final pointers count: the others' blocks may be long reused. */
	if (sealed_queue_find(volume->queue, block))
		return 0;
	if (sealed_queue_length(volume->queue) == opening->label.replay_entries)
		return -SEALED_ERR_CORRUPT;
	sealed_queue_put(volume->queue, &entry, &none);
	if (volume->shared.read_only)
		return 0;

	if (!sealed_space_contains(volume->space, SEALED_REGION_DATA,
				   address) ||
	    sealed_space_get(volume->space, address) != SEALED_BLOCK_FREE)
		return -SEALED_ERR_CORRUPT;
	/* The stored map is older, and may call it free (R15). */
	sealed_space_set(volume->space, address, SEALED_BLOCK_HELD);
	return 0;
}

/* Records come newest first. */
static int replay_record(void *context,
			 const struct sealed_journal_record *record)
{
	struct opening *opening = context;
	struct sealed_volume *volume = opening->volume;
	u64 block = sealed_get64(record->block);
	int error;

	volume->replayed_records++;
	sealed_lock(&volume->shared);
	if (block & SEALED_RECORD_DISCARD)
		error = replay_discard(opening, block & ~SEALED_RECORD_DISCARD,
				       sealed_get64(record->count));
	else
		error = replay_write(opening, block, &record->pointer);
	if (volume->replayed_records < opening->label.carried)
		opening->cargo.entries = sealed_queue_length(volume->queue);
	sealed_unlock(&volume->shared);
	return error;
}

static int replay(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	int error = sealed_journal_walk_back(opening->reader, &opening->label,
					     opening->label_pointer,
					     replay_record, opening);

	opening->findings = *sealed_journal_reader_findings(opening->reader);
	/* The anchor had the label, but the disk is further behind than that. */
	if (error == -SEALED_ERR_CORRUPT && opening->label_is_missing)
		return explain_missing_label(opening, true);
	if (error || !opening->label.carried)
		return error;
	error = sealed_carry_claim(volume, &opening->label, &opening->cargo);
	if (opening->cargo.lacking &&
	    (opening->cargo.parcels || opening->config->expect))
		volume->recovery = SEALED_RECOVERY_CARRIED_COMMIT;
	return error;
}

/* What was fetched is in the overlay by now, so only commits can need the hold. */
static int settle_hold(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	int error = 0;

	sealed_lock(&volume->shared);
	if (!volume->shared.read_only &&
	    (opening->label.info.sizing.features & SEALED_FEATURE_CARRY))
		error = sealed_client_reserve_hold(volume->client);
	else
		sealed_client_free_hold(volume->client);
	sealed_unlock(&volume->shared);
	return error;
}

static int verify_disk(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	const struct sealed_config *config = opening->config;
	int error;

	error = sealed_keys_add_old(&volume->shared.keys, opening->header,
				    config->key);
	if (error < 0)
		return error;
	opening->has_old_key = error;
	error = sealed_journal_reader_open(volume->shared.disk,
					   &volume->shared.geometry,
					   &volume->shared.keys,
					   &opening->reader);
	if (error)
		return error;

	error = load_label(opening);
	if (!error && !config->expect)
		error = sealed_journal_look_ahead(opening->reader,
						  &opening->label,
						  opening->label_pointer,
						  opening->id.epoch,
						  &volume->recovery);
	if (!error)
		error = sealed_setup_complete(volume, &config->limits,
					      &opening->label,
					      &opening->label_pointer);
	if (!error)
		error = replay(opening);
	sealed_journal_reader_close(opening->reader);
	return error ?: settle_hold(opening);
}

/* A writer that shares the disk can make an honest one look wrong. */
static bool anchor_has_moved(struct opening *opening, int error)
{
	struct sealed_register now;

	if (opening->config->expect || (error != -SEALED_ERR_ROLLBACK &&
					error != -SEALED_ERR_ANCHOR_BEHIND &&
					error != -SEALED_ERR_CORRUPT))
		return false;
	return !read_anchor(opening->volume, &now) &&
	       !sealed_register_equal(&now, &opening->id);
}

/* A commit by checkpoint needs none of the journal's blocks. */
static void mend_journal(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	struct sealed_identity journal = { SEALED_KIND_JOURNAL, 0,
					   opening->label.info.id.position };

	if (!opening->findings.damaged && !opening->findings.unreadable)
		return;
	sealed_report_bad(&volume->shared, journal,
			  opening->findings.damaged ? -SEALED_ERR_CORRUPT :
						      -EIO);
	if (volume->shared.read_only)
		return;
	sealed_count(&volume->shared, SEALED_COUNT_REPAIRS, 1);
	sealed_commits_note_repair(volume->commits);
}

/* Carries on as if the anchored commit had just been made. */
static void start(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	struct sealed_shared *shared = &volume->shared;
	struct sealed_mark mark = {};

	sealed_lock(shared);
	if (!shared->read_only) {
		sealed_list_replayed(volume);
		mark = sealed_mark_now(volume);
	}
	sealed_commits_start(volume->commits, opening->label.info.id.epoch,
			     &mark);
	if (!shared->read_only)
		sealed_apply_start(volume->apply, sealed_commits_anchored_cut(
							  volume->commits));
	if (!shared->read_only && opening->label.info.rekey.active)
		sealed_clean_rekey(volume->clean, &opening->label.info.rekey);
	mend_journal(opening);
	sealed_connect_callbacks(shared, opening->config);
	sealed_scheduler_start(shared->scheduler);
	sealed_unlock(shared);
}

static int take_over(struct opening *opening)
{
	struct sealed_volume *volume = opening->volume;
	int error;

	/* The new epoch fences every other writer (G6). */
	sealed_lock(&volume->shared);
	error = sealed_client_acquire(volume->client, &opening->label.info.id);
	sealed_unlock(&volume->shared);

	/* It may have lost a race, or have succeeded unbeknown to us (R22). */
	opening->start_again = error;
	if (error)
		return error == -SEALED_ERR_FENCED ? -EBUSY : error;
	return sealed_carry_unload(volume);
}

static int try_open(struct opening *opening)
{
	const struct sealed_config *config = opening->config;
	int error;

	opening->start_again = false;
	opening->replayed_ranges = 0;
	opening->cargo = (struct sealed_cargo_recovery){};
	error = sealed_setup_create(config, opening->header, &opening->volume);
	if (error)
		return error;

	if (config->expect)
		opening->id = *config->expect;
	else
		error = read_anchor(opening->volume, &opening->id);
	if (!error) {
		error = verify_disk(opening);
		opening->start_again = anchor_has_moved(opening, error);
	}
	if (!error && !config->read_only && !config->ephemeral)
		error = take_over(opening);
	if (error)
		sealed_setup_destroy(opening->volume);
	else
		start(opening);
	return error;
}

static int open_with_header(const struct sealed_config *config,
			    const struct sealed_header *header,
			    struct sealed_volume **volume)
{
	struct opening opening = { .config = config, .header = header };
	int error, attempts = 0;

	if (memcmp(header->uuid, config->uuid, SEALED_UUID_BYTES) != 0)
		return -SEALED_ERR_OTHER_VOLUME;
	do
		error = try_open(&opening);
	while (opening.start_again && ++attempts < OPEN_ATTEMPTS);
	if (!error)
		*volume = opening.volume;
	return error;
}

static int open_stored(const struct sealed_config *config,
		       struct sealed_volume **volume)
{
	struct sealed_header *header = NULL;
	int error = 0;

	/* Once, however often we start again (R17). */
	if (!config->header) {
		header = sealed_alloc(sizeof(*header));
		error = header ? read_header(config, header) : -ENOMEM;
	}
	if (!error)
		error = open_with_header(config, config->header ?: header,
					 volume);
	sealed_free(header);
	return error;
}

static int open_ephemeral(const struct sealed_config *config,
			  struct sealed_volume **volume)
{
	struct sealed_ephemeral *new = sealed_alloc(sizeof(*new));
	int error;

	if (!new)
		return -ENOMEM;
	new->config = *config;
	error = sealed_format_ephemeral(new);
	if (!error)
		error = open_with_header(&new->config, &new->header, volume);
	sealed_wipe(new->key, sizeof(new->key));
	sealed_free(new);
	return error;
}

static void log_failure(const char *name, int error)
{
	const char *text = sealed_error_text(error);

	if (error == -EOVERFLOW)
		text = "the table is longer than the volume; take its length from sealedctl table";
	else if (error == -EBUSY)
		text = "another copy keeps opening or writing the volume; stop it first";
	else if (error == -ENOMEM)
		text = "out of memory; free or add some, or lower cache_mb and queue_mb";
	else if (error == -EIO)
		text = "the disk could not be read or written";
	else if (error == -ENOSPC)
		text = "the disk is too small for a volume";

	if (text)
		sealed_log(SEALED_LOG_ERROR, name, "%s", text);
	else
		sealed_log(SEALED_LOG_ERROR, name, "cannot open: error %d",
			   error);
}

int sealed_volume_open(const struct sealed_config *config,
		       struct sealed_volume **volume)
{
	int error;

	if (config->ephemeral ? config->read_only :
	    config->expect    ? !config->read_only :
				!config->link)
		return -EINVAL;
	if (config->ephemeral)
		error = open_ephemeral(config, volume);
	else
		error = open_stored(config, volume);
	if (error)
		log_failure(config->name, error);
	return error;
}
