# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The transports, and an anchor that goes away. This one runs in the guest.

# start_anchor ADDRESS...: at all of them, and at /run/local.sock.
start_anchor() {
	# shellcheck disable=SC2034 # for volume.sh
	ANCHOR=unix:/run/local.sock ANCHOR_KEY=/run/local/anchor.pub
	anchor_start /run/local "$ANCHOR" "${@/#/--listen=}"
	anchor=$(</run/local.pid)
	echo "$anchor" >>/run/spawned
}

stop_anchor() {
	anchor_stop /run/local KILL
}

transports() {
	local address block=0

	modprobe vsock_loopback
	start_anchor tcp:127.0.0.1:7000 'tcp:[::1]:7001' vsock:1:7002
	format_volume
	for address in tcp:127.0.0.1:7000 'tcp:[::1]:7001' vsock:1:7002 \
		unix:/run/nobody.sock,tcp:127.0.0.1:7000; do
		ANCHOR=$address open_volume
		[[ $(dmsetup table vault) = *" $address" ]]
		holds $block ''
		put "$address" $((block++)) fsync
		has state=ok
		tell abandon
		close_volume
	done
	open_volume
	holds 2 vsock:1:7002
}

carries() {
	new_volume
	put first 0 fsync
	dd if="$DISK" of=/run/older bs=1M iflag=direct conv=sparse status=none
	put second 0 fsync
	dd if="$DISK" of=/run/old bs=1M iflag=direct conv=sparse status=none
	put third 0 fsync
	has carried_commits=2
	close_volume

	dd if=/run/older of="$DISK" bs=1M oflag=direct status=none
	says rollback open_volume
	dd if=/run/old of="$DISK" bs=1M oflag=direct status=none
	rm /run/old /run/older
	open_volume
	has recovery=carried-commit
	holds 0 third
	crash_volume
	has recovery=clean
}

stops_and_returns() {
	local writer events

	start_anchor tcp:127.0.0.1:7000
	ANCHOR=tcp:127.0.0.1:7000 new_volume
	put old 0 fsync
	events=$(event_number)
	stop_anchor
	spawn put new 1 fsync
	writer=$!
	dmsetup wait vault "$events"
	eventually has state=waiting
	holds 0 old
	put unflushed 2
	says 'No route to host' tell commit wait:1
	kill -0 $writer
	start_anchor tcp:127.0.0.1:7000
	wait $writer
	eventually has state=ok
	crash_volume
	holds 1 new
}

# A flush that waits must not stand in the way of the cure.
moves() {
	local writer table

	start_anchor tcp:127.0.0.1:7000
	ANCHOR=tcp:127.0.0.1:7000 new_volume
	table=$(dmsetup table vault)
	stop_anchor
	spawn put moved 0 fsync
	writer=$!
	eventually has state=waiting
	eventually holds 0 moved
	start_anchor
	swap_table vault "${table/tcp:*/$ANCHOR}" --noflush
	wait $writer
	crash_volume
	holds 0 moved
}

# Freezing is a flush, which waits; the cure must not queue up behind it.
moves_under_suspend() {
	local suspender table

	start_anchor tcp:127.0.0.1:7000
	ANCHOR=tcp:127.0.0.1:7000 new_volume --anchor-heartbeat 0
	table=$(dmsetup table vault)
	mkfs.ext4 -q "$VAULT"
	mount "$VAULT" /mnt
	stop_anchor
	echo moved >/mnt/file
	spawn dmsetup suspend vault
	suspender=$!
	eventually has state=waiting
	start_anchor
	dmsetup reload vault --table "${table/tcp:127.0.0.1:7000/$ANCHOR}"
	wait $suspender
	dmsetup resume --noflush vault
	has state=ok
	umount /mnt
	crash_volume
	mount "$VAULT" /mnt
	[ "$(</mnt/file)" = moved ]
}

# The address stays the same, and means something only in the new namespace.
moves_to_a_namespace() {
	local writer inside

	start_anchor tcp:127.0.0.1:7000
	ANCHOR=tcp:127.0.0.1:7000 new_volume
	mkfs.ext4 -q "$VAULT"
	mount "$VAULT" /mnt
	stop_anchor
	spawn dd of=/mnt/file conv=fsync if=/etc/passwd
	writer=$!
	eventually has state=waiting
	start_anchor
	touch /run/netns
	unshare --net=/run/netns busybox ip link set lo up
	trap 'umount /run/netns' EXIT
	inside=(nsenter --net=/run/netns)
	spawn "${inside[@]}" socat TCP-LISTEN:7000,bind=127.0.0.1,fork "UNIX:${ANCHOR#*:}"
	"${inside[@]}" dmsetup reload vault --table "$(dmsetup table vault)"
	dmsetup resume --noflush vault
	wait $writer
	umount /mnt
	has state=ok
}

# The same register answers at the new address, as after a change that was called off.
detaches() {
	local table reply suspender committer

	start_anchor tcp:127.0.0.1:7000
	ANCHOR=tcp:127.0.0.1:7000 new_volume
	table=$(dmsetup table vault)
	mkfs.ext4 -q "$VAULT"
	mount "$VAULT" /mnt
	tell anchor attach
	reply=$(tell anchor detach)
	[[ $reply =~ ^uuid=$(volume_id)\ register=[0-9a-f]{112}\ ticket=[0-9]+\ mac=[0-9a-f]{64}$ ]]
	has anchor_link=detached
	echo moved >/mnt/file
	spawn dmsetup suspend vault
	suspender=$!
	eventually fails has uncommitted_bytes=0
	[ "$(tell anchor detach)" = "$reply" ]

	dmsetup reload vault --table "${table/tcp:127.0.0.1:7000/unix:/run/anchor.sock}"
	says 'Protocol driver not attached' tell anchor attach wait:1
	has anchor_link=detached
	kill -0 $suspender
	dmsetup reload vault --table "${table/tcp:127.0.0.1:7000/$ANCHOR}"
	tell anchor attach
	wait $suspender
	dmsetup resume --noflush vault
	has state=ok anchor_link=attached
	umount /mnt

	# Neither message may queue up behind the one that waits.
	stop_anchor
	put lost 4000
	spawn tell commit wait:0
	committer=$!
	eventually has state=waiting
	tell anchor detach lost
	start_anchor
	tell anchor attach
	wait $committer
	crash_volume
	holds 4000 lost
}

