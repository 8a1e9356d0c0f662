# SPDX-License-Identifier: GPL-2.0-or-later

$(eval $(call program,$(ESGX_SIGN),release,enclave-svc/host/sign.c \
	enclave-svc/host/layout.c $(CRYPTO_SOURCES),-lpopt $(CRYPTO_LIBS)))
PROGRAMS += $(ESGX_SIGN)
