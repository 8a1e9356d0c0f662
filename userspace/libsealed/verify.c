// SPDX-License-Identifier: GPL-2.0-or-later
/* Looking at a volume without changing it: dump, verify and scrub. */
#include <stdlib.h>
#include <unistd.h>

#include "handle.h"
#include "mapping.h"
#include "survey.h"
#include "units.h"
#include "userspace/platform/disk.h"

#define DEFAULT_SCRUB_BYTES_PER_SECOND (200ULL << 20)
#define POLL_US 200000

static int run_dump(struct sealed_handle *handle, struct sealed_dump *dump)
{
	struct device *device = &handle->device;
	int error = device_load(device, ACCESS_PEEK);

	dump->is_ephemeral =
		!error && !given(handle, O(UUID)) &&
		!sealed_header_is_present(&device->copies) &&
		sealed_ephemeral_signature_load(sealed_disk_fd(device->disk),
						dump->header.name);
	if (dump->is_ephemeral)
		return 0;
	if (!error)
		error = has_secret(handle) ?
				device_unlock(handle) :
				device_identify(handle,
						&device->unlocked.header);
	if (error)
		return error;
	dump->header = device->unlocked.header;
	dump->has_header = true;
	dump->is_authentic = has_secret(handle);
	if (!dump->is_authentic)
		return 0;
	error = device_find_label(device, U64_MAX, &dump->newest);
	dump->has_commit = !error;
	return error ? fail_label(handle, error, device->path) : 0;
}

int sealed_dump(struct sealed_handle *handle, const char *device,
		struct sealed_dump *dump)
{
	int error = handle_begin(handle, "dump", 0, device, NULL);

	*dump = (struct sealed_dump){ 0 };
	return handle_end(handle, error ?: run_dump(handle, dump));
}

static void explain_data(const struct sealed_handle *handle, const char *volume,
			 const struct sealed_findings *findings)
{
	u64 lost_bytes = findings->bad_bytes - findings->unreadable_bytes;
	char size[SEALED_SIZE_TEXT_BYTES];

	if (lost_bytes)
		note(handle,
		     "%s: %s is lost, and reads as errors until it is overwritten or discarded; put back what the bad ranges held, or restore a backup",
		     volume, sealed_size_format(lost_bytes, size));
	if (findings->unreadable_bytes)
		note(handle,
		     "%s: %s is unreadable, but may be intact; check the disk and run %s again before you overwrite it",
		     volume,
		     sealed_size_format(findings->unreadable_bytes, size),
		     handle->call);
}

static void explain_metadata(const struct sealed_handle *handle,
			     const char *volume,
			     const struct sealed_findings *findings)
{
	u64 left = findings->bad_metadata_blocks -
		   findings->repaired_metadata_blocks;

	if (findings->repaired_metadata_blocks)
		note(handle, "%s: repaired %llu of its metadata blocks", volume,
		     findings->repaired_metadata_blocks);
	if (left)
		note(handle, "%s: %llu of its metadata blocks %s bad; %s",
		     volume, left, left == 1 ? "is" : "are",
		     findings->unreadable_metadata_blocks ?
			     "check the disk, then scrub the volume while it is open for writing" :
			     "scrub the volume while it is open for writing");
}

/* What was repaired counts too: the disk or its host has still gone wrong. */
static int judge(const struct sealed_handle *handle,
		 const struct sealed_findings *findings)
{
	const char *volume = handle->name ?: handle->device.path;
	bool is_damaged = findings->bad_bytes > findings->unreadable_bytes ||
			  findings->bad_metadata_blocks >
				  findings->unreadable_metadata_blocks;

	if (!findings->bad_bytes && !findings->bad_metadata_blocks)
		return 0;
	explain_data(handle, volume, findings);
	explain_metadata(handle, volume, findings);
	return fail(handle, -SEALED_ERR_CORRUPT, "%s has %s blocks%s", volume,
		    is_damaged ? "corrupt" : "unreadable",
		    findings->bad_bytes ? "; export --salvage saves the rest" :
					  ", but no data is lost");
}

static int run_verify(struct sealed_handle *handle,
		      struct sealed_findings *findings)
{
	struct survey survey = { .handle = handle,
				 .lists = true,
				 .checks_metadata = true };
	const struct device *device = &handle->device;
	int error, failure = device_open(handle, ACCESS_READ);

	if (failure)
		return failure;
	/* A crash can do this, and the volume is whole. */
	if (!device->unlocked.copies_agree)
		note(handle,
		     "%s: one copy of the header is damaged or outdated; run sealedctl repair",
		     device->path);
	if (device->copies.signature != SEALED_SIGNATURE_PRESENT)
		note(handle,
		     "%s has no signature for blkid, so other tools may take it for blank; run sealedctl repair",
		     device->path);
	if (device->status.recovery == SEALED_RECOVERY_CARRIED_COMMIT)
		note(handle,
		     "%s lacks part of its last commit, which the anchor holds for it; open it for writing once before you copy it",
		     device->path);
	error = survey_run(&survey);
	if (error)
		return fail_survey(&survey, error);
	*findings = (struct sealed_findings){
		.are_known = true,
		.checked_bytes = survey.checked_blocks * SEALED_BLOCK_BYTES,
		.bad_bytes = survey.bad_blocks * SEALED_BLOCK_BYTES,
		.bad_metadata_blocks =
			survey.metadata.damaged + survey.metadata.unreadable,
		.unreadable_bytes =
			survey.unreadable_blocks * SEALED_BLOCK_BYTES,
		.unreadable_metadata_blocks = survey.metadata.unreadable,
		.is_complete = true,
		.status = device->status,
		.headers_agree = device->unlocked.copies_agree,
	};
	uuid_copy(findings->uuid, handle->options.uuid);
	return judge(handle, findings);
}

