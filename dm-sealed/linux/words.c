// SPDX-License-Identifier: GPL-2.0-or-later

#include "compat.h"
#include "words.h"

/* libdevmapper cannot quote white space, so such a line would not reload. */
bool sealed_copy_word(char *to, const char *from, size_t size)
{
	return strscpy(to, from, size) > 0 && !strpbrk(to, " \t\n\v\f\r");
}

const char *sealed_parse_key(const char *text, struct sealed_key_name *key)
{
	size_t prefix = str_has_prefix(text, ":32:logon:");

	key->logon = prefix;
	prefix = prefix ?: str_has_prefix(text, ":32:user:");
	if (!prefix)
		return "The key must be a keyring reference, :32:logon:DESCRIPTION";
	if (!sealed_copy_word(key->description, text + prefix,
			      sizeof(key->description)))
		return "The key's description must have 1 to 255 bytes and no spaces";
	return NULL;
}

const char *sealed_parse_spare(char *text, struct sealed_sizing *sizing)
{
	size_t length = strlen(text);
	u64 bytes;

	if (!strcmp(text, "default")) {
		sizing->spare_rule = SEALED_SPARE_DEFAULT;
		sizing->spare_value = 0;
	} else if (length && text[length - 1] == '%') {
		sizing->spare_rule = SEALED_SPARE_PERCENT;
		text[length - 1] = '\0';
		if (kstrtou64(text, 10, &sizing->spare_value) ||
		    sizing->spare_value > 100)
			return "spare is at most 100%";
	} else {
		if (kstrtou64(text, 10, &bytes) || bytes > U64_MAX / 2)
			return "spare takes default, BYTES or PERCENT%";
		sizing->spare_rule = SEALED_SPARE_BLOCKS;
		sizing->spare_value = (bytes + SEALED_BLOCK_BYTES - 1) >>
				      SEALED_BLOCK_SHIFT;
	}
	return NULL;
}
