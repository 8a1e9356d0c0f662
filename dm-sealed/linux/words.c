// SPDX-License-Identifier: GPL-2.0-or-later

#include "words.h"

const char *sealed_word_value(const char *word, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(word, name, length) != 0 || word[length] != ':')
		return NULL;
	return word + length + 1;
}

bool sealed_parse_digits(const char *text, size_t length, u64 max, u64 *value)
{
	u64 sum = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] < '0' || text[i] > '9' ||
		    __builtin_mul_overflow(sum, 10ULL, &sum) ||
		    __builtin_add_overflow(sum, (u64)(text[i] - '0'), &sum))
			return false;
	}
	*value = sum;
	return length && sum <= max;
}

bool sealed_parse_u32(const char *text, u32 min, u32 max, u32 *value)
{
	u64 wide;

	if (!sealed_parse_digits(text, strlen(text), max, &wide) || wide < min)
		return false;
	*value = wide;
	return true;
}

static int hex_digit(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 'a' - 'A';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool sealed_parse_hex(const char *text, u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		int high = hex_digit(text[2 * i]);
		int low = high < 0 ? -1 : hex_digit(text[2 * i + 1]);

		if (low < 0)
			return false;
		bytes[i] = high << 4 | low;
	}
	return true;
}
