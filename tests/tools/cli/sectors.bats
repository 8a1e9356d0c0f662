#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sector size, and the features that each command gives a volume.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# has 'FEATURES SECTOR-SIZE' [DISK]
has() {
	[ "$(sealedctl dump "${2:-disk}" -d key --json | jq -j '.volume_features, " ", .sector_size')" = "$1" ]
}

@test "format remembers the sector size, and a clone keeps it and the label" {
	refuses 1 'expected 512 or 4096' format disk "${NEW[@]}" --sector-size 1024
	refuses 1 'release 0.2 has no 512-byte' format disk "${NEW[@]}" --sector-size 512 --compat 0.2
	fill --sector-size 512 --label golden
	has 'twins,carry,sector-512 512'
	blank copy
	exits 1 'give --sector-size 4096' sealedctl clone disk copy "${VOLUME[@]}" --compat 0.2.0
	sealedctl clone disk copy "${VOLUME[@]}" --compat 0.3.0
	has 'twins,carry,sector-512 512' copy
	sealedctl clone disk copy "${VOLUME[@]}" --force
	has 'twins,carry,sector-512 512' copy
	[ "$(blkid -p -o value -s LABEL copy)" = golden ]
	sealedctl clone disk copy "${VOLUME[@]}" --force --sector-size 4K --label ''
	has 'twins,carry 4096' copy
	[ -z "$(blkid -p -o value -s LABEL copy)" ]
	exits 0 'every feature already' sealedctl upgrade disk "${VOLUME[@]}"
}

@test "import names the flag that an image needs, and takes it" {
	truncate -s 4M plain
	mkfs.ext4 -q -b 1024 plain
	format
	refuses 1 '1024-byte sectors.*give --sector-size 512' import plain disk "${VOLUME[@]}"
	has 'twins,carry 4096'
	exits 1 'nothing was committed' sealedctl import <(cat plain) disk "${VOLUME[@]}" \
		--sector-size 512 --size 5M
	refuses 1 'for good' import plain disk "${VOLUME[@]}" --sector-size 4096
	sealedctl import plain disk "${VOLUME[@]}"
	has 'twins,carry,sector-512 512'
	holds_plain disk "${VOLUME[@]}"
}

@test "upgrade goes as far as --compat allows, whatever sealedtab says" {
	echo "data $PWD/disk key uuid=$ID,anchor=$ANCHOR,compat=0.1" >tab
	fill --compat 0.1
	has 'none 4096'
	sealedctl upgrade data --sealedtab tab --compat 0.2.0 --json | jq -e '.volume_features == "twins"'
	has 'twins 4096'
	sealedctl upgrade data --sealedtab tab
	has 'twins,carry 4096'
	sealedctl upgrade disk "${VOLUME[@]}" --compat 0.2 --json | jq -e '.volume_features == "twins,carry"'
	holds_plain disk "${VOLUME[@]}"
}
