// SPDX-License-Identifier: GPL-2.0-or-later
/* quote and check-quote: what a volume has committed, for a third party. */
#include <openssl/crypto.h>

#include "handle.h"
#include "mapping.h"
#include "sealed/enclave.h"
#include "userspace/platform/keyfile.h"
#include "userspace/platform/socket.h"

/* A quote as text is this, the version, a colon, and the reply in hex. */
#define QUOTE_NAME "sealed-quote-v"
#define QUOTE_PREFIX QUOTE_NAME "1:"
#define QUOTE_TIMEOUT_MS 30000

/* Sets the nonce and its size, in a @quote of zeros. */
static int parse_nonce(const struct sealed_handle *handle,
		       struct sealed_quote *quote)
{
	const char *text = handle->options.text[OPTION_NONCE];
	size_t size;

	if (!strncasecmp(text, "0x", 2))
		text += 2;
	if (!OPENSSL_hexstr2buf_ex(quote->nonce, sizeof(quote->nonce), &size,
				   text, 0) ||
	    !size)
		return fail(
			handle, -EINVAL,
			"--nonce takes 1 to %d bytes, as pairs of hexadecimal digits; try openssl rand -hex 16",
			SEALED_MAX_NONCE_BYTES);
	quote->nonce_size = size;
	return 0;
}

static bool has_same_nonce(const struct sealed_quote *a,
			   const struct sealed_quote *b)
{
	return a->nonce_size == b->nonce_size &&
	       !memcmp(a->nonce, b->nonce, sizeof(a->nonce));
}

static bool is_reply(const struct sealed_quote *quote)
{
	return sealed_preamble_is(&quote->preamble, SEALED_QUOTE_MAGIC,
				  SEALED_ANCHOR_REPLY, SEALED_QUOTE_CALL);
}

static int find_volume(struct sealed_handle *handle,
		       struct sealed_mapping *mapping,
		       struct sealed_admin *admin)
{
	int error;

	if (!handle->name)
		return require(handle, O(UUID) | O(ANCHOR)) ?:
			       anchor_describe(handle, NULL, admin);
	error = mapping_find(handle, mapping);
	if (error)
		return error;
	admin->address = handle->options.text[OPTION_ANCHOR] ?: mapping->anchor;
	uuid_copy(admin->uuid, mapping->uuid);
	return 0;
}

/* Returns the reply's status or a negative errno, as admin.h's calls do. */
static int fetch_quote(const char *address, const struct sealed_quote *request,
		       struct sealed_quote *reply)
{
	struct sealed_link *link;
	int error = sealed_link_create(address, QUOTE_TIMEOUT_MS, &link);

	if (!error)
		error = sealed_link_exchange(link, request, reply,
					     sizeof(*reply));
	sealed_link_destroy(link);
	if (error)
		return error;
	if (!is_reply(reply))
		return SEALED_ANCHOR_NOT_AUTHENTIC;
	return reply->preamble.status;
}

static int run_quote(struct sealed_handle *handle, char *text)
{
	struct sealed_quote request = {}, reply;
	struct sealed_mapping mapping;
	struct sealed_admin admin = {};
	int error, result;

	error = parse_nonce(handle, &request) ?:
			find_volume(handle, &mapping, &admin);
	if (error)
		return error;
	sealed_preamble_set(&request.preamble, SEALED_QUOTE_MAGIC,
			    SEALED_ANCHOR_REQUEST, SEALED_QUOTE_CALL, 0);
	uuid_copy(request.uuid, admin.uuid);

	result = fetch_quote(admin.address, &request, &reply);
	if (result == SEALED_ANCHOR_WRONG_ROUTE)
		return fail(
			handle, -SEALED_ERR_FALSE_ANCHOR,
			"anchor %s: only sealed-enclaved gives quotes, and only of volumes that were formatted with enclave.pub",
			admin.address);
	if (result)
		return fail_anchor(handle, result, &admin);
	sealed_text_hex(&reply, sizeof(reply), stpcpy(text, QUOTE_PREFIX));
	return 0;
}

int sealed_fetch_quote(struct sealed_handle *handle, const char *name,
		       char text[SEALED_QUOTE_TEXT_BYTES])
{
	int error = handle_begin(handle, "quote", TAKES_QUOTE, NULL, name) ?:
			    require(handle, O(NONCE));

	return handle_end(handle, error ?: run_quote(handle, text));
}

