// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that need the anchor's admin key, or a grant from it. */
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include "commands.h"
#include "survey.h"

static int read_authority(struct job *job)
{
	const char *path = job->text[OPTION_ADMIN_KEY];
	int error = sealed_authority_read(path, &job->authority);

	if (error == -EINVAL)
		return fail(EXIT_DENIED,
			    "%s is neither an anchor's admin.key nor a grant",
			    path);
	return error ? fail_errno(error, "admin key %s", path) : 0;
}

/* R26: a label can reach the disk before its data. Returns a negative errno. */
static int verify_state(struct survey *survey,
			const struct sealed_register *state)
{
	struct sealed_config config = { .read_only = true, .expect = state };
	struct job *job = survey->job;

	*survey = (struct survey){ .job = job, .checks_metadata = true };
	return device_engine(&job->device, &config) ?: survey_run(survey);
}

/* Sets @state to a commit that is whole, with the disk's highest epoch. */
static int choose_state(struct job *job, struct sealed_register *state)
{
	struct survey survey = { .job = job }, older = { .job = job };
	const struct device *device = &job->device;
	struct sealed_commit_info newest, label;
	int code = given(job, O(EXPECT)) ? device_check_evidence(job) : 0;
	int error = code ? 0 : device_find_label(device, U64_MAX, &newest);
	bool opened;

	if (code || error)
		return code ?: fail_label(error, device->path);
	*state = given(job, O(EXPECT)) ? job->evidence.value : newest.id;
	error = verify_state(&survey, state);
	opened = device->volume;
	/* One commit at most can have been in flight when the image was taken. */
	if (error == -SEALED_ERR_CORRUPT && !given(job, O(EXPECT)) &&
	    !device_find_label(device, newest.id.sequence, &label) &&
	    !verify_state(&older, &label.id)) {
		note("commit %llu is not whole on %s; taking commit %llu",
		     newest.id.sequence, device->path, label.id.sequence);
		*state = label.id;
		error = 0;
	}
	if (error)
		return opened ? fail_survey(&survey, error) :
				fail_to_open(job, error, state);
	state->epoch = max_t(u64, state->epoch, newest.id.epoch);
	return 0;
}

/* G5: an image that was just copied may have been verified from a cache. */
static int make_durable(const struct device *device)
{
	int error = sealed_disk_flush(device->disk);

	return error ? fail_errno(error, "flushing %s", device->path) : 0;
}

/* Before the change, so that an interrupt cannot lose the way back. */
static int print_replaced(const struct job *job, const u8 *key,
			  const struct sealed_register *value)
{
	struct sealed_evidence evidence = { .value = *value };
	int error = sealed_evidence_mac(key, job->uuid, value, evidence.mac);

	uuid_copy(evidence.uuid, job->uuid);
	return error ? fail_errno(error, "evidence") :
		       print_evidence(&evidence);
}

static int replace(struct job *job, const struct sealed_admin *admin,
		   const u8 *key, const struct sealed_register *state)
{
	const struct sealed_authority *authority = &job->authority;
	struct sealed_register old, now;
	bool known;
	/* Again, since verifying took a while. */
	int result, code = anchor_ask(job, admin, &old, &known);

	if (code)
		return code;
	/* A grant is good once, and an interrupted run has used this one. */
	if (known && authority->is_grant &&
	    authority->scope.epoch < old.epoch && state->epoch < old.epoch &&
	    is_same_commit(&old, state))
		return 0;
	if (known)
		note("the anchor has commit %llu; %s holds commit %llu, and it is whole",
		     old.sequence, job->device.path, state->sequence);
	else
		note("the anchor does not know this volume; %s holds commit %llu, and it is whole",
		     job->device.path, state->sequence);
	if (!given(job, O(DRY_RUN)))
		code = confirm(
			job,
			"This fences every other copy of the volume, and gives up any later commit.");
	if (!code && known)
		code = print_replaced(job, key, &old);
	if (code || given(job, O(DRY_RUN)))
		return code;
	/* R25: the very register that was shown. */
	result = sealed_admin_restore(admin, authority, key,
				      known ? &old : NULL, state, &now);
	return result ? fail_anchor(result, admin) : 0;
}

