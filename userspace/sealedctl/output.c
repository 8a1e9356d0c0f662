// SPDX-License-Identifier: GPL-2.0-or-later
/* A command puts fields in a JSON object, which is printed in either form. */
#include <locale.h>
#include <stdarg.h>
#include <uuid/uuid.h>
#include <wchar.h>

#include "sealedctl.h"
#include "userspace/libsealed/units.h"

#define VALUE_COLUMN 26
#define MAX_TEXT_BYTES 8192
/* Keeps memory bounded. The text form has no limit. */
#define MAX_JSON_RANGES 10000

struct json_object *report;

void note(const char *format, ...)
{
	va_list arguments;

	progress_clear();
	fputs("sealedctl: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}

/* JSON is UTF-8, and a label or a path need not be. */
void put_text(struct json_object *object, const char *key, const char *text)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);
	char clean[MAX_TEXT_BYTES];
	size_t left = snprintf(clean, sizeof(clean), "%s", text) > 0 ?
			      strlen(clean) :
			      0;

	for (char *next = clean; left;) {
		wchar_t character;
		size_t size =
			mbrtowc(&character, next, left, &(mbstate_t){ 0 });

		if (size > left || character > 0x10ffff) {
			*next = '?';
			size = 1;
		}
		next += size;
		left -= size;
	}
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	json_object_object_add(object, key, json_object_new_string(clean));
}

void put_number(struct json_object *object, const char *key, u64 number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

void put_flag(struct json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

void put_hex(struct json_object *object, const char *key, const u8 *bytes,
	     size_t size)
{
	char text[MAX_TEXT_BYTES] = "";

	sealed_assert(2 * size < sizeof(text));
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	put_text(object, key, text);
}

void put_uuid(struct json_object *object, const u8 uuid[SEALED_UUID_BYTES])
{
	char text[UUID_STR_LEN];

	uuid_unparse_lower(uuid, text);
	put_text(object, "uuid", text);
}

void put_shape(struct json_object *object, const struct sealed_shape *shape,
	       enum sealed_policy policy)
{
	put_number(object, "disk_bytes",
		   shape->disk_blocks * SEALED_BLOCK_BYTES);
	put_number(object, "size_bytes",
		   shape->size_blocks * SEALED_BLOCK_BYTES);
	put_number(object, "spare_bytes",
		   shape->spare_blocks * SEALED_BLOCK_BYTES);
	put_text(object, "on_spare_full", sealed_policy_name(policy));
}

void put_features(struct json_object *object, u64 features)
{
	put_text(object, "volume_features", sealed_features_text(features));
	put_number(object, "sector_size", sealed_sector_bytes(features));
}

struct json_object *bad_ranges(void)
{
	struct json_object *ranges;

	if (!json_object_object_get_ex(report, "bad_ranges", &ranges)) {
		ranges = json_object_new_array();
		json_object_object_add(report, "bad_ranges", ranges);
	}
	return ranges;
}

void print_bad_range(const struct arguments *args, u64 offset, u64 length)
{
	bool has_image = args->file && (!strcmp(args->file, "-") ||
					!strcmp(args->file, "/dev/stdout"));
	struct json_object *range;

	if (!given(args, O(JSON))) {
		progress_clear();
		fprintf(has_image ? stderr : stdout, "bad_range: %llu+%llu\n",
			offset, length);
	} else if (json_object_array_length(bad_ranges()) < MAX_JSON_RANGES) {
		range = json_object_new_object();
		put_number(range, "offset_bytes", offset);
		put_number(range, "length_bytes", length);
		json_object_array_add(bad_ranges(), range);
	}
}

/* A label comes from the disk, and must not drive the terminal. */
static void print_safely(const char *text)
{
	for (const u8 *next = (const u8 *)text; *next; next++) {
		if (*next == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0)
			printf("\\x%02x", *++next);
		else
			printf(*next < ' ' || *next == 0x7f ? "\\x%02x" : "%c",
			       *next);
	}
}

static void print_plain(const char *key, struct json_object *value)
{
	u64 number = json_object_get_uint64(value);
	char size[SEALED_SIZE_TEXT_BYTES];

	if (json_object_is_type(value, json_type_boolean))
		fputs(number ? "yes" : "no", stdout);
	else
		print_safely(json_object_get_string(value));
	if (strstr(key, "_bytes") && number >= 1024)
		printf(" (%s)", sealed_size_format(number, size));
}

static void print_row(const char *name, struct json_object *value)
{
	const char *separator = "";

	printf("%s:%*s", name, max_t(int, 1, VALUE_COLUMN - strlen(name)), "");
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, key, part) {
			printf("%s%s ", separator, key);
			print_plain(key, part);
			separator = ", ";
		}
	} else {
		print_plain(name, value);
	}
	putchar('\n');
}

void print_report(bool as_json)
{
	progress_clear();
	if (as_json) {
		puts(json_object_to_json_string_ext(
			report, JSON_C_TO_STRING_PRETTY |
					JSON_C_TO_STRING_SPACED |
					JSON_C_TO_STRING_NOSLASHESCAPE));
		return;
	}
	json_object_object_foreach(report, key, value) {
		if (json_object_is_type(value, json_type_array))
			for (size_t i = 0; i < json_object_array_length(value);
			     i++)
				print_row(key,
					  json_object_array_get_idx(value, i));
		else if (*json_object_get_string(value))
			print_row(key, value);
	}
}

int flush_output(void)
{
	progress_clear();
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	return fail(-EINVAL, "standard output: %s", strerror(errno));
}
