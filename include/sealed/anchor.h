/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The anchor protocol: one request and one reply, both of one size, over any
 * byte stream. Parcels go before a carry, and after the reply to a fetch.
 * docs/reference/protocol.md gives every byte.
 *
 * A volume's client needs three calls: sealed_anchor_build(), its own send and
 * receive, then sealed_anchor_check(). Nothing here allocates or keeps state.
 */
#ifndef SEALED_ANCHOR_H
#define SEALED_ANCHOR_H

#include "sealed/crypto.h"
#include "sealed/pubkey.h"

#define SEALED_ANCHOR_MAGIC "SLDA"
#define SEALED_ANCHOR_MAGIC_BYTES 4
#define SEALED_ANCHOR_VERSION 1
#define SEALED_ANCHOR_MESSAGE_BYTES 512
#define SEALED_CHALLENGE_BYTES 16
#define SEALED_REGISTER_BYTES 56
/* In reserved[0] of an UNAVAILABLE reply. */
#define SEALED_ANCHOR_HINT_DAMAGED 1

#define SEALED_PARCEL_MAGIC "SLDP"
#define SEALED_PARCEL_BLOCK_BYTES 4096
#define SEALED_MAX_PARCELS 32

/* A volume's anchor subkey is sealed_hkdf(volume key, uuid, this). */
#define SEALED_ANCHOR_KEY_INFO "dm-sealed anchor"

struct sealed_register {
	u64 epoch;
	u64 sequence;
	u64 position;
	u8 digest[SEALED_DIGEST_BYTES];
};

enum sealed_anchor_call {
	/* A volume's calls: the anchor subkey authenticates both directions. */
	SEALED_ANCHOR_READ = 1,
	SEALED_ANCHOR_ACQUIRE = 2,
	SEALED_ANCHOR_ADVANCE = 3,
	/* An operator's calls (userspace/anchor/admin.h): replies are signed. */
	SEALED_ANCHOR_ASK = 4,
	SEALED_ANCHOR_ENROLL = 5,
	SEALED_ANCHOR_RESTORE = 6,
	SEALED_ANCHOR_RETIRE = 7,
	/* A volume's: an advance that leaves cargo, and a read that returns it. */
	SEALED_ANCHOR_CARRY = 8,
	SEALED_ANCHOR_FETCH = 9,
	/* An operator's. */
	SEALED_ANCHOR_REKEY = 10,
};

#define SEALED_ANCHOR_LAST_CALL SEALED_ANCHOR_REKEY

enum sealed_anchor_status {
	/* Authenticated, and they come with the register as it now is. */
	SEALED_ANCHOR_OK = 0,
	/* It does not hold what the caller expected: a writer is fenced. */
	SEALED_ANCHOR_CONFLICT = 1,
	SEALED_ANCHOR_RETIRED = 2,

	/*
	 * In reply to a volume's call these are mere claims, which the host
	 * could have made up. They never prove that an advance did not happen.
	 */
	SEALED_ANCHOR_UNKNOWN = 3,
	SEALED_ANCHOR_WRONG_KEY = 4,
	SEALED_ANCHOR_WRONG_ROUTE = 5,
	SEALED_ANCHOR_DENIED = 6,
	SEALED_ANCHOR_FULL = 7,
	SEALED_ANCHOR_MALFORMED = 8,
	/* These two are never authenticated. This one means: try again. */
	SEALED_ANCHOR_UNAVAILABLE = 9,
	SEALED_ANCHOR_UNSUPPORTED = 10,

	/* Never sent: what a client concludes about a reply. */
	SEALED_ANCHOR_NOT_AUTHENTIC = 11,
	/* It answers another request, as after a timeout: receive again. */
	SEALED_ANCHOR_STRAY = 12,
	/* Sent as UNAVAILABLE with a hint: trying again will not help (R30). */
	SEALED_ANCHOR_DAMAGED = 13,
};

