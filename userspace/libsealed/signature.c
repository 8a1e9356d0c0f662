// SPDX-License-Identifier: GPL-2.0-or-later
#include "signature.h"

#include <blkid/blkid.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "file.h"

#define OWN_OFFSET (16 << 10)
#define OWN_MAGIC "SKUL\xba\xbe"
#define OWN_SUBSYSTEM "dm-sealed"
#define EPHEMERAL_SUBSYSTEM "dm-sealed-ephemeral"

/*
 * blkid has no type for a volume, and tools format what has none. So a volume
 * carries what blkid takes for the second copy of a LUKS2 header. It has no
 * checksum and no JSON: from a valid one, cryptsetup would rebuild a first copy
 * over our header.
 */
struct own_signature {
	char magic[6];
	u16 version;
	u64 header_bytes;
	u64 sequence;
	char label[SEALED_SIGNATURE_LABEL_BYTES];
	char checksum_name[32];
	u8 salt[64];
	char uuid[40];
	char subsystem[48];
	u64 offset;
	u8 zeros[3832];
};

_Static_assert(sizeof(struct own_signature) == SEALED_BLOCK_BYTES,
	       "the signature has no padding");

static bool read_own(int fd, struct own_signature *found)
{
	return sealed_read_fully(fd, found, sizeof(*found), OWN_OFFSET) ==
	       sizeof(*found);
}

enum sealed_own_signature sealed_own_signature_load(int fd)
{
	struct own_signature found;

	if (!read_own(fd, &found) ||
	    memcmp(found.subsystem, OWN_SUBSYSTEM, sizeof(OWN_SUBSYSTEM)) != 0)
		return SEALED_SIGNATURE_ABSENT;
	if (sealed_is_zero(found.magic, sizeof(found.magic)))
		return SEALED_SIGNATURE_WIPED;
	return memcmp(found.magic, OWN_MAGIC, sizeof(found.magic)) ?
		       SEALED_SIGNATURE_ABSENT :
		       SEALED_SIGNATURE_PRESENT;
}

bool sealed_ephemeral_signature_load(int fd,
				     char label[SEALED_SIGNATURE_LABEL_BYTES])
{
	struct own_signature found;

	if (!read_own(fd, &found) ||
	    memcmp(found.magic, OWN_MAGIC, sizeof(found.magic)) != 0 ||
	    memcmp(found.subsystem, EPHEMERAL_SUBSYSTEM,
		   sizeof(EPHEMERAL_SUBSYSTEM)) != 0)
		return false;
	found.label[sizeof(found.label) - 1] = '\0';
	memcpy(label, found.label, sizeof(found.label));
	return true;
}

static int store_own(int fd, const char *subsystem, const char *id,
		     const char *label)
{
	struct own_signature found, wanted = {
		.version = htobe16(2),
		.header_bytes = htobe64(OWN_OFFSET),
		.checksum_name = "sha256",
		.offset = htobe64(OWN_OFFSET),
	};
	int error;

	memcpy(wanted.magic, OWN_MAGIC, sizeof(wanted.magic));
	memcpy(wanted.subsystem, subsystem, strlen(subsystem));
	memcpy(wanted.uuid, id, strlen(id));
	/* Cut short, it could be another disk's label. */
	if (strlen(label) < sizeof(wanted.label))
		memcpy(wanted.label, label, strlen(label));
	if (read_own(fd, &found) && !memcmp(&found, &wanted, sizeof(wanted)))
		return 0;
	error = sealed_write_fully(fd, &wanted, sizeof(wanted), OWN_OFFSET);
	return error ?: fdatasync(fd) ? -errno : 0;
}

int sealed_own_signature_store(int fd, const struct sealed_header *header)
{
	char id[UUID_STR_LEN];

	uuid_unparse_lower(header->uuid, id);
	return store_own(fd, OWN_SUBSYSTEM, id, header->name);
}

