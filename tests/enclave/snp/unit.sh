# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# unit.sh ROOT: as process 1, starts systemd, which runs this with no argument.
. tests/lib/guest.sh
. tests/tools/packaging/guest/machine.sh

if [ $# = 1 ]; then
	install_machine "$1"
	insmod "$MODULES/esgx.ko"
	echo OPTIONS=--anchor tcp:127.0.0.1:7400 >/etc/default/sealed-enclaved
	become_systemd tests/enclave/snp/unit.sh
fi

is_provisioned() {
	journalctl -u sealed-enclaved | grep provisioned
}

attests() {
	systemctl start sealed-enclaved
	eventually is_provisioned
}

check "sealed-enclaved gets an SEV-SNP report from within its unit" attests
[ "$failures" = 0 ] || journalctl --no-pager -n 20 | sed 's/^/# /'
echo "$failures" >"$SHARED/.status"
poweroff -nff
