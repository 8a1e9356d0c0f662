# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# brokers-init.sh ROOT first|second: the machine that brokers.sh checks.
set -e
. tests/tools/packaging/guest/machine.sh

install_machine "$1"
rm -rf /var/lib/tang
cp -r "$SHARED/tang" /var/lib/tang
chown -R _tang: /var/lib/tang
: >/etc/fstab
[ "$2" = first ] || tar -xf "$SHARED/etc.tar" -C /etc

# A server for crypttab's kind of socket.
cat >/etc/systemd/system/key.socket <<-END
	[Socket]
	ListenStream=/run/key.sock
	SocketMode=0600
	Accept=yes
END
cat >/etc/systemd/system/key@.service <<-END
	[Service]
	ExecStart=-clevis decrypt
	StandardInput=file:/etc/sealed/data.jwe
	StandardOutput=socket
	StandardError=journal
END
become_systemd tests/tools/packaging/guest/brokers.sh "$2"
