#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Boots one guest, in which a volume lives its whole life.
. tests/vm/vm.sh

vm_init
for disk in home staging luks; do
	vm_disk "$VM_DIR/$disk.img" 64M
done
vm_run tests/life/life.sh
