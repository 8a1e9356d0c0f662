# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2317 # check calls the functions
# shellcheck disable=SC2119 # format_volume has optional arguments
#
# guest.sh before | after LINES: the two boots of upgrade.sh.
. tests/lib/guest.sh
. tests/lib/enclave/service.sh
. tests/kernel/volume.sh
. tests/promises/client.sh

RELEASED=$REPO/build/released-0.1
COUNTER=$ANCHOR
NONCE=00112233445566778899aabbccddeeff

# Two more volumes, beside the client's. Each of these turns volume.sh to one.
use_files() {
	DISK=/dev/nvme1n1 UUID_FILE=$SHARED/files.uuid VAULT=/dev/mapper/files
}

use_records() {
	DISK=/dev/nvme2n1 UUID_FILE=$SHARED/records.uuid VAULT=/dev/mapper/records
	ANCHOR=$ENCLAVE ANCHOR_KEY=$SHARED/enclave.pub
}

# serve_enclave FOLDER: that build's sealed-enclaved, with its enclaves.
serve_enclave() {
	[ ! -e /run/enclave.sock ] || stop_enclaved
	: >/run/enclaved.log
	PATH=$1/build/bin:$PATH start_enclaved "$COUNTER"
	eventually grep provisioned /run/enclaved.log
}

# is_quoted TOOLS CHECKER: the quote names the last commit of "records".
is_quoted() {
	"$1/build/bin/sealedctl" quote records --nonce $NONCE >/run/quote
	[[ $(dmsetup status records) =~ \ root=([0-9a-f]+) ]]
	"$2/build/bin/sealedctl" check-quote /run/quote --nonce $NONCE \
		--anchor-pubkey "$ANCHOR_KEY" --allow-development-platform |
		grep -E "^root: +${BASH_REMATCH[1]}$"
}

store() {
	PATH=$RELEASED/build/bin:$PATH
	use_files
	format_volume
	on_disk open files
	mkfs.ext4 -q "$VAULT"
	mount "$VAULT" /mnt
	head -c 1M /dev/urandom | tee "$SHARED/payload" >/mnt/payload
	sync -f /mnt

	serve_enclave "$RELEASED"
	use_records
	format_volume
	on_disk open records
	put 'old anchor' 1 fsync
}

stays_open() {
	echo 'new anchor' >/mnt/note
	sync /mnt/note
	use_records
	put 'new anchor' 2 fsync
}

# A quote opens the record and seals none, so the release's is left for later.
upgrade_enclave() {
	use_records
	is_quoted "$RELEASED" "$REPO"
	serve_enclave "$REPO"
	is_quoted "$REPO" "$REPO"
}

twins_are_refused() {
	format_volume
	exits 11 open_volume 2>/run/refusal
	grep 'load the new module' /run/refusal
}

before() {
	check "the release's tools, module and anchor serve the client" \
		client release "$RELEASED"
	check "the release stores ext4, and a volume through the enclave" store
	[ "$failures" = 0 ] || finish
	echo 'upgrade the anchor'
	eventually test -e "$SHARED/upgraded"
	check "open volumes commit on, on both routes, when the anchor is upgraded" \
		stays_open
	check "today's tools and anchor serve the client with the release's module" \
		client old-module "$REPO" --compat 0.1
	check "the release's module refuses a volume with twins as unsupported" \
		twins_are_refused
	check "today's enclave opens the release's record under the release's monitor" \
		upgrade_enclave
	use_records
	put 'never committed' 2
	for ((line = 1; ; line++)); do
		echo $line >>/mnt/ledger
		sync /mnt/ledger || exit
		echo "synced $line"
	done
}

files_are_whole() {
	use_files
	on_disk open files
	mount "$VAULT" /mnt
	cmp "$SHARED/payload" /mnt/payload
	[ "$(</mnt/note)" = 'new anchor' ]
	[ "$(head -n "$1" /mnt/ledger)" = "$(seq "$1")" ]
	sealedctl upgrade files
	cp /mnt/payload /mnt/copy
	umount /mnt
	e2fsck -fn "$VAULT"
	[[ $(dmsetup status files) = *' on_spare_full=fail '* ]]
	sealedctl close files
	on_disk verify
}

records_are_whole() {
	serve_enclave "$REPO"
	use_records
	on_disk open records
	holds 1 'old anchor'
	holds 2 'new anchor'
	put today 3 fsync
	is_quoted "$REPO" "$RELEASED"
	sealedctl close records
	on_disk verify
}

with_old_anchor() {
	ANCHOR=unix:/run/old.sock ANCHOR_KEY=/run/old/anchor.pub
	ANCHORD=$RELEASED/build/bin/sealed-anchord anchor_start /run/old $ANCHOR
	client new-module "$RELEASED"
}

after() {
	check "ext4 that crashed under the release's module has its $1 synced lines" \
		files_are_whole "$1"
	check "the release's sealed record opens, at the last commit, and moves on" \
		records_are_whole
	check "today's tools, module and anchor serve the client" client today "$REPO"
	check "the release's tools and anchor serve the client with today's module" \
		with_old_anchor
	finish
}

[ "$1" = after ] || MODULES=$RELEASED/build/modules/$RELEASE
load_sealed && insmod "$MODULES/esgx.ko" || exit
"$@"
