# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Volumes with no key, id or anchor. swap.sh runs a machine out of memory on one.

# fill TEXT MEBIBYTES
fill() {
	dd of="$VAULT" bs=1M count="$2" iflag=fullblock oflag=direct status=none < <(yes "$1")
}

comes_and_goes() {
	local table id

	carve 32M
	dd of="$DISK" bs=128k count=1 iflag=fullblock oflag=direct < <(yes signature)
	ephemeral_volume 16M spare:1048576
	table=$(dmsetup table vault)
	[[ $table = *' - - - 2 ephemeral spare:1048576' ]]
	has state=ok ephemeral=1 anchor_link=none spare_bytes=1048576
	id=$(status_of uuid)
	[ "$(queue_limit "$VAULT" write_cache)" = 'write through' ]
	put flushed 0 fsync
	dd of="$VAULT" bs=4k seek=1 oflag=direct,dsync conv=sync <<<forced
	tell commit
	dmsetup suspend vault
	swap_table vault "${table/2 ephemeral/3 allow_discards ephemeral}"
	has commits=0 disk_flushes=0
	holds 0 flushed
	holds 1 forced

	# A second one has the same line but for its disk.
	dmsetup create other --table "0 8 sealed $MEDIUM_DISK - - - 1 ephemeral"
	dmsetup remove other
	fill 'a secret' 2
	close_volume
	cmp -n 128k "$DISK" <(yes signature)
	exits 1 grep -aq 'a secret' "$DISK"
	dmsetup create vault --table "$table"
	[ "$(status_of uuid)" != "$id" ]
	holds 0 ''
}

never_full() {
	local size

	carve 16M
	ephemeral_volume 4k spare:1048576
	size=$(status_of size_bytes)
	swap_table vault "$(dmsetup table vault | sed "s/^0 8 /0 $((size / 512)) /")"
	fill old $((size >> 20))
	fio_verified "$VAULT" "$size"
	has state=ok no_space_errors=0
	fails has commits=0

	swap_table disk "$(linear 32M)"
	[[ $(tell resize) = size_bytes=* ]]
	[ "$(status_of size_bytes)" -gt "$size" ]
}

# The host puts the whole disk back to when it held the old contents.
replay() {
	carve 16M
	ephemeral_volume 4M
	fill old 4
	dd if="$DISK" of=/run/before bs=1M iflag=direct
	fill new 4
	dd if=/run/before of="$DISK" bs=1M oflag=direct
	rm /run/before
	says 'Input/output error' get 0
	fails has auth_failures=0
}

refusals() {
	local id=00000000-0000-4000-8000-000000000000 message

	fails dmsetup create vault --table "0 8 sealed $DISK - $id - 1 ephemeral"
	logged 'has no key, id or anchor'
	fails ephemeral_volume 4k anchor_timeout:1
	logged 'takes no expect, anchor_timeout'
	fails dmsetup create vault --readonly --table "0 8 sealed $DISK - - - 1 ephemeral"
	logged 'needs a writable table'
	says 'too large' ephemeral_volume 64M

	ephemeral_volume 4k
	for message in 'atomic begin' hold upgrade 'anchor detach' 'anchor attach' \
		'rekey start key::32:logon:a' 'resize on_spare_full:fail'; do
		# shellcheck disable=SC2086 # its words
		says 'not supported' tell $message
		logged 'vault: .*(ephemeral|no anchor)'
	done
	fails dmsetup reload vault --table "0 8 sealed $DISK :32:logon:a $id $ANCHOR"
	logged 'must keep the disk and the id'
	if kernel_has HIBERNATION_SNAPSHOT_DEV; then
		says busy head -c 0 /dev/snapshot
	fi
}

scenario "R46: an ephemeral volume lasts through a reload, and is gone at removal" \
	comes_and_goes
slow_scenario "a full ephemeral volume is overwritten with no ENOSPC, and grows" never_full
scenario "G2: an ephemeral volume refuses a replayed disk" replay
scenario "what means nothing for an ephemeral volume is refused" refusals
