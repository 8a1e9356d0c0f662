# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# What goes in comes out: filesystems, and each kind of request.

# filesystem MKFS FSCK
filesystem() {
	DISK=$MEDIUM_DISK
	format_volume
	on_disk table | dmsetup create vault
	has state=ok written=0
	[[ $(status_of cipher_driver) = *aesni* ]]
	$1 "$VAULT"
	mount "$VAULT" /mnt
	fio_verified /mnt/fio 4M --fsync=32
	cp -r include /mnt
	umount /mnt
	sealedctl close vault

	open_volume
	has recovery=clean written=1
	$2 "$VAULT"
	mount "$VAULT" /mnt
	diff -r include /mnt/include
	rm /mnt/fio
	sync -f /mnt
	fstrim /mnt
	diff -r include /mnt/include
	has state=ok auth_failures=0
}

# Requests of 4 MiB are split, and each block spans two of the caller's pages.
odd_requests() {
	new_volume
	fio_verified "$VAULT" 8M --rw=write --bsrange=4M-4M --iomem_align=512
	has auth_failures=0
}

flush_and_fua() {
	new_volume
	put flushed 1 fsync
	put forgotten 2
	crash_volume
	holds 1 flushed
	holds 2 ''
	# On a block device, these flags make one FUA write and no flush.
	dd of="$VAULT" bs=4k seek=3 oflag=direct,dsync conv=sync <<<forced
	crash_volume
	holds 3 forced
	put suspended 4
	dmsetup suspend vault
	crash_volume
	holds 4 suspended
	put removed 5
	close_volume
	open_volume
	holds 5 removed
}

discards() {
	local before

	new_volume
	dd of="$VAULT" bs=1M count=3 iflag=fullblock oflag=direct conv=fsync < <(yes)
	blkdiscard --force --length 1M "$VAULT"
	blkdiscard --force --zeroout --offset 1M --length 1M "$VAULT"
	tell commit
	has disk_discards=0
	crash_volume
	cmp -n 2M "$VAULT" /dev/zero
	cmp -n 1M -i 2M:0 "$VAULT" <(yes)

	before=$(dmsetup table vault)
	swap_table vault "$before 1 allow_discards"
	blkdiscard --force "$VAULT"
	tell commit
	eventually fails has disk_discards=0
}

# dm-flakey has no write-zeroes of its own, and is never down here.
zeroes_on_any_disk() {
	modprobe dm-flakey
	dmsetup create disk --table "0 65536 flakey $LARGE_DISK 0 600 0"
	DISK=/dev/mapper/disk
	[ "$(queue_limit $DISK write_zeroes_max_bytes)" = 0 ]
	new_volume
	put old 0 fsync
	# Unlike blkdiscard, this does not fall back on writing pages of zeros.
	fallocate --punch-hole --length 16M "$VAULT"
	holds 0 ''
}

no_plaintext() {
	carve 32M
	new_volume
	dd of="$VAULT" bs=1M count=1 iflag=fullblock conv=fsync < <(yes 'a secret')
	close_volume
	exits 1 grep -aq 'a secret' "$DISK"
	open_volume --readonly
	cmp -n 1M "$VAULT" <(yes 'a secret')
	has read_only=1
	fails put refused 0
}

scenario "ext4 keeps its files through close, open and trim" \
	filesystem 'mkfs.ext4 -q -E lazy_journal_init' 'e2fsck -fn'
if kernel_has XFS_FS; then
	scenario "XFS keeps its files through close, open and trim" \
		filesystem 'mkfs.xfs -q' 'xfs_repair -n -P'
fi
scenario "requests over 1 MiB and buffers across pages" odd_requests
scenario "G3: flush, FUA, suspend and removal commit, and nothing else does" \
	flush_and_fua
scenario "R16: discards read as zeros, and reach the disk only if allowed" discards
scenario "write-zeroes works on a disk that lacks it" zeroes_on_any_disk
scenario "G1: a disk of 32 MiB works, and holds no plaintext" no_plaintext
