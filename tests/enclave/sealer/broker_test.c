// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The broker's judgement and its trust file, with no monitor: the test holds a
 * platform key of its own, and so can report what no true monitor would.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "userspace/anchor/daemon/broker.h"
#include "userspace/platform/trust.h"

#include <cmocka.h>

#define SIGNER_BYTE 0x5a
#define SIGNER \
	"5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a"
#define ATTRIBUTES (ESGX_ATTR_INIT | ESGX_ATTR_MODE64BIT)

static char folder[] = "/tmp/broker-test-XXXXXX";
static struct anchord_identity identity = { .state_dir = folder };
static struct sealed_keypair platform, exchange;
static struct sealed_broker_request good;

static void restart_with_version(unsigned int min_version)
{
	FILE *file = fopen(SEALED_TRUST_FILE, "w");
	u8 digest[SEALED_DIGEST_BYTES];

	assert_non_null(file);
	sealed_sha256(platform.public_key, SEALED_PUBLIC_KEY_BYTES, digest);
	fprintf(file, "signer " SIGNER "\nmin-version %u\nplatform ",
		min_version);
	for (size_t i = 0; i < sizeof(digest); i++)
		fprintf(file, "%02x", digest[i]);
	assert_int_equal(fclose(file), 0);
	assert_int_equal(anchord_broker_protocol.start(&identity), 0);
}

static void describe(struct esgx_report_body *body, u16 product, u64 attribute)
{
	*body = (struct esgx_report_body){ .attributes = ATTRIBUTES | attribute,
					   .isv_prod_id = product,
					   .isv_svn = 3 };
	memset(body->mrsigner, SIGNER_BYTE, ESGX_HASH_BYTES);
}

static int setup(void **state)
{
	struct esgx_platform_report *report = &good.platform;
	u8 secret[SEALED_KEY_BYTES];

	identity.allow_development_platform = true;
	restart_with_version(3);

	sealed_preamble_set(&good.preamble, SEALED_BROKER_MAGIC,
			    SEALED_ANCHOR_REQUEST, SEALED_BROKER_RELEASE, 0);
	report->version = ESGX_PLATFORM_REPORT_VERSION;
	report->platform = ESGX_PLATFORM_DEVELOPMENT;
	describe(&report->enclave, SEALED_PRODUCT_PLATFORM,
		 ESGX_ATTR_PROVISIONKEY);
	describe(&good.sealer, SEALED_PRODUCT_SEALER, ESGX_ATTR_RUNTIME);
	memcpy(report->platform_key, platform.public_key, ESGX_POINT_BYTES);
	memcpy(report->monitor_key, exchange.public_key, ESGX_POINT_BYTES);
	memcpy(good.exchange_key, exchange.public_key, ESGX_POINT_BYTES);
	sealed_sha256(good.exchange_key, ESGX_POINT_BYTES, good.sealer.data);
	sealed_hkdf(identity.secret, NULL, "dm-sealed monitor", secret);
	return sealed_hkdf(secret, NULL, ESGX_PROVISION_ID_INFO,
			   report->provision_id);
}

/* As the platform enclave and the monitor would. */
static void quote(struct sealed_broker_request *request)
{
	struct esgx_platform_report *report = &request->platform;

	sealed_sha256(&request->sealer, sizeof(request->sealer),
		      report->enclave.data);
	assert_int_equal(sealed_sign(&platform, report,
				     offsetof(typeof(*report), signature),
				     report->signature),
			 0);
}

static int ask(const struct sealed_broker_request *request)
{
	struct sealed_broker_reply reply = {};

	anchord_broker_protocol.handle(&identity, NULL, request, &reply);
	assert_int_equal(sealed_is_zero(reply.padding, sizeof(reply.padding)),
			 reply.preamble.status != SEALED_BROKER_OK);
	return reply.preamble.status;
}

