// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol.h"

#include "broker.h"
#include "counter.h"

static const u8 *direct_volume(const void *request)
{
	const struct sealed_anchor_message *message = request;

	return message->uuid;
}

static bool direct_is_commit(const void *request)
{
	const struct sealed_anchor_message *message = request;

	return message->call == SEALED_ANCHOR_ADVANCE;
}

static bool direct_is_from(const struct anchord_identity *identity,
			   const struct anchord_member *member, bool trusted,
			   const void *request)
{
	const struct sealed_anchor_message *message = request;

	return member->route == SEALED_ROUTE_DIRECT &&
	       sealed_anchor_is_volume_call(message->call) &&
	       (trusted || !sealed_anchor_verify_mac(message, member->key));
}

static void direct_handle(const struct anchord_identity *identity,
			  struct sealed_store *store, const void *request,
			  void *reply)
{
	sealed_service_handle(&identity->service, store, request, reply);
}

static bool direct_gives_cargo(const void *reply)
{
	const struct sealed_anchor_message *message = reply;

	return message->call == SEALED_ANCHOR_FETCH && !message->status;
}

static void direct_unavailable(const void *request, void *reply)
{
	sealed_anchor_begin_reply(request, reply, SEALED_ANCHOR_UNAVAILABLE);
}

const struct anchord_protocol anchord_direct_protocol = {
	.framing = { SEALED_ANCHOR_MAGIC, SEALED_ANCHOR_MESSAGE_BYTES,
		     SEALED_ANCHOR_MESSAGE_BYTES },
	.volume = direct_volume,
	.is_from = direct_is_from,
	.is_commit = direct_is_commit,
	.handle = direct_handle,
	.gives_cargo = direct_gives_cargo,
	.unavailable = direct_unavailable,
};

const struct anchord_protocol *const anchord_protocols[] = {
	&anchord_direct_protocol, &anchord_broker_protocol,
	&anchord_attest_protocol, &anchord_counter_protocol,
	&anchord_quote_protocol,  NULL,
};

int anchord_protocols_start(const struct anchord_identity *identity)
{
	int error = 0;

	for (size_t i = 0; anchord_protocols[i] && !error; i++)
		if (anchord_protocols[i]->start)
			error = anchord_protocols[i]->start(identity);
	return error;
}
