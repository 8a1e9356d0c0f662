#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2317 # children expand; check calls the functions
#
# In the guest: from provision to retire. Each step builds on the one before.
. tests/lib/guest.sh

ID=8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d
COPY_ID=3d9a7e10-64c2-4f58-8b13-5a6b7c8d9e0f
SIDE_ID=5c1e9d42-7b30-4a86-b2f4-90d3e6a8c715
# The guest's own, so that the guest can stop it.
ANCHOR=unix:/run/own.sock
# A linear mapping, since it can grow.
DISK=/dev/mapper/home
DATA=/dev/mapper/data

size_disk() {
	dmsetup "$1" home --table "0 $(($2 * 2048)) linear /dev/nvme0n1 0"
	dmsetup resume home
}

field() {
	sealedctl status data | awk -v key="$1:" '$1 == key { print $2 }'
}

# says CODE PATTERN COMMAND...
says() {
	exits "$1" "${@:3}" 2>message && grep -q -- "$2" message
}

state_is() {
	[ "$(field state)" = "$1" ]
}

# shows_files DEVICE [OPTION]: it has what `fill` wrote.
shows_files() {
	mount ${2:+-o "$2"} "$1" mnt
	cmp payload mnt/payload
	umount mnt
}

reopen() {
	umount mnt
	sealedctl close data
	sealedctl open data
	mount "$DATA" mnt
}

first_boot() {
	exits 7 sealedctl provision data --wait 120 -- sh -c "echo half >$DATA; exit 7"
	exits 4 sealedctl status data
	exits 137 sealedctl provision data -- \
		sh -c "echo half | dd of=$DATA conv=fsync; kill -9 \$PPID"
	sealedctl provision data -- sh -c "cmp -n 4096 $DATA /dev/zero && mkfs.ext4 -q $DATA"
	sealedctl provision data -- false
}

# The second run begins while the first is inside its command.
overlap() {
	local first run=(provision side.img side --uuid "$SIDE_ID" --anchor "$ANCHOR" -d key)

	truncate -s 32M side.img
	mkfifo go
	sealedctl "${run[@]}" --anchor-pubkey <(cat anchor/anchor.pub) -- \
		sh -c 'touch begun; read -r _ <go; mkfs.ext4 -q /dev/mapper/side' &
	first=$!
	eventually test -e begun
	sealedctl "${run[@]}" --anchor-pubkey anchor/anchor.pub -- false &
	eventually grep -q -- '-> OFDLCK' /proc/locks
	echo >go
	wait "$first"
	wait $!
}

later_boots() {
	dd if="$DATA" of=superblock bs=4K count=1
	dd if=/dev/zero of="$DATA" bs=4K count=1 conv=fsync
	sealedctl close data
	sealedctl provision data -- false
	dd if=superblock of="$DATA" conv=fsync
	sealedctl close data
	blockdev --setro "$DISK"
	exits 2 sealedctl open data
	sealedctl open data --readonly
	sealedctl close data
	blockdev --setrw "$DISK"
	exits 6 sealedctl provision /dev/nvme1n1 data --force -- false
	cmp -n 1M /dev/nvme1n1 /dev/zero
	# As an open that was killed leaves it.
	dmsetup create data --notable --uuid "SEALED-$ID-data"
	sealedctl table data | dmsetup reload data
	sealedctl open data
	exits 5 sealedctl open "$DISK" twin --uuid "$ID" --anchor "$ANCHOR" -d key
}

fill() {
	mount "$DATA" mnt
	cp payload mnt
	sync
	sealedctl commit data
	sealedctl status data --json | jq -e --arg id "$ID" '
		.state == "ok" and .state_reason == "" and .uuid == $id and
		.atomic_active == false and .anchored_seq > 0 and
		([.root, .recovery] | all(type == "string")) and
		([.size_bytes, .free_bytes, .writer_epoch, .uncommitted_bytes,
		  .evictions, .forced_commits, .auth_failures, .queue_entries,
		  .memory_bytes, .committed_seq, .commit_latency_us[],
		  .anchor_latency_us[]] | length == 14 and all(type == "number"))'
	sealedctl status data --prometheus >metrics
	grep -qx "sealed_state{name=\"data\",uuid=\"$ID\",state=\"ok\"} 1" metrics
	grep -q '^sealed_commit_latency_seconds{.*quantile="0.99"} ' metrics
	grep -q '^sealed_auth_failures_total{.*} 0$' metrics
	fails grep -Ev '^(# TYPE \w+ \w+|\w+\{[^ ]*\} [0-9.]+)$' metrics
	grep -o '\bsealed_[a-z_]*' "$REPO/docs/guide/operations.md" |
		while read -r alert; do
			grep -q "^$alert{" metrics
		done
	exits 4 sealedctl status data --uuid "$COPY_ID"
	exits 4 sealedctl close home
}

