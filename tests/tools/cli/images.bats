#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Plain images in and out, verify, and clone.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "G1: an image goes in and out whole, and the disk shows none of it" {
	yes 'a secret line' | head -c 2M >plain
	format
	sealedctl import plain disk "${VOLUME[@]}"
	holds_plain disk "${VOLUME[@]}"
	[ "$(grep -ac 'a secret' disk)" = 0 ]
	[ "$(stat -c %a exported)" = 600 ]
}

@test "pipes work both ways, and zeros become holes" {
	make_plain
	format
	dd if=plain bs=1000 status=none | sealedctl import - disk "${VOLUME[@]}"
	sealedctl export disk - "${VOLUME[@]}" | cat >piped
	is_plain piped
	sealedctl verify disk "${VOLUME[@]}" --json | jq -e '.checked_bytes == (75 + 302) * 4096'
}

@test "G7: import, verify, export and clone of 1 TiB touch only its data" {
	blank disk 1T
	blank target 1T
	blank plain 900G
	dd if=/dev/urandom of=plain bs=1M count=1 seek=800K conv=notrunc status=none
	format
	sealedctl import plain disk "${VOLUME[@]}"
	copy=$(sealedctl clone disk target "${VOLUME[@]}" --json | jq -r .uuid)
	use_volume "$STATE" "$copy"
	sealedctl export target exported "${VOLUME[@]}"
	cmp -i 800G -n 2M plain exported
	[ "$(du -ck disk target exported | tail -n 1 | cut -f1)" -lt 8192 ]
}

@test "import needs a volume that was never written, and fences nobody to find out" {
	fill
	before=$(epoch)
	refuses 5 'has been written' import plain disk "${VOLUME[@]}"
	[ "$(epoch)" = "$before" ]
}

@test "an image that is too large, empty or cut short commits nothing" {
	format
	blank plain 33M
	refuses 4 'larger than the volume' import plain disk "${VOLUME[@]}"
	refuses 1 'is empty' import - disk "${VOLUME[@]}" </dev/null
	refuses 1 'both come from standard input' import - disk "${VOLUME[@]/#key/-}" <plain
	yes | exits 4 'larger than the volume' sealedctl import - disk "${VOLUME[@]}"
	make_plain
	head -c 2M plain | exits 1 'nothing was committed' sealedctl import - disk "${VOLUME[@]}" --size 3M
	sealedctl import plain disk "${VOLUME[@]}"
	holds_plain disk "${VOLUME[@]}"
}

@test "import notices what cannot mount on 4 KiB sectors, in a file or a pipe" {
	blank disk 1G
	format
	exits_for() {
		exits 1 "$1" sealedctl import plain disk "${VOLUME[@]}"
		head -c 2M plain | exits 1 "$1" sealedctl import - disk "${VOLUME[@]}"
	}
	blank plain 300M
	mkfs.xfs -q -s size=512 plain
	exits_for 'xfs made for 512-byte sectors.*--sector-size 512'
	blank plain 8M
	mkfs.ext4 -q -b 1024 plain
	exits_for 'ext4 made for 1024-byte sectors'
	blank plain 8M
	partition plain
	exits_for 'partition table'
	blank plain 20M
	cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --disable-locks plain key
	exits_for 'LUKS container'
	blank plain 8M
	mkfs.ext4 -q -b 4096 plain
	sealedctl import plain disk "${VOLUME[@]}"
}

@test "import notices an image that is packed" {
	format
	make_plain
	gzip -1 <plain >packed
	refuses 1 'gzip format' import packed disk "${VOLUME[@]}"
	head -c 4K plain | xz -0 | refuses 1 'xz format' import - disk "${VOLUME[@]}"
	printf 'QFI\xfb\0\0\0\3' >packed
	refuses 1 'qcow2 format.*qemu-img convert' import packed disk "${VOLUME[@]}"
	sealedctl import packed disk "${VOLUME[@]}" --force
}

@test "export does not overwrite a volume, and replaces an earlier export" {
	fill
	ln disk link
	refuses 1 'own disk' export disk link "${VOLUME[@]}"
	cp disk copy
	refuses 5 'type sealed' export copy disk "${VOLUME[@]}"
	yes | head -c 40M >exported
	holds_plain disk "${VOLUME[@]}"
	[ "$(stat -c %s exported)" -lt $((32 << 20)) ]
	refuses 1 'No space left' export disk /dev/full "${VOLUME[@]}"
}

