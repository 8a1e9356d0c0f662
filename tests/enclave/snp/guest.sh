#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# guest.sh CONSOLE FUNCTION [ARG...]: the guest's part of each boot of run.sh.
# shellcheck disable=SC2317 # functions are called by name
. tests/lib/guest.sh

ATTACK_PORT=$((0x5e0))
SERVICE=6d3f8a52-1c7e-4b09-9a44-e5c1d0b7f263
scenario=build/tests/monitor-vm/scenario

SNP_MEMORY=$(sed -n 's/^monitor: image \(.*\)-\(.*\), heap \(.*\)-\(0x[0-9a-f]*\).*/\1 \2 \3 \4/p' "$1")
export SNP_MEMORY

runs_at() {
	dmesg | grep -F "SNP running at VMPL$1."
	[ "$(nproc)" = "$2" ]
}

# report FILE ATTRIBUTE=VALUE...: through configfs-tsm, for $SHARED/nonce.
report() {
	local folder=/sys/kernel/config/tsm/report/test setting status=0

	mkdir "$folder"
	for setting in "${@:2}"; do
		echo "${setting#*=}" >"$folder/${setting%=*}"
	done
	cat "$SHARED/nonce" >"$folder/inblob"
	cat "$folder/outblob" >"$1" || status=$?
	[[ $status != 0 || $* != *svsm* ]] ||
		cat "$folder/manifestblob" >"$1.manifest"
	rmdir "$folder"
	return "$status"
}

monitor_report() {
	report "$1" service_provider=svsm service_guid="$SERVICE"
}

# The monitor has wiped the keys of VMPL 0 and 1 from its copy of the secrets.
has_only_own_key() {
	rmmod sev-guest
	fails modprobe sev-guest vmpck_id=0
	fails modprobe sev-guest vmpck_id=1
	modprobe sev-guest
}

load_enclaves() {
	insmod "$MODULES/esgx.ko" &&
		insmod "build/tests/probe/$RELEASE/esgx-probe.ko" || exit
}

attack() {
	local text=$1$'\n' i

	for ((i = 0; i < ${#text}; i++)); do
		printf %s "${text:i:1}" |
			dd of=/dev/port bs=1 seek="$ATTACK_PORT" status=none
	done
}

# during ATTACK COMMAND...
during() {
	attack "$1"
	"${@:2}"
	attack none
}

alone() {
	check "Linux runs at VMPL0 on $1 CPUs, with no monitor" runs_at 0 "$1"
	check "it gets a report through configfs-tsm" report "$SHARED/linux"
}

below_monitor() {
	check "Linux runs at VMPL2 on $1 CPUs" runs_at 2 "$1"
	check "it gets a report of its own" report "$SHARED/linux" privlevel=2
	check "and the monitor's" monitor_report "$SHARED/monitor"
	check "it has no message key of a higher VMPL" has_only_own_key
	insmod "$MODULES/esgx.ko"
	check "an enclave runs, and clones itself" example_forks
	[ -z "${2:-}" ] || {
		insmod "build/tests/probe/$RELEASE/esgx-probe.ko"
		check "it gets a sealing key with no anchor" $scenario boot-key
	}
}

example_forks() {
	[ "$(build/example/fork build/example/fork.esgx)" = $'child: 240\nparent: 42' ]
}

isolation() {
	: >"$SHARED/symbols"
	MONITOR_CALL='' exec bash tests/enclave/monitor-vm/guest.sh "$@"
}

reload_sev_guest() {
	rmmod sev-guest
	modprobe sev-guest
}

stays_refused() {
	monitor_report /run/report
	during "$1" fails monitor_report /run/report
	fails monitor_report /run/report
}

scenarios() {
	for name; do
		$scenario "$name"
	done
}

# The monitor gives no report after the last, so each boot has one such.
survives() {
	load_enclaves
	check "#HV at every stop of VMPL1 changes nothing" \
		during interrupt-enclave scenarios registers xrstor
	check "nor do switches to the wrong VMPL" \
		during misdirect scenarios registers enclave-memory threads
	check "a new page that held the monitor's keys arrives wiped" \
		during alias reload_sev_guest
	check "a report that is put off arrives" during delay monitor_report /run/report
	check "a forged report is refused, and so is every later one" \
		stays_refused forge
}

halts() {
	[ "$1" != swap ] ||
		check "a replayed report is refused" stays_refused replay
	load_enclaves
	attack "$1"
	if [ "$1" = swap ]; then
		reload_sev_guest
	else
		scenarios registers
	fi
}

"${@:2}"
exit $((failures > 0))
