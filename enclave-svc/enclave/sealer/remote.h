/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The request handler's store inside the enclave: sealed records at the
 * counter, reached through the host. It lasts for one request.
 */
#ifndef SEALER_REMOTE_H
#define SEALER_REMOTE_H

#include "keys.h"

struct sealer_remote {
	struct sealed_store store;
	struct sealer_mailbox *mailbox;
	/*
	 * Set this to let the next load take the host's hint, and spare a round
	 * trip. The load clears it.
	 */
	bool may_guess;
	/*
	 * The record last loaded was a hint, which no swap has confirmed. No
	 * answer may rest on it: it is authentic, but may be old.
	 */
	bool is_guessing;
	/*
	 * Set this to load by fetching: for the cargo, or to be told -EOPNOTSUPP by
	 * a counter that is too old to store a rekey.
	 */
	bool fetches;
	/* The record last loaded, still sealed. */
	u8 loaded[SEALED_RECORD_BYTES];
	/* Why a load or swap failed. */
	enum sealer_outcome failure;
};

void sealer_remote_init(struct sealer_remote *remote,
			struct sealer_mailbox *mailbox);

#endif
