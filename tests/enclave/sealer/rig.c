// SPDX-License-Identifier: GPL-2.0-or-later
#include "rig.h"

#include <stdio.h>

struct rig rig;

int __real_sealed_link_call(struct sealed_link *link, const void *request,
			    size_t request_size, void *reply,
			    size_t reply_size);
int __wrap_sealed_link_call(struct sealed_link *link, const void *request,
			    size_t request_size, void *reply,
			    size_t reply_size);

int __wrap_sealed_link_call(struct sealed_link *link, const void *request,
			    size_t request_size, void *reply, size_t reply_size)
{
	size_t size = request_size % sizeof(struct sealed_parcel);
	const u8 *message = (const u8 *)request + request_size - size;
	bool is_for_counter = !memcmp(message, SEALED_COUNTER_MAGIC, 4);
	int error;

	if (is_for_counter) {
		memcpy(&rig.request, message, size);
		rig.exchanges++;
		if (rig.instead)
			return rig.instead(reply);
	}
	error = __real_sealed_link_call(link, request, request_size, reply,
					reply_size);
	if (is_for_counter && !error) {
		memcpy(&rig.reply, reply, reply_size);
		if (rig.alter)
			rig.alter(reply);
	}
	return error;
}

int rig_setup(void **state)
{
	rig = (struct rig){ .relay = { .sealer.fd = -1, .platform.fd = -1 } };
	return sealed_link_create(ENCLAVED, RIG_TIMEOUT_MS, &rig.honest) ||
	       sealed_link_create(ANCHOR, RIG_TIMEOUT_MS, &rig.anchor) ||
	       client_enroll(&rig.volume, ENCLAVED, STATE "enclave.pub");
}

int rig_teardown(void **state)
{
	struct client *volume = &rig.volume;
	bool failed = client_call(volume, rig.honest, SEALED_ANCHOR_READ) ||
		      client_call(volume, rig.honest, SEALED_ANCHOR_ADVANCE);

	relay_close(&rig.relay);
	sealed_link_destroy(rig.honest);
	sealed_link_destroy(rig.anchor);
	return failed;
}

void rig_load(const char *folder)
{
	char path[128];

	snprintf(path, sizeof(path), IMAGES "%s", folder);
	relay_close(&rig.relay);
	assert_int_equal(relay_open(&rig.relay, path, ANCHOR), 0);
	/* A slow machine must not pass for a silent counter. */
	sealed_link_destroy(rig.relay.link);
	assert_int_equal(
		sealed_link_create(ANCHOR, RIG_TIMEOUT_MS, &rig.relay.link), 0);
}

void rig_start(const char *folder)
{
	rig_load(folder);
	assert_int_equal(relay_provision(&rig.relay), 0);
}

void rig_serve(const struct sealed_anchor_message *request,
	       enum sealer_outcome outcome)
{
	struct sealed_anchor_message *message =
		&rig.relay.mailbox.message.anchor;

	*message = *request;
	assert_int_equal(relay_serve(&rig.relay), outcome);
	if (outcome)
		assert_memory_equal(message, request, sizeof(*request));
}

enum sealed_anchor_status rig_send(const struct sealed_anchor_message *request)
{
	rig_serve(request, SEALER_OK);
	return sealed_anchor_check(request, &rig.relay.mailbox.message.anchor,
				   rig.volume.key, &rig.volume.value);
}

enum sealed_anchor_status rig_call(enum sealed_anchor_call call)
{
	struct sealed_anchor_message request;

	client_build(&rig.volume, call, &request);
	return rig_send(&request);
}

void rig_hint(const u8 record[SEALED_COUNTER_RECORD_BYTES])
{
	for (size_t i = 0; i < RELAY_HINTS; i++)
		memcpy(rig.relay.hints[i], record, sizeof(rig.relay.hints[i]));
}

int main(void)
{
	return !!(run_history_tests() + run_cargo_tests() + run_key_tests() +
		  run_parser_tests());
}
