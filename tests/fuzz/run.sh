#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# run.sh PROGRAM RUNS SEED: runs one libFuzzer target, and prints TAP. Seed 0 is
# a random one. An input that fails is kept beside the program.
set -eu

name=$(basename "$1")
corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
seeds=$(dirname "$0")/$name.seeds
[ ! -f "$seeds" ] || split -l 1 "$seeds" "$corpus/"

if "$1" -runs="$2" -seed="$3" -max_len=512 -len_control=10 -timeout=120 \
	-artifact_prefix="$1-" "$corpus" >"$1.log" 2>&1; then
	echo "ok - $2 hostile inputs for the $name"
else
	tail -n 50 "$1.log" | sed 's/^/# /'
	echo "not ok - hostile inputs for the $name"
	exit 1
fi
