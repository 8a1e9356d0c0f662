# SPDX-License-Identifier: GPL-2.0-or-later

$(call fuzzer,table,100000,2000000,$(SHORT_INPUTS),\
	$(addprefix dm-sealed/linux/,table.c message.c words.c))
$(BUILD)/obj/fuzz/dm-sealed/linux/%: OBJECT_FLAGS += -include tests/fuzz/table_compat.h
