#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# guest.sh GRAMINE PROGRAMS ROUNDS: writes lines of PLACE,LOAD,RATE to
# $SHARED/rates. The two places take turns.
set -e -o pipefail
. tests/lib/guest.sh
. tests/lib/gramine/gramine.sh

declare -A launcher=([plain]=env [enclave]=gramine-sgx)
declare -A port=([plain]=6380 [enclave]=6381)

redis_rates() {
	local depth

	for depth in 1 16; do
		redis-benchmark -p "${port[$1]}" -c 50 -n $((depth == 1 ? 400 : 3200)) \
			-P $depth -t set,get --csv |
			awk -F '"' -v depth=$depth \
				'NR > 1 { print "Redis " $2 " with a pipeline of " depth "," $4 }'
	done
}

sqlite_rates() {
	rm -f /run/data/db
	"${launcher[$1]}" sqlite3 -bail /run/data/db <"$REPO/bench/gramine/load.sql"
}

# quietly COMMAND...: Gramine warns at length of a manifest that is for tests.
quietly() {
	"$@" 2>/run/errors || { cat /run/errors >&2 && return 1; }
}

gramine_use "$1"
insmod "$MODULES/esgx.ko"
mkdir /run/data
printf 'INSERT INTO items (key) VALUES (%d);\n' {1..50} >/run/data/commits.sql
cd "$2"
for place in plain enclave; do
	"${launcher[$place]}" redis-server --port "${port[$place]}" --save '' --hz 1 \
		>"/run/$place.log" 2>&1 &
	eventually grep -q 'Ready to accept' "/run/$place.log" ||
		{ cat "/run/$place.log" && exit 1; }
done
for load in redis sqlite; do
	for _ in $(seq "$3"); do
		for place in plain enclave; do
			quietly "${load}_rates" $place | sed "s/^/$place,/" | tee -a "$SHARED/rates"
		done
	done
done
