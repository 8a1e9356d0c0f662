# SPDX-License-Identifier: GPL-2.0-or-later
#
# Each folder describes itself in a build.mk, in the terms of
# packaging/make/rules.mk. This file only ties them together.

VERSION := 0.3.1
BUILD := build
JOBS ?= $(shell nproc)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include packaging/make/rules.mk
# In order of dependency: a fragment may use the variables of earlier ones.
include dm-sealed/build.mk userspace/platform/build.mk \
	userspace/anchor/register/build.mk userspace/build.mk \
	userspace/anchor/build.mk $(wildcard enclave-svc/*/build.mk)
include packaging/build.mk tests/lib/build.mk bench/build.mk
include $(wildcard tests/*/*/build.mk)
include $(filter-out tests/lib/%,$(wildcard tests/*/build.mk))
include $(wildcard bench/*/build.mk)
include packaging/make/lint.mk

# CI has 25 minutes, on two cores. What takes longest must start first.
LONGEST_SUITES := vm-6.12 cli
MORE_SUITES := attacks-redis anchor-faults life enclave vm-defrag
CI_SUITES = $(LONGEST_SUITES) \
	$(filter-out $(LONGEST_SUITES) $(MORE_SUITES),$(SUITES))

.PHONY: all programs packages test test-more test-programs soak bench clean

all:
	@packaging/make/need.sh $(sort $(BUILD_PACKAGES))
	@$(MAKE) -j$(JOBS) programs

programs: $(PROGRAMS)

packages:
	@packaging/make/need.sh $(sort $(BUILD_PACKAGES) $(TEST_PACKAGES))

test-programs: $(PROGRAMS) $(TEST_PROGRAMS)

test: packages
	@$(MAKE) -j$(JOBS) test-programs
	@tests/run-suites.sh $(JOBS) $(addprefix suite-,$(CI_SUITES))

test-more: packages
	@$(MAKE) -j$(JOBS) test-programs
	@tests/run-suites.sh $(JOBS) $(addprefix suite-,$(MORE_SUITES))

soak: packages
	@$(MAKE) -j$(JOBS) test-programs
	@tests/run-suites.sh 1 $(addprefix suite-,$(MORE_SUITES)) \
		$(addprefix soak-,$(SOAKS))

# One after another: a benchmark needs the machine to itself.
bench: packages
	@$(MAKE) -j$(JOBS) programs $(BENCH_PROGRAMS)
	@$(MAKE) -j1 --keep-going $(addprefix bench-,$(BENCHES))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
