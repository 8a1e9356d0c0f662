# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += cryptsetup-bin jq
SUITES += life
SOAKS += life-kills drills

LIFE_NEEDS := vm-6.12 $(BUILD)/bin/sealedctl $(BUILD)/bin/sealed-anchord \
	$(LIBRARY_EXAMPLE)

.PHONY: suite-life soak-life-kills soak-drills
suite-life: $(LIFE_NEEDS)
	@tests/tools/life/run.sh tests/tools/life/life.sh

soak-life-kills: $(LIFE_NEEDS) $(BUILD)/tests/cli/interpose.so
	@VM_TIMEOUT=3600 tests/tools/life/run.sh tests/tools/life/kills.sh

soak-drills: vm-6.12 vm-tools
	@tests/tools/life/drills.sh
