# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += openssl
BENCHES += tools

.PHONY: bench-tools
bench-tools: $(BUILD)/bin/sealedctl $(BUILD)/bin/sealed-anchord
	@python3 -B -m bench.tools.report $(TOOLS_BENCH_FLAGS)
