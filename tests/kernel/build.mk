# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: demo demo-programs
# `make demo VM_KERNEL=newest` picks another of $(KERNEL_SERIES).
demo-programs: vm-tools vm-$(or $(VM_KERNEL),6.12)
demo:
	@packaging/make/need.sh $(sort $(BUILD_PACKAGES) $(DEMO_PACKAGES))
	@$(MAKE) -j$(JOBS) demo-programs
	@tests/kernel/demo/demo.sh

SCENARIOS := data spare size refusals atomic upkeep lifecycle anchor ephemeral sectors
# On a busy host two CPUs spend most of their time waiting for each other.
# With preemption, one still interleaves the workers.
ONE_CPU := VM_CPUS=1 VM_APPEND=preempt=full

SUITES += $(VM_TARGETS) vm-crash
suite-vm-6.12: vm-tools vm-6.12
	@$(ONE_CPU) tests/kernel/scenarios.sh 6.12 $(SCENARIOS)
	@$(ONE_CPU) VM_MEMORY_MB=256 tests/kernel/scenarios.sh 6.12 \
		small-machine borrowing trace swap

suite-vm-6.1: vm-tools vm-6.1
	@$(ONE_CPU) ONLY='keeps its|G3|R16|G1|TCP|flushes|R23|requests over' \
		tests/kernel/scenarios.sh 6.1 data spare anchor
	@ONLY='under load' tests/kernel/scenarios.sh 6.1 lifecycle

# What depends on interfaces that have changed.
suite-vm-newest: vm-tools vm-newest
	@$(ONE_CPU) ONLY='zero|holder|owner dies|TCP|R46' \
		tests/kernel/scenarios.sh newest data spare atomic anchor ephemeral sectors

suite-vm-crash: vm-tools $(VM_TARGETS)
	@$(ONE_CPU) VM_KERNEL=newest tests/kernel/demo/10-volume.sh
	@$(ONE_CPU) tests/kernel/power-cuts.sh 1 6.1
	@$(ONE_CPU) tests/kernel/log-writes.sh 6.12 10
	@$(ONE_CPU) tests/kernel/on-corruption.sh 6.1 panic
	@$(ONE_CPU) tests/kernel/shutdown.sh 6.12 poweroff
	@$(ONE_CPU) tests/kernel/shutdown.sh 6.1 emergency

SUITES += vm-heal
suite-vm-heal: vm-tools vm-6.12 $(BUILD)/tests/cli/edit-image
	@$(ONE_CPU) tests/kernel/heal.sh 6.12

SUITES += vm-defrag
suite-vm-defrag: vm-tools vm-6.12
	@$(ONE_CPU) tests/kernel/defrag.sh 6.12

SOAKS += vm-scenarios vm-power-cuts vm-log-writes vm-large-transaction vm-debug
soak-vm-scenarios: vm-tools $(VM_TARGETS)
	@for series in $(KERNEL_SERIES); do \
		SLOW=1 tests/kernel/scenarios.sh $$series $(SCENARIOS) trace && \
		$(ONE_CPU) SLOW=1 VM_MEMORY_MB=256 tests/kernel/scenarios.sh $$series swap && \
		$(ONE_CPU) tests/kernel/shutdown.sh $$series reboot || exit; done
	@$(ONE_CPU) SPARE_DISK_MB=512 ONLY='a full' tests/kernel/scenarios.sh 6.12 spare

soak-vm-power-cuts: vm-tools $(VM_TARGETS)
	@$(ONE_CPU) tests/kernel/power-cuts.sh 100 $(KERNEL_SERIES)
	@$(ONE_CPU) SECTOR_SIZE=512 tests/kernel/power-cuts.sh 20 $(KERNEL_SERIES)

soak-vm-log-writes: vm-tools vm-6.1
	@$(ONE_CPU) tests/kernel/log-writes.sh 6.1 200

soak-vm-large-transaction: vm-tools vm-6.12
	@$(ONE_CPU) tests/kernel/scenarios.sh 6.12 large-transaction

soak-vm-debug: vm-tools vm-debug
	@$(ONE_CPU) SLOW=1 tests/kernel/scenarios.sh debug $(SCENARIOS)
	@$(ONE_CPU) tests/kernel/on-corruption.sh debug restart

LINTS += sparse checkpatch kernel-doc
lint-sparse: $(KERNELS_DIR)/6.1/release
	@$(MAKE) module KDIR=$(abspath $(<D))/build \
		KBUILD_FLAGS='$(VM_KBUILD_FLAGS) W=1 C=2 CF=-Wsparse-error'

# Debian has this script only in the kernel's source.
CHECKPATCH := $(KERNELS_DIR)/checkpatch/checkpatch.pl
$(CHECKPATCH):
	@echo "  FETCH   checkpatch.pl"
	@mkdir -p $(@D) && cd $(@D) && rm -f *.deb && \
	apt-get -qq -o APT::Sandbox::User=$$(id -un) download linux-source-6.12 && \
	dpkg-deb --fsys-tarfile *.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz | \
		xz -dT0 | tar -x --strip-components=2 --wildcards \
		'*/scripts/*checkpatch*' '*/scripts/spelling.txt' && rm *.deb

TARGET_FILES = $(abspath $(filter dm-sealed/%,$(C_FILES)))
# Not from the top of the tree, where it would leave a cache.
lint-checkpatch: $(CHECKPATCH)
	@mkdir -p $(BUILD) && cd $(BUILD) && perl $(abspath $<) \
		$$(grep -v '^#' $(abspath dm-sealed/checkpatch.conf)) \
		--file $(TARGET_FILES) $(abspath dm-sealed/Kconfig)

# W=1 does not look at headers.
lint-kernel-doc: $(KERNELS_DIR)/6.12/release
	@$(<D)/build/scripts/kernel-doc -none -Wall -Werror $(TARGET_FILES) \
		$(addprefix include/sealed/,volume.h platform.h lock.h)
