# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The guest of bounce.sh.
set -e
. tests/vm/guest.sh
. tests/vm/volume.sh

# fill DEVICE TEXT
fill() {
	yes "$2" | dd of="$1" bs=4k count=30 iflag=fullblock oflag=direct \
		conv=fsync status=none
}

load_sealed
new_volume
fill /dev/nvme1n1 plain-text
dmesg | sed -nE 's/.*IO TLB: mapped \[mem (\w+)-(\w+)\].*/pool \1 \2/p'
eventually test -e "$SHARED/watching"
fill "$VAULT" sealed-text
dd if="$VAULT" bs=4k count=30 iflag=direct status=none |
	cmp -n 120K - <(yes sealed-text)
