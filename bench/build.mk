# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += libaio-dev libarchive-dev python3 jq bats

REPLAY := $(BUILD)/bench/replay
REPLAY_SOURCES := $(wildcard bench/replay/*.c)
REPLAY_LIBS := -laio -larchive -lpopt
$(eval $(call program,$(REPLAY),release,$(REPLAY_SOURCES),$(REPLAY_LIBS)))

POPULATE := $(BUILD)/bench/populate
$(eval $(call program,$(POPULATE),release,bench/volume/populate.c \
	$(LIBRARY_SOURCES),$(LIBRARY_LIBS)))

.PHONY: volume-bench-programs bench-volume
volume-bench-programs: $(REPLAY) $(POPULATE) $(BUILD)/bin/sealedctl \
	$(BUILD)/bin/sealed-anchord $(if $(BENCH_DEVICE),,vm-6.12)
BENCH_PROGRAMS += volume-bench-programs

BENCHES += volume
bench-volume: volume-bench-programs
	@$(if $(BENCH_DEVICE),,packaging/make/need.sh postgresql iproute2)
	@bench/volume/$(if $(BENCH_DEVICE),device,run).sh
