#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Each boot finishes what the last power cut interrupted, and then has the power cut in
# the next command, under a writer. The anchors lose power too.
. tests/tools/live/lib.sh

# A command, and the call of interpose.c that it is stopped at.
CUTS=(move:16 rescue:12 rekey:12 rekey:slow erase:3)

start_move() {
	towards "$(next)"
	exits 137 killed_at "$1" "${MOVE[@]}"
}

finish_move() {
	towards "$(next)"
	sealedctl "${MOVE[@]}"
	[ "$(state_at "$(home)")" = retired ]
	leave_home
	come_back
	goes_on
}

start_rescue() {
	towards "$(next)"
	anchor_stop "$ANCHORS/$(home)"
	exits 137 killed_at "$1" "${RESCUE[@]}"
}

finish_rescue() {
	towards "$(next)"
	reopen_rescued
	goes_on
}

start_rekey() {
	new_key new.key
	if [ "$1" != slow ]; then
		exits 137 killed_at "$1" rekey vault --new-keyfile new.key
		return
	fi
	sealedctl rekey vault --new-keyfile new.key --rate 64K &
	eventually has rekey=running
	eventually fails has rekey_position_bytes=0
	goes_on
	has rekey=running
}

finish_rekey() {
	come_back_with_either
	[ "$1" != slow ] || has rekey=running rekey_rate=65536
	sealedctl rekey vault --new-keyfile new.key --rate 0
	fails is_rekeying
	mv new.key "$KEY"
	goes_on
}

# The last, so it first sees that the others have left all whole.
start_erase() {
	shut
	sealedctl verify vault
	sealedctl open vault
	e2fsck -fn $VAULT
	sealedctl close vault
	TEAR=1 exits 137 killed_at "$1" erase "$DISK" --batch-mode
}

finish_erase() {
	sealedctl erase "$DISK" --batch-mode
	fails sealedctl open vault
	# The slots, and the place of an old key.
	cmp -i 512:0 -n 2112 "$DISK" /dev/zero
	cmp -i $((65536 + 512)):0 -n 2112 "$DISK" /dev/zero
}

begin
if [ -e home ]; then
	boot=$(<boot)
	cut=${CUTS[boot - 1]}
	serve "$(home)"
	settle "$(home)"
	check "G5: after a power cut at $cut, it is finished and nothing else is lost" \
		"finish_${cut%:*}" "${cut#*:}"
else
	boot=0
	echo 1 >home
	serve 1
	check 'a volume is mounted, and being written' new_vault
fi
[ "$boot" != ${#CUTS[@]} ] || finish
cut=${CUTS[boot]}
check "$cut is under way" "start_${cut%:*}" "${cut#*:}"
[ "$failures" = 0 ] || finish
echo $((boot + 1)) >boot
echo 'cut the power'
sleep infinity