/* It has no id, since each open draws one. */
int sealed_ephemeral_signature_store(int fd, const char *label)
{
	return store_own(fd, EPHEMERAL_SUBSYSTEM, "", label);
}

static blkid_probe start_probe(int fd)
{
	blkid_probe probe = blkid_new_probe();

	if (!probe)
		return NULL;
	if (blkid_probe_set_device(probe, fd, 0, 0)) {
		blkid_free_probe(probe);
		return NULL;
	}
	/* A damaged signature is still somebody's data. */
	blkid_probe_set_superblocks_flags(
		probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE |
			       BLKID_SUBLKS_MAGIC | BLKID_SUBLKS_BADCSUM);
	blkid_probe_enable_partitions(probe, true);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC |
							BLKID_PARTS_FORCE_GPT);
	return probe;
}

static const char *value_of(blkid_probe probe, const char *name)
{
	const char *value;

	return blkid_probe_lookup_value(probe, name, &value, NULL) ? "" : value;
}

/* It passes for an empty partition table, which wipefs -a may leave alone. */
static bool starts_with_header(int fd)
{
	struct sealed_header header;
	u8 block[SEALED_BLOCK_BYTES];

	return sealed_read_fully(fd, block, sizeof(block), 0) ==
		       sizeof(block) &&
	       !sealed_header_decode(block, NULL, &header);
}

static bool is_ephemeral(blkid_probe probe, int fd)
{
	char label[SEALED_SIGNATURE_LABEL_BYTES];

	return !strcmp(value_of(probe, "TYPE"), "crypto_LUKS") &&
	       strtoul(value_of(probe, "SBMAGIC_OFFSET"), NULL, 10) ==
		       OWN_OFFSET &&
	       sealed_ephemeral_signature_load(fd, label);
}

static int find(int fd, bool only_lasting, struct sealed_signature *signature)
{
	blkid_probe probe = start_probe(fd);
	bool is_table;
	int result;

	*signature = (struct sealed_signature){ 0 };
	if (!probe)
		return -EIO;
	do
		result = blkid_do_probe(probe);
	while (!result && only_lasting && is_ephemeral(probe, fd));
	is_table = !result && !*value_of(probe, "TYPE");
	if (!result && !(is_table && starts_with_header(fd))) {
		snprintf(signature->type, sizeof(signature->type), "%s",
			 is_ephemeral(probe, fd) ?
				 SEALED_EPHEMERAL_TYPE :
				 value_of(probe, is_table ? "PTTYPE" : "TYPE"));
		signature->is_partition_table = is_table;
		signature->is_filesystem =
			!strcmp(value_of(probe, "USAGE"), "filesystem");
		signature->sector_bytes =
			strtoul(value_of(probe, "BLOCK_SIZE"), NULL, 10);
	}
	blkid_free_probe(probe);
	return result < 0 ? -EIO : 0;
}

int sealed_signature_find(int fd, struct sealed_signature *signature)
{
	return find(fd, false, signature);
}

int sealed_signature_find_lasting(int fd, struct sealed_signature *signature)
{
	return find(fd, true, signature);
}

int sealed_signatures_wipe(int fd)
{
	blkid_probe probe = start_probe(fd);
	int result;

	if (!probe)
		return -EIO;
	do
		result = blkid_do_probe(probe) ?: blkid_do_wipe(probe, false);
	while (!result);
	blkid_free_probe(probe);
	return result < 0 ? -EIO : 0;
}

const char *sealed_container_find(int fd)
{
	static const char *const kinds[][2] = {
		{ "QFI\xfb", "qcow2" },		{ "KDMV", "VMDK" },
		{ "vhdxfile", "VHDX" },		{ "conectix", "VHD" },
		{ "\x1f\x8b\x08", "gzip" },	{ "\3757zXZ", "xz" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
	};
	u8 head[8] = { 0 };

	if (sealed_read_fully(fd, head, sizeof(head), 0) <= 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!memcmp(head, kinds[i][0], strlen(kinds[i][0])))
			return kinds[i][1];
	return NULL;
}
