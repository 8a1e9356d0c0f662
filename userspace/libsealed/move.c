// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes a volume to another anchor, by rules M1 to M5 of docs/internals/proof.md.
 *
 *   move:    detach, name the new anchor in the header, retire at the old one,
 *            restore at the new one, pin it, attach
 *   rescue:  detach, name and pin the new anchor, restore there, attach
 *
 * A rerun learns from the header and the anchors how far the last one came.
 */
#include "live.h"
#include "online.h"
#include "sealedtab.h"
#include "userspace/platform/disk.h"

#define LOST_TIMEOUT_MS 2000

struct move {
	struct sealed_handle *handle;
	struct sealed_header *header;
	const char *volume; /* for messages */
	bool is_open;
	struct online online; /* for a closed volume, only partly filled in */
	struct sealed_table table; /* with the new addresses */
	struct sealed_admin new;
	struct sealed_authority may_retire, may_restore;
	bool has_arrived; /* the new anchor knows the volume, */
	struct sealed_register arrived; /* and has this */
};

static bool is_new_key(const struct move *move, const u8 *key)
{
	return !memcmp(key, move->new.public_key, SEALED_PINNED_KEY_BYTES);
}

/* An earlier run has set out for this very anchor. */
static bool is_under_way(const struct move *move)
{
	return is_new_key(move, move->header->next_anchor_key);
}

static int store_header(const struct move *move, const u8 *pinned,
			const u8 *next)
{
	static const u8 none[SEALED_PINNED_KEY_BYTES];
	struct device *device = &move->handle->device;

	memcpy(move->header->anchor_key, pinned, sizeof(none));
	memcpy(move->header->next_anchor_key, next ?: none, sizeof(none));
	return move->is_open ? device_update_header(device, move->online.fd) :
			       device_store_header(device);
}

static int prepare(struct move *move)
{
	struct sealed_handle *handle = move->handle;
	const char *const *text = handle->options.text;
	u8 key[SEALED_PUBLIC_KEY_BYTES];
	int error;

	error = require(handle, O(NEW_ANCHOR) | O(NEW_ANCHOR_PUBKEY) |
					O(NEW_ADMIN_KEY));
	if (!error)
		error = anchor_read_key(handle, text[OPTION_NEW_ANCHOR_PUBKEY],
					key);
	if (!error)
		error = anchor_read_authority(handle, OPTION_NEW_ADMIN_KEY,
					      &move->may_restore);
	if (!error && move->is_open)
		error = online_begin(&move->online, handle) ?:
				mapping_edit_table(handle,
						   &move->online.mapping,
						   text[OPTION_NEW_ANCHOR],
						   false, &move->table);
	else if (!error)
		error = require(handle, O(UUID) | O(ANCHOR)) ?:
				device_load(&handle->device,
					    ACCESS_WRITE_HEADER);
	if (!error)
		error = device_unlock(handle);
	if (error)
		return error;
	online_describe_anchor(&move->online,
			       move->is_open ? move->online.mapping.anchor :
					       text[OPTION_ANCHOR]);
	anchor_locate(handle, text[OPTION_NEW_ANCHOR], key, &move->new);
	return anchor_ask(handle, &move->new, &move->arrived,
			  &move->has_arrived);
}

/*
 * An anchor looks at the grant before it compares, and no register has this
 * sequence number. So a conflict means that the real call would be allowed.
 */
static int try_authority(const struct move *move,
			 const struct sealed_admin *admin, u64 epoch)
{
	const struct sealed_register never = { .epoch = epoch,
					       .sequence = U64_MAX };
	static const struct sealed_register any;
	static const u8 key[SEALED_KEY_BYTES];
	struct sealed_register now;
	int result = admin == &move->new ?
			     sealed_admin_restore(admin, &move->may_restore,
						  key, &never, &any, &now) :
			     sealed_admin_retire(admin, &move->may_retire,
						 &never, &now);

	return result == SEALED_ANCHOR_CONFLICT ?
		       0 :
		       fail_anchor(move->handle, result, admin);
}

