# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The one way to boot a test guest. Source this file from bash, then:
#
#   vm_init                     makes $VM_DIR, which is removed on exit
#   vm_disk FILE [SIZE [OPTS]]  adds /dev/nvme0n1, then nvme1n1... SIZE makes a
#                               new sparse FILE; OPTS go to QEMU's -drive
#   vm_anchor_start [ARG...]    sealed-anchord on the host, which the guest
#   vm_anchor_stop              reaches at unix:/run/anchor.sock
#   vm_run SCRIPT [ARG...]      vm_start, then vm_wait
#   vm_start SCRIPT [ARG...]    boots a guest that runs SCRIPT with bash
#   vm_await PATTERN            waits until the guest prints a matching line
#   vm_power_cut                kills QEMU
#   vm_wait                     copies the guest's output until it ends; fails
#                               if SCRIPT did or the kernel's log is not clean
#   vm_log_is_clean
#
# The guest has no network. It sees the host's files at their own paths, but
# keeps its changes in memory and may miss the host's. Only $VM_DIR/shared,
# which it calls $SHARED, is live in both directions. It starts in the
# repository, with build/bin on its PATH; guest.sh has more for it to use.
#
# Settings, read at each vm_start:
: "${VM_KERNEL:=6.12}"  # a folder in $KERNELS_DIR
: "${VM_CPUS:=2}"
: "${VM_MEMORY_MB:=1024}"
: "${VM_TIMEOUT:=600}"  # seconds until QEMU is killed
: "${VM_APPEND:=}"      # more for the kernel's command line
: "${VM_MONITOR:=}"     # a multiboot image to run Linux under
: "${VM_SNP:=}"         # the emulated SEV-SNP machine, in place of that image
: "${VM_THREADS:=}"     # multi: even there, CPUs run at once and not in turns
: "${VM_AS_INIT:=}"     # SCRIPT is process 1, and must write $SHARED/.status
: "${VM_LOG_ALLOW:=^$}" # kernel complaints that are expected, for grep -E
: "${VM_INITRD:=}"      # instead of the one that make builds for the kernel
: "${VM_ARCH:=x86_64}"  # or aarch64
: "${VM_ROOT:=}"        # the guest's root, with the repository and the kernel
# Emulation makes five-level paging and byte-wise string copies slow.
: "${VM_CPU_MODEL:=max,la57=off,erms=off}"
VM_QEMU_ARGS=()
VM_DISKS=()

REPO=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
KERNELS_DIR=$(realpath -m "${KERNELS_DIR:-$REPO/build/kernels}")
PATH=$REPO/build/bin:$PATH:/usr/sbin:/sbin
# shellcheck source=tests/lib/anchor.sh
. "$REPO/tests/lib/anchor.sh"

# Call this in a subshell, with VM_ANCHOR_SOCKET kept, for a second guest.
vm_init() {
	VM_DIR=$(mktemp -d)
	: "${VM_ANCHOR_SOCKET:=$VM_DIR/anchor.sock}"
	VM_DISKS=()
	vm_job=''
	mkdir "$VM_DIR/shared"
	trap vm_cleanup EXIT
}

vm_cleanup() {
	vm_power_cut
	vm_anchor_stop
	rm -rf "$VM_DIR"
}

vm_disk() {
	if [ -n "${2:-}" ]; then
		rm -f "$1"
		truncate -s "$2" "$1"
	fi
	# The host's page cache outlives QEMU, so nothing needs to be synced.
	VM_DISKS+=("file=${1//,/,,},cache=unsafe,discard=unmap${3:+,$3}")
}

