// SPDX-License-Identifier: GPL-2.0-or-later
#include "log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

/* A damaged disk can have a complaint for every block. */
#define LINES_PER_SECOND 10

static int highest_level = SEALED_LOG_WARNING;

void sealed_log_set_level(int level)
{
	highest_level = level;
}

static bool within_rate(void)
{
	static _Atomic u64 second;
	static atomic_uint lines;
	u64 now = sealed_clock_us() / 1000000;

	if (atomic_exchange(&second, now) != now)
		lines = 0;
	return ++lines <= LINES_PER_SECOND;
}

void sealed_log(enum sealed_log_level level, const char *name,
		const char *format, ...)
{
	va_list arguments;

	if ((int)level > highest_level || !within_rate())
		return;
	va_start(arguments, format);
	flockfile(stderr);
	fprintf(stderr, "%s: ", name);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	funlockfile(stderr);
	va_end(arguments);
}
