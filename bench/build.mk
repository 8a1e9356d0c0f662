# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += libaio-dev libarchive-dev python3

REPLAY := $(BUILD)/bench/replay
REPLAY_SOURCES := $(wildcard bench/replay/*.c)
REPLAY_LIBS := -laio -larchive -lpopt
$(eval $(call program,$(REPLAY),release,$(REPLAY_SOURCES),$(REPLAY_LIBS)))
BENCH_PROGRAMS += $(REPLAY)
