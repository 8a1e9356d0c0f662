#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# scenarios.sh KERNEL NAME...: runs scenarios/NAME.sh, all in one guest. With
# ONLY=PATTERN in the environment, it runs just the checks whose names match.
# SLOW=1 adds those that are left to the soaks.
set -eu
VM_KERNEL=$1
shift
: "${VM_TIMEOUT:=3600}"
# shellcheck source=tests/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

# Guests boot faster without tracefs.
[[ " $* " != *' trace '* ]] || vm_slow_initcalls=${vm_slow_initcalls/tracer_init_tracefs,}
vm_init
vm_disk "$VM_DIR/small" 64M
vm_disk "$VM_DIR/medium" 1G
vm_disk "$VM_DIR/large" 2T
vm_anchor_start
vm_run "$REPO/tests/kernel/scenarios/main.sh" "${ONLY:-.}" "${SLOW:-}" "$@"
