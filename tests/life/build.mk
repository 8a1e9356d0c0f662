# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += cryptsetup-bin jq
SUITES += life life-kills
SOAKS += life-kills

LIFE_NEEDS := vm-6.12 $(BUILD)/bin/sealedctl $(BUILD)/bin/sealed-anchord

.PHONY: suite-life suite-life-kills soak-life-kills
suite-life: $(LIFE_NEEDS)
	@tests/life/run.sh tests/life/life.sh

suite-life-kills: $(LIFE_NEEDS) $(BUILD)/tests/cli/interpose.so
	@tests/life/run.sh tests/life/kills.sh map

soak-life-kills: $(LIFE_NEEDS) $(BUILD)/tests/cli/interpose.so
	@VM_TIMEOUT=3600 tests/life/run.sh tests/life/kills.sh