suspend_gives_up() {
	local suspender

	start_anchor
	new_volume
	put kept 0
	stop_anchor
	spawn dmsetup suspend vault
	suspender=$!
	eventually fails kill -0 $suspender
	wait $suspender
	logged 'vault: writes since the last flush are not committed'
	dmsetup resume vault
	start_anchor
	eventually has state=ok uncommitted_bytes=0
	crash_volume
	holds 0 kept
}

cleared_table() {
	local table

	start_anchor tcp:127.0.0.1:7000
	ANCHOR=tcp:127.0.0.1:7000 new_volume --anchor-heartbeat 1
	table=$(dmsetup table vault)
	stop_anchor
	start_anchor
	eventually has state=waiting
	dmsetup reload vault --table "${table/tcp:127.0.0.1:7000/$ANCHOR}"
	eventually has state=ok
	dmsetup clear vault
	eventually has state=waiting
}

# Opening gives a silent anchor 10 seconds, which is the length of the outage.
no_hung_tasks() {
	local other waiters=()

	start_anchor
	DISK=$MEDIUM_DISK format_volume
	other=$(DISK=$MEDIUM_DISK on_disk table)
	new_volume
	put old 0
	kill -STOP "$anchor"
	spawn tell commit wait:0
	waiters+=($!)
	eventually fails has committed_seq="$(status_of anchored_seq)"
	trap 'sysctl -q kernel.hung_task_timeout_secs=120' EXIT
	sysctl -q kernel.hung_task_check_interval_secs=1 kernel.hung_task_timeout_secs=6
	spawn dmsetup suspend vault
	waiters+=($!)
	says 'No route to host' dmsetup create other --table "$other"
	kill -CONT "$anchor"
	wait "${waiters[@]}"
	has state=ok uncommitted_bytes=0
	fails logged 'blocked for more'
}

forgets_the_volume() {
	start_anchor
	new_volume
	put old 0
	stop_anchor
	rm -r /run/local
	start_anchor
	says 'Protocol driver not attached' tell commit wait:1
	[[ $(dmsetup status vault) = *state=waiting*state_reason=*'not enrolled'* ]]
}

capped() {
	local cap=/sys/module/dm_sealed/parameters/max_anchor_timeout writer

	start_anchor
	new_volume
	stop_anchor
	spawn put new 0 fsync
	writer=$!
	eventually has state=waiting
	fails tee $cap <<<86401
	# shellcheck disable=SC2064 # $cap is gone by then
	trap "echo 0 >$cap" EXIT
	echo 1 >$cap
	fails wait $writer
	has state=read-only
}

times_out() {
	start_anchor
	new_volume --anchor-timeout 1
	put old 0 fsync
	stop_anchor
	fails put new 1 fsync
	has state=read-only
	holds 0 old
	fails put newer 2
}

leaves_during_atomic() {
	start_anchor
	new_volume
	says 'will commit when it returns' sealedctl atomic vault --wait 1 -- sh -c \
		"echo new | dd of=$VAULT bs=4k oflag=direct conv=sync && kill -KILL $anchor"
	start_anchor
	eventually has state=ok uncommitted_bytes=0
	crash_volume
	holds 0 new
}

# Nothing but the heartbeat tells this volume of its rival.
fenced() {
	new_volume --anchor-heartbeat 1
	put old 0 fsync
	dd if="$DISK" of=/run/copy bs=1M iflag=direct conv=sparse
	DISK=/run/copy on_disk restore --batch-mode --accept-unanchored \
		--admin-key "$SHARED/admin.key"
	rm /run/copy
	eventually has state=fenced
	fails get 0
	fails put new 0 fsync
}

scenario "the anchor answers over TCP, IPv6, vsock and a second address" transports
scenario "R39: the anchor mends a disk that lacks a carried commit, and no older one" \
	carries
scenario "flushes wait for an anchor that stops, and go on when it returns" \
	stops_and_returns
scenario "a noflush reload takes waiting flushes to the anchor's new address" moves
scenario "a reload cures a suspend of ext4 that waits for the anchor" \
	moves_under_suspend
slow_scenario "a reload from another network namespace cures ext4's waiting flushes" \
	moves_to_a_namespace
slow_scenario "a detached volume waits, and attaches where its last table says" detaches
scenario "a suspend gives up on an absent anchor, and loses nothing" suspend_gives_up
scenario "a loaded table's addresses serve only until it is cleared" cleared_table
scenario "an outage under a commit, a suspend and an open hangs no task" no_hung_tasks
scenario "an anchor that lacks the volume is not called unreachable" forgets_the_volume
scenario "max_anchor_timeout ends a wait that has begun" capped
scenario "anchor_timeout turns the volume read-only" times_out
scenario "R12: atomic says so if the anchor leaves, and commits when it returns" \
	leaves_during_atomic
scenario "R23: a fenced volume stops serving reads" fenced
