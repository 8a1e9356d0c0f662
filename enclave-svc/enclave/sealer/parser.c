// SPDX-License-Identifier: GPL-2.0-or-later
#include "parser.h"

#include "userspace/anchor/register/service.h"

static enum sealed_anchor_status parse_quote(const struct sealed_quote *request,
					     struct quote_order *order)
{
	size_t size = request->nonce_size;

	if (!sealed_preamble_is(&request->preamble, SEALED_QUOTE_MAGIC,
				SEALED_ANCHOR_REQUEST, SEALED_QUOTE_CALL))
		return SEALED_ANCHOR_UNSUPPORTED;
	if (!size || size > SEALED_MAX_NONCE_BYTES ||
	    !sealed_is_zero(request->reserved, sizeof(request->reserved)) ||
	    !sealed_is_zero((const u8 *)request +
				    offsetof(typeof(*request), nonce) + size,
			    sizeof(*request) -
				    offsetof(typeof(*request), nonce) - size))
		return SEALED_ANCHOR_MALFORMED;

	memcpy(order->uuid, request->uuid, sizeof(order->uuid));
	memcpy(order->nonce, request->nonce, size);
	order->nonce_size = size;
	return SEALED_ANCHOR_OK;
}

static void serve_quote(struct parser_job *job)
{
	enum sealed_anchor_status status =
		parse_quote(&job->request.quote, &job->quote);

	if (status)
		sealed_quote_refuse(&job->reply.quote, status);
	else
		esgx_syscall(0, 0, 0, PARSER_SYS_QUOTE);
}

static void serve_anchor(struct parser_job *job)
{
	const struct sealed_anchor_message *request = &job->request.anchor;
	enum sealed_anchor_status status = sealed_service_check_form(request);
	/* Only the runtime can sign, and an operator believes nothing else. */
	bool needs_signature = status == SEALED_ANCHOR_MALFORMED &&
			       !sealed_anchor_is_volume_call(request->call);

	if (status && !needs_signature)
		sealed_anchor_begin_reply(request, &job->reply.anchor, status);
	else
		esgx_syscall(0, 0, 0, PARSER_SYS_HANDLE);
}

u64 esgx_user_main(u64 argument)
{
	struct parser_job *job = (struct parser_job *)argument;
	const struct sealed_preamble *preamble = &job->request.quote.preamble;

	if (!memcmp(preamble->magic, SEALED_QUOTE_MAGIC,
		    sizeof(preamble->magic)))
		serve_quote(job);
	else
		serve_anchor(job);
	return 0;
}
