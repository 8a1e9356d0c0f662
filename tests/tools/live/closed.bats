#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What needs no mapping: erase, and the move of a closed volume.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/../cli/helpers.bash"

DISK_SIZE=16M

sealedctl() {
	"$RELEASE_CTL" "$@"
}

# towards FOLDER: starts that anchor if need be, and sets the options of a move.
towards() {
	[ -e "$1.pid" ] || start_anchor "$PWD/$1"
	THERE=(--uuid "$ID" --anchor "unix:$PWD/$1.sock" --key-file key)
	MOVE=(move-anchor disk "${VOLUME[@]}" "${ADMIN[@]}" --new-anchor "unix:$PWD/$1.sock"
		--new-anchor-pubkey "$1/anchor.pub" --new-admin-key "$1/admin.key")
}

# state_at FOLDER
state_at() {
	sealed-anchorctl --state "$1" list --json |
		jq -r --arg id "$ID" '[.. | objects | select(.uuid == $id) | .state][0] // "unknown"'
}

# Kills a move once its Nth request after the first write is sent.
cut_after_request() {
	local at

	rm -f trace
	TRACE=trace interposed "${MOVE[@]}" --dry-run
	# Each write of the header has five calls, and each request two.
	at=$(($(wc -l <trace) + 5 + 2 * $1))
	KILL_AT=$at exits 137 '' interposed "${MOVE[@]}"
}

@test "erase leaves no slot in either copy, and the disk is still known" {
	format --label kept
	sealedctl add-key disk -d key --new-keyfile other.key
	head -c 128K disk >header
	refuses 4 'another volume' erase disk --uuid "$(new_id)"
	exits 0 'host may have kept' sealedctl erase disk --uuid "$ID"
	cmp -i 512:0 -n 3544 disk /dev/zero
	cmp -i $((65536 + 512)):0 -n 3544 disk /dev/zero
	sealedctl dump disk --json | jq -e '.key_slots == [] and .label == "kept"'
	refuses 2 'it was erased' verify disk "${VOLUME[@]}"
	refuses 2 'it was erased' repair disk -d other.key
	sealedctl erase disk
	# The limit that it states.
	dd if=header of=disk conv=notrunc status=none
	sealedctl verify disk "${VOLUME[@]}"
}

@test "erase asks first, refuses other disks, and with --force takes a damaged header" {
	refuses 4 '' erase disk
	refuses 4 '' erase disk --force
	format
	exits 1 'nothing was changed' at_terminal 'no\n' erase disk
	sealedctl dump disk -d key
	flip disk 3000
	flip disk $((65536 + 3000))
	refuses 5 'force erases all' erase disk
	sealedctl erase disk --force
	cmp -n 128K disk /dev/zero
}

@test "an erase that is killed is finished by the next" {
	for at in 1 2 3 4 5; do
		use_volume "$STATE"
		format --force
		KILL_AT=$at TEAR=1 exits 137 '' interposed erase disk
		sealedctl erase disk
		cmp -i 512:0 -n 3544 disk /dev/zero
		cmp -i $((65536 + 512)):0 -n 3544 disk /dev/zero
	done
}

@test "R42: a key command does not write over a header that changed while it waited" {
	format
	cp disk changed
	sealedctl add-key changed -d key --new-keyfile other.key
	mkfifo pipe
	sealedctl repair disk -d pipe 2>said 3>&- &
	{
		dd if=changed of=disk bs=128K count=1 conv=notrunc status=none
		cat key
	} >pipe
	wait $! || [ $? = 5 ]
	grep 'changed the header meanwhile' said
	sealedctl dump disk -d other.key
}

@test "a move checks all that it can before it retires anything" {
	fill
	towards new
	towards third
	sealed-anchorctl --state third grant restore "$ID" >third.grant
	sealed-anchorctl --state "$STATE" grant retire "$ID" --epoch 77 >stale.grant
	towards new
	refuses 1 'needs --admin-key' move-anchor disk "${VOLUME[@]}"
	refuses 1 'needs --new-' move-anchor disk "${VOLUME[@]}" "${ADMIN[@]}"
	refuses 9 'not signed' "${MOVE[@]/#new\/anchor.pub/third/anchor.pub}"
	refuses 2 'new.sock: the anchor denied' "${MOVE[@]/#new\/admin.key/third.grant}"
	refuses 2 'anchor.sock: the anchor denied' "${MOVE[@]/#$STATE\/admin.key/stale.grant}"
	refuses 8 unreachable "${MOVE[@]/%new.sock/none.sock}"
	refuses 2 'wrong key' "${MOVE[@]/#key/other.key}"
	refuses 0 'nothing was changed' "${MOVE[@]}" --dry-run
	cp disk copy
	sealedctl restore copy "${THERE[@]}" --accept-unanchored --anchor-pubkey new/anchor.pub \
		--admin-key new/admin.key
	refuses 5 'knows this volume already' "${MOVE[@]}"
	holds_plain disk "${VOLUME[@]}"
}

@test "R40, M1: a disk that lacks the anchor's commit does not move" {
	fill
	cp disk older
	edit_image write:0:64:1 commit
	mv older disk
	towards new
	refuses 6 'does not have all of commit' "${MOVE[@]}"
	[ "$(state_at "$STATE")" != retired ]
}

@test "R40, M2: wherever a move is killed, two anchors never vouch, and a rerun finishes" {
	make_plain
	truncate -s 8K plain
	for ((at = 1; ; at++)); do
		use_volume "$STATE"
		format --force
		sealedctl import plain disk "${VOLUME[@]}" >/dev/null
		towards new
		code=0
		KILL_AT=$at TEAR=1 interposed "${MOVE[@]}" || code=$?
		[[ $(state_at new) = unknown || $(state_at "$STATE") = retired ]]
		exits 0 "needs anchor=unix:$PWD/new.sock" sealedctl "${MOVE[@]}"
		[ "$(state_at "$STATE")" = retired ]
		holds_plain disk "${THERE[@]}"
		[ $code = 137 ] || break
	done
	[[ $code = 0 && $at -gt 20 ]]
}

@test "R40: once the old anchor has retired it, a volume goes only where it was bound" {
	fill
	towards new
	cp disk unbound
	cut_after_request 1
	exits 10 'run move-anchor again' sealedctl verify disk "${VOLUME[@]}"
	sealedctl dump disk --json | jq -e .next_anchor_pubkey
	towards third
	refuses 1 'to another anchor than this' "${MOVE[@]}"
	exits 10 'not by a move' sealedctl "${MOVE[@]/#disk/unbound}"
	[ "$(state_at third)" = unknown ]
	towards new
	sealed-anchorctl --state new grant restore "$ID" >new.grant
	sealedctl "${MOVE[@]/#new\/admin.key/new.grant}"
	holds_plain disk "${THERE[@]}"
	sealedctl dump disk --json | jq -e '.next_anchor_pubkey == null'
}

@test "R41, M4: a rerun undoes no commit that was made since the move" {
	fill
	towards new
	cut_after_request 2
	head -c 128K disk >header
	sealedctl "${MOVE[@]}"
	ANCHOR=unix:$PWD/new.sock edit_image write:0:1:7 commit
	sealedctl export disk plain --force "${THERE[@]}"
	dd if=header of=disk conv=notrunc status=none
	sealedctl "${MOVE[@]}"
	holds_plain disk "${THERE[@]}"
}
