/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an option may be set to, on the command line and in sealedtab alike. */
#ifndef SEALED_VALUES_H
#define SEALED_VALUES_H

#include "sealed/base.h"

enum sealed_value_kind {
	SEALED_VALUE_FLAG,
	SEALED_VALUE_TEXT,
	SEALED_VALUE_LABEL,
	SEALED_VALUE_UUID,
	SEALED_VALUE_RATE,
	SEALED_VALUE_SIZE,
	SEALED_VALUE_SECONDS,
	SEALED_VALUE_TIMEOUT, /* seconds, where "infinity" is 0 */
	SEALED_VALUE_COUNT,
	SEALED_VALUE_MEGABYTES,
	SEALED_VALUE_KDF_MEMORY,
	SEALED_VALUE_SLOT,
	SEALED_VALUE_SPARE,
	SEALED_VALUE_POLICY,
	SEALED_VALUE_RELEASE,
	SEALED_VALUE_SECTOR_SIZE,
	SEALED_VALUE_OPTIONAL_TEXT,
};

/*
 * Returns what is wrong with @text, which is NULL for no value, or NULL. Sets
 * @number for the kinds that are one, for a policy, and to a release's features.
 */
const char *sealed_value_parse(enum sealed_value_kind kind, const char *text,
			       u64 *number);

#endif
