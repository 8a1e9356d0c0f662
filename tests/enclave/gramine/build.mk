# SPDX-License-Identifier: GPL-2.0-or-later
#
# make soak-gramine GRAMINE=DIR [VM_SNP=1] [EDMM=1] [ONLY=PATTERN]

SOAKS += gramine
.PHONY: soak-gramine
soak-gramine: $(MONITOR) $(TEST_SIGNING_KEY) vm-6.12 $(if $(VM_SNP),snp-programs)
	@$(if $(GRAMINE),packaging/make/need.sh python3-pytest redis-server)
	@tests/enclave/gramine/run.sh
