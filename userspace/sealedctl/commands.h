/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SEALEDCTL_COMMANDS_H
#define SEALEDCTL_COMMANDS_H

#include "sealedctl.h"

/* In the order of --help. Each NAME_command is defined beside its code. */
/* clang-format off */
#define COMMANDS(X) \
	X(format) X(provision) X(open) X(close) X(table) X(resize) \
	X(status) X(dump) X(verify) X(scrub) \
	X(commit) X(atomic) X(backup) X(quote) X(check_quote) \
	X(export) X(import) X(clone) X(restore) X(retire) \
	X(add_key) X(change_key) X(remove_key) X(repair)
/* clang-format on */

#define X(name) extern const struct command name##_command;
COMMANDS(X)
#undef X

#endif
