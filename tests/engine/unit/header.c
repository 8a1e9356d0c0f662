// SPDX-License-Identifier: GPL-2.0-or-later
#include "sealed/errors.h"
#include "sealed/ondisk.h"
#include "unit.h"

#define CHECKSUM_OFFSET (SEALED_BLOCK_BYTES - 8)

static const u8 key[SEALED_KEY_BYTES] = "a test fixture";
static const u8 other_key[SEALED_KEY_BYTES] = "another test fixture";
static struct sealed_header header, decoded;
static u8 first[SEALED_BLOCK_BYTES], second[SEALED_BLOCK_BYTES];
static void *const copies[] = { first, second };

static void encode(u8 *block)
{
	assert_int_equal(sealed_header_encode(&header, key, block), 0);
}

static int set_up(void **state)
{
	memset(&header, 0, sizeof(header));
	header.version = SEALED_FORMAT_VERSION;
	header.generation = 7;
	header.flags = SEALED_HEADER_UNFINISHED;
	sealed_geometry_default(1 << 20, &header.geometry);
	memset(header.uuid, 1, sizeof(header.uuid));
	memset(header.name, 'n', sizeof(header.name) - 1);
	memset(header.anchor_key, 2, sizeof(header.anchor_key));
	memset(header.next_anchor_key, 4, sizeof(header.next_anchor_key));
	memset(header.slots, 3, sizeof(header.slots));
	encode(first);
	encode(second);
	return 0;
}

static void a_header_survives_encoding(void **state)
{
	assert_int_equal(sealed_header_decode(first, key, &decoded), 0);
	assert_memory_equal(&decoded, &header, sizeof(header));
}

static void the_first_sector_is_an_empty_partition_table(void **state)
{
	assert_true(sealed_is_zero(first + 446, 64));
	assert_int_equal(sealed_get16(first + 510), 0xaa55);
}

static void a_torn_header_is_not_a_wrong_key(void **state)
{
	assert_int_equal(sealed_header_decode(first, other_key, &decoded),
			 -SEALED_ERR_KEY);
	first[1000] ^= 1;
	assert_int_equal(sealed_header_decode(first, other_key, &decoded),
			 -SEALED_ERR_CORRUPT);
}

static void every_byte_is_authenticated(void **state)
{
	for (u32 at = 0; at < CHECKSUM_OFFSET; at++) {
		memcpy(second, first, sizeof(second));
		second[at] ^= 1;
		sealed_put64(second + CHECKSUM_OFFSET,
			     sealed_checksum(second, CHECKSUM_OFFSET));
		assert_true(sealed_header_decode(second, key, &decoded) < 0);
	}
}

static void an_impossible_geometry_is_corruption(void **state)
{
	header.geometry.ring_shift = 40;
	encode(first);
	assert_int_equal(sealed_header_decode(first, key, &decoded),
			 -SEALED_ERR_CORRUPT);
}

static void the_newest_good_copy_is_chosen(void **state)
{
	assert_int_equal(sealed_header_select(copies, key, &decoded), 0);
	header.generation++;
	encode(second);
	assert_int_equal(sealed_header_select(copies, key, &decoded), 1);
	assert_int_equal(decoded.generation, header.generation);
	second[600] ^= 1;
	assert_int_equal(sealed_header_select(copies, key, &decoded), 0);
	assert_int_equal(decoded.generation, header.generation - 1);
}

static void the_most_telling_failure_is_chosen(void **state)
{
	memset(first, 0, sizeof(first));
	assert_int_equal(sealed_header_select(copies, other_key, &decoded),
			 -SEALED_ERR_KEY);
	header.version++;
	encode(second);
	assert_int_equal(sealed_header_select(copies, key, &decoded),
			 -SEALED_ERR_UNSUPPORTED);
	second[600] ^= 1;
	assert_int_equal(sealed_header_select(copies, key, &decoded),
			 -SEALED_ERR_CORRUPT);
	memset(second, 0, sizeof(second));
	assert_int_equal(sealed_header_select(copies, key, &decoded),
			 -SEALED_ERR_NOT_SEALED);
}

static void only_the_new_key_gives_the_old_one(void **state)
{
	u8 old[SEALED_KEY_BYTES];

	assert_int_equal(sealed_header_get_old_key(&header, key, old),
			 -SEALED_ERR_KEY);
	assert_int_equal(sealed_header_set_old_key(&header, key, other_key), 0);
	encode(first);
	assert_null(memmem(first, sizeof(first), other_key, 8));
	/* The first releases refuse any feature here. */
	assert_int_not_equal(sealed_get64(first + 16), 0);

	assert_int_equal(sealed_header_decode(first, key, &decoded), 0);
	assert_int_equal(sealed_header_get_old_key(&decoded, other_key, old),
			 -SEALED_ERR_KEY);
	assert_int_equal(sealed_header_get_old_key(&decoded, key, old), 0);
	assert_memory_equal(old, other_key, sizeof(old));

	sealed_header_drop_old_key(&header);
	encode(first);
	assert_memory_equal(first, second, sizeof(first));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, set_up)
	const struct CMUnitTest tests[] = {
		TEST(a_header_survives_encoding),
		TEST(the_first_sector_is_an_empty_partition_table),
		TEST(a_torn_header_is_not_a_wrong_key),
		TEST(every_byte_is_authenticated),
		TEST(an_impossible_geometry_is_corruption),
		TEST(the_newest_good_copy_is_chosen),
		TEST(the_most_telling_failure_is_chosen),
		TEST(only_the_new_key_gives_the_old_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
