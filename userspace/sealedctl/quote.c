// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands for the enclave's word on a volume. */
#include "sealedctl.h"

static int run_quote(struct sealed_handle *handle, const struct arguments *args)
{
	char text[SEALED_QUOTE_TEXT_BYTES];
	int error = sealed_fetch_quote(handle, args->name, text);

	if (!error)
		puts(text);
	return error;
}

const struct command quote_command = {
	.name = "quote",
	.operands = "[NAME]",
	.summary = "Have the enclave sign what a volume has committed",
	.example =
		"quote data --nonce 8f14e45fceea167a5a36dedd4bea2543 >data.quote",
	.options = TAKES_QUOTE,
	.run = run_quote,
};

static void put_quote(const struct sealed_quote *quote)
{
	struct sealed_register value;

	sealed_register_decode(quote->value, &value);
	put_uuid(report, quote->uuid);
	put_number(report, "anchored_seq", value.sequence);
	put_number(report, "writer_epoch", value.epoch);
	put_hex(report, "root", value.digest, sizeof(value.digest));
	put_hex(report, "nonce", quote->nonce, quote->nonce_size);
	put_text(report, "platform",
		 sealed_get32(quote->ticket.platform) == ESGX_PLATFORM_SNP ?
			 "sev-snp" :
			 "development");
	put_number(report, "enclave_version",
		   sealed_get16(quote->ticket.version));
	put_hex(report, "mrenclave", quote->mrenclave,
		sizeof(quote->mrenclave));
	put_hex(report, "mrsigner", quote->mrsigner, sizeof(quote->mrsigner));
}

static int run_check_quote(struct sealed_handle *handle,
			   const struct arguments *args)
{
	struct sealed_quote quote;
	int error = sealed_check_quote(handle, args->file ?: "-", &quote);

	if (!error)
		put_quote(&quote);
	return error;
}

const struct command check_quote_command = {
	.name = "check-quote",
	.operands = "[FILE]",
	.summary = "Check a quote, on any machine",
	.example =
		"check-quote data.quote --anchor-pubkey enclave.pub --nonce 8f14e45fceea167a5a36dedd4bea2543",
	.options = TAKES_CHECK_QUOTE | O(JSON),
	.run = run_check_quote,
};
