# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Device-mapper's operations under load, and a disk and a machine in trouble.

start_load() {
	local before

	before=$(disk_changes "$VAULT")
	spawn fio_verified "$@"
	load=$!
	eventually has_changed "$before"
}

has_changed() {
	[ "$(disk_changes "$VAULT")" -gt $(($1 + 20)) ]
}

suspend_and_reload() {
	local table changes round

	new_volume
	mkfs.ext4 -q "$VAULT"
	mount "$VAULT" /mnt
	table=$(dmsetup table vault)
	# Or the requests that lay the file out would pass for the load.
	fallocate -l 4M /mnt/fio
	sync
	start_load /mnt/fio 4M --bsrange=4k-16k --fsync=8
	for round in 1 2 3; do
		echo "round $round"
		dmsetup suspend vault
		changes=$(disk_changes)
		has uncommitted_bytes=0
		[ "$(disk_changes)" = "$changes" ]
		dmsetup resume vault
		swap_table vault "$table 1 anchor_timeout:600" --noflush
		swap_table vault "$table" --nolockfs
	done
	wait $load
	has state=ok auth_failures=0
	umount /mnt
	e2fsck -fn "$VAULT"
}

reload_checks() {
	local table sectors key uuid

	new_volume
	put kept 0
	table=$(dmsetup table vault)
	read -r _ sectors _ _ key uuid _ <<<"$table"
	keyctl add user other "$(printf %032d 0)" @u
	fails dmsetup reload vault --table "${table/"$key"/:32:user:other}"
	logged "not the open volume's key"
	fails dmsetup reload vault --table \
		"0 $sectors sealed $MEDIUM_DISK $key $uuid $ANCHOR"
	logged 'must keep the disk and the id'
	fails dmsetup reload vault --table "$table 1 cache_mb:3"
	logged 'cannot change cache_mb'

	# The key is not needed again, and the line comes back as it went in.
	table=${table/"$key"/':32:user:long\gone'}
	table+=',tcp:[::1]:7,vsock:1:7 4 allow_discards anchor_timeout:9'
	table+=' anchor_heartbeat:0 disk_timeout:0'
	swap_table vault "$table"
	[ "$(dmsetup table vault)" = "$table" ]
	holds 0 kept
}

remove_and_unload() {
	new_volume
	put kept 0 fsync
	start_load "$VAULT" 8M --offset=1M --fsync=8 --time_based --runtime=600
	fails rmmod dm-sealed
	dmsetup remove --force vault || :
	fails wait $load
	[ ! -e "$VAULT" ] || close_volume
	rmmod dm-sealed
	load_sealed
	open_volume
	holds 0 kept
	close_volume
	on_disk verify
}

# flakey FEATURE...: the disk is down from now on.
flakey() {
	swap_table disk "0 131072 flakey $LARGE_DISK 0 0 600 $# $*" --nolockfs
}

failing_disk() {
	modprobe dm-flakey
	carve 64M
	new_volume --disk-timeout 0
	put old 0 fsync
	flakey error_writes
	put new 0
	# Not a flush, which the anchor would carry whatever the disk does.
	fails tell commit
	swap_table disk "$(linear 64M)"
	fails put new 0 fsync
	fails has state=ok
	close_volume
	open_volume
	holds 0 old

	flakey
	says 'Input/output error' get 0
	swap_table disk "$(linear 64M)"
	holds 0 old
	has state=ok auth_failures=0
}

disk_goes_away() {
	swap_table disk '0 131072 error' --nolockfs
}

brief_outage() {
	carve 64M
	new_volume --disk-timeout 600
	mkfs.ext4 -q "$VAULT"
	mount "$VAULT" /mnt
	head -c 256K /dev/urandom | tee /run/payload >/mnt/before
	sync -f /mnt
	disk_goes_away
	spawn dd if=/run/payload of=/mnt/during conv=fsync bs=256K
	eventually fails has disk_retries=0
	swap_table disk "$(linear 64M)"
	wait $!
	has state=ok
	fails has disk_rewrites=0
	umount /mnt
	crash_volume
	e2fsck -fn "$VAULT"
	mount "$VAULT" /mnt
	cmp /run/payload /mnt/during
}

