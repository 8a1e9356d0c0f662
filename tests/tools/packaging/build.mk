# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += bats systemd udev cryptsetup-bin

SUITES += generator boot
SOAKS += boot brokers packages debian-13 arm64
.PHONY: suite-generator suite-boot soak-boot soak-brokers soak-packages soak-debian-13 \
	soak-arm64

suite-generator: $(GENERATOR) $(BUILD)/bin/sealedctl
	@GENERATOR=$(abspath $<) SEALEDCTL=$(abspath $(BUILD)/bin/sealedctl) \
		bats --tap tests/tools/packaging/generator.bats

# Only unpacked: installing it would load md and assemble this machine's arrays.
$(BUILD)/tests/mdadm/sbin/mdadm:
	@mkdir -p $(BUILD)/tests/mdadm
	@cd $(BUILD)/tests/mdadm && \
		apt-get -qq -o APT::Sandbox::User="$$(id -un)" download mdadm && \
		dpkg-deb -x mdadm_*.deb . && rm mdadm_*.deb
TEST_PROGRAMS += $(BUILD)/tests/mdadm/sbin/mdadm

suite-boot soak-boot: programs vm-6.12 $(BUILD)/tests/mdadm/sbin/mdadm
suite-boot:
	@tests/tools/packaging/boot.sh second

soak-boot:
	@tests/tools/packaging/boot.sh monitor

soak-brokers: programs vm-6.12
	@packaging/make/need.sh clevis tang curl swtpm tpm2-tools
	@tests/tools/packaging/brokers.sh

# Remove one to get the mirror's current packages.
$(BUILD)/roots/%:
	@packaging/make/need.sh mmdebstrap
	@tests/tools/packaging/make-root.sh $* $@

soak-packages: $(BUILD)/tests/vm-relay $(BUILD)/roots/bookworm
	@tests/tools/packaging/clean-root.sh bookworm $(RELEASE_COMMIT)

soak-debian-13: $(BUILD)/tests/vm-relay $(BUILD)/roots/trixie
	@tests/tools/packaging/clean-root.sh trixie

soak-arm64: vm-tools $(BUILD)/tests/vm-relay $(BUILD)/roots/cross $(BUILD)/roots/arm64
	@packaging/make/need.sh qemu-system-arm
	@tests/tools/packaging/arm64.sh
