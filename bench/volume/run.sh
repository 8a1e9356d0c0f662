#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The volume's benchmark in the test VM, one boot for each part. The variables
# that it takes are listed in docs/performance.md.
set -e -o pipefail
. tests/vm/vm.sh
. bench/volume/stacks.sh

: "${BENCH_PARTS:=nvme cloud trace scale crash}"
: "${BENCH_SIZES:=1 32 1024}"
: "${BENCH_RESULTS:=build/bench/results}"
CLOUD=throttling.iops-total=300,throttling.bps-total=$((12800 * 1024))
VM_TIMEOUT=${BENCH_TIMEOUT:-3600}
VM_MEMORY_MB=2048

# add STACK MIB [DRIVE_OPTIONS]
add() {
	vm_disk "$VM_DIR/$1.img" "$2M" "$3"
	format_stack "$1" "$VM_DIR/$1.img"
	stacks+=("$1")
}

# measure PART DISK_KIND
measure() {
	local status=0

	echo "== $1"
	# Or the host would write these back in the middle of a row.
	sync "$VM_DIR"/*.img
	{ export -p | grep -E '^declare -x BENCH_' || :; } >"$KEYS/settings"
	declare -p VOLUME_MIB >>"$KEYS/settings"
	vm_run bench/volume/guest.sh "$1" "$2" "${stacks[@]}" || status=$?
	if [ -s "$KEYS/samples.jsonl" ]; then
		cat "$KEYS/samples.jsonl" >>"$BENCH_RESULTS/samples.jsonl"
		rm "$KEYS/samples.jsonl"
	fi
	return $status
}

forget_disks() {
	rm -f "$VM_DIR"/*.img
	VM_DISKS=() stacks=()
}

# table DISK_KIND [DRIVE_OPTIONS]
table() {
	local stack

	forget_disks
	for stack in $BENCH_STACKS; do
		add "$stack" "$(disk_mib "$stack")" "$2"
	done
	measure table "$1"
}

trace() {
	local stack VOLUME_MIB

	[ -n "$TRACE" ] || return 0
	forget_disks
	VOLUME_MIB=$(trace_span_mib)
	cp -f -- "$TRACE" "$KEYS/trace"
	for stack in $BENCH_STACKS; do
		[[ $stack = sealed || $stack = crypt* ]] || continue
		add "$stack" "$(disk_mib "$stack")" "$CLOUD"
	done
	measure trace cloud
}

trace_span_mib() {
	build/bench/replay --describe -- "$TRACE" |
		jq '[.span_bytes / 1048576 | ceil, 1024] | max'
}

# The default spare is the volume's size, up to 16 GiB or 5% of the disk.
sized_volumes() {
	local gib spare

	[[ ${stacks[0]} != sealed-* ]] || return 0
	forget_disks
	for gib in $BENCH_SIZES; do
		spare=$((gib < 16 ? gib : gib < 288 ? 16 : gib / 18))
		add "sealed-$gib" $((gib * 1060 + spare * 1024 + 64))
	done
}

crash() {
	local stack

	sized_volumes
	for stack in "${stacks[@]}"; do
		populate "$stack" "$VM_DIR/$stack.img" crash
	done
	measure crash nvme
}

check_settings
[ -z "$TRACE" ] || trace_span_mib >/dev/null
mkdir -p "$BENCH_RESULTS"
vm_init
vm_anchor_start
KEYS=$VM_DIR/shared
ANCHOR=unix:$VM_ANCHOR_SOCKET
ANCHOR_PUBKEY=$KEYS/anchor.pub
BENCH_MACHINE="QEMU with emulated CPUs, on $(grep -c ^processor /proc/cpuinfo)"
BENCH_MACHINE+=" cores of$(grep -m 1 '^model name' /proc/cpuinfo | cut -d : -f 2)"
export BENCH_MACHINE

for part in $BENCH_PARTS; do
	case $part in
	nvme) table nvme ;;
	cloud) table cloud "$CLOUD" ;;
	scale)
		sized_volumes
		measure scale nvme
		;;
	*) "$part" ;;
	esac
done
python3 -B -m bench.volume.report "$BENCH_RESULTS"
