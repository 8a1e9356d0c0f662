// SPDX-License-Identifier: GPL-2.0-or-later
#include "trust.h"

#include <libgen.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t\r"

struct parser {
	struct sealed_trust *trust;
	sealed_trust_other *other;
	void *context;
	bool has_signer, has_version;
};

static const char *parse_digest(const char *text, u8 *digest)
{
	size_t size;

	if (!OPENSSL_hexstr2buf_ex(digest, SEALED_DIGEST_BYTES, &size, text,
				   0) ||
	    size != SEALED_DIGEST_BYTES)
		return "expected 64 hexadecimal digits";
	return NULL;
}

static const char *parse_version(const char *text, u16 *version)
{
	unsigned long number = strtoul(text, NULL, 10);

	if (text[strspn(text, "0123456789")] || number > UINT16_MAX)
		return "expected a number from 0 to 65535";
	*version = number;
	return NULL;
}

static const char *parse_line(struct parser *parser, char *line)
{
	struct sealed_trust *trust = parser->trust;
	char *rest, *keyword, *value;

	line[strcspn(line, "#")] = '\0';
	keyword = strtok_r(line, BLANKS, &rest);
	if (!keyword)
		return NULL;
	value = strtok_r(NULL, BLANKS, &rest);
	if (!value || strtok_r(NULL, BLANKS, &rest))
		return "expected a keyword and one value";

	if (!strcmp(keyword, "signer") && !parser->has_signer) {
		parser->has_signer = true;
		return parse_digest(value, trust->signer);
	}
	if (!strcmp(keyword, "min-version") && !parser->has_version) {
		parser->has_version = true;
		return parse_version(value, &trust->min_version);
	}
	if (strcmp(keyword, "platform") != 0)
		return parser->other(parser->context, keyword, value);
	if (trust->platform_count == SEALED_MAX_PLATFORMS)
		return "more than 32 platforms";
	return parse_digest(value, trust->platforms[trust->platform_count++]);
}

const char *sealed_trust_parse(char *text, struct sealed_trust *trust,
			       unsigned int *line, sealed_trust_other *other,
			       void *context)
{
	struct parser parser = { .trust = trust,
				 .other = other,
				 .context = context };

	memset(trust, 0, sizeof(*trust));
	for (*line = 1; text; ++*line) {
		const char *problem = parse_line(&parser, strsep(&text, "\n"));

		if (problem)
			return problem;
	}
	*line = 0;
	if (!parser.has_signer || !parser.has_version)
		return "it needs a signer line and a min-version line";
	return NULL;
}

int sealed_library_folder(char folder[PATH_MAX])
{
	char program[PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		return -errno;
	if (snprintf(folder, PATH_MAX, "%s/lib/dm-sealed",
		     dirname(dirname(program))) >= PATH_MAX)
		return -ENAMETOOLONG;
	return 0;
}

const char *sealed_broker_explain(enum sealed_broker_status status)
{
	static const char *const texts[] = {
		[SEALED_BROKER_OK] = "accepted",
		[SEALED_BROKER_UNAVAILABLE] = "the broker failed: see its log",
		[SEALED_BROKER_FALSE_REPORT] = "the report is not authentic",
		[SEALED_BROKER_DEVELOPMENT] =
			"no hardware vouches for this monitor: if that is acceptable, start sealed-anchord with --allow-development-platform",
		[SEALED_BROKER_OTHER_PLATFORM] =
			"this monitor.bin is not trusted: add the platform line of its build's enclave.trust to the one in sealed-anchord's state folder, and restart that",
		[SEALED_BROKER_OTHER_SIGNER] =
			"the enclave has another signer than the trust file in sealed-anchord's state folder names: build it with the original signing key",
		[SEALED_BROKER_OTHER_ENCLAVE] =
			"the enclave has the wrong product id or attributes: reinstall its image",
		[SEALED_BROKER_DEBUG] =
			"the kernel can read a debug enclave: sign it without --debug",
		[SEALED_BROKER_OLD_VERSION] =
			"the enclave is older than min-version in sealed-anchord's trust file: upgrade it",
		[SEALED_BROKER_OTHER_SECRET] =
			"another anchor has provisioned this monitor: use that one, or reboot",
		[SEALED_BROKER_OTHER_MACHINE] =
			"this machine's SEV-SNP report is not trusted: sealed-anchord's log says why",
		[SEALED_BROKER_STALE] =
			"the challenge is too old, or another anchor's: check the anchors' clocks, and try again",
	};

	if ((size_t)status < ARRAY_SIZE(texts) && texts[status])
		return texts[status];
	return "the two ends speak different versions: upgrade the older";
}