/* A true quote of @good, with @change made to it first. */
#define EXPECT(status, change)                                           \
	do {                                                             \
		struct sealed_broker_request request = good;             \
                                                                         \
		(void)(request.change);                                  \
		quote(&request);                                         \
		assert_int_equal(ask(&request), SEALED_BROKER_##status); \
	} while (0)

static void judges_enclaves(void **state)
{
	EXPECT(OK, sealer.isv_svn = 4);
	EXPECT(OLD_VERSION, sealer.isv_svn = 2);
	EXPECT(OLD_VERSION, platform.enclave.isv_svn = 2);
	EXPECT(OTHER_SIGNER, sealer.mrsigner[31] ^= 1);
	EXPECT(OTHER_SIGNER, platform.enclave.mrsigner[0] ^= 1);
	EXPECT(DEBUG, sealer.attributes |= ESGX_ATTR_DEBUG);
	EXPECT(DEBUG, platform.enclave.attributes |= ESGX_ATTR_DEBUG);
	EXPECT(OTHER_ENCLAVE, sealer.attributes |= ESGX_ATTR_CLONE);
	EXPECT(OTHER_ENCLAVE, sealer.isv_prod_id = SEALED_PRODUCT_PLATFORM);
	EXPECT(OTHER_ENCLAVE, platform.enclave.isv_prod_id = 7);
}

static void judges_monitors(void **state)
{
	EXPECT(OTHER_PLATFORM, platform.platform_key[9] ^= 1);
	EXPECT(UNSUPPORTED, platform.platform = 2);
	EXPECT(OTHER_SECRET, platform.provision_id[0] ^= 1);
	memset(good.platform.provision_id, 0, ESGX_HASH_BYTES);
	EXPECT(OTHER_SECRET, preamble.call = SEALED_BROKER_RELEASE);
	EXPECT(OK, preamble.call = SEALED_BROKER_PROVISION);

	identity.allow_development_platform = false;
	EXPECT(DEVELOPMENT, preamble.call = SEALED_BROKER_PROVISION);
}

static void covers_every_byte(void **state)
{
	u8 *bytes = (u8 *)&good;

	quote(&good);
	for (size_t i = 0; i < sizeof(good); i++) {
		bytes[i] ^= 0x10;
		assert_int_not_equal(ask(&good), SEALED_BROKER_OK);
		bytes[i] ^= 0x10;
	}
	assert_int_equal(ask(&good), SEALED_BROKER_OK);
}

static void revokes_credentials(void **state)
{
	struct sealed_ticket old = { { ESGX_PLATFORM_DEVELOPMENT }, { 3 }, {} };
	struct sealed_ticket new = { { ESGX_PLATFORM_DEVELOPMENT }, { 4 }, {} };
	u8 old_key[SEALED_KEY_BYTES], new_key[SEALED_KEY_BYTES];

	assert_int_equal(anchord_counter_key(&identity, &old, old_key), 0);
	restart_with_version(4);
	assert_int_equal(anchord_counter_key(&identity, &old, new_key),
			 -EACCES);
	assert_int_equal(anchord_counter_key(&identity, &new, new_key), 0);
	assert_memory_not_equal(old_key, new_key, sizeof(new_key));

	identity.allow_development_platform = false;
	assert_int_equal(anchord_counter_key(&identity, &new, new_key),
			 -EACCES);
}

static bool restart_changes_key(void)
{
	struct sealed_ticket ticket = { { ESGX_PLATFORM_DEVELOPMENT },
					{ 3 },
					{} };
	u8 before[SEALED_KEY_BYTES], after[SEALED_KEY_BYTES];

	assert_int_equal(anchord_counter_key(&identity, &ticket, before), 0);
	restart_with_version(3);
	assert_int_equal(anchord_counter_key(&identity, &ticket, after), 0);
	return !sealed_equal(before, after, sizeof(after));
}

static void follows_settings(void **state)
{
	assert_false(restart_changes_key());
	identity.service.admin[1] ^= 1;
	assert_true(restart_changes_key());
	identity.service.token[0] ^= 1;
	assert_true(restart_changes_key());
	assert_int_equal(sealed_keypair_generate(&platform), 0);
	assert_true(restart_changes_key());
}

static const char *refuse_other(void *context, const char *keyword,
				const char *value)
{
	return "unknown";
}

static void reads_trust_files(void **state)
{
	static const struct {
		const char *text;
		int bad_line;
	} cases[] = {
		{ "# ours\r\n\r\n\tsigner  " SIGNER " # 2026\r\nmin-version 08",
		  -1 },
		{ "signer " SIGNER "\n", 0 },
		{ "min-version 8\nsigner " SIGNER "5a", 2 },
		{ "min-version 8\nsigner 5a", 2 },
		{ "signer " SIGNER "\nsigner " SIGNER, 2 },
		{ "min-version 65536", 1 },
		{ "min-version -1", 1 },
		{ "min-version 1 2", 1 },
		{ "\nplatfrom " SIGNER, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = strdup(cases[i].text);
		struct sealed_trust trust;
		unsigned int line;
		bool is_bad = sealed_trust_parse(text, &trust, &line,
						 refuse_other, NULL);

		free(text);
		assert_int_equal(is_bad ? (int)line : -1, cases[i].bad_line);
		assert_true(is_bad || trust.min_version == 8);
	}
}

#define TEST(title, function)                                                 \
	{                                                                     \
		.name = (title), .test_func = (function), .setup_func = setup \
	}

int main(void)
{
	const struct CMUnitTest broker[] = {
		TEST("the broker judges signer, version and attributes",
		     judges_enclaves),
		TEST("the broker judges the platform and its secret",
		     judges_monitors),
		TEST("no byte of a request can change", covers_every_byte),
		TEST("the counter drops an enclave that is no longer trusted",
		     revokes_credentials),
		TEST("a new admin key, token or platform ends old credentials",
		     follows_settings),
		TEST("a trust file is read as typed, or refused by line",
		     reads_trust_files),
	};
	int failures;

	if (!mkdtemp(folder) || chdir(folder) ||
	    sealed_random(identity.secret, sizeof(identity.secret)) ||
	    sealed_keypair_generate(&platform) ||
	    sealed_keypair_generate(&exchange))
		return EXIT_FAILURE;
	failures = cmocka_run_group_tests(broker, NULL, NULL);
	unlink(SEALED_TRUST_FILE);
	unlink("enclave.pub");
	rmdir(folder);
	return failures;
}
