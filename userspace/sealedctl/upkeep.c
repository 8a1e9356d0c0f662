// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that go through every block. */
#include "sealedctl.h"

static void put_findings(const struct sealed_findings *findings)
{
	put_number(report, "checked_bytes", findings->checked_bytes);
	put_number(report, "bad_bytes", findings->bad_bytes);
	put_number(report, "bad_metadata_blocks",
		   findings->bad_metadata_blocks);
	put_number(report, "damaged_bytes",
		   findings->bad_bytes - findings->unreadable_bytes);
	put_number(report, "damaged_metadata_blocks",
		   findings->bad_metadata_blocks -
			   findings->unreadable_metadata_blocks);
	put_number(report, "unreadable_bytes", findings->unreadable_bytes);
	put_number(report, "unreadable_metadata_blocks",
		   findings->unreadable_metadata_blocks);
	bad_ranges();
}

static int run_verify(struct sealed_handle *handle,
		      const struct arguments *args)
{
	struct sealed_findings findings;
	const struct sealed_status *status = &findings.status;
	const struct sealed_register *id = &status->anchored.id;
	int error = sealed_inspect(handle, args->device, &findings);

	if (!findings.are_known)
		return error;
	put_uuid(report, findings.uuid);
	put_number(report, "anchored_seq", id->sequence);
	put_hex(report, "root", id->digest, sizeof(id->digest));
	put_number(report, "size_bytes",
		   status->anchored.shape.size_blocks * SEALED_BLOCK_BYTES);
	put_features(report, status->anchored.sizing.features);
	put_text(report, "recovery", sealed_recovery_name(status->recovery));
	put_number(report, "replayed_records", status->replayed_records);
	put_flag(report, "headers_agree", findings.headers_agree);
	put_findings(&findings);
	return error;
}

const struct command verify_command = {
	.name = "verify",
	.operands = "DEVICE",
	.summary =
		"Check every block of a closed volume, and list the bad ranges",
	.example = "verify /backup/data.img --expect /trusted/data.evidence",
	.options = TAKES_VERIFY | O(JSON),
	.run = run_verify,
};

static int run_scrub(struct sealed_handle *handle, const struct arguments *args)
{
	struct sealed_findings findings;
	int error;

	progress_catch_interrupts();
	error = sealed_scrub(handle, args->name, &findings);
	if (findings.are_known) {
		put_flag(report, "complete", findings.is_complete);
		put_findings(&findings);
		put_number(report, "repaired_metadata_blocks",
			   findings.repaired_metadata_blocks);
		put_number(report, "reclaimed_bytes", findings.reclaimed_bytes);
	}
	return error;
}

const struct command scrub_command = {
	.name = "scrub",
	.operands = "NAME",
	.summary =
		"Check every block of an open volume, repair, and list the bad ranges",
	.example = "scrub data --rate 50M",
	.options = TAKES_SCRUB | O(JSON),
	.run = run_scrub,
};

static int run_defrag(struct sealed_handle *handle,
		      const struct arguments *args)
{
	struct sealed_tidying tidying;
	int error;

	progress_catch_interrupts();
	error = sealed_defrag(handle, args->name, &tidying);
	if (tidying.is_known) {
		put_flag(report, "complete", tidying.is_complete);
		put_number(report, "moved_bytes", tidying.moved_bytes);
		put_number(report, "scattered_bytes", tidying.scattered_bytes);
	}
	return error;
}

const struct command defrag_command = {
	.name = "defrag",
	.operands = "NAME",
	.summary =
		"Commit, then put the blocks of an open volume back in order",
	.example = "defrag data --rate 50M",
	.options = TAKES_DEFRAG | O(JSON),
	.run = run_defrag,
};
