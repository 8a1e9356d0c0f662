# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_PACKAGES += libsqlite3-dev uuid-dev

ANCHORD_SOURCES := $(wildcard enclave-svc/anchor/*.c) $(REGISTER_SOURCES) \
	$(COMMON_SOURCES) $(PLATFORM_SOURCES) $(DAEMON_SOURCES)
ANCHORD_LIBS := -lsqlite3 -luuid $(DAEMON_LIBS) $(CRYPTO_LIBS)

PROGRAMS += $(BUILD)/bin/sealed-anchord
$(eval $(call program,$(BUILD)/bin/sealed-anchord,release,$(ANCHORD_SOURCES),$(ANCHORD_LIBS)))
