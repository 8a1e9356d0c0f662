# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_PACKAGES += libbearssl-dev

# crypto.h and pubkey.h without a C library, but for sealed_random(),
# sealed_checksum() and struct sealed_aead. Debian's BearSSL uses the SSE
# registers, and reads its stack canary at %fs:0x28.
BEARSSL_SOURCES := $(addprefix enclave-svc/crypto/,bearssl.c cmac.c pubkey.c)
BEARSSL_LIBS := -l:libbearssl.a

# What the compiler and BearSSL expect of a C library.
FREESTANDING_SOURCES := enclave-svc/crypto/libc.c
