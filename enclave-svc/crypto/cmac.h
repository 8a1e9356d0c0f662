/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SEALED_CMAC_H
#define SEALED_CMAC_H

#include "esgx/arch.h"

/* What EREPORT puts in @mac: AES-128-CMAC under the target's report key. */
void esgx_report_mac(const u8 key[ESGX_KEY_BYTES],
		     const struct esgx_report_body *body,
		     u8 mac[ESGX_KEY_BYTES]);

#endif
