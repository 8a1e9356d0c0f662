#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# guest.sh PART DISK_KIND STACK...: the stacks have the disks in that order.
set -e
. tests/lib/guest.sh
. bench/volume/stacks.sh
# shellcheck source=/dev/null # written by run.sh
. "$SHARED/settings"

# QEMU's name for the host.
ANCHOR=tcp:10.0.2.2:$PORT
part=$1 kind=$2 disk=0
shift 2

# far_disk NAME DISK: like a cloud disk it has no cache, so flushes take no time.
far_disk() {
	dmsetup create "$1" <<<"0 $(blockdev --getsz "$2") delay \
		$2 0 $BENCH_FAR_MS $2 0 $BENCH_FAR_MS $2 0 0"
	echo "/dev/mapper/$1"
}

load_sealed
modprobe -a dm-crypt dm-integrity dm-delay xts ext4 crc32c virtio_net
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
[ "$kind" != far ] || tc qdisc add dev eth0 root netem delay "${BENCH_FAR_MS}ms"
for stack; do
	if [ "$part" = crash ]; then
		# measure.py times the open, so it gets a table and no device.
		on_volume "$stack" table "/dev/nvme${disk}n1" >"/run/$stack.table"
		opened+=("$stack=/run/$stack.table=/dev/nvme${disk}n1")
	elif [ "$kind" = far ]; then
		open_stack "$stack" "/dev/nvme${disk}n1" \
			"$(far_disk "far$disk" "/dev/nvme${disk}n1")"
	else
		open_stack "$stack" "/dev/nvme${disk}n1"
	fi
	disk=$((disk + 1))
done
export TRACE=$SHARED/trace DATABASE=$SHARED/database.tar TMPDIR=/run
python3 -B -m bench.volume.measure "$part" "$kind" "$SHARED/samples.jsonl" \
	"${opened[@]}"
