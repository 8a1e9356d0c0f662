#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# guest.sh [TASK...]: each command once, under a writer, with its refusals.
. tests/tools/live/lib.sh

reads() {
	local counts

	read -ra counts </sys/block/nvme0n1/stat
	echo $((counts[2] * 512))
}

moves() {
	local before

	towards "$(next)"
	sealed-anchorctl --state "$ANCHORS/$(home)" grant retire "$(volume_id)" >/run/retire
	sealed-anchorctl --state "$ANCHORS/$(next)" grant restore "$(volume_id)" >/run/restore
	before=$(reads)
	exits 137 killed_at "$MOVE_RETIRED" "${MOVE[@]:0:7}" /run/restore --admin-key /run/retire
	[[ $(state_at "$(home)") = retired && $(state_at "$(next)") = unknown ]]
	stalls
	has anchor_link=detached
	says 'retired' sealedctl refresh vault
	sealedctl "${MOVE[@]:0:7}" /run/restore --admin-key /run/retire 2>&1 |
		grep "needs anchor=$ADDRESS$(next)"
	(($(reads) - before < 1 << 20))
	goes_on
	leave_home
}

refreshes() {
	local other

	anchor_stop "$ANCHORS/$(home)"
	# An address that only another namespace reaches.
	unshare --net sleep infinity &
	other=$!
	eventually fails test /proc/"$other"/ns/net -ef /proc/self/ns/net
	nsenter -n -t "$other" busybox ip link set lo up
	echo -e "#!/bin/sh\nexec nsenter -n -t $other sealed-anchord \"\$@\"" >/run/elsewhere
	chmod +x /run/elsewhere
	ANCHORD=/run/elsewhere anchor_start "$ANCHORS/$(home)" tcp:127.0.0.1:7400
	stalls
	says 'is as it was' sealedctl refresh vault --anchor tcp:127.0.0.1:7400
	nsenter -n -t "$other" sealedctl refresh vault --anchor tcp:127.0.0.1:7400 --disk-timeout 20
	goes_on
	[[ $(dmsetup table vault) = *' tcp:127.0.0.1:7400 1 disk_timeout:20' ]]
	anchor_stop "$ANCHORS/$(home)"
	kill "$other"
	serve "$(home)"
	sealedctl refresh vault 2>&1 | grep 'dropping disk_timeout:20'
	goes_on
}

rescues() {
	towards "$(next)"
	says 'is not lost' sealedctl "${RESCUE[@]}"
	anchor_stop "$ANCHORS/$(home)"
	stalls
	sealedctl "${RESCUE[@]}" 2>&1 | grep 'G4 .* G6 .* do not hold until'
	goes_on
	leave_home
}

too_old_to_rekey() {
	local before

	anchor_stop "$ANCHORS/$(home)"
	ANCHORD=$OLD_BIN/sealed-anchord serve "$(next)"
	towards "$(next)"
	sealedctl "${RESCUE[@]}"
	leave_home
	before=$(header | cksum)
	exits 11 sealedctl rekey vault
	[ "$(header | cksum)" = "$before" ]
	goes_on
	anchor_stop "$ANCHORS/$(home)"
	serve "$(home)"
}

rekeys() {
	header >/run/old.header
	cp "$KEY" /run/old.key
	new_key /run/new.key
	# With one copy of the header written, the anchor must still have the old key.
	exits 137 killed_at "$REKEY_HEADER_HALF" rekey vault --new-keyfile /run/new.key
	crash
	come_back
	exits 137 killed_at "$REKEY_SWAPPED" rekey vault --new-keyfile /run/new.key
	says 'wrong key' sealedctl dump "$DISK" -d /run/old.key
	dd if="$DISK" of=/run/image bs=1M iflag=direct status=none
	says 'can forge' sealedctl verify /run/image -d /run/new.key --uuid "$(volume_id)" \
		--accept-unanchored
	sealedctl rekey vault --new-keyfile /run/new.key --json | grep '"lost_bytes": 0'
	fails is_rekeying
	cp /run/new.key "$KEY"
	goes_on
	crash
	dd if="$DISK" of=/run/image bs=1M iflag=direct status=none
	dd if=/run/old.header of=/run/image conv=notrunc status=none
	exits 9 sealedctl verify /run/image -d /run/old.key --uuid "$(volume_id)" \
		--anchor "$ADDRESS$(home)"
	come_back
}

# Another copy is opened while this one is detached, and then retired.
is_fenced() {
	local -a volume=(--uuid "$(volume_id)" --anchor "$ADDRESS$(home)"
		--admin-key "$ANCHORS/$(home)/admin.key")

	towards "$(next)"
	exits 137 killed_at $((MOVE_RETIRED - 1)) "${MOVE[@]}"
	dd if="$DISK" of=/run/image bs=1M iflag=direct status=none
	sealedctl restore /run/image -d "$KEY" --accept-unanchored "${volume[@]}"
	says 'has fenced vault' sealedctl "${RESCUE[@]}"
	sealedctl retire "${volume[@]}"
	says 'must not move' sealedctl "${MOVE[@]}"
	[ "$(state_at "$(next)")" = unknown ]
}

declare -A NAMES=(
	[moves]='R40: a move under a writer, by grants, is killed after the retire and finished'
	[refreshes]='refresh follows the anchor into another namespace while flushes wait'
	[rescues]='R41: a rescue ends the wait for a lost anchor, and only for a lost one'
	[too_old_to_rekey]='R42: an anchor of release 0.2.0 takes a rescue, and makes rekey refuse'
	[rekeys]='R42: a rekey is killed twice and finished, and the old key is then useless'
	[is_fenced]='R41, M3: a copy that was fenced while detached is neither rescued nor moved'
)

begin
echo 1 >home
serve 1
check 'a volume is mounted, and being written' new_vault
[ $# != 0 ] || set -- moves refreshes rescues too_old_to_rekey rekeys is_fenced
for task; do
	check "${NAMES[$task]}" "$task"
done
tell abandon
finish
