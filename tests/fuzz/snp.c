// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The verifier of SEV-SNP reports. An input is a policy's text, and also a
 * report and two files of certificates, with a NUL between those.
 */
#include <stdio.h>
#include <stdlib.h>

#include "userspace/anchor/attest/verify.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* The fuzzer cannot sign, so the seed's is the only one that may pass. */
static struct sealed_snp_report signed_report;
static bool has_passed;

__attribute__((destructor)) static void check_reach(void)
{
	if (!has_passed)
		puts("never succeeded: a report");
}

static void read_policy(const u8 *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct sealed_snp_policy policy = {}, again = {};
	char printed[SEALED_SNP_TCB_TEXT_BYTES];
	struct sealed_snp_tcb tcb = {};

	sealed_snp_policy_add_measurement(&policy, text);
	if (!sealed_snp_policy_add_floor(&policy, text)) {
		while (!policy.has_floor[tcb.family])
			tcb.family++;
		memcpy(tcb.levels, policy.floors[tcb.family],
		       sizeof(tcb.levels));
		sealed_assert(!sealed_snp_policy_add_floor(
			&again, sealed_snp_tcb_format(&tcb, printed)));
		sealed_assert(!memcmp(policy.floors, again.floors,
				      sizeof(again.floors)));
	}
	free(text);
}

static void add(struct sealed_snp_certificates *all, const u8 *start,
		const u8 *end)
{
	BIO *input = BIO_new_mem_buf(start, end - start);

	sealed_snp_certificates_add(all, input);
	BIO_free(input);
}

static void judge(const struct sealed_snp_certificates *all,
		  const struct sealed_snp_report *report)
{
	struct sealed_snp_policy policy = {
		.measurement_count = 1,
		.has_floor[SEALED_SNP_TEST] = true,
		.allows_development = true,
	};
	struct sealed_snp_tcb tcb = { SEALED_SNP_TURIN, { 1, 3, 2, 8, 200 } };
	enum sealed_snp_verdict verdict;

	/* A changed certificate fails its chain before these would read it. */
	for (int i = 0; i < sk_X509_num(all->signers); i++)
		sealed_snp_certifies_tcb(sk_X509_value(all->signers, i), &tcb);

	memcpy(policy.measurements, report->measurement,
	       sizeof(report->measurement));
	verdict = sealed_snp_verify(all, &policy, report, report->data,
				    time(NULL), &tcb);
	if (!sealed_snp_is_authentic(verdict))
		return;
	if (!has_passed)
		signed_report = *report;
	has_passed = true;
	sealed_assert(!verdict && tcb.family == SEALED_SNP_TEST &&
		      !memcmp(report, &signed_report, sizeof(*report)));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const size_t report_bytes = sizeof(struct sealed_snp_report);
	struct sealed_snp_certificates all;
	const u8 *split;

	read_policy(data, size);
	if (size <= report_bytes)
		return 0;
	split = memchr(data + report_bytes, 0, size - report_bytes);
	if (!split)
		return 0;
	sealed_assert(!sealed_snp_certificates_init(&all));
	add(&all, data + report_bytes, split);
	add(&all, split + 1, data + size);
	judge(&all, (const void *)data);
	sealed_snp_certificates_free(&all);
	return 0;
}
