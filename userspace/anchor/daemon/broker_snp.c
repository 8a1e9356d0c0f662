// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker_snp.h"

#include <openssl/sha.h>
#include <time.h>

#include "userspace/anchor/attest/verify.h"
#include "userspace/platform/keyfile.h"

/* Either way, since the clocks of a cluster differ. */
#define CHALLENGE_SECONDS 120

struct challenge {
	u8 seconds[8];
	u8 random[24];
	u8 mac[SEALED_DIGEST_BYTES];
};

ESGX_SIZE_IS(challenge, SEALED_ATTEST_CHALLENGE_BYTES);
ESGX_SIZE_IS(sealed_snp_report, SEALED_ATTEST_REPORT_BYTES);

static int challenge_mac(const struct anchord_identity *identity,
			 const struct challenge *challenge, u8 *mac)
{
	u8 key[SEALED_KEY_BYTES];
	int error;

	error = sealed_hkdf(identity->secret, NULL, "dm-sealed challenge", key);
	if (!error)
		error = sealed_hmac(key, challenge,
				    offsetof(struct challenge, mac), mac);
	sealed_wipe(key, sizeof(key));
	return error;
}

int anchord_snp_challenge(const struct anchord_identity *identity,
			  u8 bytes[SEALED_ATTEST_CHALLENGE_BYTES])
{
	struct challenge *challenge = (void *)bytes;
	int error = sealed_random(challenge->random, sizeof(challenge->random));

	sealed_put64(challenge->seconds, time(NULL));
	return error ?: challenge_mac(identity, challenge, challenge->mac);
}

static bool is_fresh(const struct anchord_identity *identity,
		     const struct challenge *challenge, u64 now)
{
	u64 issued = sealed_get64(challenge->seconds);
	u8 mac[SEALED_DIGEST_BYTES];

	return !challenge_mac(identity, challenge, mac) &&
	       sealed_equal(mac, challenge->mac, sizeof(mac)) &&
	       issued <= now + CHALLENGE_SECONDS &&
	       now <= issued + CHALLENGE_SECONDS;
}

/* As the SVSM specification has it: the nonce, then the manifest. */
static bool expect_data(const struct sealed_attest_request *request,
			u8 data[SEALED_SNP_DATA_BYTES])
{
	u8 bytes[sizeof(request->challenge) + ESGX_POINT_BYTES];

	memcpy(bytes, request->challenge, sizeof(request->challenge));
	memcpy(bytes + sizeof(request->challenge),
	       request->broker.platform.platform_key, ESGX_POINT_BYTES);
	return SHA512(bytes, sizeof(bytes), data) != NULL;
}

static enum sealed_broker_status refuse(const char *cause)
{
	sealed_daemon_log_limited("refused an SEV-SNP machine: %s", cause);
	return SEALED_BROKER_OTHER_MACHINE;
}

/* With what an operator needs to find a certificate, or to write a line. */
static enum sealed_broker_status
refuse_report(enum sealed_snp_verdict verdict,
	      const struct sealed_snp_report *report,
	      const struct sealed_snp_tcb *tcb)
{
	char first[2 * sizeof(report->chip_id) + 1];
	char second[SEALED_SNP_TCB_TEXT_BYTES];

	if (sealed_snp_is_authentic(verdict))
		sealed_daemon_log_limited(
			"refused an SEV-SNP machine: %s (measurement %s, TCB %s)",
			sealed_snp_explain(verdict),
			sealed_text_hex(report->measurement,
					sizeof(report->measurement), first),
			sealed_snp_tcb_format(tcb, second));
	else
		sealed_daemon_log_limited(
			"refused an SEV-SNP machine: %s (it claims chip %s, TCB %s)",
			sealed_snp_explain(verdict),
			sealed_text_hex(report->chip_id,
					sizeof(report->chip_id), first),
			sealed_text_hex(report->reported_tcb,
					sizeof(report->reported_tcb), second));
	return SEALED_BROKER_OTHER_MACHINE;
}

enum sealed_broker_status
anchord_snp_judge(const struct anchord_identity *identity,
		  const struct anchord_trust *trust,
		  const struct sealed_attest_request *request)
{
	const struct sealed_snp_report *report = (const void *)request->report;
	u8 data[SEALED_SNP_DATA_BYTES];
	enum sealed_snp_verdict verdict;
	struct sealed_snp_tcb tcb;
	time_t now = time(NULL);

	if (!trust->is_for_hardware && !identity->allow_development_platform)
		return refuse(
			"write " ANCHORD_HARDWARE_TRUST_FILE
			", or for an emulator give --allow-development-platform");
	if (!is_fresh(identity, (const void *)request->challenge, now))
		return SEALED_BROKER_STALE;
	if (!expect_data(request, data))
		return SEALED_BROKER_UNAVAILABLE;

	verdict = sealed_snp_verify(&trust->certificates, &trust->machines,
				    report, data, now, &tcb);
	if (sealed_snp_is_authentic(verdict) && !trust->is_for_hardware &&
	    tcb.family != SEALED_SNP_TEST)
		return refuse(
			"it is real, and this anchor's secrets are open to development platforms: use another anchor, with another enroll token");
	return verdict ? refuse_report(verdict, report, &tcb) :
			 SEALED_BROKER_OK;
}
