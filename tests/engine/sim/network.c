// SPDX-License-Identifier: GPL-2.0-or-later
#include "network.h"

#include <stdlib.h>

#include "tally.h"

#define TIMEOUT_US (2 * SIM_SECONDS)
#define MAX_OUTAGE_US (20 * SIM_SECONDS)

/* The host keeps all that it has seen, and an anchor's record names one of them. */
static struct shipment {
	struct shipment *earlier;
	struct sealed_cargo cargo;
	struct sealed_parcel parcels[];
} * shipments;

static const struct sealed_parcel *parcels_of(const struct sealed_cargo *cargo)
{
	for (struct shipment *at = shipments; at; at = at->earlier)
		if (!memcmp(&at->cargo, cargo, sizeof(*cargo)))
			return at->parcels;
	return NULL;
}

static int load(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		struct sealed_record *record)
{
	*record = container_of(store, struct sim_anchor, store)->record;
	return 0;
}

static int swap(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		const struct sealed_record *record)
{
	sim_check(!sealed_record_brings_cargo(record) ||
			  parcels_of(&record->cargo),
		  "a carry names parcels that were not sent");
	container_of(store, struct sim_anchor, store)->record = *record;
	return 0;
}

void sim_anchor_init(struct sim_anchor *anchor)
{
	*anchor = (struct sim_anchor){ .store = { load, swap, true } };
	while (shipments) {
		struct shipment *earlier = shipments->earlier;

		free(shipments);
		shipments = earlier;
	}
}

static void report(struct sealed_link *link, enum sim_event event, u8 call)
{
	if (link->observer.see)
		link->observer.see(link->observer.context, event, call, 0);
}

static bool deliver(struct sealed_link *link,
		    const struct sealed_anchor_message *request,
		    struct sealed_anchor_message *reply)
{
	static const struct sealed_service service = {
		.route = SEALED_ROUTE_DIRECT,
	};
	struct sim_anchor *anchor = link->anchor;
	u64 number = anchor->record.number;

	if (anchor->is_old && request->call > SEALED_ANCHOR_RETIRE)
		sealed_anchor_begin_reply(request, reply,
					  SEALED_ANCHOR_UNSUPPORTED);
	else
		sealed_service_handle(&service, &anchor->store, request, reply);
	sim_trace("anchor: %s: %s, epoch %llu, sequence %llu",
		  sealed_anchor_call_name(request->call),
		  sealed_anchor_status_name(reply->status),
		  anchor->record.value.epoch, anchor->record.value.sequence);
	if (anchor->record.number == number)
		return false;
	report(link, SIM_ANCHOR_CHANGED, request->call);
	return true;
}

static struct sim_recording *any_recording(struct sim_anchor *anchor)
{
	return &anchor->recorded[sim_below(
		min_t(u32, anchor->recordings, SIM_RECORDED_MESSAGES))];
}

static bool mishap(struct sealed_link *link, u32 odds, enum sim_mark mark)
{
	if (!sim_chance(odds))
		return false;
	sim_mark(mark);
	link->mishaps++;
	return true;
}

static void forge(struct sealed_link *link,
		  const struct sealed_anchor_message *request,
		  struct sealed_anchor_message *reply)
{
	u32 bit = sim_below(8 * sizeof(*reply));

	sim_trace("anchor: a forged reply");
	switch (sim_below(4)) {
	case 0:
		((u8 *)reply)[bit / 8] ^= 1 << bit % 8;
		break;
	case 1:
		*reply = any_recording(link->anchor)->reply;
		break;
	case 2:
		*reply = any_recording(link->anchor)->reply;
		memcpy(reply->challenge, request->challenge,
		       SEALED_CHALLENGE_BYTES);
		break;
	default:
		sealed_anchor_begin_reply(request, reply,
					  sim_below(SEALED_ANCHOR_STRAY + 1));
		memcpy(reply->value, request->next, SEALED_REGISTER_BYTES);
	}
}

static int time_out(void)
{
	sim_trace("anchor: no answer");
	sim_sleep(sim_below(TIMEOUT_US));
	return -ETIMEDOUT;
}

static int exchange(struct sealed_link *link,
		    const struct sealed_anchor_message *request,
		    struct sealed_anchor_message *reply)
{
	struct sim_anchor *anchor = link->anchor;
	struct sim_recording *recording;
	bool changed;

