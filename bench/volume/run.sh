#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The volume's benchmark in the test VM, one boot for each part. The variables
# that it takes are listed in docs/results/performance.md.
set -e -o pipefail
. tests/lib/vm.sh
. bench/volume/stacks.sh

: "${BENCH_PARTS:=nvme cloud far aged postgres trace scale crash}"
: "${BENCH_SIZES:=1 32 1024}"
: "${BENCH_RESULTS:=build/bench/results}"
# The anchor's syncs are real, so the disks' flushes have to be real too.
: "${BENCH_NO_FLUSH:=off}"
: "${BENCH_FAR_MS:=40}" "${BENCH_CARRY:=on}"
export BENCH_FAR_MS
CLOUD=throttling.iops-total=300,throttling.bps-total=$((12800 * 1024))
VM_TIMEOUT=${BENCH_TIMEOUT:-3600}
VM_MEMORY_MB=2048
LARGEST_WRITTEN_MIB=4096

# make_image STACK MIB
make_image() {
	[ ! -e "$KEYS/$1.img" ] || return 0
	rm -f "$KEYS/$1.new"
	# Filling a hole makes a flush wait for the host's filesystem, which no
	# disk does. LUKS would be spared that, since its journal stays in place.
	[[ $1 = sealed-* || $2 -gt $LARGEST_WRITTEN_MIB ]] ||
		dd if=/dev/zero of="$KEYS/$1.new" bs=1M count="$2" status=none
	truncate -s "$2M" "$KEYS/$1.new"
	format_stack "$1" "$KEYS/$1.new"
	mv "$KEYS/$1.new" "$KEYS/$1.img"
}

# add STACK MIB [DRIVE_OPTIONS]
add() {
	local image=$KEYS/$1.img

	make_image "$1" "$2"
	# A run changes an image's age, but leaves a populated tree populated.
	if [[ $1 != sealed-* ]]; then
		image=$KEYS/$1.used
		mv "$KEYS/$1.img" "$image"
	fi
	vm_disk "$image" '' "cache.no-flush=$BENCH_NO_FLUSH${3:+,$3}"
	stacks+=("$1") files+=("$image")
}

# Also on exit, so that an interrupted run keeps the rows that it finished.
collect() {
	[ -s "$SHARED/samples.jsonl" ] || return 0
	cat "$SHARED/samples.jsonl" >>"$BENCH_RESULTS/samples.jsonl"
	rm "$SHARED/samples.jsonl"
}

# measure PART DISK_KIND
measure() {
	[ ${#stacks[@]} != 0 ] || return 0
	echo "== $1 $2"
	# Or the host would write these back in the middle of a row.
	sync "${files[@]}"
	{ export -p | grep -E '^declare -x BENCH_' || :; } >"$SHARED/settings"
	declare -p VOLUME_MIB KEYS PORT >>"$SHARED/settings"
	vm_run bench/volume/guest.sh "$1" "$2" "${stacks[@]}"
	collect
}

forget_disks() {
	rm -f "$KEYS"/*.used
	VM_DISKS=() stacks=() files=()
}

# compare PART DISK_KIND PATTERN [DRIVE_OPTIONS]: the stacks that match.
compare() {
	local stack

	forget_disks
	for stack in $BENCH_STACKS; do
		[[ $stack =~ $3 ]] || continue
		add "$stack" "$(disk_mib "$stack")" "$4"
		# Into the host's cache, where the others' data will be.
		[[ $stack != aged* ]] || cat "${files[-1]}" >/dev/null
	done
	measure "$1" "$2"
}

make_database() {
	[ -e "$SHARED/database.tar" ] ||
		python3 -B -m bench.volume.postgres "$SHARED/database.tar"
}

trace() {
	local stack VOLUME_MIB

	[ -n "$TRACE" ] || return 0
	forget_disks
	VOLUME_MIB=$(trace_span_mib)
	cp -f -- "$TRACE" "$SHARED/trace"
	for stack in $BENCH_STACKS; do
		[[ $stack = sealed || $stack = crypt* ]] || continue
		rm -f "$KEYS/$stack.img"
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

	forget_disks
	for gib in $BENCH_SIZES; do
		spare=$((gib < 16 ? gib : gib < 288 ? 16 : gib / 18))
		add "sealed-$gib" $((gib * 1060 + spare * 1024 + 64))
	done
}

# Ahead of the runs that will find them in $BENCH_IMAGES.
images() {
	local stack

	for stack in $BENCH_STACKS; do
		make_image "$stack" "$(disk_mib "$stack")"
	done
	sized_volumes
}

crash() {
	local stack

	sized_volumes
	for stack in "${stacks[@]}"; do
		populate "$stack" "$KEYS/$stack.img" crash
	done
	measure crash nvme
}

check_settings
[ -z "$TRACE" ] || trace_span_mib >/dev/null
mkdir -p "$BENCH_RESULTS"
vm_init
SHARED=$VM_DIR/shared
KEYS=$(realpath -m -- "${BENCH_IMAGES:-$VM_DIR/images}")
trap 'collect; forget_disks; vm_cleanup' EXIT
# An image opens only with the anchor that has seen all of its commits.
install -d -m 700 "$KEYS/anchor"
ln -s "$KEYS/anchor" "$VM_DIR/anchor"
# The test guests' relay would be most of an fsync, so this one has a network card.
PORT=$(python3 -c 'import socket
print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
VM_QEMU_ARGS=(-netdev "user,id=link,ipv6=off" -device "virtio-net-pci,netdev=link,romfile=")
flags=(--listen "tcp:127.0.0.1:$PORT")
[ "$BENCH_CARRY" = on ] || flags+=(--no-carry)
vm_anchor_start "${flags[@]}"
ANCHOR=unix:$VM_ANCHOR_SOCKET
ANCHOR_PUBKEY=$SHARED/anchor.pub
BENCH_MACHINE="QEMU with emulated CPUs, on $(grep -c ^processor /proc/cpuinfo)"
BENCH_MACHINE+=" cores of$(grep -m 1 '^model name' /proc/cpuinfo | cut -d : -f 2)"
export BENCH_MACHINE

for part in $BENCH_PARTS; do
	case $part in
	nvme) compare table nvme . ;;
	cloud) compare table cloud . "$CLOUD" ;;
	far)
		make_database
		compare far far '^(sealed|crypt.*)$'
		;;
	aged) compare aged cloud '^(aged-tight|crypt.*)$' "$CLOUD" ;;
	postgres)
		make_database
		compare postgres cloud '^(aged-tight|crypt|luks)$' "$CLOUD"
		;;
	scale)
		sized_volumes
		gib=$(xargs -n 1 <<<"$BENCH_SIZES" | sort -n | tail -n 1)
		add "aead-$gib" $((gib * 1060 + 64))
		measure scale nvme
		;;
	*) "$part" ;;
	esac
done
[ "$BENCH_PARTS" = images ] || python3 -B -m bench.volume.report "$BENCH_RESULTS"