enum sealed_anchor_direction {
	SEALED_ANCHOR_REQUEST = 1,
	SEALED_ANCHOR_REPLY = 2,
};

/* The anchor subkey, encrypted to the service's public key. */
struct sealed_anchor_envelope {
	u8 ephemeral[SEALED_PUBLIC_KEY_BYTES];
	u8 key[SEALED_KEY_BYTES];
	u8 tag[SEALED_TAG_BYTES];
};

/* The admin's permission for @holder to make one call at one epoch. */
struct sealed_anchor_grant {
	u8 holder[SEALED_PUBLIC_KEY_BYTES];
	u8 signature[SEALED_SIGNATURE_BYTES];
};

/* One block of cargo, as sent. An array of them has no gaps. */
struct sealed_parcel {
	u8 magic[SEALED_ANCHOR_MAGIC_BYTES];
	u8 reserved[4];
	/* It means nothing to the anchor. */
	u8 address[8];
	u8 block[SEALED_PARCEL_BLOCK_BYTES];
};

/* Names a run of parcels. Zeros name none. */
struct sealed_cargo {
	u8 count;
	/* SHA-256 of them all, as sent. */
	u8 digest[SEALED_DIGEST_BYTES];
};

/* As sent. Too large for a kernel stack. Fields that a call omits are zero. */
struct sealed_anchor_message {
	u8 magic[SEALED_ANCHOR_MAGIC_BYTES];
	u8 version[2];
	u8 direction;
	u8 call;
	u8 status;
	u8 reserved[7];
	u8 uuid[SEALED_UUID_BYTES];
	u8 challenge[SEALED_CHALLENGE_BYTES];
	/* What a request expects the register to hold; in a reply, its value. */
	u8 value[SEALED_REGISTER_BYTES];
	u8 next[SEALED_REGISTER_BYTES];
	union {
		struct sealed_anchor_envelope envelope;
		/* A carry, and the reply to a fetch. */
		struct {
			struct sealed_cargo cargo;
			/* In the reply: 1 if this service takes a carry. */
			u8 will_carry;
		};
	};
	union {
		/* Restore and retire. */
		struct sealed_anchor_grant grant;
		/* Enroll: an HMAC under the enroll token. */
		u8 token_mac[SEALED_DIGEST_BYTES];
		/* A signed reply. */
		u8 request_digest[SEALED_DIGEST_BYTES];
	};
	union {
		u8 padding[14];
		/* Restore and retire: the grant's expiry, or 0 if it has none. */
		u8 expires[8];
	};
	u8 signature[SEALED_SIGNATURE_BYTES];
	u8 mac[SEALED_DIGEST_BYTES];
};

_Static_assert(sizeof(struct sealed_anchor_message) ==
		       SEALED_ANCHOR_MESSAGE_BYTES,
	       "the message has no padding");

/**
 * sealed_anchor_build() - make a read, fetch, acquire or advance
 * @expected: NULL for a read or fetch; else the whole register as last seen.
 * @next: for an advance, the same epoch and the next sequence; otherwise NULL.
 *
 * An advance may be repeated until it is answered. An acquire succeeds once,
 * giving @expected's epoch plus one: a repeat is a conflict, since the service
 * cannot tell it from a rival's (R22).
 */
int sealed_anchor_build(struct sealed_anchor_message *request,
			const u8 key[SEALED_KEY_BYTES],
			const u8 uuid[SEALED_UUID_BYTES],
			enum sealed_anchor_call call,
			const struct sealed_register *expected,
			const struct sealed_register *next);

/* Sets @value only for OK, CONFLICT and RETIRED. */
enum sealed_anchor_status
sealed_anchor_check(const struct sealed_anchor_message *request,
		    const struct sealed_anchor_message *reply,
		    const u8 key[SEALED_KEY_BYTES],
		    struct sealed_register *value);

/* Fills in all but the block. */
void sealed_parcel_init(struct sealed_parcel *parcel, u64 address);