	recording =
		&anchor->recorded[anchor->recordings++ % SIM_RECORDED_MESSAGES];
	*recording = (struct sim_recording){ .request = *request };
	sim_sleep(sim_below(link->faults.latency_us));
	if (mishap(link, link->faults.repeat_odds, SIM_MARK_REPEATS) &&
	    deliver(link, &any_recording(anchor)->request, reply))
		sim_mark(SIM_MARK_LATE_REQUESTS);
	if (mishap(link, link->faults.outage_odds, SIM_MARK_OUTAGES))
		link->down_until_us = sim_now() + sim_below(MAX_OUTAGE_US);
	if (sim_now() < link->down_until_us ||
	    mishap(link, link->faults.loss_odds, SIM_MARK_LOST_REQUESTS))
		return time_out();
	/* The host may also answer a request that it never delivered. */
	if (mishap(link, 2 * link->faults.forgery_odds, SIM_MARK_FORGERIES)) {
		memset(reply, 0, sizeof(*reply));
		forge(link, request, reply);
		return 0;
	}

	changed = deliver(link, request, reply);
	recording->reply = *reply;
	sim_sleep(sim_below(link->faults.latency_us));
	if (changed && link->replies_to_lose) {
		link->replies_to_lose--;
		return time_out();
	}
	if (mishap(link, link->faults.loss_odds, SIM_MARK_LOST_REPLIES))
		return time_out();
	if (mishap(link, link->faults.forgery_odds, SIM_MARK_FORGERIES))
		forge(link, request, reply);
	if (link->forge)
		link->forge(link, reply);
	return 0;
}

static void begin_call(struct sealed_link *link, u8 call)
{
	sim_check(!link->busy, "R21: two calls to the anchor at once");
	link->busy = true;
	link->calls[call]++;
}

int sealed_link_exchange(struct sealed_link *link, const void *request,
			 void *reply, size_t size)
{
	const struct sealed_anchor_message *message = request;
	int error;

	sim_blocking_call("a call to the anchor");
	sim_check(size == sizeof(*message), "a request has %zu bytes", size);
	/* A volume that has stopped leaves the reply to its carry in the way. */
	if (link->carry_is_unread)
		return sealed_link_receive(link, reply, size);
	begin_call(link, message->call);
	report(link, SIM_ANCHOR_ASKED, message->call);
	error = exchange(link, message, reply);
	link->fetched = ((const struct sealed_anchor_message *)reply)->cargo;
	link->busy = false;
	return error;
}

static void carry(void *argument)
{
	struct sealed_link *link = argument;

	report(link, SIM_ANCHOR_ASKED, SEALED_ANCHOR_CARRY);
	link->carry_error = exchange(link, &link->carry, &link->carry_reply);
	link->busy = false;
	sim_wake(link);
}

static void record_parcels(const void *parcels, size_t size)
{
	struct shipment *new = sim_calloc(1, sizeof(*new) + size);

	memcpy(new->parcels, parcels, size);
	sim_check(!sealed_cargo_describe(&new->cargo, new->parcels,
					 size / sizeof(*new->parcels)),
		  "a carry has too many parcels");
	new->earlier = shipments;
	shipments = new;
}

int sealed_link_send(struct sealed_link *link, const void *bytes, size_t size)
{
	sim_blocking_call("a carry");
	if (link->anchor->is_old ||
	    mishap(link, 2 * link->faults.loss_odds, SIM_MARK_LOST_REQUESTS))
		return -EPIPE;
	if (size != sizeof(link->carry)) {
		record_parcels(bytes, size);
		if (link->faults.parcel_us)
			sim_sleep(size / sizeof(struct sealed_parcel) *
				  link->faults.parcel_us);
		return 0;
	}
	begin_call(link, SEALED_ANCHOR_CARRY);
	memcpy(&link->carry, bytes, size);
	link->carry_is_unread = true;
	sim_spawn("carry", carry, link);
	return 0;
}

int sealed_link_receive(struct sealed_link *link, void *bytes, size_t size)
{
	const struct sealed_parcel *parcels;

	sim_blocking_call("a reply");
	if (link->carry_is_unread) {
		sim_wait_until(link, !link->busy);
		link->carry_is_unread = false;
		memcpy(bytes, &link->carry_reply, sizeof(link->carry_reply));
		return link->carry_error;
	}
	parcels = parcels_of(&link->fetched);
	if (!parcels ||
	    mishap(link, link->faults.loss_odds, SIM_MARK_LOST_REPLIES))
		return time_out();
	memcpy(bytes, parcels, size);
	if (mishap(link, link->faults.forgery_odds, SIM_MARK_FORGERIES))
		((u8 *)bytes)[sim_below(size)] ^= 1;
	return 0;
}

void sealed_link_reset(struct sealed_link *link)
{
	sim_blocking_call("hanging up");
}

void sim_link_drain(struct sealed_link *link)
{
	sim_wait_until(link, !link->busy);
	link->carry_is_unread = false;
}
