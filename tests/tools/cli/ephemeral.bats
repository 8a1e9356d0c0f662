#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What keeps ephemeral volumes and other data apart.
# shellcheck disable=SC2119 # helpers have optional arguments

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# As docs/reference/format.md has it.
mark() {
	python3 - <<-'END'
		import struct
		disk = open("disk", "r+b")
		disk.seek(16384)
		disk.write(struct.pack(">6sHQQ48s32s104x48sQ", b"SKUL\xba\xbe", 2, 16384, 0,
		                       b"scratch", b"sha256", b"dm-sealed-ephemeral", 16384))
	END
}

# The name is no name, so that a guard that fails ends before device-mapper.
spares() {
	refuses 5 "$1.*wipefs -a" open --ephemeral disk no/name
}

@test "R46: an ephemeral volume spares a disk with any other signature" {
	format
	spares 'persistent sealed volume'
	dd if=/dev/zero of=disk bs=4K seek=4 count=1 conv=notrunc status=none
	spares 'persistent sealed volume'
	blank disk
	mkswap -q disk
	spares 'type swap'
	mark
	spares 'type swap'
	blank disk
	mark
	refuses 1 'cannot be a name' open --ephemeral disk no/name
	partition disk
	spares 'type dos'
	blank disk
	printf 'QFI\xfb' | dd of=disk conv=notrunc status=none
	refuses 5 'qcow2 image' open --ephemeral disk no/name
	blank disk
	cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 disk key
	spares 'type crypto_LUKS'
	dd if=/dev/zero of=disk bs=4K count=1 conv=notrunc status=none
	spares 'type crypto_LUKS'
}

@test "--ephemeral takes nothing that names a persistent volume" {
	refuses 1 'leave out --uuid' open --ephemeral disk no/name --uuid "$ID"
	refuses 1 'leave out --key-file' open --ephemeral disk no/name -d key
	refuses 1 'leave out --readonly' open --ephemeral disk no/name -r
	refuses 1 'at most 47 bytes' open --ephemeral disk no/name --label "$(printf %048d 0)"
	refuses 1 'only with --ephemeral' open disk no/name "${VOLUME[@]}" --sector-size 512
	echo "swap $PWD/disk none swap" >tab
	refuses 1 'line 1: swap is ephemeral' format swap --sealedtab tab "${NEW[@]}"
	blank disk 64K
	refuses 4 'too small' open --ephemeral disk no/name
}

@test "an ephemeral volume's disk is known as that, and format wants --force for it" {
	mark
	sealedctl dump disk --json | jq -e '. == {ephemeral: true, label: "scratch"}'
	[ "$(sealedctl dump disk --udev | xargs)" = \
		'ID_FS_TYPE=crypto_sealed_ephemeral ID_FS_USAGE=crypto ID_FS_LABEL_ENC=scratch' ]
	refuses 4 '' verify disk "${VOLUME[@]}"
	refuses 5 'crypto_sealed_ephemeral; --force' format disk "${NEW[@]}"
	format --force
	[ "$(blkid -p -o value -s SUBSYSTEM disk)" = dm-sealed ]
}