@test "G2: verify lists a bad block, export and clone stop at it, and --salvage saves the rest" {
	format
	edit_image write:0:8:65 commit
	cp disk before
	edit_image write:3:1:66 commit
	spoil_newest_block before
	refuses 7 corrupt verify disk "${VOLUME[@]}"
	grep -qx 'bad_range: 12288+4096' out
	refuses 7 corrupt verify disk "${VOLUME[@]}" --json
	jq -e '.bad_ranges == [{ offset_bytes: 12288, length_bytes: 4096 }]' out
	refuses 7 'byte 12288.*--salvage' export disk exported "${VOLUME[@]}"
	[ -z "$(compgen -G 'exported*')" ]
	blank target
	refuses 7 'byte 12288' clone disk target "${VOLUME[@]}"
	exits 4 '' sealedctl dump target

	{ head -c 12K /dev/zero | tr '\0' A && head -c 4K /dev/zero && head -c 16K /dev/zero | tr '\0' A; } >plain
	refuses 7 'with zeros for' export disk exported "${VOLUME[@]}" --salvage
	[ "$(cat out)" = 'bad_range: 12288+4096' ]
	is_plain exported
	refuses 7 'bad_range: 12288' export disk - "${VOLUME[@]}" --salvage
	is_plain out
}

@test "G2: among many batches and behind a slow reader, --salvage lists just what it leaves out, in order" {
	blank disk 128M
	head -c 48M /dev/urandom >plain
	format
	sealedctl import plain disk "${VOLUME[@]}"
	# Data lies after all else.
	end=$(python3 -c 'print(len(open("disk", "rb").read().rstrip(b"\0")) // 4096)')
	for i in $(seq 20); do
		flip disk $(((end - i * 601) * 4096))
	done
	refuses 7 corrupt verify disk "${VOLUME[@]}" --json
	jq -e '.checked_bytes == 48 * 1048576 and .bad_bytes == 20 * 4096' out
	jq '.bad_ranges[].offset_bytes / 4096' out >listed
	sort -cnu listed
	while read -r block; do
		dd if=/dev/zero of=plain bs=4096 seek="$block" count=1 conv=notrunc status=none
	done <listed
	sealedctl export disk - "${VOLUME[@]}" --salvage 2>err | { sleep 1 && cat; } >piped
	is_plain piped
	sed -n 's/^bad_range: \(.*\)+4096$/\1/p' err | jq '. / 4096' | cmp - listed
}

@test "R22: a clone has a new id and key, and its source's epoch stays" {
	fill
	blank target
	before=$(evidence)
	copy=$(sealedctl clone disk target "${VOLUME[@]}" --new-keyfile other.key --json | jq -r .uuid)
	[ "$copy" != "$ID" ]
	holds_plain target --uuid "$copy" --anchor "$ANCHOR" -d other.key
	edit-image target other.key "$ANCHOR" write:0:1:1 commit
	holds_plain disk "${VOLUME[@]}"
	[ "$(evidence)" = "$before" ]
	# The source's header, and so its volume key, does not open the copy.
	dd if=disk of=target bs=128K count=1 conv=notrunc status=none
	exits 6 '' sealedctl verify target "${VOLUME[@]}"
}

@test "a clone that is run again copies its source as it is by then" {
	new_id >token
	own_anchor --enroll-token token
	fill --enroll-token token
	blank target
	set -- clone disk target "${VOLUME[@]}" --new-uuid "$(new_id)"
	exits 2 'run the same command again' sealedctl "$@"
	edit_image write:0:1:66 commit
	sealedctl export disk plain "${VOLUME[@]}"
	sealedctl "$@" --enroll-token token
	holds_plain target --uuid "${!#}" --anchor "$ANCHOR" -d key
}

@test "R18: a clone's key slot costs as much as its source's" {
	format --pbkdf-memory 8M
	blank target
	sealedctl clone disk target "${VOLUME[@]}"
	sealedctl dump target --json | jq -e '.key_slots[0].memory_kib == 8192'
}

@test "a backup is cloned to another anchor, with no word to its own" {
	fill
	evidence >proof
	start_anchor "$PWD/staging"
	use_volume "$PWD/staging"
	blank target 64M
	sealedctl clone disk target -d key --expect proof --new-uuid "$ID" --anchor "$ANCHOR" --anchor-pubkey staging/anchor.pub
	holds_plain target "${VOLUME[@]}"
}

@test "clone refuses a target that is missing, small, taken or the source, and an id that is taken" {
	fill
	refuses 4 "truncate -s $((32 << 20))" clone disk absent "${VOLUME[@]}"
	mv disk source
	blank disk 30M
	refuses 4 'too small' clone source disk "${VOLUME[@]}"
	blank disk
	refuses 6 'already enrolled' clone source disk "${VOLUME[@]}" --new-uuid "$ID"
	mkfs.ext4 -q disk
	refuses 5 'type ext4' clone source disk "${VOLUME[@]}"
	mv source disk
	refuses 1 'own disk' clone disk ./disk "${VOLUME[@]}" --force
}
