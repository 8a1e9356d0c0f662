# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2016,SC2317 # children expand; check calls them
#
# drills-guest.sh before|after the power cut. The volumes are called ext4 and xfs.
. tests/lib/guest.sh
. tests/tools/packaging/readme.sh

export ANCHOR=unix:/run/anchor.sock
declare -A DISKS=([ext4]=/dev/nvme0n1 [xfs]=/dev/nvme1n1)
declare -A IDS=([ext4]=8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d
	[xfs]=3d9a7e10-64c2-4f58-8b13-5a6b7c8d9e0f)

guide() {
	readme_block "$1" "$REPO/docs/guide/operations.md"
}

follow() {
	local commands

	commands=$(cat)
	bash -e -c "${commands:?}"
}

# write_files FOLDER TEXT: thirty, each of them synced.
write_files() {
	for i in {1..30}; do
		echo "$2 $i" >"$1/$2.$i"
	done
	sync "$1/$2".*
}

has_files() {
	diff <(cat "$1/$2".{1..30}) <(printf "$2 %s\n" {1..30})
}

# In the background, since no signal ends a write to a frozen filesystem.
is_thawed() {
	local file=$1/thawed.$RANDOM

	touch "$file" &
	eventually test -e "$file"
}

make_volumes() {
	sealedctl provision ext4 -- mkfs.ext4 -q /dev/mapper/ext4
	sealedctl format xfs --label golden
	exits 1 sealedctl import "$SHARED/xfs.plain" xfs 2>message
	grep -- '--sector-size 512' message
	sealedctl import "$SHARED/xfs.plain" xfs --sector-size 512
	sealedctl open xfs
	[ "$(blockdev --getss /dev/mapper/{ext4,xfs} | xargs)" = '4096 512' ]
	sealedctl status xfs --json | jq -e '.sector_size == 512'
	mkdir ext4 xfs
	mount /dev/mapper/ext4 ext4
	mount /dev/mapper/xfs xfs
}

# drill NAME TEXT [OPTION]: leaves the backup mounted.
drill() {
	local options=ro,norecovery

	[ "$1" = ext4 ] || options+=,nouuid
	write_files "$1" "$2"
	sealedctl backup "$1" "${@:3}" -- dd if="${DISKS[$1]}" of=backup.img bs=1M >data.evidence
	guide 'open backup.img drill' | sed "s/-o ro,norecovery/-o $options/" | follow
}

end_drill() {
	umount drill
	sealedctl close drill
}

drill_shows_all() {
	drill "$1" frozen
	has_files drill frozen
	end_drill
	is_thawed "$1"
}

drill_needs_the_freeze() {
	drill xfs synced --no-freeze
	fails has_files drill synced
	end_drill
}

only_xfs_thaws_at_the_cut() {
	sealedctl backup xfs -- touch xfs/early
	sealedctl backup ext4 -- sh -c 'fsfreeze -f ext4 2>&1 | grep busy'
}

thaws_whatever_kills() {
	fails setsid -w sealedctl backup ext4 -- sh -c 'touch ran; kill -9 0'
	rm ran
	is_thawed ext4
	mount -t cgroup2 none /sys/fs/cgroup
	mkdir /sys/fs/cgroup/job
	exits 137 sh -c 'cd /sys/fs/cgroup/job && echo 0 >cgroup.procs &&
		exec sealedctl backup ext4 -- sh -c "echo 1 >cgroup.kill"'
	is_thawed ext4
	exits 127 sealedctl backup ext4 -- no-such-program
	is_thawed ext4
}

spares_its_own_log() {
	sealedctl backup ext4 -- echo chatter 2>ext4/log
	grep 'not freezing' ext4/log
	grep chatter ext4/log
}

leaves_anothers_freeze() {
	fsfreeze -f ext4
	sealedctl backup ext4 -- true 2>message
	grep 'frozen already' message
	fsfreeze -u ext4
}

freezes_the_stack_and_no_more() {
	truncate -s 8M xfs/inner.img
	mkfs.ext4 -q xfs/inner.img
	mkdir inner
	mount xfs/inner.img inner
	sealedctl backup xfs -- sh -c 'fsfreeze -f inner 2>&1 | grep busy'
	is_thawed inner
	mount --bind ext4 inner
	sealedctl backup xfs -- touch ext4/not-frozen 2>message
	grep 'loop.* is in use, but not mounted where' message
	umount inner inner
	rm xfs/inner.img
}

