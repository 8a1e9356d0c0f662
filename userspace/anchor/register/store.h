/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the request handler asks of storage: one linearizable record for each
 * volume, with load and compare-and-swap.
 *
 * A store may defer durability, as sealed-anchord's batch does, provided that
 * its owner holds back every reply until all that the reply saw is durable.
 */
#ifndef SEALED_STORE_H
#define SEALED_STORE_H

#include "sealed/anchor.h"

#define SEALED_RECORD_VERSION 1
#define SEALED_RECORD_BYTES 136
#define SEALED_RECORD_SEAL_BYTES 32
#define SEALED_TOKEN_NAME_BYTES 31
/* An encoded record's bytes before its key: all that is not secret. */
#define SEALED_RECORD_PUBLIC_BYTES 72

/* Who runs the handler for a volume. Enrollment fixes it. */
enum sealed_route {
	SEALED_ROUTE_DIRECT = 1,
	SEALED_ROUTE_ENCLAVE = 2,
};

struct sealed_record {
	/* Counts this volume's changes from 1; 0 means that there is no record. */
	u64 number;
	enum sealed_route route;
	/*
	 * The call that made this change. Retire marks a tombstone, and a carry
	 * counts as an advance.
	 */
	enum sealed_anchor_call call;
	struct sealed_register value;
	/* Not encoded: a store that carries keeps it with the parcels. */
	struct sealed_cargo cargo;
	/*
	 * The anchor subkey. The enclave's store encrypts it on the way out and
	 * puts the nonce and tag in @seal.
	 */
	u8 key[SEALED_KEY_BYTES];
	union {
		u8 seal[SEALED_RECORD_SEAL_BYTES];
		/* On the direct route. */
		struct {
			/* Nonzero if it replaces a damaged record. */
			u8 lost;
			/* The named token that enrolled it. It ends with a NUL. */
			char token[SEALED_TOKEN_NAME_BYTES];
		};
	};
};

/* Its register and key are random, and only restore or retire replaces it. */
static inline bool sealed_record_is_lost(const struct sealed_record *record)
{
	return record->route == SEALED_ROUTE_DIRECT && record->lost;
}

/* Empty if it has none. A store's bytes are not trusted to end the name. */
static inline const char *
sealed_record_token(const struct sealed_record *record)
{
	bool ends = !record->token[SEALED_TOKEN_NAME_BYTES - 1];

	return record->route == SEALED_ROUTE_DIRECT && ends ? record->token :
							      "";
}

/* Whether a record's @call can be this. */
static inline bool sealed_call_makes_record(enum sealed_anchor_call call)
{
	return call == SEALED_ANCHOR_ACQUIRE || call == SEALED_ANCHOR_ADVANCE ||
	       call == SEALED_ANCHOR_ENROLL || call == SEALED_ANCHOR_RESTORE ||
	       call == SEALED_ANCHOR_RETIRE || call == SEALED_ANCHOR_REKEY;
}

/* Whether the change that made @record leaves the commit, and so its cargo. */
static inline bool sealed_record_keeps_cargo(const struct sealed_record *record)
{
	return record->call == SEALED_ANCHOR_ACQUIRE ||
	       record->call == SEALED_ANCHOR_REKEY;
}

/* Whether that change was a carry. */
static inline bool
sealed_record_brings_cargo(const struct sealed_record *record)
{
	return record->call == SEALED_ANCHOR_ADVANCE && record->cargo.count;
}

/* Either call may return -EOPNOTSUPP, if the store is too old for a request. */
struct sealed_store {
	/* An unknown volume is no error: it gives a record of zeros. */
	int (*load)(struct sealed_store *store,
		    const u8 uuid[SEALED_UUID_BYTES],
		    struct sealed_record *record);
	/*
	 * Stores @record if the stored number is one less than its own, and
	 * otherwise returns -EAGAIN. -EDQUOT refuses one volume too many. After
	 * any other error the record may or may not be stored.
	 *
	 * If @record brings cargo, the parcels that came with the request are
	 * stored with it, or -EBADMSG says that it names others.
	 */
	int (*swap)(struct sealed_store *store,
		    const u8 uuid[SEALED_UUID_BYTES],
		    const struct sealed_record *record);
	/*
	 * Whether it takes cargo. The handler never sees a parcel: the store's
	 * owner sends those that sealed_anchor_parcels_after() asks for.
	 */
	bool carries;
};

void sealed_record_encode(const struct sealed_record *record,
			  u8 bytes[SEALED_RECORD_BYTES]);
/* -EBADMSG unless it is a stored record (number 1 or more) of this version. */
int sealed_record_decode(const u8 bytes[SEALED_RECORD_BYTES],
			 struct sealed_record *record);

#endif
