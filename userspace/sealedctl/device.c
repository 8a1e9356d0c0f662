// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps from a path to an open volume. */
#include "sealedctl.h"
#include "userspace/platform/disk.h"
#include "userspace/platform/socket.h"

#define PASSPHRASE_TRIES 3
/* A command that has begun to write sits out an outage this long. */
#define ANCHOR_TIMEOUT_MS 60000

/* sealedctl goes through a volume once and in order, so caches gain nothing. */
static const struct sealed_limits one_pass_limits = {
	.cache_blocks = 256,
	.queue_entries = 8192,
	.staging_blocks = 1024,
	.readers = 32,
};

int device_load(struct device *device, enum access access)
{
	int error = access == ACCESS_PEEK ?
			    sealed_disk_peek(device->path, &device->disk) :
			    sealed_disk_open(device->path,
					     access == ACCESS_WRITE,
					     &device->disk);

	if (error)
		return fail_disk(error, device->path);
	error = sealed_header_load(sealed_disk_fd(device->disk),
				   &device->copies);
	return error ? fail_disk(error, device->path) : 0;
}

int fail_disk(int error, const char *path)
{
	if (error == -ENOENT || error == -EISDIR || error == -ENOTDIR)
		return fail(EXIT_WRONG_DEVICE, "%s: %s", path,
			    strerror(-error));
	return fail_errno(error, "%s", path);
}

int fail_label(int error, const char *path)
{
	if (error == -ENODATA)
		return fail(
			EXIT_CORRUPT,
			"%s has no authentic commit: its journal is damaged",
			path);
	return fail_errno(error, "%s", path);
}

int device_identify(const struct job *job, struct sealed_header *header)
{
	int copy = sealed_header_peek(&job->device.copies, header);
	char found[UUID_STR_LEN], wanted[UUID_STR_LEN];

	if (copy < 0)
		return fail_errno(copy, "%s", job->device.path);
	if (!given(job, O(UUID)) || !uuid_compare(header->uuid, job->uuid))
		return 0;
	/* A stray copy of another volume's header does not hide a good one. */
	if (sealed_header_names(&job->device.copies, job->uuid)) {
		uuid_copy(header->uuid, job->uuid);
		return 0;
	}
	uuid_unparse_lower(header->uuid, found);
	uuid_unparse_lower(job->uuid, wanted);
	return fail(
		EXIT_WRONG_DEVICE,
		"%s holds another volume, %s and not %s; attach the right disk",
		job->device.path, found, wanted);
}

static int fail_unlock(const struct job *job, int error)
{
	const struct sealed_secret *secret = &job->secret.value;

	if (error == -ENOMEM)
		return fail(
			EXIT_NO_MEMORY,
			"%s: there is not enough memory for the key slot; sealedctl dump shows its cost",
			job->device.path);
	if (error != -SEALED_ERR_KEY)
		return fail_errno(error, "%s", job->device.path);
	return fail(EXIT_DENIED, "%s: wrong key: no key slot opens with it%s",
		    job->device.path,
		    secret->bytes[secret->size - 1] == '\n' ?
			    " (the key file's final newline counts)" :
			    "");
}

int device_unlock(struct job *job)
{
	int slot = given(job, O(KEY_SLOT)) ? (int)job->number[OPTION_KEY_SLOT] :
					     SEALED_ANY_SLOT;
	int tries = asks_at_terminal(job) ? PASSPHRASE_TRIES : 1;
	struct device *device = &job->device;
	struct sealed_header header;
	int code = device_identify(job, &header);

	while (!code && !(code = read_secret(job, false))) {
		int error = sealed_header_unlock(&device->copies, header.uuid,
						 &job->secret.value, slot,
						 &device->unlocked);

		if (!error)
			break;
		code = fail_unlock(job, error);
		if (error == -SEALED_ERR_KEY && --tries) {
			forget_secret(&job->secret);
			code = 0;
		}
	}
	return code;
}

int device_store_header(struct device *device)
{
	int error = sealed_header_store(sealed_disk_fd(device->disk),
					&device->unlocked);

	return error ? fail_errno(error, "%s: writing the header",
				  device->path) :
		       0;
}

