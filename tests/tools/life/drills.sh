#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The guide's backups, golden images and scratch space, on ext4 and XFS. The
# power is cut inside a backup, and a second boot checks what that left.
set -eu
: "${VM_TIMEOUT:=1800}"
VM_CPUS=1
. tests/lib/vm.sh

vm_init
for disk in ext4 xfs first second scratch; do
	vm_disk "$VM_DIR/$disk.img" 64M
done
# mkfs.xfs makes so small a filesystem only for its own tests.
truncate -s 24M "$VM_DIR/shared/xfs.plain"
TEST_DIR=1 TEST_DEV=1 QA_CHECK_FS=1 mkfs.xfs -q -s size=512 "$VM_DIR/shared/xfs.plain"
# shellcheck disable=SC2119 # its arguments are optional
vm_anchor_start

vm_start tests/tools/life/drills-guest.sh before
vm_await '^# the power may go'
vm_power_cut
tee "$VM_DIR/before" <"$VM_DIR/output"
vm_log_is_clean
vm_run tests/tools/life/drills-guest.sh after
! grep -q '^not ok' "$VM_DIR/before"
