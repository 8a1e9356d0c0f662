// SPDX-License-Identifier: GPL-2.0-or-later
/* Messages on the first serial port, which the guest shares. */
#include <stdarg.h>

#include "common.h"

#define SERIAL_DATA 0x3f8
#define SERIAL_STATUS 0x3fd
#define SERIAL_READY 0x20
/* The guest can wedge the port, and must not hold up the monitor that way. */
#define SERIAL_PATIENCE 10000

static void put_char(char c)
{
	for (int i = 0; i < SERIAL_PATIENCE; i++)
		if (console_in(SERIAL_STATUS) & SERIAL_READY)
			break;
	console_out(SERIAL_DATA, c);
}

static void put_text(const char *text)
{
	while (*text)
		put_char(*text++);
}

static void put_number(u64 number, unsigned int base)
{
	char digits[21] = {}, *first = &digits[20];

	do {
		*--first = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	put_text(first);
}

void console_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	put_text(console_name);
	put_text(": ");
	for (; *format; format++) {
		if (*format != '%') {
			put_char(*format);
		} else if (format[1] == 's') {
			put_text(va_arg(arguments, const char *));
			format++;
		} else {
			format += sizeof("llx") - 1;
			put_number(va_arg(arguments, u64),
				   *format == 'x' ? 16 : 10);
		}
	}
	put_text("\r\n");
	va_end(arguments);
}
