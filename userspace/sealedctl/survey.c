// SPDX-License-Identifier: GPL-2.0-or-later
#include "survey.h"

#include "progress.h"

/* Keeps memory bounded. The text form has no limit. */
#define MAX_JSON_RANGES 10000

static struct json_object *json_ranges(struct job *job)
{
	struct json_object *ranges;

	if (!json_object_object_get_ex(job->report, "bad_ranges", &ranges)) {
		ranges = json_object_new_array();
		json_object_object_add(job->report, "bad_ranges", ranges);
	}
	return ranges;
}

void list_bad_range(struct job *job, FILE *stream, u64 offset, u64 length)
{
	struct json_object *range;

	if (!given(job, O(JSON))) {
		progress_clear();
		fprintf(stream, "bad_range: %llu+%llu\n", offset, length);
	} else if (json_object_array_length(json_ranges(job)) <
		   MAX_JSON_RANGES) {
		range = json_object_new_object();
		put_number(range, "offset_bytes", offset);
		put_number(range, "length_bytes", length);
		json_object_array_add(json_ranges(job), range);
	}
}

int report_findings(struct job *job, u64 checked_bytes, u64 bad_bytes,
		    u64 bad_metadata_blocks)
{
	put_number(job->report, "checked_bytes", checked_bytes);
	put_number(job->report, "bad_bytes", bad_bytes);
	put_number(job->report, "bad_metadata_blocks", bad_metadata_blocks);
	json_ranges(job);
	if (!bad_bytes && !bad_metadata_blocks)
		return 0;
	return fail(
		EXIT_CORRUPT,
		"%s is corrupt; restore a backup, or save what is left with export --salvage",
		job->name ?: job->device.path);
}

static void end_range(struct survey *survey)
{
	if (survey->range_end > survey->range_start)
		list_bad_range(survey->job, survey->list,
			       survey->range_start * SEALED_BLOCK_BYTES,
			       (survey->range_end - survey->range_start) *
				       SEALED_BLOCK_BYTES);
}

static int note_bad(struct sealed_sink *sink, u64 block, u64 count, int error)
{
	struct survey *survey = container_of(sink, struct survey, sink);

	if (block != survey->range_end) {
		end_range(survey);
		survey->range_start = block;
	}
	survey->range_end = block + count;
	survey->bad_blocks += count;
	return survey->list ? 0 : -SEALED_ERR_CORRUPT;
}

static void advance(struct sealed_sink *sink, u64 block, u64 count)
{
	struct survey *survey = container_of(sink, struct survey, sink);

	survey->checked_blocks += count;
	progress_update(block * SEALED_BLOCK_BYTES,
			survey->checked_blocks * SEALED_BLOCK_BYTES);
}

int survey_run(struct survey *survey)
{
	const struct device *device = &survey->job->device;
	int error;

	survey->sink.bad = note_bad;
	survey->sink.advance = advance;
	progress_start(survey->job, volume_bytes(device));
	error = sealed_copy_out(
		device->volume, &survey->sink,
		survey->checks_metadata ? &survey->bad_metadata_blocks : NULL);
	if (survey->list)
		end_range(survey);
	else if (!error && survey->bad_metadata_blocks)
		error = -SEALED_ERR_CORRUPT;
	progress_clear();
	return error;
}

int fail_survey(const struct survey *survey, int error)
{
	const char *path = survey->job->device.path;

	if (error != -SEALED_ERR_CORRUPT || !survey->bad_blocks)
		return fail_errno(error, "%s", path);
	return fail(
		EXIT_CORRUPT,
		"%s is corrupt at byte %llu of the volume; verify lists all that is, and export --salvage saves the rest%s",
		path, survey->range_start * SEALED_BLOCK_BYTES,
		given(survey->job, O(ACCEPT_UNANCHORED)) ?
			", both with --accept-unanchored" :
			"");
}
