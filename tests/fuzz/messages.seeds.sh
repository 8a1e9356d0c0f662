#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# First inputs for messages.c: whole lives of a volume, which chance seldom finds.
set -eu

ACQUIRE=2 ADVANCE=3 ENROLL=5 RESTORE=6 RETIRE=7 CARRY=8 FETCH=9 REKEY=10
PROVED=15 BARE=64 FORMER_KEY=128

# steps CALL[:FLAG]...: a struct step for each.
steps() {
	local step call flag

	for step; do
		IFS=: read -r call flag <<<"$step"
		printf '%b' "$(printf '\\x%02x' $((PROVED | ${flag:-0})))"
		head -c 9 /dev/zero
		printf '%b' "$(printf '\\x%02x' $((call - 1)))"
		head -c 504 /dev/zero
	done
}

steps $ENROLL $CARRY $FETCH $ACQUIRE $FETCH $CARRY:$BARE $ADVANCE $FETCH >cargo
steps $ENROLL $CARRY $REKEY:$BARE $REKEY $REKEY:$FORMER_KEY \
	$ADVANCE:$FORMER_KEY $RESTORE:$FORMER_KEY $FETCH >rekey
steps $RESTORE $CARRY $RESTORE $CARRY $RETIRE $FETCH $REKEY $ENROLL >retire
