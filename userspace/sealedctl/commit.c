// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that decide when a volume commits, and vouch for a commit. */
#include <unistd.h>

#include "sealedctl.h"

static int run_commit(struct sealed_handle *handle,
		      const struct arguments *args)
{
	return sealed_commit(handle, args->name);
}

const struct command commit_command = {
	.name = "commit",
	.operands = "NAME",
	.summary = "Commit all that has reached the volume",
	.example = "commit data",
	.options = TAKES_COMMIT,
	.run = run_commit,
};

static int run_atomic(struct sealed_handle *handle,
		      const struct arguments *args)
{
	struct child child;

	child_prepare(&child, args->child, STDOUT_FILENO);
	return child_result(&child,
			    sealed_atomic(handle, args->name, &child.work));
}

const struct command atomic_command = {
	.name = "atomic",
	.operands = "NAME -- COMMAND...",
	.summary =
		"Commit all that is written during COMMAND together; until then no fsync is durable",
	.example =
		"atomic data -- sh -c 'cp new.conf /srv/app.conf && cp new.key /srv/app.key'",
	.options = TAKES_COMMIT,
	.is_wrapper = true,
	.run = run_atomic,
};

static int run_backup(struct sealed_handle *handle,
		      const struct arguments *args)
{
	char evidence[SEALED_EVIDENCE_TEXT_BYTES];
	struct child child;
	int error;

	child_prepare(&child, args->child, STDERR_FILENO);
	error = sealed_backup(handle, args->name, &child.work, evidence);
	if (!error)
		puts(evidence);
	return child_result(&child, error);
}

const struct command backup_command = {
	.name = "backup",
	.operands = "NAME -- COMMAND...",
	.summary =
		"Freeze, hold the disk still while COMMAND takes a snapshot, and print its evidence",
	.example =
		"backup data -- cp /dev/nvme1n1 /backup/data.img >/trusted/data.evidence",
	.options = TAKES_BACKUP,
	.is_wrapper = true,
	.run = run_backup,
};

static int run_evidence(struct sealed_handle *handle,
			const struct arguments *args)
{
	char evidence[SEALED_EVIDENCE_TEXT_BYTES];
	int error = sealed_make_evidence(handle, args->device, evidence);

	progress_clear();
	if (!error)
		puts(evidence);
	return error;
}

const struct command evidence_command = {
	.name = "evidence",
	.operands = "DEVICE",
	.summary =
		"Check a closed volume against its anchor, and print its evidence",
	.example =
		"evidence golden.img --uuid $ID --anchor $ANCHOR >/trusted/golden.evidence",
	.options = TAKES_EVIDENCE,
	.run = run_evidence,
};
