// SPDX-License-Identifier: GPL-2.0-or-later
#include <blkid/blkid.h>

#include "commands.h"

static struct json_object *describe_slots(const struct sealed_header *header)
{
	struct json_object *slots = json_object_new_array();

	for (int index = 0; index < SEALED_KEY_SLOTS; index++) {
		struct sealed_kdf kdf;
		int error = sealed_slot_describe(header->slots[index], &kdf);
		struct json_object *slot;

		if (kdf.type == SEALED_KDF_NONE)
			continue;
		slot = json_object_new_object();
		json_object_array_add(slots, slot);
		put_number(slot, "slot", index);
		if (error) {
			put_text(slot, "kdf", "unsupported");
		} else if (kdf.type == SEALED_KDF_HKDF) {
			put_text(slot, "kdf", "hkdf");
		} else {
			put_text(slot, "kdf", "argon2id");
			put_number(slot, "memory_kib", kdf.memory_kib);
			put_number(slot, "passes", kdf.passes);
			put_number(slot, "lanes", kdf.lanes);
		}
	}
	return slots;
}

static void put_header(struct json_object *report,
		       const struct sealed_header *header)
{
	put_uuid(report, header->uuid);
	put_text(report, "label", header->name);
	put_number(report, "version", header->version);
	put_number(report, "features", header->features);
	put_number(report, "generation", header->generation);
	put_flag(report, "unfinished",
		 header->flags & SEALED_HEADER_UNFINISHED);
	put_number(report, "journal_bytes",
		   (u64)SEALED_BLOCK_BYTES << header->geometry.ring_shift);
	put_hex(report, "anchor_pubkey", header->anchor_key,
		sizeof(header->anchor_key));
	json_object_object_add(report, "key_slots", describe_slots(header));
}

/* The disk's own word: only the anchor can say that it is the latest. */
static int put_newest_label(struct json_object *report,
			    const struct device *device)
{
	struct sealed_commit_info label;
	int error = device_find_label(device, U64_MAX, &label);

	if (error)
		return fail_label(error, device->path);
	put_shape(report, &label.shape, label.sizing.policy);
	put_number(report, "committed_seq", label.id.sequence);
	put_number(report, "writer_epoch", label.id.epoch);
	put_hex(report, "root", label.id.digest, sizeof(label.id.digest));
	put_text(report, "commit_reason", sealed_reason_name(label.reason));
	put_flag(report, "written", label.written);
	put_number(report, "forced_commits", label.forced_commits);
	put_number(report, "key_id", label.key_id);
	return 0;
}

static void print_for_udev(const struct sealed_header *header)
{
	char id[UUID_STR_LEN], label[4 * SEALED_NAME_BYTES + 1];

	uuid_unparse_lower(header->uuid, id);
	printf("ID_FS_TYPE=crypto_sealed\nID_FS_USAGE=crypto\nID_FS_VERSION=%u\n"
	       "ID_FS_UUID=%s\nID_FS_UUID_ENC=%s\n",
	       header->version, id, id);
	if (*header->name &&
	    !blkid_encode_string(header->name, label, sizeof(label)))
		printf("ID_FS_LABEL_ENC=%s\n", label);
}

static int run_dump(struct job *job)
{
	bool has_key = given(job, O(KEY_FILE));
	struct device *device = &job->device;
	struct sealed_header *header = &device->unlocked.header;
	int code = device_load(device, ACCESS_PEEK);

	if (!code)
		code = has_key ? device_unlock(job) :
				 device_identify(job, header);
	if (code)
		return code;
	if (given(job, O(UDEV))) {
		print_for_udev(header);
		return 0;
	}
	put_header(job->report, header);
	put_flag(job->report, "authenticated", has_key);
	return has_key ? put_newest_label(job->report, device) : 0;
}

const struct command dump_command = {
	.name = "dump",
	.operands = "DEVICE",
	.summary =
		"Show the header; with --key-file, check it and show the newest commit",
	.example = "dump /dev/nvme1n1 --json | jq .key_slots",
	.options = O(JSON) | O(UDEV),
	.run = run_dump,
};
