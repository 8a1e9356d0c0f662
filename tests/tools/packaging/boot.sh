#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# boot.sh second|monitor: boots systemd twice over what `make install` gives.
# The first boot meets a blank disk and a late anchor, and reboots under writes.
# The next checks what that left and, under the monitor, the enclave's unit too.
# It reboots with the anchor gone.
set -eu
VM_AS_INIT=yes
. tests/lib/vm.sh

# The guest's status is written before its shutdown, which may hang.
rebooted() {
	if grep -aq 'reboot: Restarting system' "$VM_DIR/console"; then
		echo "ok - $1"
	else
		echo "not ok - $1"
		vm_complain "the shutdown did not end"
	fi
}

vm_init
# Not `make install`, whose `all` would race with other suites' builds.
make -s -o all install DESTDIR="$VM_DIR/root" >/dev/null
vm_disk "$VM_DIR/data.img" 128M
vm_disk "$VM_DIR/typed.img" 32M
vm_disk "$VM_DIR/other.img" 40M
vm_disk "$VM_DIR/swap.img" 16M
vm_disk "$VM_DIR/tmp.img" 16M
# With this old volume the guest checks md and LUKS too, which is slow.
[ "$1" = second ] || tar -xf tests/tools/images/format-1.tar.xz -C "$VM_DIR/shared" disk
vm_anchor_start --allow-development-platform
vm_anchor_stop

vm_start tests/tools/packaging/guest/init.sh "$VM_DIR/root" first
vm_await '^# the anchor may come'
vm_anchor_start --allow-development-platform
vm_wait
rebooted "the reboot ends"

[ "$1" = second ] || VM_MONITOR=$VM_DIR/root/usr/local/lib/dm-sealed/monitor.bin
vm_run tests/tools/packaging/guest/init.sh "$VM_DIR/root" "$1"
rebooted "the reboot ends without the anchor too"
