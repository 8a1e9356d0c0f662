# SPDX-License-Identifier: GPL-2.0-or-later

SUITES += live
SOAKS += live

.PHONY: live-tools live-programs suite-live soak-live
live-tools: vm-tools $(BUILD)/bin/sealed-anchorctl \
	$(addprefix $(BUILD)/tests/cli/,edit-image interpose.so)
live-programs: live-tools vm-6.12
TEST_PROGRAMS += live-programs

suite-live: live-programs
	@bats --tap tests/tools/live
	@tests/tools/live/run.sh tests/tools/live/guest.sh moves rescues rekeys

soak-live: live-programs enclave-route
	@$(MAKE) -s PROMISED=0.2 $(BUILD)/released-0.2/.tools
	@tests/tools/live/run.sh tests/tools/live/guest.sh
	@tests/tools/live/run.sh tests/tools/live/kills.sh
	@tests/tools/live/run.sh tests/tools/live/power-cuts.sh
	@VM_MONITOR=$(MONITOR) tests/tools/live/run.sh tests/tools/live/routes.sh
