#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# run.sh OPTION...: runs each fuzzer with libFuzzer's options, and prints TAP.
set -u

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/text" "$work/header"
id=8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d
printf '\xef\xbb\xbf# a\r\ndata UUID=%s a\\040b uuid={%s},anchor=tcp:a:1,unix:b,spare=1.5GiB,spare=5%%\n' \
	$id $id >"$work/text/sealedtab"
printf '# a\nsealed-evidence-v1:%s:1:2:3:%064d:%064d\n' $id 0 0 >"$work/text/evidence"

number=0 failed=0
for name in text header; do
	number=$((number + 1))
	if "build/tests/cli/fuzz-$name" "$@" -artifact_prefix=build/tests/cli/ \
		"$work/$name" >"$work/log" 2>&1; then
		echo "ok $number - fuzzing sealedctl's $name parsers"
	else
		echo "not ok $number - fuzzing sealedctl's $name parsers"
		tail -n 30 "$work/log" | sed 's/^/# /'
		failed=1
	fi
done
echo "1..$number"
exit $failed
