#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Features, upgrade, and what the commands say of damage.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

features() {
	sealedctl dump "${1:-disk}" -d key --json | jq -r .volume_features
}

# Leaves 600 blocks in the tree, and two commits in the journal.
grow_tree() {
	format "$@"
	edit_image small-queue write:0:600:65 commit
	edit_image write:600:1:65 commit write:601:1:65 commit
	head -c $((602 * 4096)) /dev/zero | tr '\0' A >plain
}

@test "R19: a new volume has twins unless --compat says otherwise, and import adds none" {
	format
	[ "$(features)" = twins,carry ]
	for release in 0.1 0.1.0; do
		use_volume "$STATE"
		fill --force --compat $release
		[ "$(features)" = none ]
	done
	for release in 0.3 0.3.0 0.3.1; do
		use_volume "$STATE"
		format --force --compat $release
		[ "$(features)" = twins,carry ]
	done
	refuses 1 'a release: 0.1, 0.2 or 0.3' format disk "${NEW[@]}" --compat 0.4
}

@test "R19: a clone has twins unless --compat says otherwise, whatever its source has" {
	fill --compat 0.1
	blank new
	blank old
	copy=$(sealedctl clone disk new "${VOLUME[@]}" --json | jq -r .uuid)
	[ "$(features new)" = twins,carry ]
	use_volume "$STATE" "$copy"
	sealedctl clone new old "${VOLUME[@]}" --compat 0.1
	[ "$(features old)" = none ]
}

@test "R32: upgrade gives the journal and every inner node a twin" {
	grow_tree --compat 0.1
	echo "data $PWD/disk $PWD/key uuid=$ID,anchor=$ANCHOR,compat=0.1,disk-timeout=1" >tab
	exits 1 'nothing was changed' at_terminal 'no\n' upgrade disk "${VOLUME[@]}"
	[ "$(features)" = none ]
	sealedctl upgrade data --sealedtab tab
	[ "$(features)" = twins,carry ]
	for block in $(for n in 1 3 5 7; do block_of node $n; done && block_of label); do
		flip disk "$block"
	done
	holds_plain disk "${VOLUME[@]}"
}

@test "R22: upgrade fences nobody if it has nothing to do" {
	fill
	before=$(epoch)
	refuses 0 'every feature already' upgrade disk "${VOLUME[@]}"
	[ "$(epoch)" = "$before" ]
}

@test "R32: a clone fits a disk like its source's, although today's ring is larger" {
	blank disk 15G
	format --spare 1M
	truncate -s 16G disk
	edit_image resize
	blank target 16G
	sealedctl clone disk target "${VOLUME[@]}"
}

@test "verify counts each bad block of metadata once, and says what is lost" {
	grow_tree
	cp disk saved
	for part in label journal node map leaf; do
		cp saved disk
		flip disk $(($(block_of $part) + 100))
		refuses 7 '1 of its metadata blocks is bad; scrub' verify disk "${VOLUME[@]}" --json
		jq -e '.bad_metadata_blocks == 1 and .damaged_metadata_blocks == 1' out
		[ $part = leaf ] || grep -q 'no data is lost' err
	done
	jq -e '.bad_bytes == 524288 and .damaged_bytes == 524288' out
	grep -q '512.* KiB is lost.*overwritten or discarded' err
}

@test "R33: verify tells a block that is unreadable from one that is damaged" {
	grow_tree
	for part in label journal node map leaf data; do
		BAD_BYTE=$(block_of $part) exits 7 'has unreadable blocks' \
			interposed verify disk "${VOLUME[@]}" --json
		jq -e '.damaged_bytes + .damaged_metadata_blocks == 0' out
		[ $part = data ] || jq -e '.unreadable_metadata_blocks == 1' out
	done
	jq -e '.unreadable_bytes == 4096 and .bad_bytes == 4096' out
	grep -q 'may be intact; check the disk' err
}

@test "R26: restore takes the newest commit if its damage costs no data" {
	grow_tree
	for block in $(block_of label && block_of map); do
		flip disk $((block + 100))
	done
	sealedctl restore disk "${VOLUME[@]}" "${ADMIN[@]}" --accept-unanchored
	holds_plain disk "${VOLUME[@]}"
}
