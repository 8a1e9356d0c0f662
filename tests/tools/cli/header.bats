#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The two header copies, and the key slots in them.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

SECOND=65536

opens_with() {
	sealedctl dump disk -d "$1" >/dev/null
}

slots() {
	sealedctl dump disk --json | jq -c "[.key_slots[].$1]"
}

@test "R17: a header that changes after it was read is not read again" {
	fill
	mkfifo pipe
	sealedctl export disk exported "${VOLUME[@]/#key/pipe}" 3>&- &
	# The key is asked for once the header has been read.
	{
		dd if=/dev/urandom of=disk bs=128K count=1 conv=notrunc status=none
		cat key
	} >pipe
	wait $!
	is_plain exported
}

@test "R17: the copies are written in turn with a flush between, the bad one first" {
	format
	flip disk 3000
	TRACE=trace interposed repair disk -d key
	[ "$(xargs <trace)" = "flush write 0 flush write $SECOND flush" ]
	rm trace
	flip disk $((SECOND + 3000))
	TRACE=trace interposed repair disk -d key
	[ "$(xargs <trace)" = "flush write $SECOND flush write 0 flush" ]
}

@test "R17: either copy is enough, and repair mends the other" {
	fill
	for offset in 0 20 3000 $SECOND $((SECOND + 4095)); do
		flip disk "$offset"
		exits 0 'run sealedctl repair' sealedctl verify disk "${VOLUME[@]}"
		sealedctl repair disk -d key
		sealedctl verify disk "${VOLUME[@]}" --json | jq -e .headers_agree
	done
}

@test "R18: passphrases and short key files get Argon2id, at fixed costs" {
	format
	head -c 31 key >short.key
	"$RELEASE_CTL" add-key disk -d key --new-keyfile short.key
	printf '%064d\n' 0 | sealedctl add-key disk -d key --pbkdf-memory 8192
	[ "$(slots kdf)" = '["hkdf","argon2id","argon2id"]' ]
	[ "$(slots memory_kib)" = '[null,131072,8192]' ]
	[ "$(slots passes)" = '[null,4,4]' ]
}

@test "R18: costs outside the limits are refused, from the user and from the disk" {
	refuses 1 'from 8192' format disk "${NEW[@]}" --pbkdf-memory 8191
	refuses 1 'from 8192' format disk "${NEW[@]}" --pbkdf-memory 2G
	format --pbkdf-memory 8M
	cp disk good
	for memory in 64 1048577; do
		cp good disk
		edit_image slot-memory:$memory
		refuses 11 '' verify disk "${VOLUME[@]}"
	done
}

@test "R18: a slot whose cost was changed does not open" {
	format --pbkdf-memory 8M
	edit_image slot-memory:8193
	refuses 2 'wrong key' verify disk "${VOLUME[@]}"
}

@test "R18: change-key says that old headers still open, and they do" {
	fill
	head -c 128K disk >old-header
	exits 0 'old copies of the header.*rekey' sealedctl change-key disk -d key --new-keyfile other.key
	refuses 2 'wrong key' dump disk -d key
	holds_plain disk "${VOLUME[@]/#key/other.key}"
	dd if=old-header of=disk conv=notrunc status=none
	holds_plain disk "${VOLUME[@]}"
}

@test "keys are added and removed, but never the last" {
	format
	refuses 2 'wrong key' add-key disk -d other.key --new-keyfile other.key
	refuses 1 'last key' remove-key disk -d key
	refuses 5 'slot 0 is in use' add-key disk -d key --new-keyfile other.key --key-slot 0
	sealedctl add-key disk -d key --new-keyfile other.key --key-slot 5
	[ "$(slots slot)" = '[0,5]' ]
	sealedctl add-key disk -d key --new-keyfile other.key --json | jq -e '.key_slot == 5'
	refuses 2 'wrong key' verify disk "${VOLUME[@]}" --key-slot 5
	sealedctl remove-key disk -d key
	refuses 2 'wrong key' dump disk -d key
	sealedctl add-key disk -d other.key --new-keyfile key
	sealedctl remove-key disk -d key --key-slot 5
	[ "$(slots slot)" = '[0]' ]
	opens_with key
}

@test "a key that is in two slots is changed or removed in both" {
	format
	sealedctl add-key disk -d key --new-keyfile key --key-slot 1
	cp disk twice
	refuses 1 'last key' remove-key disk -d key
	for slot in '' 1; do
		cp twice disk
		sealedctl change-key disk -d key --new-keyfile other.key ${slot:+--key-slot $slot}
		refuses 2 'wrong key' dump disk -d key
		[ "$(slots slot)" = "[${slot:-0}]" ]
	done
	cp twice disk
	exits 0 'still opens slot 1' sealedctl remove-key disk -d key --key-slot 0
	cp twice disk
	sealedctl add-key disk -d key --new-keyfile other.key
	sealedctl remove-key disk -d key
	refuses 2 'wrong key' dump disk -d key
	opens_with other.key
}

@test "R18: change-key keeps a slot's costs, whatever the new key's size" {
	format --pbkdf-memory 9M
	sealedctl change-key disk -d key --new-keyfile other.key
	[ "$(slots memory_kib)" = '[9216]' ]
	echo short | sealedctl change-key disk -d other.key
	[ "$(slots memory_kib)" = '[9216]' ]
	echo short | sealedctl change-key disk --new-keyfile key --pbkdf-memory 8M
	[ "$(slots memory_kib)" = '[8192]' ]
}

@test "commands that run at once lose no key, and a ninth is refused" {
	local adders=()

	format
	for i in 1 2 3 4 5 6 7; do
		head -c 32 /dev/urandom >"key$i"
		sealedctl add-key disk -d key --new-keyfile "key$i" 3>&- &
		adders+=($!)
	done
	wait "${adders[@]}"
	for i in 1 2 3 4 5 6 7; do
		opens_with "key$i"
	done
	refuses 5 'all 8 key slots' add-key disk -d key --new-keyfile other.key
}

@test "every byte of a key file counts" {
	printf 'a\0b%032d\n' 0 >key
	format
	printf 'a\0c%032d\n' 0 >other.key
	refuses 2 'wrong key' dump disk -d other.key
	head -c -1 key >other.key
	refuses 2 'wrong key' dump disk -d other.key
	opens_with - <key
}
