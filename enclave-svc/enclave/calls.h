/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How sealed-enclaved calls its two enclaves: esgx_call(thread, CALL, &mailbox).
 * A mailbox is the host's memory, so an enclave copies before it looks.
 */
#ifndef SEALED_ENCLAVE_CALLS_H
#define SEALED_ENCLAVE_CALLS_H

#include "sealed/enclave.h"

/* These return 0 or an enum esgx_error. */
enum platform_call {
	/* Sets @report, with zeros for data. */
	PLATFORM_REPORT,
	/* Gives @provision to the monitor. */
	PLATFORM_INSTALL,
	/* Checks @local, and sets @report with the SHA-256 of its body. */
	PLATFORM_QUOTE,
};

struct platform_mailbox {
	struct esgx_platform_report report;
	struct esgx_provision provision;
	struct esgx_report local;
};

/* These return an enum sealer_outcome. */
enum sealer_call {
	/* Draws @exchange_key, and vouches for it in a @report for @target. */
	SEALER_ATTEST,
	/* Takes the credentials from @release. */
	SEALER_ACCEPT,
	/*
	 * Replaces @message with its reply. It yields for each request that it
	 * puts in @counter: put the reply there, and continue with 0, or with 1
	 * if there is none.
	 */
	SEALER_SERVE,
};

/* For the log. After any but OK there is no reply, and the client tries again. */
enum sealer_outcome {
	SEALER_OK,
	SEALER_BAD_CALL,
	SEALER_NO_CREDENTIALS,
	SEALER_FAILED,
	SEALER_PARSER_FAULT,
	SEALER_PARSER_TIMEOUT,
	SEALER_COUNTER_SILENT,
	SEALER_COUNTER_UNAVAILABLE,
	SEALER_COUNTER_DENIED,
	SEALER_COUNTER_FALSE,
	SEALER_RECORD_NEWER,
	SEALER_RECORD_FALSE,
};

union sealer_message {
	struct sealed_anchor_message anchor;
	struct sealed_quote quote;
};

struct sealer_mailbox {
	union sealer_message message;
	struct sealed_counter_message counter;
	/* The sealed record that the host last saw of this volume, or anything. */
	u8 hint[SEALED_COUNTER_RECORD_BYTES];

	struct esgx_targetinfo target;
	struct esgx_report report;
	u8 exchange_key[SEALED_PUBLIC_KEY_BYTES];
	struct sealed_release release;
};

#endif
