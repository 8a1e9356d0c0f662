# SPDX-License-Identifier: GPL-2.0-or-later

$(call fuzzer,snp,2000,1000000,-max_len=4096,$(ATTEST_SOURCES),$(CRYPTO_LIBS))
