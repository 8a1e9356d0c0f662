#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Evidence for a closed image.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "R26: a closed image gets evidence only if it is whole and the anchor's latest" {
	format
	cp disk old
	make_plain
	sealedctl import plain disk "${VOLUME[@]}"
	refuses 0 '' evidence disk "${VOLUME[@]}"
	mv out proof
	holds_plain disk -d key --expect proof
	exits 6 rollback sealedctl evidence old "${VOLUME[@]}"
	[ ! -s out ]
	exits 8 unreachable sealedctl evidence disk --uuid "$ID" -d key --anchor "unix:$PWD/absent"
	exits 1 'does not take' sealedctl evidence disk "${VOLUME[@]}" --accept-unanchored
	spoil_newest_block old
	exits 7 '' sealedctl evidence disk "${VOLUME[@]}"
	[ ! -s out ]
}