/* After the anchor, so that a refusal leaves the disk as it was. */
static int pin_anchor(struct device *device, const struct sealed_admin *admin)
{
	struct sealed_header *header = &device->unlocked.header;

	if (!memcmp(header->anchor_key, admin->public_key,
		    sizeof(header->anchor_key)) &&
	    device->unlocked.copies_agree)
		return 0;
	memcpy(header->anchor_key, admin->public_key,
	       sizeof(header->anchor_key));
	return device_store_header(device);
}

static int run_restore(struct job *job)
{
	bool dry_run = given(job, O(DRY_RUN)), known;
	struct device *device = &job->device;
	struct sealed_register state;
	struct sealed_admin admin;
	u8 key[SEALED_KEY_BYTES];
	int code;

	/* R26 */
	if (given(job, O(EXPECT)) == given(job, O(ACCEPT_UNANCHORED)))
		return fail(
			EXIT_USAGE,
			"restore needs either --expect with the backup's evidence, or --accept-unanchored to take whichever state the host has left on the disk");
	code = require(job, dry_run ? 0 : O(ADMIN_KEY));
	if (!code && given(job, O(ADMIN_KEY)))
		code = read_authority(job);
	if (!code)
		code = device_load(device,
				   dry_run ? ACCESS_READ : ACCESS_WRITE_HEADER);
	if (!code)
		code = device_unlock(job);
	if (!code)
		code = anchor_describe(job, device->unlocked.header.anchor_key,
				       &admin);
	if (!code)
		code = anchor_ask(job, &admin, &state, &known);
	if (!code)
		code = choose_state(job, &state);
	if (!code && !dry_run)
		code = make_durable(device);
	if (!code)
		code = device_anchor_key(device, key);
	if (!code)
		code = replace(job, &admin, key, &state);
	sealed_wipe(key, sizeof(key));
	return code || dry_run ? code : pin_anchor(device, &admin);
}

const struct command restore_command = {
	.name = "restore",
	.operands = "DEVICE",
	.summary =
		"Anchor an older image on purpose, or move a volume to a new anchor",
	.example =
		"restore /dev/nvme1n1 --expect data.evidence --anchor $ANCHOR --admin-key admin.key",
	.options = O(ADMIN_KEY) | O(EXPECT) | O(ACCEPT_UNANCHORED) |
		   O(ANCHOR_PUBKEY) | O(DRY_RUN) | O(KEY_SLOT) | O(WAIT),
	.required = O(UUID) | O(ANCHOR),
	.run = run_restore,
};

/* With no disk there is no pinned key, but the anchor keeps the two together. */
static int describe_without_disk(struct job *job, struct sealed_admin *admin)
{
	char copy[PATH_MAX], path[PATH_MAX + 16];
	int code = read_authority(job) ?: anchor_describe(job, NULL, admin);

	if (code || given(job, O(ANCHOR_PUBKEY)))
		return code;
	snprintf(copy, sizeof(copy), "%s", job->text[OPTION_ADMIN_KEY]);
	snprintf(path, sizeof(path), "%s/anchor.pub", dirname(copy));
	if (access(path, F_OK))
		return require(job, O(ANCHOR_PUBKEY));
	return anchor_read_key(path, admin->public_key);
}

static int run_retire(struct job *job)
{
	struct sealed_register value, now;
	struct sealed_admin admin;
	int result, code = describe_without_disk(job, &admin);

	if (code)
		return code;
	result = sealed_admin_ask(&admin, &value);
	if (result == SEALED_ANCHOR_OK) {
		code = confirm(
			job,
			"This ends the volume for good, at commit %llu: no copy of it will open with this anchor.",
			value.sequence);
		if (code)
			return code;
		/* R25 */
		result = sealed_admin_retire(&admin, &job->authority, &value,
					     &now);
	}
	if (result == SEALED_ANCHOR_RETIRED)
		note("the volume was retired already");
	else if (result != SEALED_ANCHOR_OK)
		return fail_anchor(result, &admin);
	return 0;
}

const struct command retire_command = {
	.name = "retire",
	.operands = "",
	.summary = "End a volume's id for good",
	.example =
		"retire --uuid $ID --anchor $ANCHOR --admin-key admin.key --anchor-pubkey anchor.pub",
	.options = O(ADMIN_KEY) | O(ANCHOR_PUBKEY),
	.required = O(ADMIN_KEY) | O(UUID) | O(ANCHOR),
	.run = run_retire,
};
