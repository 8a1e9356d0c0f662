/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The inside of the anchor's client, for its own files alone. anchor.c builds on
 * anchor_carry.c and anchor_detach.c, and all three on anchor_call.c.
 */
#ifndef SEALED_STORE_ANCHOR_CLIENT_H
#define SEALED_STORE_ANCHOR_CLIENT_H

#include "anchor.h"
#include "histogram.h"

#define FIRST_RETRY_MS 10
#define LAST_RETRY_MS 1000

struct sealed_client {
	struct sealed_shared *shared;
	struct sealed_link *link;
	/* Only the task that calls changes it, and so reads it with no lock. */
	u8 key[SEALED_KEY_BYTES];
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_anchor_message request, reply;
	u64 last_try_us;
	bool link_failed; /* in that try */
	bool busy; /* a request is under way */
	struct sealed_histogram latency;

	struct sealed_parcel *hold;
	bool carries; /* as far as we know */
	u64 ask_again_us; /* if not */
	bool carrying; /* a carry has been sent, and its reply not read */

	bool detached;
	bool must_have_moved, attaching;
	u32 ticket;
	u64 attaches_asked, attaches_tried;
	int attach_error; /* of the last try */
	u8 offered_key[SEALED_KEY_BYTES];
	bool has_offer;
};

static inline bool sealed_is_answer(int error)
{
	return !error || error == -SEALED_ERR_FENCED ||
	       error == -SEALED_ERR_RETIRED;
}

/* One try, even if detached. */
int sealed_client_round_trip(struct sealed_client *client, const u8 *key,
			     enum sealed_anchor_call call,
			     const struct sealed_register *own,
			     const struct sealed_register *next,
			     struct sealed_register *value) __drops_mutex;
/* Its end: takes the mutex back, after the link has given the reply or @error. */
int sealed_client_end_call(struct sealed_client *client, const u8 *key,
			   int error, struct sealed_register *value)
	__acquires(sealed_mutex);
/* One try under our own key, or SEALED_ERR_DETACHED. */
int sealed_client_call(struct sealed_client *client,
		       enum sealed_anchor_call call,
		       const struct sealed_register *own,
		       const struct sealed_register *next,
		       struct sealed_register *value) __drops_mutex;
/* A few tries, for open, which does not wait for an anchor that is away. */
int sealed_client_ask(struct sealed_client *client,
		      enum sealed_anchor_call question,
		      struct sealed_register *value) __drops_mutex;
/* From 0 to @most. */
u32 sealed_client_jitter(const struct sealed_client *client, u32 most);
/* For @ms, on average. */
void sealed_client_rest(struct sealed_client *client, u32 ms) __drops_mutex;
/* In the volume's state. */
void sealed_client_show_outcome(struct sealed_client *client, int error);

/* Reads the reply to sealed_client_send_carry(). */
int sealed_client_end_carry(struct sealed_client *client,
			    struct sealed_register *value) __drops_mutex;

#endif
