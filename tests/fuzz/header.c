// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The two header copies. The input is a list of changes to sound ones, after
 * which the host may repair the checksum, as it can without the key.
 */
#include "fuzz.h"
#include "sealed/ondisk.h"

#define CHECKSUM_OFFSET (SEALED_BLOCK_BYTES - 8)

struct change {
	u8 where[2]; /* the copy, then the offset in it */
	u8 value;
};

static const u8 key[SEALED_KEY_BYTES] = "a test fixture";
static u8 blocks[SEALED_HEADER_COPIES][SEALED_BLOCK_BYTES];

static void make_copies(struct sealed_header *header, const u8 *data,
			size_t size)
{
	const struct change *changes = (const struct change *)(data + 1);

	memset(header, 0, sizeof(*header));
	header->version = SEALED_FORMAT_VERSION;
	sealed_geometry_default(1 << 20, &header->geometry);
	sealed_header_encode(header, key, blocks[0]);
	memcpy(blocks[1], blocks[0], SEALED_BLOCK_BYTES);
	for (size_t i = 0; i < (size - 1) / sizeof(*changes); i++) {
		u16 where = sealed_get16(changes[i].where);

		blocks[where >> 15][where % SEALED_BLOCK_BYTES] =
			changes[i].value;
	}
	for (u32 copy = 0; copy < SEALED_HEADER_COPIES; copy++)
		if (!(data[0] >> copy & 1))
			sealed_put64(blocks[copy] + CHECKSUM_OFFSET,
				     sealed_checksum(blocks[copy],
						     CHECKSUM_OFFSET));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	void *const copies[] = { blocks[0], blocks[1] };
	struct sealed_header sound, found;
	struct sealed_shape shape;

	if (!size)
		return 0;
	make_copies(&sound, data, size);
	if (sealed_header_select(copies, NULL, &found) >= 0) {
		sealed_assert(strlen(found.name) < SEALED_NAME_BYTES);
		sealed_assert(sealed_shape_plan(&found.geometry, 1 << 20,
						&(struct sealed_sizing){ 0 },
						&shape) != -EINVAL);
	}
	if (sealed_header_select(copies, key, &found) >= 0)
		sealed_assert(
			!memcmp((u8 *)&found, (u8 *)&sound, sizeof(found)));
	return 0;
}
