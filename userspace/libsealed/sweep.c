// SPDX-License-Identifier: GPL-2.0-or-later
#include "sweep.h"

#include <unistd.h>

#define POLL_US 200000
/* A writer that flushes more often than this is not worth a word. */
#define SLOW_FLUSH_MS 2000

bool sweep_is_running(const struct sweep *sweep,
		      const struct sealed_mapping *mapping)
{
	const char *status = mapping->status;

	return sealed_field_is(status, sweep->name, "running") &&
	       (sealed_field_is(status, "state", "ok") ||
		sealed_field_is(status, "state", "waiting"));
}

u64 sweep_bytes(const struct sweep *sweep, const struct sealed_mapping *mapping)
{
	return sealed_field_number(mapping->status, sweep->counter) *
	       SEALED_BLOCK_BYTES;
}

static const char *obstacle(const char *status)
{
	if (sealed_field_number(status, "atomic_active"))
		return "the end of sealedctl atomic";
	if (sealed_field_number(status, "held"))
		return "the end of sealedctl backup";
	if (sealed_field_is(status, "state", "waiting"))
		return "the anchor or the disk; see sealedctl status";
	if (sealed_field_number(status, "uncommitted_age_ms") >= SLOW_FLUSH_MS)
		return "a writer's flush, since it may not commit unflushed writes; if none comes, run sealedctl commit";
	return NULL;
}

int sweep_follow(const struct sweep *sweep, const struct sealed_handle *handle,
		 struct sealed_mapping *mapping)
{
	u64 before = sweep_bytes(sweep, mapping);
	const char *status = mapping->status, *told = NULL;
	int error;

	while (!(error = sealed_mapping_query(handle->name, mapping)) &&
	       mapping->is_open && sweep_is_running(sweep, mapping)) {
		const char *reason = obstacle(status);

		if (reason && reason != told) {
			note(handle, "%s: %s waits for %s", handle->name,
			     sweep->name, reason);
			told = reason;
		}
		if (handle_progress(handle,
				    sealed_field_number(status,
							sweep->position),
				    sealed_field_number(status, "size_bytes"),
				    sweep_bytes(sweep, mapping) - before))
			error = sweep->stop ?
					sealed_mapping_message(handle->name,
							       sweep->stop,
							       NULL) :
					-EINTR;
		if (error)
			return error;
		usleep(POLL_US);
	}
	return error ?: mapping->is_open ? 0 : -ENXIO;
}
