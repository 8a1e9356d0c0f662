/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The untrusted half of the sealing enclave: it carries messages between the
 * enclaves and the anchor. Calls log their failures.
 */
#ifndef ENCLAVED_RELAY_H
#define ENCLAVED_RELAY_H

#include "enclave-svc/enclave/calls.h"
#include "loader.h"
#include "userspace/platform/socket.h"

#define RELAY_HINTS 256

/* It must not move while it is open. */
struct relay {
	struct sealer_mailbox mailbox;
	const char *anchor;
	struct sealed_link *link;
	bool is_link_down;
	struct esgx_enclave sealer, platform;
	/* Until the counter turns the sealer's credentials down. */
	bool is_provisioned;
	/*
	 * The parcels that go with a carry, or that came with the reply to a fetch.
	 * The enclave sees only their digest. One more is room for a message.
	 */
	struct sealed_parcel parcels[SEALED_MAX_PARCELS + 1];
	unsigned int parcel_count;
	/* The last record seen for each hash of a volume's id. */
	u8 hints[RELAY_HINTS][SEALED_COUNTER_RECORD_BYTES];
};

/* Loads platform.esgx and sealer.esgx from the folder @images. */
int relay_open(struct relay *relay, const char *images, const char *anchor);
void relay_close(struct relay *relay);

/*
 * One exchange with the anchor. A reply whose preamble has @retry_status counts
 * as none, and the next goes to the next address.
 */
int relay_exchange(struct relay *relay, const void *request,
		   size_t request_size, void *reply, size_t reply_size,
		   u8 retry_status);

/*
 * Provisions the monitor, and has the broker release the sealer's credentials.
 * -EAGAIN if the broker does not answer, -EACCES if it refuses.
 */
int relay_provision(struct relay *relay);

/*
 * Replaces @relay->mailbox.message with its reply, and for a fetch sets the
 * parcels. Returns an enum sealer_outcome, or a negative errno if the enclave is
 * lost.
 */
int relay_serve(struct relay *relay);

#endif
