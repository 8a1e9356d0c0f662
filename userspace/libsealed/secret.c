// SPDX-License-Identifier: GPL-2.0-or-later
/* Where a key comes from: the caller, an option, or a question to the user. */
#include <stdlib.h>

#include "handle.h"
#include "key_source.h"

void forget_secret(struct secret *secret)
{
	if (secret->value.bytes)
		sealed_wipe(secret->value.bytes, secret->value.size);
	free(secret->value.bytes);
	*secret = (struct secret){ 0 };
}

int sealed_set_key(struct sealed_handle *handle, const void *key, size_t size,
		   unsigned int flags)
{
	struct secret *secret = flags & SEALED_KEY_NEW ? &handle->new_secret :
							 &handle->secret;
	u8 *copy;

	if (flags & ~(SEALED_KEY_NEW | SEALED_KEY_PASSPHRASE))
		return fail(handle, -EINVAL, "a key has no flags such as %#x",
			    flags);
	/* After a failure, the earlier key must not pass for this one. */
	forget_secret(secret);
	if (!key)
		return 0;
	if (!size || size > SEALED_MAX_KEY_BYTES)
		return fail(handle, -EINVAL, "a key has from 1 byte to 8 MiB");
	copy = malloc(size);
	if (!copy)
		return fail_errno(handle, -ENOMEM, "the key");
	*secret = (struct secret){
		.value = { memcpy(copy, key, size), size },
		.is_passphrase = flags & SEALED_KEY_PASSPHRASE,
		.is_callers = true,
	};
	return 0;
}

static int ask(const struct sealed_handle *handle,
	       enum sealed_question question, struct secret *secret)
{
	if (!handle->user)
		return fail(handle, -ENOKEY,
			    "%s needs a%s key; give it to sealed_set_key()",
			    handle->call,
			    question == SEALED_ASK_NEW_KEY ? " new" : "");
	secret->is_passphrase = true;
	return handle->user->ask(handle->user, question, &secret->value);
}

bool has_secret(const struct sealed_handle *handle)
{
	return handle->secret.is_callers ||
	       given(handle, O(KEY_FILE) | O(KEY_COMMAND));
}

bool has_new_secret(const struct sealed_handle *handle)
{
	return handle->new_secret.is_callers || given(handle, O(NEW_KEYFILE));
}

int read_secret(struct sealed_handle *handle, bool is_first)
{
	const struct options *options = &handle->options;
	const struct key_source source = {
		.file = options->text[OPTION_KEY_FILE],
		.command = options->text[OPTION_KEY_COMMAND],
		.offset = options->number[OPTION_KEYFILE_OFFSET],
		.size = options->number[OPTION_KEYFILE_SIZE],
	};

	if (handle->secret.value.bytes)
		return 0;
	if (!has_secret(handle))
		return ask(handle,
			   is_first ? SEALED_ASK_FIRST_KEY : SEALED_ASK_KEY,
			   &handle->secret);
	return key_source_read(handle, &source, &handle->secret.value);
}

int read_new_secret(struct sealed_handle *handle)
{
	if (handle->new_secret.value.bytes)
		return 0;
	if (!given(handle, O(NEW_KEYFILE)))
		return ask(handle, SEALED_ASK_NEW_KEY, &handle->new_secret);
	return key_source_read(
		handle,
		&(struct key_source){
			.file = handle->options.text[OPTION_NEW_KEYFILE] },
		&handle->new_secret.value);
}

/* R18: the costs never depend on this machine, whose clock the host runs. */
void choose_kdf(const struct sealed_handle *handle, const struct secret *secret,
		const struct sealed_kdf *before, struct sealed_kdf *kdf)
{
	*kdf = (struct sealed_kdf){ .type = SEALED_KDF_HKDF };
	/* A long passphrase in a file looks like a random key. */
	if (before && before->type == SEALED_KDF_ARGON2ID)
		*kdf = *before;
	else if (secret->is_passphrase || given(handle, O(PBKDF_MEMORY)) ||
		 secret->value.size < SEALED_STRONG_KEY_BYTES)
		*kdf = (struct sealed_kdf){
			.type = SEALED_KDF_ARGON2ID,
			.memory_kib = SEALED_KDF_DEFAULT_KIB,
			.passes = SEALED_KDF_DEFAULT_PASSES,
			.lanes = SEALED_KDF_LANES,
		};
	if (given(handle, O(PBKDF_MEMORY)))
		kdf->memory_kib = handle->options.number[OPTION_PBKDF_MEMORY];
}

int fail_slot(const struct sealed_handle *handle, int error, const char *path,
	      const struct sealed_kdf *kdf)
{
	if (error != -ENOMEM)
		return fail_errno(handle, error, "%s", path);
	return fail(
		handle, -ENOMEM,
		"%s: there is not enough memory for a key slot of %u MiB; free that much, raise this process's limit, or lower --pbkdf-memory",
		path, kdf->memory_kib >> 10);
}
