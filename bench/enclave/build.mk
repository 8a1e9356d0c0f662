# SPDX-License-Identifier: GPL-2.0-or-later

$(eval $(call program,$(BUILD)/bench/enclave-commit,release,\
	bench/enclave/commit.c $(ENCLAVE_CLIENT_SOURCES) $(PLATFORM_SOURCES) \
	$(COMMON_SOURCES),-luuid $(CRYPTO_LIBS)))
BENCH_PROGRAMS += $(BUILD)/bench/enclave-commit

BENCHES += enclave
.PHONY: bench-enclave
bench-enclave: enclave-route $(BUILD)/bench/enclave-commit
	@bench/enclave/run.sh
