# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Each mistake has its own message and exit code, and changes nothing on the
# disk. Both sealedctl and a table that goes around it are tried.

# The last volume's table, in words.
prepare() {
	format_volume
	read -r _ sectors _ _ key uuid _ < <(on_disk table)
	changes=$(disk_changes)
}

untouched() {
	[ "$(disk_changes)" = "$changes" ]
}

# refused PATTERN WORD...: a table with these words after "sealed".
refused() {
	fails dmsetup create vault --table "0 $sectors sealed ${*:2}"
	logged "$1"
}

# exits_saying STATUS PATTERN COMMAND...
exits_saying() {
	local output

	output=$(exits "$1" "${@:3}" 2>&1) && grep -iE "$2" <<<"$output" && return
	echo "$output"
	return 1
}

wrong_key() {
	prepare
	head -c 32 /dev/urandom >/run/wrong.key
	KEY=/run/wrong.key exits_saying 2 key open_volume
	keyctl padd logon sealed:wrong @u </run/wrong.key
	refused 'sealed: vault: .*key' "$DISK" :32:logon:sealed:wrong "$uuid" "$ANCHOR"
	refused 'not in the keyring' "$DISK" :32:logon:sealed:none "$uuid" "$ANCHOR"
	keyctl add user short too-short @u
	refused 'must have 32 bytes' "$DISK" :32:user:short "$uuid" "$ANCHOR"
	untouched
}

wrong_disk() {
	local other=00000000-0000-4000-8000-000000000000 blank=/dev/mapper/blank

	prepare
	dmsetup create blank --table "0 131072 linear $LARGE_DISK 4000000000"
	DISK=$blank exits_saying 4 'not a.* sealed|no .*header' open_volume
	refused 'sealed: vault: .*(not a.* sealed|no .*header)' \
		$blank "$key" "$uuid" "$ANCHOR"
	[ "$(disk_changes $blank)" = 0 ]

	echo $other >/run/other.uuid
	UUID_FILE=/run/other.uuid exits_saying 4 'other|different' open_volume
	refused 'sealed: vault: .*(other|different)' "$DISK" "$key" $other "$ANCHOR"

	dmsetup create short --table "0 $((62 << 11)) linear $DISK 0"
	DISK=/dev/mapper/short exits_saying 4 short open_volume
	refused 'sealed: vault: .*short' /dev/mapper/short "$key" "$uuid" "$ANCHOR"
	untouched
}

bad_tables() {
	local good

	prepare
	good="$DISK $key $uuid"
	refused 'Expected <device>' "$good"
	refused 'keyring reference' "$DISK $(printf %064d 0) $uuid $ANCHOR"
	refused 'UUID with hyphens' "$DISK $key ${uuid//-/} $ANCHOR"
	refused 'absolute path' "$good unix:anchor.sock"
	refused 'numeric address' "$good tcp:localhost:7000"
	refused 'may leave out the anchor' "$good -"
	refused 'count the options' "$good $ANCHOR 2 allow_discards"
	refused 'Unknown option' "$good $ANCHOR 1 ignore_corruption"
	refused 'from 1 to 16384' "$good $ANCHOR 1 cache_mb:16385"
	refused '512 or 4096' "$good $ANCHOR 1 sector_size:1024"
	refused 'Only an ephemeral' "$good $ANCHOR 1 spare:5%"
	refused 'read-only table' "$good - 1 expect:$(printf %0112d 0)"
	refused 'Cannot open the disk' "/dev/none $key $uuid $ANCHOR"
	sectors=$((sectors - 1)) refused 'multiple of 8' "$good $ANCHOR"
	sectors=$((sectors + 8)) refused 'sealed: vault: ' "$good $ANCHOR"
	untouched

	dmsetup create vault --table "0 $sectors sealed $good $ANCHOR"
	fails tell defragment
	logged 'unknown message'
	fails tell commit rate:1
	logged 'unknown argument'
	fails tell upgrade features:twins,sector-512
	logged 'features takes'
	fails tell rekey start
	logged 'name the new key'
	says 'key not available' tell rekey start key::32:logon:sealed:none
	head -c 32 /dev/urandom | keyctl padd logon sealed:new @u
	says 'Invalid argument' tell rekey start key::32:logon:sealed:new
}

# A device that was stacked before the volume came keeps its 512-byte sectors.
misaligned_request() {
	prepare
	dmsetup create vault --table "0 $sectors linear $MEDIUM_DISK 0"
	dmsetup create upper --table "0 $sectors linear $VAULT 0"
	swap_table vault "0 $sectors sealed $DISK $key $uuid $ANCHOR"
	says 'Input/output error' dd if=/dev/zero of=/dev/mapper/upper bs=512 \
		count=1 oflag=direct
	logged '512 bytes at sector 0 are not aligned'
	says 'Input/output error' dd if=/dev/mapper/upper of=/dev/null bs=4k \
		count=1 skip=512 iflag=direct,skip_bytes
	logged '4096 bytes at sector 1 are not aligned'
	has state=ok uncommitted_bytes=0
	untouched
}

second_mapping() {
	local epoch

	prepare
	dmsetup create first --table "0 $sectors sealed $DISK $key $uuid $ANCHOR"
	epoch=$(dmsetup status first | grep -o ' writer_epoch=[0-9]* ')
	exits_saying 5 'in use|busy|already' open_volume
	refused 'already has this disk' "$DISK" "$key" "$uuid" "$ANCHOR"
	refused 'already writes a volume with this id' \
		"$MEDIUM_DISK" "$key" "$uuid" "$ANCHOR"
	[[ $(dmsetup status first) = *state=ok*"$epoch"* ]]
	untouched
}

bad_anchors() {
	prepare
	ANCHOR=unix:/run/nobody.sock exits_saying 8 'reach' open_volume
	refused 'sealed: vault: .*reach' "$DISK" "$key" "$uuid" unix:/run/nobody.sock

	# This one sends every request back.
	spawn socat UNIX-LISTEN:/run/false.sock,fork,unlink-early PIPE
	eventually test -S /run/false.sock
	ANCHOR=unix:/run/false.sock exits_saying 9 'not (signed|authentic)' open_volume
	refused 'sealed: vault: .*authentic' "$DISK" "$key" "$uuid" unix:/run/false.sock
	untouched
}

full_volume() {
	local size

	carve 32M
	format_volume --spare 1M
	open_volume
	size=$(status_of size_bytes)
	dd of="$VAULT" bs=1M count=$((size >> 20)) iflag=fullblock oflag=direct \
		conv=fsync < <(yes old)
	says 'No space left' dd if=/dev/zero of="$VAULT" bs=1M \
		count=$((size >> 20)) oflag=direct
	logged 'sealed: vault: .*spare'
	crash_volume
	cmp -n "$size" "$VAULT" <(yes old)
	blkdiscard --force "$VAULT"
	put new 0 fsync
}

scenario "a wrong, missing or short key is refused" wrong_key
scenario "a blank, foreign or short disk is refused" wrong_disk
scenario "bad tables and messages are refused, each in its own words" bad_tables
scenario "a misaligned request is refused" misaligned_request
scenario "a second mapping of a disk or an id is refused" second_mapping
scenario "R20: an unreachable or false anchor is refused" bad_anchors
scenario "G3: a transaction past the spare gets ENOSPC and spoils nothing" \
	full_volume
