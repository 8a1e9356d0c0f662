# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# brokers.sh first|second: the checks of one boot, run as a service. The volume
# "data" has its key from clevis, "logs" from the TPM, and "mail" from a socket.
. tests/lib/guest.sh
. tests/tools/packaging/readme.sh

GUIDE=docs/guide/brokers.md

make_keys() {
	systemctl start tangd.socket key.socket
	THUMBPRINT=$(tang-show-keys 80) TANG=http://127.0.0.1 \
		bash -e -o pipefail -c "$(readme_block 'clevis encrypt' $GUIDE)"
	bash -e -o pipefail -c "$(readme_block 'systemd-creds encrypt' $GUIDE)"
	cp "$SHARED/anchor.pub" /etc/sealed
}

make_volumes() {
	local line

	{
		grep '^\(data\|logs\) /dev/' $GUIDE
		sed -n 's|^logs /dev/.* uuid|mail /dev/nvme3n1 unix:/run/key.sock uuid|p' $GUIDE
	} | while read -r line; do
		line=${line/=ID/=$(</proc/sys/kernel/random/uuid)}
		echo "${line/ADDRESS/tcp:127.0.0.1:7400}" >>/etc/sealedtab
		echo "/dev/mapper/${line%% *} /srv/${line%% *} ext4 _netdev 0 0" >>/etc/fstab
	done
	systemctl daemon-reload
	systemctl start srv-{data,logs,mail}.mount
	for name in data logs mail; do
		echo $name >/srv/$name/file
		sync /srv/$name/file
	done
	tar -cf "$SHARED/etc.tar" -C /etc sealed sealedtab credstore.encrypted fstab
}

has_its_file() {
	systemctl start "srv-$1.mount"
	[ "$(<"/srv/$1/file")" = "$1" ]
}

waits() {
	journalctl --no-pager -u "sealed@$1" | grep "waiting for the key $2" &&
		[ "$(systemctl is-active "sealed@$1")" = activating ]
}

both_wait() {
	eventually waits data command
	eventually waits mail socket
}

needs_its_pcr() {
	tpm2_pcrextend -T device:/dev/tpmrm0 "7:sha256=$(printf %064d 1)"
	umount /srv/logs
	systemctl stop sealed@logs
	exits 2 sealedctl open logs
	[ ! -e /dev/mapper/logs ]
}

if [ "$1" = first ]; then
	check "the guide's commands seal keys to Tang and to the TPM" make_keys
	check "its lines format and mount three volumes" make_volumes
	[ "$failures" = 0 ] || journalctl --no-pager -n 40 | sed 's/^/# /'
	echo "# the power may go"
	exit
fi
check "after a power cut, the TPM's volume opens unattended" has_its_file logs
check "the others wait for their brokers" both_wait
systemctl start tangd.socket key.socket
check "when Tang comes, clevis opens its volume" has_its_file data
check "and so does the socket" has_its_file mail
check "once the PCR changes, the TPM's volume closes but does not open" needs_its_pcr
[ "$failures" = 0 ] || journalctl --no-pager -n 40 | sed 's/^/# /'
echo $((failures > 0)) >"$SHARED/.status"
systemctl --no-block reboot 2>/dev/null # there is no D-Bus to ask first
