# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# init.sh ROOT first|second|monitor: sets up the machine that boot.sh checks.
set -e
. tests/tools/packaging/guest/machine.sh

install_machine "$1"
cp build/tests/mdadm/sbin/mdadm /usr/sbin
cp build/tests/mdadm/lib/udev/rules.d/63-md-raid-arrays.rules /etc/udev/rules.d
[ "$2" != monitor ] || insmod "$MODULES/esgx.ko"

printf '%032d' 7 >/etc/data.key
ID=11111111-2222-4333-8444-555555555555
anchor=anchor=tcp:127.0.0.1:7400,anchor-pubkey=$SHARED/anchor.pub
typed_anchor=$anchor
[ "$2" != monitor ] ||
	typed_anchor=anchor=unix:/run/sealed-enclaved/enclave.sock,anchor-pubkey=$SHARED/enclave.pub
device=/dev/nvme0n1 swap_disk=/dev/nvme3n1
[ "$2" = first ] || device='LABEL=my\040ledger' swap_disk=LABEL=paging
cat >/etc/sealedtab <<-END
	data $device /etc/data.key uuid=$ID,$anchor,label=my\\040ledger,x-mkfs=ext4
	typed /dev/nvme1n1 none uuid=${ID/1/9},$typed_anchor,pbkdf-memory=8M,x-mkfs=ext4,noauto,tries=2,wait=5min
	mistyped /dev/nvme2n1 none uuid=1234,$anchor
	swap $swap_disk /dev/urandom swap,label=paging
	tmp /dev/nvme4n1 none tmp
END
cat >/etc/fstab <<-END
	/dev/mapper/data /srv/data ext4 _netdev 0 2
	/dev/mapper/swap none swap defaults 0 0
	/dev/mapper/tmp /srv/tmp ext4 defaults 0 0
END
echo OPTIONS=--anchor tcp:127.0.0.1:7400 >/etc/default/sealed-enclaved

become_systemd tests/tools/packaging/guest/boot.sh "$2"
