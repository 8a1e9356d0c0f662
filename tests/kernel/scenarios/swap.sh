# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Swap on an ephemeral volume, in a guest of 256 MiB. A tmpfs takes the memory.

# start_swap SIZE
start_swap() {
	ephemeral_volume "$1"
	mkswap -q "$VAULT"
	swapon --discard=pages "$VAULT"
	mkdir -p /run/hog
	mount -t tmpfs -o size=1G hog /run/hog
	trap 'umount /run/hog; swapoff "$VAULT"' EXIT
}

# hog NAME MEBIBYTES
hog() {
	dd of="/run/hog/$1" bs=1M count="$2" iflag=fullblock conv=notrunc status=none \
		< <(yes "$1 pages")
}

vmstat_of() {
	sed -n "s/^$1 //p" /proc/vmstat
}

# exhaustion OVER CHECKED: two writers need OVER MiB more than the machine has.
exhaustion() {
	local half pid

	DISK=$MEDIUM_DISK start_swap 512M
	# No reserve to speak of, so that the volume's threads find none either.
	sysctl -q vm.min_free_kbytes=512
	half=$((($(sed -n 's/^MemAvailable:\(.*\)kB/\1/p' /proc/meminfo) / 1024 + $1) / 2))
	spawn hog first $half
	pid=$!
	hog second $half
	wait $pid
	cmp -n "$2M" /run/hog/first <(yes first pages)
	cmp -n "$2M" /run/hog/second <(yes second pages)
	echo "# $(($(vmstat_of pswpout) / 256)) MiB out, $(($(vmstat_of pswpin) / 256)) in," \
		"$(vmstat_of pgsteal_direct) pages reclaimed directly" >&3
	[ "$(vmstat_of pswpin)" -gt 0 ]
	[ "$(vmstat_of oom_kill)" = 0 ]
	has state=ok auth_failures=0
}

# swap_out NAME MEBIBYTES: writes that file, and has its pages alone go to swap.
swap_out() {
	(echo 0 >/run/cgroup/hog/cgroup.procs && hog "$@")
	# It says EAGAIN if a few pages stay.
	echo "$2M" >/run/cgroup/hog/memory.reclaim || :
}

# A page that comes back from an older disk must not reach its owner.
replayed_swap() {
	carve 16M
	start_swap 8M
	mkdir -p /run/cgroup
	mount -t cgroup2 cgroup /run/cgroup
	echo +memory >/run/cgroup/cgroup.subtree_control
	mkdir /run/cgroup/hog
	swap_out file 4
	dd if="$DISK" of="$MEDIUM_DISK" bs=1M iflag=direct oflag=direct
	swap_out file 4
	dd if="$MEDIUM_DISK" of="$DISK" bs=1M count=16 iflag=direct oflag=direct
	says 'Input/output error' cmp -n 4M /run/hog/file <(yes file pages)
	fails has auth_failures=0
}

slow_scenario "G2: a replayed page of swap is refused" replayed_swap
scenario "swap makes progress when memory runs out" exhaustion 16 2 3>&1
slow_scenario "swap keeps twice the machine's memory" exhaustion 256 128 3>&1
