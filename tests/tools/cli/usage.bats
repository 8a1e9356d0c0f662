#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The command line: help, bad arguments, sizes, ids and the terminal.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

commands() {
	sealedctl --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'
}

@test "every command has help with an example, and the manual has it and its options" {
	sealedctl --version | grep -Eq '^sealedctl [0-9]+\.[0-9]+'
	[ "$(commands | wc -l)" -ge 22 ]
	cat "$REPO"/docs/man/sealedctl*.scd >manual
	for command in $(commands); do
		"$RELEASE_CTL" "$command" --help >help
		grep -q "^  sealedctl $command" help
		grep -Eq "\*(sealedctl )?$command\*" manual
		sed -n 's/^  ... \(--[a-z-]*\).*/\1/p' help >>options
	done
	sort -u options | while read -r option; do
		grep -qF -- "*$option*" manual || { echo "no $option" && false; }
	done
	echo --version >>options
	grep -o -- '\*--[a-z][a-z-]*' manual | tr -d '*' | sort -u | comm -23 - <(sort options) >stale
	diff /dev/null stale
}

@test "completion offers commands, their own options and their values" {
	complete_line() (
		# shellcheck source=userspace/sealedctl/completion.bash
		. "$REPO/userspace/sealedctl/completion.bash"
		# shellcheck disable=SC2317 # in the place of this machine's own
		_sealedctl_names() { echo data; }
		COMP_WORDS=(sealedctl "$@") COMP_CWORD=$#
		_sealedctl
		echo "${COMPREPLY[*]}"
	)
	[ "$(complete_line prov)" = provision ]
	[ "$(complete_line export --sal)" = --salvage ]
	[ "$(complete_line import --sal)" = '' ]
	[ "$(complete_line format --on-spare-full c)" = commit ]
	[ "$(complete_line format --compat '')" = '0.1 0.2 0.3' ]
	[ "$(complete_line format --sector-size 5)" = 512 ]
	[ "$(complete_line open --eph)" = --ephemeral ]
	[ "$(complete_line open --readonly da)" = data ]
	[ "$(complete_line open --key-file da)$(complete_line open -d da)" = '' ]
}

@test "bad arguments exit 1, and name the cause" {
	refuses 1 'name a command'
	refuses 1 "no command is called 'fromat'" fromat disk
	refuses 1 'unknown option' format disk --sapre 1M
	refuses 1 'does not take --salvage' format disk --salvage
	refuses 1 'operand is missing' export disk
	refuses 1 'too many operands' format disk disk "${NEW[@]}"
	refuses 1 'needs --anchor-pubkey' format disk "${VOLUME[@]}"
	refuses 1 'needs --uuid' verify disk --anchor "$ANCHOR" -d key
	refuses 1 'given twice' format disk "${NEW[@]}" --uuid "$(new_id)"
	refuses 1 'expected an id' verify disk --uuid 1234
	refuses 1 'at most 63 bytes' format disk "${NEW[@]}" --label "$(printf %064d 0)"
	refuses 1 'fail.* commit' format disk "${NEW[@]}" --on-spare-full wait
	refuses 1 'needs --readonly' open disk data --expect "sealed-evidence-v1:$ID:1:1:1:$(printf '%064d:%064d' 0 0)"
	refuses 1 'not a public key' format disk "${VOLUME[@]}" --anchor-pubkey "$STATE/admin.key"
	refuses 1 'anchor nowhere' format disk -d key --anchor nowhere --anchor-pubkey "$STATE/anchor.pub"
	refuses 1 'put a command after --' provision disk data "${NEW[@]}"
}

@test "atomic and backup exit 125 for a failure of their own" {
	refuses 125 'put a command after --' atomic data
	refuses 125 'unknown option' backup data --bogus -- true
}

@test "a key file that is missing, empty or endless is refused" {
	local anchor=(--anchor "$ANCHOR" --anchor-pubkey "$STATE/anchor.pub")

	refuses 1 'No such file' format disk "${anchor[@]}" -d absent
	refuses 1 'is empty' format disk "${anchor[@]}" -d /dev/null
	refuses 1 'larger than 8 MiB' format disk "${anchor[@]}" -d /dev/zero
	refuses 1 'no passphrase' format disk "${anchor[@]}" </dev/null
}

@test "sizes are read as people type them" {
	spare() {
		sealedctl format disk --dry-run --json --spare "$1" | jq .spare_bytes
	}
	blank disk 64G
	for size in 10G 10g 10GiB 10gib '10 GiB' 10240m 10737418240; do
		[ "$(spare "$size")" = $((10 << 30)) ]
	done
	[ "$(spare 1.5G)" = $((3 << 29)) ]
	[ "$(spare 4096MB)" = 4096000000 ]
	for size in '' -1 10 1,5G 1.5 10X 101% 0x10 99999999999999999999 17000000T; do
		exits 1 'expected a size' sealedctl format disk --dry-run --spare "$size"
	done
}

@test "ids are read in either case, and with or without dashes" {
	format
	for id in "${ID^^}" "${ID//-/}" "{$ID}"; do
		sealedctl verify disk --uuid "$id" --anchor "$ANCHOR" -d key
	done
}

@test "a label stays text, in JSON and on a terminal" {
	local label=$'a"b\\ %s\e[2J\nuuid: é'

	format --label "$label"$'\xff'
	[ "$(sealedctl dump disk --json | jq -r .label)" = "$label?" ]
	sealedctl dump disk >text
	[ "$(grep -c '^uuid:' text)" = 1 ]
	[ "$(grep -c $'\e' text)" = 0 ]
	sealedctl dump disk --udev >properties
	grep -qx "ID_FS_UUID=$ID" properties
	[ "$(grep -vc '^ID_FS_[A-Z_]*=[^" ]*$' properties)" = 0 ]
}

@test "at a terminal, format wants consent and the passphrase twice" {
	local new=(disk --uuid "$ID" --anchor "$ANCHOR" --anchor-pubkey "$STATE/anchor.pub" --pbkdf-memory 8M)

	exits 1 'nothing was changed' at_terminal 'yes\n' format "${new[@]}"
	exits 2 'do not match' at_terminal 'YES\none\ntwo\n' format "${new[@]}"
	cmp -n 32M disk /dev/zero
	exits 0 'Verify passphrase' at_terminal 'YES\none\none\n' format "${new[@]}"
	exits 0 'wrong key' at_terminal 'two\none\n' verify "${new[@]:0:5}"
	exits 2 'wrong key' at_terminal 'a\nb\nc\none\n' verify "${new[@]:0:5}"
	echo one | sealedctl verify "${new[@]:0:5}"
	printf one | sealedctl verify "${new[@]:0:5}" -d -
	echo one | exits 2 'final newline counts' sealedctl verify "${new[@]:0:5}" -d -
}

@test "long work shows its rate and the time left, on a terminal only" {
	slow_image() {
		# The pipe holds less than this, so import has begun by the pause.
		head -c 3M /dev/urandom
		sleep 0.4
		head -c 1M /dev/urandom
	}
	mkfifo pipe
	format
	slow_image >pipe 3>&- &
	exits 0 '%, [0-9:]+ left, .*iB/s' at_terminal '' import pipe disk "${VOLUME[@]}" --size 4M
	use_volume "$STATE"
	format --force
	slow_image | exits 0 '' sealedctl import - disk "${VOLUME[@]}" --size 4M
	[ ! -s err ]
}

@test "output that cannot be written is a failure" {
	format
	exits 1 'No space left' sh -c 'sealedctl dump disk >/dev/full'
}
