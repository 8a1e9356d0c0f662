/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The line between the sealing enclave's two programs.
 *
 * The parser, in the user range, is first to look at a guest's message. It has
 * no key, no state and no way to the host. esgx_user_main() gets a struct
 * parser_job, and ends with one syscall: it returns, having put a refusal in
 * @reply, or it asks for one of these. They take no pointers, and the runtime
 * believes no more of the job than it would of the guest.
 */
#ifndef SEALER_PARSER_H
#define SEALER_PARSER_H

#include "enclave-svc/enclave/calls.h"
#include "esgx/runtime.h"

/* Runs the request handler on @request. */
#define PARSER_SYS_HANDLE 1
/* Signs the register of the volume in @quote. */
#define PARSER_SYS_QUOTE 2

/* Parsing takes microseconds, but the clock runs on while the CPU is stolen. */
#define PARSER_TIME_LIMIT_MS 250

struct quote_order {
	u8 uuid[SEALED_UUID_BYTES];
	u8 nonce[SEALED_MAX_NONCE_BYTES];
	u8 nonce_size;
};

struct parser_job {
	union sealer_message request;
	union {
		union sealer_message reply;
		struct quote_order quote;
	};
};

#endif
