// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The journal and its labels. The input is a list of changes to a sound ring.
 * Most are made behind the AEAD, as only a holder of the key could: the chain is
 * sealed again and anchored. The engine may then refuse or fail as it likes, but
 * it must not hang, trap, leak, overrun or return bytes that nobody wrote.
 */
#include "dm-sealed/core/format/geometry.h"
#include "dm-sealed/core/format/seal.h"
#include "fuzz.h"
#include "tests/engine/sim/calls.h"
#include "tests/engine/sim/cipher.h"
#include "tests/engine/sim/recovery.h"

/* The anchored label is in the last but one; the last follows it. */
#define BLOCKS 4
#define REQUEST_SHIFT 2
#define SIZE 64

enum {
	AT_LABEL = 4,
	AT_RECORDS = 8,
	AFTER_SEALING = 16 | 32
};

struct change {
	u8 how; /* the block, counted back from the anchored one, and the above */
	u8 offset[2];
	u8 value;
};

struct input {
	const struct change *changes;
	size_t count;
};

static const struct sim_schedule calm;
static struct sim_host sound;
static struct sealed_journal_block plain[BLOCKS];
static u64 first_position;

static u64 address_of(u32 index)
{
	return sealed_ring_address(&sound.header.geometry,
				   first_position + index);
}

static void use_keys(struct sim_mount *mount, struct sealed_keys *keys)
{
	sim_enter(mount);
	sim_self()->may_allocate = true;
	sealed_assert(!sealed_keys_init(keys, &sound.header, sound.key));
}

static void fill(struct sim_mount *mount)
{
	for (u64 block = 0; block < SIZE; block += 1 << REQUEST_SHIFT)
		sim_write(mount, block, 1 << REQUEST_SHIFT);
	sim_flush(mount);
}

static void make_sound_volume(void *unused)
{
	static const struct sim_plan plan = {
		.geometry = { 5, 7, 3, REQUEST_SHIFT, 40 },
		.sizing = { SEALED_SPARE_BLOCKS, 32, SEALED_POLICY_FAIL, 0 },
		.disk_blocks = 320,
	};
	struct sealed_register anchored;
	struct sim_mount mount;
	struct sealed_keys keys;

	sim_host_init(&sound, &plan);
	sim_mount_init(&mount, &sound);
	sealed_assert(!sim_format(&mount) && !sim_open(&mount));
	fill(&mount);
	sim_close(&mount);

	mount.config.limits = (struct sealed_limits){ 1, 256, 1, 32, 1, 0, 0 };
	sealed_assert(!sim_open(&mount));
	for (u32 i = 0; i < BLOCKS; i++) {
		anchored = sound.anchor.record.value;
		sim_write(&mount, i * 3, 2);
		sim_discard(&mount, i * 9, 5);
		sim_flush(&mount);
	}
	sim_close(&mount);
	sim_set_anchor(&sound, &anchored);

	first_position = anchored.position - (BLOCKS - 2);
	use_keys(&mount, &keys);
	for (u32 i = 0; i < BLOCKS; i++) {
		memcpy(&plain[i], sim_disk_peek(sound.disk, address_of(i)),
		       SEALED_BLOCK_BYTES);
		sealed_assert(!sealed_unseal_journal(&keys, &plain[i]));
	}
	sealed_keys_exit(&keys);
	sound.dishonest = true;
}

static void change_block(const struct input *input, u32 index, bool sealed,
			 u8 *block)
{
	for (size_t i = 0; i < input->count; i++) {
		const struct change *change = &input->changes[i];
		u32 offset = sealed_get16(change->offset) % SEALED_BLOCK_BYTES;

		if ((2 * BLOCKS - 2 - change->how % BLOCKS) % BLOCKS != index ||
		    ((change->how & AFTER_SEALING) == AFTER_SEALING) != sealed)
			continue;
		if (change->how & AT_RECORDS)
			offset %= offsetof(struct sealed_journal_block,
					   records[3]);
		else if (change->how & AT_LABEL)
			offset = SEALED_BLOCK_BYTES - 1 -
				 offset % SEALED_LABEL_BYTES;
		block[offset] = change->value;
	}
}

static void forge_ring(struct sim_mount *mount, const struct input *input)
{
	struct sealed_pointer previous = plain[0].previous;
	struct sim_host *host = mount->host;
	struct sealed_journal_block block;
	struct sealed_keys keys;

	use_keys(mount, &keys);
	for (u32 i = 0; i < BLOCKS; i++) {
		block = plain[i];
		block.previous = previous;
		change_block(input, i, false, (u8 *)&block);
		/* Two blocks could otherwise be given one nonce. */
		sealed_random(block.self.nonce, sizeof(block.self.nonce));
		sealed_seal_journal(&keys, &block);
		previous = block.self;
		change_block(input, i, true, (u8 *)&block);
		sim_disk_poke(host->disk, address_of(i), (u8 *)&block);
		if (i == BLOCKS - 2)
			sealed_sha256(&block, sizeof(block),
				      host->anchor.record.value.digest);
	}
	sealed_keys_exit(&keys);
}

static void use_volume(struct sim_mount *mount)
{
	u32 versions[1 << REQUEST_SHIFT];

	for (u64 block = 0; block < SIZE; block += ARRAY_SIZE(versions))
		sim_read_unchecked(mount, block, ARRAY_SIZE(versions),
				   versions);
	sim_discard(mount, 20, 20);
	fill(mount);
	sim_walk(mount);
	sim_close(mount);
}

static void try_input(void *input)
{
	struct sealed_commit_info info;
	struct sim_mount mount;
	struct sim_host host;

	sim_cipher_forget();
	sim_host_copy(&host, &sound, SIM_KEEP_ALL);
	model_init(&host.model, sound.model.blocks);
	memset(host.model.base, 0xff, host.model.blocks * sizeof(u32));
	sim_mount_init(&mount, &host);
	forge_ring(&mount, input);
	sealed_volume_find_label(host.disk, &host.header, host.key, U64_MAX,
				 &info);
	if (!sim_mount_open(&mount))
		use_volume(&mount);
	sim_host_destroy(&host);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { (const struct change *)data,
			       size / sizeof(struct change) };

	sim_aborts = true;
	if (!sound.disk)
		sim_run(1, &calm, make_sound_volume, NULL);
	sim_run(2, &calm, try_input, &input);
	return 0;
}
