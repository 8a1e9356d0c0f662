// SPDX-License-Identifier: GPL-2.0-or-later
/* What an open volume says of itself. */
#include "admit.h"
#include "clean.h"

void sealed_volume_status(struct sealed_volume *volume,
			  struct sealed_status *status)
{
	struct sealed_shared *shared = &volume->shared;

	sealed_lock(shared);
	sealed_stripes_collect(shared);
	*status = (struct sealed_status){
		.state = shared->state,
		.state_reason = shared->state_reason,
		.geometry = shared->geometry,
		.queue_entries = sealed_queue_length(volume->queue),
		.memory_bytes = shared->memory_bytes,
		.atomic_active = shared->mode == SEALED_MODE_ATOMIC,
		.held = shared->mode == SEALED_MODE_HELD,
		.recovery = volume->recovery,
		.replayed_records = volume->replayed_records,
		.cipher_driver = sealed_keys_driver(&shared->keys),
	};
	memcpy(status->counters, shared->counters, sizeof(status->counters));
	status->borrowed_bytes = (status->counters[SEALED_COUNT_BORROWED] -
				  status->counters[SEALED_COUNT_RETURNED]) *
				 SEALED_BLOCK_BYTES;
	sealed_client_status(volume->client, status);
	sealed_commits_status(volume->commits, status);
	sealed_admission_status(volume, status);
	if (shared->read_only)
		status->scattered_blocks =
			sealed_commits_anchored(volume->commits)->strays;
	else
		sealed_clean_status(volume->clean, status);
	sealed_unlock(shared);
}
