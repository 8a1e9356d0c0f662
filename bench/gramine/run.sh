#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Redis and SQLite in Gramine's enclave, and as plain processes of the same guest.
: "${GRAMINE:=}" # its folder, built
: "${ROUNDS:=1}" "${VM_CPUS:=1}"
set -eu
. tests/lib/vm.sh
. tests/lib/gramine/gramine.sh

if [ -z "$GRAMINE" ]; then
	echo "Skipped: set GRAMINE to the folder of a Gramine that you built"
	exit
fi
gramine_vm_init
gramine_sign redis-server sqlite3
vm_run bench/gramine/guest.sh "$GRAMINE" "$VM_DIR/signed" "$ROUNDS"
python3 bench/gramine/report.py <"$VM_DIR/shared/rates"
