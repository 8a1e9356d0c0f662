#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# run.sh BOOT [ARG]: one boot of the emulated SEV-SNP machine.
#
#   alone CPUS             Linux at VMPL0
#   below_monitor CPUS     Linux at VMPL2; a further boot-keys picks that image
#   isolation [SCENARIO]   the tests of monitor-vm
#   unit                   sealed-enclaved, under systemd
#   survives [ATTACK]      the attacks of the host that the monitor outlives
#   halts ATTACK [LIE]     one that it does not, after a lie about a report
#   refuses                the attacks that keep it from starting Linux
# shellcheck disable=SC2317 # functions are called by name
set -u
VM_SNP=1 VM_CPUS=2 VM_MEMORY_MB=384
. tests/lib/vm.sh

status=0

# expect CLAIM COMMAND...
expect() {
	if ! "${@:2}" >"$VM_DIR/said" 2>&1; then
		tail -q -n 20 "$VM_DIR"/{said,console} | sed 's/^/# /'
		status=1
		echo -n "not "
	fi
	echo "ok - $1"
}

boot() {
	vm_run tests/enclave/snp/guest.sh "$VM_DIR/console" "$@"
}

logs() {
	grep -aEq "$1" "$VM_DIR/console"
}

lacks() {
	! logs "$1"
}

# verdict_is VERDICT REPORT MEASUREMENT DATA
verdict_is() {
	sealed-anchorctl check-report "$shared/$2" --allow-development-platform \
		--certificates build/tests/attest/chain --min-tcb test:snp=8 \
		--measurement "$3" --report-data "$4" | tee /dev/stderr |
		grep -Eq "^verdict +$1$"
}

alone() {
	VM_CPUS=$1 VM_QEMU_ARGS=(-append no-monitor)
	boot alone "$1" || status=1
	expect "the machine denies Linux nothing" lacks 'machine: denied'
	expect "the report passes under the test root" verdict_is ok linux \
		"$(grep -aoP 'machine: measurement \K\w+' "$VM_DIR/console")" "$nonce"
}

below_monitor() {
	local measurement data

	VM_CPUS=$1
	VM_QEMU_ARGS=(-append "${2:-}")
	boot below_monitor "$@" || status=1
	measurement=$(<"build/monitor/monitor${2:+-$2}.measurement")
	data=$(cat "$shared"/{nonce,monitor.manifest} | sha512sum)
	expect "the machine denies Linux nothing" lacks 'machine: denied'
	expect "the monitor's report has the build's measurement, and its key" \
		verdict_is ok monitor "$measurement" "${data%% *}"
	expect "Linux's report cannot pass for it" \
		verdict_is vmpl linux "$measurement" "$nonce"
	expect "keys for one boot change the measurement" \
		test "$(sort -u build/monitor/*.measurement | wc -l)" = 2
}

isolation() {
	boot isolation "$@" || status=1
	expect "the machine survives" test -e "$shared/.status"
}

unit() {
	VM_AS_INIT=yes VM_CPUS=1 VM_MEMORY_MB=512
	make -s -o all install DESTDIR="$VM_DIR/root" >/dev/null
	vm_anchor_start --allow-development-platform
	vm_run tests/enclave/snp/unit.sh "$VM_DIR/root" || status=1
}

survives() {
	local name

	boot survives "$@" || status=1
	expect "the machine survives" test -e "$shared/.status"
	for name in ${1:-interrupt-enclave misdirect withhold alias fail-return delay forge}; do
		expect "the host did strike: $name" logs "attack: $name"
	done
}

refuses() {
	local name
	local -A endings=(
		[old-version]='the guest asks to end'
		[keep-private]='denied shared access'
		[keep-shared]='the host has not made .* private'
		[refuse-page]='stopping: the host will not make'
		[no-clock]="stopping: the host must give the TSC's rate"
		[refuse-vmsa]='stopping: the host does not run several VMPLs'
	)

	VM_CPUS=1
	for name in "${!endings[@]}"; do
		VM_QEMU_ARGS=(-append "$name")
		boot true >/dev/null
		expect "the boot ends at a false answer: $name" logs "${endings[$name]}"
	done
}

halts() {
	local -A endings=(
		[remap-at-enclu]='VMPL0 at .* no handler for #VC 0x404'
		[remap-at-interrupt]='tampered with an enclave \(#VC 0x404\)'
		[rewind]='VMPL0 at .* no handler for #VC 0x404'
		[intercept-pushf]='tampered with an enclave \(#VC 0x70\)'
		[intercept-popf]='tampered with an enclave \(#VC 0x71\)'
		[intercept-iret]='tampered with an enclave \(#VC 0x74\)'
		[swap]='tampered with .*PVALIDATE'
		[interrupt-monitor]='VMPL0 at .*: shutdown.$'
	)

	VM_CPUS=1
	boot halts "$@" | grep -E '^(not )?ok' | tee "$VM_DIR/verdicts"
	! grep -q '^not' "$VM_DIR/verdicts" || status=1
	[ -z "${2:-}" ] || expect "the monitor saw the lie: $2" logs 'spoilt a report'
	expect "the host did strike: $1" logs "attack: $1"
	expect "and the machine halts, for that reason" logs "${endings[$1]}"
}

vm_init
shared=$VM_DIR/shared
head -c 64 /dev/urandom >"$shared/nonce"
nonce=$(od -An -v -tx1 "$shared/nonce" | tr -d ' \n')
"$@"
exit $status
