# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# boot.sh first|second|monitor: the checks of one boot, run as a service.
. tests/lib/guest.sh

is() {
	[ "$(systemctl is-active "$2")" = "$1" ]
}

still_waits() {
	is activating sealed@data.service
	is inactive remote-fs.target
	cmp -n 1M /dev/nvme0n1 /dev/zero
}

waits_for_anchor() {
	eventually pgrep -f 'sealedctl provision'
	still_waits
}

logins_are_allowed() {
	eventually test ! -e /run/nologin
	still_waits
}

bad_line_is_logged() {
	dmesg | grep 'sealedtab, line 3: uuid: expected an id'
}

# This joins the boot's own job. Polling would take the emulated CPU from it.
is_mounted() {
	systemctl start remote-fs.target
	[ "$(findmnt -no SOURCE /srv/data)" = /dev/mapper/data ]
}

fsck_came_after_mkfs() {
	[ "$(systemctl show -P ExecMainStartTimestampMonotonic systemd-fsck@dev-mapper-data)" \
		-gt "$(systemctl show -P ExecMainExitTimestampMonotonic sealed@data)" ]
}

has_property() {
	udevadm settle
	udevadm info --query=property "$1" | grep -x "$2"
}

udev_knows_both() {
	has_property /dev/nvme0n1 ID_FS_TYPE=crypto_sealed
	[ "$(realpath "/dev/disk/by-uuid/$ID")" = /dev/nvme0n1 ]
	[ "$(realpath '/dev/disk/by-label/my\x20ledger')" = /dev/nvme0n1 ]
	has_property /dev/mapper/data SEALED_MAPPING=1
}

scratch_is_ready() {
	systemctl start dev-mapper-swap.swap
	grep "^$(realpath /dev/mapper/swap) " /proc/swaps
	[ "$(findmnt -no SOURCE /srv/tmp)" = /dev/mapper/tmp ]
	[ "$(ls /srv/tmp)" = lost+found ]
	touch /srv/tmp/forgotten
	has_property /dev/nvme3n1 ID_FS_TYPE=crypto_sealed_ephemeral
}

# udisks takes a disk for LUKS by this type alone.
udev_knows_volumes_on_md() {
	mdadm --create --quiet /dev/md0 --level 0 --force --raid-devices 1 /dev/nvme2n1
	dd if="$SHARED/disk" of=/dev/md0 bs=1M count=1 conv=fsync
	has_property /dev/md0 ID_FS_TYPE=crypto_sealed
	sealedctl format /dev/md0 --force --uuid "${ID/1/7}" --key-file /etc/data.key \
		--anchor unix:/run/anchor.sock --anchor-pubkey "$SHARED/anchor.pub"
	has_property /dev/md0 ID_FS_TYPE=crypto_sealed
	[ "/dev/disk/by-uuid/${ID/1/7}" -ef /dev/md0 ]
}

systemd_spares_a_volume() {
	dd if=/dev/md0 of=/run/before bs=1M count=1 iflag=direct
	/usr/lib/systemd/systemd-makefs ext4 /dev/md0
	fails /usr/lib/systemd/systemd-cryptsetup attach luks /dev/md0 /etc/data.key headless
	dd if=/dev/md0 bs=1M count=1 iflag=direct | cmp - /run/before
}

udev_leaves_luks_alone() {
	cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \
		--luks2-keyslots-size 256k /dev/md0 /etc/data.key
	has_property /dev/md0 ID_FS_TYPE=crypto_LUKS
}

# It never syncs, so only an orderly shutdown keeps its last line.
start_writer() {
	# shellcheck disable=SC2016 # for the service's shell
	systemd-run --unit writer -p RequiresMountsFor=/srv/data bash -c '
		trap "echo stopped >>/srv/data/log; exit" TERM
		while :; do echo running >>/srv/data/log; done'
	eventually test -s /srv/data/log
}

shutdown_was_clean() {
	[ "$(tail -n 1 /srv/data/log)" = stopped ]
	sealedctl status data --json | grep '"recovery": *"clean"'
	dmesg >/run/kernel.log
	fails grep 'EXT4-fs.*recovery' /run/kernel.log
}

