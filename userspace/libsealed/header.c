// SPDX-License-Identifier: GPL-2.0-or-later
#include "header.h"

#include <fcntl.h>
#include <unistd.h>

#include "file.h"
#include "sealed/errors.h"

#define BOOT_SIGNATURE_OFFSET 510

static s64 offset_of_copy(int copy)
{
	return SEALED_HEADER_ADDRESS(copy) * SEALED_BLOCK_BYTES;
}

/* The one signature of a volume from before there was one for blkid. */
static bool lost_boot_signature(const u8 *first_copy)
{
	struct sealed_header header;
	u8 mended[SEALED_BLOCK_BYTES];

	memcpy(mended, first_copy, sizeof(mended));
	sealed_put16(mended + BOOT_SIGNATURE_OFFSET, 0xaa55);
	return !sealed_get16(first_copy + BOOT_SIGNATURE_OFFSET) &&
	       !sealed_header_decode(mended, NULL, &header);
}

int sealed_header_load_even_wiped(int fd, struct sealed_header_copies *copies)
{
	int failures = 0;
	s64 got = 0;

	for (int copy = 0; copy < SEALED_HEADER_COPIES; copy++) {
		got = sealed_read_fully(fd, copies->blocks[copy],
					SEALED_BLOCK_BYTES,
					offset_of_copy(copy));
		if (got != SEALED_BLOCK_BYTES)
			memset(copies->blocks[copy], 0, SEALED_BLOCK_BYTES);
		failures += got < 0;
	}
	copies->signature = sealed_header_is_present(copies) ?
				    sealed_own_signature_load(fd) :
				    SEALED_SIGNATURE_ABSENT;
	if (copies->signature == SEALED_SIGNATURE_ABSENT &&
	    lost_boot_signature(copies->blocks[0]))
		copies->signature = SEALED_SIGNATURE_WIPED;
	/* One bad sector is what the second copy is for. */
	return failures == SEALED_HEADER_COPIES ? got : 0;
}

int sealed_header_load(int fd, struct sealed_header_copies *copies)
{
	int error = sealed_header_load_even_wiped(fd, copies);

	if (copies->signature == SEALED_SIGNATURE_WIPED)
		memset(copies->blocks, 0, sizeof(copies->blocks));
	return error;
}

int sealed_header_open(const char *path, bool even_wiped,
		       struct sealed_header_copies *copies)
{
	int fd = open(path, O_RDWR | O_CLOEXEC), error;

	if (fd < 0)
		return -errno;
	error = sealed_is_read_only_device(fd) ?
			-EROFS :
			sealed_take_turn(fd, SEALED_LOCK_HEADER);
	sealed_forget_cached(fd);
	if (!error)
		error = even_wiped ? sealed_header_load_even_wiped(fd, copies) :
				     sealed_header_load(fd, copies);
	if (error)
		close(fd);
	return error ?: fd;
}

bool sealed_header_is_present(const struct sealed_header_copies *copies)
{
	struct sealed_header header;
	int first = sealed_header_decode(copies->blocks[0], NULL, &header);
	int second = sealed_header_decode(copies->blocks[1], NULL, &header);

	/* Format begins with the second copy, and may have torn it (G5). */
	if (second == -SEALED_ERR_CORRUPT &&
	    sealed_is_zero(copies->blocks[0], SEALED_BLOCK_BYTES))
		return false;
	return first != -SEALED_ERR_NOT_SEALED ||
	       second != -SEALED_ERR_NOT_SEALED;
}

bool sealed_header_is_unfinished(const struct sealed_header_copies *copies)
{
	struct sealed_header header;

	for (int copy = 0; copy < SEALED_HEADER_COPIES; copy++)
		if (!sealed_header_decode(copies->blocks[copy], NULL,
					  &header) &&
		    (header.flags & SEALED_HEADER_UNFINISHED))
			return true;
	return false;
}

bool sealed_header_names(const struct sealed_header_copies *copies,
			 const u8 uuid[SEALED_UUID_BYTES])
{
	struct sealed_header header;

	for (int copy = 0; copy < SEALED_HEADER_COPIES; copy++)
		if (!sealed_header_decode(copies->blocks[copy], NULL,
					  &header) &&
		    !memcmp(header.uuid, uuid, SEALED_UUID_BYTES))
			return true;
	return false;
}

static int select_copy(const struct sealed_header_copies *copies, const u8 *key,
		       struct sealed_header *header)
{
	void *const blocks[] = { (void *)copies->blocks[0],
				 (void *)copies->blocks[1] };

	return sealed_header_select(blocks, key, header);
}

int sealed_header_peek(const struct sealed_header_copies *copies,
		       struct sealed_header *header)
{
	return select_copy(copies, NULL, header);
}

int sealed_header_adopt(const struct sealed_header_copies *copies,
			struct sealed_unlocked *unlocked)
{
	unlocked->copy = select_copy(copies, unlocked->key, &unlocked->header);
	unlocked->is_behind = false;
	unlocked->copies_agree = !memcmp(copies->blocks[0], copies->blocks[1],
					 SEALED_BLOCK_BYTES);
	return min_t(int, unlocked->copy, 0);
}

/* Given a key from @slot, which is number @index of one of the copies. */
static int authenticate(const struct sealed_header_copies *copies,
			const u8 *uuid, const u8 *slot, int index,
			struct sealed_unlocked *unlocked)
{
	struct sealed_header *header = &unlocked->header;
	int error = sealed_header_adopt(copies, unlocked);