nests() {
	sealedctl backup ext4 -- sealedctl backup xfs -- true
	sealedctl backup xfs -- sealedctl backup ext4 -- true
}

golden() {
	local id

	umount xfs
	sealedctl close xfs
	dd if="${DISKS[xfs]}" of=golden.img bs=1M
	cp data.key golden.key
	guide 'evidence golden.img' | GOLDEN_ID=${IDS[xfs]} follow
	for n in 2 3; do
		id=${IDS[xfs]/3/$((n + 4))}
		guide 'clone golden.img' | DISK=/dev/nvme${n}n1 ID=$id follow
		[ "$(blkid -p -o value -s LABEL /dev/nvme${n}n1)" = golden ]
		sealedctl open /dev/nvme${n}n1 copy$n --uuid "$id" -d "$id.key" --anchor $ANCHOR
		mkdir copy$n
		mount -o nouuid /dev/mapper/copy$n copy$n
		has_files copy$n frozen
	done
	write_files copy2 own
	write_files copy3 own
	umount copy2 copy3
	sealedctl close copy2
	sealedctl close copy3
	sealedctl open xfs
	mount /dev/mapper/xfs xfs
}

readme_trial() {
	readme_block --ephemeral "$REPO/README.md" | follow
	rm scratch.img
}

open_scratch() {
	sealedctl open --ephemeral /dev/nvme4n1 scratch "$@"
}

scratch_is_kept_up() {
	open_scratch --label local --spare 20%
	dd if=/dev/zero of=/dev/mapper/scratch bs=1M count=4 oflag=direct
	sealedctl scrub scratch
	sealedctl defrag scratch
	sealedctl resize scratch --spare 10%
	sealedctl commit scratch
	exits 5 open_scratch
	exits 125 sealedctl atomic scratch -- true
}

survived() {
	sealedctl open "$1"
	mkdir "$1"
	mount "/dev/mapper/$1" "$1"
	has_files "$1" last
}

scratch_is_new() {
	open_scratch
	cmp -n 8M /dev/mapper/scratch /dev/zero
	[ "$(blkid -p -o value -s LABEL /dev/nvme4n1)" = local ]
}

mkdir -p /run/drills/drill && cd /run/drills || exit
load_sealed && modprobe -a ext4 xfs loop || exit
printf %032d 7 >data.key
for name in ext4 xfs; do
	echo "$name ${DISKS[$name]} $PWD/data.key uuid=${IDS[$name]},anchor=$ANCHOR,anchor-pubkey=$SHARED/anchor.pub"
done >/etc/sealedtab

if [ "$1" = after ]; then
	check 'after a power cut inside backup, ext4 has its files' survived ext4
	check 'so has XFS, on the 512-byte sectors that its volume remembers' survived xfs
	check 'and the ephemeral volume opens empty, with its label' scratch_is_new
	finish
fi
check 'an XFS of 512-byte sectors is imported with the flag that import names' make_volumes
[ $failures = 0 ] || finish
check "the guide's drill shows 30 of 30 synced files on ext4" drill_shows_all ext4
check 'and on XFS' drill_shows_all xfs
check 'without the freeze it does not' drill_needs_the_freeze
check 'XFS thaws at the cut, and ext4 at the end' only_xfs_thaws_at_the_cut
check 'a killed process group or control group leaves nothing frozen' thaws_whatever_kills
check "the filesystem that takes the messages is not frozen" spares_its_own_log
check "somebody else's freeze stays" leaves_anothers_freeze
check 'what is stacked on the volume freezes, and what covers its folder does not' freezes_the_stack_and_no_more
check 'backups nest' nests
check "the guide's golden image gives two volumes that fence nobody" golden
check "the README's quickest trial works" readme_trial
check 'an ephemeral volume takes the commands that make sense for it' scratch_is_kept_up
write_files ext4 last
write_files xfs last
while :; do
	dd if=/dev/urandom of=/dev/mapper/scratch bs=1M count=8 oflag=direct status=none
done &
sealedctl backup ext4 -- sealedctl backup xfs -- sh -c 'echo "# the power may go"; sleep 600'