int device_anchor_key(const struct device *device, u8 key[SEALED_KEY_BYTES])
{
	int error = sealed_hkdf(device->unlocked.key,
				device->unlocked.header.uuid,
				SEALED_ANCHOR_KEY_INFO, key);

	return error ? fail_errno(error, "%s", device->path) : 0;
}

int device_check_evidence(const struct job *job)
{
	u8 key[SEALED_KEY_BYTES];
	int code = device_anchor_key(&job->device, key);

	/* R26 */
	if (!code && sealed_evidence_verify(&job->evidence, key, job->uuid))
		code = fail(
			EXIT_FALSE_ANCHOR,
			"the evidence is not authentic; use the line exactly as backup printed it");
	sealed_wipe(key, sizeof(key));
	return code;
}

int device_engine(struct device *device, struct sealed_config *config)
{
	int error;

	device_stop(device);
	config->name = device->path;
	config->disk = device->disk;
	config->link = device->link;
	config->key = device->unlocked.key;
	/* R17: the engine does not read the header again. */
	config->header = &device->unlocked.header;
	uuid_copy(config->uuid, device->unlocked.header.uuid);
	config->limits = one_pass_limits;
	config->options.anchor_timeout_ms = ANCHOR_TIMEOUT_MS;
	error = sealed_volume_open(config, &device->volume);
	if (error)
		device->volume = NULL;
	else
		sealed_volume_status(device->volume, &device->status);
	return error;
}

static int reach_anchor(struct job *job)
{
	const struct sealed_header *header = &job->device.unlocked.header;
	struct sealed_register value;
	struct sealed_admin admin;
	bool known;
	int code, error;

	code = anchor_describe(job, NULL, &admin);
	if (code)
		return code;
	/* Once there is a header, its pin counts and --anchor-pubkey does not. */
	memcpy(admin.public_key, header->anchor_key, sizeof(admin.public_key));
	code = anchor_ask(job, &admin, &value, &known);
	if (code)
		return code;
	if (!known && (header->flags & SEALED_HEADER_UNFINISHED))
		return fail(
			EXIT_NOT_ENROLLED,
			"%s is not enrolled yet: run the interrupted format, provision or clone again",
			job->device.path);
	if (!known)
		return fail(
			EXIT_NOT_ENROLLED,
			"%s is not enrolled at %s; if the anchor lost its state, see sealedctl restore",
			job->device.path, admin.address);
	error = sealed_link_create(admin.address, admin.timeout_ms,
				   &job->device.link);
	return error ? fail_anchor(error, &admin) : 0;
}

int fail_against_evidence(const struct job *job, int error)
{
	if (error != -SEALED_ERR_ROLLBACK)
		return fail_errno(error, "%s", job->device.path);
	return fail(
		EXIT_ROLLBACK,
		"%s does not hold commit %llu, which the evidence names: it is another snapshot, or a rollback",
		job->device.path, job->evidence.value.sequence);
}

int device_start(struct job *job)
{
	bool offline = given(job, O(EXPECT));
	/* R22: this fences nobody. */
	struct sealed_config config = {
		.read_only = true,
		.expect = offline ? &job->evidence.value : NULL,
	};
	int code = offline ? device_check_evidence(job) : reach_anchor(job);
	int error;

	if (code)
		return code;
	error = device_engine(&job->device, &config);
	if (error && offline)
		return fail_against_evidence(job, error);
	return error ? fail_errno(error, "%s", job->device.path) : 0;
}

int device_open(struct job *job, enum access access)
{
	int code =
		require(job, given(job, O(EXPECT)) ? 0 : O(UUID) | O(ANCHOR));

	if (!code)
		code = device_load(&job->device, access);
	if (!code)
		code = device_unlock(job);
	if (!code)
		code = device_start(job);
	return code;
}

void device_stop(struct device *device)
{
	if (device->volume)
		sealed_volume_close(device->volume);
	device->volume = NULL;
}

void device_close(struct device *device)
{
	device_stop(device);
	sealed_link_destroy(device->link);
	sealed_disk_close(device->disk);
	sealed_wipe(device, sizeof(*device));
}
