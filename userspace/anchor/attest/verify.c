// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify.h"

#include <openssl/ec.h>
#include <openssl/err.h>

static const struct {
	const char *name, *text;
} verdicts[] = {
	[SEALED_SNP_OK] = { "ok", "accepted" },
	[SEALED_SNP_UNSUPPORTED] = {
		"unsupported",
		"this is not a report of version 2 to 5 that a VCEK or VLEK signed with ECDSA P-384",
	},
	[SEALED_SNP_NO_CERTIFICATE] = {
		"no-certificate",
		"no certificate is for this chip: add its VCEK, or its cloud's VLEK",
	},
	[SEALED_SNP_BROKEN_CHAIN] = {
		"broken-chain",
		"the VCEK or VLEK does not lead to a root: add its family's ARK, and the ASK or ASVK",
	},
	[SEALED_SNP_EXPIRED] = {
		"expired",
		"a certificate has expired or is not yet valid: check the clock, or get a new one",
	},
	[SEALED_SNP_UNCERTIFIED_TCB] = {
		"uncertified-tcb",
		"no valid certificate is for the reported TCB: each update of the firmware needs a new VCEK or VLEK",
	},
	[SEALED_SNP_FALSE_SIGNATURE] = {
		"false-signature",
		"the report was changed, or no certified key signed it",
	},
	[SEALED_SNP_DEVELOPMENT] = {
		"development",
		"the root is not AMD's, so no hardware vouches for this guest: if that is acceptable, give --allow-development-platform",
	},
	[SEALED_SNP_DEBUG] = {
		"debug",
		"the host can read this guest: launch it with a policy that forbids debugging",
	},
	[SEALED_SNP_MIGRATION] = {
		"migration",
		"a migration agent could export this guest: launch it with a policy that forbids one",
	},
	[SEALED_SNP_OTHER_VMPL] = {
		"vmpl",
		"the report is not from VMPL 0, so the measured code may not have asked for it",
	},
	[SEALED_SNP_OLD_TCB] = {
		"old-tcb",
		"the TCB is below min-tcb, or its family has none: update the host and launch the guest again, or change min-tcb",
	},
	[SEALED_SNP_OTHER_MEASUREMENT] = {
		"measurement",
		"the guest was launched from another image: if you trust that one, add its measurement",
	},
	[SEALED_SNP_OTHER_DATA] = {
		"report-data",
		"the report has other data, and so may be old: ask for a new one",
	},
};

const char *sealed_snp_verdict_name(enum sealed_snp_verdict verdict)
{
	return verdicts[verdict].name;
}

const char *sealed_snp_explain(enum sealed_snp_verdict verdict)
{
	return verdicts[verdict].text;
}

static bool is_supported(const struct sealed_snp_report *report)
{
	u32 version = sealed_get32(report->version);

	return version >= SEALED_SNP_MIN_VERSION &&
	       version <= SEALED_SNP_MAX_VERSION &&
	       sealed_get32(report->algorithm) ==
		       SEALED_SNP_ECDSA_P384_SHA384 &&
	       sealed_snp_signer(report) <= SEALED_SNP_VLEK &&
	       sealed_is_zero(report->padding, sizeof(report->padding));
}

/* Returns the size of the DER at @der, or 0 or less. */
static int encode_signature(const struct sealed_snp_report *report, u8 **der)
{
	BIGNUM *r = BN_lebin2bn(report->r, sizeof(report->r), NULL);
	BIGNUM *s = BN_lebin2bn(report->s, sizeof(report->s), NULL);
	ECDSA_SIG *signature = ECDSA_SIG_new();
	int size = 0;

	if (signature && ECDSA_SIG_set0(signature, r, s)) {
		size = i2d_ECDSA_SIG(signature, der);
	} else {
		BN_free(r);
		BN_free(s);
	}
	ECDSA_SIG_free(signature);
	return size;
}

static bool is_signed_by(const struct sealed_snp_report *report, X509 *signer)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	u8 *der = NULL;
	int size = encode_signature(report, &der);
	bool valid = context && size > 0 &&
		     EVP_DigestVerifyInit(context, NULL, EVP_sha384(), NULL,
					  X509_get0_pubkey(signer)) == 1 &&
		     EVP_DigestVerify(context, der, size, (const u8 *)report,
				      offsetof(typeof(*report), r)) == 1;

	OPENSSL_free(der);
	EVP_MD_CTX_free(context);
	return valid;
}

