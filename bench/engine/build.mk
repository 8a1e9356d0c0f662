# SPDX-License-Identifier: GPL-2.0-or-later

ENGINE_BENCH_WRAPS := $(foreach name,mutex_lock mutex_unlock spin_lock spin_unlock \
	sealed_sleep_on,-Xlinker --wrap=$(name))
$(eval $(call program,$(BUILD)/bench/engine-bench,release,\
	$(wildcard bench/engine/*.c) $(ENGINE_SOURCES) $(COMMON_SOURCES) \
	$(PROOF_SOURCES) userspace/anchor/admin.c \
	$(filter-out %/disk.c,$(PLATFORM_SOURCES)),\
	-luuid $(CRYPTO_LIBS) $(ENGINE_BENCH_WRAPS)))
BENCH_PROGRAMS += $(BUILD)/bench/engine-bench

BENCHES += engine
.PHONY: bench-engine
bench-engine: $(BUILD)/bench/engine-bench $(BUILD)/bin/sealed-anchord
	@python3 -B -m bench.engine.report $(ENGINE_BENCH_FLAGS)
