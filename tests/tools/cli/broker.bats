#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Keys from a program, a socket or a credential.
# shellcheck disable=SC2119,SC2016 # optional arguments; the key command expands

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# opens OPTION...
opens() {
	sealedctl verify disk "${VOLUME[@]:0:4}" "$@"
}

# serve_key REFUSALS: hangs up so often, then serves once. It logs peers' names.
serve_key() {
	python3 - "$1" <<-'END' 3>&- &
		import os, socket, sys
		server = socket.socket(socket.AF_UNIX)
		server.settimeout(120)
		server.bind("new.sock")
		server.listen()
		os.rename("new.sock", "key.sock")
		for answer in [b""] * int(sys.argv[1]) + [open("key", "rb").read()]:
		    client, name = server.accept()
		    open("peer", "wb").write(name)
		    client.sendall(answer)
		    client.close()
	END
}

@test "a command's output is the key, byte for byte" {
	sealedctl format disk "${NEW[@]:0:4}" "${NEW[@]:6}" --key-command 'cat key'
	opens -d key
	opens --key-command 'printf abc; cat key; echo' --keyfile-offset 3 --keyfile-size 32
	exits 2 'final newline counts' opens --key-command 'cat key; echo' --wait 600
	exits 1 'choose one of' opens --key-command 'cat key' -d key
	make_plain
	sealedctl import - disk "${VOLUME[@]:0:4}" --key-command 'cat key -' <plain
	holds_plain disk "${VOLUME[@]}"
}

@test "broker: what a failed command printed is never a key" {
	local new=(format disk "${NEW[@]:0:4}" "${NEW[@]:6}" --key-command)

	refuses 2 'exited with 3; if it is not ready yet, give --wait' "${new[@]}" 'cat key; exit 3'
	refuses 2 'exited with 137' "${new[@]}" 'cat key; kill -9 $$'
	refuses 2 'answer was empty' "${new[@]}" 'false | cat'
	refuses 2 'exited with 127$' "${new[@]}" no-such-program --wait 1d
	refuses 1 'larger than 8 MiB' "${new[@]}" 'cat /dev/zero'
}

@test "a command is run again within --wait, and ended if it hangs" {
	format
	exits 0 'waiting for the key command: it exited with 1' opens --wait 600 \
		--key-command 'echo junk >>tries; [ $(wc -l <tries) = 3 ] && cat key || ! cat tries'
	exits 2 'timed out' opens --wait 1 --key-command 'flock busy sleep 600 | cat'
	flock -w 60 busy true
}

@test "sealedtab's command learns the name, and the command line wins over it" {
	mv key data.key
	printf '%s\n' "data $PWD/disk none uuid=$ID,anchor=$ANCHOR,headless,key-command=cat\\040\$SEALED_NAME.key" >tab
	sealedctl format data --sealedtab tab --anchor-pubkey "$STATE/anchor.pub"
	opens -d data.key
	exits 2 'wrong key' sealedctl verify data --sealedtab tab -d other.key
	sed -i 's/none\(.*\),key-command.*/other.key\1/' tab
	sealedctl verify data --sealedtab tab --key-command 'cat data.key'
}

@test "a socket is asked as crypttab's is, and again within --wait" {
	format
	exits 2 'key.sock gave no key: No such file' opens -d unix:key.sock
	serve_key 2
	echo "data $PWD/disk unix:key.sock uuid=$ID,anchor=$ANCHOR,wait=2min" >tab
	sealedctl verify data --sealedtab tab
	wait $!
	tr '\0' @ <peer | grep -Ex '@[0-9a-f]+/cryptsetup/data'
	exits 2 'key.sock gave no key: Connection refused' opens -d key.sock
	serve_key 0
	opens -d key.sock --wait 120
	wait $!
}

@test "a credential is the service's own, if it has one" {
	format
	export CREDENTIALS_DIRECTORY=$PWD
	opens -d credential:key
	exits 1 'credstore.encrypted/sealed-absent: No such file' opens -d credential:sealed-absent
	exits 1 'no path' opens -d credential:../key
}
