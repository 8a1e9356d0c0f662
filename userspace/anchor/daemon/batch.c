// SPDX-License-Identifier: GPL-2.0-or-later
#include "batch.h"

#include <stdlib.h>
#include <uuid/uuid.h>

#include "rotation.h"
#include "status.h"
#include "tokens.h"
#include "upkeep.h"

/* A request that needs yet another round is told to try again. */
#define MAX_ROUNDS 4

const u64 anchord_latency_bounds_us[ANCHORD_LATENCY_BUCKETS] = {
	250, 1000, 2500, 10000, 25000, 100000, 500000, 2500000,
};

struct job {
	struct sealed_call *call;
	const struct anchord_protocol *protocol;
	/* Both are NULL for a request that names no volume. */
	const u8 *uuid;
	struct anchord_entry *entry;
	bool handled;
};

struct batch {
	struct anchord_view view;
	struct anchord *anchord;
	/* Those not yet answered, in order of volume and then of arrival. */
	struct job *jobs;
	size_t job_count;
	struct job *current;
	struct anchord_entry *entries;
	size_t entry_count;
	struct anchord_entry **changed;
	/* Counted when the first new volume of a round turns up. */
	bool counted;
	/* How many of those the roster lacks: other daemons enrolled them. */
	u64 unseen;
};

static struct anchord_entry *entry_for(struct batch *batch, const u8 *uuid)
{
	struct anchord_entry *entry = batch->current->entry;

	return entry && !uuid_compare(entry->uuid, uuid) ? entry : NULL;
}

static int batch_load(struct sealed_store *store,
		      const u8 uuid[SEALED_UUID_BYTES],
		      struct sealed_record *record)
{
	struct batch *batch = container_of(store, struct batch, view.store);
	struct anchord_entry *entry = entry_for(batch, uuid);

	if (!entry)
		return -EINVAL;
	*record = entry->record;
	return 0;
}

static int check_quota(struct batch *batch,
		       const struct sealed_named_token *token)
{
	struct anchord_roster *roster = &batch->anchord->roster;
	u64 pending = 0, used = anchord_roster_used(roster, token->name);

	for (size_t i = 0; i < batch->entry_count; i++) {
		const struct anchord_entry *entry = &batch->entries[i];

		pending += !entry->loaded_number &&
			   !strcmp(sealed_record_token(&entry->record),
				   token->name);
	}
	/* Reading every record holds commits up, so only if it could matter. */
	if (batch->unseen && used + pending + batch->unseen >= token->quota) {
		if (anchord_check_all(batch->anchord))
			return -EIO;
		batch->unseen = 0;
		used = anchord_roster_used(roster, token->name);
	}
	if (used + pending < token->quota)
		return 0;
	sealed_daemon_log_limited(
		"the enroll token %s has used its quota of %llu", token->name,
		token->quota);
	return -EDQUOT;
}

static int admit_volume(struct batch *batch, const struct sealed_record *record)
{
	struct anchord *anchord = batch->anchord;
	struct anchord_backend *backend = anchord->backend;
	const struct sealed_named_token *token = anchord_tokens_find(
		&anchord->identity.service, sealed_record_token(record));
	int error;

	if (!batch->counted) {
		if (backend->count(backend, &anchord->volumes))
			return -EIO;
		batch->unseen = max_t(
			s64, anchord->volumes - anchord->roster.members, 0);
		batch->counted = true;
	}
	if (anchord->volumes >= anchord->max_volumes)
		return -EDQUOT;
	error = token ? check_quota(batch, token) : 0;
	anchord->volumes += !error;
	return error;
}

static int batch_swap(struct sealed_store *store,
		      const u8 uuid[SEALED_UUID_BYTES],
		      const struct sealed_record *record)
{
	struct batch *batch = container_of(store, struct batch, view.store);
	struct anchord_entry *entry = entry_for(batch, uuid);
	const struct sealed_call *call = batch->view.call;
	int error = 0;

	if (!entry)
		return -EINVAL;
	if (record->number != entry->record.number + 1)
		return -EAGAIN;
	if (!entry->record.number)
		error = admit_volume(batch, record);
	if (!error && sealed_record_brings_cargo(record))
		error = sealed_cargo_verify(&record->cargo, call->parcels,
					    call->parcel_count);
	if (error)
		return error;
	if (!sealed_record_keeps_cargo(record)) {
		entry->replaces_cargo = true;
		entry->parcels = call->parcels;
	}
	if (record->call != SEALED_ANCHOR_ADVANCE) {
		anchord_event_make(&entry->event, &entry->record, record,
				   call->peer);
		entry->has_event = true;
	}
	entry->record = *record;
	return 0;
}

static int compare_jobs(const void *left, const void *right)
{
	const struct job *a = left, *b = right;
	int order = a->uuid && b->uuid ?
			    memcmp(a->uuid, b->uuid, SEALED_UUID_BYTES) :
			    !a->uuid - !b->uuid;

	return order ?: (int)(a->call - b->call);
}

