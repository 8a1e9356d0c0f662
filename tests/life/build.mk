# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += cryptsetup-bin jq
SUITES += life

.PHONY: suite-life
suite-life: vm-6.12 $(BUILD)/bin/sealedctl $(BUILD)/bin/sealed-anchord
	@tests/life/run.sh
