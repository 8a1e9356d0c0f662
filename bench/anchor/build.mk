# SPDX-License-Identifier: GPL-2.0-or-later

$(eval $(call program,$(BUILD)/bench/anchor-load,release,bench/anchor/load.c \
	userspace/platform/daemon_process.c $(ANCHOR_CLIENT_SOURCES),\
	-lsqlite3 -luuid $(CRYPTO_LIBS)))

BENCH_PROGRAMS += $(BUILD)/bench/anchor-load
BENCHES += anchor
.PHONY: bench-anchor
bench-anchor: $(BUILD)/bench/anchor-load $(BUILD)/bin/sealed-anchord \
		$(BUILD)/bin/sealed-anchorctl
	@python3 -B -m bench.anchor.report $(ANCHOR_BENCH_FLAGS)
