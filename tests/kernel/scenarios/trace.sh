# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The tracepoints.

TRACING=/sys/kernel/tracing

# traced PATTERN
traced() {
	grep -E "$1" $TRACING/trace
}

steps_of_a_commit() {
	local commit steps

	mount -t tracefs tracefs $TRACING
	new_volume
	echo 1 >$TRACING/events/dm_sealed/enable
	put first 0
	put second 1
	# A flush this small would ask the disk and the anchor at once.
	tell commit
	commit="vault sequence=$(status_of anchored_seq)"
	steps=$(traced ": $commit " | grep -o 'sealed_[a-z_]*' | xargs)
	[ "$steps" = 'sealed_cut sealed_disk_flush sealed_anchor' ]
	traced "sealed_cut: $commit blocks=2$"
	traced "sealed_anchor: $commit us=[1-9][0-9]* error=0$"
	# Half of the queue, so the tree has to be written.
	dd if=/dev/zero of="$VAULT" bs=1M count=8 oflag=direct conv=fsync
	eventually traced 'sealed_checkpoint: vault sequence=[0-9]+ us=[1-9][0-9]* error=0$'
}

scenario "tracepoints mark each step of a commit, and a checkpoint" steps_of_a_commit
