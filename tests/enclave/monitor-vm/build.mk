# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += libssl-dev python3
MONITOR_VM := $(BUILD)/tests/monitor-vm

# Linux's selftests, built by their own Makefile.
SELFTESTS := $(KERNELS_DIR)/sgx-selftests
.PRECIOUS: $(SELFTESTS)/fetched
$(SELFTESTS)/fetched:
	@tests/enclave/monitor-vm/fetch-selftests.sh $(@D)

$(MONITOR_VM)/selftests/test_sgx: $(SELFTESTS)/fetched
	@mkdir -p $(@D)
	@echo "  MAKE    $@"
	@MAKEFLAGS= make -s -C $(SELFTESTS)/tools/testing/selftests/sgx \
		OUTPUT=$(abspath $(@D))

$(eval $(call enclave_program,$(MONITOR_VM)/subject.elf,\
	tests/enclave/monitor-vm/subject.c $(ESGX_RUNTIME_SOURCES)))
subject_image = $(eval $(call enclave_image,$(MONITOR_VM)/$(1).esgx,\
	$(TEST_SIGNING_KEY),$(MONITOR_VM)/subject.elf,$(2)))
$(call subject_image,subject,--threads 2)
$(call subject_image,debug,--debug)
$(call subject_image,cloning,--clone --threads 3 --heap-mb 32)

$(eval $(call program,$(MONITOR_VM)/scenario,release,$(ESGX_LOADER_SOURCES) \
	$(addprefix tests/enclave/monitor-vm/,scenario.c memory.c machine.c driver.c \
	lifetime.c svsm.c host.c) tests/lib/enclave/raw.c))

BARE_SCRIPT := tests/enclave/monitor-vm/bare/bare.ld
$(eval $(call program,$(MONITOR_VM)/bare.bin,$(MONITOR_VARIANT), \
	$(wildcard tests/enclave/monitor-vm/bare/*.[cS]) $(FREESTANDING_SOURCES), \
	-nostdlib -static -no-pie -T $(BARE_SCRIPT)))
$(MONITOR_VM)/bare.bin: $(BARE_SCRIPT)

MONITOR_VM_PROGRAMS := $(MONITOR) $(addprefix $(MONITOR_VM)/,scenario \
	subject.esgx debug.esgx cloning.esgx)
MONITOR_SELFTESTS := $(MONITOR_VM)/selftests/test_sgx
TEST_PROGRAMS += monitor-vm-programs $(MONITOR_SELFTESTS) $(MONITOR_VM)/bare.bin

SUITES += monitor-vm monitor-chipset
SOAKS += monitor-vm-6.1 monitor-churn
.PHONY: monitor-vm-programs suite-monitor-vm suite-monitor-chipset \
	soak-monitor-vm-6.1 soak-monitor-churn
monitor-vm-programs: $(MONITOR_VM_PROGRAMS) $(PROBE)/6.12 vm-6.12

suite-monitor-vm: monitor-vm-programs $(MONITOR_SELFTESTS)
	@tests/enclave/monitor-vm/run.sh

suite-monitor-chipset: $(MONITOR) $(MONITOR_VM)/bare.bin
	@tests/enclave/monitor-vm/bare.sh

soak-monitor-vm-6.1: $(MONITOR_VM_PROGRAMS) $(MONITOR_SELFTESTS) \
		$(PROBE)/6.1 vm-6.1
	@VM_KERNEL=6.1 tests/enclave/monitor-vm/run.sh

soak-monitor-churn: monitor-vm-programs
	@tests/enclave/monitor-vm/churn.sh
