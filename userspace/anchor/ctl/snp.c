// SPDX-License-Identifier: GPL-2.0-or-later
#include "snp.h"

#include <err.h>
#include <stdio.h>
#include <time.h>

#include "output.h"
#include "userspace/anchor/attest/verify.h"
#include "userspace/platform/keyfile.h"

/* With EXIT_PERMISSION, those of `sealedctl check-quote`. */
#define EXIT_STALE 6
#define EXIT_NOT_AUTHENTIC 9
#define EXIT_UNSUPPORTED 11

static struct {
	const char *certificates, *data, *date;
	const char **measurements, **floors;
	int allows_development;
} given;

/* clang-format off */
struct poptOption anchorctl_snp_options[] = {
	{ "certificates", 0, POPT_ARG_STRING, &given.certificates, 0,
	  "The folder with the ARK, the ASK and the VCEK or VLEK", "DIR" },
	{ "measurement", 0, POPT_ARG_ARGV, &given.measurements, 0,
	  "A launch measurement to accept; may be repeated", "HEX" },
	{ "min-tcb", 0, POPT_ARG_ARGV, &given.floors, 0,
	  "A family's lowest levels, as in milan:snp=24,microcode=219", "TCB" },
	{ "report-data", 0, POPT_ARG_STRING, &given.data, 0,
	  "The 64 bytes that the guest was to put in it", "HEX" },
	{ "date", 0, POPT_ARG_STRING, &given.date, 0,
	  "Judge the certificates as on this day (now)", "YYYY-MM-DD" },
	{ "allow-development-platform", 0, POPT_ARG_NONE,
	  &given.allows_development, 0, "Accept a root that is not AMD's", NULL },
	POPT_TABLEEND
};
/* clang-format on */

bool anchorctl_has_snp_options(void)
{
	return given.certificates || given.data || given.date ||
	       given.measurements || given.floors || given.allows_development;
}

static void add_each(struct sealed_snp_policy *policy, const char *option,
		     const char **texts,
		     const char *(*add)(struct sealed_snp_policy *policy,
					const char *text))
{
	for (; texts && *texts; texts++) {
		const char *problem = add(policy, *texts);

		if (problem)
			errx(EXIT_USAGE, "%s %s: %s", option, *texts, problem);
	}
}

static time_t read_date(void)
{
	struct tm day = {};
	const char *end;

	if (!given.date)
		return time(NULL);
	end = strptime(given.date, "%F", &day);
	if (!end || *end)
		errx(EXIT_USAGE, "--date takes YYYY-MM-DD, not '%s'",
		     given.date);
	return timegm(&day);
}

static void read_report(const char *path, struct sealed_snp_report *report)
{
	FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
	char text[4 * sizeof(*report)] = {};
	size_t size = file ? fread(text, 1, sizeof(text) - 1, file) : 0;

	if (!file || ferror(file))
		anchorctl_exit_errno(-errno, path);
	if (size == sizeof(*report))
		memcpy(report, text, size);
	else if (!feof(file) || strlen(text) != size ||
		 !sealed_snp_parse_hex(sealed_text_trim(text), report,
				       sizeof(*report)))
		errx(EXIT_USAGE,
		     "%s is no SEV-SNP report: expected %zu bytes, raw or in hexadecimal",
		     path, sizeof(*report));
	fclose(file);
}

static void add_text(json_object *object, const char *name, const char *text)
{
	json_object_object_add(object, name, json_object_new_string(text));
}

static void describe(json_object *object,
		     const struct sealed_snp_report *report,
		     const struct sealed_snp_tcb *tcb)
{
	char text[2 * sizeof(*report)];

	add_text(object, "signer",
		 sealed_snp_signer(report) == SEALED_SNP_VLEK ? "vlek" :
								"vcek");
	add_text(object, "tcb", sealed_snp_tcb_format(tcb, text));
	json_object_object_add(
		object, "vmpl",
		json_object_new_int64(sealed_get32(report->vmpl)));
	snprintf(text, sizeof(text), "0x%llx", sealed_get64(report->policy));
	add_text(object, "policy", text);
	add_text(object, "measurement",
		 sealed_text_hex(report->measurement,
				 sizeof(report->measurement), text));
	add_text(object, "report_data",
		 sealed_text_hex(report->data, sizeof(report->data), text));
	add_text(object, "host_data",
		 sealed_text_hex(report->host_data, sizeof(report->host_data),
				 text));
	add_text(object, "chip_id",
		 sealed_text_hex(report->chip_id, sizeof(report->chip_id),
				 text));
}

static int exit_code_of(enum sealed_snp_verdict verdict)
{
	if (verdict == SEALED_SNP_UNSUPPORTED)
		return EXIT_UNSUPPORTED;
	if (!sealed_snp_is_authentic(verdict))
		return EXIT_NOT_AUTHENTIC;
	if (verdict == SEALED_SNP_OTHER_DATA)
		return EXIT_STALE;
	return verdict ? EXIT_PERMISSION : 0;
}

/* An option that is left out fails its check, so a bare run only describes. */
static const char *explain(enum sealed_snp_verdict verdict)
{
	if (verdict == SEALED_SNP_OLD_TCB && !given.floors)
		return "say with --min-tcb which firmware you trust";
	if (verdict == SEALED_SNP_OTHER_MEASUREMENT && !given.measurements)
		return "say with --measurement which image you trust";
	if (verdict == SEALED_SNP_OTHER_DATA && !given.data)
		return "say with --report-data what you asked the guest to put in it";
	return sealed_snp_explain(verdict);
}

int anchorctl_check_report(const struct request *request)
{
	struct sealed_snp_policy policy = {
		.allows_development = given.allows_development,
	};
	struct sealed_snp_certificates certificates;
	char problem[SEALED_SNP_PROBLEM_BYTES];
	u8 data[SEALED_SNP_DATA_BYTES];
	enum sealed_snp_verdict verdict;
	struct sealed_snp_report report;
	struct sealed_snp_tcb tcb;
	time_t now = read_date();
	json_object *object;

	if (!given.certificates)
		errx(EXIT_USAGE, "check-report needs --certificates DIR");
	add_each(&policy, "--measurement", given.measurements,
		 sealed_snp_policy_add_measurement);
	add_each(&policy, "--min-tcb", given.floors,
		 sealed_snp_policy_add_floor);
	if (given.data && !sealed_snp_parse_hex(given.data, data, sizeof(data)))
		errx(EXIT_USAGE, "--report-data takes 128 hexadecimal digits");
	read_report(request->words[0], &report);
	if (sealed_snp_certificates_load(&certificates, given.certificates,
					 problem))
		errx(EXIT_USAGE, "%s", problem);

	verdict = sealed_snp_verify(&certificates, &policy, &report,
				    given.data ? data : NULL, now, &tcb);
	sealed_snp_certificates_free(&certificates);

	object = json_object_new_object();
	add_text(object, "verdict", sealed_snp_verdict_name(verdict));
	if (sealed_snp_is_authentic(verdict))
		describe(object, &report, &tcb);
	if (request->json)
		anchorctl_print_json(object);
	else
		anchorctl_print_fields(object);
	json_object_put(object);
	if (verdict)
		warnx("refused: %s", explain(verdict));
	return exit_code_of(verdict);
}
