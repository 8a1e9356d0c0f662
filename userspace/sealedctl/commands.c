// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands, in the order of --help. Each is defined beside its code. */
#include "sealedctl.h"

/* clang-format off */
#define COMMANDS(X) \
	X(format) \
	X(provision) \
	X(open) \
	X(close) \
	X(table) \
	X(refresh) \
	X(resize) \
	X(upgrade) \
	X(status) \
	X(dump) \
	X(verify) \
	X(scrub) \
	X(defrag) \
	X(commit) \
	X(atomic) \
	X(backup) \
	X(evidence) \
	X(quote) \
	X(check_quote) \
	X(export) \
	X(import) \
	X(clone) \
	X(restore) \
	X(retire) \
	X(move_anchor) \
	X(rescue) \
	X(add_key) \
	X(change_key) \
	X(remove_key) \
	X(rekey) \
	X(erase) \
	X(repair)
/* clang-format on */

#define DECLARE(id) extern const struct command id##_command;
#define ADDRESS(id) &id##_command,

COMMANDS(DECLARE)

const struct command *const commands[] = { COMMANDS(ADDRESS) NULL };
