# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += openssl python3-cryptography
ATTEST_TESTS := $(BUILD)/tests/attest

$(ATTEST_TESTS)/chain/vcek.key: tests/attest/make-chain.sh
	@$< $(@D)

# $(call with_test_roots,SOURCES)
with_test_roots = $(filter-out %/roots.c,$(1)) tests/attest/roots.c
$(eval $(call program,$(ATTEST_TESTS)/sealed-anchorctl,release,\
	$(call with_test_roots,$(ANCHORCTL_SOURCES)),$(ANCHORCTL_LIBS)))
$(eval $(call program,$(ATTEST_TESTS)/sealed-anchord,asan,\
	$(call with_test_roots,$(ANCHORD_SOURCES)),$(ANCHORD_LIBS)))

.PHONY: attest-test-programs suite-attest
attest-test-programs: $(BUILD)/bin/sealed-anchorctl $(BUILD)/bin/sealedctl \
	$(addprefix $(ATTEST_TESTS)/,sealed-anchorctl sealed-anchord chain/vcek.key)
TEST_PROGRAMS += attest-test-programs

SUITES += attest
suite-attest: attest-test-programs
	@tests/attest/run.sh reports broker $(if $(SNP_SAMPLES),published)
	@$(if $(SNP_SAMPLES),,echo "ok - real processors' reports # SKIP no SNP_SAMPLES")
