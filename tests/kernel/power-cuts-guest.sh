# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# power-cuts-guest.sh load|check KEYS SECTOR_SIZE: checks that Redis has the first
# KEYS keys, and then loads the volume until the power goes, or checks fio's file.
# Anything that it prints but "opening" and "OK" is a failure.
set -e -o pipefail
. tests/lib/guest.sh
. tests/kernel/volume.sh
. tests/kernel/redis.sh

sector=$3

blocks() {
	fio_verified /mnt/fio 1M --bsrange="$sector-$sector" "$@" >/dev/null
}

load_sealed
if [ ! -e "$UUID_FILE" ]; then
	format_volume --sector-size "$sector" >/run/log 2>&1
	open_volume >/run/log
	mkfs.ext4 -q -b $((sector == 512 ? 1024 : 4096)) "$VAULT" 2>/run/log
	mount "$VAULT" /mnt
	blocks --do_verify=0 --end_fsync=1
else
	echo opening
	open_volume >/run/log
	mount "$VAULT" /mnt
fi
start_redis >/dev/null
redis_has_keys "$2"
if [ "$1" = check ]; then
	blocks --rw=read
	exit
fi

# fio runs this once it has loaded, which takes long. Polling would cost as much.
mkfifo /run/started
cd /run
blocks --do_verify=0 --time_based --runtime=600 --fsync=64 --randrepeat=0 \
	--exec_prerun='sh -c "echo >/run/started"' &
read -r </run/started
feed_redis $(($2 + 1))
