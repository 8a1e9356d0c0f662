// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The start of a change of key. By now the header has both keys, and the anchor the
 * new one's subkey. convert.h has the rest.
 */
#include "admit.h"
#include "clean.h"

/* The pause comes first, since a cipher's caller never holds the mutex. */
static void change_over(struct sealed_volume *volume,
			struct sealed_subkeys *subkeys, u64 rate) __drops_mutex
{
	struct sealed_rekey_info start = { .active = true, .rate = rate };
	struct sealed_shared *shared = &volume->shared;

	sealed_unlock(shared);
	sealed_ciphers_pause(shared->keys.ciphers);
	sealed_lock(shared);
	sealed_keys_change(&shared->keys, subkeys);
	sealed_clean_rekey(volume->clean, &start);
	sealed_admission_forget_spent_keys(volume->admission);
	sealed_log(SEALED_LOG_INFO, shared->name, "changing the key");
	sealed_notify(shared, SEALED_NOTICE_STATE);
	sealed_unlock(shared);
	sealed_ciphers_resume(shared->keys.ciphers);
	sealed_lock(shared);
}

/* Returns 1 if it has taken over @subkeys. */
static int rekey(struct sealed_volume *volume, const u8 *anchor_key,
		 struct sealed_subkeys *subkeys, u64 rate) __drops_mutex
{
	struct sealed_client *client = volume->client;
	int error = volume->shared.stop_error;

	if (!error)
		error = sealed_client_offer_key(client, anchor_key);
	if (error == -EALREADY) {
		sealed_clean_set_rekey_rate(volume->clean, rate);
		return 0;
	}
	if (error)
		return error;

	/* Until the anchor is known to have the key, nothing may need it (R42). */
	error = -EBUSY;
	if (!sealed_clean_is_rekeying(volume->clean))
		error = sealed_client_await_new_key(client);
	if (!error)
		change_over(volume, subkeys, rate);
	sealed_client_end_offer(client);
	return error ?: 1;
}

int sealed_volume_rekey(struct sealed_volume *volume,
			const u8 key[SEALED_KEY_BYTES], u64 rate)
{
	struct sealed_shared *shared = &volume->shared;
	struct sealed_subkeys *subkeys = NULL;
	u8 anchor_key[SEALED_KEY_BYTES];
	int result;

	if (shared->read_only)
		return -EROFS;
	result = sealed_hkdf(key, shared->keys.uuid, SEALED_ANCHOR_KEY_INFO,
			     anchor_key);
	if (!result)
		result =
			sealed_subkeys_create(shared->keys.uuid, key, &subkeys);
	if (!result) {
		sealed_lock(shared);
		result = rekey(volume, anchor_key, subkeys, rate);
		sealed_unlock(shared);
	}
	if (result <= 0)
		sealed_subkeys_destroy(subkeys);
	sealed_wipe(anchor_key, sizeof(anchor_key));
	return min_t(int, result, 0);
}
