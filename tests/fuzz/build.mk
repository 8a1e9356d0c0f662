# SPDX-License-Identifier: GPL-2.0-or-later

include tests/sim/sources.mk

TEST_PACKAGES += clang libclang-rt-14-dev
FUZZ := $(BUILD)/tests/fuzz
$(eval $(call program,$(FUZZ)/header,fuzz,tests/fuzz/header.c \
	dm-sealed/core/header.c dm-sealed/core/geometry.c dm-sealed/common/hkdf.c \
	userspace/platform/crypto.c,$(CRYPTO_LIBS)))
$(eval $(call program,$(FUZZ)/table,fuzz,tests/fuzz/table.c \
	$(addprefix dm-sealed/linux/,words.c table.c message.c)))
$(eval $(call program,$(FUZZ)/journal,fuzz,tests/fuzz/journal.c \
	$(SIM_SOURCES),$(SIM_LIBS)))
$(BUILD)/obj/fuzz/tests/sim/%: OBJECT_FLAGS += -fno-sanitize=fuzzer
FUZZERS := $(addprefix $(FUZZ)/,header table journal)
TEST_PROGRAMS += $(FUZZERS)

SUITES += fuzz
suite-fuzz: $(FUZZERS)
	@tests/fuzz/run.sh $(FUZZ)/header 20000 1
	@tests/fuzz/run.sh $(FUZZ)/table 100000 1
	@tests/fuzz/run.sh $(FUZZ)/journal 1500 1

SOAKS += fuzz
soak-fuzz: $(FUZZERS)
	@tests/fuzz/run.sh $(FUZZ)/header 1000000 0
	@tests/fuzz/run.sh $(FUZZ)/table 2000000 0
	@tests/fuzz/run.sh $(FUZZ)/journal 30000 0
