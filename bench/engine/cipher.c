// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The limit: OpenSSL's AES-256-GCM on each block, with a copy on either side of
 * it as in the engine. Blocks stay in place, and their tags in a flat array.
 */
#include <stdlib.h>

#include "ramdisk.h"
#include "subject.h"

static struct sealed_disk *disk;
static struct sealed_aead *aead;
static u8 (*tags)[SEALED_TAG_BYTES];

static void crypt_block(struct buffers *buffers, u64 block, bool encrypt)
{
	u8 iv[SEALED_IV_BYTES] = {}, ad[16] = {};
	struct sealed_aead_message message = {
		.iv = iv,
		.ad = ad,
		.ad_size = sizeof(ad),
		.in = buffers->private,
		.out = buffers->private,
		.size = SEALED_BLOCK_BYTES,
	};

	/* Nonces repeat, under a key that protects nothing. */
	sealed_put64(iv, block);
	sealed_put64(ad, block);
	check(encrypt ? sealed_aead_encrypt(aead, &message, tags[block]) :
			sealed_aead_decrypt(aead, &message, tags[block]),
	      "cipher");
}

static void write_blocks(struct buffers *buffers, u64 block, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		memcpy(buffers->private, buffers->user[i], SEALED_BLOCK_BYTES);
		crypt_block(buffers, block + i, true);
		memcpy(ramdisk_block(disk, block + i), buffers->private,
		       SEALED_BLOCK_BYTES);
	}
}

static void read_blocks(struct buffers *buffers, u64 block, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		memcpy(buffers->private, ramdisk_block(disk, block + i),
		       SEALED_BLOCK_BYTES);
		crypt_block(buffers, block + i, false);
		memcpy(buffers->user[i], buffers->private, SEALED_BLOCK_BYTES);
	}
}

/* Each write is on the disk already, and nothing runs in the background. */
static void nothing(void)
{
}

const struct subject *cipher_subject(void)
{
	static const struct subject subject = { .write = write_blocks,
						.read = read_blocks,
						.flush = nothing,
						.pause = nothing,
						.resume = nothing };
	u8 key[SEALED_KEY_BYTES];

	disk = ramdisk_create(VOLUME_BLOCKS);
	tags = calloc(VOLUME_BLOCKS, sizeof(*tags));
	check(disk && tags ? 0 : -ENOMEM, "RAM disk");
	check(sealed_random(key, sizeof(key)), "key");
	check(sealed_aead_create(key, &aead), "key");
	return &subject;
}
