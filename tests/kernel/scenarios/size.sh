# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Large volumes (G7).

uptime_ms() {
	local seconds _

	read -r seconds _ </proc/uptime
	echo $((10#${seconds/./} * 10))
}

# All that the kernel has taken for good. No line counts its whole pages, and
# MemFree leaves out those that wait on a CPU's own list.
kernel_bytes() {
	awk '/^MemTotal:/ { sum += $2 }
		/^(MemFree|Buffers|Cached|AnonPages|KReclaimable):/ { sum -= $2 }
		$1 == "count:" { sum -= $2 * 4 }
		END { printf "%.0f\n", sum * 1024 }' /proc/meminfo /proc/zoneinfo
}

sectors_moved() {
	awk '{ print $3 + $7 }' "/sys/class/block/${DISK##*/}/stat"
}

two_tebibytes() {
	local start moved size

	DISK=$LARGE_DISK
	start=$(uptime_ms) moved=$(sectors_moved)
	new_volume
	echo "# 2 TiB: format and open took $(($(uptime_ms) - start)) ms" >&3
	# What makes them quick, without timing a machine that may be busy.
	[ $(($(sectors_moved) - moved)) -lt $((32 << 11)) ]
	size=$(blockdev --getsize64 "$VAULT")
	[ $((size * 100 >> 41)) -ge 90 ]
	cmp -n 1M "$VAULT" /dev/zero
	cmp -n 1M -i $((size / 2)):0 "$VAULT" /dev/zero
	holds $((size / 4096 - 1)) ''
	put last $((size / 4096 - 1)) fsync
	crash_volume
	holds $((size / 4096 - 1)) last
}

# bounded_memory TRANSACTION_MB
bounded_memory() {
	local before claimed used sequence

	carve 1T
	format_volume
	before=$(kernel_bytes)
	open_volume
	sequence=$(status_of anchored_seq)
	fio --name=scatter --filename="$VAULT" --rw=randwrite --bs=64k --thread \
		--io_size="$1M" --ioengine=libaio --iodepth=16 --direct=1 \
		--norandommap --clocksource=clock_gettime --minimal
	has "anchored_seq=$sequence"
	claimed=$(status_of memory_bytes)
	used=$(($(kernel_bytes) - before))
	echo "# 1 TiB, after $1 MiB: status says $((claimed >> 20)) MiB," \
		"the kernel $((used >> 20)) MiB" >&3
	tell commit
	has state=ok uncommitted_bytes=0
	[ "$claimed" -lt $((256 << 20)) ]
	# KASAN pads every allocation.
	! kernel_has KASAN || return 0
	[ "$used" -lt $((256 << 20)) ]
	[ $((used - claimed)) -lt $((claimed / 10)) ]
	[ $((claimed - used)) -lt $((claimed / 10)) ]
}

scenario "G7: 2 TiB opens without a scan, offers 90% and reads as zeros" \
	two_tebibytes 3>&1
scenario "G7: 1 TiB takes under 256 MiB, and status tells the truth" \
	bounded_memory "${TRANSACTION_MB:-32}" 3>&1