anchor_unit_serves() {
	local state=/var/lib/sealed-anchord

	systemctl start sealed-anchord
	truncate -s 32M /run/image
	sealedctl format /run/image --key-file /etc/data.key \
		--anchor unix:/run/sealed-anchord/anchor.sock \
		--anchor-pubkey $state/anchor.pub
	[ "$(stat -L -c %u $state)" != 0 ]
	systemctl reload sealed-anchord
	[ "$(systemctl show -P NRestarts sealed-anchord)" = 0 ]
	is active sealed-anchord
}

# answer PATTERN PASSPHRASE: replies to the next question, which must match.
answer() {
	local question

	eventually compgen -G '/run/systemd/ask-password/ask.*'
	question=$(echo /run/systemd/ask-password/ask.*)
	grep -i "^Message=.*$1" "$question"
	printf +%s "$2" | socat -u - "UNIX-SENDTO:$(sed -n 's/^Socket=//p' "$question")"
	eventually test ! -e "$question"
}

new_passphrase_is_confirmed() {
	systemctl start sealed@typed &
	answer new open-sesame
	answer verify open-sesam
	answer new open-sesame
	answer verify open-sesame
	wait $!
	blkid -p /dev/mapper/typed | grep 'TYPE="ext4"'
	systemctl stop sealed@typed
}

wrong_passphrase_is_asked_again() {
	systemctl start sealed@typed &
	answer passphrase open-sesam
	answer passphrase open-sesame
	wait $!
}

enclave_unit_serves() {
	systemctl start sealed-enclaved
	eventually test -S /run/sealed-enclaved/enclave.sock
}

is_waiting() {
	dmsetup status data | grep state=waiting
}

# On a filesystem, and on a raw volume that no unit will close.
lose_anchor_under_writes() {
	local volume=(--uuid "${ID/1/6}" --key-file /etc/data.key --anchor tcp:127.0.0.1:7400)

	sealedctl format /dev/nvme2n1 "${volume[@]}" --force --anchor-pubkey "$SHARED/anchor.pub"
	sealedctl open /dev/nvme2n1 raw "${volume[@]}"
	systemctl stop network
	echo lost | dd of=/dev/mapper/raw bs=4k oflag=direct conv=sync
	systemd-run -p RequiresMountsFor=/srv/data \
		dd if=/etc/fstab of=/srv/data/lost conv=fsync
	eventually is_waiting
}

if [ "$1" = first ]; then
	check "the boot waits for its anchor, and leaves the disk blank" waits_for_anchor
	check "logins do not wait with it" logins_are_allowed
	check "nor do swap and tmp" scratch_is_ready
	check "a bad line is in the log" bad_line_is_logged
	echo "# the anchor may come"
	check "then it formats, runs mkfs and mounts" is_mounted
	check "fsck came after mkfs" fsck_came_after_mkfs
	check "udev identifies the disk and the mapping" udev_knows_both
	if [ -e "$SHARED/disk" ]; then
		check "and volumes on md, with a signature and without" udev_knows_volumes_on_md
		check "systemd-makefs and systemd-cryptsetup leave one alone" systemd_spares_a_volume
		check "LUKS stays LUKS" udev_leaves_luks_alone
	fi
	check "a service writes while the machine reboots" start_writer
else
	check "the next boot finds the disk by its label, and mounts it" is_mounted
	check "the reboot closed it before the network went" shutdown_was_clean
	check "swap and tmp are made anew" scratch_is_ready
	check "sealed-anchord serves from its unit, without root" anchor_unit_serves
	[ "$1" != monitor ] || check "so does sealed-enclaved" enclave_unit_serves
	check "a new passphrase is asked for until two agree" new_passphrase_is_confirmed
	check "a wrong one is asked for again" wrong_passphrase_is_asked_again
	check "the anchor goes, with writes uncommitted" lose_anchor_under_writes
fi
[ "$failures" = 0 ] || journalctl --no-pager -n 40 | sed 's/^/# /'
echo $((failures > 0)) >"$SHARED/.status"
systemctl --no-block reboot 2>/dev/null # there is no D-Bus to ask first