static void load_entries(struct batch *batch, bool first_round)
{
	struct anchord_backend *backend = batch->anchord->backend;
	struct anchord_entry *entry = NULL;
	bool must_load = false;
	int error = 0;

	batch->entry_count = 0;
	for (size_t i = 0; i < batch->job_count && batch->jobs[i].uuid; i++) {
		struct job *job = &batch->jobs[i];

		if (!entry || uuid_compare(entry->uuid, job->uuid)) {
			entry = &batch->entries[batch->entry_count++];
			memset(entry, 0, sizeof(*entry));
			uuid_copy(entry->uuid, job->uuid);
			entry->tentative = backend->loads_tentatively &&
					   first_round;
		}
		entry->tentative &=
			job->protocol->is_commit &&
			job->protocol->is_commit(job->call->request);
		job->entry = entry;
	}
	for (size_t i = 0; i < batch->entry_count; i++) {
		entry = &batch->entries[i];
		if (entry->tentative)
			anchord_roster_guess(&batch->anchord->roster, entry);
		must_load |= !anchord_entry_is_guess(entry);
	}
	if (must_load)
		error = anchord_load(batch->anchord, batch->entries,
				     batch->entry_count);
	for (size_t i = 0; i < batch->entry_count; i++) {
		entry = &batch->entries[i];
		entry->loaded_number = entry->record.number;
		if (error)
			entry->error = -EIO;
	}
}

static const struct anchord_protocol *
protocol_of(const struct sealed_call *call)
{
	return container_of(call->framing, struct anchord_protocol, framing);
}

static void answer_unavailable(struct sealed_call *call, int error)
{
	memset(call->reply, 0, call->framing->reply_bytes);
	if (error == -EBADMSG && protocol_of(call) == &anchord_direct_protocol)
		sealed_service_answer_damaged(call->request, call->reply);
	else
		protocol_of(call)->unavailable(call->request, call->reply);
}

static void handle(struct batch *batch, const struct job *job)
{
	struct sealed_call *call = job->call;

	memset(call->reply, 0, call->framing->reply_bytes);
	job->protocol->handle(&batch->anchord->identity, &batch->view.store,
			      call->request, call->reply);
}

/* Puts the volume's cargo in its record, and the parcels after the reply. */
static int enclose_cargo(struct batch *batch, const struct job *job)
{
	static struct sealed_parcel stored[SEALED_MAX_PARCELS];
	struct anchord_entry *entry = job->entry;
	const struct sealed_cargo *cargo = &entry->record.cargo;
	struct sealed_parcel *room;

	if (!entry->replaces_cargo &&
	    anchord_load_cargo(batch->anchord, entry->uuid, &entry->record,
			       stored))
		return -EIO;
	if (!cargo->count)
		return 0;
	room = sealed_call_enclose(job->call, cargo->count);
	if (!room)
		return -ENOMEM;
	memcpy(room, entry->replaces_cargo ? entry->parcels : stored,
	       cargo->count * sizeof(*room));
	return 0;
}

static void run_handler(struct batch *batch, struct job *job)
{
	const struct anchord_protocol *protocol = job->protocol;
	struct sealed_call *call = job->call;

	batch->current = job;
	batch->view.call = call;
	handle(batch, job);
	if (!protocol->gives_cargo || !protocol->gives_cargo(call->reply))
		return;
	if (enclose_cargo(batch, job))
		answer_unavailable(call, -EIO);
	else
		handle(batch, job);
	/* The second answer too can fail. */
	if (!protocol->gives_cargo(call->reply))
		call->enclosed = 0;
}

static void run_handlers(struct batch *batch)
{
	batch->counted = false;
	batch->view.store.carries = batch->anchord->backend->carries;
	for (size_t i = 0; i < batch->job_count; i++) {
		struct job *job = &batch->jobs[i];
		const struct anchord_entry *entry = job->entry;

		/* An entry has room for one event: the rest wait a round. */
		job->handled = !entry || (!entry->error && !entry->has_event);
		if (job->handled)
			run_handler(batch, job);
	}
}

static void store_entries(struct batch *batch)
{
	struct anchord_stats *stats = &batch->anchord->stats;
	size_t count = 0;
	bool failed;

	for (size_t i = 0; i < batch->entry_count; i++) {
		struct anchord_entry *entry = &batch->entries[i];

		if (anchord_entry_changed(entry))
			batch->changed[count++] = entry;
		/* No swap checks this load, and a stale one would fence a writer. */
		else if (entry->tentative && !entry->error)
			entry->error = -EAGAIN;
	}
	if (!count)
		return;
	failed = anchord_store(batch->anchord, batch->changed, count);
	for (size_t i = 0; i < count; i++) {
		struct anchord_entry *entry = batch->changed[i];

		if (failed)
			entry->error = -EIO;
		if (entry->error)
			continue;
		if (entry->has_event)
			anchord_event_log(entry->uuid, &entry->event);
		stats->changes[entry->record.call] +=
			entry->record.number - entry->loaded_number;
		if (entry->replaces_cargo && entry->record.cargo.count) {
			stats->carried_commits++;
			stats->carried_parcels += entry->record.cargo.count;
		}
	}
}

