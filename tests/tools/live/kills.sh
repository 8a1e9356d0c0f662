#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# kills.sh [TASK...]: under a writer, each command is killed after each of its steps, and
# in each write. It is run again with the volume still mounted, and in a second pass
# after the volume has lost its memory.
. tests/tools/live/lib.sh

# at_each_step ROUND ARGUMENT...: ROUND calls `interrupt`.
at_each_step() {
	local at=0 previous='' rounds=0 call
	local -a calls

	rm -f /run/trace
	TRACE=/run/trace "$@"
	mapfile -t calls </run/trace
	for call in "${calls[@]}"; do
		at=$((at + 1))
		# Nothing changes before the detach, nor by a flush or an answer.
		if [[ $call = write* || $previous =~ ^(map|write) || ($previous = ask && $rounds != 0) ]]; then
			echo "killed at call $at of: ${calls[*]}"
			"$@"
			rounds=$((rounds + 1))
		fi
		previous=$call
	done
	((rounds >= 10))
	shut
	sealedctl verify vault
	sealedctl open vault
	e2fsck -fn "$VAULT"
	sealedctl close vault
	come_back
}

interrupt() {
	TEAR=1 exits $((at ? 137 : 0)) killed_at "$at" "$@"
	nudge
}

# move mounted|crashed
move() {
	towards "$(next)"
	interrupt "${MOVE[@]}"
	[ "$1" = mounted ] || crash
	sealedctl "${MOVE[@]}"
	[ "$(state_at "$(home)")" = retired ]
	leave_home
	[ "$1" = mounted ] || come_back
	goes_on
}

rescue() {
	towards "$(next)"
	anchor_stop "$ANCHORS/$(home)"
	interrupt "${RESCUE[@]}"
	if [ "$1" = mounted ]; then
		sealedctl "${RESCUE[@]}"
		leave_home
	else
		crash
		reopen_rescued
	fi
	goes_on
}

rekey() {
	new_key new.key
	interrupt rekey vault --new-keyfile new.key
	if [ "$1" = crashed ]; then
		crash
		come_back_with_either
	fi
	sealedctl rekey vault --new-keyfile new.key
	fails is_rekeying
	exits 2 sealedctl dump "$DISK" -d "$KEY"
	mv new.key "$KEY"
	goes_on
}

# A slow rekey, and all else that uses the header meanwhile.
in_the_middle() {
	local -a admin=(--admin-key "$ANCHORS/$(home)/admin.key")
	local follower

	cp "$KEY" old.key
	sealedctl backup vault -- cp "$DISK" /run/before.img >before.evidence
	new_key spare.key
	sealedctl add-key vault --new-keyfile spare.key
	says 'is the present key' sealedctl rekey vault --new-keyfile "$KEY"
	serve "$(next)"
	says 'pins another anchor' sealedctl rekey vault --anchor-pubkey "$ANCHORS/$(next)/anchor.pub"
	new_key new.key
	sealedctl rekey vault --new-keyfile new.key --rate 4K 2>said &
	follower=$!
	eventually grep -q 'encrypted anew' said
	grep 'keeps only key slot 0 of 2' said
	cp new.key "$KEY"
	exits 2 sealedctl dump "$DISK" -d spare.key
	exits 11 "$OLD_BIN/sealedctl" add-key vault --new-keyfile spare.key
	says 'old secret opens' sealedctl rekey vault --new-keyfile spare.key
	sealedctl add-key vault --new-keyfile spare.key
	new_key new.key
	sealedctl change-key vault --new-keyfile new.key
	cp new.key "$KEY"
	sealedctl remove-key vault -d spare.key
	sealedctl add-key vault --new-keyfile spare.key
	sealedctl repair vault
	sealedctl backup vault -- cp "$DISK" /run/middle.img >middle.evidence
	has rekey=running rekey_rate=4096
	sealedctl rekey vault --rate 0
	wait "$follower"
	fails is_rekeying
	sealedctl dump "$DISK" -d spare.key
	goes_on
	shut

	# The backup from before is readable, but cannot come back.
	sealedctl verify /run/before.img -d old.key --expect before.evidence
	says 'cloned, but not restored' sealedctl restore /run/before.img -d old.key \
		--expect before.evidence --anchor "$ADDRESS$(home)" "${admin[@]}"
	truncate -s 24M /run/clone.img
	sealedctl clone /run/middle.img /run/clone.img -d "$KEY" --expect middle.evidence \
		--anchor "$ADDRESS$(home)"
	sealedctl export /run/clone.img /run/plain -d "$KEY" --anchor "$ADDRESS$(home)" \
		--uuid "$(blkid -p -o value -s UUID /run/clone.img)"
	debugfs -R 'cat payload' /run/plain | cmp - payload

	# The one from the middle does, resumes, and moves to another anchor meanwhile.
	dd if=/run/middle.img of="$DISK" bs=1M oflag=direct status=none
	rm /run/*.img /run/plain
	sealedctl restore vault --expect middle.evidence "${admin[@]}"
	echo 0 >acked
	come_back
	has rekey=running
	towards "$(next)"
	sealedctl "${MOVE[@]}"
	leave_home
	goes_on
	# Nobody sees this one end, so the next open takes the old key away.
	timeout 600 sealedctl rekey vault --rate 256K 2>said &
	follower=$!
	eventually grep -q 'encrypted anew' said
	kill "$follower"
	eventually has rekey=idle
	is_rekeying
	crash
	come_back
	fails is_rekeying
	shut
	sealedctl verify vault
	sealedctl open vault --readonly --cache-mb 2
	sealedctl refresh vault --cache-mb 3 --anchor-heartbeat 9 2>&1 | grep 'only when vault is next opened'
	[[ $(dmsetup table vault) = *' 2 cache_mb:2 anchor_heartbeat:9' ]]
	says 'opened read-only' sealedctl rekey vault
	sealedctl close vault
	come_back
}

# The host puts back a header from before a rekey that kept the secret.
old_header_is_back() {
	header >/run/old.header
	sealedctl rekey vault
	header >/run/new.header
	dd if=/run/old.header of="$DISK" bs=128K oflag=direct status=none
	towards "$(next)"
	says 'an older one was put back' sealedctl "${MOVE[@]}"
	says 'one of them was put back' sealedctl rekey vault
	goes_on
	dd if=/run/new.header of="$DISK" bs=128K oflag=direct status=none
}

refuses_fenced() {
	towards "$(next)"
	stop_writer
	dd if="$DISK" of=/run/image bs=1M iflag=direct status=none
	sealedctl restore /run/image -d "$KEY" --accept-unanchored --uuid "$(volume_id)" \
		--anchor "$ADDRESS$(home)" --admin-key "$ANCHORS/$(home)/admin.key"
	eventually has state=fenced
	anchor_stop "$ANCHORS/$(home)"
	exits 5 sealedctl "${RESCUE[@]}" --force
	[ "$(state_at "$(next)")" = unknown ]
}

begin
echo 1 >home
serve 1
check 'a volume is mounted, and being written' new_vault
[ $# != 0 ] || set -- {move,rescue,rekey}-{mounted,crashed} in_the_middle old_header_is_back refuses_fenced
for task; do
	case $task in
	*-*) check "${task%-*} is killed at each step, and finished (${task#*-})" at_each_step "${task%-*}" "${task#*-}" ;;
	*) check "${task//_/ }" "$task" ;;
	esac
	[ "$failures" = 0 ] || break
done
finish
