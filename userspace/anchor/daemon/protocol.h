/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The protocols that sealed-anchord serves, all on the same listeners.
 */
#ifndef ANCHORD_PROTOCOL_H
#define ANCHORD_PROTOCOL_H

#include "roster.h"
#include "userspace/anchor/register/service.h"
#include "userspace/platform/daemon.h"

/* Only the tokens and the admin change while the daemon runs. */
struct anchord_identity {
	const char *state_dir;
	bool is_sealed;
	bool allow_development_platform;
	/* The direct route's keys, the admin verifier and the enroll token. */
	struct sealed_service service;
	/*
	 * Derive every other key from this with sealed_hkdf(), and store none:
	 * daemons that share a cluster then agree on them.
	 */
	u8 secret[SEALED_KEY_BYTES];
};

/* The store that a handler is given lies in one of these. */
struct anchord_view {
	struct sealed_store store;
	const struct sealed_call *call;
};

struct anchord_protocol {
	struct sealed_framing framing;
	/* Optional. Runs before any request and after each reload; logs its failure. */
	int (*start)(const struct anchord_identity *identity);
	/* The id of the one volume that @handle may load and swap, or NULL. */
	const u8 *(*volume)(const void *request);
	/* Optional. Whether it is a commit, which nearly always ends in a swap. */
	bool (*is_commit)(const void *request);
	/*
	 * Optional. Whether it is cheap to answer, and comes from @member's volume.
	 * If @trusted, its connection has shown that before.
	 */
	bool (*is_from)(const struct anchord_identity *identity,
			const struct anchord_member *member, bool trusted,
			const void *request);
	/*
	 * The reply is held back until the store is durable. If another daemon
	 * changed the volume first, the reply is zeroed and this runs again, so
	 * it must have no other effect.
	 */
	void (*handle)(const struct anchord_identity *identity,
		       struct sealed_store *store, const void *request,
		       void *reply);
	/*
	 * Optional. Whether @reply gives its volume's cargo away. Only then is that
	 * read, and if there is any, @handle runs again and finds it in the record.
	 */
	bool (*gives_cargo)(const void *reply);
	/* Fills in a zeroed reply that says: the store failed, try again. */
	void (*unavailable)(const void *request, void *reply);
};

/* Ends with NULL. */
extern const struct anchord_protocol *const anchord_protocols[];

int anchord_protocols_start(const struct anchord_identity *identity);

extern const struct anchord_protocol anchord_direct_protocol;

#endif
