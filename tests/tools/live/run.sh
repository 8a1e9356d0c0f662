#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# run.sh SCRIPT [ARGUMENT...]: in a guest with a disk for the volume, and one for its
# anchors. Whenever it asks for that, the power is cut and SCRIPT runs again.
set -u
: "${VM_CPUS:=1}" "${VM_TIMEOUT:=1800}"
. tests/lib/vm.sh

vm_init
vm_disk "$VM_DIR/volume.img" 24M
vm_disk "$VM_DIR/anchors.img" 256M
while vm_start "$@" && vm_await '^(cut the power|1\.\.)' &&
	grep -q '^cut the power' "$VM_DIR/output"; do
	vm_power_cut
	vm_log_is_clean || exit
	grep -v '^cut the power' "$VM_DIR/output"
done
vm_wait
