#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

ID=8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d
NEEDED=uuid=$ID,anchor=unix:/absent,anchor-pubkey=/anchor.pub

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export SYSTEMD_SEALEDTAB=$PWD/sealedtab SYSTEMD_FSTAB=$PWD/fstab
	unset SYSTEMD_SCOPE
	mkdir units
}

# generate LINE...: where + stands for the options that every line needs.
generate() {
	printf '%s\n' "${@/+/$NEEDED}" >sealedtab
	rm -rf units/*
	run "$GENERATOR" units
}

# sealedctl gets as far as the missing disk.
both_accept() {
	generate "a /dev/absent /key $1"
	[ "$status$output" = 0 ]
	[ -e units/sealed@a.service ]
	run "$SEALEDCTL" open a --sealedtab sealedtab --uuid $ID
	[[ $status = 4 && $output = *'/dev/absent: No such file'* ]]
}

# both_refuse PATTERN LINE...
both_refuse() {
	generate "${@:2}"
	[[ $status = 1 && $output =~ line\ [0-9]:\ .*$1 ]]
	[ ! -e units/sealed@a.service ]
	run "$SEALEDCTL" open a --sealedtab sealedtab
	[[ $status = 1 && $output =~ line\ [0-9]:\ .*$1 ]]
}

@test "no sealedtab gives no units and no complaint" {
	run "$GENERATOR" units
	[ "$status$output" = 0 ]
	[ -z "$(ls units)" ]
}

@test "units are named as systemd-escape names them" {
	generate 'my-data.1 /dev/disk/by-id/nvme-a_b /key +'
	[ "$status" = 0 ]
	unit=$(systemd-escape --template sealed@.service my-data.1)
	disk=$(systemd-escape --path --suffix device /dev/disk/by-id/nvme-a_b)
	mapping=$(systemd-escape --path --suffix device /dev/mapper/my-data.1)
	grep -Fx "BindsTo=$disk" "units/$unit"
	[ -e "units/$mapping.requires/$unit" ]
	[ -e "units/remote-fs.target.requires/$unit" ]
}

@test "noauto and nofail loosen what the boot waits for" {
	generate 'a /dev/sda /key +,noauto' 'b /dev/sdb /key +,nofail'
	[ "$(echo units/remote-fs.target.*/*)" = units/remote-fs.target.wants/sealed@b.service ]
	grep -x Before=remote-fs.target units/sealed@a.service
	[ "$(grep -cx Before=remote-fs.target units/sealed@b.service)" = 0 ]
}

@test "the line's own wait is not overridden" {
	generate 'a /dev/sda /key +,wait=5' 'b /dev/sdb /key +'
	grep -x 'ExecStart=sealedctl open a' units/sealed@a.service
	grep -x 'ExecStart=sealedctl open b --wait 1d' units/sealed@b.service
}

@test "CRLF, a byte order mark, tabs and comments change nothing" {
	generate 'data UUID=8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d /key +,x-mkfs=ext4'
	mv units clean
	mkdir units
	generate $'\xef\xbb\xbf# volumes\r' $'\r' \
		$'data\tUUID=8B0F3C2E-5D41-4A7B-9C66-0E1F2A3B4C5D \t/key\t+,x-mkfs=ext4 # ours\r'
	[ "$status" = 0 ]
	diff -r clean units
}

@test "a bad line is named by its number, and stops only its own volume" {
	generate 'a /dev/sda /key +' 'b' 'h /dev/sdb /key discard' 'c /dev/sdc key +' \
		'd /dev/sdd /key +,x-mkfs=ext4;reboot' '-e /dev/sde /key +' 'f /dev/sdf /key +' \
		'g /dev/sdg /key +,x-mkfs=ext4,read_only'
	[ "$status" = 1 ]
	[ "${#lines[@]}" = 6 ]
	for line in 2 3 4 5 6 8; do
		[[ $output = *"sealedtab, line $line: "* ]]
	done
	[ "$(echo units/*.service)" = 'units/sealed@a.service units/sealed@f.service' ]
	grep -x BindsTo=dev-sda.device units/sealed@a.service
}

@test "a path stays a path in the unit" {
	generate 'a /srv/a.img /keys/50%\040o\134ff +' 'b /dev/sdb /k\012ExecStart=reboot +'
	grep -Fx 'RequiresMountsFor="/keys/50%% o\\ff"' units/sealed@a.service
	grep -Fx 'RequiresMountsFor="/srv/a.img"' units/sealed@a.service
	[ "$(cat units/*.service | grep -c '^ExecStart=reboot')" = 0 ]
}

@test "a mount without _netdev is pointed out" {
	printf '%s\n' '/dev/mapper/a /a ext4 defaults 0 0' \
		'/dev/mapper/b /b ext4 _netdev 0 0' >fstab
	generate 'a /dev/sda /key +' 'b /dev/sdb /key +'
	[ "${#lines[@]}" = 1 ]
	[[ $output = *"add _netdev"*/dev/mapper/a* ]]
}

