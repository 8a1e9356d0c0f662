/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The three protocols of the route through the enclave: the key broker's, the
 * counter's, and quotes. Each is one request and one reply of a fixed size, on
 * the sockets of the anchor protocol. docs/reference/protocol.md gives every byte.
 */
#ifndef SEALED_ENCLAVE_H
#define SEALED_ENCLAVE_H

#include "esgx/arch.h"
#include "sealed/anchor.h"

/* ISVPRODID: one key signs both enclaves. */
#define SEALED_PRODUCT_PLATFORM 1
#define SEALED_PRODUCT_SEALER 2

#define SEALED_ENCLAVE_PROTOCOL_VERSION 1

/* Laid out as the start of an anchor message. */
struct sealed_preamble {
	u8 magic[4];
	u8 version[2];
	u8 direction;
	u8 call;
	u8 status;
	u8 reserved[7];
};

static inline void sealed_preamble_set(struct sealed_preamble *preamble,
				       const char *magic,
				       enum sealed_anchor_direction direction,
				       u8 call, u8 status)
{
	*preamble = (struct sealed_preamble){ .direction = direction,
					      .call = call,
					      .status = status };
	memcpy(preamble->magic, magic, sizeof(preamble->magic));
	sealed_put16(preamble->version, SEALED_ENCLAVE_PROTOCOL_VERSION);
}

/* Whether all but the status is as given. Only a reply may have a status. */
static inline bool sealed_preamble_is(const struct sealed_preamble *preamble,
				      const char *magic,
				      enum sealed_anchor_direction direction,
				      u8 call)
{
	u8 status = direction == SEALED_ANCHOR_REPLY ? preamble->status : 0;
	struct sealed_preamble expected;

	sealed_preamble_set(&expected, magic, direction, call, status);
	return !memcmp(preamble, &expected, sizeof(expected));
}

/* What the broker saw of a sealing enclave. Its credential fits no other. */
struct sealed_ticket {
	u8 platform[4];
	u8 version[2];
	u8 reserved[2];
};

#define SEALED_BROKER_MAGIC "SLDB"
#define SEALED_CREDENTIALS_KEY_INFO "dm-sealed credentials"

enum sealed_broker_call {
	SEALED_BROKER_PROVISION = 1,
	SEALED_BROKER_RELEASE = 2,
};

/* A refusal is not authenticated: it only explains. */
enum sealed_broker_status {
	SEALED_BROKER_OK = 0,
	SEALED_BROKER_UNAVAILABLE = 1,
	SEALED_BROKER_UNSUPPORTED = 2,
	SEALED_BROKER_FALSE_REPORT = 3,
	SEALED_BROKER_DEVELOPMENT = 4,
	SEALED_BROKER_OTHER_PLATFORM = 5,
	SEALED_BROKER_OTHER_SIGNER = 6,
	SEALED_BROKER_OTHER_ENCLAVE = 7,
	SEALED_BROKER_DEBUG = 8,
	SEALED_BROKER_OLD_VERSION = 9,
	SEALED_BROKER_OTHER_SECRET = 10,
	SEALED_BROKER_OTHER_MACHINE = 11,
	SEALED_BROKER_STALE = 12,
};

/* The cause and the cure, for the logs at both ends. */
const char *sealed_broker_explain(enum sealed_broker_status status);

struct sealed_broker_request {
	struct sealed_preamble preamble;
	/* For a release, its data starts with the SHA-256 of @sealer. */
	struct esgx_platform_report platform;
	/* Zero but for a release. Its data starts with the SHA-256 of the key. */
	struct esgx_report_body sealer;
	u8 exchange_key[SEALED_PUBLIC_KEY_BYTES];
	u8 padding[15];
};

struct sealed_credentials {
	struct sealed_ticket ticket;
	u8 counter_key[SEALED_KEY_BYTES];
	/* The private half of enclave.pub. */
	u8 identity[SEALED_PRIVATE_KEY_BYTES];
	u8 admin[SEALED_PUBLIC_KEY_BYTES];
	u8 needs_token;
	u8 token[SEALED_KEY_BYTES];
};

/* Encrypted to the exchange key, as a struct esgx_provision is to a monitor. */
struct sealed_release {
	u8 sender_key[SEALED_PUBLIC_KEY_BYTES];
	u8 credentials[sizeof(struct sealed_credentials)];
	u8 tag[SEALED_TAG_BYTES];
};

struct sealed_broker_reply {
	struct sealed_preamble preamble;
	union {
		struct esgx_provision provision;
		struct sealed_release release;
		u8 padding[256];
	};
};

