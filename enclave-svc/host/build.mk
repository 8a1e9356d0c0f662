# SPDX-License-Identifier: GPL-2.0-or-later

$(eval $(call program,$(ESGX_SIGN),release,enclave-svc/host/sign.c \
	enclave-svc/host/layout.c $(CRYPTO_SOURCES),-lpopt $(CRYPTO_LIBS)))
PROGRAMS += $(ESGX_SIGN)

RELAY_SOURCES := enclave-svc/host/relay.c enclave-svc/host/provision.c \
	$(ESGX_LOADER_SOURCES) $(DAEMON_SOURCES) $(PLATFORM_SOURCES) \
	$(COMMON_SOURCES)
RELAY_LIBS := $(DAEMON_LIBS) $(CRYPTO_LIBS)

$(eval $(call program,$(BUILD)/bin/sealed-enclaved,release,\
	enclave-svc/host/enclaved.c $(RELAY_SOURCES),-lpopt $(RELAY_LIBS)))
PROGRAMS += $(BUILD)/bin/sealed-enclaved
