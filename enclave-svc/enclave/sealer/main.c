// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The sealing enclave's runtime range. It has one thread, which runs the parser
 * under a timer and then does with the keys what the parser's syscall asks.
 */
#include "parser.h"
#include "remote.h"

#define TIME_LIMIT (PARSER_TIME_LIMIT_MS * 1000000ULL / ESGX_TIMER_UNIT_NS)

static void handle(struct sealer_remote *remote,
		   const struct sealed_anchor_message *request,
		   struct sealed_anchor_message *reply)
{
	const struct sealed_service *service = &sealer_keys()->service;

	/* An advance ends in a swap, which proves the hint right or wrong. */
	remote->may_guess = request->call == SEALED_ANCHOR_ADVANCE ||
			    request->call == SEALED_ANCHOR_CARRY;
	remote->fetches = request->call == SEALED_ANCHOR_FETCH ||
			  request->call == SEALED_ANCHOR_REKEY;
	sealed_service_handle(service, &remote->store, request, reply);
	if (remote->is_guessing && !remote->failure)
		sealed_service_handle(service, &remote->store, request, reply);
}

static enum sealed_anchor_status may_quote(const struct sealed_record *record)
{
	if (!record->number)
		return SEALED_ANCHOR_UNKNOWN;
	if (record->route != SEALED_ROUTE_ENCLAVE)
		return SEALED_ANCHOR_WRONG_ROUTE;
	if (record->call == SEALED_ANCHOR_RETIRE)
		return SEALED_ANCHOR_RETIRED;
	return SEALED_ANCHOR_OK;
}

static int sign_quote(const struct quote_order *order,
		      const struct sealed_register *value,
		      struct sealed_quote *reply)
{
	const struct sealer_keys *keys = sealer_keys();

	sealed_preamble_set(&reply->preamble, SEALED_QUOTE_MAGIC,
			    SEALED_ANCHOR_REPLY, SEALED_QUOTE_CALL,
			    SEALED_ANCHOR_OK);
	memcpy(reply->uuid, order->uuid, sizeof(reply->uuid));
	reply->nonce_size = min_t(u8, order->nonce_size, sizeof(reply->nonce));
	memcpy(reply->nonce, order->nonce, reply->nonce_size);
	sealed_register_encode(value, reply->value);
	reply->ticket = keys->ticket;
	memcpy(reply->mrenclave, keys->self.mrenclave, ESGX_HASH_BYTES);
	memcpy(reply->mrsigner, keys->self.mrsigner, ESGX_HASH_BYTES);
	return sealed_sign(&keys->service.identity, reply,
			   SEALED_QUOTE_SIGNED_BYTES, reply->signature);
}

static void quote(struct sealer_remote *remote, const struct quote_order *order,
		  struct sealed_quote *reply)
{
	struct sealed_record record;

	if (!remote->store.load(&remote->store, order->uuid, &record)) {
		enum sealed_anchor_status status = may_quote(&record);

		if (status)
			sealed_quote_refuse(reply, status);
		else if (sign_quote(order, &record.value, reply))
			remote->failure = SEALER_FAILED;
	}
	sealed_wipe(&record, sizeof(record));
}

/* The parser is never resumed, so @job holds still. */
static enum sealer_outcome serve_syscall(struct sealer_mailbox *mailbox,
					 u64 number,
					 const struct parser_job *job)
{
	union sealer_message reply = {};
	struct sealer_remote remote;

	sealer_remote_init(&remote, mailbox);
	if (number == PARSER_SYS_HANDLE)
		handle(&remote, &job->request.anchor, &reply.anchor);
	else if (number == PARSER_SYS_QUOTE)
		quote(&remote, &job->quote, &reply.quote);
	else if (number == ESGX_SYS_EXIT)
		reply = job->reply;
	else
		return SEALER_PARSER_FAULT;

	if (!remote.failure)
		mailbox->message = reply;
	return remote.failure;
}

static enum sealer_outcome serve(struct sealer_mailbox *mailbox)
{
	struct parser_job *job;
	struct esgx_regs regs;

	if (!sealer_keys())
		return SEALER_NO_CREDENTIALS;

	/* The job lies at the top of the parser's stack. */
	esgx_user_prepare(&regs, 0);
	regs.rdi = regs.rsp -= sizeof(*job);
	job = (struct parser_job *)regs.rdi;
	esgx_copy_in(&job->request, &mailbox->message, sizeof(job->request));
	memset(&job->reply, 0, sizeof(job->reply));

	esgx_enclu(ESGX_ESETTIMER, TIME_LIMIT, 0, 0);
	switch (esgx_user_run(&regs)) {
	case ESGX_EVENT_SYSCALL:
		return serve_syscall(mailbox, regs.rax, job);
	case ESGX_EVENT_TIMER:
		return SEALER_PARSER_TIMEOUT;
	default:
		return SEALER_PARSER_FAULT;
	}
}

u64 esgx_main(u64 call, u64 address)
{
	struct sealer_mailbox *mailbox =
		esgx_host_memory(address, sizeof(*mailbox));

	if (mailbox && call == SEALER_ATTEST)
		return sealer_attest(mailbox);
	if (mailbox && call == SEALER_ACCEPT)
		return sealer_accept(mailbox);
	if (mailbox && call == SEALER_SERVE)
		return serve(mailbox);
	return SEALER_BAD_CALL;
}
