#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# bounce.sh KERNEL: a guest under SEV or TDX does its DMA through swiotlb's pool,
# which the host can read. This guest does too, and we watch the pool (R28).
set -eu
VM_KERNEL=$1
# shellcheck source=tests/vm/vm.sh
. "$(dirname "$0")/vm.sh"

VM_MEMORY_MB=384
VM_APPEND+=' iommu=soft swiotlb=2048,force'

# pool_has TEXT
pool_has() {
	dd if="$VM_DIR/memory" bs=1M iflag=skip_bytes,count_bytes status=none \
		skip=$((start)) count=$((end - start)) | grep -aFq "$1"
}

# verdict NAME COMMAND...
verdict() {
	if "${@:2}"; then
		echo "ok - $1 [$VM_KERNEL]"
	else
		echo "not ok - $1 [$VM_KERNEL]"
		exit 1
	fi
}

stays_secret() {
	while kill -0 "$vm_job" 2>/dev/null; do
		! pool_has sealed-text || return
		sleep 0.05
	done
	vm_wait >/dev/null
}

vm_init
VM_QEMU_ARGS=(-machine memory-backend=memory -object
	"memory-backend-file,id=memory,size=${VM_MEMORY_MB}M,mem-path=$VM_DIR/memory,share=on")
# A read's buffer is in the pool only until the disk overwrites it.
vm_disk "$VM_DIR/disk" 10M throttling.iops-read=10
vm_disk "$VM_DIR/plain" 1M
vm_anchor_start
vm_start "$REPO/tests/vm/bounce-guest.sh"
vm_await '^pool'
read -r _ start end < <(grep -a '^pool' "$VM_DIR/output")
verdict "the host sees a plain disk's data in the bounce pool" pool_has plain-text
touch "$VM_DIR/shared/watching"
verdict "R28: it sees none of a volume's, in writes or in reads" stays_secret
