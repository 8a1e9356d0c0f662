# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_PACKAGES += libssl-dev libxxhash-dev libevent-dev

# crypto.h and pubkey.h, but for sealed_random(), which a simulator replaces.
CRYPTO_SOURCES := userspace/platform/crypto.c userspace/platform/pubkey.c
RANDOM_SOURCES := userspace/platform/random.c
CRYPTO_LIBS := -lcrypto -lxxhash

# daemon.h, on top of PLATFORM_SOURCES.
DAEMON_SOURCES := $(wildcard userspace/platform/daemon*.c)
DAEMON_LIBS := -levent_core

# Everything else here, cryptography included. Needs only CRYPTO_LIBS.
PLATFORM_SOURCES := $(filter-out $(DAEMON_SOURCES),\
	$(wildcard userspace/platform/*.c))
