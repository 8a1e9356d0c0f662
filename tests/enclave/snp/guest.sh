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
	load_enclaves
	check "an enclave runs, and clones itself" example_forks
	[ -z "${2:-}" ] || check "it gets a sealing key with no anchor" scenarios boot-key
	[ "$1" = 1 ] || check "a new CPU inherits no TLB, and a deleted one cannot run" \
		scenarios delete-idle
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

strands() {
	scenarios strand
	dmesg | grep -F 'a page is stranded'
}

# named ATTACK CLAIM COMMAND...
named() {
	[[ -n $only && $1 != "$only" ]] || check "${@:2}"
}

survives() {
	only=${1:-}
	load_enclaves
	named interrupt-enclave "#HV at every stop of VMPL1 changes nothing" \
		during interrupt-enclave scenarios registers xrstor
	named misdirect "nor do switches to the wrong VMPL" \
		during misdirect scenarios registers enclave-memory threads
	named withhold "with no interrupts, an enclave still loses a page of Linux's" \
		scenarios withhold
	named alias "a new page that held the monitor's keys arrives wiped" \
		during alias reload_sev_guest
	named fail-return "a failed RMPADJUST fails only its call" scenarios failures
	named fail-return "and the driver then leaks that enclave's pages" strands
	named delay "a report that is put off arrives" \
		during delay monitor_report /run/report
	named forge "a forged report is refused, and so is every later one" \
		stays_refused forge
}

# halts ATTACK [LIE]. The monitor gives no report after a lie, so a boot has one.
halts() {
	[ -z "${2:-}" ] ||
		check "a report is refused, and every later one: $2" stays_refused "$2"
	load_enclaves
	case $1 in
	rewind) scenarios rewind ;;
	swap) during "$1" reload_sev_guest ;;
	intercept-*) during "$1" scenarios flags ;;
	*) during "$1" scenarios registers ;;
	esac
}

"${@:2}"
exit $((failures > 0))