@test "crypttab's usual options are taken by the boot and by sealedctl alike" {
	for options in luks,discard,nofail,_netdev tries=3,timeout=2min keyslot=1 \
		timeout=infinity,tries=0 headless=true,read-only nofail,nofail \
		no-read-workqueue,no-write-workqueue x-systemd.device-timeout=0 \
		x-initrd.attach keyfile-offset=512,keyfile-size=32; do
		both_accept "+,$options"
	done
}

@test "a time span may reach one day, in any of systemd's units" {
	for span in 86400 86400s 1440min 1440m 24h 1d 23h60min '23\040hours\04060m' \
		23.5h1800 86400000ms; do
		both_accept "+,wait=$span"
	done
	for span in 86401 1441min 23h61min 23.5h1801 86400001ms 1w 1M 5mins -1 '' \
		1.5 min 18446744073709551615s; do
		both_refuse 'wait: expected seconds' "a /dev/absent /key +,wait=$span"
	done
}

@test "what sealedctl refuses gets no unit, for the same reason" {
	both_refuse 'uuid: expected an id' 'a /dev/absent /key anchor=unix:/a,uuid=1234'
	both_refuse 'anchor: an address is' "a /dev/absent /key uuid=$ID,anchor=host:7400"
	both_refuse 'cipher: there is no such option' 'a /dev/absent /key +,cipher=aes'
	both_refuse 'tries: expected a whole number' 'a /dev/absent /key +,tries=many'
	both_refuse 'given twice' 'a /dev/absent /key +,key-slot=1,keyslot=2'
	both_refuse 'too long' "a LABEL=$(printf '%%%.0s' {1..256}) /key +"
	both_refuse 'choose one of' 'a /dev/absent /key +,panic-on-corruption,restart-on-corruption'
	both_refuse 'x-mkfs takes' 'a /dev/absent /key +,x-mkfs=../sh'
	both_refuse 'needs a key file' 'a /dev/absent none +,headless'
	both_refuse 'a is on line 2 too' 'a /dev/absent /key +' 'a /dev/other /key +'
}

@test "a line that leaves something to the command line gets no unit" {
	generate "a /dev/sda /key uuid=$ID" "b /dev/sdb /key uuid=$ID,anchor=unix:/a,x-mkfs=xfs"
	[[ ${lines[0]} = *'needs uuid= and anchor=' && ${lines[1]} = *'needs anchor-pubkey=' ]]
	[ -z "$(ls units)" ]
}

@test "a label names the link that udev makes, however it is written" {
	disk=$(systemd-escape --path --suffix device '/dev/disk/by-label/my\x20data\x2f1')
	for device in 'LABEL=my\040data/1' 'label=my\x20data\x2f1' 'LABEL="my\040data/1"'; do
		generate "a $device /key +"
		grep -Fx "BindsTo=$disk" units/sealed@a.service
	done
}

@test "x-systemd.device-timeout bounds the wait for the disk" {
	generate 'a /dev/sda /key +,x-systemd.device-timeout=5min'
	grep -x JobRunningTimeoutSec=5min units/dev-sda.device.d/*.conf
}

@test "more than 4096 volumes are refused" {
	seq 4097 >sealedtab
	run "$GENERATOR" units
	[[ $status = 1 && $output = *'too large'* ]]
}

@test "swap and tmp come early, and need no network, key or anchor" {
	generate 'a /dev/sda /dev/urandom swap,discard' 'b /dev/sdb none tmp' \
		'c /dev/sdc - tmp=xfs,sector-size=512,nofail' 'd /dev/sdd none ephemeral,noauto'
	[ "$status$output" = 0 ]
	cd units
	diff - <(sed -n 's/^ExecStart=sealedctl //p' sealed@?.service) <<-END
		provision a -- mkswap /dev/mapper/a
		provision b -- mkfs.ext4 /dev/mapper/b
		provision c -- mkfs.xfs /dev/mapper/c
		open d
	END
	[ "$(echo ./*.target.*/*)" = "$(echo ./sysinit.target.wants/sealed@{a,b,c}.service)" ]
	[ "$(cat sealed@?.service | grep -c 'network\|remote-fs\|urandom')" = 0 ]
}

@test "a line is ephemeral or persistent, and has one source for its key" {
	both_refuse 'anchor is for a persistent volume' 'a /dev/absent none +,swap'
	both_refuse 'draws its own key' 'a /dev/absent /key tmp'
	both_refuse 'choose one of swap and tmp' 'a /dev/absent none swap,tmp=ext4'
	both_refuse 'tmp takes' 'a /dev/absent none tmp=../sh'
	both_refuse 'write none for the key file' 'a /dev/absent /key +,key-command=true'
}

@test "a key from a broker is waited for, and not asked for" {
	generate 'a /dev/sda none +,key-command=/bin/key\040%n' 'b /dev/sdb credential:b +' \
		'c /dev/sdc unix:/run/key.sock +'
	[ "$status$output" = 0 ]
	[ "$(cat units/*.service | grep -cx 'ExecStart=sealedctl open . --wait 1d')" = 3 ]
	grep -Fx 'RequiresMountsFor="/etc/credstore.encrypted"' units/sealed@b.service
	grep -Fx 'RequiresMountsFor="/run/key.sock"' units/sealed@c.service
}
