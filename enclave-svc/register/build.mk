# SPDX-License-Identifier: GPL-2.0-or-later

# Freestanding, given COMMON_SOURCES and a back end for crypto.h and pubkey.h.
REGISTER_SOURCES := $(wildcard enclave-svc/register/*.c)
# What a client of the operator's calls needs of them.
PROOF_SOURCES := enclave-svc/register/proof.c
