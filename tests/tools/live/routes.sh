#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Under the monitor: volumes come to the enclave's route, change keys there, and leave.
# A boot of the monitor serves one anchor, which is number 2.
. tests/tools/live/lib.sh
. tests/lib/enclave/service.sh

TO_ENCLAVE=(--new-anchor "$ENCLAVE" --new-anchor-pubkey "$ANCHORS/2/enclave.pub"
	--new-admin-key "$ANCHORS/2/admin.key")

provision() {
	insmod "$MODULES/esgx.ko"
	serve 2 --allow-development-platform
	start_enclaved "${ADDRESS}2"
	eventually grep provisioned /run/enclaved.log
}

settle_at_enclave() {
	settle 2
	sed -i "s|${ADDRESS}2|$ENCLAVE|" /etc/sealedtab
	goes_on
	sealedctl quote vault --nonce 00
}

moves_in() {
	local -a move=(move-anchor vault --admin-key "$ANCHORS/1/admin.key")

	says 'denied' sealedctl "${move[@]}" "${TO_ENCLAVE[@]:0:5}" "$ANCHORS/1/admin.key"
	exits 137 killed_at "$MOVE_RETIRED" "${move[@]}" "${TO_ENCLAVE[@]}"
	sealedctl "${move[@]}" "${TO_ENCLAVE[@]}"
	settle_at_enclave
}

rekeys() {
	exits 137 killed_at "$REKEY_SWAPPED" rekey vault
	sealedctl rekey vault
	goes_on
	crash
	come_back
}

moves_out() {
	towards 3
	exits 137 killed_at "$MOVE_RETIRED" "${MOVE[@]}"
	crash
	sealedctl "${MOVE[@]}"
	settle 3
	come_back
	goes_on
}

is_rescued_in_and_out() {
	shut
	new_vault
	anchor_stop "$ANCHORS/3"
	sealedctl rescue vault "${TO_ENCLAVE[@]}"
	settle_at_enclave
	stop_enclaved
	towards 4
	sealedctl "${RESCUE[@]}"
	settle 4
	goes_on
	crash
	come_back
}

begin
echo 1 >home
serve 1
check 'the enclave is provisioned' provision
check 'a volume is mounted, and being written' new_vault
check "it moves to the enclave's route" moves_in
check 'it is rekeyed there' rekeys
check 'it moves back to the direct route, across a crash' moves_out
check "another is rescued to the enclave's route, and from it" is_rescued_in_and_out
finish
