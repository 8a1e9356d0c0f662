// SPDX-License-Identifier: GPL-2.0-or-later
/* The two CSV formats, as published and as spreadsheets save them again. */

#include <archive.h>
#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace.h"

#define MAX_LINE 4096
#define MAX_FIELDS 32
#define MAX_TITLE_LINES 20
#define MAX_OFFSET (1ULL << 56)

enum column {
	OPERATION,
	OFFSET,
	SIZE,
	DISK,
	COLUMNS
};

struct format {
	const char *name;
	unsigned int offset_unit;
	const char *headings[COLUMNS];
	/* The published layout, for a file with no header. */
	int positions[COLUMNS], fields;
	const char *reads[6], *writes[6], *ignored[3];
};

static const struct format formats[] = {
	{
		.name = "cloudphysics",
		.offset_unit = 512,
		.headings = { "op", "lbn", "size" },
		.positions = { 2, 4, 3, -1 },
		.fields = 5,
		/* SCSI opcodes, in hex. The last are SYNCHRONIZE CACHE. */
		.reads = { "8", "08", "28", "a8", "88" },
		.writes = { "a", "0a", "2a", "aa", "8a" },
		.ignored = { "35", "91" },
	},
	{
		.name = "msr",
		.offset_unit = 1,
		.headings = { "type", "offset", "size", "disknumber" },
		.positions = { 3, 4, 5, 2 },
		.fields = 7,
		.reads = { "read" },
		.writes = { "write" },
	},
};

#define FORMATS (sizeof(formats) / sizeof(*formats))

struct parser {
	const char *path;
	struct archive *archive;
	char input[1 << 16];
	ssize_t used, filled;

	size_t line_number;
	char line[MAX_LINE];
	char *fields[MAX_FIELDS];
	int field_count;

	const struct format *format;
	const char *separators;
	int positions[COLUMNS];
	uint64_t disk;
};

#define REJECT(parser, text, ...)                               \
	errx(EXIT_INPUT, "%s, line %zu: " text, (parser)->path, \
	     (parser)->line_number, ##__VA_ARGS__)

static int next_byte(struct parser *parser)
{
	if (parser->used == parser->filled) {
		parser->used = 0;
		parser->filled = archive_read_data(
			parser->archive, parser->input, sizeof(parser->input));
		if (parser->filled < 0)
			REJECT(parser, "cannot read it (%s): is it cut short?",
			       archive_error_string(parser->archive));
		if (!parser->filled)
			return EOF;
	}
	return (unsigned char)parser->input[parser->used++];
}

static bool next_line(struct parser *parser)
{
	size_t length = 0;
	int byte;

	parser->line_number++;
	while ((byte = next_byte(parser)) != EOF && byte != '\n') {
		if (byte == '\r') {
			byte = next_byte(parser);
			parser->used -= byte != '\n' && byte != EOF;
			break;
		}
		if (!byte)
			REJECT(parser,
			       "binary or UTF-16 data: save the trace as UTF-8 CSV, outside any archive");
		if (length == MAX_LINE - 1)
			REJECT(parser, "over %d bytes, so not a trace's row",
			       MAX_LINE);
		parser->line[length++] = (char)byte;
	}
	parser->line[length] = 0;
	return length || byte != EOF;
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = 0;
	return text + strspn(text, " \t");
}

/* Trailing empty fields do not count, so a blank row has none. */
static void split(struct parser *parser)
{
	char *in = parser->line, *out = in, *start = in;
	bool quoted = false;
	int count = 0;

	if (!strncmp(in, "\xef\xbb\xbf", 3))
		in += 3;
	parser->field_count = 0;
	for (bool last = false; !last && count < MAX_FIELDS; in++) {
		last = !*in;
		if (*in == '"') {
			quoted = !quoted;
		} else if (last ||
			   (!quoted && strchr(parser->separators, *in))) {
			*out++ = 0;
			parser->fields[count++] = trim(start);
			if (*parser->fields[count - 1])
				parser->field_count = count;
			start = out;
		} else {
			*out++ = *in;
		}
	}
}

static bool is_one_of(const char *word, const char *const *list)
{
	if (!strncasecmp(word, "0x", 2))
		word += 2;
	while (*list && strcasecmp(word, *list) != 0)
		list++;
	return *list;
}

static bool is_header(const struct parser *parser, const struct format *format,
		      int positions[COLUMNS])
{
	for (int column = 0; column < COLUMNS; column++) {
		const char *heading = format->headings[column];

		positions[column] = -1;
		for (int i = 0; heading && i < parser->field_count; i++)
			if (!strcasecmp(parser->fields[i], heading))
				positions[column] = i;
		if (positions[column] < 0 && column != DISK)
			return false;
	}
	return true;
}

/* Sets the format if this line shows it. True if the line is data already. */
static bool recognize(struct parser *parser)
{
	for (const struct format *f = formats; f < formats + FORMATS; f++) {
		const char *operation;

		if (is_header(parser, f, parser->positions)) {
			parser->format = f;
			return false;
		}
		if (parser->field_count != f->fields)
			continue;
		operation = parser->fields[f->positions[OPERATION]];
		if (is_one_of(operation, f->reads) ||
		    is_one_of(operation, f->writes)) {
			memcpy(parser->positions, f->positions,
			       sizeof(f->positions));
			parser->format = f;
			return true;
		}
	}
	return false;
}

static const char *field(const struct parser *parser, enum column column)
{
	if (parser->positions[column] >= parser->field_count)
		REJECT(parser, "the row has no %s: complete it or remove it",
		       parser->format->headings[column]);
	return parser->fields[parser->positions[column]];
}

/* A spreadsheet's 4.29E+07 has lost digits, and 4.096 is ambiguous. */
static uint64_t number(const struct parser *parser, enum column column,
		       uint64_t limit)
{
	const char *text = field(parser, column);
	const char *name = parser->format->headings[column];
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || (*end && strcmp(end, ".0") != 0))
		REJECT(parser, "%s is '%s': write it as plain digits", name,
		       text);
	if (value > limit)
		REJECT(parser, "%s is %s, over the limit of %ju", name, text,
		       (uintmax_t)limit);
	return value;
}

