/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The anchor's request handler: authenticate, load, transition, store, answer.
 * It keeps no state and allocates nothing, so it is as reentrant as its store.
 */
#ifndef SEALED_SERVICE_H
#define SEALED_SERVICE_H

#include "store.h"

struct sealed_named_token {
	/* Padded with NULs. */
	char name[SEALED_TOKEN_NAME_BYTES];
	u8 key[SEALED_KEY_BYTES];
	/* For the store to enforce. */
	u64 quota;
};

/* A volume's calls use only @route. */
struct sealed_service {
	enum sealed_route route;
	/* Opens envelopes and signs replies; format pins its public half. */
	struct sealed_keypair identity;
	u8 admin[SEALED_PUBLIC_KEY_BYTES];
	/* Seconds since 1970. Without it, every grant that expires is denied. */
	u64 (*clock)(void);
	bool needs_token;
	u8 token[SEALED_KEY_BYTES];
	/* If not NULL, enrolling needs one of these or the above. Direct route only. */
	struct sealed_named_token *named_tokens;
	size_t named_token_count;
};

/* The handler's first step, which needs no key: OK, UNSUPPORTED or MALFORMED. */
enum sealed_anchor_status
sealed_service_check_form(const struct sealed_anchor_message *request);

/*
 * Answers any bytes at all, and returns the reply's status. @request must not
 * change meanwhile, nor overlap @reply.
 */
enum sealed_anchor_status
sealed_service_handle(const struct sealed_service *service,
		      struct sealed_store *store,
		      const struct sealed_anchor_message *request,
		      struct sealed_anchor_message *reply);

void sealed_service_answer_damaged(const struct sealed_anchor_message *request,
				   struct sealed_anchor_message *reply);

#endif
