// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Changing the anchor of an open volume. The operator's signed calls are made
 * elsewhere, and the volume only has to keep the register still meanwhile.
 */
#include "control.h"

/* Leaves no advance behind whose outcome the old anchor could still decide. */
static int settle_register(struct sealed_volume *volume,
			   u32 patience_ms) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	int error = sealed_prepare_command(shared);

	if (error)
		return error;
	error = sealed_come_to_rest(volume, SEALED_MODE_RESHAPING, patience_ms);
	sealed_set_mode(shared, SEALED_MODE_NORMAL);
	return error;
}

static int check_detachable(const struct sealed_shared *shared)
{
	if (shared->ephemeral)
		return -EINVAL;
	return shared->read_only ? -EROFS : shared->stop_error;
}

int sealed_volume_detach(struct sealed_volume *volume, bool anchor_lost,
			 u32 patience_ms, struct sealed_register *value,
			 u32 *ticket, u8 mac[SEALED_DIGEST_BYTES])
{
	struct sealed_shared *shared = &volume->shared;
	int error = sealed_random(ticket, sizeof(*ticket));

	sealed_lock(shared);
	error = error ?: check_detachable(shared);
	if (!error && !anchor_lost &&
	    !sealed_client_is_detached(volume->client))
		error = settle_register(volume, patience_ms);
	if (!error)
		error = sealed_client_detach(volume->client, ticket);
	*value = *shared->anchored;
	sealed_unlock(shared);
	return error ?: sealed_client_sign(volume->client, value, mac);
}

int sealed_volume_attach(struct sealed_volume *volume, bool moved)
{
	int error;

	sealed_lock(&volume->shared);
	error = sealed_client_await_attach(volume->client, moved);
	sealed_unlock(&volume->shared);
	return error;
}
