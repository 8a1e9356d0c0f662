# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# For a guest's process 1: a machine that has none of the host's services.

# install_machine ROOT: what `make install` put there.
install_machine() {
	cp -r "$1/usr/local" /usr
	cp /usr/lib/systemd/system-generators/systemd-fstab-generator \
		/usr/local/lib/systemd/system-generators
	mount -t tmpfs none /usr/lib/systemd/system-generators
	mount -t tmpfs none /etc/systemd/system
	rm -f /.dockerenv
	mkdir -p /etc/default /srv/data
	touch /run/nologin
	echo 0123456789abcdef0123456789abcdef >/etc/machine-id

	# In the place of DKMS, which clean-root.sh tests.
	modprobe -a dm-mod aesni-intel gcm ext4 crc32c raid0
	insmod "$MODULES/dm-sealed.ko"
}

# override UNIT LINE...
override() {
	mkdir "$1.d"
	printf '%s\n' "${@:2}" >"$1.d/test.conf"
}

# become_systemd SCRIPT [ARG...]: that runs as a service.
become_systemd() {
	cd /etc/systemd/system || exit
	# The only way to the anchor, so a volume that outlives it cannot commit.
	cat >network.service <<-END
		[Unit]
		Before=network.target network-online.target
		Wants=network.target
		[Service]
		ExecStart=socat TCP-LISTEN:7400,bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:/run/anchor.sock
	END
	cat >check.service <<-END
		[Service]
		WorkingDirectory=$REPO
		Environment=SHARED=$SHARED RELEASE=$RELEASE ID=${ID:-}
		ExecStart=bash $*
		StandardOutput=file:/dev/vport0p1
	END
	cat >test.target <<-END
		[Unit]
		Requires=basic.target
		Wants=network.service remote-fs.target systemd-user-sessions.service check.service
	END
	# Only what a volume needs: each unit takes an emulated second or so.
	for unit in /usr/lib/systemd/system/{sysinit,sockets,timers,local-fs}.target.wants/*; do
		[[ $unit = *systemd-@(udev*|journald.s*) ]] || ln -sf /dev/null "${unit##*/}"
	done

	override systemd-udev-trigger.service '[Service]' ExecStart= \
		'ExecStart=udevadm trigger --action=add --subsystem-match=block'
	override sealed-logins.timer '[Timer]' OnActiveSec= OnActiveSec=1
	override sealed-shutdown.service '[Service]' Environment=ANCHOR_TIMEOUT=2

	exec env -i /usr/lib/systemd/systemd --unit=test.target --show-status=no \
		--log-target=console </dev/console >/dev/console 2>&1
}
