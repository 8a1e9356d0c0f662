# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += openssl
ATTEST_TESTS := $(BUILD)/tests/attest

$(ATTEST_TESTS)/chain/vcek.key: tests/attest/make-chain.sh
	@$< $(@D)
