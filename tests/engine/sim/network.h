/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The real request handler for one volume, behind a hostile network. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "disk.h"
#include "userspace/anchor/register/service.h"

#define SIM_RECORDED_MESSAGES 8

struct sim_network_faults {
	u32 latency_us;
	u32 parcel_us; /* that the sender waits */
	u32 loss_odds; /* of a request, and again of its reply */
	u32 repeat_odds; /* of an old request's arriving, perhaps at last */
	u32 forgery_odds;
	u32 outage_odds;
};

struct sim_anchor {
	struct sealed_store store;
	struct sealed_record record;
	bool is_old; /* it has not heard of cargo */
	/* The host keeps these, to deliver them when it likes. */
	struct sim_recording {
		struct sealed_anchor_message request, reply;
	} recorded[SIM_RECORDED_MESSAGES];
	u32 recordings;
};

struct sealed_link {
	struct sim_anchor *anchor;
	struct sim_network_faults faults;
	struct sim_observer observer; /* its address is the call */
	u64 down_until_us;
	u32 replies_to_lose; /* of those that report a change */
	/* Optional: the host's own answer, given the true one. */
	void (*forge)(struct sealed_link *link,
		      struct sealed_anchor_message *reply);
	u64 calls[SEALED_ANCHOR_LAST_CALL + 1];
	u64 mishaps;
	bool busy;

	/* A carry travels in a fibre of its own, while the volume goes on. */
	struct sealed_anchor_message carry, carry_reply;
	int carry_error;
	bool carry_is_unread;
	struct sealed_cargo fetched; /* what follows the last reply */
};

void sim_anchor_init(struct sim_anchor *anchor);
/* Waits for a carry that a closed volume has left under way. */
void sim_link_drain(struct sealed_link *link);

#endif
