# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += libcmocka-dev
ENCLAVE_TESTS := $(BUILD)/tests/enclave
STRANGER_KEY := $(ENCLAVE_TESTS)/stranger-signer.pem
FAULTY_ELF := $(ENCLAVE_TESTS)/faulty-parser.elf
TELLER_ELF := $(ENCLAVE_TESTS)/teller.elf

$(eval $(call enclave_program,$(FAULTY_ELF),tests/enclave/sealer/faulty_parser.c \
	$(PARSER_SOURCES),-Xlinker --wrap=esgx_user_main $(BEARSSL_LIBS)))
$(eval $(call enclave_program,$(TELLER_ELF),tests/enclave/sealer/key_teller.c \
	$(ESGX_RUNTIME_SOURCES)))

# $(call test_image,FILE,KEY,ELFS,OPTIONS)
test_image = $(eval $(call enclave_image,$(ENCLAVE_TESTS)/$(1),$(2),$(3),$(4))) \
	$(eval ENCLAVE_TEST_FILES += $(ENCLAVE_TESTS)/$(1))
# $(call test_folder,NAME,SEALER'S KEY,PARSER,SEALER'S OPTIONS)
test_folder = $(call test_image,$(1)/platform.esgx,$(TEST_SIGNING_KEY),\
		$(PLATFORM_ELF),$(PLATFORM_OPTIONS)) \
	$(call test_image,$(1)/sealer.esgx,$(2),$(SEALER_ELF) $(3),\
		$(SEALER_OPTIONS) $(4))

$(call test_folder,v1,$(TEST_SIGNING_KEY),$(PARSER_ELF))
# The heap gives it another measurement too.
$(call test_folder,v2,$(TEST_SIGNING_KEY),$(PARSER_ELF),--version 2 --heap-mb 1)
$(call test_folder,faulty,$(TEST_SIGNING_KEY),$(FAULTY_ELF))
$(call test_folder,debug,$(TEST_SIGNING_KEY),$(PARSER_ELF),--debug)
$(call test_folder,stranger,$(STRANGER_KEY),$(PARSER_ELF))
$(call test_image,teller.esgx,$(TEST_SIGNING_KEY),$(TELLER_ELF),\
	$(SEALER_OPTIONS))
$(call test_image,teller-debug.esgx,$(TEST_SIGNING_KEY),$(TELLER_ELF),\
	$(SEALER_OPTIONS) --debug)
$(call test_image,teller-stranger.esgx,$(STRANGER_KEY),$(TELLER_ELF),\
	$(SEALER_OPTIONS))

$(ENCLAVE_TESTS)/enclave.trust: $(ESGX_SIGN) $(TEST_SIGNING_KEY) \
		$(PLATFORM_KEY) $(KEYS_SETTING)
	@mkdir -p $(@D)
	@$(ESGX_SIGN) --key $(TEST_SIGNING_KEY) \
		--trust-platform $(PLATFORM_KEY) >$@

$(eval $(call program,$(ENCLAVE_TESTS)/rig,release,\
	$(addprefix tests/enclave/sealer/,rig.c history_test.c cargo_test.c \
	keys_test.c parser_test.c) \
	userspace/anchor/register/record.c $(ENCLAVE_CLIENT_SOURCES) $(RELAY_SOURCES),\
	-Xlinker --wrap=sealed_link_call -lcmocka -luuid $(RELAY_LIBS)))
$(eval $(call program,$(ENCLAVE_TESTS)/broker_test,asan,\
	tests/enclave/sealer/broker_test.c $(ATTEST_SOURCES) \
	$(wildcard userspace/anchor/daemon/broker*.c) \
	$(DAEMON_SOURCES) $(PLATFORM_SOURCES) $(COMMON_SOURCES),\
	-lcmocka -luuid $(RELAY_LIBS)))

ENCLAVE_TEST_FILES += $(addprefix $(ENCLAVE_TESTS)/,enclave.trust rig broker_test)
TEST_PROGRAMS += $(ENCLAVE_TEST_FILES)

# All that a guest needs to commit through the enclave.
.PHONY: enclave-route enclave-tests suite-enclave
enclave-route: vm-6.12 $(BUILD)/monitor/monitor.bin $(ENCLAVE_FILES) \
	$(addprefix $(BUILD)/bin/,sealed-enclaved sealed-anchord sealedctl)

demo-programs: enclave-route

enclave-tests: enclave-route example $(ENCLAVE_TEST_FILES)

SUITES += enclave
suite-enclave: enclave-tests
	@$(ENCLAVE_TESTS)/broker_test
	@tests/enclave/sealer/run.sh
	@tests/kernel/demo/30-enclave.sh