static void check_disk(struct parser *parser, bool first)
{
	uint64_t disk;

	if (parser->positions[DISK] < 0)
		return;
	disk = number(parser, DISK, UINT32_MAX);
	if (!first && disk != parser->disk)
		REJECT(parser,
		       "disk %ju follows disk %ju: give each disk a file of its own",
		       (uintmax_t)disk, (uintmax_t)parser->disk);
	parser->disk = disk;
}

static void append(struct trace *trace, struct request request)
{
	/* The array doubles whenever its length is a power of two. */
	if (!(trace->count & (trace->count - 1))) {
		trace->requests = reallocarray(
			trace->requests, 2 * trace->count + 1, sizeof(request));
		if (!trace->requests)
			err(EXIT_INPUT, "no memory for the trace");
	}
	trace->requests[trace->count++] = request;
}

static void parse_row(struct parser *parser, struct trace *trace)
{
	const struct format *format = parser->format;
	const char *operation = field(parser, OPERATION);
	struct request request = { 0 };
	int positions[COLUMNS];

	request.write = is_one_of(operation, format->writes);
	if (!request.write && !is_one_of(operation, format->reads)) {
		if (is_one_of(operation, format->ignored))
			trace->ignored++;
		/* Files that were joined repeat their header. */
		else if (is_header(parser, format, positions))
			memcpy(parser->positions, positions, sizeof(positions));
		else
			REJECT(parser,
			       "%s is '%s', which is neither a read nor a write: correct the row or remove it",
			       format->headings[OPERATION], operation);
		return;
	}
	check_disk(parser, !trace->count);
	request.size = number(parser, SIZE, MAX_REQUEST_BYTES);
	request.offset =
		format->offset_unit *
		number(parser, OFFSET, MAX_OFFSET / format->offset_unit);
	if (trace->count == MAX_REQUESTS)
		REJECT(parser, "over %d requests: shorten the trace with head",
		       MAX_REQUESTS);
	if (request.size)
		append(trace, request);
	else
		trace->ignored++;
}

static void open_input(struct parser *parser)
{
	struct archive *archive = parser->archive = archive_read_new();
	const char *path = strcmp(parser->path, "-") ? parser->path : NULL;
	struct archive_entry *entry;

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	if (archive_read_open_filename(archive, path, sizeof(parser->input)))
		errx(EXIT_INPUT, "cannot read the trace %s: %s", parser->path,
		     archive_errno(archive) > 0 ?
			     strerror(archive_errno(archive)) :
			     archive_error_string(archive));
	if (archive_read_next_header(archive, &entry))
		errx(EXIT_INPUT, "the trace %s is empty", parser->path);
}

void trace_load(struct trace *trace, const char *path)
{
	struct parser *parser = allocate(1, sizeof(*parser));

	*trace = (struct trace){ 0 };
	parser->path = path;
	open_input(parser);
	while (next_line(parser)) {
		if (parser->line[0] == '#')
			continue;
		/* Beside semicolons or tabs, a comma is part of a number. */
		if (!parser->format)
			parser->separators =
				strpbrk(parser->line, ";\t") ? ";\t" : ",";
		split(parser);
		if (parser->field_count &&
		    (parser->format || recognize(parser)))
			parse_row(parser, trace);
		if (!parser->format && parser->line_number > MAX_TITLE_LINES)
			break;
	}
	if (!parser->format)
		errx(EXIT_INPUT,
		     "%s is neither a CloudPhysics trace (version,time,op,size,lbn) nor an MSR Cambridge one (Timestamp,Hostname,DiskNumber,Type,Offset,Size,ResponseTime)",
		     path);
	if (!trace->count)
		errx(EXIT_INPUT, "the trace %s has no reads or writes", path);
	trace->format = parser->format->name;
	archive_read_free(parser->archive);
	free(parser);
}