static enum sealed_snp_verdict
try_signer(const struct sealed_snp_certificates *certificates, X509 *signer,
	   const struct sealed_snp_report *report, time_t now,
	   struct sealed_snp_tcb *tcb)
{
	enum sealed_snp_family family;
	int result;

	if (!sealed_snp_certifies_chip(signer, report))
		return SEALED_SNP_NO_CERTIFICATE;
	result = sealed_snp_check_chain(certificates, signer, now, &family);
	if (result == X509_V_ERR_CERT_HAS_EXPIRED ||
	    result == X509_V_ERR_CERT_NOT_YET_VALID)
		return SEALED_SNP_EXPIRED;
	if (result != X509_V_OK)
		return SEALED_SNP_BROKEN_CHAIN;
	/* Else the key of a broken firmware could claim to be a mended one. */
	*tcb = sealed_snp_tcb_decode(family, report->reported_tcb);
	if (!sealed_snp_certifies_tcb(signer, tcb))
		return SEALED_SNP_UNCERTIFIED_TCB;
	if (!is_signed_by(report, signer))
		return SEALED_SNP_FALSE_SIGNATURE;
	return SEALED_SNP_OK;
}

/* A chip gathers certificates over time. The one that gets furthest explains. */
static enum sealed_snp_verdict
authenticate(const struct sealed_snp_certificates *certificates,
	     const struct sealed_snp_report *report, time_t now,
	     struct sealed_snp_tcb *tcb)
{
	enum sealed_snp_verdict furthest = SEALED_SNP_NO_CERTIFICATE;

	for (int i = 0; i < sk_X509_num(certificates->signers); i++) {
		enum sealed_snp_verdict verdict = try_signer(
			certificates, sk_X509_value(certificates->signers, i),
			report, now, tcb);

		ERR_clear_error();
		if (!verdict)
			return SEALED_SNP_OK;
		if (verdict > furthest)
			furthest = verdict;
	}
	return furthest;
}

static void lower(struct sealed_snp_tcb *tcb, const u8 *bytes)
{
	struct sealed_snp_tcb other = sealed_snp_tcb_decode(tcb->family, bytes);

	for (int part = 0; part < SEALED_SNP_PARTS; part++)
		tcb->levels[part] =
			min_t(u8, tcb->levels[part], other.levels[part]);
}

static bool meets_floor(const struct sealed_snp_policy *policy,
			const struct sealed_snp_tcb *tcb)
{
	for (int part = 0; part < SEALED_SNP_PARTS; part++)
		if (tcb->levels[part] < policy->floors[tcb->family][part])
			return false;
	return policy->has_floor[tcb->family];
}

static bool is_trusted_image(const struct sealed_snp_policy *policy,
			     const struct sealed_snp_report *report)
{
	for (unsigned int i = 0; i < policy->measurement_count; i++)
		if (!memcmp(policy->measurements[i], report->measurement,
			    sizeof(report->measurement)))
			return true;
	return false;
}

enum sealed_snp_verdict
sealed_snp_verify(const struct sealed_snp_certificates *certificates,
		  const struct sealed_snp_policy *policy,
		  const struct sealed_snp_report *report, const u8 *data,
		  time_t now, struct sealed_snp_tcb *tcb)
{
	u64 allowed = sealed_get64(report->policy);
	enum sealed_snp_verdict verdict;

	if (!is_supported(report))
		return SEALED_SNP_UNSUPPORTED;
	verdict = authenticate(certificates, report, now, tcb);
	if (verdict)
		return verdict;
	/* An update under a running guest does not undo what was done to it. */
	lower(tcb, report->launch_tcb);
	lower(tcb, report->committed_tcb);
	lower(tcb, report->current_tcb);

	if (tcb->family == SEALED_SNP_TEST && !policy->allows_development)
		return SEALED_SNP_DEVELOPMENT;
	if (allowed & SEALED_SNP_POLICY_DEBUG)
		return SEALED_SNP_DEBUG;
	if (allowed & SEALED_SNP_POLICY_MIGRATION)
		return SEALED_SNP_MIGRATION;
	if (sealed_get32(report->vmpl))
		return SEALED_SNP_OTHER_VMPL;
	if (!meets_floor(policy, tcb))
		return SEALED_SNP_OLD_TCB;
	if (!is_trusted_image(policy, report))
		return SEALED_SNP_OTHER_MEASUREMENT;
	if (!data || memcmp(report->data, data, sizeof(report->data)) != 0)
		return SEALED_SNP_OTHER_DATA;
	return SEALED_SNP_OK;
}