static int refuse_known(const struct move *move)
{
	return fail(
		move->handle, -EBUSY,
		"anchor %s knows this volume already, at commit %llu of writer %llu; choose one that has never had it",
		move->new.address, move->arrived.sequence, move->arrived.epoch);
}

static int refuse_other_way(const struct move *move, const char *cure)
{
	return fail(
		move->handle, -EINVAL,
		"an interrupted command was taking %s to another anchor than this, whose key sealedctl dump shows; run it again with that one%s",
		move->volume, cure);
}

static int restore(const struct move *move)
{
	const struct online *online = &move->online;
	struct sealed_register now;
	int result;

	/* M4: it may have taken commits since. */
	if (move->has_arrived)
		return 0;
	/* M5 */
	result = sealed_admin_restore_ticket(&move->new, &move->may_restore,
					     online->subkey, NULL,
					     &online->value, online->ticket,
					     &now);
	return result ? fail_anchor(move->handle, result, &move->new) : 0;
}

/* The target checks what it finds there (M5). */
static int attach(const struct move *move)
{
	const struct sealed_handle *handle = move->handle;
	int error, failure;

	if (!move->is_open)
		return 0;
	error = sealed_mapping_load(handle->name, &move->table, false);
	failure = error ? 0 : online_attach_moved(&move->online);
	if (!error && !failure)
		error = sealed_mapping_swap(handle->name);
	return error ? fail_errno(handle, error, "reloading %s", handle->name) :
		       failure;
}

static int fail_midway(const struct move *move, int error)
{
	return fail(
		move->handle, error,
		"%s is between two anchors%s: cure that, and run the same command again",
		move->volume, move->is_open ? ", and its flushes wait" : "");
}

/* All that can be left once the new anchor is pinned and knows the volume. */
static int finish(const struct move *move)
{
	const struct online *online = &move->online;
	int error;

	if (move->is_open && !online_was_detached(online) &&
	    !mapping_is_at(&online->mapping, &move->arrived))
		return refuse_known(move);
	note(move->handle, "anchor %s has %s already", move->new.address,
	     move->volume);
	if (given(move->handle, O(DRY_RUN)))
		return 0;
	error = attach(move);
	return error ?: store_header(move, move->new.public_key, NULL);
}

/* M1: without its anchor, the disk has the commit. This reads only the journal. */
static int check_closed(struct move *move)
{
	const struct sealed_register *value = &move->online.value;
	struct sealed_config config = { .read_only = true, .expect = value };
	struct sealed_handle *handle = move->handle;
	struct device *device = &handle->device;
	int error = sealed_disk_flush(device->disk) ?:
			    device_engine(device, &config);

	if (!error && device->status.recovery == SEALED_RECOVERY_CARRIED_COMMIT)
		error = -SEALED_ERR_ROLLBACK;
	if (error == -SEALED_ERR_ROLLBACK)
		return fail(
			handle, error,
			"%s does not have all of commit %llu: it is an older copy, or after a crash its anchor has the rest; open it first",
			device->path, value->sequence);
	if (error)
		return fail_to_open(handle, error, value);
	return device_anchor_key(device, move->online.subkey);
}

/* M3 */
static int check_tombstone(const struct move *move,
			   const struct sealed_register *tombstone)
{
	struct sealed_register own = move->online.value;

	own.epoch++;
	if (sealed_register_equal(tombstone, &own))
		return 0;
	return fail(
		move->handle, -SEALED_ERR_FENCED,
		"another copy than %s was the last to write, and was retired at commit %llu; this one must not move, so end it with close --abandon",
		move->volume, tombstone->sequence);
}

