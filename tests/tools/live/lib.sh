# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the scripts use these variables
#
# For the guests here: ext4 on "vault", a writer that syncs each line, and numbered
# anchors on the second disk. All that a power cut must not take is in $SHARED.
. tests/lib/guest.sh
. tests/kernel/volume.sh

ANCHORS=/run/anchors
MOUNT=/run/vault
ADDRESS=unix:/run/anchor-
OLD_BIN=$REPO/build/released-0.2/build/bin

# In the numbering of interpose.c, the calls that come just after these steps.
MOVE_RETIRED=16
REKEY_HEADER_HALF=8 REKEY_SWAPPED=12

begin() {
	load_sealed && modprobe ext4 && mkdir $ANCHORS $MOUNT || exit
	[ -e "$SHARED/home" ] || mkfs.ext4 -q /dev/nvme1n1 || exit
	mount /dev/nvme1n1 $ANCHORS && mkfifo /run/{never,nudge} && cd "$SHARED" || exit
	rm -f $ANCHORS/*.pid
}

# The number of the volume's anchor, and of the one that it is to move to.
home() {
	echo "$(<home)"
}

next() {
	echo $(($(<home) + 1))
}

# serve NUMBER [OPTION...]
serve() {
	[ -e "$ANCHORS/$1.pid" ] || anchor_start "$ANCHORS/$1" "$ADDRESS$1" "${@:2}"
}

# settle NUMBER: what the user is told to do after a move.
settle() {
	echo "$1" >home
	echo "vault $DISK $KEY uuid=$(volume_id),anchor=$ADDRESS$1" >/etc/sealedtab
}

# towards NUMBER: sets RESCUE and MOVE.
towards() {
	serve "$1"
	RESCUE=(rescue vault --new-anchor "$ADDRESS$1"
		--new-anchor-pubkey "$ANCHORS/$1/anchor.pub" --new-admin-key "$ANCHORS/$1/admin.key")
	MOVE=(move-anchor "${RESCUE[@]:1}" --admin-key "$ANCHORS/$(home)/admin.key")
}

# Follows a move or a rescue to the next anchor.
leave_home() {
	anchor_stop "$ANCHORS/$(home)"
	settle "$(next)"
}

# state_at NUMBER: "retired", "unknown" or the like.
state_at() {
	local text

	text=$(sealed-anchorctl --state "$ANCHORS/$1" show "$(volume_id)" --json 2>&1) || :
	[[ $text =~ \"state\":\ *\"([a-z]+) ]] && echo "${BASH_REMATCH[1]}" || echo unknown
}

new_key() {
	head -c 32 /dev/urandom >"$1"
}

# new_vault [OPTION...]: at the anchor of `home`, mounted and being written.
new_vault() {
	ANCHOR=$ADDRESS$(home) ANCHOR_KEY=$ANCHORS/$(home)/anchor.pub format_volume "$@"
	settle "$(home)"
	sealedctl open vault
	mkfs.ext4 -q $VAULT
	[ -e payload ] || head -c 512K /dev/urandom >payload
	echo 0 >acked
	mount -o sync $VAULT $MOUNT
	cp payload $MOUNT
	: >$MOUNT/log
	start_writer
}

# Neither this nor the writer starts a process, which emulation makes slow.
await() {
	local deadline=$((SECONDS + 120))

	until "$@"; do
		((SECONDS < deadline)) || return
		read -r -t 0.1 <>/run/never || :
	done
}

nudge() {
	echo 1<>/run/nudge
}

write_lines() {
	local line

	line=$(wc -l <$MOUNT/log)
	exec 4<>/run/nudge 5>>$MOUNT/log 6>>"$SHARED/acked"
	until [ -e /run/enough ]; do
		echo $((++line)) >&5 || return
		echo "$line" >&6
		read -r -t 5 -u 4 || :
	done
}

start_writer() {
	rm -f /run/enough
	(
		trap - ERR
		write_lines
	) &>/dev/null &
	echo $! >/run/writer
}

stop_writer() {
	: >/run/enough
	nudge
	await test ! -e "/proc/$(</run/writer)/exe"
}

# Sets `acked` to the last line that the writer saw synced.
count_acked() {
	local -a lines

	mapfile -t lines <"$SHARED/acked"
	acked=${lines[-1]}
}

is_past() {
	count_acked
	((acked > $1))
}

# The writer's flushes complete.
goes_on() {
	count_acked
	nudge
	await is_past "$acked"
	has state=ok anchor_link=attached
}

# Drops all that is in memory, as a power cut does.
crash() {
	tell abandon
	stop_writer
	umount $MOUNT
	dmsetup remove vault
}

# Opens it, and finds each line that the writer saw synced.
come_back() {
	local lines

	sealedctl open vault "$@"
	mount -o sync $VAULT $MOUNT
	cmp payload $MOUNT/payload
	lines=$(wc -l <$MOUNT/log)
	count_acked
	((lines >= acked))
	seq "$lines" | cmp - $MOUNT/log
	start_writer
}

# After a crash in a rescue, the new anchor may not have heard of the volume.
reopen_rescued() {
	leave_home
	sealedctl verify vault || sealedctl restore vault --accept-unanchored \
		--anchor-pubkey "$ANCHORS/$(home)/anchor.pub" --admin-key "$ANCHORS/$(home)/admin.key"
	come_back
}

# In a rekey to new.key, which key opens depends on how far it came.
come_back_with_either() {
	if sealedctl dump "$DISK" -d new.key; then
		come_back -d new.key
	else
		come_back
	fi
}

shut() {
	stop_writer
	umount $MOUNT
	sealedctl close vault
}

# killed_at N ARGUMENT...: before call N of tests/tools/cli/interpose.c.
killed_at() {
	nudge
	KILL_AT=$1 TEAR=${TEAR:-0} LD_PRELOAD=$REPO/build/tests/cli/interpose.so sealedctl "${@:2}"
}

# The writer has a flush that waits.
stalls() {
	nudge
	eventually has state=waiting
}

header() {
	dd if="$DISK" bs=128K count=1 iflag=direct status=none
}

is_rekeying() {
	[[ $(sealedctl dump "$DISK" --json) =~ \"rekeying\":\ *true ]]
}
