// SPDX-License-Identifier: GPL-2.0-or-later
#include "relay.h"

#include <limits.h>
#include <stdio.h>

#include "userspace/platform/daemon.h"

/* The timer also ends a good parser, if the host takes the CPU away just then. */
#define PARSER_ATTEMPTS 3

/* relay_exchange() has said why the counter is silent. */
static const char *const complaints[] = {
	[SEALER_BAD_CALL] =
		"the enclave does not know this call: reinstall its image",
	[SEALER_FAILED] = "the enclave's cryptography failed",
	[SEALER_PARSER_FAULT] = "the enclave's parser faulted",
	[SEALER_PARSER_TIMEOUT] = "the enclave's parser ran too long",
	[SEALER_COUNTER_UNAVAILABLE] = "the counter failed: see its log",
	[SEALER_COUNTER_DENIED] =
		"the anchor's settings have changed: attesting again",
	[SEALER_COUNTER_FALSE] = "the counter's reply is old or not authentic",
	[SEALER_RECORD_NEWER] =
		"a newer enclave has sealed this volume's record: upgrade this one",
	[SEALER_RECORD_FALSE] =
		"this volume's record is damaged, or sealed to another signer",
};

static int load(struct esgx_enclave *enclave, const char *folder,
		const char *name)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX)
		return esgx_load(enclave, path);
	sealed_daemon_log("%s: %s", folder, strerror(ENAMETOOLONG));
	return -ENAMETOOLONG;
}

int relay_open(struct relay *relay, const char *images, const char *anchor)
{
	int error;

	memset(relay, 0, sizeof(*relay));
	relay->sealer.fd = relay->platform.fd = -1;
	relay->anchor = anchor;
	error = sealed_link_create(anchor, 0, &relay->link);
	if (error)
		sealed_daemon_log("--anchor %s: %s", anchor,
				  sealed_socket_explain(error));
	else
		error = load(&relay->platform, images, "platform.esgx");
	if (!error)
		error = load(&relay->sealer, images, "sealer.esgx");
	if (error)
		relay_close(relay);
	return error;
}

void relay_close(struct relay *relay)
{
	esgx_unload(&relay->sealer);
	esgx_unload(&relay->platform);
	sealed_link_destroy(relay->link);
	relay->link = NULL;
}

int relay_exchange(struct relay *relay, const void *request,
		   size_t request_size, void *reply, size_t reply_size,
		   u8 retry_status)
{
	const struct sealed_preamble *preamble = reply;
	int error = sealed_link_call(relay->link, request, request_size, reply,
				     reply_size);

	if (!error && preamble->status == retry_status) {
		sealed_link_reset(relay->link);
		error = -EAGAIN;
	}
	if (error && !relay->is_link_down)
		sealed_daemon_log_limited("waiting for the anchor at %s: %s",
					  relay->anchor,
					  error == -EAGAIN ?
						  "it fails; see its log" :
						  sealed_socket_explain(error));
	if (!error && relay->is_link_down)
		sealed_daemon_log_limited("the anchor answers");
	relay->is_link_down = error;
	return error;
}

static u8 *hint_for(struct relay *relay, const u8 *uuid)
{
	return relay
		->hints[sealed_checksum(uuid, SEALED_UUID_BYTES) % RELAY_HINTS];
}

static int receive_parcels(struct relay *relay,
			   const struct sealed_counter_message *reply)
{
	u8 count = reply->preamble.reserved[SEALED_COUNTER_PARCELS];

	relay->parcel_count = min_t(u8, count, SEALED_MAX_PARCELS);
	return sealed_link_receive(relay->link, relay->parcels,
				   relay->parcel_count *
					   sizeof(*relay->parcels));
}

static int ask_counter(struct relay *relay)
{
	struct sealed_counter_message *message = &relay->mailbox.counter, reply;
	u8 call = message->preamble.call;
	struct sealed_parcel *end = relay->parcels + relay->parcel_count;
	size_t before = call == SEALED_COUNTER_CARRY ? relay->parcel_count : 0;
	int error;

	/* In one piece, which the link can send again to the next address. */
	memcpy(end, message, sizeof(*message));
	error = relay_exchange(relay, end - before,
			       before * sizeof(*end) + sizeof(*message), &reply,
			       sizeof(reply), SEALED_ANCHOR_UNAVAILABLE);
	if (!error && call == SEALED_COUNTER_FETCH)
		error = receive_parcels(relay, &reply);
	if (error)
		return error;
	if (reply.preamble.status == SEALED_ANCHOR_OK)
		memcpy(hint_for(relay, message->uuid), reply.record,
		       sizeof(reply.record));
	*message = reply;
	return 0;
}

int relay_serve(struct relay *relay)
{
	struct sealer_mailbox *mailbox = &relay->mailbox;
	struct esgx_thread *thread = &relay->sealer.threads[0];
	int left, attempts = PARSER_ATTEMPTS;

	memcpy(mailbox->hint, hint_for(relay, mailbox->message.anchor.uuid),
	       sizeof(mailbox->hint));
	do
		left = esgx_call(thread, SEALER_SERVE, (uintptr_t)mailbox);
	while (left == ESGX_LEFT_RETURN &&
	       thread->value == SEALER_PARSER_TIMEOUT && --attempts);
	while (left == ESGX_LEFT_YIELD)
		left = esgx_call(thread, ask_counter(relay) != 0, 0);
	if (left < 0) {
		sealed_daemon_log("the sealing enclave has crashed: %s",
				  strerror(-left));
		return left;
	}

	/* After a stray reply, the stream would stay one message behind. */
	if (thread->value == SEALER_COUNTER_FALSE)
		sealed_link_reset(relay->link);
	if (thread->value == SEALER_COUNTER_DENIED)
		relay->is_provisioned = false;
	if (thread->value < ARRAY_SIZE(complaints) && complaints[thread->value])
		sealed_daemon_log_limited("dropped a request: %s",
					  complaints[thread->value]);
	return thread->value;
}
