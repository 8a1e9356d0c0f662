# SPDX-License-Identifier: GPL-2.0-or-later
#
# make soak-outside XFSTESTS=DIR BLKTESTS=DIR [PARTS='blktests xfs ext4']

PARTS ?= blktests xfs ext4
OUTSIDE_PACKAGES := acct acl attr bc fdisk fsverity gawk libcap2-bin lvm2 parted \
	passwd pciutils psmisc quota udev

SOAKS += outside
.PHONY: soak-outside
soak-outside: vm-tools vm-6.12
	@$(if $(XFSTESTS)$(BLKTESTS),packaging/make/need.sh $(OUTSIDE_PACKAGES))
	@tests/kernel/outside/run.sh $(PARTS)
