// SPDX-License-Identifier: GPL-2.0-or-later
/* What the anchor says of an id, under its signature (R20). */
#include <unistd.h>

#include "handle.h"
#include "userspace/platform/keyfile.h"

#define ANSWER_TIMEOUT_MS 10000
#define RETRY_US 500000

int anchor_explain_key(const struct sealed_handle *handle, const char *path,
		       int error)
{
	if (error == -EINVAL)
		return fail(
			handle, -EINVAL,
			"%s is not a public key; use anchor.pub or enclave.pub from the anchor's state folder",
			path);
	return error ? fail_errno(handle, error, "the anchor's public key %s",
				  path) :
		       0;
}

int anchor_read_key(const struct sealed_handle *handle, const char *path,
		    u8 key[SEALED_PUBLIC_KEY_BYTES])
{
	return anchor_explain_key(handle, path,
				  sealed_public_key_read(path, key));
}

int anchor_read_authority(const struct sealed_handle *handle, int option,
			  struct sealed_authority *authority)
{
	const char *path = handle->options.text[option];
	int error = sealed_authority_read(path, authority);

	if (error == -EINVAL)
		return fail(handle, -EACCES,
			    "%s is neither an anchor's admin.key nor a grant",
			    path);
	return error ? fail_errno(handle, error, "admin key %s", path) : 0;
}

void anchor_locate(const struct sealed_handle *handle, const char *address,
		   const u8 *key, struct sealed_admin *admin)
{
	*admin = (struct sealed_admin){
		.address = address,
		.timeout_ms = ANSWER_TIMEOUT_MS,
	};
	uuid_copy(admin->uuid, handle->options.uuid);
	if (key)
		memcpy(admin->public_key, key, sizeof(admin->public_key));
}

int anchor_describe(struct sealed_handle *handle, const u8 *pinned,
		    struct sealed_admin *admin)
{
	if (given(handle, O(ANCHOR_PUBKEY)) &&
	    !handle->options.has_anchor_key) {
		int error = anchor_read_key(
			handle, handle->options.text[OPTION_ANCHOR_PUBKEY],
			handle->options.anchor_key);

		if (error)
			return error;
		handle->options.has_anchor_key = true;
	}
	if (handle->options.has_anchor_key)
		pinned = handle->options.anchor_key;
	anchor_locate(handle, handle->options.text[OPTION_ANCHOR], pinned,
		      admin);
	return 0;
}

static bool is_worth_retrying(int result)
{
	return result == SEALED_ANCHOR_UNAVAILABLE ||
	       (result < 0 && result != -EINVAL && result != -E2BIG &&
		result != -ENAMETOOLONG);
}

/* Machines that lost their anchor together must not come back together. */
static void pause_before_retry(void)
{
	u32 draw = 0;

	sealed_random(&draw, sizeof(draw));
	usleep(RETRY_US / 2 + draw % RETRY_US);
}

int anchor_await(const struct sealed_handle *handle,
		 const struct sealed_admin *admin,
		 struct sealed_register *value)
{
	u64 end_us = sealed_clock_us() +
		     handle->options.number[OPTION_WAIT] * 1000000;
	int result;

	memset(value, 0, sizeof(*value));
	while (is_worth_retrying(result = sealed_admin_ask(admin, value)) &&
	       sealed_clock_us() < end_us)
		pause_before_retry();
	return result;
}

int anchor_ask(const struct sealed_handle *handle,
	       const struct sealed_admin *admin, struct sealed_register *value,
	       bool *known)
{
	int result = anchor_await(handle, admin, value);

	if (known)
		*known = result == SEALED_ANCHOR_OK;
	if (result == SEALED_ANCHOR_OK ||
	    (known && result == SEALED_ANCHOR_UNKNOWN))
		return 0;
	return fail_anchor(handle, result, admin);
}

bool is_same_commit(const struct sealed_register *a,
		    const struct sealed_register *b)
{
	return a->sequence == b->sequence && a->position == b->position &&
	       !memcmp(a->digest, b->digest, sizeof(a->digest));
}
