/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages between a guest and the secure processor, sealed in place. */
#ifndef SNP_MESSAGE_H
#define SNP_MESSAGE_H

#include "abi.h"
#include "sealed/crypto.h"

static inline struct message_header message_header(u8 type, u8 key)
{
	return (struct message_header){
		.algorithm = MESSAGE_AES_256_GCM,
		.header_version = 1,
		.header_bytes = offsetof(struct guest_message, request),
		.type = type,
		.version = 1,
		.bytes = type == MESSAGE_REPORT_REQUEST ?
				 sizeof(struct report_request) :
				 sizeof(struct report_response),
		.key = key,
	};
}

static inline struct sealed_aead_message
message_parts(struct guest_message *message)
{
	return (struct sealed_aead_message){
		.iv = (const u8 *)&message->sequence,
		.ad = &message->header,
		.ad_size = sizeof(message->header),
		.in = &message->request,
		.out = &message->request,
		.size = message->header.bytes,
	};
}

static inline void message_seal(struct guest_message *message, const u8 *secret,
				u8 type, u8 key, u64 sequence)
{
	struct sealed_aead_message parts;

	message->sequence = sequence;
	message->header = message_header(type, key);
	parts = message_parts(message);
	sealed_gcm_encrypt(secret, &parts, message->tag);
}

/* Whether it is the expected one. */
static inline bool message_open(struct guest_message *message, const u8 *secret,
				u8 type, u8 key, u64 sequence)
{
	const struct message_header header = message_header(type, key);
	const struct sealed_aead_message parts = message_parts(message);

	return message->sequence == sequence &&
	       !memcmp(&message->header, &header, sizeof(header)) &&
	       !sealed_gcm_decrypt(secret, &parts, message->tag);
}

#endif