#define SEALED_COUNTER_MAGIC "SLDC"
#define SEALED_COUNTER_RECORD_BYTES 136

enum sealed_counter_call {
	SEALED_COUNTER_LOAD = 1,
	SEALED_COUNTER_SWAP = 2,
	/* A load whose reply names the cargo, and is followed by its parcels. */
	SEALED_COUNTER_FETCH = 3,
	/* A swap that follows its parcels. */
	SEALED_COUNTER_CARRY = 4,
};

/* In the preamble's reserved bytes, of the reply to a fetch. */
#define SEALED_COUNTER_PARCELS 0
#define SEALED_COUNTER_WILL_CARRY 1

/* A reply's status is an enum sealed_anchor_status. */
struct sealed_counter_message {
	struct sealed_preamble preamble;
	struct sealed_ticket ticket;
	u8 uuid[SEALED_UUID_BYTES];
	u8 challenge[SEALED_CHALLENGE_BYTES];
	/* What to store; in a reply, what is stored. Zeros for no record. */
	u8 record[SEALED_COUNTER_RECORD_BYTES];
	union {
		/* A swap or carry: see sealed_counter_replaces(). */
		u8 replaces[SEALED_DIGEST_BYTES];
		/* The reply to a fetch. */
		u8 cargo_digest[SEALED_DIGEST_BYTES];
	};
	u8 mac[SEALED_DIGEST_BYTES];
};

/*
 * A message has room for one digest, so that of the @record which it replaces also
 * takes in the @cargo of a carry. It is NULL for a swap.
 */
static inline int
sealed_counter_replaces(const u8 record[SEALED_COUNTER_RECORD_BYTES],
			const struct sealed_cargo *cargo,
			u8 digest[SEALED_DIGEST_BYTES])
{
	u8 bytes[SEALED_COUNTER_RECORD_BYTES + sizeof(*cargo)];

	memcpy(bytes, record, SEALED_COUNTER_RECORD_BYTES);
	if (!cargo)
		return sealed_sha256(bytes, SEALED_COUNTER_RECORD_BYTES,
				     digest);
	memcpy(bytes + SEALED_COUNTER_RECORD_BYTES, cargo, sizeof(*cargo));
	return sealed_sha256(bytes, sizeof(bytes), digest);
}

static inline int
sealed_counter_mac(const struct sealed_counter_message *message,
		   const u8 key[SEALED_KEY_BYTES], u8 mac[SEALED_DIGEST_BYTES])
{
	return sealed_hmac(key, message, offsetof(typeof(*message), mac), mac);
}

static inline bool
sealed_counter_is_authentic(const struct sealed_counter_message *message,
			    const u8 key[SEALED_KEY_BYTES])
{
	u8 mac[SEALED_DIGEST_BYTES];

	return !sealed_counter_mac(message, key, mac) &&
	       sealed_equal(mac, message->mac, sizeof(mac));
}

#define SEALED_QUOTE_MAGIC "SLDQ"
#define SEALED_QUOTE_CALL 1
#define SEALED_MAX_NONCE_BYTES 64

/*
 * A request is zero from @value on. A reply's status is an enum
 * sealed_anchor_status, and only OK is signed, by the key of enclave.pub.
 */
struct sealed_quote {
	struct sealed_preamble preamble;
	u8 uuid[SEALED_UUID_BYTES];
	u8 nonce_size;
	u8 reserved[7];
	u8 nonce[SEALED_MAX_NONCE_BYTES];
	u8 value[SEALED_REGISTER_BYTES];
	struct sealed_ticket ticket;
	u8 mrenclave[ESGX_HASH_BYTES];
	u8 mrsigner[ESGX_HASH_BYTES];
	u8 padding[24];
	u8 signature[SEALED_SIGNATURE_BYTES];
};

#define SEALED_QUOTE_SIGNED_BYTES offsetof(struct sealed_quote, signature)

/* @reply is zeros. */
static inline void sealed_quote_refuse(struct sealed_quote *reply,
				       enum sealed_anchor_status status)
{
	sealed_preamble_set(&reply->preamble, SEALED_QUOTE_MAGIC,
			    SEALED_ANCHOR_REPLY, SEALED_QUOTE_CALL, status);
}

ESGX_SIZE_IS(sealed_broker_request, 1104);
ESGX_SIZE_IS(sealed_broker_reply, 272);
ESGX_SIZE_IS(sealed_counter_message, 256);
ESGX_SIZE_IS(sealed_quote, 320);

#endif
