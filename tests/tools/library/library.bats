#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# libsealed as it is installed. The example needs a guest: see ../life.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/../cli/helpers.bash"

PREFIX=$REPO/build/tests/library/prefix

# client CASE: it passes, and the library prints nothing.
client() {
	exits 0 '' "$REPO/build/tests/library/client" "$1" "$ANCHOR" "$STATE"
	[ ! -s out ] && [ ! -s err ]
}

@test "one handle takes a volume from format to retire, with an errno for each refusal" {
	client life
	sealedctl dump disk --json | jq -e '[.key_slots[].kdf] == ["argon2id"]'
}

@test "options are checked, can be taken back, and reach only the calls that take them" {
	client options
}

@test "progress only rises, and can stop the work" {
	fill
	echo "$ID" | client progress
}

@test "the header, the manual and the public version have the same calls, and all have a version" {
	nm -D --defined-only "$PREFIX/lib/libsealed.so" | awk '$2 != "A" { print $3 }' >symbols
	[ "$(grep -vc '^sealed_.*@@LIBSEALED_' symbols)" = 0 ]
	sed -n 's/@@LIBSEALED_[0-9].*//p' symbols | sort >public
	grep -v '^typedef\|^/\?.\?\*' "$PREFIX/include/libsealed.h" | grep -o '\bsealed_[a-z_]*(' | tr -d '(' | sort | diff - public
	while read -r call; do
		grep -qF "*${call//_/\\_}*" "$REPO/docs/man/libsealed.3.scd" || { echo "no $call" && false; }
	done <public
}

@test "the library has no way to print, prompt, exit or catch a signal" {
	nm -D --undefined-only "$PREFIX/lib/libsealed.so" | sed 's/.* //; s/@.*//' >imports
	grep -qx read imports
	exits 1 '' grep -Ex 'std(in|out|err)|_*v?[fd]?printf(_chk)?|f?puts|putchar|perror|v?(err|warn)x?|error|exit|EVP_read_pw.*|signal|sigaction' imports
}

@test "it starts a process only for a key's command, and to thaw after a backup" {
	cd "$REPO/build/obj/shared"
	run nm -A --undefined-only userspace/*/*.o
	[ "$(awk '$NF ~ /^(_exit|v?fork|posix_spawnp?|system|popen)$/ { print $1 $NF }' <<<"$output" | xargs)" = \
		"$(echo userspace/libsealed/{freeze.c.o:{_exit,fork},key_source.c.o:posix_spawnp})" ]
}