transactions() {
	sealedctl atomic data -- sh -c 'echo 1 >mnt/a; sync; echo 1 >mnt/b'
	sealedctl atomic data -- sh -c '
		sealedctl atomic data -- true; [ $? = 125 ] || exit 1
		sealedctl commit data; [ $? = 5 ]'
	exits 127 sealedctl atomic data -- no-such-program
	exits 3 sealedctl atomic data -- sh -c 'echo 2 >mnt/a; sync; exit 3'
	state_is failed
	reopen
	[ "$(cat mnt/a mnt/b)" = $'1\n1' ]
	exits 143 sealedctl atomic data -- \
		sh -c 'trap "" TERM; echo 2 >mnt/b; kill $PPID; sync'
	reopen
	[ "$(cat mnt/a mnt/b)" = $'1\n1' ]
}

outage() {
	local writer

	anchor_stop anchor
	dd if=payload of=mnt/late bs=4K count=1 conv=fsync &
	writer=$!
	eventually state_is waiting
	eventually exits 8 sealedctl commit data --wait 1
	anchor_start anchor "$ANCHOR"
	wait "$writer"
	eventually state_is ok
}

forgotten() {
	anchor_stop anchor
	anchor_start empty "$ANCHOR"
	dd if=payload of=mnt/late bs=4K count=1 conv=notrunc oflag=direct
	eventually says 9 'not enrolled' sealedctl close data --wait 2
	anchor_stop empty
	anchor_start anchor "$ANCHOR"
	eventually sealedctl commit data
}

grow() {
	local before

	before=$(blockdev --getsize64 "$DATA")
	size_disk reload 64
	# As a resize that was killed before it reloaded the table leaves it.
	dmsetup message data 0 resize
	sealedctl resize data --on-spare-full commit
	[ "$(blockdev --getsize64 "$DATA")" -gt "$before" ]
	[ "$(field on_spare_full)" = commit ]
	exits 1 sealedctl resize data --spare 48M
	resize2fs "$DATA"
	reopen
}

change_keys() {
	sealedctl add-key data --new-keyfile new.key
	sealedctl dump "$DISK" -d new.key
	sealedctl remove-key "$DISK" -d new.key
}

back_up() {
	exits 9 sealedctl backup data -- sh -c "cat $DISK >/dev/null; exit 9" >proof
	exits 137 sealedctl backup data -- sh -c 'kill -9 $PPID' >>proof
	[ ! -s proof ]
	# In the background, since no signal ends a write to a frozen filesystem.
	echo monday >mnt/day &
	eventually grep -qs monday mnt/day
	sealedctl backup data -- sh -c "echo chatter; cp $DISK backup.img" >proof
	[ "$(wc -l <proof)" = 1 ]
	echo tuesday >mnt/day
	sync
}

nested_backup() {
	mkdir side
	mount /dev/mapper/side side
	sealedctl backup data --no-freeze -- sh -c '
		echo held >mnt/dirty && echo fresh >side/file
		sealedctl backup side -- cp side.img side.copy >side.proof &
		timeout 100 tail --pid=$! -f /dev/null && wait $!'
	umount side
	sealedctl close side
	sealedctl export side.copy side.plain --expect side.proof -d key
	mount side.plain side
	[ "$(cat side/file)" = fresh ]
	umount side
}

descriptors() {
	[ "$(sealedctl backup data -- ls /proc/self/fd 2>&1 >/dev/null 7<key)" = "$(ls /proc/self/fd 7<key)" ]
}

short_of_memory() {
	mount -t cgroup2 none /sys/fs/cgroup
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p /sys/fs/cgroup/small/inner
	echo 64M >/sys/fs/cgroup/small/memory.max
	echo "$BASHPID" >/sys/fs/cgroup/small/inner/cgroup.procs
	echo passphrase | says 3 'lower --pbkdf-memory' sealedctl add-key side.img -d key
	echo passphrase | sealedctl add-key side.img -d key --pbkdf-memory 8M
}

drill() {
	sealedctl open backup.img drill --readonly --expect proof -d key
	dumpe2fs -h /dev/mapper/drill | fails grep needs_recovery
	shows_files /dev/mapper/drill ro
	sealedctl close drill
	echo wednesday >mnt/day
	umount mnt
	state_is ok
	sealedctl close data
}

refuse_rollback() {
	dd if=backup.img of="$DISK" bs=1M conv=fsync
	exits 6 sealedctl open data
	exits 6 sealedctl provision data -- false
	[ ! -e "$DATA" ]
}

restore() {
	sealedctl restore data --expect proof --admin-key anchor/admin.key
	sealedctl table data --allow-discards --cache-mb 8 | dmsetup create data
	dmsetup table data | grep allow_discards | grep -q cache_mb:8
	mount "$DATA" mnt
	[ "$(cat mnt/day)" = monday ]
	umount mnt
	sealedctl close data
}

clone() {
	sealedctl clone data /dev/nvme1n1 --new-uuid "$COPY_ID" --new-keyfile new.key
	sealedctl open /dev/nvme1n1 copy --uuid "$COPY_ID" --anchor "$ANCHOR" -d new.key
	shows_files /dev/mapper/copy
}

