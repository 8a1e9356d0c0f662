# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Sectors of 512 bytes. The table alone decides, so any volume will do.

open_small() {
	dmsetup create vault --table "$(on_disk table) 1 sector_size:512"
}

crash_small() {
	tell abandon
	close_volume
	open_small
}

# sectors FIRST COUNT: from the volume, around the page cache.
sectors() {
	dd if="$VAULT" bs=$(($2 * 512)) count=1 skip=$(($1 * 512)) \
		iflag=direct,skip_bytes status=none
}

# Every sector of 128 KiB in random order, so that neighbours are in flight together.
small_requests() {
	format_volume
	open_small
	has sector_size=512
	[ "$(queue_limit "$VAULT" logical_block_size)" = 512 ]
	[ "$(queue_limit "$VAULT" physical_block_size)" = 4096 ]
	fio_verified "$VAULT" 128k --bsrange=512-512 --iodepth=32
	fio_verified "$VAULT" 512k --bsrange=512-12k --iomem_align=1536
	fio_verified "$VAULT" 2M --rw=write --bsrange=2M-2M --offset=3584 --iomem_align=512
	has auth_failures=0
	fails dmsetup reload vault --table "$(on_disk table)"
	logged 'cannot change .*sector_size'
}

# zero FIRST COUNT: in the volume, and in the file that says what it should hold.
zero() {
	blkdiscard --force --zeroout --offset $(($1 * 512)) --length $(($2 * 512)) "$VAULT"
	dd if=/dev/zero of=/run/wanted bs=$(($2 * 512)) count=1 seek=$(($1 * 512)) \
		oflag=seek_bytes conv=notrunc
}

edges() {
	format_volume
	open_small
	head -c 3M < <(yes) >/run/wanted
	dd if=/run/wanted of="$VAULT" bs=1M oflag=direct
	zero 1 2
	zero 13 3
	zero 23 18
	zero 48 1
	zero 1027 4000
	# Of these sectors, only block 9 is whole.
	blkdiscard --force --offset $((67 * 512)) --length $((14 * 512)) "$VAULT"
	blkdiscard --force --offset $((89 * 512)) --length 512 "$VAULT"
	dd if=/dev/zero of=/run/wanted bs=4k seek=9 count=1 conv=notrunc
	# One FUA write and no flush, which commits all of the above.
	dd of="$VAULT" seek=101 oflag=direct,dsync conv=sync <<<forced
	dd of=/run/wanted seek=101 conv=sync,notrunc <<<forced
	dd of="$VAULT" seek=102 oflag=direct conv=sync <<<forgotten
	crash_small
	cmp <(sectors 0 6144) /run/wanted
	cmp <(sectors 99 7) <(dd if=/run/wanted skip=99 count=7)
}

bad_block() {
	carve 16M
	new_volume
	damage_one_block
	open_small
	says 'Input/output error' dd if=/dev/zero of="$VAULT" seek=801 count=1 oflag=direct
	says 'Input/output error' sectors 802 1
	has state=ok uncommitted_bytes=0
	put healed 100
	dd if=/dev/zero of="$VAULT" seek=801 count=1 oflag=direct
	holds 100 healed
}

# As mkfs.xfs makes it by default on a disk with such sectors.
xfs() {
	# shellcheck disable=SC2034 # for volume.sh
	DISK=$MEDIUM_DISK
	format_volume --sector-size 512
	open_volume
	has sector_size=512
	mkfs.xfs -q -s size=512 -d size=300m "$VAULT"
	mount "$VAULT" /mnt
	fio_verified /mnt/fio 128k --bsrange=512-512 --fsync=64
	cp -r include/sealed /mnt
	sync -f /mnt
	tell abandon
	umount /mnt
	close_volume

	# A line as an older release wrote it.
	dmsetup create vault --table "$(on_disk table | cut -d ' ' -f 1-7)"
	logged 'the table lacks sector_size:512'
	has sector_size=4096
	fails mount "$VAULT" /mnt
	close_volume
	open_volume
	mount "$VAULT" /mnt
	diff -r include/sealed /mnt/sealed
	fio_verified /mnt/fio 128k --bsrange=512-512 --rw=read
}

scenario "R45: sectors of one block that are written at once are all kept" small_requests
scenario "write-zeroes, discard and FUA keep the rest of a block" edges
scenario "R45: a sector of a bad block cannot be written, and the whole block can" bad_block
if kernel_has XFS_FS; then
	slow_scenario "XFS with sectors of 512 bytes recovers from a crash" xfs
fi
