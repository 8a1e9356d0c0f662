# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The subject and its peers, each on a disk of its own. The caller sets $ANCHOR
# and $ANCHOR_PUBKEY, and $KEYS, a folder for volume.key and the volumes' ids.

: "${BENCH_STACKS:=sealed aead luks crypt crypt-inline raw aged aged-tight}"
VOLUME_MIB=1024
mappings=()
opened=()

# disk_mib STACK: what gives it a little over $VOLUME_MIB.
disk_mib() {
	case $1 in
	sealed | aged) echo $((VOLUME_MIB * 17 / 8)) ;;
	aged-tight) echo $((VOLUME_MIB * 111 / 100)) ;;
	*) echo $((VOLUME_MIB * 17 / 16)) ;;
	esac
}

is_sealed() {
	[[ $1 = sealed* || $1 = aged* ]]
}

# on_volume STACK COMMAND DISK [ARG...]
on_volume() {
	sealedctl "${@:2}" --key-file "$KEYS/volume.key" --anchor "$ANCHOR" \
		--uuid "$(<"$KEYS/$1.uuid")"
}

# populate STACK DISK leaves|age|crash
populate() {
	build/bench/populate "$3" "$2" "$KEYS/volume.key" \
		"$(<"$KEYS/$1.uuid")" "$ANCHOR"
}

# format_stack STACK DISK: needs no device-mapper.
format_stack() {
	local flags=()

	if ! is_sealed "$1"; then
		# dm-integrity formats a disk whose superblock is zeros.
		dd if=/dev/zero of="$2" bs=1M count=1 conv=notrunc,fsync status=none
		return
	fi
	[ -s "$KEYS/volume.key" ] || head -c 32 /dev/urandom >"$KEYS/volume.key"
	cat /proc/sys/kernel/random/uuid >"$KEYS/$1.uuid"
	# A large volume's share of spare. At this size, some rows overwrite more
	# than that between two flushes.
	[ "$1" != aged-tight ] || flags=(--spare 5% --on-spare-full commit)
	on_volume "$1" format "$2" --batch-mode --force \
		--anchor-pubkey "$ANCHOR_PUBKEY" "${flags[@]}" >/dev/null
	case $1 in
	aged*) populate "$1" "$2" age ;;
	sealed-*) populate "$1" "$2" leaves ;;
	esac
}

# map NAME TARGET ARG...
map() {
	dmsetup create "$1" <<<"0 $((VOLUME_MIB * 2048)) ${*:2}"
	mappings=("$1" "${mappings[@]}")
}

random_hex() {
	od -An -v -N "$1" -tx1 /dev/urandom | tr -d ' \n'
}

# map_xts NAME DISK [OPTION...]
map_xts() {
	map "$1" crypt aes-xts-plain64 "$(random_hex 64)" 0 "$2" 0 \
		$(($# - 1)) sector_size:4096 "${@:3}"
}

# map_gcm NAME DISK D|J: cryptsetup's tables for aes-gcm-random, which keep a
# 12-byte nonce and a 16-byte tag for each sector.
map_gcm() {
	map "$1-tags" integrity "$2" 0 28 "$3" 1 block_size:4096
	map "$1" crypt 'capi:gcm(aes)-random' "$(random_hex 32)" 0 \
		"/dev/mapper/$1-tags" 0 2 integrity:28:aead sector_size:4096
}

# open_stack STACK DISK [WAY_TO_IT]: adds STACK=DEVICE=DISK to $opened, for measure.py.
open_stack() {
	local name=sealed-bench-$1 disk=${3:-$2}
	local device=/dev/mapper/$name

	case $1 in
	raw) device=$disk ;;
	crypt) map_xts "$name" "$disk" ;;
	crypt-inline) map_xts "$name" "$disk" no_{read,write}_workqueue ;;
	aead) map_gcm "$name" "$disk" D ;;
	aead-*) VOLUME_MIB=$((${1#*-} * 1024)) map_gcm "$name" "$disk" D ;;
	luks) map_gcm "$name" "$disk" J ;;
	*)
		# loads.py turns the cleaner on for the length of each turn.
		on_volume "$1" open "$disk" "$name" --no-cleaner
		mappings=("$name" "${mappings[@]}")
		;;
	esac
	opened+=("$1=$device=$2")
}

close_stacks() {
	local name

	for name in "${mappings[@]}"; do
		dmsetup remove --retry "$name"
	done
	mappings=() opened=()
}

# Ends the script unless each setting is one that we know.
check_settings() {
	python3 -B -m bench.volume.settings
}
