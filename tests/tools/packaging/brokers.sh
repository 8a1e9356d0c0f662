#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Follows docs/guide/brokers.md under systemd, with Tang and a software TPM. The
# first boot makes the keys and the volumes, and ends in a power cut. The second
# has to open them by itself.
set -eu
: "${VM_TIMEOUT:=1800}"
VM_AS_INIT=yes VM_CPUS=1
. tests/lib/vm.sh

# It ends with the guest, or if none comes.
start_tpm() {
	rm -f "$VM_DIR/tpm.sock"
	timeout "$VM_TIMEOUT" swtpm socket --tpm2 --terminate --tpmstate "dir=$VM_DIR/tpm" \
		--ctrl "type=unixio,path=$VM_DIR/tpm.sock" &
	tpm=$!
	until [ -S "$VM_DIR/tpm.sock" ]; do
		kill -0 $tpm
		sleep 0.02
	done
}

vm_init
make -s -o all install DESTDIR="$VM_DIR/root" >/dev/null
for disk in unused data logs mail; do
	vm_disk "$VM_DIR/$disk.img" 32M
done
mkdir "$VM_DIR/tpm" "$VM_DIR/shared/tang"
/usr/libexec/tangd-keygen "$VM_DIR/shared/tang"
# With vmlinux, QEMU 7.2 loads the initrd over the ACPI tables, which a TPM enlarges.
VM_QEMU_ARGS=(-kernel "$KERNELS_DIR/$VM_KERNEL/vmlinuz"
	-chardev "socket,id=tpm,path=$VM_DIR/tpm.sock"
	-tpmdev "emulator,id=tpm,chardev=tpm" -device "tpm-tis,tpmdev=tpm")
# shellcheck disable=SC2119 # its arguments are optional
vm_anchor_start

start_tpm
vm_start tests/tools/packaging/guest/brokers-init.sh "$VM_DIR/root" first
vm_await '^# the power may go'
vm_power_cut
cat "$VM_DIR/output"
vm_log_is_clean
! grep -q '^not ok' "$VM_DIR/output" || exit 1
wait "$tpm" || :
start_tpm
vm_run tests/tools/packaging/guest/brokers-init.sh "$VM_DIR/root" second
