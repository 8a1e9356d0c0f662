#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# run-suites.sh JOBS TARGET...: runs make targets that print TAP, JOBS at a
# time, and adds up their results. A target that exits non-zero or reports no
# test counts as a failure, and a skipped test is never a pass.
set -u

jobs=$1
shift
logs=build/test-logs
mkdir -p "$logs"

count() {
	grep -a "^$2 " "$logs/$1.log" | grep -aciv '# skip'
}

run() {
	local log=$logs/$1.log start=$SECONDS

	make -s "$1" >"$log" 2>&1 </dev/null ||
		grep -aq '^not ok ' "$log" ||
		echo "not ok - $1 exited with an error" >>"$log"
	grep -aEq '^(not )?ok ' "$log" || echo "not ok - $1 ran no test" >>"$log"
	if grep -aq '^not ok ' "$log"; then
		tail -n 60 "$log"
		grep -a '^not ok ' "$log"
	fi
	printf '%-26s %4d ok %3d not ok %5d s\n' "$1" "$(count "$1" ok)" \
		"$(count "$1" 'not ok')" $((SECONDS - start))
}

for suite; do
	while [ "$(jobs -rp | wc -l)" -ge "$jobs" ]; do
		wait -n
	done
	run "$suite" &
done
wait

passed=0 failed=0
for suite; do
	passed=$((passed + $(count "$suite" ok)))
	failed=$((failed + $(count "$suite" 'not ok')))
done
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
