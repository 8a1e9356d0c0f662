// SPDX-License-Identifier: GPL-2.0-or-later
#include <blkid/blkid.h>
#include <uuid/uuid.h>

#include "sealedctl.h"
#include "userspace/libsealed/signature.h"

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

static void put_header(const struct sealed_header *header)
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
	if (!sealed_is_zero(header->next_anchor_key,
			    sizeof(header->next_anchor_key)))
		put_hex(report, "next_anchor_pubkey", header->next_anchor_key,
			sizeof(header->next_anchor_key));
	put_flag(report, "rekeying", sealed_header_has_old_key(header));
	json_object_object_add(report, "key_slots", describe_slots(header));
}

/* The disk's own word: only the anchor can say that it is the latest. */
static void put_commit(const struct sealed_commit_info *commit)
{
	put_shape(report, &commit->shape, commit->sizing.policy);
	put_features(report, commit->sizing.features);
	put_number(report, "committed_seq", commit->id.sequence);
	put_number(report, "writer_epoch", commit->id.epoch);
	put_hex(report, "root", commit->id.digest, sizeof(commit->id.digest));
	put_text(report, "commit_reason", sealed_reason_name(commit->reason));
	put_flag(report, "written", commit->written);
	put_number(report, "forced_commits", commit->forced_commits);
	put_number(report, "key_id", commit->key_id);
}

static void print_for_udev(const struct sealed_dump *dump)
{
	const struct sealed_header *header = &dump->header;
	char id[UUID_STR_LEN], label[4 * SEALED_NAME_BYTES + 1];

	uuid_unparse_lower(header->uuid, id);
	printf("ID_FS_TYPE=%s\nID_FS_USAGE=crypto\n",
	       dump->is_ephemeral ? SEALED_EPHEMERAL_TYPE : "crypto_sealed");
	if (!dump->is_ephemeral)
		printf("ID_FS_VERSION=%u\nID_FS_UUID=%s\nID_FS_UUID_ENC=%s\n",
		       header->version, id, id);
	if (*header->name &&
	    !blkid_encode_string(header->name, label, sizeof(label)))
		printf("ID_FS_LABEL_ENC=%s\n", label);
}

static int run_dump(struct sealed_handle *handle, const struct arguments *args)
{
	struct sealed_dump dump;
	int error = sealed_dump(handle, args->device, &dump);

	if (!dump.has_header && !dump.is_ephemeral)
		return error;
	if (given(args, O(UDEV))) {
		print_for_udev(&dump);
		return 0;
	}
	if (dump.is_ephemeral) {
		put_flag(report, "ephemeral", true);
		put_text(report, "label", dump.header.name);
		return 0;
	}
	put_header(&dump.header);
	put_flag(report, "authenticated", dump.is_authentic);
	if (dump.has_commit)
		put_commit(&dump.newest);
	return error;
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
