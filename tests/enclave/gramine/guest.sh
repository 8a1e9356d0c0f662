#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# guest.sh GRAMINE TESTS PROGRAMS EDMM PATTERN SECONDS
set -e
. tests/lib/gramine/gramine.sh

gramine_use "$1"
insmod "$MODULES/esgx.ko"
mkdir /run/data
# Gramine rejects the name "(none)".
hostname guest
SGX=1 AVX=1 EDMM=$4 /usr/bin/python3 tests/enclave/gramine/runner.py "$2" "$3" "${@:5}"
