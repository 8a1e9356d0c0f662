#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# fuzz.sh FUZZER [OPTION...]: runs libFuzzer and prints TAP. An input that fails
# is left beside FUZZER, which replays it when given its name.
set -u

fuzzer=$1
shift
echo 1..1
# Short inputs stop before anything has happened, so start with long ones.
if "$fuzzer" -len_control=0 -max_len=1024 -artifact_prefix="$fuzzer-" "$@" \
	>"$fuzzer.log" 2>&1; then
	echo "ok 1 - call sequences keep the invariants: $(tail -n 1 "$fuzzer.log")"
else
	tail -n 40 "$fuzzer.log" | sed 's/^/# /'
	echo "not ok 1 - call sequences keep the invariants"
fi
