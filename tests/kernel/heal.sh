#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# heal.sh KERNEL: gives a guest a disk with one bad block for each part of the
# metadata, and two volumes of release 0.1. It loses its power in an upgrade.
set -eu
VM_KERNEL=$1
# shellcheck source=tests/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

PARTS=(label journal node map twin leaf)

on_disk() {
	cp "$VM_DIR/shared/$2.uuid" "$VM_DIR/shared/volume.uuid"
	vm_sealedctl "$1" "$VM_DIR/$2" "${@:3}"
}

edit() {
	"$REPO/build/tests/cli/edit-image" "$VM_DIR/$1" "$VM_DIR/shared/volume.key" \
		"unix:$VM_ANCHOR_SOCKET" "${@:2}"
}

# add_volume NAME [OPTION...]: with 600 blocks in the tree, and two in the journal.
add_volume() {
	vm_disk "$VM_DIR/$1" 32M
	cat /proc/sys/kernel/random/uuid >"$VM_DIR/shared/$1.uuid"
	on_disk format "$1" -q --anchor-pubkey "$VM_DIR/anchor/anchor.pub" "${@:2}" >/dev/null
	edit "$1" small-queue write:0:600:65 commit
	edit "$1" write:600:1:65 commit write:601:1:65 commit
}

# damage NAME PART N: that part's Nth block.
damage() {
	local block

	block=$("$REPO/tests/lib/layout.py" "$VM_DIR/$1" "$VM_DIR/shared/volume.key" |
		awk -v part="$2" -v n="$3" '$1 == part && !--n { print $2 }')
	dd if=/dev/urandom of="$VM_DIR/$1" bs=4k seek="$block" count=1 conv=notrunc status=none
}

# is_whole NAME FEATURES
is_whole() {
	on_disk verify "$1" | grep -q "^volume_features: *$2$" &&
		on_disk export "$1" "$VM_DIR/plain" &&
		cmp -n $((602 * 4096)) "$VM_DIR/plain" "$VM_DIR/shared/expected"
}

# verdict TITLE COMMAND...
verdict() {
	if "${@:2}"; then
		echo "ok - $1"
	else
		echo "not ok - $1"
		status=1
	fi
}

upgrades_again() {
	on_disk upgrade cut >/dev/null && is_whole cut twins,carry
}

vm_init
vm_anchor_start
head -c 32 /dev/urandom >"$VM_DIR/shared/volume.key"
head -c $((602 * 4096)) /dev/zero | tr '\0' A >"$VM_DIR/shared/expected"
for part in "${PARTS[@]}"; do
	if [ "$part" = label ]; then
		# Or the anchor would carry it, and its twin go untried.
		add_volume label --compat 0.2.0
	else
		add_volume "$part"
	fi
	if [ "$part" = twin ]; then
		damage twin node 2
	else
		damage "$part" "$part" 1
	fi
done
add_volume old --compat 0.1
add_volume cut --compat 0.1

status=0
vm_start "$REPO/tests/kernel/heal-guest.sh" "${PARTS[@]}" old cut
vm_await '^stop the anchor'
vm_anchor_stop
touch "$VM_DIR/shared/stopped"
vm_await '^cut the power'
vm_power_cut
vm_log_is_clean
grep -Ev '^(stop|cut) the' "$VM_DIR/output"
! grep -q '^not ok' "$VM_DIR/output" || status=1

vm_anchor_start
verdict "R19: a power cut before an upgrade is anchored leaves the old volume" \
	is_whole cut none
verdict "and the upgrade can be run again" upgrades_again
verdict "R19: a power cut after an upgrade leaves the new one" is_whole old twins,carry
exit $status
