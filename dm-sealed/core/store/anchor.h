/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The anchor's client. Only an authenticated answer decides anything (R20): all
 * else could come from the host, and just means "try again".
 *
 * Open makes the calls that drop the mutex, and then the commit task alone. @own
 * is what this volume believes the register to be.
 */
#ifndef SEALED_STORE_ANCHOR_H
#define SEALED_STORE_ANCHOR_H

#include "shared.h"

struct sealed_client;

/* @link may be NULL, for a volume that asks no anchor. */
int sealed_client_create(struct sealed_shared *shared, struct sealed_link *link,
			 const u8 key[SEALED_KEY_BYTES],
			 const u8 uuid[SEALED_UUID_BYTES],
			 struct sealed_client **client);
/* Accepts NULL. */
void sealed_client_destroy(struct sealed_client *client);

int sealed_client_read(struct sealed_client *client,
		       struct sealed_register *value) __drops_mutex;
/*
 * Gets the cargo of @id into the hold. Returns how many parcels it has, or an error:
 * SEALED_ERR_UNSUPPORTED if the anchor claims, with no proof, to know of none.
 */
int sealed_client_fetch(struct sealed_client *client,
			const struct sealed_register *id) __drops_mutex;
/*
 * The hold has room for SEALED_MAX_PARCELS. A fetch reserves it, and so must whoever
 * lets the commit task carry, or ask whether it may (G7).
 */
int sealed_client_reserve_hold(struct sealed_client *client) __drops_mutex;
void sealed_client_free_hold(struct sealed_client *client);
struct sealed_parcel *sealed_client_hold(const struct sealed_client *client);
/* One try, which sets our epoch. SEALED_ERR_FENCED if the register changed. */
int sealed_client_acquire(struct sealed_client *client,
			  struct sealed_register *own) __drops_mutex;
/* Tries until it is answered, or stops the volume. It may attach meanwhile. */
int sealed_client_advance(struct sealed_client *client,
			  struct sealed_register *own,
			  struct sealed_register *next) __drops_mutex;
/* Between commits, and only if that is in doubt. */
void sealed_client_ask_if_it_carries(struct sealed_client *client)
	__drops_mutex;
bool sealed_client_carries(const struct sealed_client *client);
/*
 * Begins an advance that leaves @count parcels of the hold at the anchor. Once the
 * disk has them too, sealed_client_advance() ends it.
 */
void sealed_client_send_carry(struct sealed_client *client,
			      const struct sealed_register *own,
			      const struct sealed_register *next,
			      u32 count) __drops_mutex;
/* Polls, if it is time. Returns how long until the next time, or 0 for never. */
u32 sealed_client_heartbeat(struct sealed_client *client,
			    const struct sealed_register *own) __drops_mutex;

/*
 * Any thread may make these three. Detach takes *@ticket, or replaces it by the one
 * that it has, and returns once no request is under way.
 */
int sealed_client_detach(struct sealed_client *client,
			 u32 *ticket) __drops_mutex;
bool sealed_client_is_detached(const struct sealed_client *client);
/* Has the commit task try once. */
int sealed_client_await_attach(struct sealed_client *client,
			       bool moved) __drops_mutex;
bool sealed_client_attach_is_due(const struct sealed_client *client);
/* That try, which sets our epoch. @next is the advance that waits, or NULL. */
void sealed_client_attach(struct sealed_client *client,
			  struct sealed_register *own,
			  const struct sealed_register *next) __drops_mutex;

/*
 * Until the offer ends, an attach is under this subkey, which the anchor must have
 * taken in the place of ours. -EALREADY if it is ours, or -EBUSY for a second offer.
 */
int sealed_client_offer_key(struct sealed_client *client,
			    const u8 key[SEALED_KEY_BYTES]);
/* Has the commit task try once. -EINVAL if it is attached under the old subkey. */
int sealed_client_await_new_key(struct sealed_client *client) __drops_mutex;
void sealed_client_end_offer(struct sealed_client *client);

/* Fills in what @status says of the anchor. */
void sealed_client_status(const struct sealed_client *client,
			  struct sealed_status *status);
/* Takes the mutex itself. */
int sealed_client_sign(const struct sealed_client *client,
		       const struct sealed_register *evidence,
		       u8 mac[SEALED_DIGEST_BYTES]);

#endif
