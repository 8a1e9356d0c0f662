# SPDX-License-Identifier: GPL-2.0-or-later
#
# A suite that boots guests with vm.sh depends on vm-SERIES, such as vm-6.12:
# that kernel, our modules built for it, and the launcher's own parts.

include packaging/make/module.mk

KERNELS_DIR ?= $(BUILD)/kernels
export KERNELS_DIR
KERNEL_SERIES := 6.1 6.12

VM_PACKAGES := qemu-system-x86 busybox-static kmod socat xz-utils zstd \
	binutils gcc-12 libelf1 dmsetup e2fsprogs fio redis-server redis-tools
DEMO_PACKAGES += $(VM_PACKAGES)
TEST_PACKAGES += $(VM_PACKAGES) xfsprogs keyutils procps python3

$(eval $(call program,$(BUILD)/tests/vm-relay,release,tests/vm/relay.c,-static))

.PRECIOUS: $(KERNELS_DIR)/%/release $(BUILD)/vm/initrd-%
$(KERNELS_DIR)/%/release:
	@tests/vm/fetch-kernel.sh $* $(@D)

$(BUILD)/vm/initrd-%: $(KERNELS_DIR)/%/release tests/vm/init.sh \
		tests/vm/make-initrd.sh
	@mkdir -p $(@D)
	@tests/vm/make-initrd.sh $(<D) $@

$(KERNELS_DIR)/debug/release: tests/vm/debug-kernel.config
	@packaging/make/need.sh bc bison flex libelf-dev
	@tests/vm/build-debug-kernel.sh $(@D)

VM_TARGETS := $(addprefix vm-,$(KERNEL_SERIES))
.PHONY: $(VM_TARGETS) vm-debug
# That kernel is too small for the eSGX driver.
vm-debug: export MODULE_DIRS := dm-sealed
$(VM_TARGETS) vm-debug: vm-%: $(BUILD)/vm/initrd-% $(BUILD)/tests/vm-relay
	@$(MAKE) module KDIR=$(abspath $(KERNELS_DIR))/$*/build \
		KBUILD_FLAGS='KCFLAGS="-Werror -g0"'
TEST_PROGRAMS += $(VM_TARGETS)

vm-tools: $(BUILD)/bin/sealedctl $(BUILD)/bin/sealed-anchord

.PHONY: vm-tools demo demo-programs
demo-programs: vm-tools vm-6.12
demo:
	@packaging/make/need.sh $(sort $(BUILD_PACKAGES) $(DEMO_PACKAGES))
	@$(MAKE) -j$(JOBS) demo-programs
	@tests/vm/demo/demo.sh

SCENARIOS := data size refusals atomic upkeep lifecycle anchor
# On a busy host two CPUs spend most of their time waiting for each other.
# With preemption, one still interleaves the workers.
ONE_CPU := VM_CPUS=1 VM_APPEND=preempt=full

SUITES += $(VM_TARGETS) vm-crash
suite-vm-6.12: vm-tools vm-6.12
	@$(ONE_CPU) tests/vm/scenarios.sh 6.12 $(SCENARIOS)

suite-vm-6.1: vm-tools vm-6.1
	@$(ONE_CPU) tests/vm/scenarios.sh 6.1 data anchor
	@ONLY='under load' tests/vm/scenarios.sh 6.1 lifecycle

suite-vm-crash: vm-tools $(VM_TARGETS)
	@$(ONE_CPU) tests/vm/demo/10-volume.sh
	@$(ONE_CPU) tests/vm/power-cuts.sh 1 6.1
	@$(ONE_CPU) tests/vm/log-writes.sh 6.12 10
	@$(ONE_CPU) tests/vm/on-corruption.sh 6.1 panic

SOAKS += vm-scenarios vm-power-cuts vm-log-writes vm-large-transaction vm-debug
soak-vm-scenarios: vm-tools $(VM_TARGETS)
	@for series in $(KERNEL_SERIES); do \
		tests/vm/scenarios.sh $$series $(SCENARIOS) || exit; done

soak-vm-power-cuts: vm-tools $(VM_TARGETS)
	@$(ONE_CPU) tests/vm/power-cuts.sh 100 $(KERNEL_SERIES)

soak-vm-log-writes: vm-tools vm-6.1
	@$(ONE_CPU) tests/vm/log-writes.sh 6.1 200

soak-vm-large-transaction: vm-tools vm-6.12
	@$(ONE_CPU) tests/vm/scenarios.sh 6.12 large-transaction

soak-vm-debug: vm-tools vm-debug
	@$(ONE_CPU) tests/vm/scenarios.sh debug $(SCENARIOS)
	@$(ONE_CPU) tests/vm/on-corruption.sh debug restart

LINTS += sparse
lint-sparse: $(KERNELS_DIR)/6.1/release
	@$(MAKE) module KDIR=$(abspath $(<D))/build \
		KBUILD_WORK=$(BUILD)/sparse MODULE_OUTPUT=$(BUILD)/sparse/modules \
		KBUILD_FLAGS='C=1 W=1 CF=-Wsparse-error KCFLAGS="-Werror -g0"'
