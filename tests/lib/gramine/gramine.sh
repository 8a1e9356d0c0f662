# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# For scripts that use a Gramine which the user built. Its folder is the source,
# installed with --prefix=FOLDER/installed.

# gramine_use FOLDER: on the host and in the guest.
gramine_use() {
	local packages=("$1"/installed/lib/python3*/*-packages)

	[[ -x $1/installed/bin/gramine-sgx && -d ${packages[0]}/graminelibos ]] || {
		echo "GRAMINE=$1 has no installed/bin/gramine-sgx, or no Python" \
			"package beside it: build it as docs/guide/gramine.md says" >&2
		exit 1
	}
	export PATH=$1/installed/bin:$PATH PYTHONPATH=${packages[0]}
}

# In place of vm_init. Gramine does not start without a sealing key.
# shellcheck disable=SC2034 # vm.sh's settings
gramine_vm_init() {
	GRAMINE=$(realpath -m "$GRAMINE")
	gramine_use "$GRAMINE"
	vm_init
	VM_MONITOR=build/monitor/monitor.bin
	VM_QEMU_ARGS=(-append boot-keys)
}

# gramine_sign PROGRAM...: for gramine-sgx to run them from $VM_DIR/signed, with
# their files in /run/data.
gramine_sign() {
	local name

	mkdir -p "$VM_DIR/signed"
	for name; do
		gramine-manifest -Dprogram="/usr/bin/$name" \
			tests/lib/gramine/program.manifest.template \
			"$VM_DIR/signed/$name.manifest" &&
			gramine-sgx-sign --quiet --key build/tests/test-signer.pem \
				--manifest "$VM_DIR/signed/$name.manifest" \
				--output "$VM_DIR/signed/$name.manifest.sgx" || return
	done
}
