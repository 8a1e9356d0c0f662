# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += bats jq e2fsprogs xfsprogs cryptsetup-bin bsdutils \
	xz-utils clang libclang-rt-14-dev

$(eval $(call program,$(BUILD)/tests/cli/sealedctl,asan,$(SEALEDCTL_SOURCES),\
	$(SEALEDCTL_LIBS)))
$(eval $(call program,$(BUILD)/tests/cli/scribe,release,\
	tests/cli/scribe.c $(LIBRARY_SOURCES),$(LIBRARY_LIBS)))
$(BUILD)/obj/release/tests/cli/interpose.c.o: OBJECT_FLAGS := -fPIC
$(eval $(call program,$(BUILD)/tests/cli/interpose.so,release,\
	tests/cli/interpose.c,-shared))

CLI_TEST_PROGRAMS := $(addprefix $(BUILD)/bin/,sealedctl sealed-anchord \
	sealed-anchorctl) \
	$(addprefix $(BUILD)/tests/cli/,sealedctl scribe interpose.so)

CLI_FUZZ_SOURCES := $(COMMON_SOURCES) $(PROOF_SOURCES) $(CRYPTO_SOURCES) \
	$(RANDOM_SOURCES) $(addprefix userspace/platform/,keyfile.c link.c socket.c)
$(eval $(call program,$(BUILD)/tests/cli/fuzz-text,fuzz,tests/cli/fuzz/text.c \
	$(addprefix userspace/lib/,admin.c lines.c sealedtab.c units.c) \
	$(CLI_FUZZ_SOURCES),$(CRYPTO_LIBS) -luuid))
$(eval $(call program,$(BUILD)/tests/cli/fuzz-header,fuzz,\
	tests/cli/fuzz/header.c dm-sealed/core/header.c dm-sealed/core/geometry.c \
	$(addprefix userspace/lib/,file.c header.c keyslot.c) $(COMMON_SOURCES) \
	$(CRYPTO_SOURCES) $(RANDOM_SOURCES),$(CRYPTO_LIBS) -lblkid))
CLI_FUZZERS := $(BUILD)/tests/cli/fuzz-text $(BUILD)/tests/cli/fuzz-header

TEST_PROGRAMS += $(CLI_TEST_PROGRAMS) $(CLI_FUZZERS)
SUITES += cli cli-fuzz
SOAKS += cli-fuzz

.PHONY: cli-test-programs suite-cli suite-cli-fuzz soak-cli-fuzz
cli-test-programs: $(CLI_TEST_PROGRAMS)

suite-cli: $(CLI_TEST_PROGRAMS)
	@bats --tap tests/cli

suite-cli-fuzz: $(CLI_FUZZERS)
	@tests/cli/fuzz/run.sh -seed=1 -runs=20000

soak-cli-fuzz: $(CLI_FUZZERS)
	@tests/cli/fuzz/run.sh -max_total_time=300
