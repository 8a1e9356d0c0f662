#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Upgrades a site in two boots. The first has the release's monitor and modules,
# gets today's anchor, tools and enclave in turn, and loses its power. The second
# has today's, on the same disks.
set -eu
VM_CPUS=1
# shellcheck source=tests/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

RELEASED=$REPO/build/released-0.1
guest=$REPO/tests/promises/guest.sh
status=0

vm_init
for disk in client files records; do
	vm_disk "$VM_DIR/$disk" 64M
done
ANCHORD=$RELEASED/build/bin/sealed-anchord vm_anchor_start \
	--allow-development-platform

VM_MONITOR=$RELEASED/build/monitor/monitor.bin vm_start "$guest" before
vm_await '^upgrade the anchor'
anchor_stop "$VM_DIR/anchor" KILL
vm_anchor_start --allow-development-platform
touch "$VM_DIR/shared/upgraded"
vm_await '^synced 10$'
vm_power_cut
vm_log_is_clean
lines=$(grep -c '^synced' "$VM_DIR/output")
grep -Ev '^(synced|upgrade)' "$VM_DIR/output"
! grep -q '^not ok' "$VM_DIR/output" || status=1

VM_MONITOR=$REPO/build/monitor/monitor.bin vm_run "$guest" after "$lines" || status=1

for mix in old-module new-module today; do
	verdict=ok
	lost=$(python3 -B "$REPO/tests/promises/facts.py" \
		"$VM_DIR"/shared/said/{release,$mix} 2>&1) || verdict='not ok' status=1
	echo "$verdict - the table line, status and replies say all that they did [$mix]"
	[ -z "$lost" ] || echo "# ${lost//$'\n'/$'\n'# }"
done
exit $status
