#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# fetch-kernel.sh SERIES DIR: unpacks a kernel of Debian's and its headers into
# DIR. SERIES is 6.1, 6.12, or "newest" for the latest in Debian 13's backports.
# It installs nothing and needs no root.
#
#   DIR/release    what `uname -r` prints
#   DIR/build      the folder to build modules against
#   DIR/vmlinuz    the kernel as Debian ships it
#   DIR/vmlinux    the same, decompressed
#   DIR/modules    its modules
#   DIR/usr        for "newest", Debian 13's compiler too: see with-usr.sh
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

series=$1
dir=$(realpath -m "$2")
flavour=$series-amd64
[ "$series" != 6.1 ] || flavour=amd64

# depends PACKAGE PATTERN
depends() {
	apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -E "$2"
}

unpack() {
	local headers package

	headers=$(depends "linux-headers-$flavour" ^linux-headers) || {
		echo "apt does not know linux-headers-$flavour: enable" \
			"bookworm-security and run apt-get update" >&2
		exit 1
	}
	release=${headers#linux-headers-}
	echo "  FETCH   Linux $release"
	# shellcheck disable=SC2046 # one word per package
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$headers" \
		"linux-image-$release" \
		$(depends "$headers" '^linux-(kbuild|headers)')
	for package in *.deb; do
		dpkg-deb -x "$package" .
		rm "$package"
	done
	mv "boot/vmlinuz-$release" vmlinuz
}

unpack_newest() {
	local mirror packages=(linux-headers-amd64 linux-image-amd64 make bash dash
		binutils coreutils diffutils findutils grep mawk sed
		tiny-initramfs) # or else the image would bring dracut and systemd

	# shellcheck disable=SC2016 # apt's variable
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	echo "  FETCH   Linux from trixie-backports"
	mmdebstrap --quiet --variant=extract --include="${packages[*]}" \
		--aptopt='APT::Default-Release "trixie-backports"' trixie - \
		"deb $mirror trixie main" "deb $mirror trixie-backports main" |
		tar -x --exclude=./usr/share ./usr ./lib
	ln -s mawk usr/bin/awk
	release=$(ls lib/modules)
	mv "lib/modules/$release/vmlinuz" vmlinuz
}

relocate_headers() {
	ln -s "usr/src/linux-headers-$release" build
	sed -Ei "s|([ =])/usr/src/|\1$dir/usr/src/|" build/Makefile
	# Without this file Kbuild spends no time on BTF.
	rm -f build/vmlinux
}

# An emulated guest takes seconds to decompress its kernel.
decompress_kernel() {
	local sectors offset length payload

	sectors=$(od -An -tu1 -j $((0x1f1)) -N1 vmlinuz)
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 vmlinuz)
	payload=$(((sectors + 1) * 512 + offset))
	# The payload's last four bytes are its size.
	dd if=vmlinuz of=payload iflag=skip_bytes,count_bytes bs=1M \
		skip=$payload count=$((length - 4)) status=none
	zstd -qdc payload >vmlinux
	rm payload
}

# The same goes for its modules, and for checking their signatures and BTF.
prepare_modules() {
	ln -s "lib/modules/$release" modules
	rm -rf modules/kernel/{sound,net/{netfilter,bluetooth,wireless}}
	find modules/kernel/drivers -mindepth 1 -maxdepth 1 \
		! -name block ! -name char ! -name dax ! -name firmware \
		! -name md ! -name net ! -name nvme ! -name vhost ! -name virt \
		! -name virtio -exec rm -rf {} +
	find modules/kernel/drivers/net -type f ! -name 'virtio_net.*' \
		! -name 'net_failover.*' -delete
	find modules/ -name '*.ko.xz' -exec xz -d {} +
	find modules/ -name '*.ko' -exec strip -g -R .BTF -R .BTF.base {} +
	depmod -b . "$release"
}

rm -rf "$dir"
mkdir -p "$dir"
cd "$dir"
if [ "$series" = newest ]; then
	unpack_newest
else
	unpack
fi
relocate_headers
decompress_kernel
prepare_modules
echo "$release" >release