long_outage() {
	carve 64M
	new_volume --disk-timeout 1
	put old 0 fsync
	disk_goes_away
	fails put new 0 fsync
	[[ $(dmsetup status vault) = *state=waiting*state_reason=*disk* ]]
	says 'stays open, since its disk keeps failing' sealedctl close vault
	swap_table disk "$(linear 64M)"
	eventually has state=ok
	sealedctl close vault
	open_volume
	holds 0 new
}

lying_disk() {
	modprobe dm-flakey
	carve 64M
	new_volume
	put old 0 fsync
	flakey drop_writes
	put new 0 fsync
	close_volume
	swap_table disk "$(linear 64M)"
	# The anchor has all of one small flush.
	open_volume
	holds 0 new
	flakey drop_writes
	put newer 0 fsync
	put newest 0 fsync
	close_volume
	swap_table disk "$(linear 64M)"
	exits 6 open_volume
}

read_only_disk() {
	local table changes

	new_volume
	put kept 0 fsync
	close_volume
	table=$(on_disk table)
	changes=$(disk_changes)
	trap 'blockdev --setrw "$DISK"' EXIT
	blockdev --setro "$DISK"
	says 'Read-only file system' dmsetup create vault --table "$table"
	logged 'disk is read-only'
	dmsetup create vault --readonly --table "$table"
	holds 0 kept
	[ "$(disk_changes)" = "$changes" ]
}

detached_disk() {
	local driver=/sys/bus/pci/drivers/nvme address

	DISK=$MEDIUM_DISK
	new_volume --disk-timeout 3600
	put kept 0 fsync
	address=$(</sys/class/nvme/nvme1/address)
	dmesg --clear
	echo "$address" >$driver/unbind
	if [ "$1" = busy ]; then
		spawn put doubtful 1 fsync
		eventually logged 'failed: the disk was detached'
		fails wait $!
	fi
	[[ $(dmsetup status vault) = *state=failed*state_reason=*detached* ]]
	says 'Input/output error' tell commit
	close_volume
	echo "$address" >$driver/bind
	eventually test -e "$DISK"
	open_volume
	holds 0 kept
}

short_of_memory() {
	local available

	carve 512M
	new_volume
	mkfs.ext4 -q -E lazy_journal_init "$VAULT"
	mount "$VAULT" /mnt
	mkdir -p /run/ballast
	mount -t tmpfs -o size=100% ballast /run/ballast
	trap 'umount /run/ballast' EXIT
	available=$(awk '/^MemAvailable/ { print $2 }' /proc/meminfo)
	fallocate -l $((available - 24 * 1024))K /run/ballast/file
	# Let dirty pages fill what is left, so that reclaim has to wait for them.
	sysctl -q vm.dirty_ratio=90 vm.dirty_background_ratio=80
	dd of=/mnt/file bs=1M count=64 iflag=fullblock conv=fsync < <(yes pressure)
	sysctl -q vm.dirty_ratio=20 vm.dirty_background_ratio=10
	cmp -n 16M /mnt/file <(yes pressure)
	grep -E '^pgsteal_kswapd [1-9]' /proc/vmstat
	grep -x 'oom_kill 0' /proc/vmstat
	has state=ok
}

# Opening /dev/snapshot is the first step of a hibernation, and closing ends it.
hibernation() {
	new_volume
	says busy head -c 0 /dev/snapshot
	logged 'cannot hibernate'
	put awake 0 fsync
	close_volume
	fails open_volume 4</dev/snapshot
	logged 'about to hibernate'
	open_volume
	holds 0 awake
}

scenario "suspend and reload under load lose nothing" suspend_and_reload
scenario "a reload is held against the open volume" reload_checks
scenario "remove --force and unloading under load leave a whole volume" \
	remove_and_unload
scenario "R4: with disk_timeout:0 nothing commits after a failed write" \
	failing_disk
scenario "R4: ext4 does not notice a brief outage of the disk" brief_outage
scenario "R4: a long outage fails flushes, and the volume carries on after it" \
	long_outage
scenario "G4: a disk that drops flushed writes is refused as a rollback" lying_disk
scenario "a read-only disk takes only a read-only table" read_only_disk
scenario "a detached disk shows in status, and opens again when it is back" \
	detached_disk idle
scenario "a write to a detached disk fails without waiting for disk_timeout" \
	detached_disk busy
scenario "writeback goes on in a guest that is short of memory" short_of_memory
if kernel_has HIBERNATION_SNAPSHOT_DEV; then
	scenario "G1: no volume is writable while the machine hibernates" hibernation
fi
