/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Requests that need their blocks to themselves, in the order of their coming. A
 * partial write has a claim from before it reads until it is accepted (R45). Any
 * other change takes one only when it has met one, so as not to be starved.
 */
#ifndef SEALED_STORE_CLAIMS_H
#define SEALED_STORE_CLAIMS_H

#include "shared.h"

/* sealed_free() destroys it. */
struct sealed_claims *sealed_claims_create(struct sealed_shared *shared);

/* Whether no claim on any of @request's blocks comes before its own, if any. */
bool sealed_claims_allow(const struct sealed_claims *claims,
			 const struct sealed_request *request);
/* Joins the line, and waits until that is so. It uses the request's link. */
void sealed_claims_take(struct sealed_claims *claims,
			struct sealed_request *request) __drops_mutex;
void sealed_claims_drop(struct sealed_claims *claims,
			struct sealed_request *request);

#endif
