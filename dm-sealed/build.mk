# SPDX-License-Identifier: GPL-2.0-or-later

COMMON_SOURCES := $(wildcard dm-sealed/common/*.c)
ENGINE_SOURCES := $(wildcard dm-sealed/core/*.c)
