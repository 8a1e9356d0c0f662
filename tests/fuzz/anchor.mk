# SPDX-License-Identifier: GPL-2.0-or-later

$(call fuzzer,messages,1000,100000,-max_len=4200 -len_control=0,\
	$(ANCHOR_CLIENT_SOURCES),-luuid $(CRYPTO_LIBS))