int sealed_inspect(struct sealed_handle *handle, const char *device,
		   struct sealed_findings *findings)
{
	int error = handle_begin(handle, "verify", TAKES_VERIFY, device, NULL);

	findings->are_known = false;
	return handle_end(handle, error ?: run_verify(handle, findings));
}

int sealed_check(struct sealed_handle *handle, const char *device)
{
	struct sealed_findings findings;

	return sealed_inspect(handle, device, &findings);
}

static int start_scrub(const struct sealed_handle *handle,
		       const struct sealed_mapping *mapping)
{
	u64 rate = given(handle, O(RATE)) ?
			   handle->options.number[OPTION_RATE] :
			   DEFAULT_SCRUB_BYTES_PER_SECOND;
	char message[64];

	if (sealed_field_is(mapping->status, "scrub", "running")) {
		note(handle,
		     "following the scrub that is already running on %s",
		     handle->name);
		return 0;
	}
	snprintf(message, sizeof(message),
		 rate ? "%s " SEALED_ARG_RATE ":%llu" : "%s",
		 SEALED_MSG_SCRUB_START, rate);
	return sealed_mapping_message(handle->name, message, NULL);
}

/* Leaves the last status in @reply. */
static int follow_scrub(const struct sealed_handle *handle, u64 size_bytes,
			char *reply)
{
	int error;

	while (!(error = sealed_mapping_message(
			 handle->name, SEALED_MSG_SCRUB_STATUS, reply)) &&
	       sealed_field_is(reply, "scrub", "running")) {
		if (handle_progress(
			    handle,
			    sealed_field_number(reply, "scrub_position_bytes"),
			    size_bytes,
			    sealed_field_number(reply, "scrub_checked_bytes")))
			sealed_mapping_message(handle->name,
					       SEALED_MSG_SCRUB_STOP, NULL);
		usleep(POLL_US);
	}
	return error;
}

static void list_ranges(struct sealed_handle *handle, const char *ranges)
{
	char *end;

	for (;; ranges = end + 1) {
		u64 offset = strtoull(ranges, &end, 10);

		if (*end != '+')
			return;
		list_bad_range(handle, offset, strtoull(end + 1, &end, 10));
		if (*end != ',')
			return;
	}
}

static int run_scrub(struct sealed_handle *handle,
		     struct sealed_findings *findings)
{
	char reply[SEALED_MAPPER_TEXT_BYTES];
	struct sealed_mapping mapping;
	int error, failure = mapping_find_any(handle, &mapping);
	u64 size;

	if (failure)
		return failure;
	size = sealed_field_number(mapping.status, "size_bytes");
	error = handle_progress(handle, 0, size, 0)   ?:
			start_scrub(handle, &mapping) ?:
			follow_scrub(handle, size, reply);
	if (error)
		return fail_mapping(handle, error);
	list_ranges(handle, sealed_field(reply, "scrub_bad_ranges"));
	*findings = (struct sealed_findings){
		.are_known = true,
		.checked_bytes =
			sealed_field_number(reply, "scrub_checked_bytes"),
		.bad_bytes = sealed_field_number(reply, "scrub_bad_bytes"),
		.bad_metadata_blocks =
			sealed_field_number(reply, "scrub_bad_metadata_blocks"),
		.unreadable_bytes =
			sealed_field_number(reply, "scrub_unreadable_bytes"),
		.unreadable_metadata_blocks = sealed_field_number(
			reply, "scrub_unreadable_metadata_blocks"),
		.repaired_metadata_blocks = sealed_field_number(
			reply, "scrub_repaired_metadata_blocks"),
		.reclaimed_bytes =
			sealed_field_number(reply, "scrub_reclaimed_bytes"),
		.is_complete = sealed_field_is(reply, "scrub", "done"),
	};
	failure = judge(handle, findings);
	if (failure || findings->is_complete)
		return failure;
	if (sealed_field_is(reply, "scrub", "stopped"))
		return fail(handle, -EINTR,
			    "the scrub was stopped before the end");
	return fail_mapping(handle, -EIO);
}

int sealed_scrub(struct sealed_handle *handle, const char *name,
		 struct sealed_findings *findings)
{
	int error = handle_begin(handle, "scrub", TAKES_SCRUB, NULL, name);

	findings->are_known = false;
	return handle_end(handle, error ?: run_scrub(handle, findings));
}
