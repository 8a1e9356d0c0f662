# SPDX-License-Identifier: GPL-2.0-or-later
#
# MONITOR_CLONE=0 leaves cloning out of the trusted code.

MONITOR_CLONE ?= 1
MONITOR := $(BUILD)/monitor/monitor.bin
BUILD_PACKAGES += binutils linux-libc-dev

MONITOR_SHARED := $(wildcard enclave-svc/monitor/common/*.c \
	enclave-svc/monitor/core/*.c) dm-sealed/common/hkdf.c \
	$(BEARSSL_SOURCES) $(FREESTANDING_SOURCES)
ifeq ($(MONITOR_CLONE),0)
MONITOR_SHARED := $(filter-out enclave-svc/monitor/core/clone%, \
	$(MONITOR_SHARED))
endif
MONITOR_SOURCES := $(wildcard enclave-svc/monitor/svm/*.[cS]) $(MONITOR_SHARED)

# The vector registers are the guest's or an enclave's, and NMIs use our stack.
MONITOR_FLAGS := -O2 -g -ffreestanding -fno-pie -mgeneral-regs-only \
	-mno-red-zone -fno-stack-protector -fcf-protection=none \
	-fno-strict-aliasing -fno-delete-null-pointer-checks \
	--param=min-pagesize=0 -fno-asynchronous-unwind-tables \
	-ffunction-sections -U_FORTIFY_SOURCE \
	-DMONITOR_CLONE=$(MONITOR_CLONE) -DPLATFORM_KEY='"$(PLATFORM_KEY)"'
MONITOR_SCRIPT := enclave-svc/monitor/svm/monitor.ld
MONITOR_LINK := -nostdlib -static -no-pie $(BEARSSL_LIBS) \
	-Xlinker --gc-sections -Xlinker --build-id=none \
	-Xlinker --no-warn-rwx-segments
MONITOR_VARIANT := monitor$(MONITOR_CLONE)

$(eval $(call variant,$(MONITOR_VARIANT),$$(CC),$$(MONITOR_FLAGS)))
MONITOR_OBJECTS := $(call objects,$(MONITOR_VARIANT),$(MONITOR_SOURCES))
$(filter %/key.S.o,$(MONITOR_OBJECTS)): $(PLATFORM_KEY) $(KEYS_SETTING)

# Present only for the last setting, so that a change links anew.
MONITOR_SETTING := $(BUILD)/monitor/clone-$(MONITOR_CLONE)
$(MONITOR_SETTING):
	@mkdir -p $(@D)
	@rm -f $(@D)/clone-*
	@touch $@

$(eval $(call program,$(MONITOR:.bin=.elf),$(MONITOR_VARIANT), \
	$(MONITOR_SOURCES),-T $(MONITOR_SCRIPT) $$(MONITOR_LINK)))
$(MONITOR:.bin=.elf): $(MONITOR_SCRIPT) $(MONITOR_SETTING)

$(BUILD)/monitor/%.bin: $(BUILD)/monitor/%.elf
	@objcopy -O binary $< $@

PROGRAMS += $(MONITOR)

# The SEV-SNP monitor has run on no silicon, so only `make snp` builds it.
SNP_MONITOR := $(BUILD)/monitor/snp-monitor
SNP_IGVM := $(BUILD)/monitor/monitor.igvm
SNP_BOOT_KEYS_IGVM := $(BUILD)/monitor/monitor-boot-keys.igvm
SNP_SCRIPT := enclave-svc/monitor/snp/monitor.ld

$(eval $(call program,$(SNP_MONITOR).elf,$(MONITOR_VARIANT), \
	$(wildcard enclave-svc/monitor/snp/*.[cS]) $(MONITOR_SHARED), \
	-T $(SNP_SCRIPT) $$(MONITOR_LINK)))
$(SNP_MONITOR).elf: $(SNP_SCRIPT) $(MONITOR_SETTING)

$(SNP_BOOT_KEYS_IGVM): SNP_OPTION := boot-keys
$(SNP_IGVM) $(SNP_BOOT_KEYS_IGVM): enclave-svc/monitor/snp/make-igvm.py \
		$(SNP_MONITOR).elf $(SNP_MONITOR).bin
	@echo "  IGVM    $@"
	@$^ $@ $(SNP_OPTION) >$(@:.igvm=.measurement)

.PHONY: snp
snp: $(SNP_IGVM) $(SNP_BOOT_KEYS_IGVM)