static int retire(const struct move *move, struct sealed_register *tombstone)
{
	const struct online *online = &move->online;
	int error,
		result = sealed_admin_retire(&online->anchor, &move->may_retire,
					     &online->value, tombstone);

	if (result == SEALED_ANCHOR_OK || result == SEALED_ANCHOR_RETIRED)
		return 0;
	error = fail_anchor(move->handle, result, &online->anchor);
	/* Only these two show that the request will not take effect yet. */
	if (result != SEALED_ANCHOR_DENIED && result != SEALED_ANCHOR_CONFLICT)
		return fail_midway(move, error);
	if (move->is_open)
		online_attach(online);
	return error;
}

/* While nothing is retired. @value is the old anchor's. */
static int check_departure(const struct move *move,
			   const struct sealed_register *value)
{
	const struct online *online = &move->online;

	if (move->has_arrived)
		return refuse_known(move);
	if (move->is_open && !mapping_is_at(&online->mapping, value))
		return fail(
			move->handle, -SEALED_ERR_FENCED,
			"anchor %s has another writer than %s: another copy was opened, or a rekey was interrupted and must be run again",
			online->anchor.address, move->volume);
	return try_authority(move, &online->anchor, value->epoch);
}

/* A tombstone does not say where the volume went, so the header has to. */
static int check_rerun(const struct move *move)
{
	if (is_under_way(move))
		return 0;
	if (device_is_moving(&move->handle->device))
		return refuse_other_way(move, "");
	return fail(
		move->handle, -SEALED_ERR_RETIRED,
		"the volume was retired at %s, and not by a move of %s; see sealedctl restore",
		move->online.anchor.address, move->volume);
}

/* Stops the volume at the register that is to be retired. */
static int stand_still(struct move *move, bool is_retired)
{
	struct online *online = &move->online;
	int error = 0;

	if (move->is_open)
		error = online_detach(online, false);
	if (error || is_retired)
		return error;
	error = store_header(move, online->anchor.public_key,
			     move->new.public_key);
	if (error && move->is_open && !online_was_detached(online))
		online_attach(online);
	return error;
}

/* Succeeds only with the old anchor's signature on this very volume's tombstone. */
static int cut_ties(const struct move *move, bool is_retired,
		    struct sealed_register *tombstone)
{
	int error = is_retired ? 0 : retire(move, tombstone);

	return error ?: check_tombstone(move, tombstone);
}

static int run_move(struct move *move)
{
	struct sealed_handle *handle = move->handle;
	struct online *online = &move->online;
	int result, error = require(handle, O(ADMIN_KEY));
	struct sealed_register found;
	bool is_retired;

	error = error ?:
			anchor_read_authority(handle, OPTION_ADMIN_KEY, &move->may_retire) ?:
			prepare(move);
	if (error)
		return error;
	if (move->has_arrived && !is_under_way(move))
		return is_new_key(move, move->header->anchor_key) ?
			       finish(move) :
			       refuse_known(move);
	result = anchor_await(handle, &online->anchor, &found);
	is_retired = result == SEALED_ANCHOR_RETIRED;
	if (result != SEALED_ANCHOR_OK && !is_retired)
		return fail_anchor(handle, result, &online->anchor);
	online->value = found;
	online->value.epoch -= is_retired;
	error = is_retired ? check_rerun(move) : check_departure(move, &found);
	if (!error && !move->has_arrived)
		error = try_authority(move, &move->new, 0);
	if (!error && !move->has_arrived && !move->is_open)
		error = check_closed(move);
	if (error || given(handle, O(DRY_RUN)))
		return error;
	if (!is_retired)
		error = handle_confirm(
			handle,
			"This retires the volume at %s for good: it can never return there.",
			online->anchor.address);
	error = error ?: stand_still(move, is_retired);
	/* M2 */
	error = error ?: cut_ties(move, is_retired, &found);
	if (error)
		return error;
	error = restore(move)					       ?:
			store_header(move, move->new.public_key, NULL) ?:
			attach(move);
	return error ? fail_midway(move, error) : 0;
}