vm_anchor_trust_snp() {
	install -d -m 700 "$VM_DIR"/anchor{,/certificates}
	cp "$REPO"/build/tests/attest/chain/*.pem "$VM_DIR/anchor/certificates"
	cat "$REPO/build/lib/dm-sealed/enclave.trust" - >"$VM_DIR/anchor/enclave.trust" <<-END
		measurement $(<"$REPO/build/monitor/monitor.measurement")
		min-tcb test:snp=8
	END
}

# The state is in $VM_DIR/anchor. The guest finds the keys in $SHARED.
vm_anchor_start() {
	[ -z "$VM_SNP" ] || vm_anchor_trust_snp
	anchor_start "$VM_DIR/anchor" "unix:$VM_ANCHOR_SOCKET" "$@" || return
	cp -f "$VM_DIR"/anchor/{*.pub,admin.key} "$VM_DIR/shared"
}

vm_anchor_stop() {
	anchor_stop "$VM_DIR/anchor"
}

# vm_sealedctl COMMAND ARG...: on the host, for the volume of volume.sh.
vm_sealedctl() {
	sealedctl "$@" --key-file "$VM_DIR/shared/volume.key" \
		--uuid "$(cat "$VM_DIR/shared/volume.uuid")" \
		--anchor "unix:$VM_ANCHOR_SOCKET"
}

# vm_changed_blocks IMAGE IMAGE: their numbers, in rising order.
vm_changed_blocks() {
	cmp -l "$1" "$2" | awk '{ print int(($1 - 1) / 4096) }' | uniq
}

# vm_copy_block IMAGE BLOCK IMAGE BLOCK
vm_copy_block() {
	dd if="$1" skip="$2" of="$3" seek="$4" bs=4k count=1 conv=notrunc status=none
}

vm_end() {
	[ -n "$1" ] || return 0
	kill "$1" 2>/dev/null || :
	wait "$1" 2>/dev/null || :
}

vm_write_job() {
	local kernel=$KERNELS_DIR/$VM_KERNEL devices='vport0p1 vport0p2' i release
	local inside=${kernel#"$VM_ROOT"}

	release=$(cat "$kernel/release") || return
	for i in "${!VM_DISKS[@]}"; do
		devices+=" nvme${i}n1"
	done
	cat >"$VM_DIR/shared/.environment" <<-END
		DEVICES='$devices'
		export REPO=${REPO@Q} KERNEL_DIR=${inside@Q} RELEASE=$release
		export MODULES=\$REPO/build/modules/$release SHARED=/run/shared
		export HOME=/root DM_DISABLE_UDEV=1
	END
	cat >"$VM_DIR/shared/.job" <<-END
		export PATH=\$REPO/build/bin:/usr/sbin:/usr/bin
		cd "\$REPO"
		: >\$SHARED/.started
		${VM_SNP:+modprobe -a aesni-intel gcm sev-guest}
		${VM_SNP:+mount -t configfs configfs /sys/kernel/config}
		build/tests/vm-relay guest /dev/vport0p2 /run/anchor.sock
		${VM_AS_INIT:+exec} bash ${*@Q} </dev/null >/dev/vport0p1 2>&1
		echo \$? >\$SHARED/.status
		poweroff -nf
	END
}

# Sets vm_args to the machine, and what loads the kernel.
vm_boot_args() {
	local kernel=$KERNELS_DIR/$VM_KERNEL
	local initrd=${VM_INITRD:-$REPO/build/vm/initrd-$VM_KERNEL}
	local line="loglevel=5 panic=-1 oops=panic mitigations=off"

	if [ "$VM_ARCH" = aarch64 ]; then
		line+=" console=ttyAMA0"
		vm_args=(-M virt -cpu neoverse-n1)
	else
		line+=" console=ttyS0"
		vm_args=(-M "q35,sata=off,smbus=off,i8042=off" -cpu "$VM_CPU_MODEL")
	fi
	line+=" cryptomgr.notests no_timer_check tsc=reliable nosoftlockup"
	line+=" rcupdate.rcu_expedited=1 init_on_alloc=0 audit=0 lsm=capability"
	# With random addresses, QEMU would translate libc anew for each process.
	line+=" norandmaps initcall_blacklist=$vm_slow_initcalls $VM_APPEND"
	if [ -n "$VM_SNP" ]; then
		VM_MONITOR=$REPO/build/monitor/snp-machine.bin
		# The guest refuses a device that would bypass its bounce buffers.
		vm_args+=(-global virtio-pci.disable-legacy=on
			-global virtio-device.iommu_platform=on)
	fi
	if [ -n "$VM_MONITOR" ]; then
		vm_args+=(-smp "$VM_CPUS" -kernel "$VM_MONITOR"
			-initrd "$kernel/vmlinuz ${line//,/,,},$initrd")
	else
		vm_args+=(-smp "$VM_CPUS" -kernel "$kernel/vmlinux"
			-initrd "$initrd" -append "$line")
	fi
}
vm_slow_initcalls=tracer_init_tracefs,slab_sysfs_init

vm_device_args() {
	local fs=local,security_model=none,multidevs=remap i

	# The first virtio device, so that its ports are named vport0.
	vm_args+=(-device "virtio-serial-pci,max_ports=3"
		-fsdev "$fs,id=host,path=${VM_ROOT:-/},readonly=on"
		-device "virtio-9p-pci,fsdev=host,mount_tag=host"
		-fsdev "$fs,id=shared,path=$VM_DIR/shared"
		-device "virtio-9p-pci,fsdev=shared,mount_tag=shared"
		-serial "file:$VM_DIR/console"
		-chardev "file,id=output,path=$VM_DIR/output,append=on"
		-device "virtserialport,chardev=output,nr=1"
		-chardev "socket,id=relay,path=$VM_DIR/relay.sock"
		-device "virtserialport,chardev=relay,nr=2")
	for i in "${!VM_DISKS[@]}"; do
		vm_args+=(-drive "if=none,id=disk$i,format=raw,${VM_DISKS[i]}"
			-device "nvme,drive=disk$i,serial=disk$i")
	done
}

# Returns QEMU's status. It and the relay end with the calling subshell.
vm_qemu() {
	local status=0 threads=multi

	# That machine runs XRSTOR so often that it meets the race in monitor.md.
	[ -z "$VM_SNP" ] || threads=single
	rm -f "$VM_DIR/relay.sock"
	"$REPO/build/tests/vm-relay" host "$VM_DIR/relay.sock" \
		"$VM_ANCHOR_SOCKET" &
	vm_relay=$!
	until [ -S "$VM_DIR/relay.sock" ]; do
		kill -0 "$vm_relay" || return
		sleep 0.02
	done
	timeout --foreground -k 5 "$VM_TIMEOUT" "qemu-system-$VM_ARCH" -nodefaults \
		-accel "tcg,thread=${VM_THREADS:-$threads}" \
		-m "$VM_MEMORY_MB" -display none -nic none \
		-no-reboot -pidfile "$VM_DIR/pid" "${vm_args[@]}" \
		"${VM_QEMU_ARGS[@]}" &
	vm_job=$!
	wait "$vm_job" || status=$?
	vm_end "$vm_relay"
	vm_job='' vm_relay=''
	return $status
}

# With several CPUs, QEMU 7.2 itself now and then crashes while Linux boots.
# Nothing of the test has run by then, so it is started again.
vm_boot() {
	local vm_job='' vm_relay='' segfault=139 status

	trap 'vm_end "$vm_job"; vm_end "$vm_relay"; exit' TERM
	for _ in 1 2 3; do
		vm_qemu && status=0 || status=$?
		[[ $status = "$segfault" && ! -e $VM_DIR/shared/.started ]] || break
	done
}

vm_start() {
	local vm_args

	rm -f "$VM_DIR"/{shared/.started,shared/.status,pid}
	: >"$VM_DIR/output"
	: >"$VM_DIR/console"
	vm_write_job "$(realpath "$1")" "${@:2}" || return
	vm_boot_args
	vm_device_args
	vm_boot </dev/null >"$VM_DIR/qemu.log" 2>&1 &
	vm_job=$!
	while [ ! -s "$VM_DIR/pid" ] && kill -0 "$vm_job" 2>/dev/null; do
		sleep 0.02
	done
}

vm_await() {
	until grep -aEq "$1" "$VM_DIR/output"; do
		if ! kill -0 "$vm_job" 2>/dev/null; then
			grep -aEq "$1" "$VM_DIR/output" && return
			sed 's/^/# /' "$VM_DIR/output"
			vm_complain "the guest ended before it printed '$1'"
			return
		fi
		sleep 0.1
	done
}

vm_reap() {
	wait "$vm_job" 2>/dev/null || :
	vm_job=
}

vm_power_cut() {
	[ -n "$vm_job" ] || return 0
	if [ -s "$VM_DIR/pid" ]; then
		kill -KILL "$(cat "$VM_DIR/pid")" 2>/dev/null || :
	else
		kill "$vm_job" 2>/dev/null || :
	fi
	vm_reap
}

vm_complain() {
	echo "# $1"
	tail -q -n 80 "$VM_DIR/qemu.log" "$VM_DIR/console" | sed 's/^/# /'
	return 1
}

vm_log_is_clean() {
	local trouble='BUG[: ]|WARNING:|Oops|Kernel panic|UBSAN:|blocked for more'

	trouble+='|general protection|kmemleak: [0-9]+ new|refcount_t:|list_.* corr'
	grep -aE "$trouble" "$VM_DIR/console" | grep -aEv "$VM_LOG_ALLOW" \
		>"$VM_DIR/trouble" || return 0
	vm_complain "the kernel's log is not clean: $(head -n 1 "$VM_DIR/trouble")"
}

vm_wait() {
	tail -n +1 -s 0.1 -f --pid "$vm_job" "$VM_DIR/output"
	vm_reap
	vm_log_is_clean || return
	if [ ! -s "$VM_DIR/shared/.status" ]; then
		vm_complain "the guest crashed, or ran for over $VM_TIMEOUT s"
		return
	fi
	return "$(cat "$VM_DIR/shared/.status")"
}

vm_run() {
	vm_start "$@" && vm_wait
}
