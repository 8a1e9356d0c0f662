# SPDX-License-Identifier: GPL-2.0-or-later

SNP_MACHINE := $(BUILD)/monitor/snp-machine.bin
SNP_VCEK := $(BUILD)/tests/attest/chain/vcek.key
SNP_MACHINE_SOURCES := $(wildcard tests/enclave/snp/machine/*.[cS]) \
	$(filter-out %/main.c %/key.S %/enclave.c %/svm/services.c, \
		$(wildcard enclave-svc/monitor/svm/*.[cS] enclave-svc/monitor/common/*.c)) \
	enclave-svc/monitor/snp/linux.c $(BEARSSL_SOURCES) $(FREESTANDING_SOURCES)
$(eval $(call program,$(SNP_MACHINE:.bin=.elf),$(MONITOR_VARIANT), \
	$(SNP_MACHINE_SOURCES),-T $(MONITOR_SCRIPT) $$(MONITOR_LINK)))
$(SNP_MACHINE:.bin=.elf): $(MONITOR_SCRIPT)

SNP_MACHINE_FILES := $(call objects,$(MONITOR_VARIANT),tests/enclave/snp/machine/files.S)
$(SNP_MACHINE_FILES): $(SNP_VCEK) $(SNP_IGVM) $(SNP_BOOT_KEYS_IGVM)
$(SNP_MACHINE_FILES): OBJECT_FLAGS := -DMACHINE_VCEK='"$(SNP_VCEK)"' \
	-DMACHINE_IGVM='"$(SNP_IGVM)"' \
	-DMACHINE_BOOT_KEYS_IGVM='"$(SNP_BOOT_KEYS_IGVM)"'

.PHONY: snp-programs
snp-programs: $(SNP_MACHINE) $(BUILD)/bin/sealed-anchorctl example vm-6.12
TEST_PROGRAMS += snp-programs

SNP_RUN := tests/enclave/snp/run.sh
SUITES += snp
SOAKS += snp-boots snp-enclaves snp-host
.PHONY: suite-snp soak-snp-boots soak-snp-enclaves soak-snp-host
suite-snp: snp-programs monitor-vm-programs
	@$(SNP_RUN) below_monitor 1

soak-snp-boots: snp-programs monitor-vm-programs
	@$(SNP_RUN) alone 1
	@$(SNP_RUN) alone 2
	@$(SNP_RUN) below_monitor 2 boot-keys

soak-snp-enclaves: snp-programs monitor-vm-programs $(ESGX_VM_PROGRAMS) \
		$(MONITOR_SELFTESTS) enclave-route programs
	@$(SNP_RUN) isolation
	@VM_SNP=1 tests/enclave/esgx-vm/run.sh
	@VM_SNP=1 tests/kernel/demo/30-enclave.sh
	@$(SNP_RUN) unit

soak-snp-host: snp-programs monitor-vm-programs
	@$(SNP_RUN) survives
	@$(SNP_RUN) refuses
	@set -e; for attack in 'swap replay' 'remap-at-enclu skip' 'rewind deny' \
		'remap-at-interrupt feign-busy' interrupt-monitor \
		intercept-pushf intercept-popf intercept-iret; do \
		$(SNP_RUN) halts $$attack; \
	done
