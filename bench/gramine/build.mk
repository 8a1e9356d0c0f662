# SPDX-License-Identifier: GPL-2.0-or-later
#
# make bench-gramine GRAMINE=DIR [VM_SNP=1]

BENCHES += gramine
.PHONY: bench-gramine
bench-gramine: $(MONITOR) $(TEST_SIGNING_KEY) vm-6.12 $(if $(VM_SNP),snp-programs)
	@$(if $(GRAMINE),packaging/make/need.sh redis-server sqlite3)
	@bench/gramine/run.sh
