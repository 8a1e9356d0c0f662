# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_PACKAGES += libsqlite3-dev uuid-dev libtss2-dev libcurl4-openssl-dev \
	libjson-c-dev libpopt-dev libsystemd-dev

ATTEST_SOURCES := $(wildcard userspace/anchor/attest/*.c)
ANCHORD_SOURCES := $(wildcard userspace/anchor/daemon/*.c \
	userspace/anchor/stores/*.c) userspace/anchor/arguments.c $(ATTEST_SOURCES) \
	$(REGISTER_SOURCES) $(COMMON_SOURCES) $(PLATFORM_SOURCES) $(DAEMON_SOURCES)
ANCHORD_LIBS := -lsqlite3 -ltss2-esys -ltss2-tctildr -ltss2-rc -lcurl \
	-ljson-c -lpopt -luuid -levent_extra -lsystemd \
	$(DAEMON_LIBS) $(CRYPTO_LIBS)
ANCHORCTL_SOURCES := $(wildcard userspace/anchor/ctl/*.c) $(ATTEST_SOURCES) \
	$(addprefix userspace/anchor/,admin.c arguments.c stores/floor.c \
	stores/http.c) userspace/platform/daemon_process.c \
	$(PROOF_SOURCES) $(COMMON_SOURCES) $(PLATFORM_SOURCES)
ANCHORCTL_LIBS := -lsqlite3 -lcurl -ljson-c -lpopt -luuid $(CRYPTO_LIBS)

PROGRAMS += $(BUILD)/bin/sealed-anchord $(BUILD)/bin/sealed-anchorctl
$(eval $(call program,$(BUILD)/bin/sealed-anchord,release,$(ANCHORD_SOURCES),$(ANCHORD_LIBS)))
$(eval $(call program,$(BUILD)/bin/sealed-anchorctl,release,$(ANCHORCTL_SOURCES),$(ANCHORCTL_LIBS)))
