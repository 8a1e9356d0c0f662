# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2317 # check calls the functions
# shellcheck disable=SC2119 # open_volume has optional arguments
#
# heal-guest.sh NAME...: the guest's side of heal.sh, with the names of its disks.
. tests/lib/guest.sh
. tests/kernel/volume.sh

names=("$@")

use() {
	local i

	for i in "${!names[@]}"; do
		[ "${names[i]}" != "$1" ] || DISK=/dev/nvme${i}n1
	done
	UUID_FILE=$SHARED/$1.uuid
}

start() {
	use "$1"
	trap 'dmsetup remove vault 2>/dev/null || :' EXIT
	open_volume
}

is_whole() {
	cmp -n $((602 * 4096)) "$VAULT" "$SHARED/expected"
}

# The volume is writable, and its disk has nothing bad left.
has_healed() {
	put new 700 fsync
	has state=ok
	sealedctl close vault
	on_disk verify
}

heals_by_itself() {
	start "$1"
	is_whole
	fails has auth_failures=0
	eventually fails has upkeep_commits=0
	has_healed
}

# No read meets it while the first copy is good.
scrub_finds_twin() {
	start twin
	says 'repaired 1 of its metadata.*no data is lost' sealedctl scrub vault
	has scrub_damaged_metadata_blocks=1 scrub_repaired_metadata_blocks=1 scrub_bad_bytes=0
	is_whole
	has_healed
}

leaf_costs_its_range() {
	start leaf
	says 'Input/output error' get 0
	exits 7 sealedctl scrub vault
	has scrub_bad_metadata_blocks=1 scrub_damaged_bytes=524288 \
		scrub_unreadable_bytes=0 scrub_reclaimed_bytes=524288
	put mended 0 fsync
	holds 0 mended
	says 'Input/output error' get 1
	dd if="$SHARED/expected" of="$VAULT" bs=512K count=1 oflag=direct conv=fsync
	sealedctl scrub vault
	is_whole
	has_healed
}

upgrades_while_open() {
	use old
	on_disk open old
	[[ $(dmsetup status old) = *' volume_features=none '* ]]
	sealedctl upgrade old
	[[ $(dmsetup status old) = *' volume_features=twins,carry '* ]]
}

label_is_written() {
	[ "$(status_of committed_seq)" -gt "$(status_of anchored_seq)" ]
}

load_sealed
for part in label journal node map; do
	check "R32: a bad $part block costs nothing, and is replaced" heals_by_itself $part
done
check "R32: a scrub finds a bad twin, and replaces it" scrub_finds_twin
check "R33: a bad leaf fails its 512 KiB until they are written" leaf_costs_its_range
check "R19: an open volume is upgraded" upgrades_while_open

use cut
open_volume
echo 'stop the anchor'
eventually test -e "$SHARED/stopped"
tell upgrade wait:0 &
check "an upgrade writes its label, and waits for the anchor" eventually label_is_written
echo 'cut the power'
wait
