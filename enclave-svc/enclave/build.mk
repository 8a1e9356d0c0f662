# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_PACKAGES += openssl binutils libpopt-dev

# Sealed records belong to whoever holds SIGNING_KEY, so keep it for as long as
# the volumes: see docs/enclave.md. Missing keys are drawn.
KEYS_DIR ?= $(BUILD)/keys
SIGNING_KEY := $(KEYS_DIR)/enclave-signer.pem
# Signs the reports of monitor.bin, which embeds it.
PLATFORM_KEY := $(KEYS_DIR)/development-platform.key
# For every enclave that is not shipped: some are made to give keys away.
TEST_SIGNING_KEY := $(BUILD)/tests/test-signer.pem

.PRECIOUS: %-signer.pem $(PLATFORM_KEY)
%-signer.pem:
	@mkdir -p $(@D)
	@echo "  KEYGEN  $@"
	@umask 077; openssl genrsa -3 -out $@.new 3072 && mv $@.new $@

$(PLATFORM_KEY):
	@mkdir -p $(@D)
	@echo "  KEYGEN  $@"
	@umask 077; openssl rand -out $@.new 32 && mv $@.new $@

ESGX_SIGN := $(BUILD)/bin/esgx-sign
ESGX_SCRIPT := enclave-svc/enclave/runtime/enclave.ld
ESGX_LOADER_SOURCES := enclave-svc/host/loader.c
ESGX_RUNTIME_SOURCES := enclave-svc/enclave/runtime/entry.S \
	enclave-svc/enclave/runtime/runtime.c $(FREESTANDING_SOURCES)
ESGX_USER_SOURCES := enclave-svc/enclave/runtime/user.S $(FREESTANDING_SOURCES)

$(eval $(call variant,enclave,$$(CC),-O2 -g -fPIE -fno-stack-protector \
	-U_FORTIFY_SOURCE -fno-asynchronous-unwind-tables -ffunction-sections))

# $(eval $(call enclave_program,ELF,SOURCES,LIBRARIES)), where SOURCES include
# ESGX_RUNTIME_SOURCES or, for the user range, ESGX_USER_SOURCES.
define enclave_program
$(1): $(call objects,enclave,$(2)) $(ESGX_SCRIPT)
	@mkdir -p $$(@D)
	@echo "  LD      $$@"
	@$$(CC) -nostdlib -static-pie -T $(ESGX_SCRIPT) \
		-Wl,--gc-sections,--build-id=none,-z,text,-z,noexecstack \
		$$(filter %.o,$$^) $(3) -o $$@
endef

# $(eval $(call enclave_image,IMAGE,KEY,ELF [USER_ELF],OPTIONS for esgx-sign))
define enclave_image
$(1): $(ESGX_SIGN) $(2) $(3)
	@mkdir -p $$(@D)
	@echo "  SIGN    $$@"
	@$(ESGX_SIGN) --key $(2) --output $$@ $(4) \
		$(addprefix --user ,$(word 2,$(3))) $(word 1,$(3))
endef

EXAMPLE := $(BUILD)/example
$(eval $(call enclave_program,$(EXAMPLE)/fork.elf,\
	enclave-svc/enclave/example/enclave.c $(ESGX_RUNTIME_SOURCES)))
$(eval $(call enclave_image,$(EXAMPLE)/fork.esgx,$(TEST_SIGNING_KEY),\
	$(EXAMPLE)/fork.elf,--clone))
$(eval $(call program,$(EXAMPLE)/fork,release,\
	enclave-svc/enclave/example/host.c $(ESGX_LOADER_SOURCES)))

.PHONY: example
example: $(EXAMPLE)/fork $(EXAMPLE)/fork.esgx
TEST_PROGRAMS += example