static int read_quote(const struct sealed_handle *handle, const char *path,
		      struct sealed_quote *quote)
{
	char text[SEALED_TEXT_FILE_BYTES];
	int error = sealed_text_read(path, text);
	size_t size;

	if (error && error != -EINVAL)
		return fail_errno(handle, error, "the quote %s", path);
	if (error || strncasecmp(text, QUOTE_NAME, strlen(QUOTE_NAME)) != 0)
		return fail(
			handle, -EINVAL,
			"%s is not a quote: expected the one line that sealedctl quote prints",
			path);
	if (strncasecmp(text, QUOTE_PREFIX, strlen(QUOTE_PREFIX)) != 0)
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"%s is a quote of another version; upgrade sealedctl",
			path);
	if (!OPENSSL_hexstr2buf_ex((u8 *)quote, sizeof(*quote), &size,
				   text + strlen(QUOTE_PREFIX), 0) ||
	    size != sizeof(*quote))
		return fail(
			handle, -EINVAL,
			"%s is cut short or garbled: expected %zu hexadecimal digits on one line",
			path, 2 * sizeof(*quote));
	return 0;
}

static int judge_quote(const struct sealed_handle *handle, const u8 *key,
		       const struct sealed_quote *asked,
		       const struct sealed_quote *quote)
{
	if (!is_reply(quote) || quote->preamble.status ||
	    sealed_verify(key, quote, SEALED_QUOTE_SIGNED_BYTES,
			  quote->signature))
		return fail(
			handle, -SEALED_ERR_FALSE_ANCHOR,
			"the quote is not authentic: it was changed, or %s is not its anchor's enclave.pub or hardware.pub",
			handle->options.text[OPTION_ANCHOR_PUBKEY]);
	if (!has_same_nonce(asked, quote))
		return fail(
			handle, -SEALED_ERR_ROLLBACK,
			"the quote is for another nonce, so it may be old; ask for a new one");
	if (given(handle, O(UUID)) &&
	    uuid_compare(handle->options.uuid, quote->uuid))
		return fail(handle, -ENODEV,
			    "the quote is of another volume than --uuid names");
	return 0;
}

/* Whoever poses as a development platform can sign any ticket with its key. */
static int judge_platform(const struct sealed_handle *handle, u32 platform,
			  bool key_is_for_hardware)
{
	if (platform == ESGX_PLATFORM_SNP && key_is_for_hardware)
		return 0;
	if (platform == ESGX_PLATFORM_SNP)
		return fail(
			handle, -SEALED_ERR_FALSE_ANCHOR,
			"the quote claims real hardware, but %s is not a whole hardware.pub; copy that from a running anchor of 0.3.1 or later",
			handle->options.text[OPTION_ANCHOR_PUBKEY]);
	if (platform != ESGX_PLATFORM_DEVELOPMENT)
		return fail(
			handle, -SEALED_ERR_UNSUPPORTED,
			"the quote is from an unknown platform; upgrade sealedctl");
	if (!given(handle, O(DEVELOPMENT)))
		return fail(
			handle, -EACCES,
			"no hardware vouches for the enclave that signed this quote; if that is acceptable, add --allow-development-platform");
	return 0;
}

int sealed_check_quote(struct sealed_handle *handle, const char *file,
		       struct sealed_quote *quote)
{
	struct sealed_quote asked = {};
	bool is_for_hardware = false;
	u8 key[SEALED_PUBLIC_KEY_BYTES];
	int error =
		handle_begin(handle, "check-quote", TAKES_CHECK_QUOTE, NULL, NULL) ?:
			require(handle, O(NONCE) | O(ANCHOR_PUBKEY));
	const char *key_path = handle->options.text[OPTION_ANCHOR_PUBKEY];

	if (!error)
		error = parse_nonce(handle, &asked);
	if (!error)
		error = anchor_explain_key(
			handle, key_path,
			sealed_enclave_key_read(key_path, key,
						&is_for_hardware));
	if (!error)
		error = read_quote(handle, file, quote);
	if (!error)
		error = judge_quote(handle, key, &asked, quote);
	if (!error)
		error = judge_platform(handle,
				       sealed_get32(quote->ticket.platform),
				       is_for_hardware);
	return handle_end(handle, error);
}