	/* The slot vouched for the key, so the fault is the header's. */
	if (error)
		return error == -SEALED_ERR_KEY ? -SEALED_ERR_CORRUPT : error;
	if (memcmp(header->uuid, uuid, SEALED_UUID_BYTES) != 0)
		return -SEALED_ERR_OTHER_VOLUME;
	if (memcmp(header->slots[index], slot, SEALED_KEY_SLOT_BYTES) != 0)
		index = -1;
	unlocked->slot = index;
	sealed_slot_describe(slot, &unlocked->kdf);
	return 0;
}

/* A slot to try, from either copy. */
struct candidate {
	const u8 *slot;
	int index;
};

struct candidates {
	struct sealed_header headers[SEALED_HEADER_COPIES];
	struct candidate list[SEALED_HEADER_COPIES * SEALED_KEY_SLOTS];
	int count;
	bool any_unsupported;
};

static void add_slots(struct candidates *all, struct sealed_header *header,
		      enum sealed_kdf_type type, int only)
{
	for (int index = 0; index < SEALED_KEY_SLOTS; index++) {
		const u8 *slot = header->slots[index];
		struct sealed_kdf kdf;
		bool skip = false;

		if (only != SEALED_ANY_SLOT && only != index)
			continue;
		if (sealed_slot_describe(slot, &kdf)) {
			all->any_unsupported = true;
			continue;
		}
		for (int i = 0; i < all->count; i++)
			skip |= !memcmp(all->list[i].slot, slot,
					SEALED_KEY_SLOT_BYTES);
		if (!skip && kdf.type == type)
			all->list[all->count++] =
				(struct candidate){ slot, index };
	}
}

/*
 * Cheap slots come first. The older copy's count too: until there is a key,
 * nothing tells a newer copy from a forged one.
 */
static int list_candidates(const struct sealed_header_copies *copies,
			   const u8 *uuid, int only, struct candidates *all)
{
	int newest = sealed_header_peek(copies, &all->headers[0]), found = 0;

	if (newest < 0)
		return newest;
	for (int i = 0; i < SEALED_HEADER_COPIES; i++) {
		struct sealed_header *header = &all->headers[i];

		if (sealed_header_decode(copies->blocks[newest ^ i], NULL,
					 header) ||
		    memcmp(header->uuid, uuid, SEALED_UUID_BYTES) != 0)
			continue;
		add_slots(all, header, SEALED_KDF_HKDF, only);
		add_slots(all, header, SEALED_KDF_ARGON2ID, only);
		found++;
	}
	return found ? 0 : -SEALED_ERR_OTHER_VOLUME;
}

int sealed_header_unlock(const struct sealed_header_copies *copies,
			 const u8 uuid[SEALED_UUID_BYTES],
			 const struct sealed_secret *secret, int slot,
			 struct sealed_unlocked *unlocked)
{
	struct candidates all = { 0 };
	int error = list_candidates(copies, uuid, slot, &all);
	int reason = all.any_unsupported ? -SEALED_ERR_UNSUPPORTED :
					   -SEALED_ERR_KEY;

	if (error)
		return error;
	for (int i = 0; i < all.count; i++) {
		const struct candidate *next = &all.list[i];

		error = sealed_slot_open(next->slot, uuid, secret,
					 unlocked->key);
		if (!error)
			return authenticate(copies, uuid, next->slot,
					    next->index, unlocked);
		if (error != -SEALED_ERR_KEY)
			reason = error;
	}
	return reason;
}

static int write_durably(int fd, const void *data, size_t size, s64 offset)
{
	int error = sealed_write_fully(fd, data, size, offset);

	return error ?: fdatasync(fd) ? -errno : 0;
}

int sealed_header_store(int fd, struct sealed_unlocked *unlocked)
{
	u8 block[SEALED_BLOCK_BYTES];
	int error;

	unlocked->header.generation++;
	error = sealed_header_encode(
		&unlocked->header,
		unlocked->is_behind ? unlocked->new_key : unlocked->key, block);
	/* After a killed update, the copy that we lean on may be only cached. */
	if (!error && fdatasync(fd))
		error = -errno;
	if (!error)
		error = write_durably(fd, block, sizeof(block),
				      offset_of_copy(!unlocked->copy));
	if (!error)
		error = write_durably(fd, block, sizeof(block),
				      offset_of_copy(unlocked->copy));
	unlocked->copies_agree = !error;
	return error;
}

int sealed_header_update(int fd, struct sealed_header_copies *copies,
			 struct sealed_unlocked *unlocked)
{
	struct sealed_header_copies now;
	int error;

	sealed_forget_cached(fd);
	error = sealed_header_load_even_wiped(fd, &now);
	/* Writing over what a rekey has stored would lose the only new key. */
	if (!error &&
	    memcmp(now.blocks, copies->blocks, sizeof(now.blocks)) != 0)
		error = -EAGAIN;
	return error					 ?:
		       sealed_header_store(fd, unlocked) ?:
		       sealed_header_load_even_wiped(fd, copies);
}

int sealed_header_erase(int fd)
{
	static u8 zeros[SEALED_RING_ADDRESS * SEALED_BLOCK_BYTES];

	return write_durably(fd, zeros, sizeof(zeros), 0);
}
