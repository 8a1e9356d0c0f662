#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# power-cuts.sh CUTS KERNEL...: kills a guest that runs fio and Redis on ext4,
# again and again on one volume, taking the kernels in turn. SEED repeats the
# delays, though not the guest's timing. With SECTOR_SIZE=512 both write less
# than a block at a time.
set -eu
cuts=$1
shift
kernels=("$@")
: "${VM_MEMORY_MB:=384}" "${SECTOR_SIZE:=4096}"
# shellcheck source=tests/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

RANDOM=${SEED:=$$}
echo "# SEED=$SEED"
acknowledged=0

boot() {
	VM_KERNEL=${kernels[cut % ${#kernels[@]}]}
	vm_start "$REPO/tests/kernel/power-cuts-guest.sh" "$1" $acknowledged "$SECTOR_SIZE"
}

# Each block is one that fio wrote at that place, whole.
fio_is_whole() {
	rm -f "$VM_DIR/fio"
	debugfs -R "dump fio $VM_DIR/fio" "$VM_DIR/plain" &&
		fio --name=verified --filename="$VM_DIR/fio" --size=1M --bs="$SECTOR_SIZE" \
			--readonly --rw=read --verify=xxhash --verify_state_save=0 \
			--clocksource=clock_gettime --minimal
}

# From outside, where the guest's caches cannot help.
disk_is_whole() {
	rm -f "$VM_DIR/plain"
	vm_sealedctl verify "$VM_DIR/disk" &&
		vm_sealedctl export "$VM_DIR/disk" "$VM_DIR/plain" &&
		"$REPO/tests/kernel/fsck.sh" "$VM_DIR/plain" && fio_is_whole
}

# vm_await, with no polling: over a soak that would take a sixth of the time.
await() {
	grep -aqm 1 "$1" < <(tail -n +1 -f --pid "$vm_job" "$VM_DIR/output") ||
		vm_await "$1"
}

# Each boot first checks what the last one acknowledged.
cut_once() {
	boot load || return
	if ((cut % 5 == 0)); then
		await '^opening' || return
	else
		await '^OK' || return
	fi
	sleep "$((RANDOM % 2)).$((RANDOM % 10))$((RANDOM % 10))"
	vm_power_cut
	acknowledged=$((acknowledged + $(grep -c '^OK' "$VM_DIR/output" || :)))
	if grep -av -e '^OK' -e '^opening' "$VM_DIR/output"; then
		return 1
	fi
	vm_log_is_clean && disk_is_whole
}

vm_init
vm_disk "$VM_DIR/disk" 64M
vm_anchor_start
for ((cut = 1; cut <= cuts; cut++)); do
	if ! cut_once >"$VM_DIR/log" 2>&1; then
		sed 's/^/# /' "$VM_DIR/log"
		echo "not ok - G5: power cut $cut [$VM_KERNEL]"
		exit 1
	fi
	echo "ok - G5: the volume, ext4 and fio's file are whole after power cut $cut [$VM_KERNEL]"
done
boot check
if vm_wait; then
	echo "ok - G4: all $acknowledged acknowledged keys outlived $cuts power cuts"
else
	echo "not ok - G4: acknowledged keys outlive power cuts"
	exit 1
fi