/* These guard against mistakes: a host can silence the old anchor at will. */
static int check_lost(const struct move *move)
{
	const struct online *online = &move->online;
	struct sealed_admin old = online->anchor;
	struct sealed_register value;
	int result;

	if (given(move->handle, O(FORCE)))
		return 0;
	if (online_was_detached(online) &&
	    device_is_moving(&move->handle->device) && !is_under_way(move))
		return refuse_other_way(move,
					", or give --force if it is lost too");
	old.timeout_ms = LOST_TIMEOUT_MS;
	result = sealed_admin_ask(&old, &value);
	if (result != SEALED_ANCHOR_OK && result != SEALED_ANCHOR_RETIRED)
		return 0;
	if (mapping_is_at(&online->mapping, &value) ||
	    (result == SEALED_ANCHOR_RETIRED && is_under_way(move)))
		return fail(
			move->handle, -EBUSY,
			"anchor %s is not lost; use move-anchor, which keeps every guarantee",
			old.address);
	return fail(
		move->handle, -SEALED_ERR_FENCED,
		"anchor %s answers, and has fenced %s; if that is because its record was repaired or put back, give --force",
		old.address, move->volume);
}

static int run_rescue(struct move *move)
{
	struct sealed_handle *handle = move->handle;
	const u8 *key = move->new.public_key;
	int error = prepare(move);

	if (error)
		return error;
	if (move->has_arrived)
		return is_new_key(move, move->header->anchor_key) ||
				       is_under_way(move) ?
			       finish(move) :
			       refuse_known(move);
	error = check_lost(move) ?: try_authority(move, &move->new, 0);
	if (error || given(handle, O(DRY_RUN)))
		return error;
	error = handle_confirm(handle, "A host can fake the loss of an anchor. Until the old one is retired or destroyed, it lets an older state of %s open, and a second writer.", move->volume) ?:
			online_detach(&move->online, true);
	if (error)
		return error;
	/* Pinned first: once a restore is sent, the old anchor must open nothing. */
	error = store_header(move, key, key) ?: restore(move) ?: attach(move);
	return error ? fail_midway(move, error) : store_header(move, key, NULL);
}

static int perform(struct sealed_handle *handle, int (*run)(struct move *move))
{
	const char *const *text = handle->options.text;
	struct move move = {
		.handle = handle,
		.header = &handle->device.unlocked.header,
		.volume = handle->name ?: handle->device.path,
		.is_open = handle->name,
		.online = { .handle = handle, .fd = -1 },
	};
	int error = run(&move);

	if (!error && given(handle, O(DRY_RUN)))
		note(handle, "nothing stands in the way; nothing was changed");
	else if (!error)
		note(handle,
		     "before %s is next opened, its line in " SEALED_TAB_PATH
		     " needs anchor=%s, and any anchor-pubkey= must name a lasting copy of %s",
		     move.volume, text[OPTION_NEW_ANCHOR],
		     text[OPTION_NEW_ANCHOR_PUBKEY]);
	online_end(&move.online);
	sealed_wipe(&move, sizeof(move));
	return error;
}

int sealed_move_anchor(struct sealed_handle *handle, const char *device,
		       const char *name)
{
	int error =
		handle_begin(handle, "move-anchor", TAKES_MOVE, device, name);

	return handle_end(handle, error ?: perform(handle, run_move));
}

int sealed_rescue(struct sealed_handle *handle, const char *name)
{
	int error = handle_begin(handle, "rescue", TAKES_RESCUE, NULL, name) ?:
			    perform(handle, run_rescue);

	if (!error && !given(handle, O(DRY_RUN)))
		note(handle,
		     "G4 (no rollback) and G6 (one writer) do not hold until the old anchor has retired the volume, or its key and every copy of its state are destroyed");
	return handle_end(handle, error);
}
