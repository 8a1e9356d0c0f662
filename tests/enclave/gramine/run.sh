#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Runs Gramine's regression tests and Redis in one guest under the monitor.
: "${GRAMINE:=}" # its folder, built
: "${ONLY:=.}"   # a pattern for the tests' names
: "${EDMM:=0}"   # with 1, enclaves get their pages as they need them
: "${TEST_SECONDS:=300}" # for each program; Gramine's own limits are for hardware
: "${VM_CPUS:=1}" "${VM_MEMORY_MB:=2048}" "${VM_TIMEOUT:=7200}"
set -eu
. tests/lib/vm.sh
. tests/lib/gramine/gramine.sh

if [ -z "$GRAMINE" ]; then
	echo "ok - Gramine # SKIP set GRAMINE to its folder"
	exit
fi
gramine_vm_init
gramine_sign redis-server
signed=$REPO/build/tests/gramine/edmm-$EDMM
EDMM=$EDMM /usr/bin/python3 tests/enclave/gramine/sign.py "$GRAMINE" "$signed" \
	build/tests/test-signer.pem
vm_run tests/enclave/gramine/guest.sh "$GRAMINE" "$signed" "$VM_DIR/signed" \
	"$EDMM" "$ONLY" "$TEST_SECONDS"
