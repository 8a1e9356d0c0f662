# SPDX-License-Identifier: GPL-2.0-or-later
#
# The core also needs BEARSSL_SOURCES, BEARSSL_LIBS and a platform.

monitor_core := enclave-svc/monitor/core
monitor_core_all := $(wildcard $(monitor_core)/*.c) dm-sealed/common/hkdf.c

MONITOR_CORE_SOURCES := $(filter-out %/no_clone.c,$(monitor_core_all))
# For a smaller trusted base, in which no enclave can have ESGX_ATTR_CLONE.
MONITOR_CORE_SOURCES_NO_CLONE := \
	$(filter-out $(monitor_core)/clone%,$(monitor_core_all))