/**
 * sealed_anchor_build_carry() - make an advance that leaves cargo at the anchor
 * @count: from 1 to SEALED_MAX_PARCELS.
 *
 * Send @parcels and then @request, and check the reply as an advance's. Only a
 * service whose reply to a fetch had @will_carry may be sent parcels: an older
 * one closes the connection.
 */
int sealed_anchor_build_carry(struct sealed_anchor_message *request,
			      const u8 key[SEALED_KEY_BYTES],
			      const u8 uuid[SEALED_UUID_BYTES],
			      const struct sealed_register *expected,
			      const struct sealed_register *next,
			      const struct sealed_parcel *parcels,
			      unsigned int count);

/*
 * How many parcels to receive after @reply, which may be any bytes: at most
 * SEALED_MAX_PARCELS. Once sealed_anchor_check() has said OK, its @cargo and
 * @will_carry are authentic, and sealed_cargo_verify() vouches for the parcels.
 */
unsigned int
sealed_anchor_parcels_after(const struct sealed_anchor_message *reply);

/* -EBADMSG unless @parcels are those that @cargo names. @count may be 0. */
int sealed_cargo_verify(const struct sealed_cargo *cargo,
			const struct sealed_parcel *parcels,
			unsigned int count);

/* What authenticates a register's value as evidence (R26). */
int sealed_evidence_mac(const u8 key[SEALED_KEY_BYTES],
			const u8 uuid[SEALED_UUID_BYTES],
			const struct sealed_register *value,
			u8 mac[SEALED_DIGEST_BYTES]);

/* One lower-case word, for logs, metrics and JSON. */
const char *sealed_anchor_call_name(enum sealed_anchor_call call);
const char *sealed_anchor_status_name(enum sealed_anchor_status status);

void sealed_register_encode(const struct sealed_register *value,
			    u8 bytes[SEALED_REGISTER_BYTES]);
void sealed_register_decode(const u8 bytes[SEALED_REGISTER_BYTES],
			    struct sealed_register *value);
bool sealed_register_equal(const struct sealed_register *a,
			   const struct sealed_register *b);

/* The pieces of the above, for services and for an operator's calls. */

/* A request with no proof yet. @expected and @next may be NULL. */
int sealed_anchor_begin(struct sealed_anchor_message *request,
			const u8 uuid[SEALED_UUID_BYTES],
			enum sealed_anchor_call call,
			const struct sealed_register *expected,
			const struct sealed_register *next);
/* A reply with no register and no proof: all that UNAVAILABLE needs. */
void sealed_anchor_begin_reply(const struct sealed_anchor_message *request,
			       struct sealed_anchor_message *reply,
			       enum sealed_anchor_status status);
int sealed_anchor_add_mac(struct sealed_anchor_message *message,
			  const u8 key[SEALED_KEY_BYTES]);
/* -EBADMSG if it does not match. */
int sealed_anchor_verify_mac(const struct sealed_anchor_message *message,
			     const u8 key[SEALED_KEY_BYTES]);
/* The status that @reply claims, if it is a well-formed reply to @request. */
enum sealed_anchor_status
sealed_anchor_claim(const struct sealed_anchor_message *request,
		    const struct sealed_anchor_message *reply);

/* -EINVAL for more than SEALED_MAX_PARCELS. */
int sealed_cargo_describe(struct sealed_cargo *cargo,
			  const struct sealed_parcel *parcels,
			  unsigned int count);

/* Whether its reply has an HMAC rather than a signature. */
static inline bool sealed_anchor_is_volume_call(enum sealed_anchor_call call)
{
	return call <= SEALED_ANCHOR_ADVANCE || call == SEALED_ANCHOR_CARRY ||
	       call == SEALED_ANCHOR_FETCH;
}

static inline bool sealed_anchor_has_value(enum sealed_anchor_status status)
{
	return status <= SEALED_ANCHOR_RETIRED;
}

#endif
