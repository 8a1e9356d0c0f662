#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# fuzz.sh FUZZER [OPTION...]: runs libFuzzer and prints TAP. An input that fails
# is left beside FUZZER, which replays it when given its name.
set -u

fuzzer=$1
shift
corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT

# Any long input is a sequence of sensible calls, so a fixed key stream seeds it.
zeros=00000000000000000000000000000000
head -c 1024000 /dev/zero | openssl enc -aes-128-ctr -K $zeros -iv $zeros |
	split -b 1024 -a 3 - "$corpus/"

echo 1..2
if ! "$fuzzer" -max_len=1024 -artifact_prefix="$fuzzer-" "$@" "$corpus" \
	>"$fuzzer.log" 2>&1; then
	tail -n 40 "$fuzzer.log" | sed 's/^/# /'
	echo "not ok 1 - call sequences keep the invariants"
	exit 1
fi
echo "ok 1 - call sequences keep the invariants: $(grep -a ^Done "$fuzzer.log")"
sed -n 's/^never succeeded/# &/p' "$fuzzer.log" | grep . && echo -n "not "
echo "ok 2 - every call and leaf succeeded in some sequence"
