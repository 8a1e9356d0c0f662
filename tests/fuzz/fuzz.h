/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FUZZ_H
#define FUZZ_H

#include "sealed/base.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#endif
