// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char *const family_names[SEALED_SNP_FAMILIES] = {
	[SEALED_SNP_MILAN] = "milan",
	[SEALED_SNP_GENOA] = "genoa",
	[SEALED_SNP_TURIN] = "turin",
	[SEALED_SNP_TEST] = "test",
};

static const char *const part_names[SEALED_SNP_PARTS] = {
	[SEALED_SNP_FMC] = "fmc",
	[SEALED_SNP_BOOTLOADER] = "bootloader",
	[SEALED_SNP_TEE] = "tee",
	[SEALED_SNP_FIRMWARE] = "snp",
	[SEALED_SNP_MICROCODE] = "microcode",
};

bool sealed_snp_parse_hex(const char *text, void *bytes, size_t size)
{
	size_t digits = 0;

	memset(bytes, 0, size);
	for (; *text; text++) {
		int value = OPENSSL_hexchar2int(*text);

		if (isspace((u8)*text))
			continue;
		if (value < 0 || digits == 2 * size)
			return false;
		((u8 *)bytes)[digits / 2] |= digits % 2 ? value : value << 4;
		digits++;
	}
	return digits == 2 * size;
}

const char *sealed_snp_policy_add_measurement(struct sealed_snp_policy *policy,
					      const char *text)
{
	unsigned int count = policy->measurement_count;

	if (count == SEALED_SNP_MAX_MEASUREMENTS)
		return "more than 32 measurements";
	if (!sealed_snp_parse_hex(text, policy->measurements[count],
				  SEALED_SNP_MEASUREMENT_BYTES))
		return "expected 96 hexadecimal digits";
	policy->measurement_count++;
	return NULL;
}

/* Steps over one of @names and the @end after it. Returns its index, or -1. */
static int take_name(const char **text, const char *const *names, int count,
		     char end)
{
	for (int i = 0; i < count; i++) {
		size_t length = strlen(names[i]);

		if (!strncasecmp(*text, names[i], length) &&
		    (*text)[length] == end) {
			*text += length + 1;
			return i;
		}
	}
	return -1;
}

const char *sealed_snp_policy_add_floor(struct sealed_snp_policy *policy,
					const char *text)
{
	int family = take_name(&text, family_names, SEALED_SNP_FAMILIES, ':');
	bool is_given[SEALED_SNP_PARTS] = {};
	char *end;

	if (family < 0)
		return "expected milan, genoa, turin or test, then levels, as in milan:snp=24,microcode=219";
	if (policy->has_floor[family])
		return "this family has a floor already";
	do {
		int part = take_name(&text, part_names, SEALED_SNP_PARTS, '=');
		unsigned long level = strtoul(text, &end, 10);

		if (part < 0 || is_given[part] ||
		    !sealed_snp_has_part(family, part))
			return "expected bootloader=, tee=, snp=, microcode= or, for turin, fmc=, each at most once";
		if (!isdigit((u8)*text) || level > UINT8_MAX ||
		    (*end && *end != ','))
			return "a level is a decimal number from 0 to 255";
		is_given[part] = true;
		policy->floors[family][part] = level;
		text = end + 1;
	} while (*end);
	policy->has_floor[family] = true;
	return NULL;
}

struct sealed_snp_tcb sealed_snp_tcb_decode(enum sealed_snp_family family,
					    const u8 *bytes)
{
	if (family == SEALED_SNP_TURIN)
		return (struct sealed_snp_tcb){ family,
						{ bytes[0], bytes[1], bytes[2],
						  bytes[3], bytes[7] } };
	return (struct sealed_snp_tcb){
		family, { 0, bytes[0], bytes[1], bytes[6], bytes[7] }
	};
}

char *sealed_snp_tcb_format(const struct sealed_snp_tcb *tcb,
			    char text[SEALED_SNP_TCB_TEXT_BYTES])
{
	char *end = stpcpy(text, family_names[tcb->family]), separator = ':';

	for (int part = 0; part < SEALED_SNP_PARTS; part++) {
		if (!sealed_snp_has_part(tcb->family, part))
			continue;
		end += snprintf(end, text + SEALED_SNP_TCB_TEXT_BYTES - end,
				"%c%s=%u", separator, part_names[part],
				tcb->levels[part]);
		separator = ',';
	}
	return text;
}
