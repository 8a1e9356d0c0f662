// SPDX-License-Identifier: GPL-2.0-or-later
#include "values.h"

#include <strings.h>

#include "keyslot.h"
#include "sealed/control.h"
#include "sealed/volume.h"
#include "units.h"

static bool is_number(const char *text, u64 most, u64 *number)
{
	return !sealed_number_parse(text, number) && *number <= most;
}

static bool is_size(const char *text, u64 unit, u64 least, u64 most,
		    u64 *number)
{
	if (sealed_size_parse(text, unit, number))
		return false;
	*number /= unit;
	return *number >= least && *number <= most;
}

static bool is_seconds(const char *text, u64 *number)
{
	return !sealed_span_parse(text, number) &&
	       *number <= SEALED_MAX_SECONDS;
}

static bool is_policy(const char *text, u64 *number)
{
	for (*number = 0; *number <= SEALED_POLICY_AUTO; ++*number)
		if (!strcasecmp(text, sealed_policy_name(*number)))
			return true;
	return false;
}

#define FEATURES_OF_0_3                                \
	(SEALED_FEATURE_TWINS | SEALED_FEATURE_CARRY | \
	 SEALED_FEATURE_SECTOR_512)

/* Gives all the features that the release can open. */
static bool is_release(const char *text, u64 *features)
{
	static const struct {
		const char *name;
		u64 features;
	} releases[] = {
		{ "0.1", 0 },
		{ "0.1.0", 0 },
		{ "0.2", SEALED_FEATURE_TWINS },
		{ "0.2.0", SEALED_FEATURE_TWINS },
		{ "0.3", FEATURES_OF_0_3 },
		{ "0.3.0", FEATURES_OF_0_3 },
		{ "0.3.1", FEATURES_OF_0_3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (!strcmp(text, releases[i].name)) {
			*features = releases[i].features;
			return true;
		}
	}
	return false;
}

/* Whoever types --spare 10 or --rate 50 does not mean bytes. */
static bool lacks_unit(enum sealed_value_kind kind, const char *text)
{
	u64 number;

	return (kind == SEALED_VALUE_SPARE || kind == SEALED_VALUE_RATE) &&
	       is_number(text, SEALED_BLOCK_BYTES - 1, &number) && number;
}

static const char *unless(bool is_valid, const char *problem)
{
	return is_valid ? NULL : problem;
}

const char *sealed_value_parse(enum sealed_value_kind kind, const char *text,
			       u64 *number)
{
	struct sealed_sizing sizing;
	u8 uuid[SEALED_UUID_BYTES];

	*number = 0;
	if (!text)
		return unless(kind == SEALED_VALUE_FLAG ||
				      kind == SEALED_VALUE_OPTIONAL_TEXT,
			      "it needs a value");
	if (lacks_unit(kind, text))
		return "expected a size with its unit, such as 10M or 10G";
	switch (kind) {
	case SEALED_VALUE_FLAG:
		return "it takes no value";
	case SEALED_VALUE_LABEL:
		return unless(strlen(text) < SEALED_NAME_BYTES,
			      "a label has at most 63 bytes");
	case SEALED_VALUE_UUID:
		return unless(
			!sealed_uuid_parse(text, uuid),
			"expected an id such as 8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d");
	case SEALED_VALUE_RATE:
	case SEALED_VALUE_SIZE:
		return unless(is_size(text, 1, 0, U64_MAX, number),
			      "expected a size such as 512M, 10G or 1.5TiB");
	case SEALED_VALUE_SECONDS:
		return unless(
			is_seconds(text, number),
			"expected seconds, or a time such as 5min or 1h30min, up to 1 day");
	case SEALED_VALUE_TIMEOUT:
		return unless(
			!strcasecmp(text, "infinity") ||
				is_seconds(text, number),
			"expected seconds, or a time such as 5min or 1h30min, up to 1 day; or infinity");
	case SEALED_VALUE_COUNT:
		return unless(is_number(text, U32_MAX, number),
			      "expected a whole number");
	case SEALED_VALUE_MEGABYTES:
		return unless(is_size(text, 1 << 20, 1, SEALED_MAX_MEMORY_MB,
				      number),
			      "expected MiB, from 1 to 16384");
	case SEALED_VALUE_KDF_MEMORY:
		return unless(is_size(text, 1 << 10, SEALED_KDF_MIN_KIB,
				      SEALED_KDF_MAX_KIB, number),
			      "expected KiB, from 8192 (8M) to 1048576 (1G)");
	case SEALED_VALUE_SLOT:
		return unless(is_number(text, SEALED_KEY_SLOTS - 1, number),
			      "expected a slot from 0 to 7");
	case SEALED_VALUE_SPARE:
		return unless(
			!sealed_spare_parse(text, &sizing),
			"expected a size such as 2G, a whole percentage up to 100%, or default");
	case SEALED_VALUE_POLICY:
		return unless(is_policy(text, number),
			      "expected auto, fail or commit");
	case SEALED_VALUE_RELEASE:
		return unless(is_release(text, number),
			      "expected a release: 0.1, 0.2 or 0.3");
	case SEALED_VALUE_SECTOR_SIZE:
		return unless(is_size(text, 1, 0, U64_MAX, number) &&
				      (*number == 512 ||
				       *number == SEALED_BLOCK_BYTES),
			      "expected 512 or 4096");
	default:
		return unless(*text, "the value is empty");
	}
}
