#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Each boot finishes what the last power cut interrupted, and then has the power cut in
# the next command, under a writer. The anchors lose power too.
. tests/tools/live/lib.sh

# A command, and the call of interpose.c that it is stopped at.
CUTS=(move:16 rekey:12 rekey:slow)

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

is_whole() {
	shut
	sealedctl verify vault
	sealedctl open vault
	e2fsck -fn $VAULT
}

begin
if [ -e home ]; then
	boot=$(<boot)
	cut=${CUTS[boot - 1]}
	serve "$(home)"
	settle "$(home)"
	check "G5: after a power cut at $cut, it is finished and no synced line is lost" \
		"finish_${cut%:*}" "${cut#*:}"
else
	boot=0
	echo 1 >home
	serve 1
	check 'a volume is mounted, and being written' new_vault
fi
if [ "$boot" = ${#CUTS[@]} ]; then
	check 'the volume and its filesystem are whole' is_whole
	finish
fi
cut=${CUTS[boot]}
check "$cut is under way" "start_${cut%:*}" "${cut#*:}"
[ "$failures" = 0 ] || finish
echo $((boot + 1)) >boot
echo 'cut the power'
sleep infinity
