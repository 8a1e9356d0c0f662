# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The node cache borrows free memory and gives it back, in a guest of 256 MiB.

BORROWING_LEAVES=1536

# kib_of FIELD: of /proc/meminfo.
kib_of() {
	awk -v field="$1:" '$1 == field { print $2 }' /proc/meminfo
}

borrowed_kib() {
	echo $((($(status_of borrowed_blocks) - $(status_of returned_blocks)) * 4))
}

# each_leaf read|write [OPTION...]: its first block.
each_leaf() {
	fio --name=leaves --filename="$VAULT" --rw="$1:508k" --bs=4k --thread \
		--io_size=$((BORROWING_LEAVES * 4))k --ioengine=libaio --iodepth=16 \
		--direct=1 --clocksource=clock_gettime --minimal "${@:2}"
}

# A small disk has a small cache of its own, which growing leaves as it is.
open_small_and_grow() {
	carve 64M
	new_volume --queue-mb 1 "$@"
	swap_table disk "$(linear 8G)"
	sealedctl resize vault
}

# take_memory MIB
take_memory() {
	fallocate --length "$1M" "$(mktemp -p /mnt)"
}

memory_goes_back() {
	local borrowed reads

	open_small_and_grow
	each_leaf write --end_fsync=1
	put kept 1 fsync
	# Until the tree has taken the writes, the queue answers for it.
	sealedctl defrag vault
	each_leaf read
	reads=$(status_of node_reads)
	each_leaf read
	has "node_reads=$reads"
	borrowed=$(borrowed_kib)
	((borrowed > 4096))
	(($(kib_of KReclaimable) - $(kib_of SReclaimable) > borrowed - 1024))

	# These pages cannot be reclaimed, so ours must be.
	mount -t tmpfs -o size=100% pressure /mnt
	take_memory $(($(kib_of MemFree) / 1024 - 32))
	while (($(borrowed_kib) > borrowed / 2)); do
		take_memory 4
	done
	echo "# of $borrowed KiB borrowed, $(borrowed_kib) are left beside" \
		"$(kib_of Shmem) KiB in tmpfs" >&3
	holds 1 kept
	put more 128 fsync
	umount /mnt
	grep -x 'oom_kill 0' /proc/vmstat
	close_volume
	(($(kib_of KReclaimable) - $(kib_of SReclaimable) < 1024))

	open_volume --cache-mb 1
	each_leaf read --io_size=2m
	has borrowed_blocks=0
}

scenario "R47: the cache gives back what it borrows, and cache_mb borrows nothing" \
	memory_goes_back 3>&1
