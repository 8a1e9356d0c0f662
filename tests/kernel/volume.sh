# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# For guest scripts, after guest.sh: one volume, "vault", on $DISK.

: "${DISK:=/dev/nvme0n1}"
: "${ANCHOR:=unix:/run/anchor.sock}"
: "${ANCHOR_KEY:=$SHARED/anchor.pub}"
KEY=$SHARED/volume.key
VAULT=/dev/mapper/vault
# Outlives a boot, and the subshell of a check.
UUID_FILE=$SHARED/volume.uuid

volume_id() {
	echo "$(<"$UUID_FILE")"
}

# on_disk COMMAND [ARG...]: sealedctl, with the disk and all that names the volume.
on_disk() {
	sealedctl "$1" "$DISK" --key-file "$KEY" --anchor "$ANCHOR" \
		--uuid "$(volume_id)" "${@:2}"
}

format_volume() {
	[ -s "$KEY" ] || head -c 32 /dev/urandom >"$KEY"
	echo "$(</proc/sys/kernel/random/uuid)" >"$UUID_FILE"
	on_disk format --batch-mode --force --anchor-pubkey "$ANCHOR_KEY" "$@"
}

open_volume() {
	on_disk open vault "$@"
}

new_volume() {
	format_volume
	open_volume "$@"
}

# ephemeral_volume LENGTH [OPTION...]
ephemeral_volume() {
	dmsetup create vault --table \
		"0 $(($(numfmt --from=iec "${1^^}") / 512)) sealed $DISK - - - $# ephemeral ${*:2}"
}

close_volume() {
	dmsetup remove vault
}

# What a crash would leave: closes without a commit, and opens again.
crash_volume() {
	tell abandon
	close_volume
	open_volume
}

# tell MESSAGE...
tell() {
	dmsetup message vault 0 "$@"
}

# status_of KEY
status_of() {
	local status

	status="$(dmsetup status vault) "
	[[ $status = *" $1="* ]] || return
	status=${status#*" $1="}
	echo "${status%% *}"
}

# has KEY=VALUE...
has() {
	local status pair

	status="$(dmsetup status vault) "
	for pair; do
		[[ $status = *" $pair "* ]] && continue
		echo "no $pair in: $status" >&2
		return 1
	done
}

event_number() {
	dmsetup info -c --noheadings -o events vault
}

# says PATTERN COMMAND...: COMMAND fails, and its output matches.
says() {
	local pattern=$1 output

	shift
	if output=$("$@" 2>&1); then
		echo "should have failed: $*" >&2
		return 1
	fi
	echo "$output"
	[[ $output =~ $pattern ]]
}

# logged PATTERN: the kernel has said so since the last call.
logged() {
	dmesg --read-clear | grep -E "$1"
}

# put TEXT BLOCK [CONV]: writes one block around the page cache.
put() {
	dd of=$VAULT bs=4k seek="$2" oflag=direct conv="sync${3:+,$3}" \
		status=none <<<"$1"
}

# get BLOCK: its text.
get() {
	dd if=$VAULT bs=4k skip="$1" count=1 iflag=direct status=none | tr -d '\0'
}

# holds BLOCK TEXT
holds() {
	local text

	text=$(get "$1") || return
	[ "$text" = "$2" ] && return
	echo "block $1 holds '$text', not '$2'" >&2
	return 1
}

# Requests of any kind but reads that $1, or else $DISK, has completed.
disk_changes() {
	local counts

	read -ra counts <"$(stat -c /sys/dev/block/%Hr:%Lr/stat "${1:-$DISK}")" ||
		return
	echo $((counts[4] + counts[11]))
}

# queue_limit DEVICE NAME
queue_limit() {
	cat "$(stat -c "/sys/dev/block/%Hr:%Lr/queue/$2" "$1")"
}

# fio_verified FILE SIZE [OPTION...]: writes at random, then checks every block.
fio_verified() {
	fio --name=verified --filename="$1" --size="$2" --rw=randwrite \
		--bsrange=4k-64k --ioengine=libaio --iodepth=16 --direct=1 \
		--verify=xxhash --verify_fatal=1 --verify_state_save=0 \
		--thread --clocksource=clock_gettime --minimal "${@:3}"
}

# Closes the volume with its block 100 spoilt. On a disk of one allocation group
# data lies after all metadata, so it is the last block that a write changes.
damage_one_block() {
	local byte

	dd if="$DISK" of=/run/before bs=1M iflag=direct status=none
	# Not a flush, whose blocks the anchor would keep and put back.
	put victim 100
	close_volume
	blockdev --flushbufs "$DISK"
	read -r byte _ < <(cmp -l /run/before "$DISK" | tail -n 1)
	rm /run/before
	dd if=/dev/urandom of="$DISK" bs=4k seek=$(((byte - 1) / 4096)) count=1 \
		oflag=direct status=none
}
