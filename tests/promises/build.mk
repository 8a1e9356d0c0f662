# SPDX-License-Identifier: GPL-2.0-or-later
#
# The two promises: what was written against the release keeps working, and what
# was stored with it opens whole. The release is built from the history.

export PROMISED ?= 0.1
COMMIT_OF_0.1 := a8d360f024427f82b3b87be3725d789d320f2202
COMMIT_OF_0.2 := 0dd51209c3b385a2b5522f342d602571cdc97429
COMMIT_OF_0.3 := 7a1626b35cb9519dff00bcdbbf1ddadf6c6aea77
RELEASE_COMMIT := $(COMMIT_OF_$(PROMISED))
export RELEASED_EDITOR := tests/cli/$(if $(filter 0.1,$(PROMISED)),scribe,edit-image)
RELEASED := $(BUILD)/released-$(PROMISED)
TEST_PACKAGES += git clang python3 python3-cryptography swtpm etcd-server \
	etcd-client openssl

$(RELEASED)/.extracted:
	@git cat-file -e $(RELEASE_COMMIT) || { echo "The promises' suite needs" \
		"the history: use a git clone, and 'git fetch --unshallow'" >&2; exit 1; }
	@mkdir -p $(@D)
	@git archive $(RELEASE_COMMIT) | tar -x -C $(@D)
	@touch $@

PROMISED_TOOLS := $(addprefix bin/,sealedctl sealed-anchord sealed-anchorctl \
	sealed-enclaved)
# Sealed records belong to the signing key, which an upgrade keeps.
MAKE_RELEASE = $(MAKE) -s -C $(RELEASED) BUILD=build CFLAGS=-O1 WARNINGS=-w \
	KEYS_DIR=$(abspath $(KEYS_DIR))

$(RELEASED)/.tools: $(RELEASED)/.extracted
	@+$(MAKE_RELEASE) $(addprefix build/,$(PROMISED_TOOLS) $(RELEASED_EDITOR)) \
		>/dev/null
	@touch $@

$(RELEASED)/.guest: $(RELEASED)/.tools $(SIGNING_KEY) $(PLATFORM_KEY) \
		$(KEYS_SETTING) $(KERNELS_DIR)/6.12/release
	@+$(MAKE_RELEASE) module KDIR=$(abspath $(KERNELS_DIR))/6.12/build \
		KBUILD_FLAGS=KCFLAGS=-g0 build/monitor/monitor.bin \
		$(addprefix build/lib/dm-sealed/,platform.esgx sealer.esgx enclave.trust) \
		>/dev/null
	@touch $@

.PHONY: promises-programs promises-vm-programs suite-promises suite-promises-vm
promises-programs: $(RELEASED)/.tools $(addprefix $(BUILD)/,$(PROMISED_TOOLS)) \
	$(BUILD)/tests/cli/edit-image
promises-vm-programs: $(RELEASED)/.guest enclave-route
TEST_PROGRAMS += promises-programs promises-vm-programs

SUITES += promises promises-vm
suite-promises: promises-programs
	@python3 -B -m tests.lib.tap $(addprefix tests.promises.,stored mixed interfaces)

suite-promises-vm: promises-vm-programs
	@tests/promises/upgrade.sh

SOAKS += promises-0.2 promises-0.3
.PHONY: soak-promises-0.2 soak-promises-0.3
soak-promises-0.2 soak-promises-0.3: soak-promises-%:
	@$(MAKE) suite-promises PROMISED=$*