scrub() {
	sealedctl scrub copy --json |
		jq -e '.complete and .bad_bytes == 0 and .checked_bytes > 2097152'
	# Some of this lands in the part of the disk that is then zeroed.
	dd if=/dev/zero of=/dev/mapper/copy bs=1M count=16 oflag=direct
	sealedctl commit copy
	dd if=/dev/zero of=/dev/nvme1n1 bs=1M seek=16 count=48 oflag=direct
	exits 7 sealedctl scrub copy --rate 0 >findings
	grep -q '^bad_range: [0-9]*+[0-9]*$' findings
	sealedctl close copy --abandon
}

retire() {
	sealedctl open data
	sealedctl retire --uuid "$ID" --anchor "$ANCHOR" --admin-key anchor/admin.key
	eventually state_is fenced
	sealedctl close data
	exits 10 sealedctl open data
	exits 10 sealedctl provision data -- false
}

migrate() {
	local id

	cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 /dev/nvme2n1 key
	cryptsetup open -d key /dev/nvme2n1 old
	cryptsetup resize --size 16384 old
	mkfs.ext4 -q -b 4096 /dev/mapper/old
	mount /dev/mapper/old mnt
	cp payload mnt
	truncate -s 32M moved.img
	id=$(sealedctl format moved.img -d key --anchor "$ANCHOR" --anchor-pubkey anchor/anchor.pub |
		awk '/^uuid:/ { print $2 }')
	set -- --uuid "$id" --anchor "$ANCHOR" -d key
	exits 5 sealedctl import /dev/mapper/old moved.img "$@"
	umount mnt
	sealedctl import /dev/mapper/old moved.img "$@"
	cryptsetup close old
	sealedctl open moved.img moved "$@"
	exits 5 sealedctl verify moved.img "$@"
	shows_files /dev/mapper/moved
	sealedctl close moved
	eventually sealedctl export moved.img plain.img "$@"
	exits 5 sealedctl export moved.img /dev/nvme2n1 "$@"
	sealedctl export moved.img /dev/nvme2n1 "$@" --force
	cmp -n "$(stat -c %s plain.img)" plain.img /dev/nvme2n1
}

ephemeral() {
	local scratch=/dev/mapper/scratch

	exits 5 sealedctl open --ephemeral /dev/nvme1n1 scratch
	wipefs -aq /dev/nvme1n1
	exits 7 sealedctl provision --ephemeral /dev/nvme1n1 scratch -- sh -c "cp payload $scratch; exit 7"
	sealedctl open --ephemeral /dev/nvme1n1 scratch --sector-size 512
	cmp -n 2M "$scratch" /dev/zero
	sealedctl status scratch --json | jq -e '.ephemeral == true and .sector_size == 512'
	says 125 'is ephemeral' sealedctl backup scratch -- true
	sealedctl close scratch
}

library() {
	local id

	truncate -s 32M example.img
	id=$("$REPO/build/tests/library/commit" example.img key "$ANCHOR" anchor/anchor.pub)
	[ ! -e /dev/mapper/example ]
	eventually sealedctl export example.img example.plain --uuid "$id" --anchor "$ANCHOR" -d key
	[ "$(head -c 5 example.plain)" = hello ]
	sealedctl dump example.img -d key --json | jq -e '.written'
}

mkdir -p /run/life/mnt && cd /run/life || exit
load_sealed && modprobe -a ext4 loop dm-crypt xts && size_disk create 40 || exit
anchor_start anchor "$ANCHOR" || exit
head -c 32 /dev/urandom >key
head -c 32 /dev/urandom >new.key
head -c 2M /dev/urandom >payload
echo "data $DISK $PWD/key uuid=$ID,anchor=$ANCHOR,anchor-pubkey=$PWD/anchor/anchor.pub,anchor-heartbeat=1" \
	>/etc/sealedtab

check 'G5: provision finishes a first boot whose mkfs failed or was killed' first_boot
check 'of two overlapping provisions, the second waits and finds the work done' overlap
check 'R24: provision runs no mkfs on a damaged filesystem or a blank disk' later_boots
check 'the volume fills, and status reports it as JSON and as every metric that has an alert' fill
check 'R12: atomic commits a command whole, and nothing of one that fails' transactions
check 'flushes wait out an outage, while status answers' outage
check 'close tells an anchor that lost the volume from one that is away' forgotten
check 'resize grows the mounted volume' grow
check 'key slots change while the volume is open' change_keys
check 'R26: backup prints evidence alone and only after success, and thaws even if killed' back_up
check 'a backup inside that of another volume syncs its own filesystem alone' nested_backup
check "backup's command gets the caller's descriptors and no others" descriptors
check 'a key slot that would outgrow the cgroup exits 3' short_of_memory
check 'R22: a drill finds the backup clean, and does not fence production' drill
check 'G4: the backup is refused as a rollback' refuse_rollback
check 'restore anchors the backup on purpose' restore
check 'a clone opens with its new id and key' clone
check 'scrub passes a whole volume, and lists spoiled blocks' scrub
check 'R23: retire fences the open volume, and ends its id' retire
check 'an open LUKS mapping is imported, and exported to a device' migrate
check 'R46: an ephemeral volume takes only a blank disk or its own, and is new each time' ephemeral
check "libsealed's example formats, opens, commits and closes" library
finish
