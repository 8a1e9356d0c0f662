# SPDX-License-Identifier: GPL-2.0-or-later
#
# The monitor's core on the host, under ASan and UBSan.

TEST_PACKAGES += libcmocka-dev clang libclang-rt-14-dev

MONITOR_TESTS := $(BUILD)/tests/monitor
MONITOR_TEST_KEYS := $(TEST_SIGNING_KEY) $(BUILD)/tests/second-signer.pem
MONITOR_HARNESS := $(wildcard enclave-svc/monitor/core/*.c) \
	dm-sealed/common/hkdf.c $(BEARSSL_SOURCES) \
	$(addprefix tests/monitor/,machine.c invariants.c guest.c signer.c)

$(eval $(call variant,no-clone,$$(CC),-O0 -DMONITOR_CLONE=0 $$(SANITIZE)))

$(foreach way,asan fuzz no-clone,$(call objects,$(way),tests/monitor/signer.c)) \
$(BUILD)/tidy/tests/monitor/signer.c.ok: OBJECT_FLAGS := \
	-DFIRST_KEY='"$(word 1,$(MONITOR_TEST_KEYS))"' \
	-DSECOND_KEY='"$(word 2,$(MONITOR_TEST_KEYS))"'

$(eval $(call program,$(MONITOR_TESTS)/unit,asan,$(MONITOR_HARNESS) \
	tests/monitor/main.c $(wildcard tests/monitor/test_*.c),\
	$(BEARSSL_LIBS) -lcrypto -lcmocka))
$(eval $(call program,$(MONITOR_TESTS)/fuzz,fuzz,$(MONITOR_HARNESS) \
	tests/monitor/fuzz.c,$(BEARSSL_LIBS) -lcrypto))
$(eval $(call program,$(MONITOR_TESTS)/no-clone,no-clone,\
	$(filter-out enclave-svc/monitor/core/clone%,$(MONITOR_HARNESS)) \
	tests/monitor/main.c tests/monitor/no_clone.c,\
	$(BEARSSL_LIBS) -lcrypto -lcmocka))

MONITOR_TEST_PROGRAMS := $(addprefix $(MONITOR_TESTS)/,unit fuzz no-clone)
$(MONITOR_TEST_PROGRAMS): | $(MONITOR_TEST_KEYS)
TEST_PROGRAMS += $(MONITOR_TEST_PROGRAMS)

SUITES += monitor monitor-fuzz
SOAKS += monitor-fuzz
.PHONY: suite-monitor suite-monitor-fuzz soak-monitor-fuzz

suite-monitor: $(MONITOR_TESTS)/unit $(MONITOR_TESTS)/no-clone
	@$(MONITOR_TESTS)/unit && $(MONITOR_TESTS)/no-clone

suite-monitor-fuzz: $(MONITOR_TESTS)/fuzz
	@tests/monitor/fuzz.sh $< -seed=1 -runs=1500

soak-monitor-fuzz: $(MONITOR_TESTS)/fuzz
	@tests/monitor/fuzz.sh $< -max_total_time=600
