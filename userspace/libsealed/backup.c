// SPDX-License-Identifier: GPL-2.0-or-later
/* The two ways to get evidence for an image (R26): of an open volume, or a closed one. */
#include <openssl/crypto.h>
#include <unistd.h>

#include "file.h"
#include "freeze.h"
#include "mapping.h"
#include "survey.h"

static bool take_hex(const char *reply, const char *key, u8 *bytes, size_t size)
{
	char text[2 * SEALED_REGISTER_BYTES + 1];
	size_t got;

	snprintf(text, 2 * size + 1, "%s", sealed_field(reply, key));
	return OPENSSL_hexstr2buf_ex(bytes, size, &got, text, '\0') &&
	       got == size;
}

int mapping_take_evidence(const struct sealed_handle *handle,
			  const struct sealed_mapping *mapping,
			  const char *reply, struct sealed_evidence *evidence)
{
	u8 value[SEALED_REGISTER_BYTES];

	if (!take_hex(reply, "register", value, sizeof(value)) ||
	    !take_hex(reply, "mac", evidence->mac, sizeof(evidence->mac)))
		return fail(handle, -SEALED_ERR_UNSUPPORTED,
			    "the target's answer makes no sense: %s", reply);
	uuid_copy(evidence->uuid, mapping->uuid);
	sealed_register_decode(value, &evidence->value);
	return 0;
}

static int hold(const struct sealed_handle *handle,
		const struct sealed_mapping *mapping,
		struct sealed_evidence *evidence)
{
	char reply[SEALED_MAPPER_TEXT_BYTES];
	int disk, error = mapping_commit(handle, SEALED_MSG_HOLD, reply);

	if (error)
		return fail_mapping(handle, error);
	error = mapping_take_evidence(handle, mapping, reply, evidence);
	if (error)
		return error;
	/* Or a second `cp DISK` would get the pages that the first one read. */
	disk = mapping_open_disk(mapping);
	if (disk >= 0) {
		sealed_forget_cached(disk);
		close(disk);
	}
	return 0;
}

static int run_held(struct sealed_handle *handle,
		    const struct sealed_mapping *mapping,
		    const struct freezer *freezer, struct sealed_work *work,
		    char *text)
{
	struct sealed_evidence evidence;
	int error, failure = hold(handle, mapping, &evidence);

	if (failure)
		return failure;
	freezer_cut_is_made(freezer);
	failure = work->run(work) ? 0 : -ECHILD;
	error = sealed_mapping_message(handle->name, SEALED_MSG_RELEASE, NULL);
	if (failure)
		return failure;
	/* R26: evidence is only for an image that was held to the end. */
	if (error)
		return fail(
			handle, -EBUSY,
			"%s was not held to the end, so do not keep that snapshot: %s",
			handle->name, cause_of(error));
	sealed_evidence_format(&evidence, text);
	return 0;
}

static int run_backup(struct sealed_handle *handle, struct sealed_work *work,
		      char *text)
{
	struct freezer freezer = { 0 };
	struct sealed_mapping mapping;
	int error = mapping_find(handle, &mapping) ?:
			    mapping_commit_and_sync(handle);

	if (!error && !given(handle, O(NO_FREEZE)) &&
	    !sealed_field_number(mapping.status, "read_only"))
		error = freezer_start(&freezer, handle, mapping.device);
	if (!error)
		error = run_held(handle, &mapping, &freezer, work, text);
	freezer_end(&freezer, handle);
	return error;
}

int sealed_backup(struct sealed_handle *handle, const char *name,
		  struct sealed_work *work,
		  char evidence[SEALED_EVIDENCE_TEXT_BYTES])
{
	int error = handle_begin(handle, "backup", TAKES_BACKUP, NULL, name);

	return handle_end(handle, error ?: run_backup(handle, work, evidence));
}

static int check_closed(struct sealed_handle *handle)
{
	struct survey survey = { .handle = handle };
	int error, failure = device_open(handle, ACCESS_READ);

	if (failure)
		return failure;
	/* Evidence stands in for the anchor, so the image must not need it. */
	if (handle->device.status.recovery == SEALED_RECOVERY_CARRIED_COMMIT)
		return fail(
			handle, -EBUSY,
			"%s was not closed, and lacks part of its last commit, which the anchor holds; open it for writing and close it first",
			handle->device.path);
	error = survey_run(&survey);
	return error ? fail_survey(&survey, error) : 0;
}

static int sign_closed(const struct sealed_handle *handle, char *text)
{
	struct sealed_evidence evidence = {
		.value = handle->device.status.anchored.id
	};
	u8 key[SEALED_KEY_BYTES];
	int error, failure = device_anchor_key(&handle->device, key);

	if (failure)
		return failure;
	uuid_copy(evidence.uuid, handle->options.uuid);
	error = sealed_evidence_mac(key, evidence.uuid, &evidence.value,
				    evidence.mac);
	sealed_wipe(key, sizeof(key));
	if (error)
		return fail_errno(handle, error, "evidence");
	sealed_evidence_format(&evidence, text);
	return 0;
}

int sealed_make_evidence(struct sealed_handle *handle, const char *device,
			 char evidence[SEALED_EVIDENCE_TEXT_BYTES])
{
	int error =
		handle_begin(handle, "evidence", TAKES_EVIDENCE, device, NULL) ?:
			check_closed(handle);

	return handle_end(handle, error ?: sign_closed(handle, evidence));
}
