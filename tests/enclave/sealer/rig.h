/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the tests in the guest share. guest.sh runs sealed-anchord and an honest
 * sealed-enclaved. A test loads sealing enclaves of its own beside that, and so
 * stands where the guest's root does: between an enclave and the counter.
 */
#ifndef TESTS_ENCLAVE_RIG_H
#define TESTS_ENCLAVE_RIG_H

#include <setjmp.h>
#include <stdarg.h>

#include "enclave-svc/host/relay.h"
#include "tests/lib/enclave/client.h"

#include <cmocka.h>

#define ANCHOR "unix:/run/counter.sock"
#define ENCLAVED "unix:/run/enclave.sock"
#define STATE "/run/anchor/"
#define IMAGES "build/tests/enclave/"
#define RIG_TIMEOUT_MS 60000

struct rig {
	/* Enrolled through the honest service, anew for each test. */
	struct client volume;
	struct sealed_link *honest, *anchor;
	struct relay relay;

	/* The last exchange with the counter, and how many there have been. */
	struct sealed_counter_message request, reply;
	unsigned int exchanges;
	/* If set, these answer in the counter's place, or change its answer. */
	int (*instead)(struct sealed_counter_message *reply);
	void (*alter)(struct sealed_counter_message *reply);
};

extern struct rig rig;

int rig_setup(void **state);
/* Fails the test unless the honest service still commits. */
int rig_teardown(void **state);

#define RIG_TEST(title, function)                                       \
	{                                                               \
		.name = (title), .test_func = (function),               \
		.setup_func = rig_setup, .teardown_func = rig_teardown, \
	}

/* Replaces rig.relay with one for the images in IMAGES/@folder. */
void rig_load(const char *folder);
/* The same, and provisions it. */
void rig_start(const char *folder);

/* Gives @request to rig.relay, and expects @outcome. */
void rig_serve(const struct sealed_anchor_message *request,
	       enum sealer_outcome outcome);
/* The same for one that is answered. It updates rig.volume.value. */
enum sealed_anchor_status rig_send(const struct sealed_anchor_message *request);
/* Builds the request too. */
enum sealed_anchor_status rig_call(enum sealed_anchor_call call);
/* Makes @record the hint for every volume. */
void rig_hint(const u8 record[SEALED_COUNTER_RECORD_BYTES]);

int run_history_tests(void);
int run_cargo_tests(void);
int run_key_tests(void);
int run_parser_tests(void);

#endif