/* Withdraws each reply that saw something unstored, and keeps what can rerun. */
static void settle_jobs(struct batch *batch, bool last_round)
{
	size_t kept = 0;

	for (size_t i = 0; i < batch->job_count; i++) {
		struct job *job = &batch->jobs[i];
		int error = job->entry ? job->entry->error : 0;

		if (job->entry && (!error || error == -EBADMSG))
			job->call->earned_seat |= anchord_roster_note(
				&batch->anchord->roster, job->uuid,
				error ? NULL : &job->entry->record);
		if (job->entry && !error)
			anchord_roster_remember(&batch->anchord->roster,
						job->entry);
		if (job->handled && !error)
			continue;
		job->call->enclosed = 0;
		if (last_round || (error && error != -EAGAIN))
			answer_unavailable(job->call, error);
		else
			batch->jobs[kept++] = *job;
	}
	batch->job_count = kept;
}

static void run_batch(struct batch *batch, struct sealed_call *calls)
{
	for (size_t i = 0; i < batch->job_count; i++) {
		struct job *job = &batch->jobs[i];

		job->call = &calls[i];
		job->protocol = protocol_of(job->call);
		job->uuid = job->protocol->volume(calls[i].request);
	}
	qsort(batch->jobs, batch->job_count, sizeof(*batch->jobs),
	      compare_jobs);
	for (int round = 1; batch->job_count; round++) {
		load_entries(batch, round == 1);
		anchord_follow_admin(batch->anchord);
		run_handlers(batch);
		store_entries(batch);
		settle_jobs(batch, round == MAX_ROUNDS);
	}
}

static void count_reply(struct anchord_stats *stats,
			const struct sealed_call *call)
{
	const struct sealed_anchor_message *reply = call->reply;
	u8 kind = reply->call <= SEALED_ANCHOR_LAST_CALL ? reply->call : 0;
	char name[UUID_STR_LEN];

	stats->replies[kind][reply->status]++;
	if (reply->status == SEALED_ANCHOR_OK ||
	    reply->status == SEALED_ANCHOR_UNAVAILABLE ||
	    kind == SEALED_ANCHOR_ASK)
		return;
	uuid_unparse_lower(reply->uuid, name);
	sealed_daemon_log_limited("refused %s of %s from %s: %s",
				  sealed_anchor_call_name(kind), name,
				  call->peer,
				  sealed_anchor_status_name(reply->status));
}

static void count_latency(struct anchord_stats *stats, u64 elapsed_us)
{
	stats->batches++;
	stats->batch_us += elapsed_us;
	for (int i = 0; i < ANCHORD_LATENCY_BUCKETS; i++)
		stats->batches_within[i] += elapsed_us <=
					    anchord_latency_bounds_us[i];
}

void anchord_serve(void *context, struct sealed_call *calls, size_t count)
{
	struct batch batch = {
		.view.store = { .load = batch_load, .swap = batch_swap },
		.anchord = context,
		.jobs = calloc(count, sizeof(*batch.jobs)),
		.job_count = count,
		.entries = calloc(count, sizeof(*batch.entries)),
		.changed = calloc(count, sizeof(*batch.changed)),
	};
	struct anchord_stats *stats = &batch.anchord->stats;
	u64 start_us = sealed_daemon_clock_us();

	if (batch.jobs && batch.entries && batch.changed) {
		run_batch(&batch, calls);
		sealed_wipe(batch.entries, count * sizeof(*batch.entries));
	} else {
		sealed_daemon_log_limited("out of memory");
		for (size_t i = 0; i < count; i++)
			answer_unavailable(&calls[i], -ENOMEM);
	}
	free(batch.changed);
	free(batch.entries);
	free(batch.jobs);

	for (size_t i = 0; i < count; i++)
		if (calls[i].framing == &anchord_direct_protocol.framing)
			count_reply(stats, &calls[i]);
	count_latency(stats, sealed_daemon_clock_us() - start_us);
	anchord_status_publish(batch.anchord);
}

struct sealed_seat *anchord_identify(void *context,
				     const struct sealed_call *call,
				     const struct sealed_seat *held)
{
	const struct anchord_protocol *protocol = protocol_of(call);
	struct anchord *anchord = context;
	struct anchord_member *member;

	if (!protocol->is_from)
		return NULL;
	member = anchord_roster_find(&anchord->roster,
				     protocol->volume(call->request));
	if (!member ||
	    !protocol->is_from(&anchord->identity, member,
			       held == &member->seat && !member->is_rekeyed,
			       call->request))
		return NULL;
	member->is_rekeyed = false;
	return &member->seat;
}
