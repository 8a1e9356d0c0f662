# SPDX-License-Identifier: GPL-2.0-or-later

$(eval $(call program,$(BUILD)/bench/scale-bench,release,\
	bench/scale/main.c bench/engine/format.c bench/engine/ramdisk.c \
	$(ENGINE_SOURCES) $(COMMON_SOURCES) $(PROOF_SOURCES) \
	userspace/anchor/admin.c $(filter-out %/disk.c,$(PLATFORM_SOURCES)),\
	-luuid $(CRYPTO_LIBS)))
BENCH_PROGRAMS += $(BUILD)/bench/scale-bench

BENCHES += scale
.PHONY: bench-scale
bench-scale: $(BUILD)/bench/scale-bench $(BUILD)/bin/sealed-anchord
	@python3 -B -m bench.scale.report
