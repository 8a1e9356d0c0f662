#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# guest.sh SUITE-FOLDER PART sealed|raw TEST...: runs the tests in that order.
# It prints "@ TEST" before each, and "@ end". Between two such lines is what
# xfstests' check prints: " 3s" for a pass, or "[not run] REASON".
# shellcheck disable=SC2016,SC2317 # the suites expand, and call
set -eu
shopt -s inherit_errexit
# shellcheck source=tests/lib/guest.sh
. tests/lib/guest.sh
# shellcheck source=tests/kernel/volume.sh
. tests/kernel/volume.sh

suite=$1 part=$2 kind=$3
shift 3

# There is no udev, and the suites find sysfs through the links that it makes.
link_mappings() {
	local folder node

	for folder in /sys/block/dm-*; do
		[ -e "$folder" ] || continue
		node=/dev/mapper/$(<"$folder/dm/name")
		[ "$node" -ef "/dev/${folder##*/}" ] || ln -sf "../${folder##*/}" "$node"
	done
}

# device DISK NAME: prints the device to test.
device() {
	[ "$kind" = sealed ] || { echo "$1" && return; }
	DISK=$1 format_volume >/dev/null
	DISK=$1 on_disk open "$2"
	link_mappings
	echo "/dev/mapper/$2"
}

# Gives the host what the test before has left, too.
announce() {
	mv /run/results/generic/[0-9]* "$SHARED/results" 2>/dev/null || :
	printf '\n@ %s\n' "${1##* }"
}

run_blktests() {
	local test name result

	# blktests cannot read a version such as 6.12.1+deb12.
	ln -s "$RELEASE" "/lib/modules/${RELEASE/+/-}" 2>/dev/null || :
	uname() { command uname "$@" | tr + -; }
	export -f uname
	name=$(device /dev/nvme0n1 test-volume)
	for test; do
		announce "$test"
		TEST_DEVS=$name ./check --device-only --quick=10 \
			--output "$SHARED/results" "$test" >/run/said 2>&1 || :
		result=$SHARED/results/${name##*/}/$test
		if grep -qsx $'status\tpass' "$result"; then
			echo " 0s"
		elif grep -Fq '[not run]' /run/said; then
			echo "[not run] $(grep '^    ' /run/said | grep -v runtime | xargs)"
		else
			cat /run/said
		fi
	done
}

# Opening a file of the host's is a round trip. Touched, it moves into memory.
keep_in_memory() {
	local programs libraries

	mapfile -t programs < <(type -P bash awk basename cat cut date df diff dmesg \
		findmnt fsck "fsck.$part" "mkfs.$part" grep head md5sum mkdir mktemp \
		mount mv od perl rm sed stat tac touch tr umount wipefs xfs_io)
	mapfile -t libraries < <(ldd "${programs[@]}" 2>/dev/null |
		grep -oP '\s\K/\S+' | sort -u)
	touch -c /etc/{ld.so.cache,passwd,group,nsswitch.conf,localtime} \
		"${programs[@]}" "${libraries[@]}"
}

# Under emulation a process takes 30 ms to start, and the suite starts hundreds
# around each test. This spares it most, in the guest's copy of its files. No
# test is changed, nor what is checked after one.
spare_processes() {
	# The settings, which each test would work out again.
	bash -c 'here=$PWD; . common/exit; . common/config
		export LOGGER_PROG=announce UDEV_SETTLE_PROG=link_mappings UDEV_WAIT_PROG=
		export -p | sed "s/^declare -x/export/"
		declare -f' >/run/config
	declare -f announce link_mappings >>/run/config
	mv /run/config common/config
	cat "$REPO/tests/kernel/outside/shortcuts.sh" >>common/rc
	# It looks at 5000 files of the host's, for the width of a column.
	sed -i 's|^max_test_namelen=$(ls "$SRC_DIR"/\*/\*|max_test_namelen=$(:|' check
}

run_xfstests() {
	local user

	for user in fsgqa fsgqa2 123456-fsgqa; do
		useradd --badname --no-log-init --user-group --create-home "$user"
	done
	mkdir -p /mnt/test /mnt/scratch
	TEST_DEV=$(device /dev/nvme0n1 test-volume)
	SCRATCH_DEV=$(device /dev/nvme1n1 scratch-volume)
	export FSTYP=$part TEST_DEV TEST_DIR=/mnt/test SCRATCH_DEV
	export SCRATCH_MNT=/mnt/scratch RESULT_BASE=/run/results HOST_OPTIONS=/dev/null
	export KCONFIG_PATH=$KERNEL_DIR/build/.config
	keep_in_memory
	spare_processes
	"mkfs.$FSTYP" -q "$TEST_DEV"
	./check --exact-order "$@" || :
}

mkdir "$SHARED/results"
load_sealed
modprobe loop
hostname guest
mount -t debugfs debugfs /sys/kernel/debug
cd "$suite"
if [ "$part" = blktests ]; then
	run_blktests "$@"
else
	run_xfstests "$@"
fi
announce end
