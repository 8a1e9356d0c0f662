# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# main.sh PATTERN SLOW NAME...: the guest's side of scenarios.sh.
. tests/lib/guest.sh
. tests/kernel/volume.sh

# shellcheck disable=SC2034 # for the scenarios; $DISK has 64 MiB
MEDIUM_DISK=/dev/nvme1n1 LARGE_DISK=/dev/nvme2n1
only=$1 slow=$2
shift 2

# kernel_has OPTION
kernel_has() {
	grep -q "^CONFIG_$1=[ym]" "$KERNEL_DIR/build/.config"
}

# spawn COMMAND...: in the background, until the scenario ends at the latest.
spawn() {
	"$@" &
	echo $! >>/run/spawned
}

# carve SIZE: makes $DISK the first part of the large disk, as "disk".
carve() {
	dmsetup create disk --table "$(linear "$1")"
	DISK=/dev/mapper/disk
}

linear() {
	echo "0 $(($(numfmt --from=iec "$1") / 512)) linear $LARGE_DISK 0"
}

# swap_table NAME TABLE [FLAG...]
swap_table() {
	dmsetup reload "$1" --table "$2"
	dmsetup resume "$1" "${@:3}"
}

tidy_up() {
	local spawned

	if [ -s /run/spawned ]; then
		mapfile -t spawned </run/spawned
		kill -KILL "${spawned[@]}"
		: >/run/spawned
	fi
	if [ -e "$VAULT" ]; then
		tell abandon
		[[ $(</proc/mounts) != *' /mnt '* ]] || umount /mnt
		dmsetup remove vault || dmsetup remove --force --retry vault
	fi
	[ "$(echo /dev/mapper/*)" = /dev/mapper/control ] || dmsetup remove_all
} 2>/dev/null

# scenario NAME COMMAND...: a check that leaves nothing behind.
scenario() {
	local start=$SECONDS

	[[ $1 =~ $only ]] || return 0
	check "$@"
	tidy_up
	echo "# $((SECONDS - start)) s"
}

slow_scenario() {
	[ -z "$slow" ] || scenario "$@"
}

no_leaks() {
	rmmod dm-sealed
	# An object counts as lost only if it stays the same between two scans.
	echo scan >/sys/kernel/debug/kmemleak
	sleep 6
	echo scan >/sys/kernel/debug/kmemleak
	fails grep . /sys/kernel/debug/kmemleak
}

load_sealed
for name; do
	# shellcheck source=/dev/null
	. "tests/kernel/scenarios/$name.sh"
done
if kernel_has PROVE_LOCKING; then
	check "lockdep was on to the end" grep -q 'debug_locks: *1' /proc/lockdep_stats
fi
if kernel_has DEBUG_KMEMLEAK && [[ $(</proc/cmdline) != *kmemleak=off* ]]; then
	mount -t debugfs debugfs /sys/kernel/debug
	check "the module leaks no memory" no_leaks
fi
finish
